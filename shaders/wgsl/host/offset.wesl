// Stands in for a host's `vgeo_offset`, in a shader that has none.

import package::host::vertex::Vertex;

fn offset(vertex: Vertex) -> vec3<f32> {
    return vec3(0.0);
}
