//! Links every shader in every variant, so that a program carries no WESL compiler and an import
//! that is missing fails the build.

mod link;
mod module;
mod paging;
mod resource;
mod rust;

use link::Linker;
use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The text of each module, by its folder and name.
type Modules = BTreeMap<[String; 2], String>;

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=wgsl");
    generate().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| 0.into())
}

fn generate() -> Result<()> {
    let modules = read_modules(Path::new("wgsl"))?;
    let linked = Linker::new(&modules)?.link_all()?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("linked.rs"), rust::write(&linked)?)?)
}

fn read_modules(root: &Path) -> Result<Modules> {
    let name = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut modules = Modules::new();
    for folder in fs::read_dir(root)? {
        let folder = folder?.path();
        for file in
            folder.is_dir().then(|| fs::read_dir(&folder)).transpose()?.into_iter().flatten()
        {
            let file = file?.path();
            if file.extension().is_some_and(|extension| extension == "wesl") {
                modules.insert([name(&folder), name(&file)], fs::read_to_string(&file)?);
            }
        }
    }
    Ok(modules)
}
