//! A scene's hierarchies, placed by its nodes, and the uniform cuts through them.

use crate::dag::output::{have_at_most, placed_box};
use crate::dag::seen::model::Model;
use crate::dag::seen::palette::Palette;
use crate::dag::{Dag, ERROR_GROWTH};
use crate::instances;
use glam::{DAffine3, DVec3, Vec3A};
use std::ops::Range;
use vgeo_format::{Cluster, ROOT_ERROR};

/// A mesh, and one of its groups.
pub(super) type GroupKey = (u32, u32);

/// Its space has the scene's box around the origin, with a diagonal of 1.
pub(super) struct Stage<'a> {
    dags: &'a mut [Dag],
    pub palette: &'a Palette,
    instances: Vec<Instance>,
    /// For each mesh, how many instances show it.
    copies: Vec<u32>,
    /// For each group of each mesh, the clusters that replace it.
    heirs: Vec<Vec<Vec<Heir>>>,
}

struct Instance {
    mesh: u32,
    stage_from_lattice: DAffine3,
    /// The most by which it enlarges an error of its mesh.
    scale: f32,
}

#[derive(Clone)]
struct Heir {
    group: u32,
    triangles: usize,
    bounds: [Vec3A; 2],
}

/// The clusters that are drawn at some error.
pub(super) struct Cut {
    pub model: Model,
    /// In the order of the model's triangles.
    clusters: Vec<Drawn>,
}

#[derive(Clone, Copy)]
struct Drawn {
    first_triangle: u32,
    instance: u32,
    group: u32,
    finer_group: Option<u32>,
}

/// A group whose replacement shows, and how much its instance enlarges it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Suspect {
    pub key: GroupKey,
    pub scale: f32,
}

impl<'a> Stage<'a> {
    /// `None` if nothing shows.
    pub fn new(
        dags: &'a mut [Dag],
        shown: &[instances::Instance],
        palette: &'a Palette,
    ) -> Option<Self> {
        let boxes: Vec<_> = dags.iter().map(Dag::box_of_leaves).collect();
        let (mut instances, mut copies) = (Vec::new(), vec![0; dags.len()]);
        let (mut min, mut max) = (DVec3::MAX, DVec3::MIN);
        for instance in shown {
            let Some(own) = boxes[instance.mesh] else { continue };
            let (mesh, dag) = (instance.mesh as u32, &dags[instance.mesh]);
            let stage_from_lattice = dag.world_from_lattice(&instance.world_from_node);
            let [low, high] = placed_box(own, &stage_from_lattice);
            (min, max) = (min.min(low), max.max(high));
            instances.push(Instance {
                mesh,
                stage_from_lattice,
                scale: instances::scale_of(&instance.world_from_node) as f32,
            });
            copies[mesh as usize] += 1;
        }
        let shrink = min.distance(max).recip();
        let stage_from_world = DAffine3::from_scale(DVec3::splat(shrink))
            * DAffine3::from_translation(-(min + max) / 2.0);
        for instance in &mut instances {
            instance.stage_from_lattice = stage_from_world * instance.stage_from_lattice;
            instance.scale = (f64::from(instance.scale) * shrink) as f32;
        }
        let heirs = crate::paging::paged(|| dags.iter().map(heirs_of).collect());
        (!instances.is_empty() && shrink.is_normal()).then_some(Self {
            dags,
            palette,
            instances,
            copies,
            heirs,
        })
    }

    fn is_replaced(&self, instance: &Instance, group: u32, error: f32) -> bool {
        let own = self.dags[instance.mesh as usize].groups[group as usize].lod_error;
        own < ROOT_ERROR && own * instance.scale <= error
    }

    /// Each cluster of a cut, with its instance and its group.
    fn clusters(&self, error: f32) -> impl Iterator<Item = (u32, u32, &Cluster)> {
        self.instances.iter().zip(0..).flat_map(move |(instance, index)| {
            let cut =
                self.dags[instance.mesh as usize].cut(move |own| own * instance.scale <= error);
            cut.map(move |(group, cluster)| (index, group, cluster))
        })
    }

    /// Whether a cut has at most this many triangles. It stops counting there.
    pub fn fits(&self, error: f32, most: usize) -> bool {
        have_at_most(self.clusters(error).map(|(_, _, cluster)| cluster), most)
    }

    /// Whether some group is replaced at the end of a range of errors, and not at its start.
    pub fn replaces_within(&self, errors: Range<f32>) -> bool {
        self.instances.iter().any(|instance| {
            let mut groups = 0..self.dags[instance.mesh as usize].groups.len() as u32;
            groups.any(|group| {
                self.is_replaced(instance, group, errors.end)
                    && !self.is_replaced(instance, group, errors.start)
            })
        })
    }

    pub fn cut(&self, error: f32) -> Cut {
        let mut cut = Cut { model: Model::default(), clusters: Vec::new() };
        for (instance, group, cluster) in self.clusters(error) {
            let first_triangle = cut.model.triangles.len() as u32;
            let finer_group = cluster.finer_group.map(|finer| finer.0);
            cut.clusters.push(Drawn { first_triangle, instance, group, finer_group });
            cut.model.add(
                cluster,
                &self.instances[instance as usize].stage_from_lattice,
                self.palette,
            );
        }
        cut
    }

    /// The group whose replacement stands, at `error`, for a point on a triangle of a cut that is
    /// at least as fine. `None` if the source itself does.
    pub fn suspect(&self, cut: &Cut, seen: (u32, Vec3A), error: f32) -> Option<Suspect> {
        let drawn = cut.clusters[cut.clusters.partition_point(|c| c.first_triangle <= seen.0) - 1];
        let instance = &self.instances[drawn.instance as usize];
        let (mut finer, mut group, mut point) = (drawn.finer_group, drawn.group, None);
        while self.is_replaced(instance, group, error) {
            let point = *point.get_or_insert_with(|| {
                instance.stage_from_lattice.inverse().transform_point3(seen.1.as_dvec3()).as_vec3a()
            });
            // How far outside a box it is, or less than zero for how far inside.
            let outside = |heir: &Heir| {
                let [min, max] = heir.bounds;
                (min - point).max(point - max).max_element()
            };
            let heirs = self.heirs[instance.mesh as usize][group as usize].iter();
            finer = Some(group);
            let nearer = |a: (f32, u32), b: (f32, u32)| if b.0 < a.0 { b } else { a };
            group = heirs.map(|heir| (outside(heir), heir.group)).reduce(nearer)?.1;
        }
        Some(Suspect { key: (instance.mesh, finer?), scale: instance.scale })
    }

    /// The triangles that a group's replacement saves, in all instances.
    pub fn saving(&self, (mesh, group): GroupKey) -> f32 {
        let own = self.dags[mesh as usize].groups[group as usize].clusters.iter();
        let heirs = self.heirs[mesh as usize][group as usize].iter();
        let saved = own.map(|cluster| cluster.triangles.len()).sum::<usize>() as f32
            - heirs.map(|heir| heir.triangles).sum::<usize>() as f32;
        saved.max(1.0) * self.copies[mesh as usize] as f32
    }

    /// The error from which a group is replaced.
    pub fn error_of(&self, Suspect { key: (mesh, group), scale }: Suspect) -> f32 {
        self.dags[mesh as usize].groups[group as usize].lod_error * scale
    }

    /// Keeps these groups from being replaced until the error is past `error`.
    pub fn delay(&mut self, suspects: &[Suspect], error: f32) {
        let mut meshes: Vec<u32> = suspects.iter().map(|suspect| suspect.key.0).collect();
        meshes.sort_unstable();
        meshes.dedup();
        for &Suspect { key: (mesh, group), scale } in suspects {
            let own = &mut self.dags[mesh as usize].groups[group as usize].lod_error;
            *own = own.max(ERROR_GROWTH * error / scale);
        }
        for mesh in meshes {
            let groups = &mut self.dags[mesh as usize].groups;
            // A group comes after those that it was made from.
            for (group, heirs) in self.heirs[mesh as usize].iter().enumerate() {
                for heir in heirs {
                    let least = groups[group].lod_error * ERROR_GROWTH;
                    let own = &mut groups[heir.group as usize].lod_error;
                    *own = own.max(least);
                }
            }
        }
    }
}

fn heirs_of(dag: &Dag) -> Vec<Vec<Heir>> {
    let mut heirs = vec![Vec::new(); dag.groups.len()];
    for (group, id) in dag.groups.iter().zip(0..) {
        for cluster in &group.clusters {
            if let Some(finer) = cluster.finer_group {
                let triangles = cluster.triangles.len();
                let bounds = cluster.bounds().map(|corner| corner.as_vec3a());
                heirs[finer.0 as usize].push(Heir { group: id, triangles, bounds });
            }
        }
    }
    heirs
}
