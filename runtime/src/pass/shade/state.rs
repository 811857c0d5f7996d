//! What shading keeps for a view, and the resources of one call.

use super::gbuffer::Jitters;
use super::route::Route;
use super::settings::{Settings, SettingsBuffers};
use super::trial::Trials;
use super::{Picture, ShadeError};
use crate::Error;
use crate::gpu::{Bind, Binding, Gpu, OutOfMemory, Resource, TextureShape};
use glam::UVec2;
use smallvec::SmallVec;
use vgeo_shaders::shading::Sink;
use wgpu::{TextureFormat, TextureUsages, TextureView};

/// What is unused for this many of its view's frames is freed. A host may cycle through a few targets.
const FRAMES_KEPT: u64 = 4;

/// Values that are made on demand, and kept while they are used.
pub(super) struct Recent<K, V> {
    entries: Vec<(K, V, u64)>,
    frames: u64,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { entries: Vec::new(), frames: 0 }
    }
}

impl<K: PartialEq, V: Clone> Recent<K, V> {
    pub fn begin_frame(&mut self) {
        self.frames += 1;
        self.entries.retain(|entry| entry.2 + FRAMES_KEPT >= self.frames);
    }

    pub fn get_or_try<E>(&mut self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        if let Some((_, value, used)) = self.entries.iter_mut().find(|entry| entry.0 == key) {
            *used = self.frames;
            return Ok(value.clone());
        }
        let value = make()?;
        self.entries.push((key, value.clone(), self.frames));
        Ok(value)
    }
}

#[derive(Default)]
pub(crate) struct ShadeState {
    pub(super) trials: Trials,
    pub(super) jitters: Jitters,
    settings: SettingsBuffers,
    scratch: Recent<Scratch, TextureView>,
    /// The frame and size of the last picture that was shaded.
    last: (u64, UVec2),
}

/// A texture that kernels write, and later passes read.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Scratch(Binding, TextureShape);

impl Scratch {
    pub fn new(binding: Binding, format: TextureFormat, size: UVec2) -> Self {
        let usage = TextureUsages::STORAGE_BINDING | TextureUsages::TEXTURE_BINDING;
        Self(binding, TextureShape { format, size, layers: None, usage })
    }

    pub fn layered(binding: Binding, format: TextureFormat, size: UVec2, layers: u32) -> Self {
        Self(binding, TextureShape { layers: Some(layers), ..Self::new(binding, format, size).1 })
    }
}

/// What one call binds besides its frame's resources.
pub(super) struct Call {
    settings: wgpu::Buffer,
    textures: SmallVec<[(Binding, TextureView); 8]>,
}

impl Bind for Call {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        match binding {
            Binding::Settings => Some((&self.settings).into()),
            _ => self.textures.iter().find(|it| it.0 == binding).map(|it| (&it.1).into()),
        }
    }
}

impl ShadeState {
    pub(super) fn begin_call(
        &mut self,
        gpu: &Gpu,
        picture: &Picture,
        settings: &Settings,
        route: &Route,
        scratch: impl IntoIterator<Item = Scratch>,
    ) -> Result<Call, ShadeError> {
        let size = picture.camera.size;
        let last = std::mem::replace(&mut self.last, (picture.frame, size));
        if last.1 != size {
            self.scratch = Recent::default();
        }
        if last.0 != picture.frame {
            self.scratch.begin_frame();
            self.trials.begin_frame();
            self.settings.begin_frame();
        }

        let mut textures = SmallVec::new();
        for &(output, target, format) in &route.direct {
            textures.push((Sink::Direct { output, format }.binding(), target.view.clone()));
        }
        textures.extend(route.storage_depth.map(|depth| (Binding::HostDepth, depth.view.clone())));
        for wanted @ Scratch(binding, shape) in scratch {
            let view = (self.scratch.get_or_try(wanted, || gpu.try_texture("scratch", shape)))
                .map_err(|OutOfMemory| Error::OutOfMemory("a view's shading"))?;
            textures.push((binding, view));
        }
        Ok(Call { settings: self.settings.next(gpu, settings).clone(), textures })
    }
}
