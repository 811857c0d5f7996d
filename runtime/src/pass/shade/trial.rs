//! Rehearses a call whose targets or bind groups are new, so that what wgpu refuses is an error of
//! that call, and not of the host's encoder. A view does not say which mips, layers or format it
//! shows, nor a bind group its layout.

use super::route::Route;
use super::state::Recent;
use super::{ShadeError, Target};
use crate::gpu::{Binding, Features, Gpu, Layout, Recorder};
use glam::UVec2;
use smallvec::SmallVec;
use vgeo_shaders::{Access, Slot, SlotKind};
use wgpu::{BindGroup, Extent3d, TextureFormat, TextureUsages, TextureView};

/// What stands for one of a call's inputs.
#[derive(PartialEq)]
enum Input {
    /// A texture of one mip and layer, which a surface replaces in every frame. One stands for its like.
    Plain(Extent3d, u32, [TextureFormat; 2], TextureUsages),
    View(TextureView, TextureFormat),
    Group(BindGroup),
}

impl Input {
    fn of(Target { view, format }: Target) -> Self {
        let texture = view.texture();
        if texture.mip_level_count() > 1 || texture.depth_or_array_layers() > 1 {
            return Self::View(view.clone(), format);
        }
        let formats = [texture.format(), format];
        Self::Plain(texture.size(), texture.sample_count(), formats, texture.usage())
    }
}

/// A call's inputs, where its viewport ends, whether it blends layers, and its frame's features.
type Trial = (SmallVec<[Input; 4]>, UVec2, bool, Features);

/// Those that have passed.
#[derive(Default)]
pub(super) struct Trials(Recent<Trial, ()>);

impl Trials {
    pub fn begin_frame(&mut self) {
        self.0.begin_frame();
    }

    /// Returns whether the inputs were new.
    pub fn check<'a>(
        &mut self,
        recorder: &Recorder,
        route: &Route,
        blends: bool,
        host_groups: impl Iterator<Item = &'a BindGroup>,
        record: impl FnOnce(&mut Recorder),
    ) -> Result<bool, ShadeError> {
        let mut is_new = false;
        let targets = route.targets.iter().map(|&(_, target)| Input::of(target));
        let inputs = targets.chain(host_groups.cloned().map(Input::Group)).collect();
        self.0.get_or_try(
            (inputs, route.origin + route.size, blends, recorder.features),
            || {
                is_new = true;
                recorder.rehearse(record).map_err(|error| blame(recorder.gpu, route, &error))
            },
        )?;
        Ok(is_new)
    }
}

/// Names the target that fails on its own, if one does.
fn blame(gpu: &Gpu, route: &Route, error: &wgpu::Error) -> ShadeError {
    let fails = |&&(_, target): &&(_, Target)| {
        let direct = route.direct.iter().find(|direct| direct.1.view == target.view);
        let is_depth = route.storage_depth.is_some_and(|depth| depth.view == target.view);
        let tried = match direct.map(|direct| direct.2).or(is_depth.then_some("r32float")) {
            Some(format) => gpu.rehearse(&[], |recorder| bind(recorder, target, format)),
            None => gpu.rehearse(&[], |recorder| attach(recorder, target, route)),
        };
        tried.is_err()
    };
    match route.targets.iter().find(fails) {
        Some(&(name, target)) => ShadeError::Target {
            target: name,
            format: target.format,
            cause: "must be a 2D view of one mip and one layer, in that format, that holds the viewport",
        },
        None => ShadeError::Refused(error.to_string()),
    }
}

fn bind(recorder: &Recorder, target: Target, format: &'static str) {
    let binding = Binding::Output0;
    let kind = SlotKind::StorageTexture { format, access: Access::Write, array: false };
    let stages = wgpu::ShaderStages::COMPUTE;
    let layout = Layout::new(&recorder.gpu.device, &[Slot { binding, kind }], stages);
    recorder.with_group(&layout, &[(binding, target.view.into())], |_| ());
}

fn attach(recorder: &mut Recorder, target: Target, route: &Route) {
    let mut pass = match target.format.has_depth_aspect() {
        true => recorder.render_pass("trial", &[], Some(target.depth_attachment())),
        false => recorder.render_pass("trial", &[Some(target.color_attachment(None))], None),
    };
    route.set_viewport(&mut pass);
}
