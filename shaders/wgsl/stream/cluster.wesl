// Clusters in the pool: their records, triangles and positions.

import package::stream::pool::{pool_quad, pool_word};
import package::stream::tables::Mesh;

const CLUSTER_QUADS = 4u;

struct Cluster {
    // In quads.
    address: u32,
    corner: vec3<i32>,
    triangle_count: u32,
    vertex_count: u32,
    position_bits: vec3<u32>,
    // In words.
    triangles: u32,
    attributes: u32,
    finer_group: u32,
    // Counted from the first material of its asset.
    material: u32,
}

fn load_cluster(address: u32) -> Cluster {
    let head = pool_quad(address);
    let links = pool_quad(address + 2u);
    return Cluster(
        address, bitcast<vec3<i32>>(head.xyz), head.w & 255u, (head.w >> 8u) & 255u,
        (vec3(head.w) >> vec3(16u, 21u, 26u)) & vec3(31u),
        4u * address + links.x, 4u * address + links.y, links.z, links.w,
    );
}

fn cluster_group(cluster: Cluster) -> u32 {
    return pool_quad(cluster.address + 3u).x;
}

// The 32 bits that start `bit` bits after a word of the pool.
fn pool_bits(word: u32, bit: u32) -> u32 {
    let at = word + (bit >> 5u);
    let shift = bit & 31u;
    return (pool_word(at) >> shift) | ((pool_word(at + 1u) << 1u) << (31u - shift));
}

fn triangle_vertices(cluster: Cluster, triangle: u32) -> vec3<u32> {
    return (vec3(pool_bits(cluster.triangles, 24u * triangle)) >> vec3(0u, 8u, 16u)) & vec3(127u);
}

fn lattice_position(cluster: Cluster, vertex: u32) -> vec3<i32> {
    let start = cluster.triangles + (3u * cluster.triangle_count + 3u) / 4u;
    let bits = cluster.position_bits;
    let x = vertex * (bits.x + bits.y + bits.z);
    let y = x + bits.x;
    let fields = vec3(pool_bits(start, x), pool_bits(start, y), pool_bits(start, y + bits.y));
    return cluster.corner + vec3<i32>(fields & ((vec3(1u) << bits) - 1u));
}

fn mesh_position(mesh: Mesh, cluster: Cluster, vertex: u32) -> vec3<f32> {
    return vec3<f32>(lattice_position(cluster, vertex)) * mesh.step;
}
