//! The pipelines that have been made and not yet compiled, and their compiling ahead of need.

use super::{Features, catch, lock};
use std::pin::Pin;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::task::{Context, Poll, Waker};

/// Runs a chore away from the frame, or drops it with the renderer.
pub(crate) type Spawn = Arc<dyn Fn(Box<dyn FnOnce() + Send>) + Send + Sync>;

trait Compile: Send + Sync {
    fn compile(&self);
    fn is_compiled(&self) -> bool;
}

struct Cell<T> {
    pipeline: LazyLock<T, Box<dyn FnOnce() -> T + Send>>,
    backlog: Arc<Backlog>,
}

impl<T: Send + Sync> Compile for Cell<T> {
    /// One that a host's target has made invalid is refused when a call rehearses it.
    fn compile(&self) {
        if let (_, Some(error)) = catch(&self.backlog.device, || LazyLock::force(&self.pipeline)) {
            tracing::warn!("{error}");
        }
    }

    fn is_compiled(&self) -> bool {
        LazyLock::get(&self.pipeline).is_some()
    }
}

/// A pipeline that the first thread to want it compiles. Any other waits for that one.
pub(crate) struct Deferred<T>(Arc<Cell<T>>);

impl<T> Clone for Deferred<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deferred<T> {
    pub fn get(&self) -> &T {
        LazyLock::get(&self.0.pipeline).unwrap_or_else(|| {
            self.0.backlog.stalls.fetch_add(1, SeqCst);
            &self.0.pipeline
        })
    }
}

/// Which variant of its shader a pipeline is, among the features that the shader knows.
#[derive(Clone, Copy)]
pub(super) struct Variant {
    pub enabled: Features,
    pub known: Features,
}

struct Entry {
    pipeline: Weak<dyn Compile>,
    /// `None` for one that was made for a call, and so is wanted first.
    variant: Option<Variant>,
    is_claimed: bool,
}

impl Entry {
    /// Lower for one that is needed sooner, and `None` if no view of the usual kinds needs it.
    /// `kinds` has the features of each, the commonest first.
    fn rank(&self, kinds: &[Features]) -> Option<u32> {
        let Some(Variant { enabled, known }) = self.variant else { return Some(0) };
        // The other features come and go with the scene and the calls.
        let fixed = Features::POOL_TEXTURE
            | Features::ATOMIC64
            | Features::OVERDRAW
            | Features::SHADOW_PAGES;
        let kind = kinds.iter().position(|&kind| enabled & fixed == kind & known)?;
        Some(1 + 2 * kind as u32 + u32::from(enabled & fixed != enabled))
    }
}

pub(crate) struct Backlog {
    device: wgpu::Device,
    entries: Mutex<Vec<Entry>>,
    /// The chores that are working through it.
    workers: AtomicUsize,
    stalls: AtomicU32,
}

impl Backlog {
    pub(super) fn new(device: &wgpu::Device) -> Arc<Self> {
        let (entries, workers, stalls) = Default::default();
        Arc::new(Self { device: device.clone(), entries, workers, stalls })
    }

    pub(super) fn add<T: Send + Sync + 'static>(
        self: &Arc<Self>,
        variant: Option<Variant>,
        compile: impl FnOnce() -> T + Send + 'static,
    ) -> Deferred<T> {
        let cell = Arc::new(Cell {
            pipeline: LazyLock::new(Box::new(compile) as _),
            backlog: self.clone(),
        });
        self.add_again(variant, &Deferred(cell))
    }

    /// For a pipeline that serves another variant as well.
    pub(super) fn add_again<T: Send + Sync + 'static>(
        &self,
        variant: Option<Variant>,
        pipeline: &Deferred<T>,
    ) -> Deferred<T> {
        let mut entries = lock(&self.entries);
        entries.retain(|entry| entry.pipeline.strong_count() > 0);
        entries.push(Entry {
            pipeline: Arc::downgrade(&pipeline.0) as _,
            variant,
            is_claimed: false,
        });
        pipeline.clone()
    }

    /// The pipelines that a call had to compile, or wait for.
    pub fn stalls(&self) -> u32 {
        self.stalls.load(SeqCst)
    }

    #[cfg(test)]
    pub fn is_idle(&self) -> bool {
        lock(&self.entries).is_empty()
    }

    /// Keeps up to `most` chores at work on it, so that the executor has room for loading too.
    pub fn work_through(self: &Arc<Self>, kinds: [Features; 2], most: usize, spawn: &Spawn) {
        while self.workers.load(SeqCst) < most
            && let Some(pipeline) = self.claim(&kinds)
        {
            self.workers.fetch_add(1, SeqCst);
            let (backlog, again) = (self.clone(), spawn.clone());
            spawn(Box::new(move || {
                pipeline.compile();
                backlog.workers.fetch_sub(1, SeqCst);
                backlog.work_through(kinds, most, &again);
            }));
        }
    }

    /// Starts on all of it at once. Without threads, the result does the work when it is polled.
    pub fn warm_up(&self, kinds: [Features; 2], spawn: &Spawn, has_threads: bool) -> Warming {
        let pipelines =
            Vec::from_iter(self.wanted(&kinds).iter().filter_map(|it| it.pipeline.upgrade()));
        let signal = Arc::new(Signal { left: pipelines.len().into(), waker: Mutex::default() });
        for pipeline in &pipelines {
            let (pipeline, done) = (pipeline.clone(), Done(signal.clone()));
            spawn(Box::new(move || {
                pipeline.compile();
                drop(done);
            }));
        }
        Warming { pipelines, signal, has_threads }
    }

    fn claim(&self, kinds: &[Features]) -> Option<Arc<dyn Compile>> {
        let mut entries = self.wanted(kinds);
        let unclaimed = entries.iter_mut().filter(|entry| !entry.is_claimed);
        let entry = unclaimed.min_by_key(|entry| entry.rank(kinds))?;
        entry.is_claimed = true;
        entry.pipeline.upgrade()
    }

    /// Forgets those that are compiled, gone, or of no use to `kinds`.
    fn wanted(&self, kinds: &[Features]) -> std::sync::MutexGuard<'_, Vec<Entry>> {
        let mut entries = lock(&self.entries);
        let is_due = |entry: &Entry| entry.pipeline.upgrade().is_some_and(|it| !it.is_compiled());
        entries.retain(|entry| entry.rank(kinds).is_some() && is_due(entry));
        entries
    }
}

struct Signal {
    /// The chores that have been neither run nor dropped.
    left: AtomicUsize,
    waker: Mutex<Option<Waker>>,
}

struct Done(Arc<Signal>);

impl Drop for Done {
    fn drop(&mut self) {
        if self.0.left.fetch_sub(1, SeqCst) == 1 {
            let waker = lock(&self.0.waker).take();
            waker.into_iter().for_each(Waker::wake);
        }
    }
}

/// Pipelines on their way, from [`Renderer::warm_up`](crate::Renderer::warm_up). Await it, or ask it
/// in each frame of a loading screen. The work goes on if it is dropped.
pub struct Warming {
    pipelines: Vec<Arc<dyn Compile>>,
    signal: Arc<Signal>,
    has_threads: bool,
}

impl Warming {
    /// From 0 to 1.
    pub fn progress(&self) -> f32 {
        let compiled = self.pipelines.iter().filter(|it| it.is_compiled()).count();
        if self.is_done() { 1.0 } else { compiled as f32 / self.pipelines.len() as f32 }
    }

    /// Whether all are compiled, or the renderer is gone.
    pub fn is_done(&self) -> bool {
        self.signal.left.load(SeqCst) == 0 || self.pipelines.iter().all(|it| it.is_compiled())
    }
}

impl Future for Warming {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        *lock(&self.signal.waker) = Some(context.waker().clone());
        if self.is_done() {
            return Poll::Ready(());
        }
        if !self.has_threads {
            self.pipelines
                .iter()
                .find(|it| !it.is_compiled())
                .into_iter()
                .for_each(|it| it.compile());
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

impl std::fmt::Debug for Warming {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Warming").field("progress", &self.progress()).finish()
    }
}
