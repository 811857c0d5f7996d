//! A view's shadow maps from frame to frame: what has changed, and the recording of their passes.

use super::{Frame, Purpose, Raster, View, ViewDescriptor, ViewKind, ViewSettings};
use crate::Error;
use crate::gpu::wgsl::shadow::page::PAGE_SIDE;
use crate::gpu::{Bind, Binding, Features, Gpu, OutOfMemory, Receipt, Resource};
use crate::pass::Picture;
use crate::pass::shadow::{
    Changes, PageJob, Pool, ShadowLight, ShadowSettings, ShadowStats, Shadows,
};
use crate::scene::Camera;
use glam::{DVec3, UVec2, Vec3};

/// Each change is held against every page. Past this many, drawing them all again is as quick.
const MOST_CHANGES: u32 = 1 << 16;

pub(crate) struct ShadowMaps {
    pool: Pool,
    /// Has the work lists of all pages, and what their views share.
    pages: Box<View>,
    /// The last frame in which they were drawn.
    frame: u64,
    /// The scene's in that frame.
    scene_revision: u64,
    /// The shaders that then discarded, those that moved vertices, and the default one.
    hosted: ([u32; 8], [u32; 8], u8),
    /// Of that frame, if it brought changes.
    receipt: Option<Receipt>,
    lights: (Option<Vec3>, Vec<ShadowLight>, ShadowSettings),
    /// For how many frames on end the sun has turned.
    sun_turns: u32,
    /// The host's depth, once wgpu has accepted it.
    checked_receivers: Option<wgpu::TextureView>,
}

impl ShadowMaps {
    fn new(gpu: &Gpu, owner: &View, pages: u32) -> Result<Self, Error> {
        let pool =
            Pool::new(gpu, pages).map_err(|OutOfMemory| Error::OutOfMemory("shadow maps"))?;
        let descriptor = ViewDescriptor { kind: ViewKind::Shadow, ..Default::default() };
        Ok(Self {
            pool,
            pages: View::new(gpu, owner.label.clone(), &descriptor).into(),
            frame: 0,
            scene_revision: 0,
            hosted: Default::default(),
            receipt: None,
            lights: Default::default(),
            sun_turns: 0,
            checked_receivers: None,
        })
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.pool.buffer
    }

    pub fn stats(&self) -> ShadowStats {
        let lists = self.pages.stats();
        ShadowStats {
            frame: lists.frame,
            pool_pages: self.pool.pages,
            triangles: lists.counters.triangles,
            overflows: lists.overflows,
            ..ShadowStats::from_counters(&self.pages.last_counters)
        }
    }

    /// They are if `frame` did not draw them.
    pub fn is_settled_in(&self, frame: u64) -> bool {
        self.frame != frame || self.pages.is_settled()
    }

    /// Lets shading read them, if they were drawn in this frame.
    pub fn drawn_in<'a>(maps: &'a Option<Self>, gpu: &Gpu) -> Option<&'a Self> {
        maps.as_ref().filter(|maps| maps.frame == gpu.frame())
    }

    /// What the GPU can hold against the pages. For any other change, all are forgotten.
    fn changes(&mut self, frame: &Frame, casters: u32, settings: ViewSettings) -> Changes {
        let Frame { bvh, hosted, .. } = frame;
        let hosted = (hosted.discarding, hosted.moving, hosted.default_shader);
        let changes = Changes { rows: 2 * bvh.moved_instances, casters, is_sun_moving: false };
        let is_known = bvh.revision == self.scene_revision + u64::from(changes.rows > 0)
            && !self.receipt.take().is_some_and(|receipt| receipt.was_dropped())
            && (self.pages.settings, self.hosted) == (settings, hosted)
            && changes.count() <= MOST_CHANGES;
        (self.scene_revision, self.pages.settings, self.hosted) = (bvh.revision, settings, hosted);
        if is_known {
            return changes;
        }
        self.pool.forget_pages();
        Changes::default()
    }

    /// Whether they may ask for other geometry than in the last frame.
    fn lights_differ(&mut self, shadows: &Shadows, settings: ShadowSettings) -> bool {
        let (to_sun, lights, old) = &self.lights;
        let differ = (*to_sun, &lights[..], *old) != (shadows.to_sun, shadows.lights, settings);
        let was_moving = self.is_sun_moving();
        let turns = to_sun.is_some() && *to_sun != shadows.to_sun;
        self.sun_turns = if turns { self.sun_turns.saturating_add(1) } else { 0 };
        if differ {
            self.lights = (shadows.to_sun, shadows.lights.into(), settings);
        }
        differ || was_moving
    }

    /// One that turns only now and then stays sharp.
    fn is_sun_moving(&self) -> bool {
        self.sun_turns > 1
    }
}

impl Bind for Option<&ShadowMaps> {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        self.and_then(|maps| maps.pool.resource(binding))
    }

    fn features(&self) -> Features {
        Features::SHADOWED.when(self.is_some())
    }
}

impl View {
    /// `picture` is this frame's, unless that has no pixels.
    pub(crate) fn record_shadows(
        &mut self,
        frame: Frame,
        encoder: &mut wgpu::CommandEncoder,
        picture: Option<Picture>,
        shadows: &Shadows,
    ) -> Result<(), Error> {
        let gpu = frame.gpu;
        let settings =
            self.shadows.ok_or(Error::InvalidShadows("the view's `shadows` is `None`"))?;
        settings.check()?;
        shadows.check()?;
        if ShadowMaps::drawn_in(&self.shadow_maps, gpu).is_some() {
            return Err(Error::InvalidShadows("a view's shadows are drawn once a frame"));
        }
        let pages = Pool::pages_within(gpu, settings.pool_bytes);
        let held = self.shadow_maps.take().filter(|maps| maps.pool.pages == pages);
        let mut maps = held.map_or_else(|| ShadowMaps::new(gpu, self, pages), Ok)?;
        let drawn = picture.map_or(Ok(()), |picture| {
            self.draw_pages(&mut maps, frame, encoder, &picture, (shadows, settings))
        });
        self.shadow_maps = Some(maps);
        drawn
    }

    fn draw_pages(
        &self,
        maps: &mut ShadowMaps,
        frame: Frame,
        encoder: &mut wgpu::CommandEncoder,
        picture: &Picture,
        (shadows, settings): (&Shadows, ShadowSettings),
    ) -> Result<(), Error> {
        let gpu = frame.gpu;
        self.mark_pages(maps, &frame, encoder, picture.camera.size, (shadows, settings))?;
        let caster_changes = maps.pool.set_casters(gpu, shadows)?;
        let page_settings = self.page_settings(settings);
        let changes = maps.changes(&frame, caster_changes, page_settings);
        if maps.lights_differ(shadows, settings) {
            frame.assets.note_change();
        }
        let changes = Changes { is_sun_moving: maps.is_sun_moving(), ..changes };
        maps.receipt = (changes.count() > 0).then(|| Receipt::of(encoder));

        // Each page has a camera of its own. This gives them their size, and the clipping planes' origin.
        let eye = picture.camera.eye();
        let camera = Camera::look_at(eye, eye - DVec3::Z, 1.0, 1.0, UVec2::splat(PAGE_SIDE));
        let job = PageJob { pool: &maps.pool, changes, seen_size: picture.camera.size };
        let drawn = maps.pages.record(frame, encoder, &camera, Purpose::Pages(job));
        drawn.inspect_err(|_| maps.pool.forget_pages())?;
        let tau = maps.pages.last_picture().map_or(settings.tau, |pages| pages.tau);
        maps.pool.upload(gpu, (shadows, &settings), picture, tau, changes);
        maps.frame = gpu.frame();
        Ok(())
    }

    fn mark_pages(
        &self,
        maps: &mut ShadowMaps,
        frame: &Frame,
        encoder: &mut wgpu::CommandEncoder,
        size: UVec2,
        (shadows, settings): (&Shadows, ShadowSettings),
    ) -> Result<(), Error> {
        let receivers = shadows.receivers.as_ref();
        receivers.map_or(Ok(()), |receivers| receivers.check(size))?;
        let passes = frame.passes.shadows(frame.gpu, frame.assets.features());
        let owners: [&dyn Bind; 3] = [&self.buffers, &maps.pool, &receivers];
        let mut recorder = frame.gpu.record(encoder, &owners);
        recorder.view = Some(&self.label);
        let depth = receivers.map(|receivers| receivers.depth);
        if depth.is_some() && depth != maps.checked_receivers.as_ref() {
            passes.check_receivers(&recorder)?;
        }
        maps.checked_receivers = depth.cloned();
        passes.mark(&mut recorder, &maps.pool, size, settings.air_reach > 0.0);
        Ok(())
    }

    /// Pages keep the view's clipping planes, back faces and limits on its lists.
    fn page_settings(&self, shadows: ShadowSettings) -> ViewSettings {
        ViewSettings {
            tau: shadows.tau,
            mask: shadows.mask,
            raster: Raster::Compute,
            crossover_px: None,
            portable: true,
            occlusion: false,
            cull_camera: None,
            lod_camera: None,
            ..self.settings
        }
    }
}
