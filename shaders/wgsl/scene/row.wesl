// What the readers and the writers of instance rows agree on.

const INSTANCE_QUADS = 7u;
// Neighbours in Morton order that share one box.
const BATCH_INSTANCES = 64u;
// The bounds buffer holds, for each batch, its cell and a stale flag, then its two corners.
const BATCH_QUADS = 3u;
// A translation is a whole number of cells plus a float, so far places lose no precision.
const CELL_SIZE = 16.0;

const INSTANCE_ENABLED = 1u;
const INSTANCE_FORCE_ROOT = 2u;
const INSTANCE_LOCK_HARDWARE = 4u;
const INSTANCE_LOCK_COMPUTE = 8u;
const INSTANCE_CASTS_SHADOW = 16u;
const INSTANCE_MIRRORED = 32u;
const INSTANCE_KEEPS_ANGLES = 64u;
// The row has no past, so it has not moved.
const INSTANCE_NEW = 128u;
// It asks for its pages and is not drawn, since the rows that it will replace still are.
const INSTANCE_WAITING = 0x80000000u;

fn between_cells(cells: vec3<i32>, offset: vec3<f32>) -> vec3<f32> {
    return fma(vec3<f32>(cells), vec3(CELL_SIZE), offset);
}
