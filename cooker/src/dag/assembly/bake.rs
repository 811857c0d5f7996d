//! The sizes at which a bundle gets baked stand-ins.

use super::content::Content;
use super::{Bundle, StandIn, Workshop, hierarchy, merge};
use crate::dag::BuildError;
use crate::dag::seen::{Goal, Model, Subject};
use glam::{DAffine3, DVec3, Vec3};
use vgeo_format::{Cluster, MaterialRecord};

/// A size on the screen.
#[derive(Clone, Copy)]
struct Size {
    /// Across the bundle's box.
    pixels: f64,
    /// Samples along a side of a pixel.
    block: usize,
    /// It gets a stand-in if more triangles would be drawn for each pixel that is covered.
    most_per_pixel: f32,
}

/// Each stand-in's own levels serve until the next takes over. The last is drawn down to a point.
const ROOT_SIZES: [Size; 4] = [
    Size { pixels: 108.0, block: 3, most_per_pixel: 2.6 },
    Size { pixels: 38.0, block: 4, most_per_pixel: 4.0 },
    Size { pixels: 14.0, block: 6, most_per_pixel: 6.0 },
    Size { pixels: 5.0, block: 8, most_per_pixel: 8.0 },
];
/// Another bundle gets only the first of these that looks right: its parent takes over soon.
const INNER_SIZES: [Size; 3] = [
    Size { pixels: 64.0, block: 3, most_per_pixel: 4.0 },
    Size { pixels: 32.0, block: 4, most_per_pixel: 4.0 },
    Size { pixels: 12.0, block: 6, most_per_pixel: 8.0 },
];
/// Below this many pixels, glass is baked with the rest; and a single mesh that has been cheap so far
/// keeps its own levels, and their bound.
const FEW_PIXELS: f64 = 20.0;
/// So few triangles need no stand-in.
const FEW_TRIANGLES: f32 = 32.0;
/// A stand-in has at most this share of the triangles that it replaces.
const MOST_KEPT: f32 = 0.75;
/// And at most this many: at the root, and below it, where there are many.
const MOST_TRIANGLES: [usize; 2] = [32_000, 8_000];
/// A cut with this share of a pixel's error stands for the source.
const SOURCE_ERROR: f64 = 1.0 / 6.0;
const STEPS_PER_PIXEL: f64 = 16.0;
/// Within this many pixels of the next bundle a stand-in reaches out, by the second figure, so that
/// no gap shows between the two.
const SEAM: f32 = 1.5;
const OVERLAP: f32 = 0.6;

impl Workshop<'_> {
    /// Any but the root comes with the scene's box.
    pub(super) fn bake(
        &self,
        bundle: &mut Bundle,
        scene: Option<[DVec3; 2]>,
    ) -> Result<(), BuildError> {
        let sizes: &[Size] = if scene.is_none() { &ROOT_SIZES } else { &INNER_SIZES };
        let coverage = self.coverage(bundle);
        for (index, &size) in sizes.iter().enumerate() {
            if self.monitor.is_cancelled() {
                return Err(BuildError::Cancelled);
            }
            let is_needless = match scene {
                None => {
                    size.pixels < FEW_PIXELS
                        && bundle.part_count() == 1
                        && bundle.stand_ins.is_empty()
                }
                Some(_) => !bundle.stand_ins.is_empty(),
            };
            if is_needless {
                continue;
            }
            let drawn = Content::of(self, bundle, bundle.diagonal() / size.pixels);
            let triangles = drawn.triangles() as f32;
            let covered = coverage * size.pixels.powi(2) as f32;
            let is_dear = triangles > size.most_per_pixel * covered + FEW_TRIANGLES;
            let is_last = size.pixels < FEW_PIXELS;
            if !(is_dear || (index + 1 == sizes.len() && scene.is_none())) {
                continue;
            }
            let most =
                MOST_TRIANGLES[usize::from(scene.is_some())].min((MOST_KEPT * triangles) as usize);
            let goal = if is_last { Goal::Last } else { Goal::Right(most) };
            let finer = bundle.stand_ins.last().map_or(0.0, |finer| finer.record.lod_error);
            let stand_in = self.bake_one(bundle, &drawn, size, goal, scene)?;
            if let Some(stand_in) = stand_in.filter(|new| new.record.lod_error > finer) {
                bundle.stand_ins.push(stand_in);
                if is_last {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The area that a bundle covers from a usual side, over the square of its diagonal.
    fn coverage(&self, bundle: &Bundle) -> f32 {
        let size = Size { pixels: 24.0, block: 2, most_per_pixel: 0.0 };
        let content = Content::within(self, bundle, bundle.diagonal() / size.pixels, usize::MAX);
        let model = self.model(&content, &pixels_from_world(bundle, size), |_| true);
        self.subject(&model, bundle, size).coverage() / size.pixels.powi(2) as f32
    }

    /// `drawn` is what the stand-in would replace.
    fn bake_one(
        &self,
        bundle: &Bundle,
        drawn: &Content,
        size: Size,
        goal: Goal,
        scene: Option<[DVec3; 2]>,
    ) -> Result<Option<StandIn>, BuildError> {
        let (pixel, to_pixels) = (bundle.diagonal() / size.pixels, pixels_from_world(bundle, size));
        let is_glass = |cluster: &Cluster| {
            let flags = self.materials[cluster.material as usize].record.flags;
            size.pixels >= FEW_PIXELS && flags & MaterialRecord::BLENDED != 0
        };
        // What shows through glass cannot be painted on it, so it keeps its own triangles.
        let glass = || drawn.clusters().filter(|(cluster, _)| is_glass(cluster));
        let goal = match goal {
            Goal::Right(most) => {
                let left = most.checked_sub(glass().map(|it| it.0.triangles.len()).sum());
                let Some(left) = left else { return Ok(None) };
                Goal::Right(left)
            }
            Goal::Last => goal,
        };
        let source = Content::within(self, bundle, SOURCE_ERROR * pixel, usize::MAX);
        let model = self.model(&source, &to_pixels, |cluster| !is_glass(cluster));
        let subject = self.subject(&model, bundle, size);
        let Some(mut mesh) = subject.bake(goal) else { return Ok(None) };

        let [min, max] =
            scene.unwrap_or(bundle.bounds).map(|it| to_pixels.transform_point3(it).as_vec3());
        let extent = Vec3::from(subject.extent);
        for position in &mut mesh.positions {
            let low = position.cmplt(Vec3::splat(SEAM)) & min.cmplt(Vec3::splat(-SEAM));
            let high = position.cmpgt(extent - SEAM) & max.cmpgt(extent + SEAM);
            *position = (*position + (Vec3::from(high) - Vec3::from(low)) * OVERLAP) * pixel as f32;
        }
        mesh.origin = bundle.bounds[0];
        for (cluster, shown) in glass() {
            let mesh_from_lattice =
                DAffine3::from_translation(-mesh.origin) * shown.world_from_lattice();
            merge::append(&mut mesh, cluster, &mesh_from_lattice);
        }

        let Some(mut dag) = self.hierarchy(mesh, pixel / STEPS_PER_PIXEL, &[])? else {
            return Ok(None);
        };
        let lod_error = pixel.max(source.reached_error());
        // Its own error and a level's are unrelated, so they add as noise does.
        let with_own = |error: f32| glam::DVec2::new(error.into(), lod_error).length() as f32;
        hierarchy::add_error(&mut dag, with_own, true);
        let flags = vgeo_format::StandIn::BAKED;
        Ok(Some(StandIn {
            dag,
            record: vgeo_format::StandIn {
                lod_error,
                frame: vgeo_format::StandIn::NO_FRAME,
                flags,
            },
        }))
    }

    fn model(
        &self,
        content: &Content,
        to_pixels: &DAffine3,
        keeps: impl Fn(&Cluster) -> bool,
    ) -> Model {
        let mut model = Model::default();
        for (cluster, shown) in content.clusters().filter(|(cluster, _)| keeps(cluster)) {
            model.add(cluster, &(*to_pixels * shown.world_from_lattice()), self.palette);
        }
        model
    }

    fn subject<'a>(&'a self, model: &'a Model, bundle: &Bundle, size: Size) -> Subject<'a> {
        let extent = pixels_from_world(bundle, size).transform_point3(bundle.bounds[1]).as_vec3a();
        let material = self.materials.len() as u32 - 2;
        Subject { model, extent, block: size.block, palette: self.palette, material }
    }
}

fn pixels_from_world(bundle: &Bundle, size: Size) -> DAffine3 {
    DAffine3::from_scale(DVec3::splat(size.pixels / bundle.diagonal()))
        * DAffine3::from_translation(-bundle.bounds[0])
}
