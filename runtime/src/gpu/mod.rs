//! The host's device, and the one way in which the rest of the runtime uses it: kernels, bind
//! groups, memory, readback and timing.

mod backlog;
mod binding;
mod device;
mod memory;
mod pipeline;
mod readback;
mod recorder;
mod stage;
mod timing;
mod version;

pub use backlog::Warming;
pub(crate) use backlog::{Deferred, Spawn};
pub(crate) use binding::{Bind, Layout, Resource, storage_format_name};
pub(crate) use device::Capabilities;
pub use device::{wanted_features, wanted_limits};
pub(crate) use memory::{OutOfMemory, STORAGE, TextureShape};
pub(crate) use pipeline::{Compiler, Compute, Kernel, Render, RenderState, Variants};
pub(crate) use readback::{Readback, Readbacks, Receipt};
pub(crate) use recorder::Recorder;
pub(crate) use stage::Stage;
pub(crate) use timing::section;
pub use timing::{FrameTimes, PassTime, Timestamps};
pub(crate) use version::{is_srgb, texture_2d, tlas_instance};
pub(crate) use vgeo_shaders::{Binding, Features, wgsl};

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

/// A handle to the device, with what one renderer keeps for it.
#[derive(Clone)]
pub(crate) struct Gpu(Arc<Shared>);

pub(crate) struct Shared {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub limits: wgpu::Limits,
    pub capabilities: Capabilities,
    pub compiler: Compiler,
    /// Marks the renderer's handles and views, so that no other takes them for its own.
    pub id: RendererId,
    frame: AtomicU64,
    stages: stage::Stages,
    bind_groups: Mutex<binding::BindGroups>,
    timer: Mutex<timing::Timer>,
}

/// Never given out twice in a process. The default is no renderer's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct RendererId(u32);

impl std::ops::Deref for Gpu {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Gpu {
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        cache: Option<&wgpu::PipelineCache>,
    ) -> Self {
        static RENDERERS: AtomicU32 = AtomicU32::new(1);
        Self(Arc::new(Shared {
            device: device.clone(),
            queue: queue.clone(),
            limits: device.limits(),
            capabilities: Capabilities::of(device),
            compiler: Compiler::new(device, cache),
            id: RendererId(RENDERERS.fetch_add(1, Ordering::Relaxed)),
            frame: AtomicU64::new(0),
            stages: stage::Stages::new(device),
            bind_groups: Mutex::default(),
            timer: Mutex::new(timing::Timer::new(device, queue)),
        }))
    }

    #[cfg(test)]
    pub fn capabilities_mut(&mut self) -> &mut Capabilities {
        &mut Arc::get_mut(&mut self.0).unwrap().capabilities
    }

    /// How many frames have begun.
    pub fn frame(&self) -> u64 {
        self.frame.load(Ordering::Relaxed)
    }

    /// Shows `observe` the times of the earlier frames that have come back.
    pub fn begin_frame(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        observe: impl FnMut(&FrameTimes),
    ) {
        let frame = self.frame.fetch_add(1, Ordering::Relaxed) + 1;
        lock(&self.bind_groups).begin_frame(frame);
        self.timer().begin_frame(self, encoder, observe);
    }

    pub fn timer(&self) -> MutexGuard<'_, timing::Timer> {
        lock(&self.timer)
    }
}

/// Runs `work`, and returns the gravest error that it caused, which the host's handler then does
/// not see. Only a native device answers in time, so a browser's errors are left to that handler.
pub(crate) fn catch<T>(
    device: &wgpu::Device,
    work: impl FnOnce() -> T,
) -> (T, Option<wgpu::Error>) {
    use wgpu::ErrorFilter::*;
    if cfg!(target_family = "wasm") {
        return (work(), None);
    }
    let scopes = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
    let value = work();
    let errors = scopes.into_iter().rev().map(|scope| now(scope.pop()).flatten());
    (value, errors.fold(None, Option::or))
}

/// The value of a future that is ready at once.
pub(crate) fn now<T>(future: impl Future<Output = T>) -> Option<T> {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
