//! Why a file cannot be read or written.

use crate::{FORMAT_VERSION, PageId, Tag};

/// Why a file cannot be read or written. The messages read well after the file's name and a colon.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// The source or the output failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The file does not start with [`MAGIC`](crate::MAGIC).
    #[error("not a file cooked by vgeo-cook (other products also use the .vgeo extension)")]
    Foreign,
    /// The file has another version of the format.
    #[error(
        "format version {found} is {} than versions 1 to {FORMAT_VERSION}, which this program \
         reads; cook it again with a matching vgeo-cook",
        if *found > FORMAT_VERSION { "newer" } else { "older" }
    )]
    Version {
        /// The file's version.
        found: u32,
    },
    /// The file cannot be drawn without a section that this crate does not know.
    #[error(
        "its section {0:?} is newer than this program; cook it again with a matching vgeo-cook"
    )]
    UnknownSection(Tag),
    /// The file ends early.
    #[error("truncated: it has {found} of {expected} bytes; cook it again")]
    Truncated {
        /// The length that it should have, at least.
        expected: u64,
        /// Its length.
        found: u64,
    },
    /// The header and tables do not have the content hash.
    #[error("the tables fail their checksum; cook it again")]
    TableChecksum,
    /// Bytes outside the tables and pages are damaged.
    #[error("its data fails its checksum; cook it again")]
    DataChecksum,
    /// A page's stored bytes are damaged.
    #[error("page {} fails its checksum; cook it again", .0.0)]
    PageChecksum(PageId),
    /// The bytes of a tile of a mip are damaged.
    #[error("mip {mip} of texture {texture} fails its checksum; cook it again")]
    MipChecksum {
        /// An index into the texture table.
        texture: u32,
        /// The level.
        mip: u32,
    },
    /// A tile breaks a rule of the format.
    #[error("a tile of mip {mip} of texture {texture} is invalid")]
    InvalidTile {
        /// An index into the texture table.
        texture: u32,
        /// The level.
        mip: u32,
    },
    /// The header or the tables break a rule of the format.
    #[error("invalid tables: {0}")]
    InvalidTables(String),
    /// A page breaks a rule of the format, or disagrees with the tables.
    #[error("page {} is invalid: {rule}", page.0)]
    InvalidPage {
        /// The page.
        page: PageId,
        /// What is wrong with it.
        rule: &'static str,
    },
    /// A cluster given to the encoder cannot be stored.
    #[error("a cluster cannot be stored: {0}")]
    InvalidCluster(&'static str),
    /// A cut has more vertices than 32-bit indices reach.
    #[error("the cut has more than 2^32 vertices; ask for less detail")]
    TooManyVertices,
    /// The caller named a page, texture or mip that the file does not have.
    #[error("the file has no such {0}")]
    Missing(&'static str),
}

/// Returns [`FormatError::InvalidTables`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::FormatError::InvalidTables(format!($($message)+)));
        }
    };
}
pub(crate) use require;
