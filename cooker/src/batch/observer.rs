//! Following and cancelling a build.

use super::Outcome;
use crate::Stage;

/// Watches a build. It is called from any of the build's threads; `()` ignores everything.
///
/// An editor that shows progress and has a Cancel button:
///
/// ```
/// use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
/// use vgeo_cook::batch::{self, Observer, Options, Progress};
///
/// #[derive(Default)]
/// struct ImportDialog {
///     percent: AtomicU32,
///     cancel_pressed: AtomicBool,
/// }
///
/// impl Observer for ImportDialog {
///     fn progress(&self, progress: Progress) {
///         self.percent.fetch_max((progress.build * 100.0) as u32, Relaxed);
///     }
///     fn is_cancelled(&self) -> bool {
///         self.cancel_pressed.load(Relaxed)
///     }
/// }
///
/// # let project = tempfile::tempdir()?;
/// # let (sail, output) = (project.path().join("sail.obj"), project.path().join("cache"));
/// # std::fs::write(&sail, "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")?;
/// let options = Options { inputs: vec![sail], output, ..Options::default() };
/// let dialog = ImportDialog { cancel_pressed: true.into(), ..Default::default() };
/// assert!(matches!(batch::build(&options, &dialog), Err(batch::Error::Cancelled)));
///
/// let dialog = ImportDialog::default();
/// assert!(batch::build(&options, &dialog)?.is_ok());
/// assert_eq!(dialog.percent.into_inner(), 100);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Observer: Sync {
    /// An asset that is being cooked has advanced.
    fn progress(&self, _progress: Progress) {}

    /// An asset is cooked, was found in the cache, or failed.
    fn finished(&self, _outcome: &Outcome) {}

    /// Something is amiss that fails no asset.
    fn warn(&self, _message: &str) {}

    /// Polled often; once it is true the build ends with [`Error::Cancelled`](super::Error).
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl Observer for () {}

/// How far one asset and the whole build have come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The asset's name.
    pub source: &'a str,
    /// What is being done to it.
    pub stage: Stage,
    /// The part of its work that is done, from 0 to 1.
    pub asset: f32,
    /// The same for all the assets that need cooking, weighted by their size.
    pub build: f32,
}
