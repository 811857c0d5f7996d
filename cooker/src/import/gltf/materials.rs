//! Materials, textures and images.

use glam::{DMat2, DVec2, Vec4, Vec4Swizzles};
use vgeo_format::{MaterialRecord, TextureRole, TextureSlot};

use super::buffers::{Buffers, Uri};
use super::json::{self, TextureInfo, get};
use crate::import::color::unit;
use crate::import::draft::{Draft, Job, Picture};
use crate::import::error::Result;
use crate::import::files::{Files, Purpose};
use crate::import::materials::metallic_roughness_of;
use crate::{Image, ImageData, Material, WarningCode};

const NEAREST: i64 = 9728;
const CLAMP_TO_EDGE: i64 = 33071;
const MIRRORED_REPEAT: i64 = 33648;

/// Adds the document's materials to `draft`, and last the default one. Returns, for each, the
/// numbers of the two UV sets that it keeps.
pub fn read(
    buffers: &Buffers,
    draft: &mut Draft,
    job: &Job,
    files: &mut Files,
) -> Result<Vec<[u32; 2]>> {
    let document = buffers.document;
    let mut images = Vec::<Picture>::new();
    let mut first_of_view = std::collections::HashMap::new();
    for (index, json) in document.images.iter().enumerate() {
        let first =
            json.buffer_view.map_or(index, |view| *first_of_view.entry(view).or_insert(index));
        images.push(if first < index {
            images[first].clone()
        } else {
            image(buffers, index, draft, job, files)?
        });
    }
    let mut all_uv_sets = Vec::new();
    for (index, json) in document.materials.iter().chain([&json::Material::default()]).enumerate() {
        let mut binder = Binder {
            document,
            images: &images,
            draft,
            job,
            name: &json.name,
            uv_sets: uv_sets(json),
        };
        let record = binder.record(json)?;
        all_uv_sets.push(binder.uv_sets);
        if json.alpha_mode == "BLEND" || record.transmission > 0.0 {
            draft.blended.push(index as u32);
        }
        draft.scene.materials.push(Material { name: json.name.clone(), record });
    }
    Ok(all_uv_sets)
}

fn image(
    buffers: &Buffers,
    index: usize,
    draft: &mut Draft,
    job: &Job,
    files: &mut Files,
) -> Result<Picture> {
    let json = &buffers.document.images[index];
    let bytes = match (&json.uri, json.buffer_view) {
        _ if !job.settings.textures => Vec::new(),
        (_, Some(view)) => buffers.view(view)?.to_vec(),
        (Some(uri), None) => match Uri::parse(uri, Purpose::Texture, files)? {
            Uri::Data(bytes) => bytes,
            Uri::File(name) => return Ok(Picture::File(name)),
        },
        (None, None) => return Ok(Picture::File(json.name.clone())),
    };
    buffers.release();
    let name = if json.name.is_empty() { format!("image {index}") } else { json.name.clone() };
    Ok(draft.embed(Image { name, data: ImageData::Encoded(bytes) }))
}

impl TextureInfo {
    fn uv_set(&self) -> u32 {
        self.extensions
            .transform
            .as_ref()
            .and_then(|transform| transform.tex_coord)
            .unwrap_or(self.tex_coord)
    }
}

/// Sets 0 and 1, unless the material's textures need others.
fn uv_sets(json: &json::Material) -> [u32; 2] {
    let metal = &json.pbr_metallic_roughness;
    let older = json.extensions.specular_glossiness.iter();
    let textures = older
        .flat_map(|older| [&older.diffuse_texture, &older.specular_glossiness_texture])
        .chain([
            &metal.base_color_texture,
            &json.normal_texture,
            &metal.metallic_roughness_texture,
            &json.emissive_texture,
            &json.occlusion_texture,
        ]);
    let mut wanted = textures.flatten().map(TextureInfo::uv_set).chain([0, 1]);
    let first = wanted.next().unwrap_or(0);
    let second = wanted.find(|&set| set != first).unwrap_or(1);
    [first.min(second), first.max(second)]
}

/// Factors that are left out are 1.
fn color(factor: &[f32]) -> Vec4 {
    Vec4::from(std::array::from_fn(|channel| factor.get(channel).copied().map_or(1.0, unit)))
}

fn finite(value: Option<f32>, absent: f32) -> f32 {
    value.filter(|value| value.is_finite()).unwrap_or(absent)
}

struct Binder<'a> {
    document: &'a json::Document,
    images: &'a [Picture],
    draft: &'a mut Draft,
    job: &'a Job<'a>,
    name: &'a str,
    uv_sets: [u32; 2],
}

impl Binder<'_> {
    fn add_transmission(&self, json: &json::Material, record: &mut MaterialRecord) {
        let glass = json.extensions.transmission.as_ref();
        let Some(glass) = glass.filter(|glass| glass.transmission_factor > 0.0) else { return };
        if glass.transmission_texture.is_some() {
            let what = "materials whose transmission has a texture are cooked without transmission";
            return self.job.warn_of(WarningCode::Blended, what, [json.name.clone()]);
        }
        record.transmission = unit(glass.transmission_factor);
        record.ior =
            finite(json.extensions.ior.as_ref().and_then(|it| it.ior), record.ior).max(0.0);
        // Its alpha counts for nothing, which a cutoff of zero says.
        if !["BLEND", "MASK"].contains(&json.alpha_mode.as_str()) {
            (record.flags, record.alpha_cutoff) = (record.flags | MaterialRecord::MASKED, 0.0);
            record.base_color[3] = 1.0;
        }
    }

    fn record(&mut self, json: &json::Material) -> Result<MaterialRecord> {
        let metal = &json.pbr_metallic_roughness;
        let scale =
            |info: &Option<TextureInfo>| finite(info.as_ref().and_then(|info| info.scale), 1.0);
        let strength = finite(
            json.extensions.emission.as_ref().and_then(|emission| emission.emissive_strength),
            1.0,
        );
        let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        let mut record = MaterialRecord {
            base_color: color(&metal.base_color_factor).into(),
            emissive: json
                .emissive_factor
                .map(|channel| finite(Some(channel * strength), 0.0).max(0.0)),
            alpha_cutoff: finite(json.alpha_cutoff, 0.5).max(0.0),
            metallic: metal.metallic_factor.map_or(1.0, unit),
            roughness: metal.roughness_factor.map_or(1.0, unit),
            normal_scale: scale(&json.normal_texture),
            occlusion_strength: unit(scale(&json.occlusion_texture)),
            flags: flag(json.double_sided, MaterialRecord::TWO_SIDED)
                | flag(json.alpha_mode == "MASK", MaterialRecord::MASKED)
                | flag(json.extensions.unlit.is_some(), MaterialRecord::UNLIT),
            ..MaterialRecord::default()
        };
        let [base_color, metallic_roughness] = match &json.extensions.specular_glossiness {
            Some(older) => self.convert(older, &mut record)?,
            None => [
                self.texture(&metal.base_color_texture)?,
                self.texture(&metal.metallic_roughness_texture)?,
            ],
        };
        self.add_transmission(json, &mut record);
        for (role, texture) in [
            (TextureRole::BaseColor, base_color),
            (TextureRole::MetallicRoughness, metallic_roughness),
            (TextureRole::Normal, self.texture(&json.normal_texture)?),
            (TextureRole::Occlusion, self.texture(&json.occlusion_texture)?),
            (TextureRole::Emissive, self.texture(&json.emissive_texture)?),
        ] {
            if let Some((slot, picture)) = texture {
                record.textures[role as usize] =
                    TextureSlot { texture: self.draft.add_picture(picture), ..slot };
            }
        }
        Ok(record)
    }

    /// Sets the factors, and returns the base colour and metallic-roughness textures.
    fn convert(
        &self,
        older: &json::SpecularGlossiness,
        record: &mut MaterialRecord,
    ) -> Result<[Option<(TextureSlot, Picture)>; 2]> {
        let diffuse_factor = color(&older.diffuse_factor);
        let specular_factor =
            color(&older.specular_factor).xyz().extend(older.glossiness_factor.map_or(1.0, unit));
        let (diffuse, specular) = (
            self.texture(&older.diffuse_texture)?,
            self.texture(&older.specular_glossiness_texture)?,
        );
        let (base_color, metallic) =
            metallic_roughness_of(diffuse_factor.xyz(), specular_factor.xyz());
        record.base_color = base_color.extend(diffuse_factor.w).into();
        (record.metallic, record.roughness) = (metallic, 1.0 - specular_factor.w);
        let Some((specular_slot, specular)) = specular else {
            // A specular factor left at its default of 1 would turn a photograph into a plain mirror.
            if diffuse.is_some() {
                (record.base_color, record.metallic) = (diffuse_factor.into(), 0.0);
            }
            return Ok([diffuse, None]);
        };
        (record.metallic, record.roughness) = (1.0, 1.0);
        record.base_color[..3].fill(1.0);
        let baked = |is_base_color, diffuse: Option<&Picture>| Picture::SpecularGlossiness {
            is_base_color,
            diffuse: diffuse.cloned().map(Box::new),
            specular_glossiness: Some(specular.clone().into()),
            factors: bytemuck::cast([diffuse_factor.to_array(), specular_factor.to_array()]),
        };
        Ok(match diffuse {
            // Texels can be mixed only where both textures lie alike.
            Some((slot, picture))
                if (slot.transform, slot.uv_set)
                    != (specular_slot.transform, specular_slot.uv_set) =>
            {
                (record.base_color, record.metallic) = (diffuse_factor.into(), 0.0);
                [Some((slot, picture)), Some((specular_slot, baked(false, None)))]
            }
            _ => [true, false].map(|is_base_color| {
                Some((
                    specular_slot,
                    baked(is_base_color, diffuse.as_ref().map(|(_, picture)| picture)),
                ))
            }),
        })
    }

    fn texture(&self, info: &Option<TextureInfo>) -> Result<Option<(TextureSlot, Picture)>> {
        let index = |index: Option<i64>| index.and_then(|index| usize::try_from(index).ok());
        let Some((info, texture)) = info.as_ref().and_then(|info| Some((info, index(info.index)?)))
        else {
            return Ok(None);
        };
        let texture = get(&self.document.textures, texture, "texture")?;
        // The plain source is the original, where there is one; the others were compressed from it.
        let json::TextureExtensions { webp, basis, dds } = &texture.extensions;
        let others = [webp, basis, dds].into_iter().flatten();
        let Some(image) =
            texture.source.into_iter().chain(others.filter_map(|other| other.source)).next()
        else {
            self.job.warn(
                WarningCode::UnusableTexture,
                format!(
                    "a texture of material {:?} is left out: it has no image of a supported kind",
                    self.name
                ),
            );
            return Ok(None);
        };
        let Some(uv_set) = self.uv_sets.iter().position(|&set| set == info.uv_set()) else {
            self.job.warn(
                WarningCode::UnusableTexture,
                format!(
                    "a texture of material {:?} is left out: it needs a third UV set",
                    self.name
                ),
            );
            return Ok(None);
        };
        let mut slot = TextureSlot { uv_set: uv_set as u8, ..TextureSlot::default() };
        if let Some(sampler) =
            index(texture.sampler).and_then(|sampler| self.document.samplers.get(sampler))
        {
            slot.nearest = u8::from(sampler.mag_filter == NEAREST);
            slot.wrap = [sampler.wrap_s, sampler.wrap_t].map(|wrap| match wrap {
                CLAMP_TO_EDGE => TextureSlot::CLAMP,
                MIRRORED_REPEAT => TextureSlot::MIRROR,
                _ => TextureSlot::REPEAT,
            });
        }
        if let Some(transform) = &info.extensions.transform {
            let scale = transform.scale.unwrap_or([1.0; 2]).map(f64::from);
            // The angle is counter-clockwise in a picture whose v runs down.
            let [u, v] = DMat2::from_scale_angle(DVec2::from(scale), -transform.rotation)
                .as_mat2()
                .to_cols_array_2d();
            slot.transform =
                [u, v, transform.offset].map(|column| column.map(|value| finite(Some(value), 0.0)));
        }
        Ok(Some((slot, get(self.images, image, "image")?.clone())))
    }
}
