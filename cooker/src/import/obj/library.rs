//! Finding the materials that an OBJ file names.

use std::collections::HashMap;

use super::mtl::{self, Definition};
use crate::WarningCode;
use crate::import::draft::{self, Draft, Job};
use crate::import::error::Result;
use crate::import::files::{Absence, Files, Purpose};
use crate::import::text;

/// The definitions of all of a file's libraries.
pub struct Library {
    pub definitions: Vec<Definition>,
    /// Whether there was a library to read, and no warning explains an undefined material yet.
    is_complete: bool,
    /// The libraries with nothing in them, as a failed export leaves them.
    blank: Vec<String>,
}

impl Library {
    /// Reads what the `mtllib` statements name, or else the library named like the source.
    pub fn open(statements: &[&str], job: &Job, files: &mut Files) -> Result<Self> {
        let mut library = Self { definitions: Vec::new(), is_complete: false, blank: Vec::new() };
        let mut missing = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for &statement in statements.iter().filter(|name| !name.is_empty() && seen.insert(**name)) {
            // One name with spaces is far more common than several names.
            let Err(absence) = library.read(statement, files)? else { continue };
            let names = separate_names(statement);
            if names.is_empty() {
                missing.push((statement, absence));
            }
            for name in names {
                missing.extend(library.read(name, files)?.err().map(|absence| (name, absence)));
            }
        }
        // A renamed model still names its old library.
        let mut instead = String::new();
        for name in [format!("{}.mtl", job.name), format!("{}.obj.mtl", job.name)] {
            if library.definitions.is_empty() && library.read(&name, files)?.is_ok() {
                instead = format!("; {name:?} is used in its place");
            }
        }
        let code = match library.definitions.is_empty() || instead.is_empty() {
            true => WarningCode::MissingMaterial,
            false => WarningCode::SubstituteFile,
        };
        for (name, absence) in &missing {
            job.warn(code, format!("material library (MTL) {name:?} {absence}{instead}"));
        }
        job.warn_of(code, "material libraries (MTL) are empty", &library.blank);
        library.is_complete &= missing.is_empty();
        Ok(library)
    }

    fn read(&mut self, name: &str, files: &mut Files) -> Result<Result<(), Absence>> {
        let source = match files.open(name, Purpose::MaterialLibrary)? {
            Ok(source) => source,
            Err(absence) => return Ok(Err(absence)),
        };
        self.is_complete = true;
        if text::lines(&source[text::start(&source)..]).next().is_none() {
            self.blank.push(name.into());
        }
        let path = files.path_of(name, Purpose::MaterialLibrary).unwrap_or_default();
        let folder = path[..path.rfind('/').map_or(0, |slash| slash + 1)].to_owned();
        // Most tools name a texture from the library's folder, and some from the model's.
        let locate = |file: String| {
            let is_absolute = file.starts_with(['/', '\\']) || file.contains(':');
            let beside = format!("{folder}{file}");
            let mut is_found = |name: &str| files.exists(name, Purpose::Texture).unwrap_or(true);
            let is_from_model =
                is_absolute || folder.is_empty() || (!is_found(&beside) && is_found(&file));
            if is_from_model { file } else { beside }
        };
        self.definitions.extend(mtl::read(source, locate)?);
        Ok(Ok(()))
    }

    /// Adds a material for each name, in order. An empty name is that of faces before any `usemtl`.
    pub fn add_materials(&self, names: &[&[u8]], draft: &mut Draft, job: &Job) {
        let loose = |name: &[u8]| {
            name.to_ascii_lowercase().into_iter().map(|byte| if byte <= b' ' { b'_' } else { byte })
        };
        let exactly: HashMap<_, _> =
            self.definitions.iter().map(|known| (&known.name[..], known)).collect();
        let loosely: HashMap<Vec<u8>, _> =
            self.definitions.iter().map(|known| (loose(&known.name).collect(), known)).collect();
        let mut undefined = Vec::new();
        for &name in names {
            let definition = match (names, &self.definitions[..]) {
                // Some scanners write one material and never say to use it.
                ([[]], [only]) => Some(only),
                _ => exactly
                    .get(name)
                    .or_else(|| loosely.get(&loose(name).collect::<Vec<_>>()))
                    .copied(),
            };
            if let Some(definition) = definition {
                definition.add_to(draft);
                continue;
            }
            draft.scene.materials.push(draft::two_sided_material(&text::to_string(name)));
            let stands_for_none = ["", "none", "(null)", "default"]
                .iter()
                .any(|none| name.eq_ignore_ascii_case(none.as_bytes()));
            if self.is_complete && !stands_for_none {
                undefined.push(text::to_string(name));
            }
        }
        job.warn_of(
            WarningCode::MissingMaterial,
            "materials that no MTL file defines are plain grey",
            undefined,
        );
    }
}

/// The names of a statement such as `a.mtl "b c.mtl" #comment`, unless it is just one name.
fn separate_names(statement: &str) -> Vec<&str> {
    let lower = statement.to_ascii_lowercase();
    let ends: Vec<usize> =
        lower.match_indices(".mtl").map(|(at, found)| at + found.len()).collect();
    let starts = [0].into_iter().chain(ends.iter().copied());
    let names = starts
        .zip(&ends)
        .map(|(start, &end)| statement[start..end].trim_start_matches([' ', '\t', '"', '\'']));
    names.filter(|name| *name != statement).collect()
}
