//! Putting a finished file in the place of another, all at once.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;
use tempfile::NamedTempFile;

/// The extension of a file that is being written.
pub(super) const PARTIAL: &str = "partial";
/// Pauses double from a millisecond, to about eight seconds in all.
const RETRIES: u32 = 13;

/// A file to fill and then [`persist`]. It is removed if it is dropped.
pub(super) fn partial_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    // Unlike tempfile's own, this file is as readable to others as the user's umask allows.
    let suffix = format!(".{PARTIAL}");
    tempfile::Builder::new().suffix(&suffix).make_in(folder, |path| File::create_new(path))
}

/// Gives `path` this text. A file that has it already keeps its date.
pub(super) fn with_text(path: &Path, text: &str, scratch_folder: &Path) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    let mut file = partial_file_in(scratch_folder)?;
    file.as_file_mut().write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    persist(file, path)
}

/// Renames `file` to `path`.
///
/// On Windows, tempfile's own `persist` is denied while anyone has the old file open. The standard
/// library's rename is not, if they share it as Rust programs do. Others, such as virus scanners
/// and editors, hold it for a moment and are waited for.
pub(super) fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    let mut partial = file.into_temp_path();
    let is_held = |cause: &io::Error| {
        const ACCESS_DENIED: i32 = 5;
        const SHARING_VIOLATION: i32 = 32;
        cfg!(windows) && matches!(cause.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION))
    };
    retry(|| fs::rename(&partial, path), is_held, std::thread::sleep)?;
    partial.disable_cleanup(true);
    Ok(())
}

fn retry(
    mut attempt: impl FnMut() -> io::Result<()>,
    may_pass: impl Fn(&io::Error) -> bool,
    mut pause: impl FnMut(Duration),
) -> io::Result<()> {
    for round in 0..RETRIES {
        match attempt() {
            Err(cause) if may_pass(&cause) => pause(Duration::from_millis(1 << round)),
            result => return result,
        }
    }
    attempt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::ErrorKind::{NotFound, PermissionDenied};

    #[test]
    fn a_held_file_is_waited_for_but_not_for_ever() {
        let run = |failure: io::ErrorKind, failures: usize| {
            let (mut answers, mut waited) =
                (std::iter::repeat_n(failure, failures), Duration::ZERO);
            let attempt = || answers.next().map_or(Ok(()), |kind| Err(kind.into()));
            let result =
                retry(attempt, |cause| cause.kind() == PermissionDenied, |time| waited += time);
            (result.is_ok(), waited.as_millis())
        };
        assert_eq!(run(PermissionDenied, 3), (true, 7));
        assert_eq!(run(PermissionDenied, 100), (false, 8191));
        assert_eq!(run(NotFound, 1), (false, 0));
    }

    #[test]
    fn a_reader_of_the_old_file_keeps_it_and_does_not_stop_the_new() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("manifest.json");
        fs::write(&path, "old").unwrap();
        let open = File::open(&path).unwrap();
        with_text(&path, "new", folder.path()).unwrap();
        assert_eq!(io::read_to_string(open).unwrap(), "old");
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
