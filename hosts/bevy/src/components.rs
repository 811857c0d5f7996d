//! What an app puts on its entities.

use crate::VgeoModel;
use bevy::camera::visibility::NoCpuCulling;
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::extract_component::ExtractComponent;

/// Draws a model at this entity, as `Mesh3d` draws a mesh.
///
/// It follows `Visibility`, `RenderLayers`, `NotShadowCaster` and `NotShadowReceiver`.
#[derive(Component, FromTemplate, Clone, Debug, Default, Deref, DerefMut, PartialEq, Reflect)]
#[reflect(Component, Default, Clone, PartialEq)]
// Without `NoCpuCulling`, Bevy would test each entity against each view in every frame.
#[require(Transform, Visibility, NoCpuCulling)]
pub struct Vgeo3d(pub Handle<VgeoModel>);

/// Beside a [`Vgeo3d`], shows only the model's node of this name, and the nodes below it.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(Component, Default, Clone, PartialEq)]
pub struct VgeoPart(pub String);

/// On a camera, the error in pixels that its picture may have. It is 1 without this.
#[derive(Component, ExtractComponent, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component, Default, Clone, PartialEq)]
#[extract_app(RenderApp)]
pub struct PixelError(pub f32);

impl Default for PixelError {
    fn default() -> Self {
        Self(vgeo::ViewSettings::default().tau)
    }
}
