//! The first pass over an OBJ file: `v`, `vt` and `vn`.

use glam::{DVec3, Vec2, Vec3};

use super::statements::{self, Statement};
use crate::import::color::{self, FULL, Unranged};
use crate::import::error::Result;
use crate::import::soup;
use crate::import::source::append;

#[derive(Default)]
pub struct Vertices {
    pub positions: Vec<DVec3>,
    pub uvs: Vec<Vec2>,
    pub normals: Vec<Vec3>,
    /// For the first positions, up to the last that has one.
    pub colors: Vec<Unranged>,
    /// ZBrush's polypaint, which comes in comments, in the order of the positions.
    pub paint: Vec<[u8; 4]>,
    /// Whether there is anything for the second pass.
    pub has_other_statements: bool,
}

/// How many positions, UVs and normals there are.
pub type Counts = [usize; 3];

impl Vertices {
    pub fn read(file: &[u8], chunk: &[u8]) -> Result<Self> {
        let mut vertices = Self::default();
        statements::for_each(chunk, |mut statement| {
            match statement.keyword {
                b"v" => vertices.push_position(file, statement)?,
                b"vt" => {
                    let [u] = numbers(file, &mut statement, "a texture coordinate")?;
                    vertices
                        .uvs
                        .push(soup::flipped_uv(u, statement.arguments.number().unwrap_or(0.0)));
                }
                b"vn" => {
                    let normal = numbers(file, &mut statement, "the three numbers of a normal")?;
                    vertices.normals.push(soup::normal(normal.into()));
                }
                b"#MRGB" => vertices.push_paint(statement.arguments.rest()),
                _ => vertices.has_other_statements = true,
            }
            Ok(())
        })?;
        Ok(vertices)
    }

    fn push_position(&mut self, file: &[u8], mut statement: Statement) -> Result<()> {
        let position = DVec3::from(numbers(file, &mut statement, "three coordinates")?);
        // One more number is the weight of a control point; three or four are a colour.
        if !statement.is_finished()
            && let [Some(red), Some(green), Some(blue)] =
                [(); 3].map(|()| statement.arguments.number())
        {
            self.colors.resize(self.positions.len(), [FULL; 4]);
            self.colors.push([
                color::unranged(red),
                color::unranged(green),
                color::unranged(blue),
                FULL,
            ]);
        }
        self.positions.push(position);
        Ok(())
    }

    /// Eight hexadecimal digits a vertex: mask, red, green, blue.
    fn push_paint(&mut self, digits: &[u8]) {
        self.paint.extend(digits.as_chunks::<8>().0.iter().map(|digits| {
            let value =
                str::from_utf8(digits).ok().and_then(|digits| u32::from_str_radix(digits, 16).ok());
            (value.unwrap_or(u32::MAX) << 8 | 255).to_be_bytes()
        }));
    }

    pub fn counts(&self) -> Counts {
        [self.positions.len(), self.uvs.len(), self.normals.len()]
    }

    pub fn append(&mut self, chunks: &[Self]) {
        let mut first = self.positions.len();
        for chunk in chunks {
            if !chunk.colors.is_empty() {
                self.colors.resize(first, [FULL; 4]);
                self.colors.extend_from_slice(&chunk.colors);
            }
            first += chunk.positions.len();
        }
        append(&mut self.positions, chunks, |chunk| &chunk.positions);
        append(&mut self.uvs, chunks, |chunk| &chunk.uvs);
        append(&mut self.normals, chunks, |chunk| &chunk.normals);
        append(&mut self.paint, chunks, |chunk| &chunk.paint);
    }
}

#[inline]
fn numbers<const N: usize>(
    file: &[u8],
    statement: &mut Statement,
    expected: &str,
) -> Result<[f64; N]> {
    let mut numbers = [0.0; N];
    for number in &mut numbers {
        *number = statement.arguments.number().ok_or_else(|| statement.expected(file, expected))?;
    }
    Ok(numbers)
}
