//! Assets made of loose pieces and alpha masks.

mod broadleaf;
mod fence;
mod instanced;
mod pine;

pub use broadleaf::broadleaf;
pub use fence::fence;
pub use instanced::instanced_tree;
pub use pine::pine;
