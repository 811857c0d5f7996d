// Stands in for a host's `vgeo_discards`, in a shader that has none.

import package::shade::resolve::Fragment;

fn discards(in: Fragment) -> bool {
    return false;
}
