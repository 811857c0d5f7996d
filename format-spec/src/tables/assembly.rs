//! The levels above the meshes: bundles of near parts, and the meshes that stand in for them.

use crate::container::{Sections, Tag};
use crate::error::require;
use crate::{FormatError, Instance, MaterialRecord, MeshRecord, SectionWriter, Tables};
use bytemuck::{Pod, Zeroable};
use glam::DAffine3;
use std::ops::Range;

const BUNDLES: Tag = Tag(*b"BNDL");
const PARTS: Tag = Tag(*b"PART");
const STAND_INS: Tag = Tag(*b"STND");

/// Bundles lie at most this many below the root.
pub const MAX_BUNDLE_DEPTH: u32 = 16;

/// A tree over a scene's *parts*, which are its nodes that show a mesh. It is empty in a file that
/// has no stand-ins.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assembly {
    /// The root first, then breadth first.
    pub bundles: Vec<Bundle>,
    /// Indices into [`Tables::instances`], in an order that makes each bundle's a range.
    pub parts: Vec<u32>,
    /// Those of each bundle in turn. Their meshes are the file's last, in the same order.
    pub stand_ins: Vec<StandIn>,
}

/// Near parts, which are replaced together.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Bundle {
    /// The centre of a ball around its parts, in the scene's space.
    pub center: [f64; 3],
    /// That ball's radius.
    pub radius: f64,
    /// Its first entry in [`Assembly::parts`].
    pub first_part: u32,
    /// Its entries there.
    pub part_count: u32,
    /// The first of the bundles that share its parts out.
    pub first_child: u32,
    /// 0 if its parts come next.
    pub child_count: u32,
    /// Its first entry in [`Assembly::stand_ins`]; they run from coarse to fine.
    pub first_stand_in: u32,
    /// The root has at least one.
    pub stand_in_count: u32,
}

/// A mesh that looks like all of a bundle's parts from afar.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct StandIn {
    /// The size of a pixel at which its leaves look right, in the scene's space.
    pub lod_error: f64,
    /// The node in whose space its mesh lies, or [`Self::NO_FRAME`] for the scene's.
    pub frame: u32,
    /// [`Self::BAKED`] or 0.
    pub flags: u32,
}

impl StandIn {
    /// See [`Self::frame`].
    pub const NO_FRAME: u32 = u32::MAX;
    /// It has painted vertices in place of the parts' materials and UVs.
    pub const BAKED: u32 = 1;
}

fn range(first: u32, count: u32) -> Range<usize> {
    first as usize..first as usize + count as usize
}

impl Bundle {
    /// Its entries in [`Assembly::parts`].
    pub fn parts(&self) -> Range<usize> {
        range(self.first_part, self.part_count)
    }

    /// Its entries in [`Assembly::bundles`].
    pub fn children(&self) -> Range<usize> {
        range(self.first_child, self.child_count)
    }

    /// Its entries in [`Assembly::stand_ins`].
    pub fn stand_ins(&self) -> Range<usize> {
        range(self.first_stand_in, self.stand_in_count)
    }
}

impl Tables {
    /// The meshes that the source had: all but the stand-ins.
    pub fn source_meshes(&self) -> &[MeshRecord] {
        &self.meshes[..self.meshes.len().saturating_sub(self.assembly.stand_ins.len())]
    }

    /// The materials that the source had: all but the [baked](MaterialRecord::BAKED) ones.
    pub fn source_materials(&self) -> &[MaterialRecord] {
        let is_own = |material: &MaterialRecord| material.flags & MaterialRecord::BAKED == 0;
        &self.materials[..self.materials.iter().rposition(is_own).map_or(0, |last| last + 1)]
    }

    /// Where each of [`Assembly::stand_ins`] lies. Its `node` is its [frame](StandIn::frame).
    pub fn stand_in_instances(&self) -> Vec<Instance> {
        let stand_ins = &self.assembly.stand_ins;
        let has_frames = stand_ins.iter().any(|stand_in| stand_in.frame != StandIn::NO_FRAME);
        let frames = if has_frames { self.world_from_nodes() } else { Vec::new() };
        let place = |(mesh, stand_in): (u32, &StandIn)| {
            let frame = frames.get(stand_in.frame as usize).unwrap_or(&DAffine3::IDENTITY);
            let origin = DAffine3::from_translation(self.meshes[mesh as usize].origin.into());
            Instance { node: stand_in.frame, mesh, world_from_mesh: *frame * origin }
        };
        (self.source_meshes().len() as u32..).zip(stand_ins).map(place).collect()
    }
}

pub(crate) fn write(assembly: &Assembly, sections: &mut SectionWriter) {
    sections.put_records(BUNDLES, assembly.bundles.iter().copied());
    // Parts mostly rise, so their steps are small.
    let before = [0].iter().chain(&assembly.parts);
    let steps = assembly.parts.iter().zip(before).map(|(part, last)| part.wrapping_sub(*last));
    sections.put_planes(PARTS, &Vec::from_iter(steps));
    sections.put_records(STAND_INS, assembly.stand_ins.iter().copied());
}

pub(crate) fn parse(sections: &Sections) -> Result<Assembly, FormatError> {
    let (mut parts, mut last) = (sections.planes::<u32>(PARTS)?, 0u32);
    for part in &mut parts {
        last = last.wrapping_add(*part);
        *part = last;
    }
    let (bundles, stand_ins) = (sections.records(BUNDLES)?, sections.records(STAND_INS)?);
    Ok(Assembly { bundles, parts, stand_ins })
}

/// Every part lies in one bundle of each level, and no walk down the tree can go on for ever.
pub(crate) fn check(tables: &Tables) -> Result<(), FormatError> {
    let Assembly { bundles, parts, stand_ins } = &tables.assembly;
    let Some(root) = bundles.first() else {
        require!(parts.is_empty() && stand_ins.is_empty(), "some stand-ins belong to no bundle");
        return Ok(());
    };
    let mut is_listed = vec![false; tables.nodes.iter().filter(|node| node.mesh.is_some()).count()];
    let is_new = |&part: &u32| {
        is_listed.get_mut(part as usize).is_some_and(|listed| !std::mem::replace(listed, true))
    };
    require!(
        parts.iter().all(is_new)
            && parts.len() == is_listed.len()
            && root.parts() == (0..parts.len()),
        "the root bundle does not list each part once"
    );

    let (mut reached, mut level_end, mut depth, mut next_stand_in) = (1, 1, 0, 0);
    for (index, bundle) in bundles.iter().enumerate() {
        if index == level_end {
            (level_end, depth) = (reached, depth + 1);
        }
        let fits = |first: u32, count: u32, length: usize| {
            u64::from(first) + u64::from(count) <= length as u64
        };
        require!(
            index < reached
                && depth <= MAX_BUNDLE_DEPTH
                && bundle.first_child as usize == reached
                && bundle.first_stand_in as usize == next_stand_in
                && fits(bundle.first_child, bundle.child_count, bundles.len())
                && fits(bundle.first_stand_in, bundle.stand_in_count, stand_ins.len()),
            "bundle {index} is out of place"
        );
        (reached, next_stand_in) = (bundle.children().end, bundle.stand_ins().end);
        let follow = |next: u32, child: &Bundle| {
            next.checked_add(child.part_count).filter(|_| child.first_part == next)
        };
        let end = bundles[bundle.children()].iter().try_fold(bundle.first_part, follow);
        require!(
            bundle.part_count > 0
                && (bundle.child_count == 0 || end == Some(bundle.parts().end as u32)),
            "the children of bundle {index} do not share its parts out"
        );
        let errors = || stand_ins[bundle.stand_ins()].iter().map(|stand_in| stand_in.lod_error);
        require!(
            bundle.center.iter().all(|x| x.is_finite())
                && (0.0..f64::INFINITY).contains(&bundle.radius)
                && (index > 0 || bundle.stand_in_count > 0)
                && errors().all(|error| error.is_finite() && error > 0.0)
                && errors().is_sorted_by(|a, b| a > b),
            "bundle {index} has impossible bounds or errors"
        );
    }
    require!(
        next_stand_in == stand_ins.len() && stand_ins.len() < tables.meshes.len(),
        "some stand-ins belong to no bundle, or have no mesh"
    );
    let meshes = &tables.meshes[tables.source_meshes().len()..];
    for (index, (stand_in, mesh)) in stand_ins.iter().zip(meshes).enumerate() {
        require!(
            mesh.group_count > 0
                && stand_in.flags <= StandIn::BAKED
                && (stand_in.frame == StandIn::NO_FRAME
                    || (stand_in.frame as usize) < tables.nodes.len()),
            "stand-in {index} has an empty mesh, unknown flags or a missing frame"
        );
    }
    Ok(())
}
