// The host's colour as a storage texture, and where it waits once mixed. The runtime writes a module
// in this one's likeness for the formats at hand; see `shading.rs`.

var backdrop: texture_storage_2d<rgba16float, read>;
var mixed_colors: texture_storage_2d<rgba16float, write>;
