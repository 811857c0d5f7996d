//! The second pass over an OBJ file: faces, and the statements that apply to them.

use super::statements::{self, Statement};
use super::vertices::{Counts, Vertices};
use crate::import::error::{ImportError, Result};
use crate::import::polygon::Triangulator;
use crate::import::source::append;
use crate::import::text;

/// The index of a UV or normal that a corner does not have.
const NONE: u32 = u32::MAX;
const NAMES: [&str; 3] = ["vertex", "texture coordinate", "normal"];

#[derive(Default)]
pub struct Faces {
    pub triangles: Vec<[u32; 3]>,
    /// The indices of the UVs and of the normals; empty while they equal those of the positions.
    pub attributes: [Vec<[u32; 3]>; 2],
    /// Each with the first triangle that it applies to.
    pub changes: Vec<(usize, Change)>,
    pub points_and_lines: usize,
    pub curved_surfaces: usize,
    /// Whether a face names a UV, or a normal, in a file that has none.
    pub names_absent: [bool; 2],
}

pub enum Change {
    Library(String),
    /// As bytes: names in a legacy encoding must stay distinct.
    Material(Vec<u8>),
    Object(String),
    Group(String),
    Smoothing(u32),
}

impl Faces {
    /// `seen` counts the vertices before the chunk, from which negative indices start.
    pub fn read(file: &[u8], chunk: &[u8], vertices: &Vertices, mut seen: Counts) -> Result<Self> {
        let mut faces = Self::default();
        let mut triangulator = Triangulator::default();
        let mut corners = Vec::new();
        let totals = vertices.counts();
        statements::for_each(chunk, |mut statement| {
            match statement.keyword {
                b"v" => seen[0] += 1,
                b"vt" => seen[1] += 1,
                b"vn" => seen[2] += 1,
                b"f" | b"fo" => {
                    corners.clear();
                    while !statement.is_finished() {
                        corners.push(faces.read_corner(file, &mut statement, seen, totals)?);
                    }
                    faces.points_and_lines += usize::from(corners.len() < 3);
                    let position = |corner: usize| vertices.positions[corners[corner][0] as usize];
                    for triangle in triangulator.cut(corners.len(), position)? {
                        let indices =
                            |of: usize| triangle.map(|corner| corners[corner as usize][of]);
                        faces.triangles.push(indices(0));
                        for of in [1, 2].into_iter().filter(|&of| totals[of] > 0) {
                            faces.attributes[of - 1].push(indices(of));
                        }
                    }
                }
                b"l" | b"p" | b"curv" => faces.points_and_lines += 1,
                b"surf" => faces.curved_surfaces += 1,
                _ => faces
                    .changes
                    .extend(Change::read(&statement).map(|change| (faces.triangles.len(), change))),
            }
            Ok(())
        })?;
        faces
            .attributes
            .iter_mut()
            .filter(|indices| **indices == faces.triangles)
            .for_each(|same| *same = Vec::new());
        Ok(faces)
    }

    /// `v`, `v/vt`, `v//vn` or `v/vt/vn`.
    #[inline]
    fn read_corner(
        &mut self,
        file: &[u8],
        statement: &mut Statement,
        seen: Counts,
        totals: Counts,
    ) -> Result<[u32; 3]> {
        let mut corner = [NONE; 3];
        for of in 0..3 {
            match statement.arguments.integer_prefix() {
                None | Some(0) if of > 0 => {}
                None => return Err(statement.expected(file, "a vertex index")),
                Some(_) if of > 0 && totals[of] == 0 => self.names_absent[of - 1] = true,
                Some(written) => {
                    let index = if written < 0 { seen[of] as i64 + written } else { written - 1 };
                    if index as u64 >= totals[of] as u64 {
                        let count = if written < 0 { seen[of] } else { totals[of] };
                        return Err(bad_index(file, statement.line, NAMES[of], written, count));
                    }
                    corner[of] = index as u32;
                }
            }
            let Some(rest) = statement.arguments.0.strip_prefix(b"/") else { break };
            statement.arguments.0 = rest;
        }
        if !statement.arguments.is_at_word_end() && !statement.arguments.0.starts_with(b"#") {
            return Err(statement.expected(file, "corners such as 1, 1/2, 1//3 or 1/2/3"));
        }
        Ok(corner)
    }

    pub fn append(&mut self, mut chunks: Vec<Self>) {
        for (of, indices) in self.attributes.iter_mut().enumerate() {
            if !indices.is_empty() || chunks.iter().any(|chunk| !chunk.attributes[of].is_empty()) {
                indices.extend_from_slice(&self.triangles[indices.len()..]);
                append(indices, &chunks, |chunk| match &chunk.attributes[of] {
                    same if same.is_empty() => &chunk.triangles,
                    own => own,
                });
            }
        }
        let mut first = self.triangles.len();
        for chunk in &mut chunks {
            self.changes.extend(chunk.changes.drain(..).map(|(at, change)| (first + at, change)));
            self.points_and_lines += chunk.points_and_lines;
            self.curved_surfaces += chunk.curved_surfaces;
            self.names_absent = [0, 1].map(|of| self.names_absent[of] || chunk.names_absent[of]);
            first += chunk.triangles.len();
        }
        append(&mut self.triangles, &chunks, |chunk| &chunk.triangles);
    }
}

#[cold]
fn bad_index(file: &[u8], line: &[u8], name: &str, written: i64, count: usize) -> ImportError {
    let line = text::line_number(file, line);
    ImportError::BadIndex(format!(
        "line {line} uses {name} {written}, but there are {count}, numbered from 1"
    ))
}

impl Change {
    pub fn read(statement: &Statement) -> Option<Self> {
        let name = || text::to_string(statement.name());
        Some(match statement.keyword {
            b"mtllib" => Self::Library(name()),
            b"usemtl" => Self::Material(statement.name().to_vec()),
            b"o" => Self::Object(name()),
            b"g" => Self::Group(name()),
            b"s" => Self::Smoothing(name().parse().unwrap_or(u32::from(name() == "on"))),
            _ => return None,
        })
    }
}
