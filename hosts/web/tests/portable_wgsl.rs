//! `portable-wgsl FOLDER` writes every shader that needs no optional feature, for Tint to compile.

#[path = "../../../shaders/tests/sources/mod.rs"]
mod sources;

fn main() -> std::io::Result<()> {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).unwrap_or_default());
    for (index, source) in sources::sources().iter().enumerate() {
        if !source.wgsl.contains("atomic<u64>") {
            std::fs::write(
                folder.join(format!("{}.{index}.wgsl", source.entry_point)),
                &source.wgsl,
            )?;
        }
    }
    Ok(())
}
