// The attribute stream of a cluster, which opaque raster never reads.

import package::stream::cluster::{Cluster, pool_bits};
import package::stream::pool::{pool_quad, pool_word};

const HAS_UV0 = 1u;
const HAS_UV1 = 2u;
const HAS_COLOR = 4u;
const HAS_TANGENT = 8u;
const UV_HEADER_WORDS = 3u;

// The `HAS_` bits.
fn cluster_flags(cluster: Cluster) -> u32 {
    return pool_quad(cluster.address + 3u).y;
}

fn frames_start(cluster: Cluster, flags: u32) -> u32 {
    return cluster.attributes + UV_HEADER_WORDS * countOneBits(flags & (HAS_UV0 | HAS_UV1));
}

// In mesh space. The tangent means nothing without HAS_TANGENT.
struct VertexFrame {
    normal: vec3<f32>,
    tangent: vec4<f32>,
}

fn vertex_frame(cluster: Cluster, flags: u32, vertex: u32) -> VertexFrame {
    let word = pool_word(frames_start(cluster, flags) + vertex);
    let code = vec2<i32>(vec2(word, word >> 11u) & vec2(2047u)) - 1023;
    let height = 1023 - abs(code.x) - abs(code.y);
    let fold = max(-height, 0);
    let normal = normalize(vec3<f32>(vec3(code + select(vec2(fold), vec2(-fold), code >= vec2(0)), height)));

    let side = select(-1.0, 1.0, height >= 0);
    let a = -1.0 / (side + normal.z);
    let zero = vec3(1.0 + side * normal.x * normal.x * a, side * normal.x * normal.y * a, -side * normal.x);
    let angle = f32((word >> 22u) & 511u) * (6.283185307 / 512.0);
    let tangent = zero * cos(angle) + cross(normal, zero) * sin(angle);
    return VertexFrame(normal, vec4(tangent, select(1.0, -1.0, word >> 31u != 0u)));
}

// Linear; white where the cluster has no colours.
fn vertex_color(cluster: Cluster, flags: u32, vertex: u32) -> vec4<f32> {
    if (flags & HAS_COLOR) == 0u {
        return vec4(1.0);
    }
    let stored = unpack4x8unorm(pool_word(frames_start(cluster, flags) + cluster.vertex_count + vertex));
    let curve = pow((stored.rgb + 0.055) / 1.055, vec3(2.4));
    return vec4(select(curve, stored.rgb / 12.92, stored.rgb <= vec3(0.04045)), stored.a);
}

// A triangle's UVs as one corner and two edges. The edges come from integers, so derivatives stay
// exact however far the UVs tile.
struct TriangleUv {
    first: vec2<f32>,
    edges: mat2x2<f32>,
}

fn uv_offset(start: u32, bits: vec2<u32>, vertex: u32) -> vec2<i32> {
    let u = vertex * (bits.x + bits.y);
    return vec2<i32>(vec2(pool_bits(start, u), pool_bits(start, u + bits.x)) & ((vec2(1u) << bits) - 1u));
}

// All zero where the cluster lacks the set.
fn triangle_uv(cluster: Cluster, flags: u32, uv_set: u32, vertices: vec3<u32>) -> TriangleUv {
    if (flags & (HAS_UV0 << uv_set) & (HAS_UV0 | HAS_UV1)) == 0u {
        return TriangleUv();
    }
    var header = cluster.attributes;
    var start = frames_start(cluster, flags) + cluster.vertex_count * select(1u, 2u, (flags & HAS_COLOR) != 0u);
    if uv_set == 1u && (flags & HAS_UV0) != 0u {
        let first_grid = pool_word(header + 2u);
        start += (cluster.vertex_count * ((first_grid & 255u) + ((first_grid >> 8u) & 255u)) + 31u) / 32u;
        header += UV_HEADER_WORDS;
    }
    let base = bitcast<vec2<i32>>(vec2(pool_word(header), pool_word(header + 1u)));
    let grid = pool_word(header + 2u);
    let bits = vec2(grid, grid >> 8u) & vec2(31u);
    let step = bitcast<f32>(((bitcast<i32>(grid) >> 16u) + 127) << 23u);
    let a = uv_offset(start, bits, vertices.x);
    let b = uv_offset(start, bits, vertices.y);
    let c = uv_offset(start, bits, vertices.z);
    return TriangleUv(vec2<f32>(base + a) * step, mat2x2(vec2<f32>(b - a) * step, vec2<f32>(c - a) * step));
}
