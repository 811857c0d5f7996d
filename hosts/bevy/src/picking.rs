//! A back end for `bevy_picking` that asks the GPU what it drew under each pointer. So it costs the
//! same for any scene, and answers a few frames late.

use crate::render::{Views, draw_surfaces};
use crate::scene::{Mirror, extract_scene};
use bevy::core_pipeline::{Core3d, Core3dSystems};
use bevy::picking::PickingSystems;
use bevy::picking::backend::ray::{RayId, RayMap};
use bevy::picking::backend::{HitData, PointerHits};
use bevy::picking::pointer::{PointerId, PointerLocation};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::renderer::{RenderContext, ViewQuery};
use bevy::render::view::ExtractedView;
use bevy::render::{GpuResourceAppExt, MainWorld, RenderApp};
use std::task::Poll;
use vgeo::shade::Pick;

pub(crate) fn add_to(app: &mut App) {
    let send_hits = send_hits.in_set(PickingSystems::Backend).run_if(resource_exists::<RayMap>);
    app.init_resource::<Pointers>().add_systems(PreUpdate, send_hits);
    if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
        render_app
            .init_gpu_resource::<Questions>()
            .add_systems(ExtractSchedule, exchange.after(extract_scene))
            .add_systems(Core3d, ask.after(draw_surfaces).before(Core3dSystems::MainPass));
    }
}

/// Each pointer that is over a camera's viewport.
#[derive(Resource, Default)]
struct Pointers(HashMap<RayId, Pointer>);

#[derive(Clone, Copy, Default)]
struct Pointer {
    /// From 0 to 1 across the viewport.
    uv: Vec2,
    hit: Option<Hit>,
}

#[derive(Clone, Copy)]
struct Hit {
    entity: Entity,
    position: Vec3,
    normal: Vec3,
}

#[derive(Resource, Default)]
struct Questions {
    to_ask: Vec<(RayId, Vec2)>,
    /// Oldest first.
    asked: Vec<(RayId, Pick)>,
}

fn send_hits(
    rays: Res<RayMap>,
    cameras: Query<&Camera>,
    locations: Query<(&PointerId, &PointerLocation)>,
    shown: Query<&InheritedVisibility, With<crate::Vgeo3d>>,
    mut pointers: ResMut<Pointers>,
    mut hits: MessageWriter<PointerHits>,
) {
    pointers.0.retain(|id, _| rays.map.contains_key(id));
    for (&id, ray) in rays.iter() {
        let location = locations.iter().find(|(pointer, _)| **pointer == id.pointer);
        let Some(location) = location.and_then(|(_, location)| location.location()) else {
            continue;
        };
        let Ok(camera) = cameras.get(id.camera) else { continue };
        let Some(viewport) = camera.logical_viewport_rect() else { continue };
        let pointer = pointers.0.entry(id).or_default();
        pointer.uv = (location.position - viewport.min) / viewport.size();
        if let Some(Hit { entity, position, normal }) = pointer.hit
            && shown.get(entity).is_ok_and(|visibility| visibility.get())
        {
            let depth = position.distance(ray.origin);
            let hit = HitData::new(id.camera, depth, Some(position), Some(normal));
            hits.write(PointerHits::new(id.pointer, vec![(entity, hit)], camera.order as f32));
        }
    }
}

/// Hands over the answers that have come, and takes this frame's questions.
fn exchange(mut main: ResMut<MainWorld>, mut questions: ResMut<Questions>, mirror: Res<Mirror>) {
    let mut pointers = main.resource_mut::<Pointers>();
    questions.asked.retain(|(id, pick)| {
        let Poll::Ready(hit) = mirror.renderer.picked(pick) else { return true };
        if let Some(pointer) = pointers.0.get_mut(id) {
            pointer.hit = hit.and_then(|hit| {
                Some(Hit {
                    entity: *mirror.entities.get(&hit.instance)?,
                    position: hit.position.as_vec3().to_array().into(),
                    normal: hit.normal.to_array().into(),
                })
            });
        }
        false
    });
    questions.to_ask = pointers.0.iter().map(|(&id, pointer)| (id, pointer.uv)).collect();
}

fn ask(
    view: ViewQuery<&ExtractedView>,
    mut questions: ResMut<Questions>,
    mut mirror: ResMut<Mirror>,
    mut views: ResMut<Views>,
    mut context: RenderContext,
) {
    let camera = view.into_inner().retained_view_entity;
    let Some(drawn) = views.drawn(&camera) else { return };
    let Questions { to_ask, asked } = &mut *questions;
    for &(id, uv) in to_ask.iter().filter(|(id, _)| id.camera == camera.main_entity.id()) {
        let pixel = (uv * drawn.size.as_vec2()).as_uvec2().to_array().into();
        let pick = mirror.renderer.pick(context.command_encoder(), &mut drawn.view, pixel);
        asked.extend(mirror.report(pick).map(|pick| (id, pick)));
    }
}
