//! Finds a point of the picture on the model: first on what is drawn, then on the finest level.

use crate::{Point, Shot};
use glam::{DAffine3, DVec2};
use std::collections::HashMap;
use std::task::Poll;
use vgeo::asset::{AssetError, AssetId, RayCaster, RayHit};
use vgeo::format::cut::scale_bound;
use vgeo::format::{ContentHash, FormatError, MaterialRecord};
use vgeo::shade::{Hit, Pick, ShadeError};
use vgeo::{InstanceId, Renderer, View};

/// Along a slanting ray, a cut lies up to this many of its errors from the finest level.
const SLANT: f64 = 8.0;

/// Why a point could not be picked or refined.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PickError {
    /// The view has not been drawn in this frame.
    #[error(transparent)]
    Shade(#[from] ShadeError),
    /// The asset's tables cannot be read.
    #[error("the point is not refined: {0}")]
    Asset(#[from] AssetError),
    /// The pages along the ray cannot be read.
    #[error("the point is not refined: {0}")]
    Page(#[from] FormatError),
}

/// A question about one point of one picture.
pub(crate) struct Probe {
    shot: Shot,
    point: DVec2,
    error_px: f64,
    pick: Pick,
}

impl Probe {
    /// `view` has just drawn `shot`.
    pub fn new(
        vgeo: &mut Renderer,
        encoder: &mut vgeo::wgpu::CommandEncoder,
        view: &mut View,
        shot: Shot,
        point: DVec2,
    ) -> Result<Self, ShadeError> {
        let tau = view.settings.tau * vgeo.assets().tau_scale() * view.stats().tau_scale.max(1.0);
        let pick = vgeo.pick(encoder, view, (point * shot.size.as_dvec2()).as_uvec2())?;
        // The pick is of a pixel's centre, which lies up to another pixel from the point.
        Ok(Self { shot, point, error_px: f64::from(tau) + 1.0, pick })
    }

    /// What was drawn there, with the error of that picture.
    pub fn drawn(&self, vgeo: &Renderer) -> Poll<Option<(Hit, Point)>> {
        let point =
            |position| Point { position, error: self.error_px * self.shot.pixel_width(position) };
        vgeo.picked(&self.pick).map(|hit| hit.map(|hit| (hit, point(hit.position))))
    }

    /// Where its ray meets the leaves, as a picture of them would show it.
    fn finest(
        &self,
        caster: &RayCaster,
        world_from_asset: DAffine3,
        drawn: Point,
    ) -> Result<Option<Point>, FormatError> {
        let (tables, setup) = (caster.reader().tables(), &self.shot.setup);
        let is_seen = |hit: &RayHit| {
            let has = |flags| tables.materials[hit.material as usize].flags & flags != 0;
            // A ray knows no alpha, so only the picture can say whether such a surface is solid here.
            let is_drawn = hit.position.distance(drawn.position) <= SLANT * drawn.error;
            setup.sections.iter().flatten().all(|section| section.keeps(hit.position))
                && (!hit.is_back_face || setup.is_cut() || has(MaterialRecord::TWO_SIDED))
                && (is_drawn || !has(MaterialRecord::MASKED | MaterialRecord::BLENDED))
        };
        let hit = caster.cast_placed(world_from_asset, self.shot.ray(self.point), 0.0, is_seen)?;
        Ok(hit.and_then(|hit| {
            let mesh = &tables.meshes[tables.nodes[hit.node as usize].mesh? as usize];
            let world_from_node = world_from_asset * tables.world_from_nodes()[hit.node as usize];
            let error = f64::from(mesh.quantization_error) * scale_bound(world_from_node.matrix3);
            Some(Point { position: hit.position, error })
        }))
    }
}

/// The ray casters of the assets that have been measured.
#[derive(Default)]
pub(crate) struct Casters(HashMap<AssetId, (Option<ContentHash>, RayCaster)>);

impl Casters {
    /// Pending while a browser fetches the tables, or the pages along the ray.
    pub fn refine(
        &mut self,
        vgeo: &mut Renderer,
        probe: &Probe,
        (asset, instance): (AssetId, InstanceId),
        drawn: Point,
    ) -> Poll<Result<Option<Point>, PickError>> {
        let Ok(world_from_asset) = vgeo.transform(instance) else { return Poll::Ready(Ok(None)) };
        let version = vgeo.assets().ready(asset).map(|ready| ready.content_hash());
        if self.0.get(&asset).is_none_or(|known| known.0 != version) {
            match vgeo.assets_mut().ray_caster(asset) {
                Err(AssetError::CannotWait) => return Poll::Pending,
                caster => self.0.insert(asset, (version, caster?)),
            };
        }
        match probe.finest(&self.0[&asset].1, world_from_asset, drawn) {
            Err(FormatError::Io(cause)) if cause.kind() == std::io::ErrorKind::WouldBlock => {
                Poll::Pending
            }
            point => Poll::Ready(Ok(point?)),
        }
    }
}
