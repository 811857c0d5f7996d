//! meshoptimizer's clusterlod at its defaults, on positions alone.

use crate::distance::Triangle;
use glam::Vec3;
use meshopt::{ClodMesh, VertexDataAdapter};

pub struct Peer {
    positions: Vec<Vec3>,
    /// The error of what replaces each group.
    errors: Vec<f32>,
    clusters: Vec<PeerCluster>,
}

struct PeerCluster {
    group: usize,
    finer_group: Option<usize>,
    indices: Vec<u32>,
}

impl Peer {
    pub fn build(positions: Vec<Vec3>, triangles: &[[u32; 3]]) -> Self {
        let vertices =
            VertexDataAdapter::new(bytemuck::cast_slice(&positions), size_of::<Vec3>(), 0)
                .expect("positions are whole vertices");
        let (mut errors, mut clusters) = (Vec::new(), Vec::new());
        let mesh = ClodMesh::new(triangles.as_flattened(), &vertices);
        meshopt::clod_build(meshopt::clod_default_config(128), &mesh, |group, members| {
            clusters.extend(members.iter().map(|member| PeerCluster {
                group: errors.len(),
                finer_group: member.refined.try_into().ok(),
                indices: member.indices.to_vec(),
            }));
            errors.push(group.simplified.error);
            errors.len() as i32 - 1
        });
        Self { positions, errors, clusters }
    }

    /// The finest cut of uniform error within a budget, or else the coarsest of all.
    pub fn cut(&self, budget: usize) -> Vec<Triangle> {
        let drawn = |error: f32| {
            self.clusters.iter().filter(move |cluster| {
                cluster.finer_group.is_none_or(|finer| self.errors[finer] <= error)
                    && self.errors[cluster.group] > error
            })
        };
        let mut errors: Vec<f32> =
            self.errors.iter().copied().filter(|&error| error < f32::MAX).chain([0.0]).collect();
        errors.sort_by(f32::total_cmp);
        let too_many =
            |&error: &f32| drawn(error).map(|c| c.indices.len() / 3).sum::<usize>() > budget;
        let error = errors[errors.partition_point(too_many).min(errors.len() - 1)];
        let triangles = drawn(error).flat_map(|cluster| cluster.indices.as_chunks::<3>().0);
        triangles.map(|triangle| triangle.map(|v| self.positions[v as usize].as_dvec3())).collect()
    }
}
