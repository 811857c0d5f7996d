//! How large a source is, without reading all of it.

use std::collections::HashSet;
use std::io::Cursor;
use std::path::Path;

use super::draft::{Draft, Job, Picture};
use super::error::Result;
use super::files::{Access, Files, Purpose};
use super::kind::{Format, Kind, kind};
use super::source::Source;
use super::{materials, obj, ply, stl, text};
use crate::{ImageData, Settings};

const SAMPLES: usize = 256;
const SAMPLE_BYTES: usize = 1 << 13;

/// The size of a source, for planning memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    /// Counting each mesh once.
    pub triangles: u64,
    /// All of its images, decoded to four bytes a texel.
    pub texture_bytes: u64,
}

/// Sizes a source from its headers and a sample of its lines. A source that cannot be read is
/// given as empty: [`load`](super::load) says what is wrong with it.
pub fn estimate(path: &Path, settings: &Settings, access: &Access) -> Estimate {
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let job = Job { name, settings, monitor: &() };
    let mut files = Files::near(path, access);
    let Ok((triangles, mut draft)) = outline(path, &job, &mut files) else { return Estimate::default() };
    materials::bind_maps(&mut draft, &job);
    let texture_bytes = if settings.textures { texture_bytes(draft, &mut files) } else { 0 };
    Estimate { triangles: triangles as u64, texture_bytes }
}

fn outline(path: &Path, job: &Job, files: &mut Files) -> Result<(usize, Draft)> {
    let Kind::Supported(format) = kind(path) else { return Ok(Default::default()) };
    let source = Source::open(path)?;
    match format {
        Format::Gltf | Format::Fbx => Ok(Default::default()),
        Format::Obj => obj::outline(source, job, files),
        Format::Ply => ply::outline(source),
        Format::Stl => Ok((stl::estimate_triangles(source), Draft::default())),
    }
}

/// The sum of `count` over the lines of a file, from evenly spread samples where it is large.
pub(super) fn sample_lines(source: &Source, count: impl Fn(&[u8]) -> usize) -> usize {
    let stride = source.len().div_ceil(SAMPLES).max(SAMPLE_BYTES);
    let sample = |stretch: &[u8]| {
        let sample = &stretch[..stretch.len().min(SAMPLE_BYTES)];
        let counted = text::lines(sample).map(&count).sum::<usize>();
        source.release();
        counted * stretch.len() / sample.len()
    };
    source.chunks(stride).map(sample).sum()
}

fn texture_bytes(mut draft: Draft, files: &mut Files) -> u64 {
    let leaves: HashSet<&Picture> = draft.pictures.iter_mut().flat_map(Picture::leaves).map(|leaf| &*leaf).collect();
    let mut texels = 0u64;
    for leaf in leaves {
        let mut add = |size: Option<(u32, u32)>| {
            texels = texels.saturating_add(size.map_or(0, |(width, height)| u64::from(width) * u64::from(height)));
        };
        match leaf {
            Picture::File(name) => {
                for name in materials::tile_names(name) {
                    let path = files.find(&name, Purpose::Texture).ok();
                    add(path.and_then(|path| dimensions(&Source::open(&path).ok()?, &name)));
                }
            }
            Picture::Embedded(index) => {
                if let ImageData::Encoded(bytes) = &draft.embedded[*index].data {
                    add(dimensions(bytes, &draft.embedded[*index].name));
                }
            }
            _ => {}
        }
    }
    texels.saturating_mul(4)
}

fn dimensions(bytes: &[u8], name: &str) -> Option<(u32, u32)> {
    if let Ok(reader) = ktx2::Reader::new(bytes) {
        return Some((reader.header().pixel_width, reader.header().pixel_height));
    }
    let format = image::guess_format(bytes).or_else(|_| image::ImageFormat::from_path(name)).ok()?;
    let mut reader = image::ImageReader::with_format(Cursor::new(bytes), format);
    reader.no_limits();
    reader.into_dimensions().ok()
}
