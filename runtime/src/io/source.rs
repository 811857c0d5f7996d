//! Where bytes come from: a source that blocks, or one that answers later.

use super::polled::PolledReads;
use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, mpsc};
use vgeo_format::PageSource;

/// The bytes of one `.vgeo` file, from something that is asked now and answers later, such as a
/// network or a host's own asset system. Unlike a [`PageSource`] it takes up no thread meanwhile.
///
/// ```
/// use std::{ops::Range, sync::mpsc};
/// use vgeo::asset::{AsyncSource, Reply};
///
/// /// Hands each request to the host's own I/O, which calls `Reply::send` when it has the bytes.
/// struct Mailbox(mpsc::Sender<(Range<u64>, Reply)>);
///
/// impl AsyncSource for Mailbox {
///     fn request(&self, range: Range<u64>, reply: Reply) {
///         let _ = self.0.send((range, reply));
///     }
/// }
/// ```
pub trait AsyncSource: Send + Sync + 'static {
    /// Starts a read, and returns without waiting for it. The range may pass the end of the file.
    fn request(&self, range: Range<u64>, reply: Reply);

    /// How many requests may be unanswered at once.
    fn requests_at_once(&self) -> usize {
        8
    }
}

/// Takes the answer to one [`AsyncSource::request`], on any thread. Dropping it fails the read.
pub struct Reply(Option<Deliver>);

type Deliver = Box<dyn FnOnce(io::Result<Vec<u8>>) + Send + Sync>;

impl Reply {
    /// A reply that calls `deliver` exactly once, for testing or wrapping a source.
    pub fn new(deliver: impl FnOnce(io::Result<Vec<u8>>) + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(deliver)))
    }

    /// Gives all that the file has of the range. A read that fails is tried again.
    pub fn send(mut self, bytes: io::Result<Vec<u8>>) {
        if let Some(deliver) = self.0.take() {
            deliver(bytes);
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if let Some(deliver) = self.0.take() {
            deliver(Err(io::Error::other("the source dropped a request")));
        }
    }
}

impl std::fmt::Debug for Reply {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reply").finish_non_exhaustive()
    }
}

/// One file of either kind.
#[derive(Clone)]
pub(crate) struct Source(Arc<Shared>);

struct Shared {
    serial: u64,
    kind: Kind,
    size: OnceLock<u64>,
    is_stalled: AtomicBool,
    polled: PolledReads,
}

enum Kind {
    Blocking(Box<dyn PageSource>),
    /// With its requests at once.
    Async(Box<dyn AsyncSource>, usize),
}

impl Source {
    pub fn blocking(source: impl PageSource) -> Self {
        Self::new(Kind::Blocking(Box::new(source)))
    }

    pub fn answering_later(source: impl AsyncSource) -> Self {
        let at_once = source.requests_at_once().max(1);
        Self::new(Kind::Async(Box::new(source), at_once))
    }

    fn new(kind: Kind) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let (size, is_stalled, polled) = Default::default();
        let serial = SERIALS.fetch_add(1, Relaxed);
        Self(Arc::new(Shared { serial, kind, size, is_stalled, polled }))
    }

    /// The file's length, once a read has shown it.
    pub fn size(&self) -> Option<u64> {
        self.0.size.get().copied()
    }

    /// Whether so many of its reads hang that no other can start. Loads would only take up the
    /// budget that other files could use.
    pub fn is_stalled(&self) -> bool {
        self.0.is_stalled.load(Relaxed)
    }

    /// Drops what reads past the queue have kept, which may be of an earlier file.
    pub fn forget_reads(&self) {
        self.0.polled.clear();
    }

    pub(super) fn set_stalled(&self, is_stalled: bool) {
        self.0.is_stalled.store(is_stalled, Relaxed);
    }

    pub(super) fn serial(&self) -> u64 {
        self.0.serial
    }

    /// `None` if each read takes a thread.
    pub(super) fn requests_at_once(&self) -> Option<usize> {
        match &self.0.kind {
            Kind::Blocking(_) => None,
            Kind::Async(_, at_once) => Some(*at_once),
        }
    }

    /// The reply comes before this returns if the source blocks.
    pub(super) fn request(&self, range: Range<u64>, reply: Reply) {
        match &self.0.kind {
            Kind::Blocking(source) => {
                let read = catch_unwind(AssertUnwindSafe(|| self.read_now(&**source, range)));
                reply.send(read.unwrap_or_else(|_| Err(io::Error::other("the source panicked"))));
            }
            // A panic drops the reply, which fails the read.
            Kind::Async(source, _) => {
                drop(catch_unwind(AssertUnwindSafe(|| source.request(range, reply))))
            }
        }
    }

    fn read_now(&self, source: &dyn PageSource, range: Range<u64>) -> io::Result<Vec<u8>> {
        let end = range.end.min(*self.0.size.get_or_init(|| source.size()));
        let length = usize::try_from(end.saturating_sub(range.start)).map_err(io::Error::other)?;
        let bytes = source.read(range.start, length)?;
        if bytes.len() != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(bytes.into_owned())
    }

    /// Reads on this thread, past the queue. A browser cannot wait, so there the read fails with
    /// `WouldBlock` until the bytes have come.
    pub fn read_blocking(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        if cfg!(target_family = "wasm") && self.requests_at_once().is_some() {
            return self.0.polled.read(range.clone(), |reply| self.request(range, reply));
        }
        let (sender, answer) = mpsc::channel();
        self.request(range, Reply::new(move |bytes| drop(sender.send(bytes))));
        answer.recv().map_err(io::Error::other)?
    }

    /// For a [`Reader`](vgeo_format::Reader) of a file of this length.
    pub fn to_page_source(&self, size: u64) -> impl PageSource + use<> {
        Waiting(self.clone(), size)
    }
}

pub(super) fn cannot_wait() -> io::Error {
    io::Error::new(io::ErrorKind::WouldBlock, "a browser's thread cannot wait for a read")
}

struct Waiting(Source, u64);

impl PageSource for Waiting {
    fn size(&self) -> u64 {
        self.1
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Cow<'_, [u8]>> {
        self.0.read_blocking(offset..offset + length as u64).map(Cow::Owned)
    }
}
