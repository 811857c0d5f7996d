//! The instance rows on the GPU, and the boxes over batches of them in Morton order.
//!
//! One level of boxes is enough: a million instances make 16,000 batches, and testing them all
//! takes less time than the dispatch that a further level would add.

use super::instances::Instances;
use super::opener::Room;
use super::rows::{InstanceRow, Rows};
use super::totals::Totals;
use crate::Error;
use crate::asset::Assets;
use crate::gpu::wgsl::scene::{refit, row, sort, update};
use crate::gpu::{
    Bind, Binding, Gpu, Kernel, OutOfMemory, Receipt, Recorder, Resource, STORAGE, Stage, section,
};
use bytemuck::{Pod, Zeroable};
use wgpu::Buffer;

pub(crate) use row::BATCH_INSTANCES;
const ROW_BYTES: u64 = size_of::<InstanceRow>() as u64;
const BATCH_BYTES: u64 = 16 * row::BATCH_QUADS as u64;
const SORT_ROUNDS: u32 = 8;
/// One lane a row, in workgroups of 256, in one dimension.
const MOST_ROWS: u64 = 65_535 * 256;
/// A sort costs as much as several frames of culling, and only makes culling faster.
const FRAMES_BETWEEN_SORTS: u32 = 32;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SceneUniform {
    cell: [i32; 3],
    instance_count: u32,
    extent: [f32; 3],
    sorted_instances: u32,
    update_count: u32,
    refit_all: u32,
    padding: [u32; 2],
}

pub(crate) struct Bvh {
    buffers: Buffers,
    kernels: Kernels,
    /// Why the rows on the GPU are not the scene's, so that no view can be drawn.
    pub refusal: Option<Error>,
    /// As they stood when the frame began; the host may have changed the scene since.
    pub totals: Totals,
    pub instance_count: u32,
    /// The rows that the order covers; later ones are batched as they lie.
    pub sorted_instances: u32,
    /// The rows that changed in this frame.
    pub moved_instances: u32,
    /// Counts the frames in which some did.
    pub revision: u64,
    /// `Rows::added` of the rows on the GPU.
    pub rows_added: u64,
    frames_since_sort: u32,
    last_upload: Option<Receipt>,
}

struct Kernels {
    update: Kernel,
    make_keys: Kernel,
    count_digits: Kernel,
    scan_counts: Kernel,
    move_pairs: Kernel,
    store_order: Kernel,
    refit: Kernel,
}

struct Buffers {
    uniform: Buffer,
    rows: Buffer,
    updates: Buffer,
    bounds: Buffer,
    order: Buffer,
    pairs: Buffer,
    digit_counts: Buffer,
}

impl Buffers {
    fn new(gpu: &Gpu, rows: u64) -> Self {
        let storage = |label, bytes| gpu.buffer(label, bytes, STORAGE);
        Self {
            uniform: gpu.uniform::<SceneUniform>("scene"),
            rows: storage("instances", rows * ROW_BYTES),
            updates: storage("instance updates", ROW_BYTES),
            bounds: storage("batch bounds", rows.div_ceil(BATCH_INSTANCES.into()) * BATCH_BYTES),
            order: storage("instance order", rows * 8),
            pairs: storage("sort pairs", rows * 16),
            digit_counts: storage("sort counts", rows.div_ceil(sort::SORT_RUN.into()) * 64),
        }
    }
}

impl Bind for Bvh {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        let buffers = &self.buffers;
        Some(Resource::Buffer(match binding {
            Binding::Scene => &buffers.uniform,
            Binding::Instances => &buffers.rows,
            Binding::InstanceUpdates => &buffers.updates,
            Binding::BatchBounds => &buffers.bounds,
            Binding::InstanceOrder => &buffers.order,
            Binding::SortPairs => &buffers.pairs,
            Binding::DigitCounts => &buffers.digit_counts,
            _ => return None,
        }))
    }
}

impl Bvh {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            buffers: Buffers::new(gpu, BATCH_INSTANCES.into()),
            kernels: Kernels {
                update: gpu.lean_kernel(&update::UPDATE_INSTANCES),
                make_keys: gpu.lean_kernel(&sort::MAKE_KEYS),
                count_digits: gpu.lean_kernel(&sort::COUNT_DIGITS),
                scan_counts: gpu.lean_kernel(&sort::SCAN_COUNTS),
                move_pairs: gpu.lean_kernel(&sort::MOVE_PAIRS),
                store_order: gpu.lean_kernel(&sort::STORE_ORDER),
                refit: gpu.lean_kernel(&refit::REFIT),
            },
            refusal: None,
            totals: Totals::default(),
            instance_count: 0,
            sorted_instances: 0,
            moved_instances: 0,
            revision: 0,
            rows_added: 0,
            frames_since_sort: 0,
            last_upload: None,
        }
    }

    /// What opened placements may take up.
    pub fn room(gpu: &Gpu) -> Room {
        // A root has a place of 8 bytes in up to six of a view's bins, and most of the room is for more.
        let root_clusters = (gpu.capabilities.binding_bytes / 80).min(1 << 22);
        Room { rows: most_rows(gpu), root_clusters }
    }

    /// Uploads the changed rows, and sorts or refits. Rows that find no room wait.
    pub fn update(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        assets: &Assets,
        instances: &mut Instances,
    ) {
        if self.last_upload.take().is_some_and(|upload| upload.was_dropped()) {
            instances.rewrite_all_rows();
            instances.rows.disorder = f64::INFINITY;
        }
        let rows = &mut instances.rows;
        self.totals = rows.totals;
        self.moved_instances = 0;
        self.frames_since_sort = self.frames_since_sort.saturating_add(1);
        if self.refusal.is_some() || u64::from(rows.len()) > most_rows(gpu) {
            rows.trim(self.instance_count);
        }
        let room = self.make_room(gpu, encoder, rows);
        self.refusal = room.clone().err();
        let Ok(has_grown) = room else {
            // The order may be lost, and the next upload must not count on it.
            rows.disorder = f64::INFINITY;
            return;
        };
        let batches = f64::from(rows.len().div_ceil(BATCH_INSTANCES));
        let untidy = rows.disorder > (batches / 4.0).max(2.0)
            && (self.frames_since_sort > FRAMES_BETWEEN_SORTS || rows.disorder.is_infinite());
        if rows.updates.is_empty() && !untidy {
            return;
        }
        self.instance_count = rows.len();
        self.moved_instances = rows.updates.len() as u32;
        self.revision += u64::from(self.moved_instances > 0);
        self.rows_added = rows.added;
        let sort = has_grown || untidy;
        self.last_upload = Some(Receipt::of(encoder));
        let (cell, extent) = rows.extent();
        if sort {
            (self.sorted_instances, self.frames_since_sort) = (self.instance_count, 0);
            rows.disorder = 0.0;
            // Most scenes spread over a ground.
            rows.batch_width = f64::from(extent.max_element()) / batches.sqrt();
        }

        let uniform = SceneUniform {
            cell: cell.into(),
            instance_count: self.instance_count,
            extent: extent.into(),
            sorted_instances: self.sorted_instances,
            update_count: self.moved_instances,
            refit_all: sort.into(),
            padding: [0; 2],
        };
        gpu.queue.write_buffer(&self.buffers.uniform, 0, bytemuck::bytes_of(&uniform));
        gpu.queue.write_buffer(&self.buffers.updates, 0, bytemuck::cast_slice(&rows.updates));
        rows.clear_updates();
        self.record(&mut gpu.record(encoder, &[self, assets]), sort);
    }

    /// Returns whether the rows moved to a larger buffer, which loses their order.
    fn make_room(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        rows: &Rows,
    ) -> Result<bool, Error> {
        let (count, limit) = (u64::from(rows.len()), most_rows(gpu));
        if count > limit {
            return Err(Error::SceneTooLarge { what: "placed meshes", count, limit });
        }
        let with_headroom = |rows: u64| (rows * 3 / 2).clamp(1, limit);
        let no_memory = |OutOfMemory| Error::OutOfMemory("the placed instances");
        let grow = count * ROW_BYTES > self.buffers.rows.size();
        if grow {
            let larger = gpu.try_allocate(|| Buffers::new(gpu, with_headroom(count)));
            let old = std::mem::replace(&mut self.buffers, larger.map_err(no_memory)?).rows;
            encoder.copy_buffer_to_buffer(&old, 0, &self.buffers.rows, 0, old.size());
            self.last_upload = Some(Receipt::of(encoder));
        }
        let moved = rows.updates.len() as u64;
        let (needed, held) = (moved * ROW_BYTES, self.buffers.updates.size());
        if needed > held || (moved > 0 && held > (16 * needed).max(16 << 20)) {
            let updates =
                gpu.try_buffer("instance updates", with_headroom(moved) * ROW_BYTES, STORAGE);
            self.buffers.updates = updates.map_err(no_memory)?;
        }
        Ok(grow)
    }

    fn record(&self, recorder: &mut Recorder, sort: bool) {
        let kernels = &self.kernels;
        recorder.section(section::INSTANCES);
        recorder.dispatch(&kernels.update, self.moved_instances.div_ceil(256));
        if sort {
            let row_groups = self.instance_count.div_ceil(256);
            let run_groups = self.instance_count.div_ceil(sort::SORT_RUN * 64);
            recorder.dispatch(&kernels.make_keys, row_groups);
            for round in 0..SORT_ROUNDS {
                recorder.stage = Stage::FIRST.round(round);
                recorder.dispatch(&kernels.count_digits, run_groups);
                recorder.dispatch(&kernels.scan_counts, 1);
                recorder.dispatch(&kernels.move_pairs, run_groups);
            }
            recorder.dispatch(&kernels.store_order, row_groups);
        }
        let batches = self.instance_count.div_ceil(BATCH_INSTANCES);
        recorder.dispatch(&kernels.refit, recorder.gpu.capabilities.workgroups(batches, batches));
    }
}

fn most_rows(gpu: &Gpu) -> u64 {
    (gpu.capabilities.binding_bytes / ROW_BYTES).min(MOST_ROWS)
}
