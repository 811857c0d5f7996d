//! The triangles and vertices of one primitive.

use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};
use rayon::prelude::*;

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::draco;
use super::json::{Document, Primitive};
use super::pose::{self, Influences, Morphed, Pose};
use crate::Mesh;
use crate::import::color::{byte, srgb_from_linear, unit};
use crate::import::corners::{self, Corner, GRAIN};
use crate::import::error::{ImportError, Result};

const TRIANGLES: u32 = 4;
const TRIANGLE_STRIP: u32 = 5;
const TRIANGLE_FAN: u32 = 6;
/// Reading less than this leaves too few mapped pages behind to be worth a system call.
const MIN_RELEASED_TRIANGLES: usize = 1 << 15;

impl Primitive {
    pub fn is_points_or_lines(&self) -> bool {
        self.mode.is_some_and(|mode| mode < TRIANGLES)
    }

    /// As its accessors promise.
    pub fn triangle_count(&self, document: &Document) -> usize {
        let counted =
            self.attributes.get("POSITION").map(|&positions| self.indices.unwrap_or(positions));
        let corners = counted
            .and_then(|index| document.accessors.get(index))
            .map_or(0, |accessor| accessor.count);
        match self.mode.unwrap_or(TRIANGLES) {
            TRIANGLES => corners / 3,
            TRIANGLE_STRIP | TRIANGLE_FAN => corners.saturating_sub(2),
            _ => 0,
        }
    }
}

/// `uv_sets` are the numbers of the two `TEXCOORD_` attributes to keep; `place` is for messages.
pub fn read(
    buffers: &Buffers,
    primitive: &Primitive,
    pose: &Pose,
    uv_sets: [u32; 2],
    place: &str,
) -> Result<Mesh> {
    if let Some(mode) = primitive.mode.filter(|&mode| mode > TRIANGLE_FAN) {
        return Err(ImportError::Malformed(format!("{place} has the unknown mode {mode}")));
    }
    let promised = primitive.triangle_count(buffers.document);
    let compressed =
        primitive.extensions.draco.as_ref().filter(|_| !primitive.is_points_or_lines());
    let decoded = compressed
        .map(|extension| draco::Decoded::new(buffers, extension, promised))
        .transpose()?;
    let attribute = |name: &str| -> Result<Option<Morphed>> {
        let Some(&index) = primitive.attributes.get(name) else { return Ok(None) };
        let decoded = decoded
            .as_ref()
            .map(|decoded| decoded.attribute(name, &buffers.document.accessors, index));
        let base =
            decoded.transpose()?.flatten().map_or_else(|| Accessor::open(buffers, index), Ok)?;
        let weighted =
            pose.weights.iter().zip(&primitive.targets).filter(|(weight, _)| **weight != 0.0);
        let targets = weighted.filter_map(|(&weight, target)| {
            Some(Accessor::open(buffers, *target.get(name)?).map(|offsets| (weight, offsets)))
        });
        Ok(Some(Morphed { base, targets: targets.collect::<Result<_>>()? }))
    };
    let Some(positions) = attribute("POSITION")?.filter(|_| !primitive.is_points_or_lines()) else {
        return Ok(Mesh::default());
    };
    let release = || {
        if promised >= MIN_RELEASED_TRIANGLES {
            buffers.release();
        }
    };

    let mut triangles = match &decoded {
        Some(decoded) => decoded.triangles(),
        None => triangles(buffers, primitive, promised, place)?,
    };
    release();
    // Primitives often share one large vertex buffer, of which each takes only what it uses.
    let vertices = corners::share(triangles.as_flattened_mut(), |_| ());
    let vertices = Vertices { corners: &vertices, place, release: &release };
    let positions = vertices.gather("POSITION", Some(positions), |at| at.xyz())?;
    let uvs =
        |set: u32| {
            let name = format!("TEXCOORD_{set}");
            vertices.gather(&name, attribute(&name)?, |uv| {
                if uv.is_finite() { uv.xy() } else { Vec2::ZERO }
            })
        };
    let normal = |normal: Vec4| normal.xyz().normalize_or_zero();
    let tangent = |tangent: Vec4| {
        tangent.xyz().normalize_or(Vec3::X).extend(if tangent.w < 0.0 { -1.0 } else { 1.0 })
    };
    let color = |color: Vec4| {
        let [red, green, blue] =
            color.xyz().to_array().map(|channel| byte(srgb_from_linear(channel)));
        [red, green, blue, byte(unit(color.w))]
    };
    let normals = vertices.gather("NORMAL", attribute("NORMAL")?, normal)?;
    let mut mesh = Mesh {
        positions,
        tangents: vertices.gather(
            "TANGENT",
            attribute("TANGENT")?.filter(|_| !normals.is_empty()),
            tangent,
        )?,
        normals,
        uvs: [uvs(uv_sets[0])?, uvs(uv_sets[1])?],
        colors: vertices.gather(
            "COLOR_0",
            attribute("COLOR_0")?
                .map(|colors| Morphed { base: colors.base.normalized(), ..colors }),
            color,
        )?,
        triangles,
        ..Mesh::default()
    };
    if !pose.joints.is_empty() {
        let values = |name: String| vertices.gather(&name, attribute(&name)?, |values| values);
        let mut sets = Vec::new();
        loop {
            let joints = values(format!("JOINTS_{}", sets.len()))?;
            let weights = values(format!("WEIGHTS_{}", sets.len()))?;
            if joints.is_empty() || weights.is_empty() {
                break;
            }
            sets.push(Influences { joints, weights });
        }
        pose::apply_skin(&mut mesh, &pose.joints, &sets, place)?;
    }
    Ok(mesh)
}

/// The vertices that a primitive uses, in the order of its accessors.
struct Vertices<'a> {
    corners: &'a [Corner],
    place: &'a str,
    release: &'a dyn Fn(),
}

impl Vertices<'_> {
    fn gather<T: Send>(
        &self,
        name: &str,
        accessor: Option<Morphed>,
        convert: impl Fn(Vec4) -> T + Sync,
    ) -> Result<Vec<T>> {
        let Some(accessor) = accessor else { return Ok(Vec::new()) };
        if let Some(last) = self
            .corners
            .last()
            .map(|last| last.position)
            .filter(|&last| last as usize >= accessor.count())
        {
            let (place, count) = (self.place, accessor.count());
            return Err(ImportError::BadIndex(format!(
                "{place} uses vertex {last}, but its {name} has {count}"
            )));
        }
        let corners = self.corners.par_iter().with_min_len(GRAIN);
        let values =
            corners.map(|corner| convert(accessor.vector(corner.position as usize))).collect();
        (self.release)();
        Ok(values)
    }
}

fn triangles(
    buffers: &Buffers,
    primitive: &Primitive,
    count: usize,
    place: &str,
) -> Result<Vec<[u32; 3]>> {
    let indices = primitive.indices.map(|index| Accessor::open(buffers, index)).transpose()?;
    if indices.as_ref().is_some_and(|indices| !indices.is_integer() || indices.components != 1) {
        return Err(ImportError::Malformed(format!("the indices of {place} are not integers")));
    }
    let corners = |at: usize| match primitive.mode {
        Some(TRIANGLE_STRIP) => [at, at + 1 + at % 2, at + 2 - at % 2],
        Some(TRIANGLE_FAN) => [at + 1, at + 2, 0],
        _ => [3 * at, 3 * at + 1, 3 * at + 2],
    };
    let index =
        |corner: usize| indices.as_ref().map_or(corner as u32, |indices| indices.integer(corner));
    Ok((0..count).into_par_iter().with_min_len(GRAIN).map(|at| corners(at).map(index)).collect())
}
