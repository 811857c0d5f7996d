//! Measures the cooker beside meshoptimizer's clusterlod.
//!
//! ```text
//! cargo run --release -p vgeo-cook --example bench_cook -- speed dragon.ply
//! cargo run --release -p vgeo-cook --example bench_cook -- fidelity bunny.ply dragon.ply
//! cargo run --release -p vgeo-cook --example bench_cook -- coverage pine.glb
//! ```

mod distance;
mod fidelity;
mod peer;
mod silhouette;
mod speed;

use clap::{Parser, ValueEnum};
use glam::{DAffine3, Vec3};
use std::path::{Path, PathBuf};
use vgeo_cook::{Scene, Settings, import};

#[global_allocator]
static ALLOCATOR: vgeo_cook::PagingAllocator = vgeo_cook::PagingAllocator;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
struct Args {
    measure: Measure,
    /// Model files, or for `speed` folders of them.
    #[arg(required = true)]
    sources: Vec<PathBuf>,
    /// Leaves clusterlod out of `speed`.
    #[arg(long)]
    no_peer: bool,
    /// The budget of the cook in `speed`.
    #[arg(long, value_name = "MIB")]
    memory: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Measure {
    /// Time, peak memory and size. RAYON_NUM_THREADS sets the cooker's threads.
    Speed,
    /// Distances from the source, use of budgets, and triangles a pixel.
    Fidelity,
    /// The silhouettes of cuts against the source's.
    Coverage,
    /// One cook, in a process of its own so that its memory can be told apart.
    #[value(hide = true)]
    CookAlone,
    /// The same for clusterlod.
    #[value(hide = true)]
    PeerAlone,
}

fn main() -> Result<()> {
    let Args { measure, sources, no_peer, memory } = Args::parse();
    match measure {
        Measure::Speed => {
            sources.iter().try_for_each(|source| speed::compare(source, memory, !no_peer))
        }
        Measure::Fidelity => fidelity::compare_distances(&sources),
        Measure::Coverage => {
            sources.iter().try_for_each(|source| fidelity::compare_coverage(source))
        }
        Measure::CookAlone => speed::cook_alone(&sources[0], &sources[1], memory),
        Measure::PeerAlone => speed::peer_alone(&sources),
    }
}

fn load(source: &Path) -> Result<Scene> {
    let settings = Settings { textures: false, ..Settings::default() };
    Ok(import::load(source, &settings, &import::Access::new(source.parent()), &())?.scene)
}

/// The whole scene as one mesh in world space.
fn flatten(scene: &Scene) -> (Vec<Vec3>, Vec<[u32; 3]>) {
    let (mut positions, mut triangles, mut worlds) =
        (Vec::new(), Vec::new(), Vec::<DAffine3>::new());
    for node in &scene.nodes {
        let world = node.parent.map_or(DAffine3::IDENTITY, |parent| worlds[parent as usize])
            * node.parent_from_node;
        worlds.push(world);
        if let Some(mesh) = node.mesh.map(|mesh| &scene.meshes[mesh as usize]) {
            let first = positions.len() as u32;
            let place = |position: &Vec3| {
                world.transform_point3(mesh.origin + position.as_dvec3()).as_vec3()
            };
            positions.extend(mesh.positions.iter().map(place));
            triangles.extend(
                mesh.triangles.iter().map(|triangle| triangle.map(|vertex| first + vertex)),
            );
        }
    }
    (positions, triangles)
}
