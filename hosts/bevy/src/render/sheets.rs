//! The textures that vgeo draws a view into, and the draw that covers what they hold.

use super::pipelines::Pipelines;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::render_phase::TrackedRenderPass;
use bevy::render::render_resource::*;
use bevy::render::renderer::{RenderContext, RenderDevice};
use vgeo::shade::{GBuffer, Target};

/// `TILE` of `sheet.wesl`.
const TILE: u32 = 32;
pub(super) const BOX_FORMAT: TextureFormat = TextureFormat::Rgba8Uint;

/// Views are drawn one after another, so those of one shape share a sheet.
#[derive(Resource, Default)]
pub(crate) struct Sheets(HashMap<Shape, (Sheet, bool)>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub size: UVec2,
    pub has_surfaces: bool,
    pub has_motion: bool,
}

/// Depth, and for a camera the surface at each pixel.
pub(super) struct Sheet {
    shape: Shape,
    depth: TextureView,
    /// Albedo, normal, occlusion with roughness and metalness, and emission.
    surfaces: [TextureView; 4],
    motion: TextureView,
    find_boxes: BindGroup,
    read: BindGroup,
}

impl Sheets {
    /// Frees those that the last frame did not use.
    pub(super) fn begin_frame(&mut self) {
        self.0.retain(|_, (_, is_used)| std::mem::take(is_used));
    }

    pub(super) fn get(
        &mut self,
        shape: Shape,
        device: &RenderDevice,
        pipelines: &Pipelines,
    ) -> &Sheet {
        let new = || (Sheet::new(shape, device, pipelines), true);
        let (sheet, is_used) = self.0.entry(shape).or_insert_with(new);
        *is_used = true;
        sheet
    }
}

impl Sheet {
    fn new(shape: Shape, device: &RenderDevice, pipelines: &Pipelines) -> Self {
        use TextureFormat::*;
        let texture = |size: UVec2, format| {
            let descriptor = TextureDescriptor {
                label: Some("vgeo_sheet"),
                size: Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
                mip_level_count: 1,
                sample_count: 1,
                dimension: TextureDimension::D2,
                format,
                usage: TextureUsages::STORAGE_BINDING
                    | TextureUsages::TEXTURE_BINDING
                    | TextureUsages::RENDER_ATTACHMENT,
                view_formats: &[],
            };
            device.create_texture(&descriptor).create_view(&default())
        };
        // What a shape lacks is one texel, so that every sheet has the same bindings.
        let optional =
            |is_wanted, format| texture(if is_wanted { shape.size } else { UVec2::ONE }, format);
        let (depth, boxes) = (texture(shape.size, R32Float), texture(shape.tiles(), BOX_FORMAT));
        let surfaces = [Rgba16Float, Rgba16Float, Rgba8Unorm, Rgba16Float];
        let surfaces = surfaces.map(|format| optional(shape.has_surfaces, format));
        let motion = optional(shape.has_motion, Rgba16Float);

        let [albedo, normal, orm, emissive] = &surfaces;
        let read =
            BindGroupEntries::sequential((&depth, &boxes, albedo, normal, orm, emissive, &motion));
        let read = device.create_bind_group("vgeo_sheet", &pipelines.sheet_layout, &read);
        let find_boxes = BindGroupEntries::sequential((&depth, &boxes));
        let find_boxes =
            device.create_bind_group("vgeo_boxes", &pipelines.boxes_layout, &find_boxes);
        Self { shape, depth, surfaces, motion, find_boxes, read }
    }

    pub fn depth(&self) -> Target<'_> {
        Target::from(&*self.depth)
    }

    pub fn gbuffer(&self) -> GBuffer<'_> {
        let [albedo, normal, orm, emissive] =
            self.surfaces.each_ref().map(|view| Some(Target::from(&**view)));
        let motion = self.shape.has_motion.then(|| Target::from(&*self.motion));
        let depth = Some(self.depth());
        GBuffer { albedo, normal, orm, emissive, motion, depth, clear: true, ..default() }
    }

    /// Finds the box around what each tile holds, for [`Self::draw`].
    pub fn find_boxes(&self, context: &mut RenderContext, pipeline: &ComputePipeline) {
        let descriptor = ComputePassDescriptor { label: Some("vgeo_boxes"), ..default() };
        let mut pass = context.command_encoder().begin_compute_pass(&descriptor);
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &*self.find_boxes, &[]);
        pass.dispatch_workgroups(self.shape.tiles().x, self.shape.tiles().y, 1);
    }

    /// Draws those boxes, with the sheet as bind group `group` and its corner at `origin`.
    pub fn draw<'a>(&'a self, pass: &mut TrackedRenderPass<'a>, group: usize, origin: UVec2) {
        let (origin, size) = (origin.as_vec2(), self.shape.size.as_vec2());
        pass.set_viewport(origin.x, origin.y, size.x, size.y, 0.0, 1.0);
        pass.set_bind_group(group, &self.read, &[]);
        pass.draw(0..6 * self.shape.tiles().element_product(), 0..1);
    }
}

impl Shape {
    fn tiles(&self) -> UVec2 {
        self.size.map(|pixels| pixels.div_ceil(TILE))
    }
}
