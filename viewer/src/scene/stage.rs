//! The runtime with a scene placed in it, beside the viewer's own meshes and lights.

use std::collections::HashMap;
use std::f64::consts::FRAC_PI_2;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use glam::{DAffine3, DVec3};
use vgeo::asset::{AssetEvent, AssetId};
use vgeo::stream::StreamingDescriptor;
use vgeo::{InstanceId, RendererDescriptor};
use vgeo_cook::UpAxis;

use super::file::transform;
use super::{Content, LightEntry, MeshEntry, Passes, Sun, grid};
use crate::bake::{self, Request, StaticScene};
use crate::bounded::Positive;
use crate::camera::{Bounds, Pose};
use crate::gpu::Gpu;

/// An asset, or a named part of one, that instances show.
struct Model {
    asset: AssetId,
    name: String,
    part: Option<String>,
}

struct Placement {
    instance: InstanceId,
    model: usize,
    /// Applied after the model has been stood upright.
    transform: DAffine3,
}

pub struct Stage {
    pub vgeo: vgeo::Renderer,
    /// Sorted by shape, but for the water's boxes, which come last.
    pub meshes: Vec<MeshEntry>,
    pub lights: Vec<LightEntry>,
    pub camera: Option<Pose>,
    pub sun: Option<Sun>,
    pub exposure: Option<Positive>,
    pub haze: f32,
    pub passes: Passes,
    /// Whether the editor mode is on.
    pub is_editing: bool,
    /// The seconds for which the water has been moving.
    pub time: f64,
    /// The probes that are ready to use.
    pub probes: Option<Request>,
    /// What is being traced and how much of it is done, or why it could not be.
    pub tracing: Option<(String, f32)>,
    /// What has happened to assets, until it is taken.
    pub events: Vec<AssetEvent>,
    /// Counts changes to what is placed.
    pub revision: u64,
    models: Vec<Model>,
    placements: Vec<Placement>,
    upright: DAffine3,
    bounds: Bounds,
    /// Counts changes to what never moves.
    pub(super) layout: u64,
    /// How many of `meshes` never move.
    static_meshes: usize,
    cache: Option<PathBuf>,
    /// In a window, when the last frame was drawn.
    last_tick: Option<Instant>,
}

impl Stage {
    /// With `grid`, the content's assets together are the one that is repeated.
    pub fn new(
        gpu: &Gpu,
        content: Content,
        pool_mib: u32,
        up: UpAxis,
        grid: Option<u32>,
    ) -> Result<Self> {
        let streaming =
            StreamingDescriptor { pool_bytes: u64::from(pool_mib) << 20, ..Default::default() };
        let descriptor = RendererDescriptor { streaming, timing: true };
        let mut stage = Self {
            vgeo: vgeo::Renderer::new(&gpu.device, &gpu.queue, &descriptor),
            meshes: Vec::new(),
            lights: Vec::new(),
            camera: content.scene.camera.map(|camera| camera.pose(Pose::DEFAULT_FOV)),
            sun: content.scene.sun,
            exposure: content.scene.exposure,
            haze: content.scene.haze.map_or(0.0, |haze| haze.0 as f32),
            passes: content.scene.passes.clone(),
            is_editing: content.scene.editor,
            time: content.scene.time.map_or(0.0, |time| time.0),
            probes: None,
            tracing: None,
            events: Vec::new(),
            revision: 0,
            models: Vec::new(),
            placements: Vec::new(),
            upright: upright(up),
            bounds: Bounds::EMPTY,
            layout: 0,
            static_meshes: content.scene.meshes.len(),
            cache: content.cache.clone(),
            last_tick: None,
        };
        stage.place_assets(&content, grid)?;
        (stage.meshes, stage.lights) = (content.scene.meshes, content.scene.lights);
        stage.meshes.sort_by_key(|mesh| mesh.shape);
        stage.measure();
        Ok(stage)
    }

    fn place_assets(&mut self, content: &Content, grid: Option<u32>) -> Result<()> {
        let mut opened = HashMap::new();
        for (path, cooked) in &content.cooked {
            opened.insert(path, cooked.open(self.vgeo.assets_mut())?);
        }
        for (index, entry) in content.scene.assets.iter().enumerate() {
            for (asset, name) in &opened[&entry.path] {
                let model = self.add_model(*asset, name, entry.part.as_deref());
                let model = content.locate(index, model)?;
                if grid.is_none() {
                    let placed = transform(entry.position, entry.rotation, entry.scale);
                    content.locate(index, self.place(model, placed))?;
                }
            }
        }
        if let Some(side) = grid {
            let all =
                self.model_bounds().into_iter().map(|bounds| bounds.transformed(self.upright));
            for cell in grid::cells(side, all.fold(Bounds::EMPTY, Bounds::union).or_unit()) {
                (0..self.models.len()).try_for_each(|model| self.place(model, cell))?;
            }
        }
        Ok(())
    }

    pub(super) fn add_model(
        &mut self,
        asset: AssetId,
        name: &str,
        part: Option<&str>,
    ) -> Result<usize> {
        let is_same = |model: &Model| model.asset == asset && model.part.as_deref() == part;
        if let Some(model) = self.models.iter().position(is_same) {
            return Ok(model);
        }
        self.vgeo.assets_mut().wait(asset)?;
        self.models.push(Model { asset, name: name.into(), part: part.map(Into::into) });
        Ok(self.models.len() - 1)
    }

    pub(super) fn place(&mut self, model: usize, transform: DAffine3) -> Result<()> {
        let Model { asset, part, .. } = &self.models[model];
        let instance = match part {
            Some(part) => self.vgeo.place_part(*asset, part, transform * self.upright)?,
            None => self.vgeo.place(*asset, transform * self.upright)?,
        };
        self.placements.push(Placement { instance, model, transform });
        self.revision += 1;
        Ok(())
    }

    pub(super) fn upright(&self) -> DAffine3 {
        self.upright
    }

    /// Of the virtual geometry; without any, of the ordinary meshes.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// Takes the bounds again, after assets or the up axis have changed.
    pub fn measure(&mut self) {
        let placed = self.boxes().map(|(bounds, transform)| bounds.transformed(transform));
        let meshes =
            self.static_meshes().iter().map(|mesh| Bounds::UNIT.transformed(mesh.transform()));
        let bounds = placed.reduce(Bounds::union).or_else(|| meshes.reduce(Bounds::union));
        self.bounds = bounds.map_or(Bounds::UNIT, Bounds::or_unit);
        self.revision += 1;
        self.layout += 1;
    }

    /// Each instance's box, as the corners that [`Bounds::corners`] gives.
    pub fn instance_corners(&self) -> impl Iterator<Item = [DVec3; 8]> {
        self.boxes().map(|(bounds, placed)| bounds.corners().map(|at| placed.transform_point3(at)))
    }

    fn boxes(&self) -> impl Iterator<Item = (Bounds, DAffine3)> {
        let models = self.model_bounds();
        self.placements
            .iter()
            .map(move |placed| (models[placed.model], placed.transform * self.upright))
    }

    /// A part gets the box of its whole asset, which holds it.
    fn model_bounds(&self) -> Vec<Bounds> {
        let bounds = |model: &Model| {
            let tables = self.vgeo.assets().tables(model.asset)?;
            let named = |part: &String| tables.nodes.iter().position(|node| node.name == *part);
            let node = model.part.as_ref().and_then(named);
            let origin =
                node.map_or(DVec3::ZERO, |node| tables.world_from_nodes()[node].translation);
            Some(Bounds { min: tables.bounds[0] - origin, max: tables.bounds[1] - origin })
        };
        self.models.iter().map(|model| bounds(model).unwrap_or(Bounds::UNIT)).collect()
    }

    pub(super) fn has_assets(&self) -> bool {
        !self.placements.is_empty()
    }

    pub(super) fn static_meshes(&self) -> &[MeshEntry] {
        &self.meshes[..self.static_meshes]
    }

    pub fn static_scene(&mut self) -> Result<StaticScene> {
        let mut models = Vec::new();
        for Model { asset, part, .. } in &self.models {
            let file = self.vgeo.assets_mut().ray_caster(*asset)?;
            models.push(bake::Model { file, part: part.clone(), placements: Vec::new() });
        }
        for placed in &self.placements {
            models[placed.model].placements.push(placed.transform * self.upright);
        }
        let (meshes, lights) = (self.static_meshes().into(), self.lights.clone());
        Ok(StaticScene { models, meshes, lights, cache: self.cache.clone() })
    }

    /// Puts the water's boxes among the meshes, where they are at this time.
    pub fn float_boxes(&mut self) {
        self.meshes.truncate(self.static_meshes);
        let boxes = self.passes.water.on().into_iter().flat_map(|water| &water.boxes);
        self.meshes.extend(boxes.map(|body| body.mesh_at(self.time)));
    }

    /// Lets the time since the last call pass, if anything moves with it.
    #[cfg(feature = "window")]
    pub fn tick(&mut self) {
        /// Seconds. Catching up with a slow frame would make the next one slower.
        const LONGEST_TICK: f64 = 0.1;
        if let Some(last) = self.last_tick.replace(Instant::now())
            && self.passes.water.on().is_some()
        {
            self.time += last.elapsed().as_secs_f64().min(LONGEST_TICK);
        }
    }

    /// Whether somebody is watching, so that a frame must not wait.
    pub fn is_live(&self) -> bool {
        self.last_tick.is_some()
    }

    /// So many instances from all over the scene, each with its place.
    pub fn spread_instances(&self, count: usize) -> Vec<(InstanceId, DAffine3)> {
        let stride = (self.placements.len() / count.max(1)).max(1);
        let chosen = self.placements.iter().step_by(stride).take(count);
        chosen.map(|placed| (placed.instance, placed.transform * self.upright)).collect()
    }

    /// Moves instances up and down about their places.
    pub fn bob(&mut self, instances: &[(InstanceId, DAffine3)], frame: u32) -> Result<()> {
        let lift = (f64::from(frame) * 0.2).sin() * 0.05;
        for &(instance, mut transform) in instances {
            transform.translation.y += lift;
            self.vgeo.set_transform(instance, transform)?;
            self.revision += 1;
        }
        Ok(())
    }

    #[cfg(feature = "window")]
    pub fn set_up(&mut self, up: UpAxis) -> Result<()> {
        self.upright = upright(up);
        for placed in &self.placements {
            self.vgeo.set_transform(placed.instance, placed.transform * self.upright)?;
        }
        self.measure();
        Ok(())
    }

    /// The runtime, and a way to ask for the asset of an instance that shows all of one.
    #[cfg(feature = "window")]
    pub fn with_assets(&mut self) -> (&mut vgeo::Renderer, impl Fn(InstanceId) -> Option<AssetId>) {
        let Self { vgeo, placements, models, .. } = self;
        (vgeo, |instance| {
            let model =
                &models[placements.iter().find(|placed| placed.instance == instance)?.model];
            model.part.is_none().then_some(model.asset)
        })
    }

    /// Names a picked instance and its material.
    #[cfg(feature = "window")]
    pub fn describe(&self, instance: InstanceId, material: u32) -> Option<String> {
        let index = self.placements.iter().position(|placed| placed.instance == instance)?;
        let Model { asset, name, part } = &self.models[self.placements[index].model];
        let names = &self.vgeo.assets().tables(*asset)?.material_names;
        let part = part.as_ref().map_or(String::new(), |part| format!(" ({part})"));
        let material_name = names.get(material as usize).map_or("", String::as_str);
        Some(format!("{name}{part}\ninstance {index}, material {material} {material_name}"))
    }
}

fn upright(up: UpAxis) -> DAffine3 {
    match up {
        UpAxis::X => DAffine3::from_rotation_z(FRAC_PI_2),
        UpAxis::Y => DAffine3::IDENTITY,
        UpAxis::Z => DAffine3::from_rotation_x(-FRAC_PI_2),
    }
}
