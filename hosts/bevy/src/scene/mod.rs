//! The renderer, and its copy of the main world's models and entities.

mod extract;
mod layers;

pub(crate) use extract::extract_scene;

use crate::VgeoModel;
use crate::source::Source;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bevy::render::{RenderApp, RenderStartup};
use layers::Layers;
use vgeo::shade::{ShaderDescriptor, ShaderId};
use vgeo::stream::StreamingDescriptor;
use vgeo::{InstanceId, InstanceOptions, Renderer, RendererDescriptor};

pub(crate) fn add_to(app: &mut App, streaming: StreamingDescriptor) {
    let Some(render_app) = app.get_sub_app_mut(RenderApp) else { return };
    let descriptor = RendererDescriptor { streaming, ..default() };
    // This runs again for a new device, after one was lost.
    let start =
        move |mut commands: Commands, device: Res<RenderDevice>, queue: Res<RenderQueue>| {
            commands.insert_resource(Mirror::new(Renderer::new(
                device.wgpu_device(),
                &queue,
                &descriptor,
            )));
        };
    render_app.add_systems(RenderStartup, start).add_systems(ExtractSchedule, extract_scene);
}

/// The renderer, with an asset for each model and an instance for each entity.
#[derive(Resource)]
pub(crate) struct Mirror {
    pub renderer: Renderer,
    pub layers: Layers,
    pub entities: HashMap<InstanceId, Entity>,
    /// How many entities this frame has looked at.
    pub updated_entities: usize,
    models: HashMap<AssetId<VgeoModel>, Opened>,
    /// The entities that name each model, loaded or not.
    users: HashMap<AssetId<VgeoModel>, EntityHashSet>,
    placements: EntityHashMap<Placement>,
    unshadowed: Option<ShaderId>,
    last_error: String,
}

struct Opened {
    asset: vgeo::asset::AssetId,
    source: Source,
}

struct Placement {
    model: AssetId<VgeoModel>,
    part: Option<String>,
    instance: Option<InstanceId>,
}

/// What an entity asks for.
struct Wanted<'a> {
    model: AssetId<VgeoModel>,
    part: Option<&'a str>,
    transform: vgeo::glam::DAffine3,
    options: InstanceOptions,
}

impl Mirror {
    fn new(renderer: Renderer) -> Self {
        Self {
            renderer,
            layers: default(),
            entities: default(),
            updated_entities: 0,
            models: default(),
            users: default(),
            placements: default(),
            unshadowed: None,
            last_error: default(),
        }
    }

    /// Logs an error, but not in every frame.
    pub fn report<T>(&mut self, result: Result<T, impl std::error::Error>) -> Option<T> {
        let message = match result {
            Ok(value) => return Some(value),
            Err(error) => error.to_string(),
        };
        if message != self.last_error {
            error!("{message}");
            self.last_error = message;
        }
        None
    }

    /// Whether an entity still waits for its model.
    pub fn is_loading(&self, server: &AssetServer) -> bool {
        let is_coming = |id| {
            let state = server.load_state(id);
            state.is_loading() || state.is_loaded()
        };
        self.users.keys().any(|&id| !self.models.contains_key(&id) && is_coming(id))
    }

    /// Opens, reloads or unloads a model. Returns the entities that must be placed again.
    fn follow_model(
        &mut self,
        id: AssetId<VgeoModel>,
        model: Option<&VgeoModel>,
        server: &AssetServer,
    ) -> Vec<Entity> {
        let assets = self.renderer.assets_mut();
        match (model, self.models.get(&id)) {
            (None, None) => return Vec::new(),
            (Some(model), Some(opened)) => {
                if opened.source.replace(&model.bytes) {
                    assets.reload(opened.asset);
                }
                return Vec::new();
            }
            (Some(model), None) => {
                let name = server.get_path(id).map_or_else(|| id.to_string(), |it| it.to_string());
                let source = Source::new(server, &model.bytes);
                let asset = assets.open_async(&name, source.clone());
                self.models.insert(id, Opened { asset, source });
            }
            (None, Some(opened)) => {
                assets.unload(opened.asset);
                self.models.remove(&id);
            }
        }
        let users = Vec::from_iter(self.users.get(&id).into_iter().flatten().copied());
        users.iter().for_each(|&entity| self.remove(entity));
        users
    }

    fn update(&mut self, entity: Entity, wanted: Wanted) {
        let Wanted { model, part, transform, options } = wanted;
        let placement = self.placements.get(&entity);
        let kept = placement.filter(|it| it.model == model && it.part.as_deref() == part);
        let instance = match kept.and_then(|placement| placement.instance) {
            Some(instance) => {
                let moved = self.renderer.set_transform(instance, transform);
                self.report(moved).map(|()| instance)
            }
            None => self.place(entity, &wanted),
        };
        if let Some(instance) = instance {
            let set = self.renderer.set_options(instance, options);
            self.report(set);
        }
    }

    fn place(&mut self, entity: Entity, wanted: &Wanted) -> Option<InstanceId> {
        let &Wanted { model, part, transform, .. } = wanted;
        self.remove(entity);
        let placed = self.models.get(&model).map(|opened| match part {
            Some(part) => self.renderer.place_part(opened.asset, part, transform),
            None => self.renderer.place(opened.asset, transform),
        });
        let instance = placed.and_then(|placed| self.report(placed));
        self.entities.extend(instance.map(|instance| (instance, entity)));
        self.users.entry(model).or_default().insert(entity);
        self.placements.insert(entity, Placement { model, part: part.map(Into::into), instance });
        instance
    }

    fn remove(&mut self, entity: Entity) {
        let Some(Placement { model, instance, .. }) = self.placements.remove(&entity) else {
            return;
        };
        if let Some(users) = self.users.get_mut(&model)
            && users.remove(&entity)
            && users.is_empty()
        {
            self.users.remove(&model);
        }
        if let Some(instance) = instance {
            self.entities.remove(&instance);
            let removed = self.renderer.remove(instance);
            self.report(removed);
        }
    }

    /// The material shader of entities that receive no shadows.
    fn unshadowed(&mut self) -> ShaderId {
        if self.unshadowed.is_none() {
            let (label, wgsl) = ("unshadowed", include_str!("unshadowed.wgsl"));
            let shader =
                self.renderer.create_shader(&ShaderDescriptor { label, wgsl, ..default() });
            self.unshadowed = Some(self.report(shader).unwrap_or_default());
        }
        self.unshadowed.unwrap_or_default()
    }
}
