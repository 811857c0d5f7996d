// The built-in material. A host's shader takes the place of this module.

import package::shade::resolve::Fragment;
import package::shade::surface::{Surface, asset_surface};

// The number of the shader, among those of its renderer.
const SHADER = 0u;

fn material(in: Fragment) -> Surface {
    return asset_surface(in);
}
