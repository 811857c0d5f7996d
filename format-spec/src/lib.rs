//! The `.vgeo` virtual geometry file: records, page codec, reader, writer and cut rule.
//!
//! A file holds a scene whose meshes are hierarchies of clusters. [`Reader`] validates its
//! [`Tables`] and decodes each [`Page`] to the layout that the GPU reads; [`cut`] chooses the
//! clusters to draw. To read without blocking, use [`Opening`] and [`Index`], which do no I/O.
//! `SPEC.md`, in this crate's folder, defines every byte.
//!
//! ```no_run
//! use vgeo_format::Reader;
//! use vgeo_format::cut::{Detail, SceneCut};
//!
//! let reader = Reader::open("cache/statue.ply.3f2a91c0.vgeo")?;
//! let cut = SceneCut::new(reader.tables(), Detail::Triangles(5000));
//! let collider = cut.to_mesh(&reader)?;
//! println!("{} triangles, within {} of the source", collider.triangles.len(), cut.error());
//! # Ok::<(), vgeo_format::FormatError>(())
//! ```

#[cfg(target_endian = "big")]
compile_error!("records are read as they lie in the file, which is little-endian");

mod cluster;
mod codec;
mod compression;
mod container;
pub mod cut;
mod error;
mod frame;
mod hash;
mod index;
mod manifest;
mod mapping;
mod material;
mod opening;
mod page;
pub mod ray;
mod reader;
mod records;
mod source;
mod tables;
mod texture;
mod writer;

pub use cluster::*;
pub use codec::{EncodedPage, MAX_STORED_PAGE_BYTES};
pub use container::{Blob, FORMAT_VERSION, MAGIC, Need, Region, Regions, SectionWriter, Tag};
pub use error::FormatError;
pub use frame::round_normal;
pub use hash::ContentHash;
pub use index::{Index, MAX_BANDS};
pub use manifest::{Manifest, ManifestEntry, ManifestError};
pub use mapping::Mapping;
pub use material::*;
pub use opening::{Opening, Progress};
pub use page::Page;
pub use reader::Reader;
pub use records::*;
pub use source::{MappedFile, PageSource};
pub use tables::*;
pub use texture::*;
pub use writer::{Spool, Writer};
