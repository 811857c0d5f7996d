//! What is drawn of a bundle at some error.

use super::{Bundle, Workshop};
use crate::dag::Dag;
use crate::dag::output::have_at_most;
use crate::instances::scale_of;
use glam::{DAffine3, DVec3};
use vgeo_format::{Cluster, ROOT_ERROR};

/// A cut is made coarser until it has no more triangles than this, if it can be.
const MOST_TRIANGLES: usize = 1 << 20;

/// A mesh at a place.
pub(super) struct Shown<'a> {
    pub dag: &'a Dag,
    /// The node in whose space it lies, if any.
    pub frame: u32,
    pub world_from_frame: &'a DAffine3,
}

/// Parts and stand-ins, and the error at which they are cut.
pub(super) struct Content<'a> {
    pub shown: Vec<Shown<'a>>,
    pub error: f64,
}

impl<'a> Content<'a> {
    pub fn of(workshop: &'a Workshop, bundle: &'a Bundle, error: f64) -> Self {
        let (mut shown, mut pending) = (Vec::new(), vec![bundle]);
        let mut show = |dag, frame: u32| {
            let world_from_frame = workshop.world_from_nodes.get(frame as usize);
            shown.push(Shown {
                dag,
                frame,
                world_from_frame: world_from_frame.unwrap_or(&DAffine3::IDENTITY),
            });
        };
        while let Some(bundle) = pending.pop() {
            match bundle.stand_ins.iter().rfind(|stand_in| stand_in.record.lod_error <= error) {
                Some(stand_in) => show(&stand_in.dag, stand_in.record.frame),
                None => {
                    bundle.parts.iter().for_each(|it| show(workshop.dag_of(it.node), it.node));
                    pending.extend(&bundle.children);
                }
            }
        }
        Self { shown, error }
    }

    /// The finest cut from `error` on that has at most `most` triangles, and is small enough to hold.
    pub fn within(workshop: &'a Workshop, bundle: &'a Bundle, mut error: f64, most: usize) -> Self {
        loop {
            let content = Self::of(workshop, bundle, error);
            let fits = have_at_most(content.clusters().map(|it| it.0), most.min(MOST_TRIANGLES));
            if fits || error > bundle.diagonal() {
                return content;
            }
            error *= 1.5;
        }
    }

    pub fn clusters(&self) -> impl Iterator<Item = (&'a Cluster, &Shown<'a>)> {
        self.shown.iter().flat_map(move |shown| {
            let scale = scale_of(shown.world_from_frame);
            let cut = shown.dag.cut(move |own| f64::from(own) * scale <= self.error);
            cut.map(move |(_, cluster)| (cluster, shown))
        })
    }

    pub fn triangles(&self) -> usize {
        self.clusters().map(|(cluster, _)| cluster.triangles.len()).sum()
    }

    /// The most by which a cluster of it is off, in the scene's space.
    pub fn reached_error(&self) -> f64 {
        let error = |(cluster, shown): (&Cluster, &Shown)| {
            let finer = cluster.finer_group.map(|finer| &shown.dag.groups[finer.0 as usize]);
            let own = finer.map_or(shown.dag.quantization_error, |finer| finer.lod_error);
            f64::from(own) * scale_of(shown.world_from_frame)
        };
        self.clusters().map(error).fold(0.0, f64::max)
    }

    /// Whether the borders that the meshes share are what keeps their roots large.
    pub fn is_mostly_seals(&self) -> bool {
        let seals: usize = self.shown.iter().map(|shown| shown.dag.pinned.len()).sum();
        seals > 256 && 2 * seals > self.triangles()
    }

    /// The frame of a sealed mesh, on whose lattice its neighbours lie too.
    pub fn sealed_frame(&self) -> Option<&Shown<'a>> {
        let has_inverse = |shown: &Shown| shown.world_from_frame.inverse().is_finite();
        self.shown.iter().find(|shown| !shown.dag.pinned.is_empty() && has_inverse(shown))
    }
}

impl Shown<'_> {
    pub fn world_from_lattice(&self) -> DAffine3 {
        self.dag.world_from_lattice(self.world_from_frame)
    }
}

pub(super) fn root_triangles(dag: &Dag) -> usize {
    let roots = dag.groups.iter().filter(|group| group.lod_error == ROOT_ERROR);
    roots.flat_map(|root| &root.clusters).map(|cluster| cluster.triangles.len()).sum()
}

/// The box around a mesh's leaves, in the space of its nodes.
pub(super) fn box_around(dag: &Dag) -> [DVec3; 2] {
    let corners = dag.box_of_leaves().unwrap_or_default();
    corners.map(|corner| dag.origin + corner * f64::from(dag.step))
}
