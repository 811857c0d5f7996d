// The work lists, for the passes that only read them.

struct Work {
    counters: array<u32, COUNTERS>,
    items: array<vec2<u32>>,
}

@group(0) @binding(6) var<storage, read> work: Work;
