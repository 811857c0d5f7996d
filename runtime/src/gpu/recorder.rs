//! Records dispatches into as few passes as timing allows, and binds what each one uses.

use super::{
    Bind, Binding, Compute, Features, Gpu, Kernel, Layout, Render, Stage, Timestamps, catch, lock,
};
use glam::UVec2;
use std::sync::Arc;

/// A frame, as a pass borrows it.
pub(crate) struct Recorder<'a> {
    pub gpu: &'a Gpu,
    /// Chooses among a shader's variants. It starts as the owners' features.
    pub features: Features,
    /// What the next dispatches find in `stage`.
    pub stage: Stage,
    /// The view under whose label passes are timed.
    pub view: Option<&'a Arc<str>>,
    owners: &'a [&'a dyn Bind],
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: &'a mut wgpu::CommandEncoder,
    section: Option<&'static str>,
    is_rehearsal: bool,
}

impl Gpu {
    /// Shaders take each resource from the first of `owners` that has it.
    pub fn record<'a>(
        &'a self,
        encoder: &'a mut wgpu::CommandEncoder,
        owners: &'a [&'a dyn Bind],
    ) -> Recorder<'a> {
        Recorder {
            gpu: self,
            features: owners.iter().fold(Features::NONE, |all, owner| all | owner.features()),
            stage: Stage::FIRST,
            view: None,
            owners,
            pass: None,
            encoder,
            section: None,
            is_rehearsal: false,
        }
    }

    /// Records into an encoder that is thrown away, to learn what wgpu makes of the host's textures
    /// and bind groups: they do not say what they are, and an error would spoil the host's encoder.
    pub fn rehearse(
        &self,
        owners: &[&dyn Bind],
        record: impl FnOnce(&mut Recorder),
    ) -> Result<(), wgpu::Error> {
        let (_, error) = catch(&self.device, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            record(&mut Recorder { is_rehearsal: true, ..self.record(&mut encoder, owners) });
            encoder.finish()
        });
        error.map_or(Ok(()), Err)
    }
}

impl Recorder<'_> {
    /// Names the dispatches that follow. While passes are timed, they get one of their own.
    pub fn section(&mut self, name: &'static str) {
        self.section = Some(name);
        if self.gpu.timer().enabled {
            self.pass = None;
        }
    }

    /// Ends the compute pass, for commands of another kind.
    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        self.encoder
    }

    pub fn dispatch(&mut self, kernel: &Kernel, groups: u32) {
        self.dispatch_2d(kernel, UVec2::new(groups, 1));
    }

    pub fn dispatch_2d(&mut self, kernel: &Kernel, groups: UVec2) {
        self.dispatch_with(kernel, &(), groups);
    }

    /// With the variant of a kernel that has `more` features than the frame.
    pub fn dispatch_as(&mut self, kernel: &Kernel, more: Features, groups: u32) {
        self.bind(kernel.variant(self.features | more).get(), &())
            .dispatch_workgroups(groups, 1, 1);
    }

    /// `own` has what the kernel uses besides the frame's resources.
    pub fn dispatch_with(&mut self, kernel: &Kernel, own: &dyn Bind, groups: UVec2) {
        let pipeline = kernel.variant(self.features | own.features()).get();
        self.bind(pipeline, own).dispatch_workgroups(groups.x, groups.y, 1);
    }

    /// The compute pass, ready for a dispatch of `pipeline`. `own` comes before the owners.
    pub fn bind(&mut self, pipeline: &Compute, own: &dyn Bind) -> &mut wgpu::ComputePass<'static> {
        let mut pass = self.pass.take().unwrap_or_else(|| {
            let timestamps = self.section.and_then(|name| self.timestamps(name));
            let timestamp_writes = timestamps.as_ref().map(Timestamps::compute);
            let descriptor = wgpu::ComputePassDescriptor { label: self.section, timestamp_writes };
            self.encoder.begin_compute_pass(&descriptor).forget_lifetime()
        });
        pass.set_pipeline(&pipeline.raw);
        self.with_group(&pipeline.layout, own, |group| pass.set_bind_group(0, group, &[]));
        self.pass.insert(pass)
    }

    /// A timed render pass. It must be dropped before anything else is recorded.
    pub fn render_pass(
        &mut self,
        name: &'static str,
        color_attachments: &[Option<wgpu::RenderPassColorAttachment>],
        depth_stencil_attachment: Option<wgpu::RenderPassDepthStencilAttachment>,
    ) -> wgpu::RenderPass<'static> {
        let timestamps = self.timestamps(name);
        let descriptor = wgpu::RenderPassDescriptor {
            label: Some(name),
            color_attachments,
            depth_stencil_attachment,
            timestamp_writes: timestamps.as_ref().map(Timestamps::render),
            ..Default::default()
        };
        self.encoder().begin_render_pass(&descriptor).forget_lifetime()
    }

    /// Readies `pass` for a draw with `pipeline`.
    pub fn bind_render(&self, pass: &mut wgpu::RenderPass, pipeline: &Render, own: &dyn Bind) {
        pass.set_pipeline(&pipeline.raw);
        self.with_group(&pipeline.layout, own, |group| pass.set_bind_group(0, group, &[]));
    }

    /// As [`Gpu::rehearse`], with this recorder's owners and features.
    pub fn rehearse(&self, record: impl FnOnce(&mut Recorder)) -> Result<(), wgpu::Error> {
        self.gpu.rehearse(self.owners, |rehearsal| {
            rehearsal.features = self.features;
            record(rehearsal);
        })
    }

    /// Shows `bind` the bind group for `layout`.
    pub fn with_group(&self, layout: &Layout, own: &dyn Bind, bind: impl FnOnce(&wgpu::BindGroup)) {
        let find = |binding| match binding {
            Binding::Stage => self.gpu.stages.buffer(self.stage).into(),
            _ => (own.resource(binding))
                .or_else(|| self.owners.iter().find_map(|owner| owner.resource(binding)))
                .unwrap_or_else(|| unreachable!("nothing in this frame owns {binding:?}")),
        };
        bind(lock(&self.gpu.bind_groups).get(&self.gpu.device, layout, find));
    }

    fn timestamps(&self, name: &'static str) -> Option<Timestamps> {
        // A query that is handed out must be written.
        if self.is_rehearsal { None } else { self.gpu.timer().pass(self.view, name) }
    }
}
