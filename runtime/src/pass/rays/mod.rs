//! Keeps acceleration structures of the scene, from cuts chosen by their distance from an eye.
//!
//! Cuts are read from the files in the background, apart from the page pool: rays hit what no view
//! shows. A row keeps the shape that it has until a better one is built, so nothing ever has a hole.

mod choice;
mod cut;
mod files;
mod settings;
mod shapes;
mod tiles;
mod top;

pub use settings::{FEATURES, RaySettings, wanted_limits, wgsl};
pub use tiles::TileTracing;
pub(crate) use tiles::{TileJob, TileRequest};

use crate::Error;
use crate::asset::Assets;
use crate::gpu::{FrameTimes, Gpu, OutOfMemory, Receipt, STORAGE};
use crate::scene::{Bvh, InstanceRow};
use choice::Tolerance;
use cut::CutKey;
use files::{File, Files, Found};
use glam::DVec3;
use shapes::{Outcome, Shape, Shapes};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use tiles::{RowCut, TileTracer};
use top::{Top, Traced};

/// Browsers have no ray queries, and this keeps the code for traced tiles out of their download.
pub(crate) const CAN_TRACE: bool = !cfg!(target_family = "wasm");

/// A survey chooses every row's cut again, this many in a frame.
const SURVEYED_ROWS: usize = 8192;
/// The share of [`RaySettings::near`] that the eye moves between surveys. Cuts are finer by as much.
const SURVEY_STEP: f64 = 0.25;
/// How many times `near` the eye may be from the structure's origin.
const ORIGIN_REACH: f64 = 256.0;
const FRAMES_BEFORE_RETRY: u64 = 240;

/// What rays can hit; see [`Renderer::set_rays`](crate::Renderer::set_rays).
pub struct RayScene {
    settings: RaySettings,
    /// Multiplies the error, while the cuts would not fit their memory.
    coarseness: f32,
    rows: Vec<Row>,
    /// No frame has begun since it was made, so it knows no rows yet.
    is_new: bool,
    /// The rows that must be looked at in the next update.
    changed: Vec<u32>,
    /// What the rows that rays can hit show.
    shown: BTreeMap<u32, Arc<Shape>>,
    /// Where the last survey began, and how many rows it still has before it.
    surveyed_from: DVec3,
    unsurveyed: usize,
    next_surveyed: usize,
    retry_frame: Option<u64>,
    /// The top structure is not what `shown` says.
    is_stale: bool,
    has_unused_shapes: bool,
    builds: Vec<Receipt>,
    files: Files,
    shapes: Shapes,
    top: Top,
    /// The last frame whose update went through.
    updated_in: Option<u64>,
    /// For the top structure as it is, once a view has asked.
    row_cuts: Option<wgpu::Buffer>,
    tiles: Option<TileTracer>,
}

#[derive(Clone, Copy)]
struct Row {
    content: InstanceRow,
    is_changed: bool,
    /// It waits for one cut at a time, so that it gets some while the eye keeps moving.
    is_waiting: bool,
}

/// The size of a [`RayScene`].
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct RayStats {
    /// The placed meshes that rays can hit.
    pub instances: usize,
    /// The different cuts that are built.
    pub cuts: usize,
    /// Their triangles.
    pub triangles: u64,
    /// What they take of [`RaySettings::geometry_bytes`].
    pub geometry_bytes: u64,
    /// How many times coarser than asked for that memory makes them.
    pub coarseness: f32,
}

impl RayScene {
    /// The layout of the bind groups that [`Renderer::update_rays`](crate::Renderer::update_rays) returns.
    pub fn layout(&self) -> &wgpu::BindGroupLayout {
        &self.top.layout
    }

    /// Whether more updates from the same eye would change nothing.
    pub fn is_settled(&self) -> bool {
        let is_loading = self.is_new || !self.files.is_idle() || !self.shapes.is_idle();
        !is_loading && !self.is_stale && self.changed.is_empty() && self.unsurveyed == 0
    }

    /// Its figures, as of the last update.
    pub fn stats(&self) -> RayStats {
        RayStats {
            instances: self.top.instances,
            cuts: self.shapes.all().len(),
            triangles: self.shapes.all().map(|shape| shape.triangles).sum(),
            geometry_bytes: self.shapes.used_bytes,
            coarseness: self.coarseness,
        }
    }

    pub(crate) fn new(gpu: &Gpu, assets: &Assets, settings: RaySettings) -> Result<Self, Error> {
        settings.check(gpu)?;
        Ok(Self {
            settings,
            coarseness: 1.0,
            rows: Vec::new(),
            is_new: true,
            changed: Vec::new(),
            shown: BTreeMap::new(),
            surveyed_from: DVec3::ZERO,
            unsurveyed: 0,
            next_surveyed: 0,
            retry_frame: None,
            is_stale: true,
            has_unused_shapes: false,
            builds: Vec::new(),
            files: Files::new(assets),
            shapes: Shapes::new(gpu, assets, settings.geometry_bytes).map_err(no_memory)?,
            top: Top::new(gpu),
            updated_in: None,
            row_cuts: None,
            tiles: None,
        })
    }

    pub(crate) fn settings(&self) -> RaySettings {
        self.settings
    }

    pub(crate) fn observe(&mut self, times: &FrameTimes) {
        self.tiles.iter_mut().filter(|_| CAN_TRACE).for_each(|tiles| tiles.observe(times));
    }

    /// Notes the changes to rows that a frame uploads.
    pub(crate) fn follow(&mut self, updates: &[InstanceRow]) {
        let unused =
            Row { content: bytemuck::Zeroable::zeroed(), is_changed: false, is_waiting: false };
        self.is_new = false;
        for update in updates {
            let index = update.target();
            self.rows.resize(self.rows.len().max(index as usize + 1), unused);
            self.is_stale |= self.shown.contains_key(&index);
            if update.is_new() {
                self.show(index, None);
            }
            let row = &mut self.rows[index as usize];
            row.content = *update;
            if !std::mem::replace(&mut row.is_changed, true) {
                self.changed.push(index);
            }
        }
    }

    pub(crate) fn update(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        assets: &Assets,
        bvh: &Bvh,
        eye: DVec3,
    ) -> Result<wgpu::BindGroup, Error> {
        if !eye.is_finite() {
            return Err(Error::InvalidCamera("the rays' eye is not finite"));
        }
        bvh.refusal.clone().map_or(Ok(()), Err)?;
        self.recover(gpu.frame());
        self.follow_files(gpu.frame(), assets);
        self.follow_eye(eye);
        let mut due = std::mem::take(&mut self.changed);
        let has_built = self.take_arrivals(gpu, encoder, &mut due);
        let surveyed = self.unsurveyed.min(SURVEYED_ROWS);
        due.extend(
            (0..surveyed).map(|step| ((self.next_surveyed + step) % self.rows.len()) as u32),
        );
        self.next_surveyed = (self.next_surveyed + surveyed) % self.rows.len().max(1);
        self.unsurveyed -= surveyed;
        due.into_iter().for_each(|row| self.choose(assets, row));
        self.shapes.read_more();

        let near = f64::from(self.settings.near);
        self.is_stale |= eye.distance(self.top.origin) > ORIGIN_REACH * near;
        if has_built || self.is_stale {
            self.builds.push(Receipt::of(encoder));
        }
        if self.is_stale {
            self.build_top(gpu, encoder, assets, eye)?;
        }
        self.top.write_frame(
            gpu,
            eye,
            self.settings.error_angle * self.coarseness,
            self.settings.near,
        );
        self.updated_in = Some(gpu.frame());
        Ok(self.bind(gpu, assets, bvh, self.layout()))
    }

    pub(crate) fn bind(
        &self,
        gpu: &Gpu,
        assets: &Assets,
        bvh: &Bvh,
        layout: &wgpu::BindGroupLayout,
    ) -> wgpu::BindGroup {
        self.top.bind(gpu, [bvh, assets], &self.shapes.buffer, layout)
    }

    fn begin_survey(&mut self) {
        self.unsurveyed = self.rows.len();
    }

    /// Starts again after an encoder that was dropped, and tries again what has failed a while ago.
    fn recover(&mut self, frame: u64) {
        let was_dropped = self.builds.iter().any(Receipt::was_dropped);
        self.builds.retain(Receipt::is_pending);
        if was_dropped {
            self.shown.clear();
            self.shapes.clear();
            self.is_stale = true;
        }
        if was_dropped || self.retry_frame.take_if(|due| *due <= frame).is_some() {
            self.files.forget_failures();
            self.shapes.forget_failures();
            self.files.open().for_each(|file| self.shapes.ask_for_roots(file));
            self.begin_survey();
        }
    }

    fn follow_files(&mut self, frame: u64, assets: &Assets) {
        let news = self.files.begin_frame(assets);
        news.opened.iter().for_each(|file| self.shapes.ask_for_roots(file));
        if !news.opened.is_empty() {
            self.begin_survey();
        }
        self.row_cuts.take_if(|_| news.has_closed);
        if news.has_failure {
            self.retry_frame = Some(frame + FRAMES_BEFORE_RETRY);
        }
        // The last frame has been submitted, and no later one can reach what it left behind.
        if std::mem::take(&mut self.has_unused_shapes) || news.has_closed {
            let open = HashSet::<u64>::from_iter(self.files.open().map(|file| file.serial));
            self.shapes.free_unused(|file| open.contains(&file));
        }
    }

    fn follow_eye(&mut self, eye: DVec3) {
        if eye.distance(self.surveyed_from) <= SURVEY_STEP * f64::from(self.settings.near) {
            return;
        }
        self.surveyed_from = eye;
        self.begin_survey();
        // Half the error takes up to four times the memory.
        if self.coarseness > 1.0
            && self.shapes.is_idle()
            && 8 * self.shapes.used_bytes < self.shapes.buffer.size()
        {
            self.coarseness /= 2.0;
            self.shapes.forget_failures();
        }
    }

    /// Gives the rows that waited what has been built, and adds them to `due`. Returns whether anything was.
    fn take_arrivals(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        due: &mut Vec<u32>,
    ) -> bool {
        let (mut has_built, mut lacks_room) = (false, false);
        for (outcome, rows) in self.shapes.build_arrivals(gpu, encoder) {
            for &row in &rows {
                self.rows[row as usize].is_waiting = false;
                match &outcome {
                    // `choose` takes it away again if the row has come to show another mesh.
                    Outcome::Built(shape) if self.is_of_its_mesh(row, shape) => {
                        self.show(row, Some(shape.clone()))
                    }
                    // It falls back on its roots, which frees the room for a coarser cut.
                    Outcome::NoRoom => self.show(row, None),
                    _ => {}
                }
            }
            due.extend(rows);
            match outcome {
                Outcome::Built(shape) => {
                    (has_built, self.has_unused_shapes) = (true, true);
                    // Rows that wait for finer cuts show these meanwhile.
                    if shape.key.tolerance == Tolerance::ROOTS {
                        self.begin_survey();
                    }
                }
                Outcome::NoRoom => lacks_room = true,
                Outcome::Unreadable => self.retry_frame = Some(gpu.frame() + FRAMES_BEFORE_RETRY),
            }
        }
        if lacks_room && self.settings.error_angle * self.coarseness < 1.0 {
            self.coarseness *= 2.0;
            self.shapes.forget_failures();
            self.begin_survey();
        }
        has_built
    }

    /// Whether a row shows nothing, or another cut of the same mesh.
    fn is_of_its_mesh(&self, row: u32, shape: &Shape) -> bool {
        self.shown
            .get(&row)
            .is_none_or(|shown| (shown.asset, shown.key.mesh) == (shape.asset, shape.key.mesh))
    }

    /// Has a row show the best shape that there is, and asks for the one that it should have.
    fn choose(&mut self, assets: &Assets, index: u32) {
        let row = &mut self.rows[index as usize];
        row.is_changed = false;
        let address = row.content.mesh_under(self.settings.mask);
        let shape = match address.map_or(Found::Nothing, |address| self.files.find(assets, address))
        {
            Found::Mesh(file, mesh) => self.best_shape(index, &file, mesh),
            // The version before a reload stands in.
            Found::Later(asset) => self.shown.get(&index).filter(|it| it.asset == asset).cloned(),
            Found::Nothing => None,
        };
        self.show(index, shape);
    }

    fn best_shape(&mut self, index: u32, file: &Arc<File>, mesh: u32) -> Option<Arc<Shape>> {
        let row = &mut self.rows[index as usize];
        let mut eye_from_mesh = row.content.world_from_mesh();
        eye_from_mesh.translation -= self.surveyed_from;
        let angle = f64::from(self.settings.error_angle * self.coarseness) / (1.0 + SURVEY_STEP);
        let tolerance = Tolerance::choose(
            &file.extents[mesh as usize],
            eye_from_mesh,
            angle,
            self.settings.near.into(),
        )?;
        let key = CutKey {
            file: file.serial,
            mesh,
            tolerance,
            is_overridden: row.content.overrides_material(),
        };
        self.shapes.get(&key).or_else(|| {
            row.is_waiting = row.is_waiting || self.shapes.ask(key, file, Some(index));
            let held = self.shown.get(&index).filter(|it| it.asset == file.asset);
            let own = held.filter(|it| (it.key.file, it.key.mesh) == (key.file, mesh));
            let of_last_version = held.filter(|it| it.key.file != key.file);
            own.cloned()
                .or_else(|| self.shapes.get(&CutKey::roots(key.file, mesh)))
                .or(of_last_version.cloned())
        })
    }

    fn show(&mut self, row: u32, shape: Option<Arc<Shape>>) {
        let new = shape.as_ref().map(Arc::as_ptr);
        let old = match shape {
            Some(shape) => self.shown.insert(row, shape),
            None => self.shown.remove(&row),
        };
        if old.as_ref().map(Arc::as_ptr) != new {
            (self.is_stale, self.has_unused_shapes) = (true, true);
        }
    }

    fn build_top(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        assets: &Assets,
        eye: DVec3,
    ) -> Result<(), Error> {
        let traced = self.shown.iter().filter_map(|(&row, shape)| {
            let materials = assets.ready(shape.asset)?.tables().materials.len() as u32;
            let content = Some(&self.rows[row as usize].content).filter(|it| !it.is_waiting())?;
            let world_from_mesh = content.world_from_mesh();
            Some(Traced { row, last_material: materials.saturating_sub(1), world_from_mesh, shape })
        });
        self.top.build(gpu, encoder, eye, traced).map_err(no_memory)?;
        (self.is_stale, self.row_cuts) = (false, None);
        Ok(())
    }

    /// What each row's shape promises. One of the version before a reload promises nothing.
    fn row_cuts(&mut self, gpu: &Gpu) -> Result<wgpu::Buffer, OutOfMemory> {
        let bytes = (self.rows.len().max(1) * size_of::<RowCut>()) as u64;
        if let Some(held) = self.row_cuts.as_ref().filter(|held| held.size() == bytes) {
            return Ok(held.clone());
        }
        if bytes > gpu.capabilities.binding_bytes {
            return Err(OutOfMemory);
        }
        let open = HashSet::<u64>::from_iter(self.files.open().map(|file| file.serial));
        let mut cuts = vec![<RowCut as bytemuck::Zeroable>::zeroed(); self.rows.len()];
        for (&row, shape) in &self.shown {
            let mut placed = self.rows[row as usize].content.world_from_mesh();
            placed.translation -= self.top.origin;
            if open.contains(&shape.key.file) && !shape.has_blended {
                cuts[row as usize] = shape.key.tolerance.promise(shape.used, placed);
            }
        }
        let buffer = gpu.try_buffer("row cuts", bytes, STORAGE)?;
        gpu.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(&cuts));
        Ok(self.row_cuts.insert(buffer).clone())
    }
}

fn no_memory(_: OutOfMemory) -> Error {
    Error::OutOfMemory("the rays' structures")
}
