//! What the triangles of a cut do to light, from their materials, vertex colours and textures.

use std::collections::HashMap;

use anyhow::Result;
use glam::{Affine2, UVec2, Vec2, Vec3, Vec4};
use vgeo::format::{Cluster, MaterialRecord, Reader, Texels, TextureRole, TextureSlot};

const ROLES: [TextureRole; 3] = [TextureRole::BaseColor, TextureRole::Emissive, TextureRole::Mask];
/// Where a triangle's textures are read: the middles of its nine equal parts, in ninths.
const SAMPLES: [[u8; 2]; 9] =
    [[1, 1], [4, 1], [7, 1], [1, 4], [4, 4], [1, 7], [2, 2], [5, 2], [2, 5]];

/// The mean over a triangle.
#[derive(Clone, Copy)]
pub struct Paint {
    pub albedo: Vec3,
    pub emissive: Vec3,
    /// The share of rays that it stops.
    pub opacity: f32,
    pub is_two_sided: bool,
}

/// An asset's materials, with a small mip of each texture that matters to bounced light.
pub struct Palette<'a> {
    materials: &'a [MaterialRecord],
    textures: HashMap<u32, Texels>,
}

impl<'a> Palette<'a> {
    pub fn new(reader: &'a Reader) -> Result<Self> {
        let (tables, mut textures) = (reader.tables(), HashMap::new());
        for material in &tables.materials {
            for index in ROLES.map(|role| material.textures[role as usize].texture) {
                if let Some(texture) = tables.textures.get(index as usize)
                    && !textures.contains_key(&index)
                {
                    textures.insert(index, reader.read_texels(index, texture.shape.root().mip)?);
                }
            }
        }
        Ok(Self { materials: &tables.materials, textures })
    }

    pub fn paint(&self, cluster: &Cluster, corners: [usize; 3]) -> Paint {
        let material = self.materials.get(cluster.material_at(corners[0]) as usize);
        let material = material.copied().unwrap_or_default();
        let color = |vertex: usize| cluster.colors.get(vertex).map_or(Vec4::ONE, |&it| unit(it));
        let tint = corners.map(color).into_iter().sum::<Vec4>() / 3.0;
        let [base, emissive, mask] =
            ROLES.map(|role| self.texels(&material.textures[role as usize], cluster, corners));
        let mean = |texels: [Vec3; 9]| linear(texels.into_iter().sum::<Vec3>() / 9.0);

        let has = |flag| material.flags & flag != 0;
        let alpha = material.base_color[3] * if cluster.mixed_materials { 1.0 } else { tint.w };
        let covered = mask.map(|texel| match texel.x * alpha {
            alpha if has(MaterialRecord::MASKED) => f32::from(alpha >= material.alpha_cutoff),
            alpha if has(MaterialRecord::BLENDED) => alpha * (1.0 - material.transmission),
            _ => 1.0,
        });
        let albedo = Vec3::from_slice(&material.base_color) * linear(tint.truncate()) * mean(base);
        let is_unlit = has(MaterialRecord::UNLIT);
        Paint {
            albedo: if is_unlit { Vec3::ZERO } else { albedo },
            emissive: if is_unlit {
                albedo
            } else {
                mean(emissive) * Vec3::from(material.emissive)
            },
            opacity: covered.into_iter().sum::<f32>() / 9.0,
            is_two_sided: has(MaterialRecord::TWO_SIDED),
        }
    }

    /// White where there is no texture.
    fn texels(&self, slot: &TextureSlot, cluster: &Cluster, corners: [usize; 3]) -> [Vec3; 9] {
        let Some(texture) = self.textures.get(&slot.texture) else { return [Vec3::ONE; 9] };
        let (uvs, transform) =
            (&cluster.uvs[usize::from(slot.uv_set)], Affine2::from_cols_array_2d(&slot.transform));
        let [a, b, c] = corners
            .map(|vertex| transform.transform_point2(uvs.get(vertex).copied().unwrap_or_default()));
        let size = UVec2::new(texture.width, texture.height);
        SAMPLES.map(|[towards_b, towards_c]| {
            let uv = a + ((b - a) * f32::from(towards_b) + (c - a) * f32::from(towards_c)) / 9.0;
            let wrapped = Vec2::from_array([0, 1].map(|axis| match slot.wrap[axis] {
                TextureSlot::REPEAT => uv[axis].rem_euclid(1.0),
                TextureSlot::MIRROR => 1.0 - (uv[axis].rem_euclid(2.0) - 1.0).abs(),
                _ => uv[axis],
            }));
            let at = (wrapped * size.as_vec2()).as_uvec2().min(size - 1);
            unit(texture.rgba.as_chunks().0[(at.y * size.x + at.x) as usize]).truncate()
        })
    }
}

fn unit(bytes: [u8; 4]) -> Vec4 {
    Vec4::from_array(bytes.map(f32::from)) / 255.0
}

/// From sRGB, as nearly as bounced light needs it.
fn linear(color: Vec3) -> Vec3 {
    color.powf(2.2)
}
