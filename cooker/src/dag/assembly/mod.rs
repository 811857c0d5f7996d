//! The levels above the meshes.
//!
//! A scene's *parts* are its nodes that show a mesh. Near parts form a *bundle*, near bundles a
//! larger one, and the last holds them all. A bundle gets *stand-ins*: meshes that are drawn from
//! afar in place of all its parts. One is either *merged* from their triangles, or
//! [baked](super::seen::Subject::bake) from their pictures.

mod bake;
mod content;
mod hierarchy;
mod merge;
mod tree;

use super::output::placed_box;
use super::seen::Palette;
use super::{BuildError, Dag};
use crate::{Material, Monitor, Node, Settings};
use content::Content;
use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use std::collections::VecDeque;
use vgeo_format::Assembly;

/// What stand-ins are made from, and with.
struct Workshop<'a> {
    dags: &'a [Dag],
    /// The box around each mesh, in the space of its nodes.
    boxes: Vec<[DVec3; 2]>,
    nodes: &'a [Node],
    world_from_nodes: Vec<DAffine3>,
    /// The source's, then the [baked ones](super::baked_materials).
    materials: &'a [Material],
    palette: &'a Palette,
    settings: &'a Settings,
    monitor: &'a dyn Monitor,
}

#[derive(Clone, Copy)]
struct Part {
    /// Its place among the scene's parts.
    index: u32,
    node: u32,
    center: DVec3,
}

struct Bundle<'a> {
    parts: &'a [Part],
    children: Vec<Bundle<'a>>,
    /// Around its parts, in the scene's space.
    bounds: [DVec3; 2],
    /// From fine to coarse.
    stand_ins: Vec<StandIn>,
}

struct StandIn {
    dag: Dag,
    record: vgeo_format::StandIn,
}

/// The levels above the meshes that `nodes` show, and the hierarchies of their stand-ins. A scene
/// of one part that is cheap from afar gets none.
pub(crate) fn assemble(
    dags: &[Dag],
    nodes: &[Node],
    (materials, palette): (&[Material], &Palette),
    settings: &Settings,
    monitor: &dyn Monitor,
) -> Result<(Assembly, Vec<Dag>), BuildError> {
    let boxes = dags.par_iter().map(content::box_around).collect();
    let world_from_nodes = Node::world_from_each(nodes);
    let workshop =
        Workshop { dags, boxes, nodes, world_from_nodes, materials, palette, settings, monitor };
    let shown = (0..).zip(nodes).filter(|(_, node)| node.mesh.is_some());
    let part = |(index, (node, _))| {
        let [min, max] = workshop.bounds_of(node);
        Part { index, node, center: min.midpoint(max) }
    };
    let mut parts: Vec<Part> = (0..).zip(shown).map(part).collect();
    let smallest = tree::smallest_bundles(&workshop, &parts);
    let root = workshop.bundle(&mut parts, smallest, None)?;
    Ok(if root.stand_ins.is_empty() { Default::default() } else { workshop.flatten(root) })
}

impl Workshop<'_> {
    /// Bundles parts, with `smallest` bundles at the bottom. Any but the root has the scene's box.
    fn bundle<'a>(
        &self,
        parts: &'a mut [Part],
        smallest: usize,
        scene: Option<[DVec3; 2]>,
    ) -> Result<Bundle<'a>, BuildError> {
        let boxes = parts.iter().map(|part| self.bounds_of(part.node));
        let bounds = boxes.fold([DVec3::MAX, DVec3::MIN], |a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let shares = tree::share_out(parts, smallest);
        let child = |(parts, smallest)| self.bundle(parts, smallest, scene.or(Some(bounds)));
        let (parts, children) = match shares {
            tree::Shares::Whole(parts) => (&*parts, Vec::new()),
            tree::Shares::Split(shares) => {
                (&[][..], shares.into_par_iter().map(child).collect::<Result<_, _>>()?)
            }
        };
        let mut bundle = Bundle { parts, children, bounds, stand_ins: Vec::new() };
        if !bundle.diagonal().is_normal() {
            return Ok(bundle);
        }

        let may_bake = !self.settings.keep_bound && !self.settings.lock_borders;
        let is_sealed = Content::of(self, &bundle, f64::MAX).is_mostly_seals();
        if is_sealed {
            bundle.stand_ins.extend(self.merge(&bundle, scene.is_none())?);
        }
        // A baked stand-in would not meet the seals of the bundle next to it.
        if may_bake && !(is_sealed && scene.is_some()) {
            self.bake(&mut bundle, scene)?;
        }
        let needs_one = if scene.is_none() { bundle.part_count() > 1 } else { !may_bake };
        if needs_one && !is_sealed && bundle.stand_ins.is_empty() {
            bundle.stand_ins.extend(self.merge(&bundle, scene.is_none())?);
        }
        Ok(bundle)
    }

    fn dag_of(&self, node: u32) -> &Dag {
        &self.dags[self.nodes[node as usize].mesh.unwrap_or_default() as usize]
    }

    fn bounds_of(&self, node: u32) -> [DVec3; 2] {
        let own = self.boxes[self.nodes[node as usize].mesh.unwrap_or_default() as usize];
        placed_box(own, &self.world_from_nodes[node as usize])
    }

    fn flatten(&self, root: Bundle) -> (Assembly, Vec<Dag>) {
        let (mut assembly, mut dags) = (Assembly::default(), Vec::new());
        root.for_each_part(&mut |part| assembly.parts.push(part.index));
        let mut pending = VecDeque::from([(root, 0)]);
        while let Some((bundle, first_part)) = pending.pop_front() {
            let center = bundle.bounds[0].midpoint(bundle.bounds[1]);
            assembly.bundles.push(vgeo_format::Bundle {
                center: center.into(),
                radius: bundle.diagonal() / 2.0,
                first_part,
                part_count: bundle.part_count() as u32,
                first_child: (assembly.bundles.len() + pending.len() + 1) as u32,
                child_count: bundle.children.len() as u32,
                first_stand_in: dags.len() as u32,
                stand_in_count: bundle.stand_ins.len() as u32,
            });
            for StandIn { dag, record } in bundle.stand_ins.into_iter().rev() {
                assembly.stand_ins.push(record);
                dags.push(dag);
            }
            let mut next = first_part;
            for child in bundle.children {
                let count = child.part_count() as u32;
                pending.push_back((child, next));
                next += count;
            }
        }
        (assembly, dags)
    }
}

impl Bundle<'_> {
    fn diagonal(&self) -> f64 {
        self.bounds[0].distance(self.bounds[1])
    }

    fn part_count(&self) -> usize {
        self.parts.len() + self.children.iter().map(Self::part_count).sum::<usize>()
    }

    fn for_each_part(&self, visit: &mut dyn FnMut(&Part)) {
        self.parts.iter().for_each(&mut *visit);
        self.children.iter().for_each(|child| child.for_each_part(visit));
    }
}
