//! What the placements of one asset, or of one named part of it, have in common.

use crate::asset::{AssetId, ReadyAsset};
use glam::{DAffine3, DVec3};
use std::sync::OnceLock;
use vgeo_format::{Assembly, Bundle, Instance, StandIn, Tables};

/// It has no pieces until the asset is ready.
pub(super) struct Model {
    pub asset: AssetId,
    pub part: Option<String>,
    /// The parts in the order of their nodes, then the stand-ins.
    pub pieces: Vec<Piece>,
    /// Without stand-ins, it is one bundle of all the parts.
    pub assembly: Assembly,
    pub model_from_asset: DAffine3,
    /// Source triangles.
    pub triangles: u64,
    /// Those of all its materials.
    pub material_flags: u32,
    /// The most that any of its parts has.
    pub root_clusters: u32,
    kin: OnceLock<Kin>,
}

/// A mesh at its place in a model.
pub(super) struct Piece {
    pub model_from_mesh: DAffine3,
    /// It neither turns nor scales, as most do not.
    pub only_shifts: bool,
    pub mesh_address: u32,
    pub mesh: u32,
    pub node: u32,
    pub root_clusters: u32,
    pub tree_depth: u8,
}

/// What only changing a node needs.
pub(super) struct Kin {
    /// Each node that has a parent, after that parent; sorted.
    children: Vec<(u32, u32)>,
    /// Of each part in [`Assembly::parts`].
    pub ranks: Vec<u32>,
}

impl Model {
    /// With `part`, it has that node and its descendants, with that node's origin at zero.
    pub fn new(asset: AssetId, part: Option<String>, ready: Option<&ReadyAsset>) -> Self {
        let mut model = Self {
            asset,
            part,
            pieces: Vec::new(),
            assembly: Assembly::default(),
            model_from_asset: DAffine3::IDENTITY,
            triangles: 0,
            material_flags: 0,
            root_clusters: 0,
            kin: OnceLock::new(),
        };
        if let Some(ready) = ready {
            model.fill(ready);
        }
        if model.assembly.bundles.is_empty() {
            let part_count = model.pieces.len() as u32;
            model.assembly.bundles.push(Bundle { part_count, ..Bundle::default() });
            model.assembly.parts.extend(0..part_count);
        }
        model
    }

    fn fill(&mut self, asset: &ReadyAsset) {
        let tables = asset.tables();
        let mut shown = tables.instances();
        if let Some(name) = &self.part {
            let mut included = vec![false; tables.nodes.len()];
            if let Some(root) = find_part(tables, name) {
                included[root] = true;
                for (index, node) in tables.nodes.iter().enumerate().skip(root + 1) {
                    included[index] = node.parent.is_some_and(|parent| included[parent as usize]);
                }
                self.model_from_asset.translation = -tables.world_from_nodes()[root].translation;
            }
            shown.retain(|instance| included[instance.node as usize]);
        } else {
            self.assembly = tables.assembly.clone();
            shown.extend(tables.stand_in_instances());
        }

        self.material_flags = tables.materials.iter().fold(0, |all, material| all | material.flags);
        let piece = |Instance { node, mesh, world_from_mesh }| {
            let record = &tables.meshes[mesh as usize];
            let roots = &tables.groups_of(record)[..record.root_groups as usize];
            let root_clusters = roots.iter().map(|root| u32::from(root.cluster_count)).sum();
            self.triangles = self.triangles.saturating_add(record.source_triangles);
            self.root_clusters = self.root_clusters.max(root_clusters);
            Piece {
                model_from_mesh: self.model_from_asset * world_from_mesh,
                only_shifts: world_from_mesh.matrix3 == glam::DMat3::IDENTITY,
                mesh_address: asset.mesh_address(mesh),
                mesh,
                node,
                root_clusters,
                tree_depth: record.tree_depth as u8,
            }
        };
        self.pieces = shown.into_iter().map(piece).collect();
    }

    pub fn has_stand_ins(&self) -> bool {
        !self.assembly.stand_ins.is_empty()
    }

    pub fn parts(&self) -> &[Piece] {
        &self.pieces[..self.assembly.parts.len()]
    }

    pub fn piece_of_stand_in(&self, stand_in: u32) -> u32 {
        self.assembly.parts.len() as u32 + stand_in
    }

    pub fn is_baked(&self, stand_in: usize) -> bool {
        self.assembly.stand_ins[stand_in].flags & StandIn::BAKED != 0
    }

    /// The bundles that hold an entry of [`Assembly::parts`], from the root down.
    pub fn bundles_of(&self, rank: u32) -> impl Iterator<Item = u32> {
        let bundles = &self.assembly.bundles;
        std::iter::successors(Some(0), move |&bundle: &u32| {
            let mut children = bundles[bundle as usize].children();
            Some(children.find(|&child| bundles[child].parts().contains(&(rank as usize)))? as u32)
        })
    }

    pub fn kin(&self, tables: &Tables) -> &Kin {
        self.kin.get_or_init(|| {
            let nodes = (0..).zip(&tables.nodes);
            let mut children = Vec::from_iter(nodes.filter_map(|(id, it)| Some((it.parent?, id))));
            children.sort_unstable();
            let mut ranks = vec![0; self.assembly.parts.len()];
            (0..).zip(&self.assembly.parts).for_each(|(rank, &part)| ranks[part as usize] = rank);
            Kin { children, ranks }
        })
    }

    /// The node in a bundle whose mesh's box is nearest to a point; of several, the smallest.
    pub fn nearest_node(&self, tables: &Tables, bundle: u32, point: DVec3) -> Option<u32> {
        let bundles = &self.assembly.bundles;
        let mut bundle = bundles.get(bundle as usize)?;
        let gap = |bundle: &&Bundle| point.distance_squared(bundle.center.into()).to_bits();
        while let Some(child) = bundles[bundle.children()].iter().min_by_key(gap) {
            bundle = child;
        }
        let pieces =
            self.assembly.parts[bundle.parts()].iter().map(|&it| &self.pieces[it as usize]);
        let rank = |piece: &&Piece| {
            let root = tables.tree_of(tables.meshes.get(piece.mesh as usize)?).first()?;
            let [min, max] = [root.min, root.max].map(|corner| glam::Vec3::from(corner).as_dvec3());
            let inside = piece.model_from_mesh.inverse().transform_point3(point).max(min).min(max);
            let distance = piece.model_from_mesh.transform_point3(inside).distance(point);
            let size = piece.model_from_mesh.transform_vector3(max - min).length();
            // Rounding must not decide between boxes that all hold the point.
            Some((distance + 1e-3 * size).to_bits())
        };
        Some(pieces.min_by_key(|piece| rank(piece).unwrap_or(u64::MAX))?.node)
    }
}

impl Kin {
    pub fn children(&self, node: u32) -> impl Iterator<Item = u32> {
        let first = self.children.partition_point(|&(parent, _)| parent < node);
        self.children[first..].iter().take_while(move |it| it.0 == node).map(|it| it.1)
    }
}

pub(super) fn find_part(tables: &Tables, name: &str) -> Option<usize> {
    tables.nodes.iter().position(|node| node.name == name)
}
