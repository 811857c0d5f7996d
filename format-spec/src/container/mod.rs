//! How a file is laid out: the header, tagged sections, and the regions that hold blobs.

mod header;
mod regions;
mod sections;
pub(crate) mod version1;

pub use header::{FORMAT_VERSION, MAGIC};
pub(crate) use header::{HEADER_BYTES, Header, version_of};
pub use regions::{Blob, Region, Regions};
pub(crate) use sections::Sections;
pub use sections::{Need, SectionWriter, Tag};
