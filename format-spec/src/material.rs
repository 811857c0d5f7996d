//! Materials, and their uses of textures.

use bytemuck::{Pod, Zeroable};

/// glTF's metallic-roughness material. Colours are linear.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct MaterialRecord {
    /// Multiplies the base colour texture and the vertex colour.
    pub base_color: [f32; 4],
    /// Multiplies the emissive texture; its strength is included.
    pub emissive: [f32; 3],
    /// A masked surface exists where mask × `base_color[3]` × vertex alpha reaches this.
    pub alpha_cutoff: f32,
    /// Multiplies the blue of the metallic-roughness texture.
    pub metallic: f32,
    /// Multiplies its green.
    pub roughness: f32,
    /// Scales x and y of the normal texture.
    pub normal_scale: f32,
    /// How much of the occlusion texture's red applies.
    pub occlusion_strength: f32,
    /// [`Self::TWO_SIDED`], [`Self::MASKED`], [`Self::UNLIT`], [`Self::BLENDED`] and [`Self::BAKED`].
    pub flags: u32,
    /// If it is blended, the share of its diffuse light that goes straight through instead, as in glass.
    pub transmission: f32,
    /// The index of refraction, which sets how much it reflects where it transmits.
    pub ior: f32,
    /// Zero.
    pub reserved: u32,
    /// Indexed by [`TextureRole`].
    pub textures: [TextureSlot; TextureRole::ALL.len()],
}

impl MaterialRecord {
    /// Back faces are drawn, with their normals flipped.
    pub const TWO_SIDED: u32 = 1;
    /// The alpha test applies.
    pub const MASKED: u32 = 2;
    /// The base colour is shown without lighting.
    pub const UNLIT: u32 = 4;
    /// What lies behind shows through, by its alpha and its transmission. With [`Self::MASKED`], alpha
    /// is first made 0 or 1.
    pub const BLENDED: u32 = 8;
    /// It paints a [stand-in](crate::StandIn). The first UV set is added to roughness and metalness,
    /// and the second holds the share of the colour that is emitted, and 1 less the occlusion.
    pub const BAKED: u32 = 16;

    /// Whether every number is finite, and every flag, UV set and sampler mode has a meaning.
    pub fn is_well_formed(&self) -> bool {
        let scalars = [
            self.alpha_cutoff,
            self.metallic,
            self.roughness,
            self.normal_scale,
            self.occlusion_strength,
            self.transmission,
            self.ior,
        ];
        let transforms = self.textures.iter().flat_map(|slot| slot.transform.as_flattened());
        let numbers = self.base_color.iter().chain(&self.emissive).chain(&scalars);
        numbers.chain(transforms).all(|number| number.is_finite())
            && self.flags < 2 * Self::BAKED
            && self.textures.iter().all(|slot| {
                slot.uv_set <= 1
                    && slot.nearest <= 1
                    && slot.wrap.iter().all(|&wrap| wrap <= TextureSlot::MIRROR)
            })
    }
}

impl Default for MaterialRecord {
    /// Matte light grey, for sources that name no material.
    fn default() -> Self {
        Self {
            base_color: [0.8, 0.8, 0.8, 1.0],
            emissive: [0.0; 3],
            alpha_cutoff: 0.5,
            metallic: 0.0,
            roughness: 0.6,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            flags: 0,
            transmission: 0.0,
            ior: 1.5,
            reserved: 0,
            textures: Default::default(),
        }
    }
}

/// What a material uses a texture for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureRole {
    /// sRGB colour.
    BaseColor,
    /// Roughness in green and metalness in blue.
    MetallicRoughness,
    /// A tangent-space normal, with green up as in glTF.
    Normal,
    /// Ambient occlusion in red.
    Occlusion,
    /// sRGB colour.
    Emissive,
    /// Alpha alone, which the rasterizers test.
    Mask,
}

impl TextureRole {
    /// Every role, in the order of [`MaterialRecord::textures`].
    pub const ALL: [Self; 6] = [
        Self::BaseColor,
        Self::MetallicRoughness,
        Self::Normal,
        Self::Occlusion,
        Self::Emissive,
        Self::Mask,
    ];
}

/// One use of a texture.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct TextureSlot {
    /// The columns of a 2×3 matrix that is applied to the UVs.
    pub transform: [[f32; 2]; 3],
    /// An index into the texture table, or [`Self::NO_TEXTURE`].
    pub texture: u32,
    /// 0 or 1.
    pub uv_set: u8,
    /// For u and v: [`Self::REPEAT`], [`Self::CLAMP`] or [`Self::MIRROR`].
    pub wrap: [u8; 2],
    /// 1 to magnify without interpolation, else 0.
    pub nearest: u8,
}

impl TextureSlot {
    /// The slot is empty.
    pub const NO_TEXTURE: u32 = u32::MAX;
    /// The texture tiles.
    pub const REPEAT: u8 = 0;
    /// The edge texels extend outwards.
    pub const CLAMP: u8 = 1;
    /// Every other tile is mirrored.
    pub const MIRROR: u8 = 2;
}

impl Default for TextureSlot {
    fn default() -> Self {
        Self {
            transform: [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]],
            texture: Self::NO_TEXTURE,
            uv_set: 0,
            wrap: [Self::REPEAT; 2],
            nearest: 0,
        }
    }
}
