//! Reading the images that the materials use.

use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;

use vgeo_format::TextureRole;

use super::convert;
use crate::import::draft::{Draft, Job, Picture};
use crate::import::error::{ImportError, Result};
use crate::import::files::{Absence, Files, IMAGE_EXTENSIONS, Purpose};
use crate::import::kind::extension;
use crate::{Image, ImageData, WarningCode};

/// Fills the scene's images and points the slots at them. A slot whose image is missing is emptied.
pub fn load(draft: &mut Draft, job: &Job, files: &mut Files) -> Result<()> {
    let Draft { scene, pictures, embedded, .. } = draft;
    let mut loader = Loader { embedded, job, files };
    let mut numbers = HashMap::new();
    for material in &mut scene.materials {
        for role in TextureRole::ALL {
            let slot = &mut material.record.textures[role as usize];
            let Some(picture) = pictures.get(slot.texture as usize) else { continue };
            if job.monitor.is_cancelled() {
                return Err(ImportError::Cancelled);
            }
            if let Entry::Vacant(number) = numbers.entry(slot.texture) {
                let image = if job.settings.textures { loader.image(picture)? } else { None };
                number.insert(image.is_some().then_some(scene.images.len() as u32));
                scene.images.extend(image);
            }
            match numbers[&slot.texture] {
                Some(number) => slot.texture = number,
                None => material.lose_texture(role),
            }
        }
    }
    Ok(())
}

struct Loader<'a, 'b> {
    embedded: &'a [Image],
    job: &'a Job<'a>,
    files: &'a mut Files<'b>,
}

impl Loader<'_, '_> {
    fn image(&mut self, picture: &Picture) -> Result<Option<Image>> {
        let job = self.job;
        let mut part =
            |part: &Option<Box<Picture>>| part.as_ref().map_or(Ok(None), |part| self.image(part));
        Ok(match picture {
            Picture::File(name) => self.file(name)?,
            Picture::Embedded(index) => Some(self.embedded[*index].clone()),
            Picture::Bump(picture) => self.image(picture)?.filter(|image| {
                let is_normal_map = convert::is_normal_map(image);
                if !is_normal_map {
                    job.warn(
                        WarningCode::UnusableTexture,
                        format!(
                            "bump map {:?} is left out: it is not a tangent-space normal map",
                            image.name
                        ),
                    );
                }
                is_normal_map
            }),
            Picture::RoughnessAndMetalness([roughness, metalness]) => {
                convert::pack_roughness_and_metalness([part(roughness)?, part(metalness)?], job)
            }
            Picture::SpecularGlossiness {
                is_base_color,
                diffuse,
                specular_glossiness,
                factors,
            } => {
                let images = [part(diffuse)?, part(specular_glossiness)?];
                convert::bake_specular_glossiness(
                    images,
                    bytemuck::cast(*factors),
                    *is_base_color,
                    job,
                )
            }
        })
    }

    fn file(&mut self, name: &str) -> Result<Option<Image>> {
        let is_readable = IMAGE_EXTENSIONS.contains(&extension(Path::new(name)).as_str());
        let named = self.open(name)?;
        // Kits often ship their `.tga` or `.psd` textures converted.
        if let Some((stem, _)) = name.rsplit_once('.')
            && named.as_ref().map_or_else(|absence| *absence == Absence::Missing, |_| !is_readable)
        {
            for other in IMAGE_EXTENSIONS.map(|extension| format!("{stem}.{extension}")) {
                if let Ok(image) = self.open(&other)? {
                    let cause = if named.is_ok() { "of an unsupported kind" } else { "missing" };
                    self.job.warn(
                        WarningCode::SubstituteFile,
                        format!(
                            "texture {name:?} is {cause}; {:?} is used in its place",
                            image.name
                        ),
                    );
                    return Ok(Some(image));
                }
            }
        }
        Ok(named
            .inspect_err(|absence| {
                self.job.warn(WarningCode::MissingTexture, format!("texture {name:?} {absence}"))
            })
            .ok())
    }

    fn open(&mut self, name: &str) -> Result<Result<Image, Absence>> {
        Ok(self.files.open(name, Purpose::Texture)?.map(|source| Image {
            name: name.rsplit(['/', '\\']).next().unwrap_or_default().into(),
            data: ImageData::Encoded(source.into_vec()),
        }))
    }
}
