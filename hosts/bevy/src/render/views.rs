//! A view of vgeo's for each of Bevy's cameras and shadow maps.

use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::view::{ExtractedView, RetainedViewEntity};
use vgeo::{DepthOrder, Renderer, View, ViewDescriptor, ViewKind};

#[derive(Resource, Default)]
pub(crate) struct Views {
    pub(super) cameras: Kept,
    pub(super) lights: Kept,
}

/// Views that are kept while they are drawn in every frame.
#[derive(Default)]
pub(super) struct Kept(pub HashMap<RetainedViewEntity, KeptView>);

pub(crate) struct KeptView {
    pub view: View,
    pub size: UVec2,
    /// What TAA last added to the projection.
    pub(super) jitter: Vec2,
    is_drawn: bool,
}

impl Views {
    pub(super) fn begin_frame(&mut self) {
        for kept in [&mut self.cameras, &mut self.lights] {
            kept.0.retain(|_, kept| std::mem::take(&mut kept.is_drawn));
        }
    }

    /// A camera's view, if it has been drawn in this frame.
    pub fn drawn(&mut self, camera: &RetainedViewEntity) -> Option<&mut KeptView> {
        self.cameras.0.get_mut(camera).filter(|kept| kept.is_drawn)
    }

    pub fn of_cameras(&self) -> impl Iterator<Item = &View> {
        self.cameras.0.values().map(|kept| &kept.view)
    }

    pub fn all(&self) -> impl Iterator<Item = &View> {
        self.of_cameras().chain(self.lights.0.values().map(|kept| &kept.view))
    }
}

impl Kept {
    pub fn draw(
        &mut self,
        renderer: &mut Renderer,
        id: RetainedViewEntity,
        kind: ViewKind,
        size: UVec2,
    ) -> &mut KeptView {
        let kept = self.0.entry(id).or_insert_with(|| {
            let label = format!("{} {}", id.main_entity.id(), id.subview_index);
            let view = renderer.create_view(&ViewDescriptor { label, kind, ..default() });
            KeptView { view, size, jitter: Vec2::ZERO, is_drawn: false }
        });
        (kept.size, kept.is_drawn) = (size, true);
        kept
    }
}

/// Bevy's depth is reversed in every view.
pub(super) fn camera_of(view: &ExtractedView, clip_from_view: Mat4, size: UVec2) -> vgeo::Camera {
    vgeo::Camera {
        world_from_view: vgeo::affine(view.world_from_view.to_matrix()),
        clip_from_view: vgeo::glam::Mat4::from_cols_array(clip_from_view.as_ref()),
        size: size.to_array().into(),
        depth: DepthOrder::Reversed,
    }
}
