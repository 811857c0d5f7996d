//! STL, as text or binary. Facet normals are ignored: many exporters leave them zero or stale.

use glam::{DVec3, Vec3};

use super::color::WHITE;
use super::draft::{self, Draft, Job};
use super::error::{ImportError, Result};
use super::estimate;
use super::limits::{self, MAX_TRIANGLES};
use super::parts::{self, Stretch};
use super::polygon::Triangulator;
use super::soup::{Channel, Mapping, Soup};
use super::source::{Source, append};
use super::text::{self, Words};
use crate::WarningCode;

const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;
const FACETS_A_CHUNK: usize = 1 << 14;

/// Facets whose equal corners are one vertex, which takes less than half the memory.
#[derive(Default)]
struct Facets {
    positions: Vec<DVec3>,
    numbers: foldhash::HashMap<[u64; 3], u32>,
    triangles: Vec<[u32; 3]>,
    /// For each triangle, if any has one.
    colors: Vec<[u8; 4]>,
    /// The first triangle and the name of each solid.
    solids: Vec<(usize, String)>,
}

impl Facets {
    fn vertex(&mut self, position: DVec3) -> u32 {
        *self.numbers.entry((position + 0.0).to_array().map(f64::to_bits)).or_insert_with(|| {
            self.positions.push(position);
            self.positions.len() as u32 - 1
        })
    }

    fn push(&mut self, corners: [DVec3; 3]) {
        let triangle = corners.map(|corner| self.vertex(corner));
        self.triangles.push(triangle);
    }

    fn without_table(self) -> Self {
        Self { numbers: Default::default(), ..self }
    }

    fn append(&mut self, mut chunks: Vec<Self>) -> Result<()> {
        let (mut vertices, mut triangles) = (self.positions.len(), self.triangles.len());
        for chunk in &mut chunks {
            limits::check("triangles", triangles + chunk.triangles.len(), MAX_TRIANGLES)?;
            chunk
                .triangles
                .as_flattened_mut()
                .iter_mut()
                .for_each(|index| *index += vertices as u32);
            self.solids
                .extend(chunk.solids.drain(..).map(|(first, name)| (triangles + first, name)));
            if !chunk.colors.is_empty() {
                self.colors.resize(triangles, WHITE);
                self.colors.append(&mut chunk.colors);
            }
            vertices += chunk.positions.len();
            triangles += chunk.triangles.len();
        }
        append(&mut self.positions, &chunks, |chunk| &chunk.positions);
        append(&mut self.triangles, &chunks, |chunk| &chunk.triangles);
        Ok(())
    }

    /// Joins the vertices that chunks read apart, to see which solids touch.
    fn weld(&mut self) {
        let vertices: Vec<u32> =
            std::mem::take(&mut self.positions).into_iter().map(|at| self.vertex(at)).collect();
        self.triangles
            .as_flattened_mut()
            .iter_mut()
            .for_each(|index| *index = vertices[*index as usize]);
        self.numbers = Default::default();
    }
}

pub fn read(source: Source, job: &Job) -> Result<Draft> {
    let mut facets = if is_binary(&source) {
        read_binary(&source, job)?
    } else {
        read_text(&text::without_bom(source), job)?
    };
    if facets.solids.len() > 1 {
        facets.weld();
    }
    let Facets { positions, triangles, colors, mut solids, .. } = facets;
    solids.insert(0, (0, String::new()));
    let ends = solids.iter().skip(1).map(|(first, _)| *first).chain([triangles.len()]);
    let stretches: Vec<_> = (solids.iter().zip(ends))
        .map(|((first, name), end)| Stretch { triangles: *first..end, object: "", group: name })
        .collect();
    let parts = parts::divide(&stretches, &triangles, positions.len(), &job.name);
    let soup = Soup {
        positions,
        triangles,
        colors: Channel::new(colors, Mapping::Triangle),
        ..Soup::default()
    };
    let mut draft = Draft::of_meshes(soup.into_meshes(parts));
    draft.scene.materials.push(draft::two_sided_material(""));
    Ok(draft)
}

pub fn estimate_triangles(source: Source) -> usize {
    if is_binary(&source) {
        source.len().saturating_sub(HEADER_BYTES) / FACET_BYTES
    } else {
        estimate::sample_lines(&source, |line| {
            usize::from(Words(line).rest().eq_ignore_ascii_case(b"endloop"))
        })
    }
}

fn declared_facets(file: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*file.get(HEADER_BYTES - 4..)?.first_chunk()?) as usize)
}

/// Many binary files start with "solid" too.
fn is_binary(file: &[u8]) -> bool {
    let fits =
        |count: usize| count as u64 * FACET_BYTES as u64 + HEADER_BYTES as u64 == file.len() as u64;
    let has_bom = text::start(file) > 0;
    let is_control = |byte: &u8| *byte < b'\t';
    declared_facets(file).is_some_and(fits) || (!has_bom && file.iter().take(512).any(is_control))
}

fn read_binary(source: &Source, job: &Job) -> Result<Facets> {
    let declared = declared_facets(source)
        .ok_or_else(|| ImportError::Truncated("the header is incomplete".into()))?;
    let (records, remainder) = source[HEADER_BYTES..].as_chunks::<FACET_BYTES>();
    // Exporters that stream their output never go back to fill in the count.
    let count = if declared == 0 && remainder.is_empty() { records.len() } else { declared };
    let held = records.len();
    let records = records.get(..count).ok_or_else(|| {
        ImportError::Truncated(format!(
            "the header promises {count} triangles, but the file holds {held}"
        ))
    })?;
    limits::check("triangles", count, MAX_TRIANGLES)?;
    if held > count {
        let bytes = source.len() - HEADER_BYTES - count * FACET_BYTES;
        job.warn(
            WarningCode::Length,
            format!(
                "{bytes} bytes after the {count} triangles that the header declares are ignored"
            ),
        );
    }
    let magics_color = memchr::memmem::find(&source[..HEADER_BYTES - 10], b"COLOR=")
        .map(|at| [source[at + 6], source[at + 7], source[at + 8], 255]);

    let read_chunk = |chunk: usize| {
        let mut facets = Facets::default();
        facets.numbers.reserve(count.min(FACETS_A_CHUNK));
        for record in records.iter().skip(chunk * FACETS_A_CHUNK).take(FACETS_A_CHUNK) {
            let bits: [[u32; 3]; 3] = bytemuck::pod_read_unaligned(&record[12..48]);
            let corners =
                bits.map(|bits| Vec3::from(bits.map(|bits| f32::from_bits(u32::from_le(bits)))));
            if let Some(color) =
                facet_color(u16::from_le_bytes([record[48], record[49]]), magics_color)
            {
                facets.colors.resize(facets.triangles.len(), WHITE);
                facets.colors.push(color);
            }
            facets.push(corners.map(|corner| corner.as_dvec3()));
        }
        Ok(facets.without_table())
    };
    let mut facets = Facets::default();
    source.scan(count.div_ceil(FACETS_A_CHUNK), (job.monitor, 0.0..0.9), read_chunk, |chunks| {
        facets.append(chunks)
    })?;
    Ok(facets)
}

/// Five bits a channel. Magics puts red lowest and clears the top bit; VisCAM does the opposite.
fn facet_color(bits: u16, magics_default: Option<[u8; 4]>) -> Option<[u8; 4]> {
    let [low, middle, high] = [0, 5, 10].map(|shift| ((bits >> shift & 31) * 255 / 31) as u8);
    match (magics_default, bits >> 15) {
        (Some(_), 0) if bits != 0 => Some([low, middle, high, 255]),
        (None, 1) => Some([high, middle, low, 255]),
        _ => magics_default,
    }
}

fn read_text(source: &Source, job: &Job) -> Result<Facets> {
    let body = &source[text::start(source)..];
    let ends_facet = |line: &[u8]| {
        line.last_chunk::<8>().is_some_and(|end| end.eq_ignore_ascii_case(b"endfacet"))
    };
    let read_chunk = |index| read_text_chunk(source, text::chunk(body, index, ends_facet));
    let mut facets = Facets::default();
    source.scan(text::chunk_count(body), (job.monitor, 0.0..0.9), read_chunk, |chunks| {
        facets.append(chunks)
    })?;
    let tail = body[body.len().saturating_sub(4096)..].to_ascii_lowercase();
    if !facets.triangles.is_empty() && !has_end(&tail) {
        job.warn(WarningCode::Length, "the file has no \"endsolid\": it may be cut short".into());
    }
    Ok(facets)
}

fn has_end(tail: &[u8]) -> bool {
    [&b"endsolid"[..], b"end solid"].iter().any(|end| memchr::memmem::find(tail, end).is_some())
}

fn read_text_chunk(file: &[u8], chunk: &[u8]) -> Result<Facets> {
    let mut facets = Facets::default();
    let mut triangulator = Triangulator::default();
    let mut corners = Vec::new();
    let mut is_in_facet = false;
    let mut words = Words(chunk);
    while let Some(word) = words.next() {
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
        if is("vertex") {
            let mut position = DVec3::ZERO;
            for axis in 0..3 {
                let value = words
                    .number()
                    .ok_or_else(|| text::unexpected(file, words.0, "a coordinate"))?;
                position[axis] = text::declared_single(value);
            }
            corners.push(position);
            is_in_facet = true;
        } else if is("endfacet") {
            if corners.len() < 3 {
                return Err(text::unexpected(file, word, "three vertices"));
            }
            for triangle in triangulator.cut(corners.len(), |corner| corners[corner])? {
                facets.push(triangle.map(|corner| corners[corner as usize]));
            }
            corners.clear();
            is_in_facet = false;
        } else if is("facet") || is("solid") || is("endsolid") {
            if is_in_facet {
                return Err(text::unexpected(file, word, "\"endfacet\""));
            }
            is_in_facet = is("facet");
            if !is_in_facet {
                let name = take_name(&mut words);
                facets.solids.extend(is("solid").then_some((facets.triangles.len(), name)));
            }
        }
    }
    if is_in_facet {
        return Err(text::unexpected(file, words.0, "\"endfacet\""));
    }
    Ok(facets.without_table())
}

/// The rest of the line, or of a file without line ends, all before the next facet.
fn take_name(words: &mut Words) -> String {
    let line = text::take_line(&mut &words.0[..words.0.len().min(1024)]);
    let length = memchr::memmem::find(line, b"facet normal").unwrap_or(line.len());
    words.0 = &words.0[length..];
    text::to_string(Words(&line[..length]).rest())
}
