//! Assets made of loose pieces and alpha masks.

mod broadleaf;
mod fence;
mod pine;

pub use broadleaf::broadleaf;
pub use fence::fence;
pub use pine::pine;
