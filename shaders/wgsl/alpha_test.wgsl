// The alpha test of a masked triangle, which every rasterizer calls.

struct MaskedTriangle {
    a: vec4<f32>,
    b: vec4<f32>,
    c: vec4<f32>,
    slot: TextureSlot,
    uv: TriangleUv,
    // At each corner, the factor on the mask.
    alpha: vec3<f32>,
    cutoff: f32,
}

fn load_masked_triangle(item: vec2<u32>, triangle: u32) -> MaskedTriangle {
    let instance = load_instance(item.x & VISIBLE_INSTANCE);
    let mesh = load_mesh(instance.mesh);
    let cluster = load_cluster(item.y);
    let flags = cluster_flags(cluster);
    let vertices = triangle_vertices(cluster, triangle);
    let address = material_address(instance, mesh, cluster);
    let material = load_material(address);
    let slot = load_texture_slot(address, MASK_TEXTURE);
    let uv = triangle_uv(cluster, flags, slot.uv_set, vertices);
    let alpha = vec3(
        vertex_color(cluster, flags, vertices.x).a,
        vertex_color(cluster, flags, vertices.y).a,
        vertex_color(cluster, flags, vertices.z).a,
    );
    return MaskedTriangle(
        clip_position(instance, mesh, cluster, vertices.x),
        clip_position(instance, mesh, cluster, vertices.y),
        clip_position(instance, mesh, cluster, vertices.z),
        slot,
        TriangleUv(slot.transform * vec3(uv.first, 1.0), mat2x2(slot.transform[0], slot.transform[1]) * uv.edges),
        alpha * material.base_color.a,
        material.alpha_cutoff,
    );
}

fn passes_alpha_test(triangle: MaskedTriangle, pixel: vec2<u32>) -> bool {
    let unscaled = corner_weights(triangle.a, triangle.b, triangle.c, pixel_center_ndc(pixel));
    let sum = unscaled.x + unscaled.y + unscaled.z;
    // Snapping can give a sliver a pixel that lies outside it.
    let weights = saturate(unscaled / sum);
    var alpha = triangle.alpha.x + dot(weights.yz, triangle.alpha.yz - triangle.alpha.x);
    if triangle.slot.texture != NONE {
        // The UV area of a pixel is the triangle's, over the area that it would have on screen if
        // it were everywhere as dense as here.
        let w = dot(weights, vec3(triangle.a.w, triangle.b.w, triangle.c.w));
        let pixels = abs(sum) * 0.25 * f32(view.size.x * view.size.y);
        let uv_per_pixel = abs(w) * sqrt(abs(determinant(triangle.uv.edges)) / pixels);
        alpha *= sample_mask(triangle.slot, triangle.uv.first + triangle.uv.edges * weights.yz, uv_per_pixel);
    }
    return alpha >= triangle.cutoff;
}
