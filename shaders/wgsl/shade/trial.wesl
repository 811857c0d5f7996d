// Does nothing. Dispatching it has wgpu check a host's bind group against the layout that came with it.

@compute @workgroup_size(1)
fn try_bindings() {}
