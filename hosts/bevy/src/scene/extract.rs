//! Brings what changed in the main world to the renderer.

use super::{Mirror, Wanted};
use crate::{Vgeo3d, VgeoModel, VgeoPart};
use bevy::camera::visibility::RenderLayers;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::QueryData;
use bevy::ecs::system::SystemParam;
use bevy::light::{NotShadowCaster, NotShadowReceiver};
use bevy::prelude::*;
use bevy::render::Extract;
use vgeo::InstanceOptions;

#[derive(QueryData)]
struct Shown {
    entity: Entity,
    model: &'static Vgeo3d,
    part: Option<&'static VgeoPart>,
    transform: &'static GlobalTransform,
    visibility: &'static InheritedVisibility,
    layers: Option<&'static RenderLayers>,
    casts_none: Has<NotShadowCaster>,
    receives_none: Has<NotShadowReceiver>,
    is_disabled: Has<Disabled>,
}

type IsChanged = Or<(
    Changed<Vgeo3d>,
    Changed<VgeoPart>,
    Changed<GlobalTransform>,
    Changed<InheritedVisibility>,
    Changed<RenderLayers>,
    Added<NotShadowCaster>,
    Added<NotShadowReceiver>,
    Added<Disabled>,
)>;

#[derive(SystemParam)]
pub(crate) struct Changes<'w, 's> {
    models: Res<'w, Assets<VgeoModel>>,
    model_events: MessageReader<'w, 's, AssetEvent<VgeoModel>>,
    all: Query<'w, 's, Shown>,
    changed: Query<'w, 's, Shown, IsChanged>,
    despawned: RemovedComponents<'w, 's, Vgeo3d>,
    parts: RemovedComponents<'w, 's, VgeoPart>,
    layers: RemovedComponents<'w, 's, RenderLayers>,
    casters: RemovedComponents<'w, 's, NotShadowCaster>,
    receivers: RemovedComponents<'w, 's, NotShadowReceiver>,
    enabled: RemovedComponents<'w, 's, Disabled>,
}

pub(crate) fn extract_scene(
    mut mirror: ResMut<Mirror>,
    mut changes: Extract<Changes>,
    server: Res<AssetServer>,
) {
    let is_new = mirror.is_added();
    let (mirror, changes) = (&mut *mirror, &mut *changes);
    mirror.updated_entities = 0;
    changes.despawned.read().for_each(|entity| mirror.remove(entity));

    let mut models = Vec::from_iter(changes.model_events.read().map(model_of));
    if is_new {
        models.extend(changes.models.ids());
    }
    let mut touched = Vec::new();
    for id in models {
        touched.append(&mut mirror.follow_model(id, changes.models.get(id), &server));
    }
    touched.extend(changes.parts.read().chain(changes.layers.read()).chain(changes.enabled.read()));
    touched.extend(changes.casters.read().chain(changes.receivers.read()));

    if is_new {
        return changes.all.iter().for_each(|shown| update(mirror, shown));
    }
    let touched = touched.into_iter().filter_map(|entity| changes.all.get(entity).ok());
    touched.for_each(|shown| update(mirror, shown));
    changes.changed.iter().for_each(|shown| update(mirror, shown));
}

fn model_of(event: &AssetEvent<VgeoModel>) -> AssetId<VgeoModel> {
    use AssetEvent::*;
    let (Added { id }
    | Modified { id }
    | Removed { id }
    | Unused { id }
    | LoadedWithDependencies { id }) = event;
    *id
}

fn update(mirror: &mut Mirror, shown: ShownItem) {
    let options = InstanceOptions {
        enabled: shown.visibility.get() && !shown.is_disabled,
        casts_shadow: !shown.casts_none,
        mask: mirror.layers.of_entity(shown.layers),
        shader: if shown.receives_none { mirror.unshadowed() } else { default() },
        ..default()
    };
    let (model, part) = (shown.model.id(), shown.part.map(|part| part.0.as_str()));
    let transform = vgeo::affine(shown.transform.to_matrix());
    mirror.update(shown.entity, Wanted { model, part, transform, options });
    mirror.updated_entities += 1;
}
