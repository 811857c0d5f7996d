//! PLY's `face` and `tristrips` elements.

use glam::{DVec3, Vec2};

use super::header::{Element, Property};
use super::runs::Run;
use super::values::Values;
use super::vertices::{self, ColorLayout};
use crate::import::color::Unranged;
use crate::import::error::{ImportError, Result};
use crate::import::polygon::Triangulator;
use crate::import::soup;

#[derive(Default)]
pub struct Faces {
    pub triangles: Vec<[u32; 3]>,
    /// For each corner.
    pub uvs: Vec<Vec2>,
    /// For each triangle.
    pub colors: Vec<Unranged>,
    /// For each triangle, its `TextureFile`, or their count for none.
    pub textures: Vec<u32>,
    /// Faces of fewer than three corners.
    pub points_and_lines: usize,
}

/// Which properties hold what.
pub struct FaceLayout<'a> {
    element: &'a Element,
    is_strips: bool,
    indices: usize,
    uvs: Option<usize>,
    texture: Option<usize>,
    texture_count: usize,
    color: Option<ColorLayout>,
}

#[derive(Default)]
struct Record {
    scalars: Vec<f64>,
    indices: Vec<i64>,
    uvs: Vec<f64>,
}

impl<'a> FaceLayout<'a> {
    pub fn of(element: &'a Element, texture_count: usize) -> Result<Self> {
        let list = |names: &[&str]| {
            let is_it =
                |property: &Property| property.length.is_some() && names.contains(&&*property.name);
            element.properties.iter().position(is_it)
        };
        let indices =
            list(&["vertex_indices", "vertex_index", "vertex_ids", "vertices", "indices"])
                .ok_or_else(|| {
                    ImportError::Malformed(format!(
                        "the {:?} element has no vertex_indices list",
                        element.name
                    ))
                })?;
        Ok(Self {
            element,
            is_strips: element.name == "tristrips",
            indices,
            uvs: list(&["texcoord", "texcoords"]),
            texture: vertices::find(element, ["texnumber"])
                .map(|[index]| index)
                .filter(|_| texture_count > 0),
            texture_count,
            color: ColorLayout::of(element),
        })
    }

    pub fn read<'f, V: Values<'f>>(
        &self,
        file: &'f [u8],
        run: Run,
        positions: &[DVec3],
    ) -> Result<Faces> {
        let mut values = V::at(&file[run.offset..]);
        let mut record =
            Record { scalars: vec![0.0; self.element.properties.len()], ..Record::default() };
        let mut triangulator = Triangulator::default();
        let mut faces = Faces { triangles: Vec::with_capacity(run.count), ..Faces::default() };
        for face in run.first..run.first + run.count {
            self.read_record(&mut values, &mut record)
                .ok_or_else(|| values.fault(file, self.element))?;
            let indices = &record.indices;
            let is_restart =
                |index: i64| self.is_strips && (index == -1 || index == i64::from(u32::MAX));
            let is_vertex = |index: i64| (index as u64) < positions.len() as u64;
            if let Some(index) =
                indices.iter().find(|&&index| !is_vertex(index) && !is_restart(index))
            {
                let count = positions.len();
                return Err(ImportError::BadIndex(format!(
                    "face {face} uses vertex {index}, but there are {count}"
                )));
            }
            if self.is_strips {
                for strip in indices.split(|&index| is_restart(index)) {
                    faces.triangles.extend(strip.windows(3).enumerate().map(|(step, corners)| {
                        [corners[step % 2], corners[1 - step % 2], corners[2]]
                            .map(|index| index as u32)
                    }));
                }
            } else {
                faces.points_and_lines += usize::from(matches!(indices.len(), 1 | 2));
                for corners in
                    triangulator.cut(indices.len(), |corner| positions[indices[corner] as usize])?
                {
                    faces.triangles.push(corners.map(|corner| indices[corner as usize] as u32));
                    if self.uvs.is_some() {
                        let uvs = record.uvs.as_chunks().0;
                        faces.uvs.extend(corners.map(|corner| {
                            uvs.get(corner as usize)
                                .map_or(Vec2::ZERO, |&[u, v]| soup::flipped_uv(u, v))
                        }));
                    }
                }
            }
            if let Some(color) = &self.color {
                faces.colors.resize(faces.triangles.len(), color.read(&record.scalars));
            }
            if let Some(texture) = self.texture {
                let number = (record.scalars[texture] as i64 as u64).min(self.texture_count as u64);
                faces.textures.resize(faces.triangles.len(), number as u32);
            }
        }
        Ok(faces)
    }

    #[inline]
    fn read_record<'f>(&self, values: &mut impl Values<'f>, record: &mut Record) -> Option<()> {
        values.start_record();
        record.indices.clear();
        record.uvs.clear();
        for (index, property) in self.element.properties.iter().enumerate() {
            if index == self.indices {
                for _ in 0..values.length(property)? {
                    record.indices.push(values.next(property.scalar)? as i64);
                }
            } else if Some(index) == self.uvs {
                for _ in 0..values.length(property)? {
                    record.uvs.push(values.next(property.scalar)?);
                }
            } else if property.length.is_none() {
                record.scalars[index] = values.next(property.scalar)?;
            } else {
                values.skip_property(property)?;
            }
        }
        Some(())
    }
}
