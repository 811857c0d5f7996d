//! Writes generated models and scenes to files.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use vgeo_testdata::{self as generate, Model, Pose};

/// Writes a generated model (.ply or .glb), or a scene (a folder with scene.json).
#[derive(Parser)]
struct Arguments {
    kind: Kind,
    /// The file, or for a scene the folder.
    #[arg(short, long)]
    output: PathBuf,
    /// About how many triangles a model has.
    #[arg(long, default_value_t = 1_000_000)]
    triangles: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Add smooth normals to a model.
    #[arg(long)]
    normals: bool,
    /// Give each triangle of a model three vertices of its own.
    #[arg(long)]
    flat: bool,
    /// UV islands (100,000), trees in the forest (10,000) or the museum (162), or assets in the world (200).
    #[arg(long)]
    count: Option<usize>,
    /// Pictures in a photogrammetry model.
    #[arg(long, default_value_t = 50)]
    atlases: u32,
    /// Texels along a side of a picture.
    #[arg(long, default_value_t = 1024)]
    texels: u32,
    /// Which tile of the terrain.
    #[arg(long, num_args = 2, value_names = ["X", "Z"], default_values_t = [0, 0], allow_negative_numbers = true)]
    tile: Vec<i32>,
    /// The detail of the museum or the showroom; 1 is the full size.
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Sculpt,
    ColoredSculpt,
    UvSculpt,
    Statue,
    Sphere,
    Box,
    Terrain,
    MachinePart,
    BevelledPart,
    BrickWall,
    Layers,
    Photogrammetry,
    PaintedWall,
    NormalMapped,
    Pine,
    Broadleaf,
    Fence,
    InstancedTree,
    Forest,
    Museum,
    Showroom,
    World,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match write(&arguments) {
        Ok(triangles) => {
            eprintln!("{}: {triangles} triangles", arguments.output.display());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}: {error}", arguments.output.display());
            ExitCode::FAILURE
        }
    }
}

fn write(arguments: &Arguments) -> io::Result<u64> {
    let &Arguments { ref output, triangles, seed, count, atlases, texels, .. } = arguments;
    let model: Model = match arguments.kind {
        Kind::Sculpt => generate::sculpt(triangles, seed).into(),
        Kind::ColoredSculpt => generate::colored_sculpt(triangles, seed).into(),
        Kind::UvSculpt => generate::sculpt_with_uvs(triangles, seed).into(),
        Kind::Statue => {
            let poses = [Pose::Orator, Pose::Victory, Pose::Guardian, Pose::WaterBearer];
            generate::statue(triangles, poses[seed as usize % poses.len()]).into()
        }
        Kind::Sphere => generate::sphere(triangles).into(),
        Kind::Box => generate::cuboid(glam::Vec3::ONE, (triangles / 12).isqrt() as u32).into(),
        Kind::Terrain => {
            generate::terrain_tile(triangles, [arguments.tile[0], arguments.tile[1]], seed).into()
        }
        Kind::MachinePart => generate::machine_part(triangles, seed).into(),
        Kind::BevelledPart => generate::bevelled_part(triangles),
        Kind::BrickWall => generate::brick_wall(triangles, seed),
        Kind::Layers => generate::layers(triangles),
        Kind::Photogrammetry => {
            let islands = count.unwrap_or(100_000) as u32;
            generate::photogrammetry(triangles, islands, atlases, texels, seed)
        }
        Kind::PaintedWall => generate::painted_wall(triangles, seed).into(),
        Kind::NormalMapped => generate::normal_mapped(triangles, texels, seed),
        Kind::Pine => generate::pine(triangles, seed),
        Kind::Broadleaf => generate::broadleaf(triangles, seed),
        Kind::Fence => generate::fence(triangles),
        Kind::InstancedTree => {
            let tree = generate::instanced_tree(triangles, seed);
            generate::save_kit(&tree, output)?;
            let shown = tree.parts.iter().map(|(mesh, spots)| mesh.triangles.len() * spots.len());
            return Ok(shown.sum::<usize>() as u64);
        }
        Kind::Forest => {
            return generate::save_forest(output, count.unwrap_or(10_000), triangles, seed);
        }
        Kind::Museum => {
            return generate::save_museum(output, arguments.scale, count.unwrap_or(162));
        }
        Kind::Showroom => return generate::save_showroom(output, arguments.scale),
        Kind::World => return generate::save_world(output, count.unwrap_or(200), triangles, seed),
    };
    save(model, arguments)
}

fn save(mut model: Model, arguments: &Arguments) -> io::Result<u64> {
    if arguments.flat {
        model.mesh = model.mesh.flat_shaded();
    } else if arguments.normals {
        model.mesh = model.mesh.with_normals();
    }
    let path = &arguments.output;
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("ply") => generate::save_ply(&model.mesh, path)?,
        Some("glb") => generate::save_glb(&model, path)?,
        _ => return Err(io::Error::other("a model's name must end in .ply or .glb")),
    }
    Ok(model.mesh.triangles.len() as u64)
}
