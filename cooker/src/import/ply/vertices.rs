//! PLY's `vertex` element.

use glam::{DVec3, Vec2, Vec3};

use super::header::{Element, Property, Scalar};
use super::runs::Run;
use super::values::Values;
use crate::import::color::{self, Unranged};
use crate::import::error::{ImportError, Result};
use crate::import::soup;

const POSITION: [&str; 3] = ["x", "y", "z"];
const NORMAL: [&str; 3] = ["nx normal_x", "ny normal_y", "nz normal_z"];
const UV: [&str; 2] = ["s u texture_u texture_s", "t v texture_v texture_t"];
const COLOR: [&str; 3] = ["red r diffuse_red", "green g diffuse_green", "blue b diffuse_blue"];

#[derive(Default)]
pub struct Vertices {
    pub positions: Vec<DVec3>,
    pub normals: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub colors: Vec<Unranged>,
}

/// Which properties hold what.
pub struct VertexLayout<'a> {
    element: &'a Element,
    position: [usize; 3],
    normal: Option<[usize; 3]>,
    uv: Option<[usize; 2]>,
    color: Option<ColorLayout>,
    is_wanted: Vec<bool>,
}

/// The plain properties with these names, each given as its spellings.
pub fn find<const N: usize>(element: &Element, names: [&str; N]) -> Option<[usize; N]> {
    let found = names.map(|spellings| {
        let is_it = |property: &Property| spellings.split(' ').any(|name| name == property.name);
        element.properties.iter().position(|property| property.length.is_none() && is_it(property))
    });
    found.iter().all(Option::is_some).then(|| found.map(Option::unwrap_or_default))
}

/// For each channel, its property and the factor that brings it to the range of [`Unranged`].
pub struct ColorLayout([Option<(usize, f64)>; 4]);

impl ColorLayout {
    pub fn of(element: &Element) -> Option<Self> {
        let [red, green, blue] = find(element, COLOR)?.map(Some);
        let alpha = find(element, ["alpha a diffuse_alpha"]).map(|[alpha]| alpha);
        let factor = |index: usize| match element.properties[index].scalar {
            Scalar::F32 | Scalar::F64 => 1.0,
            Scalar::U16 => 1.0 / 65535.0,
            _ => 1.0 / 255.0,
        };
        Some(Self([red, green, blue, alpha].map(|index| index.map(|index| (index, factor(index))))))
    }

    #[inline]
    pub fn read(&self, record: &[f64]) -> Unranged {
        self.0.map(|channel| {
            channel.map_or(color::FULL, |(index, factor)| color::unranged(record[index] * factor))
        })
    }
}

impl<'a> VertexLayout<'a> {
    pub fn of(element: &'a Element) -> Result<Self> {
        let position = find(element, POSITION).ok_or_else(|| {
            ImportError::Malformed("the vertices have no x, y and z properties".into())
        })?;
        let (normal, uv, color) =
            (find(element, NORMAL), find(element, UV), ColorLayout::of(element));
        let mut is_wanted = vec![false; element.properties.len()];
        let channels = color.iter().flat_map(|color| color.0).flatten().map(|(index, _)| index);
        let others = position
            .into_iter()
            .chain(normal.into_iter().flatten())
            .chain(uv.into_iter().flatten());
        channels.chain(others).for_each(|index| is_wanted[index] = true);
        Ok(Self { element, position, normal, uv, color, is_wanted })
    }

    pub fn read<'f, V: Values<'f>>(&self, file: &'f [u8], run: Run) -> Result<Vertices> {
        let mut values = V::at(&file[run.offset..]);
        let mut record = vec![0.0; self.is_wanted.len()];
        let mut vertices =
            Vertices { positions: Vec::with_capacity(run.count), ..Vertices::default() };
        for _ in 0..run.count {
            self.read_record(&mut values, &mut record)
                .ok_or_else(|| values.fault(file, self.element))?;
            let vector = |[x, y, z]: [usize; 3]| DVec3::new(record[x], record[y], record[z]);
            vertices.positions.push(vector(self.position));
            vertices.normals.extend(self.normal.map(|normal| soup::normal(vector(normal))));
            vertices.uvs.extend(self.uv.map(|[u, v]| soup::flipped_uv(record[u], record[v])));
            vertices.colors.extend(self.color.as_ref().map(|color| color.read(&record)));
        }
        Ok(vertices)
    }

    #[inline]
    fn read_record<'f>(&self, values: &mut impl Values<'f>, record: &mut [f64]) -> Option<()> {
        values.start_record();
        for ((property, &is_wanted), value) in
            self.element.properties.iter().zip(&self.is_wanted).zip(record)
        {
            if is_wanted {
                *value = values.next(property.scalar)?;
            } else {
                values.skip_property(property)?;
            }
        }
        Some(())
    }
}
