//! Building again whenever an input changes.

use super::discover::absolute;
use super::{Error, Observer, Options, Summary, build, config};
use crate::import::{self, Kind};
use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

/// An export writes several files, each in pieces: the build waits for this much quiet.
const QUIET: Duration = Duration::from_millis(250);
/// Systems follow no longer chain of links.
const MAX_LINKS: usize = 40;
const CANCEL_POLL: Duration = Duration::from_millis(50);

/// Builds now and after every change, until the observer cancels.
///
/// `built` gets the result of each build. Even a mistake in `vgeo.toml` does not end the watch.
pub fn watch(
    options: &Options,
    observer: &dyn Observer,
    mut built: impl FnMut(Result<Summary, Error>),
) -> Result<(), Error> {
    let mut changes = Changes::of(options)?;
    loop {
        let result = build(options, observer);
        let watches_more = match &result {
            Err(Error::Cancelled) => return Ok(()),
            Err(Error::Usage(cause)) => return Err(Error::Usage(cause.clone())),
            Ok(summary) => changes.depend_on(&summary.dependencies)?,
            Err(Error::Config { path, .. }) => changes.depend_on(std::slice::from_ref(path))?,
            Err(_) => false,
        };
        built(result);
        // A folder that was not watched during the build may have changed unseen.
        if !watches_more && !changes.wait(observer) {
            return Ok(());
        }
    }
}

struct Changes {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    inputs: Vec<PathBuf>,
    output: PathBuf,
    /// Folders that are watched with all below them.
    trees: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
    /// With the links in their folders resolved.
    dependencies: BTreeSet<PathBuf>,
}

impl Changes {
    fn of(options: &Options) -> Result<Self, Error> {
        let (sender, events) = channel();
        // Reads are left out, or each build would start the next.
        let writes = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(sender, writes).map_err(cannot_watch)?;
        let locate = |path: &PathBuf| absolute(path).map_err(Error::at(path));
        let inputs = options.inputs.iter().map(locate).collect::<Result<_, _>>()?;
        let output = locate(&options.output)?;
        let (trees, folders, dependencies) = Default::default();
        let mut changes = Self { watcher, events, inputs, output, trees, folders, dependencies };
        changes.depend_on(&[])?;
        Ok(changes)
    }

    /// Watches these paths and the inputs, and says whether that took a new watch.
    fn depend_on(&mut self, paths: &[PathBuf]) -> Result<bool, Error> {
        let watched_before = self.trees.len() + self.folders.len();
        for input in self.inputs.iter().filter(|input| input.is_dir()) {
            if self.trees.insert(input.clone()) {
                self.watcher.watch(input, RecursiveMode::Recursive).map_err(cannot_watch)?;
            }
        }
        self.dependencies.extend(self.inputs.iter().chain(paths).flat_map(|path| real_paths(path)));
        // A folder must not be watched under two names, and a tree's watch follows links.
        let searched = paths
            .iter()
            .filter(|path| self.trees.iter().any(|tree| path.starts_with(tree)) && path.is_dir());
        let covered: BTreeSet<_> =
            searched.chain(&self.trees).flat_map(|path| path.canonicalize()).collect();
        // Programs save by renaming over a file, which only a watch on its folder outlives. A folder
        // that is itself a dependency may gain a file that is missing.
        for folder in self.dependencies.iter().flat_map(|path| path.ancestors().take(2)) {
            let is_watched = folder.ancestors().any(|above| covered.contains(above));
            if !is_watched
                && !folder.is_symlink()
                && folder.is_dir()
                && self.folders.insert(folder.into())
            {
                self.watcher.watch(folder, RecursiveMode::NonRecursive).map_err(cannot_watch)?;
            }
        }
        Ok(self.trees.len() + self.folders.len() > watched_before)
    }

    /// Waits for a change and the quiet after it. False means that the observer cancelled.
    fn wait(&mut self, observer: &dyn Observer) -> bool {
        let mut last_change: Option<Instant> = None;
        while last_change.is_none_or(|time| time.elapsed() < QUIET) {
            if observer.is_cancelled() {
                return false;
            }
            let changed = match self.events.recv_timeout(CANCEL_POLL) {
                Ok(Ok(event)) => {
                    // A folder that was deleted or swapped for another has lost its watch.
                    for path in &event.paths {
                        self.trees.remove(path);
                        self.folders.remove(path);
                    }
                    // A stream of screenshots or renders must not hold a build off.
                    let is_referable = |path: &PathBuf| {
                        import::may_be_read(path) && import::kind(path) == Kind::NotAModel
                    };
                    if event.paths.iter().any(is_referable) {
                        last_change.get_or_insert_with(Instant::now);
                    }
                    event.need_rescan() || event.paths.iter().any(|path| self.matters(path))
                }
                Ok(Err(_events_were_lost)) => true,
                Err(_timeout) => false,
            };
            last_change = changed.then(Instant::now).or(last_change);
        }
        true
    }

    fn matters(&self, path: &Path) -> bool {
        let is_input = self.inputs.iter().any(|input| path.starts_with(input));
        real_paths(path).take(1).chain([path.into()]).any(|path| self.dependencies.contains(&path))
            || path.ends_with(config::FILE_NAME)
            || is_input && import::kind(path) != Kind::NotAModel
            || is_input && path.is_dir() && !path.starts_with(&self.output)
    }
}

/// The file that a link leads to, and each link on the way, with the links in their folders resolved.
fn real_paths(path: &Path) -> impl Iterator<Item = PathBuf> {
    let in_real_folder =
        |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let target = move |link: &PathBuf| in_real_folder(&link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(in_real_folder(path), target).take(MAX_LINKS)
}

fn cannot_watch(cause: notify::Error) -> Error {
    Error::Watch(cause.to_string())
}
