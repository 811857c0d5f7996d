//! The dependencies of `manifest.json`, in the syntax that Make and Ninja share.

use super::{Error, Summary, cache};
use std::fs::File;
use std::path::Path;
use std::time::SystemTime;
use vgeo_format::Manifest;

/// A file that never exists, so that the build tool runs the cooker again.
const RUN_AGAIN: &str = "vgeo-cook-must-run-again";

pub(super) fn write(path: &Path, output: &Path, summary: &Summary) -> Result<(), Error> {
    let manifest = output.join(Manifest::FILE_NAME);
    let target = escape(&manifest).ok_or_else(|| {
        Error::Usage(format!("a depfile cannot name {}; choose a plainer -o", manifest.display()))
    })?;
    let here = std::env::current_dir().unwrap_or_default();
    let mut names: Vec<_> = (summary.dependencies.iter())
        .map(|path| escape(path.strip_prefix(&here).unwrap_or(path)))
        .collect();
    // After a failure the manifest is new, which Make would take for success.
    let must_run_again = names.contains(&None) || !summary.is_ok();
    names.push(must_run_again.then(|| RUN_AGAIN.into()));

    let mut text = format!("{target}:");
    text.extend(names.iter().flatten().map(|name| format!(" \\\n  {name}")));
    // An empty rule for each lets it be deleted.
    text.extend(names.iter().flatten().map(|name| format!("\n{name}:")));
    text.push('\n');

    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).map_err(Error::at(folder))?;
    cache::replace(path, &text, folder).map_err(Error::at(path))?;
    // The tools compare dates, so even an unchanged manifest must now be the newest.
    let touched = File::options().write(true).open(&manifest);
    touched.and_then(|file| file.set_modified(SystemTime::now())).map_err(Error::at(&manifest))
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
