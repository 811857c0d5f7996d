//! How large a source is, without reading all of it.

use std::collections::HashSet;
use std::path::Path;

use super::access::Access;
use super::draft::{Draft, Job, Picture};
use super::error::Result;
use super::files::{Files, Purpose};
use super::kind::{Format, Kind, kind};
use super::source::Source;
use super::{fbx, gltf, materials, obj, ply, stl, text};
use crate::{Image, ImageData, Settings, texture};

const SAMPLES: usize = 256;
const SAMPLE_BYTES: usize = 1 << 13;

/// The size of a source, for planning memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    /// Counting each mesh once.
    pub triangles: u64,
    /// Those of them that are flat-shaded for want of normals, and so share no vertex.
    pub flat_triangles: u64,
    /// The meshes.
    pub meshes: u64,
    /// The nodes, with one for each GPU instance.
    pub nodes: u64,
    /// What the parser holds of the file's structure.
    pub document_bytes: u64,
    /// All of its images, decoded to four bytes a texel.
    pub texture_bytes: u64,
    /// The same for the largest image alone.
    pub largest_texture_bytes: u64,
    /// All of its images as they are stored.
    pub image_file_bytes: u64,
}

/// What a format's reader can tell without reading the geometry.
#[derive(Default)]
pub(super) struct Outline {
    pub triangles: usize,
    pub flat_triangles: usize,
    pub meshes: usize,
    pub nodes: usize,
    pub document_bytes: usize,
    /// With the materials alone.
    pub draft: Draft,
}

/// Sizes a source from its headers and a sample of its lines. A source that cannot be read is
/// given as empty: [`load`](super::load) says what is wrong with it.
pub fn estimate(path: &Path, settings: &Settings, access: &Access) -> Estimate {
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let job = Job { name, settings, monitor: &() };
    let mut files = Files::near(path, access).without_hashes();
    let Ok(Outline { triangles, flat_triangles, meshes, nodes, document_bytes, mut draft }) =
        outline(path, &job, &mut files)
    else {
        return Estimate::default();
    };
    materials::bind_maps(&mut draft, &job);
    let sizes = if settings.textures { image_sizes(draft, &mut files) } else { Vec::new() };
    Estimate {
        triangles: triangles as u64,
        flat_triangles: flat_triangles as u64,
        meshes: meshes.max(1) as u64,
        nodes: nodes.max(1) as u64,
        document_bytes: document_bytes as u64,
        texture_bytes: sizes.iter().map(|size| size.decoded_bytes).sum(),
        largest_texture_bytes: sizes.iter().map(|size| size.decoded_bytes).max().unwrap_or(0),
        image_file_bytes: sizes.iter().map(|size| size.file_bytes).sum(),
    }
}

fn outline(path: &Path, job: &Job, files: &mut Files) -> Result<Outline> {
    let Kind::Supported(format) = kind(path) else { return Ok(Default::default()) };
    let source = Source::open(path)?;
    match format {
        Format::Gltf => gltf::outline(source, job, files),
        Format::Fbx => fbx::outline(source, job),
        Format::Obj => obj::outline(source, job, files),
        Format::Ply => ply::outline(source, job),
        Format::Stl => {
            Ok(Outline { triangles: stl::estimate_triangles(source), ..Outline::default() })
        }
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

struct ImageSize {
    file_bytes: u64,
    decoded_bytes: u64,
}

fn image_size(image: &Image) -> ImageSize {
    let (ImageData::Encoded(bytes) | ImageData::Rgba8 { texels: bytes, .. }) = &image.data;
    let texels =
        texture::dimensions(image).map(|[width, height]| u64::from(width) * u64::from(height));
    // A larger image is refused from its header.
    let texels = texels.filter(|&texels| texels <= texture::MAX_TEXELS).unwrap_or(0);
    ImageSize { file_bytes: bytes.len() as u64, decoded_bytes: 4 * texels }
}

fn image_sizes(mut draft: Draft, files: &mut Files) -> Vec<ImageSize> {
    let leaves: HashSet<&Picture> =
        draft.pictures.iter_mut().flat_map(Picture::leaves).map(|leaf| &*leaf).collect();
    let mut of_file = |name: String| {
        let source = Source::open(&files.find(&name, Purpose::Texture).ok()?).ok()?;
        Some(image_size(&Image { name, data: ImageData::Encoded(source.into_vec()) }))
    };
    let sizes = leaves.into_iter().flat_map(|leaf| match leaf {
        Picture::File(name) => {
            materials::tile_names(name).into_iter().filter_map(&mut of_file).collect()
        }
        Picture::Embedded(index) => vec![image_size(&draft.embedded[*index])],
        _ => Vec::new(),
    });
    sizes.collect()
}
