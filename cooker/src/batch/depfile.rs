//! The dependencies of `manifest.json`, in the syntax that Make and Ninja share.

use super::discover::absolute;
use super::{Error, Summary, config, replace};
use crate::import::{self, Stamp};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use vgeo_format::Manifest;

/// A file that never exists, so that the build tool runs the cooker again.
const RUN_AGAIN: &str = "vgeo-cook-must-run-again";
/// The dates of files lag the clock by up to this much.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// The `cooked` files count as dependencies too, so that deleting one is noticed.
pub(super) fn write(
    path: &Path,
    output: &Path,
    summary: &Summary,
    cooked: &[PathBuf],
    started: SystemTime,
) -> Result<(), Error> {
    let manifest = output.join(Manifest::FILE_NAME);
    let target = escape(&manifest).ok_or_else(|| {
        Error::Usage(format!("a depfile cannot name {}; choose a plainer -o", manifest.display()))
    })?;
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).map_err(Error::at(folder))?;
    // Ninja runs a command again if one of its dependencies is newer than the command's start.
    let dates =
        summary.dependencies.iter().filter(|path| path.is_file()).filter_map(|path| modified(path));
    let newest_input = dates.max().unwrap_or(started).min(started);
    for file in
        cooked.iter().filter(|file| modified(file).is_some_and(|date| date >= started - CLOCK_TICK))
    {
        set_modified(file, newest_input)?;
    }

    let here = std::env::current_dir().unwrap_or_default();
    let mut names: Vec<_> = (summary.dependencies.iter().chain(cooked))
        .map(|path| escape(path.strip_prefix(&here).unwrap_or(path)))
        .collect();
    // After a failure the manifest is new, which Make would take for success.
    names.extend((names.contains(&None) || !summary.is_ok()).then(|| Some(RUN_AGAIN.into())));
    let save = |names: &[Option<String>]| {
        replace::with_text(path, &rules(&target, names), folder).map_err(Error::at(path))
    };
    save(&names)?;
    // The tools compare dates, so even an unchanged manifest must now be the newest. That hides
    // whatever was saved during the build.
    set_modified(&manifest, SystemTime::now())?;
    let output = absolute(output).map_err(Error::at(output))?;
    if summary.dependencies.iter().any(|path| has_changed(path, started, &output)) {
        names.push(Some(RUN_AGAIN.into()));
        save(&names)?;
    }
    Ok(())
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn set_modified(path: &Path, date: SystemTime) -> Result<(), Error> {
    let file = File::options().write(true).open(path);
    file.and_then(|file| file.set_modified(date)).map_err(Error::at(path))
}

/// A folder has changed if it gained something that a build may read, and not by the build's output.
fn has_changed(path: &Path, since: SystemTime, output: &Path) -> bool {
    let is_newer = |path: &Path| {
        let dates = [path.metadata(), path.symlink_metadata()];
        dates.iter().flatten().any(|file| Stamp::last_change(file) > since)
    };
    let may_be_read = |entry: &Path| match entry.is_dir() {
        true => !output.starts_with(entry),
        false => import::may_be_read(entry) || entry.ends_with(config::FILE_NAME),
    };
    let has_news = |entries: std::fs::ReadDir| {
        let shown =
            entries.flatten().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        shown.map(|entry| entry.path()).any(|entry| may_be_read(&entry) && is_newer(&entry))
    };
    is_newer(path) && path.read_dir().map_or(true, has_news)
}

fn rules(target: &str, names: &[Option<String>]) -> String {
    let mut text = format!("{target}:");
    text.extend(names.iter().flatten().map(|name| format!(" \\\n  {name}")));
    // An empty rule for each lets it be deleted.
    text.extend(names.iter().flatten().map(|name| format!("\n{name}:")));
    text.push('\n');
    text
}

/// `None` if Make or Ninja would read any spelling of the path as something else.
fn escape(path: &Path) -> Option<String> {
    let text = Some(path.to_str()?).filter(|text| !text.is_empty()).unwrap_or(".");
    if text.starts_with('~') || text.ends_with([')', ':', ' ']) {
        return None;
    }
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            _ if std::path::is_separator(character) => escaped.push('/'),
            ' ' | '#' | ':' => escaped.extend(['\\', character]),
            '$' => escaped.push_str("$$"),
            '+' | ',' | '_' | '.' | '~' | '-' | '@' | '!' | '(' | ')' | '{' | '}' => {
                escaped.push(character)
            }
            _ if character.is_ascii_alphanumeric() || !character.is_ascii() => {
                escaped.push(character)
            }
            _ => return None,
        }
    }
    Some(escaped)
}
