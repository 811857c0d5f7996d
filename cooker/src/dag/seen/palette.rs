//! What each material looks like: its colours, its gloss and its holes.

use crate::Material;
use crate::swatch::Swatch;
use glam::{Affine2, Vec2, Vec3A, Vec4};
use std::sync::LazyLock;
use vgeo_format::{MaterialRecord, TextureRole, TextureSlot};

/// Even clear glass shows its shape, in what it reflects.
const LEAST_BLENDED_OPACITY: f32 = 0.25;

/// A mask's texel is a hole or not, in every card alike. With fewer than 16×16, chance would set the
/// coverage.
const MASK_MIPS_SKIPPED: usize = 4;

/// A square stands in for sRGB's curve. It is near enough, and the same on every machine.
#[inline]
pub(in crate::dag) fn linear(color: [u8; 4]) -> Vec4 {
    let encoded = Vec4::from(color.map(f32::from)) / 255.0;
    encoded * encoded.with_w(1.0)
}

/// The inverse of [`linear`], from 0 to 1.
#[inline]
pub(in crate::dag) fn gamma(color: Vec4) -> Vec4 {
    let color = color.clamp(Vec4::ZERO, Vec4::ONE);
    color.sqrt().with_w(color.w)
}

/// sRGB's own curve, for each byte.
static DECODED: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f64 / 255.0 {
        dark if dark <= 0.04045 => (dark / 12.92) as f32,
        value => ((value + 0.055) / 1.055).powf(2.4) as f32,
    })
});

/// A stored colour's linear light, as the runtime finds it.
#[inline]
pub(super) fn decoded(color: [u8; 4]) -> Vec3A {
    let table = &*DECODED;
    Vec3A::new(table[color[0] as usize], table[color[1] as usize], table[color[2] as usize])
}

/// The opaque colour that is [`decoded`] nearest to `light`.
pub(super) fn encoded(light: glam::Vec3) -> [u8; 4] {
    let byte = |value: f32| {
        let above = DECODED.partition_point(|&step| step < value).clamp(1, 255);
        (above - usize::from(2.0 * value < DECODED[above - 1] + DECODED[above])) as u8
    };
    [byte(light.x), byte(light.y), byte(light.z), u8::MAX]
}

/// The looks of a scene's materials.
pub(crate) struct Palette {
    finishes: Vec<Finish>,
    /// For materials that the scene does not list.
    plain: Finish,
    /// The mips of each swatch, down to one texel.
    textures: Vec<Vec<Swatch>>,
}

/// The look of one material.
pub(in crate::dag) struct Finish {
    pub(super) color: Vec3A,
    pub(super) emission: Vec3A,
    pub(super) metallic: f32,
    pub(super) roughness: f32,
    /// The share of the light behind it that it stops, where its mask is whole.
    pub(super) opacity: f32,
    pub(super) color_map: Option<Lookup>,
    pub(super) gloss_map: Option<Lookup>,
    pub(super) emission_map: Option<Lookup>,
    pub(super) occlusion_map: Option<Lookup>,
    pub(super) occlusion_strength: f32,
    pub(super) mask: Option<Lookup>,
    pub is_two_sided: bool,
    pub is_lit: bool,
    /// Its UVs hold gloss and glow: see [`MaterialRecord::BAKED`].
    pub(super) is_baked: bool,
    /// What lies behind it shows, in places or all over.
    pub has_holes: bool,
}

/// One use of a texture.
pub(super) struct Lookup {
    pub uv_set: usize,
    texture: usize,
    transform: Affine2,
    wrap: [u8; 2],
    is_mask: bool,
}

impl Palette {
    /// The materials' slots index `swatches`; one that does not counts as empty.
    pub fn new(materials: &[Material], swatches: Vec<Swatch>) -> Self {
        let finish = |material: &Material| Finish::new(&material.record, swatches.len());
        let finishes = materials.iter().map(finish).collect();
        let mips = |swatch| std::iter::successors(Some(swatch), halve).collect();
        let plain = Finish::new(&MaterialRecord::default(), 0);
        Self { finishes, plain, textures: swatches.into_iter().map(mips).collect() }
    }

    #[inline]
    pub(in crate::dag) fn finish(&self, material: u32) -> &Finish {
        self.finishes.get(material as usize).unwrap_or(&self.plain)
    }

    /// A sampler whose texels are about as large as `uv_area`.
    #[inline]
    pub(super) fn sampler<'a>(&'a self, lookup: &'a Lookup, uv_area: f32) -> Sampler<'a> {
        let mips = &self.textures[lookup.texture];
        let uv_area = uv_area * lookup.transform.matrix2.determinant().abs();
        let texels = (uv_area * mips[0].texels.len() as f32 * 2.0) as u32;
        let level = texels.max(1).ilog2() as usize / 2;
        let skipped = if lookup.is_mask { MASK_MIPS_SKIPPED } else { 0 };
        Sampler { lookup, mip: &mips[level.min(mips.len().saturating_sub(1 + skipped))] }
    }
}

impl Finish {
    pub fn is_textured(&self) -> bool {
        self.color_map.is_some()
    }

    fn new(record: &MaterialRecord, textures: usize) -> Self {
        let lookup = |role: TextureRole| {
            let slot = record.textures[role as usize];
            ((slot.texture as usize) < textures).then(|| Lookup {
                uv_set: slot.uv_set.into(),
                texture: slot.texture as usize,
                transform: Affine2::from_cols_array_2d(&slot.transform),
                wrap: slot.wrap,
                is_mask: role == TextureRole::Mask,
            })
        };
        let has = |flag: u32| record.flags & flag != 0;
        let (is_masked, is_blended) = (has(MaterialRecord::MASKED), has(MaterialRecord::BLENDED));
        let alpha = record.base_color[3];
        let opacity = match (is_masked, is_blended) {
            (true, _) if alpha < record.alpha_cutoff => 0.0,
            (true, true) => LEAST_BLENDED_OPACITY,
            (false, true) => alpha.max(LEAST_BLENDED_OPACITY),
            (_, false) => 1.0,
        };
        Self {
            color: Vec3A::from_slice(&record.base_color),
            emission: record.emissive.into(),
            metallic: record.metallic,
            roughness: record.roughness,
            opacity,
            color_map: lookup(TextureRole::BaseColor),
            gloss_map: lookup(TextureRole::MetallicRoughness),
            emission_map: lookup(TextureRole::Emissive),
            occlusion_map: lookup(TextureRole::Occlusion),
            occlusion_strength: record.occlusion_strength,
            mask: lookup(TextureRole::Mask),
            is_two_sided: has(MaterialRecord::TWO_SIDED),
            is_lit: !has(MaterialRecord::UNLIT),
            is_baked: has(MaterialRecord::BAKED),
            has_holes: is_masked || is_blended,
        }
    }
}

/// One mip of a texture.
pub(super) struct Sampler<'a> {
    lookup: &'a Lookup,
    mip: &'a Swatch,
}

impl Sampler<'_> {
    /// The nearest texel.
    #[inline(always)]
    pub fn at(&self, uv: Vec2) -> [u8; 4] {
        let whole_below = |exact: f32| (exact as i32).saturating_sub(i32::from(exact < 0.0));
        let place = self.place(uv);
        self.texel([whole_below(place.x), whole_below(place.y)]).0
    }

    /// In texels.
    #[inline(always)]
    pub fn place(&self, uv: Vec2) -> Vec2 {
        let size = glam::uvec2(self.mip.width, self.mip.height).as_ivec2().as_vec2();
        self.lookup.transform.transform_point2(uv) * size
    }

    /// The texel that a column and a row wrap to, and its index.
    #[inline(always)]
    pub fn texel(&self, place: [i32; 2]) -> ([u8; 4], u32) {
        let Swatch { width, height, texels } = self.mip;
        let [mut x, mut y] = place.map(i32::cast_unsigned);
        if x >= *width || y >= *height {
            (x, y) = (self.wrapped(0, place[0], *width), self.wrapped(1, place[1], *height));
        }
        (texels[(y * width + x) as usize], y * width + x)
    }

    fn wrapped(&self, axis: usize, texel: i32, side: u32) -> u32 {
        let side = side as i32;
        let inside = match self.lookup.wrap[axis] {
            TextureSlot::CLAMP => texel.clamp(0, side - 1),
            TextureSlot::MIRROR if texel.div_euclid(side) % 2 != 0 => (!texel).rem_euclid(side),
            _ => texel.rem_euclid(side),
        };
        inside as u32
    }
}

fn halve(finer: &Swatch) -> Option<Swatch> {
    let (width, height) = (finer.width.div_ceil(2), finer.height.div_ceil(2));
    let texel = |index: u32| {
        let corner = |k: u32| {
            let x = (2 * (index % width) + k % 2).min(finer.width - 1);
            let y = (2 * (index / width) + k / 2).min(finer.height - 1);
            linear(finer.texels[(y * finer.width + x) as usize])
        };
        // What a mask cuts away must not tint the rest.
        let (corners, weight) = ([0, 1, 2, 3].map(corner), |texel: &Vec4| texel.w + 1e-3);
        let sum: Vec4 = corners.iter().map(|texel| texel.with_w(1.0) * weight(texel)).sum();
        let mean = gamma((sum / sum.w).with_w(sum.w / 4.0 - 1e-3));
        (mean * 255.0 + 0.5).to_array().map(|channel| channel as u8)
    };
    let texels = || (0..width * height).map(texel).collect();
    (finer.texels.len() > 1).then(|| Swatch { width, height, texels: texels() })
}
