// The resident tables of every open asset, in one arena. Addresses count 16-byte quads.
// The first word is the address of the page table, which has a word for every open page.

var<storage, read> tables: array<vec4<u32>>;

const NONE = 0xffffffffu;

struct Mesh {
    // Contains the sphere of every group.
    lod_sphere: vec4<f32>,
    min: vec3<f32>,
    step: f32,
    max: vec3<f32>,
    root_groups: u32,
    // Addresses of its first group and tree node, and of its asset's first material.
    groups: u32,
    tree: u32,
    materials: u32,
    // The key, of no page, to ask for when more of its asset's tables are wanted.
    beacon: u32,
    // The groups that have been read. A cluster's finer group may be a later one.
    group_count: u32,
    root_clusters: u32,
    // The greatest level of any group.
    top_level: u32,
    // The greatest error of the groups that have not been read, or 0.
    unread_error: f32,
}

fn load_mesh(address: u32) -> Mesh {
    let low = tables[address + 1u];
    let high = tables[address + 2u];
    let bases = tables[address + 3u];
    let counts = tables[address + 4u];
    return Mesh(
        bitcast<vec4<f32>>(tables[address]),
        bitcast<vec3<f32>>(low.xyz), bitcast<f32>(low.w),
        bitcast<vec3<f32>>(high.xyz), high.w,
        bases.x, bases.y, bases.z, bases.w,
        counts.x, counts.y, counts.z, bitcast<f32>(counts.w),
    );
}

struct Group {
    lod_sphere: vec4<f32>,
    min: vec3<f32>,
    lod_error: f32,
    max: vec3<f32>,
    deviation: f32,
    // Its key: the row of the page table.
    page: u32,
    first_cluster: u32,
    cluster_count: u32,
    level: u32,
}

fn load_group(mesh: Mesh, group: u32) -> Group {
    let address = mesh.groups + 4u * group;
    let low = bitcast<vec4<f32>>(tables[address + 1u]);
    let high = bitcast<vec4<f32>>(tables[address + 2u]);
    let rest = tables[address + 3u];
    return Group(
        bitcast<vec4<f32>>(tables[address]), low.xyz, low.w, high.xyz, high.w,
        rest.x, rest.y & 0xffffu, rest.y >> 16u, rest.w & 0xffffu,
    );
}

struct TreeNode {
    lod_sphere: vec4<f32>,
    min: vec3<f32>,
    lod_error: f32,
    max: vec3<f32>,
    // With no children it is a leaf, and `first` is its group.
    first: u32,
    child_count: u32,
}

fn load_tree_node(mesh: Mesh, node: u32) -> TreeNode {
    let address = mesh.tree + 3u * node;
    let low = bitcast<vec4<f32>>(tables[address + 1u]);
    let high = tables[address + 2u];
    return TreeNode(
        bitcast<vec4<f32>>(tables[address]), low.xyz, low.w,
        bitcast<vec3<f32>>(high.xyz), high.w >> 6u, high.w & 63u,
    );
}

// The quad at which a page starts in the pool, or NONE while it is not resident.
fn page_address(key: u32) -> u32 {
    return tables[tables[0].x + (key >> 2u)][key & 3u];
}
