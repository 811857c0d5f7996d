//! Keeps the meshes of one source sealed where their open borders meet.
//!
//! Each mesh picks its own cut, so a shared border can only stay closed by never changing: its
//! vertices are pinned, and the meshes on both sides put them on one lattice.

use super::fans::{self, Fans};
use super::lattice::{Lattice, Sizes, StepChoice};
use super::weld::{first_equal, hash_point};
use crate::build_error::BuildError;
use crate::instances::{self, scale_of};
use crate::{Mesh, Node, Settings};
use glam::{DAffine3, DVec3, I64Vec3, IVec3, Vec3};
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};

/// Past this many open edges, a mesh's further instances are not compared: a forest has billions.
const MAX_INSTANCED_EDGES: usize = 1 << 20;
/// Exporters round a shared vertex differently in each mesh, by a few units in the last place.
const ROUNDING: f64 = 2.0 * f32::EPSILON as f64;

/// Where a mesh's positions go.
pub(crate) struct Placement {
    pub lattice: Lattice,
    pub lock_borders: bool,
    pub(super) sizes: Sizes,
    /// By their bits, the positions that are pinned, and where to, from the mesh's origin.
    seals: HashMap<IVec3, DVec3>,
}

impl Placement {
    /// The lattice point of each vertex, the greatest distance moved in steps, and the pinned points.
    pub fn snap(&self, mesh: &Mesh) -> (Vec<IVec3>, f64, HashSet<IVec3>) {
        let snap = |position: Vec3| {
            let exact = position.as_dvec3();
            let sealed = if self.seals.is_empty() { None } else { self.seals.get(&bits(position)) };
            let target = sealed.copied().unwrap_or(exact);
            let (point, error) = self.lattice.snap(mesh.origin, target);
            (point, error + sealed.map_or(0.0, |_| target.distance(exact) / self.lattice.step))
        };
        // Unused vertices may lie anywhere, even off the lattice.
        let mut used = vec![false; mesh.positions.len()];
        mesh.triangles.as_flattened().iter().for_each(|&vertex| used[vertex as usize] = true);
        let mut points = vec![IVec3::ZERO; mesh.positions.len()];
        let place = |(point, (&position, used)): (&mut IVec3, (&Vec3, bool))| {
            let error;
            (*point, error) = snap(position);
            if used { error } else { 0.0 }
        };
        let errors = points.par_iter_mut().zip(mesh.positions.par_iter().zip(used)).map(place);
        let error = errors.reduce(|| 0.0, f64::max);
        let pinned = self.seals.values().map(|&target| self.lattice.snap(mesh.origin, target).0);
        (points, error, pinned.collect())
    }
}

/// An edge with one triangle: its ends, then that triangle's third corner.
type OpenEdge = [Vec3; 3];

struct Instance {
    mesh: usize,
    world_from_mesh: DAffine3,
}

/// An open edge of an instance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EdgeId {
    instance: u32,
    edge: u32,
}

/// Chooses every mesh's lattice, and the vertices that it must never move.
pub(crate) fn place_on_lattices(
    meshes: &[Mesh],
    nodes: &[Node],
    settings: &Settings,
) -> Result<Vec<Placement>, BuildError> {
    let instances = instances(meshes, nodes);
    let mut scales = vec![0.0f64; meshes.len()];
    for instance in &instances {
        scales[instance.mesh] = scales[instance.mesh].max(scale_of(&instance.world_from_mesh));
    }
    scales.iter_mut().filter(|scale| **scale == 0.0).for_each(|unplaced| *unplaced = 1.0);
    let choose = |(mesh, &scale): (&Mesh, &f64)| StepChoice::new(mesh, scale, 0.0, settings);
    let choices: Vec<_> = meshes.par_iter().zip(&scales).map(choose).collect();
    let mut choices = choices.into_iter().collect::<Result<Vec<_>, _>>()?;
    let extents = choices.iter().map(StepChoice::extent);
    super::validate::sizes(meshes, &extents.zip(scales.iter().copied()).collect::<Vec<_>>())?;

    let compared = instances.len() > 1;
    let borders_of =
        |mesh| if compared || settings.lock_borders { open_edges(mesh) } else { vec![] };
    let borders: Vec<Vec<OpenEdge>> = meshes.par_iter().map(borders_of).collect();
    let mut seals = vec![HashMap::<IVec3, DVec3>::new(); meshes.len()];
    let mut joined = Vec::new();
    for (pair, reversed) in meeting_edges(&instances, &borders) {
        let [first, second] = pair.map(|id| &instances[id.instance as usize]);
        let ends = pair.map(|id| borders[instances[id.instance as usize].mesh][id.edge as usize]);
        let shift = meshes[first.mesh].origin - meshes[second.mesh].origin;
        let in_second = second.world_from_mesh.transform_point3(shift);
        let same_space = first.world_from_mesh.matrix3 == second.world_from_mesh.matrix3
            && in_second.abs_diff_eq(first.world_from_mesh.translation, choices[first.mesh].finest);
        for end in 0..2 {
            let (own, other) = (ends[0][end], ends[1][end ^ usize::from(reversed)]);
            let target = *seals[first.mesh].entry(bits(own)).or_insert(own.as_dvec3());
            let target = if same_space { target + shift } else { other.as_dvec3() };
            seals[second.mesh].entry(bits(other)).or_insert(target);
        }
        joined.push((first.mesh, second.mesh));
    }
    joined.sort_unstable();
    joined.dedup();
    let again = |mesh: usize, whole| StepChoice::new(&meshes[mesh], scales[mesh], whole, settings);
    share_steps(&mut choices, &joined, again)?;

    let place =
        |((mesh, choice), (mut seals, border)): ((&Mesh, StepChoice), (HashMap<_, _>, Vec<_>))| {
            let lattice = choice.lattice();
            if let Some(grid) = choice.border_grid.filter(|&grid| grid > lattice.step) {
                let coarse = Lattice { step: grid, ..lattice };
                for &end in border.iter().flat_map(|edge: &OpenEdge| &edge[..2]) {
                    let target = seals.entry(bits(end)).or_insert(end.as_dvec3());
                    let point = coarse.snap(mesh.origin, *target).0;
                    *target = (lattice.origin - mesh.origin) + point.as_dvec3() * grid;
                }
            }
            Placement { lattice, lock_borders: settings.lock_borders, sizes: choice.sizes(), seals }
        };
    Ok(meshes.iter().zip(choices).zip(seals.into_iter().zip(borders)).map(place).collect())
}

/// Every use of a mesh, as a transform of its positions.
fn instances(meshes: &[Mesh], nodes: &[Node]) -> Vec<Instance> {
    let at_origin = |instances::Instance { mesh, world_from_node }| Instance {
        mesh,
        world_from_mesh: world_from_node * DAffine3::from_translation(meshes[mesh].origin),
    };
    instances::of_nodes(nodes, meshes.len()).into_iter().map(at_origin).collect()
}

/// Adding zero makes -0 and 0 the same.
fn bits(position: Vec3) -> IVec3 {
    bytemuck::cast(position + 0.0)
}

fn open_edges(mesh: &Mesh) -> Vec<OpenEdge> {
    let weld = first_equal(&mesh.positions.par_iter().map(|&p| bits(p)).collect::<Vec<_>>());
    Fans::new(&mesh.triangles, &weld).gather(|vertex, fan, edges, found| {
        fans::open_edges(fan, edges);
        let upward = edges.iter().filter(|edge| edge.0 > vertex);
        found.extend(
            upward.map(|edge| [vertex, edge.0, edge.1].map(|v| mesh.positions[v as usize])),
        );
    })
}

/// Pairs of open edges where one instance's surface goes on in another, and whether their ends
/// come in opposite order.
fn meeting_edges(instances: &[Instance], borders: &[Vec<OpenEdge>]) -> Vec<([EdgeId; 2], bool)> {
    let mut listed = vec![0usize; borders.len()];
    let mut ids = Vec::new();
    for (index, instance) in instances.iter().enumerate() {
        let edges = borders[instance.mesh].len();
        if listed[instance.mesh] == 0 || ids.len() + edges <= MAX_INSTANCED_EDGES {
            ids.extend((0..edges as u32).map(|edge| EdgeId { instance: index as u32, edge }));
        }
        listed[instance.mesh] += 1;
    }
    let reach = |border: &Vec<OpenEdge>| {
        border.as_flattened().iter().fold(0.0f32, |most, p| most.max(p.abs().max_element()))
    };
    let reaches: Vec<f32> = borders.par_iter().map(reach).collect();
    let tolerance_of = |instance: &Instance| {
        ROUNDING * f64::from(reaches[instance.mesh]) * scale_of(&instance.world_from_mesh)
    };
    let tolerances: Vec<f64> = instances.iter().map(tolerance_of).collect();
    let mut sorted: Vec<f64> = tolerances.iter().copied().filter(|&t| t > 0.0).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let Some(&typical) = sorted.get(sorted.len() / 2) else { return Vec::new() };
    let cell = 256.0 * typical;
    let tolerance = |id: EdgeId| tolerances[id.instance as usize].min(cell / 4.0);
    let in_world = |id: EdgeId| {
        let instance = &instances[id.instance as usize];
        let corners = borders[instance.mesh][id.edge as usize];
        corners.map(|corner| instance.world_from_mesh.transform_point3(corner.as_dvec3()))
    };

    // An edge is filed under every cell that its middle may round into.
    let cells_of = |id: EdgeId| {
        let [a, b, _] = in_world(id);
        let cell_at = |offset: f64| (((a + b) / 2.0 + offset) / cell + 0.371).floor().as_i64vec3();
        let (low, high) = (cell_at(-tolerance(id)), cell_at(tolerance(id)));
        (0..8).filter_map(move |corner| {
            let up = glam::BVec3::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0);
            let key = hash_point(I64Vec3::select(up, high, low).as_ivec3());
            (!(up & low.cmpeq(high)).any()).then_some((key, id))
        })
    };
    let mut filed: Vec<(u64, EdgeId)> = ids.into_par_iter().flat_map_iter(cells_of).collect();
    filed.par_sort_unstable();

    let meeting = |first: EdgeId, second: EdgeId| {
        let ([a, b, c], [d, e, f]) = (in_world(first), in_world(second));
        let near = |p: DVec3, q: DVec3| p.abs_diff_eq(q, tolerance(first) + tolerance(second));
        let reversed = a.distance_squared(e) < a.distance_squared(d);
        let (d, e) = if reversed { (e, d) } else { (d, e) };
        // With the same third corner, one mesh is a copy or the back of the other.
        (near(a, d) && near(b, e) && !near(c, f)).then_some(([first, second], reversed))
    };
    let pairs_in = |cell: &[(u64, EdgeId)]| {
        let mut pairs = Vec::new();
        for (index, &(_, second)) in cell.iter().enumerate() {
            let earlier = cell[..index].iter().take(16).filter(|e| e.1.instance != second.instance);
            pairs.extend(earlier.filter_map(|&(_, first)| meeting(first, second)));
        }
        pairs
    };
    let mut pairs: Vec<_> = filed.par_chunk_by(|a, b| a.0 == b.0).flat_map_iter(pairs_in).collect();
    // Earlier instances first, so that where three meet, the first decides for all.
    pairs.par_sort_unstable();
    pairs.dedup();
    pairs
}

/// Gives meshes that are joined, however indirectly, the finest step that one wants and all fit.
/// `again` chooses anew for a chunk of something larger, which needs no finer lattice than that would.
fn share_steps(
    choices: &mut [StepChoice],
    joined: &[(usize, usize)],
    again: impl Fn(usize, f64) -> Result<StepChoice, BuildError> + Sync,
) -> Result<(), BuildError> {
    let mut sets = super::Sets::new(choices.len());
    joined.iter().for_each(|&(a, b)| sets.join(a, b));
    let names: Vec<usize> = (0..choices.len()).map(|mesh| sets.find(mesh)).collect();
    let mut areas = vec![0.0; choices.len()];
    choices.iter().zip(&names).for_each(|(choice, &set)| areas[set] += choice.side().powi(2));
    let chunks = choices.par_iter_mut().enumerate();
    chunks.filter(|(mesh, it)| areas[names[*mesh]] > 4.0 * it.side().powi(2)).try_for_each(
        |(mesh, choice)| again(mesh, areas[names[mesh]].sqrt()).map(|new| *choice = new),
    )?;

    let mut shared = vec![(f64::MAX, 0.0f64); choices.len()];
    for (mesh, choice) in choices.iter().enumerate() {
        let (wanted, finest) = &mut shared[sets.find(mesh)];
        (*wanted, *finest) = (wanted.min(choice.wanted), finest.max(choice.finest));
    }
    for (mesh, choice) in choices.iter_mut().enumerate() {
        let (wanted, finest) = shared[sets.find(mesh)];
        choice.wanted = wanted.max(finest);
    }
    Ok(())
}
