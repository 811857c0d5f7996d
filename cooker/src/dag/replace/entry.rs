//! A replacement as an entry of a [`Journal`](crate::Journal).

use super::{Errors, Handover, Replacement};
use crate::dag::deviation::{PackedWitnesses, Portion};
use crate::journal::{put, take, take_array};
use glam::IVec3;
use vgeo_format::Cluster;

impl Replacement {
    pub fn to_entry(&self) -> Vec<u8> {
        let Errors { deviation, is_aggregate, look, strayed, lod } = self.errors;
        let mut entry = Vec::new();
        put(&mut entry, &[deviation, look, strayed, lod, self.reach, is_aggregate.into()]);
        for (cluster, handover) in &self.clusters {
            put_cluster(&mut entry, cluster);
            put_handover(&mut entry, handover);
        }
        entry
    }

    pub fn from_entry(mut entry: &[u8]) -> Option<Self> {
        let [deviation, look, strayed, lod, reach, aggregate] = take_array(&mut entry)?;
        let errors = Errors { deviation, is_aggregate: aggregate > 0.0, look, strayed, lod };
        let mut clusters = Vec::new();
        while !entry.is_empty() {
            clusters.push((take_cluster(&mut entry)?, take_handover(&mut entry)?));
        }
        Some(Self { clusters, errors, reach })
    }
}

/// All but its finer group, which is numbered later.
pub(in crate::dag) fn put_cluster(entry: &mut Vec<u8>, cluster: &Cluster) {
    put(entry, &[cluster.material, cluster.mixed_materials.into()]);
    put(entry, &cluster.positions);
    put(entry, &cluster.triangles);
    put(entry, &cluster.normals);
    put(entry, &cluster.tangents);
    cluster.uvs.iter().for_each(|uvs| put(entry, uvs));
    put(entry, &cluster.colors);
}

fn take_cluster(entry: &mut &[u8]) -> Option<Cluster> {
    let [material, is_mixed] = take_array(entry)?;
    Some(Cluster {
        positions: take(entry)?,
        triangles: take(entry)?,
        normals: take(entry)?,
        tangents: take(entry)?,
        uvs: [take(entry)?, take(entry)?],
        colors: take(entry)?,
        material,
        mixed_materials: is_mixed > 0,
        finer_group: None,
    })
}

fn put_handover(entry: &mut Vec<u8>, handover: &Handover) {
    let Handover { portions, witnesses, samples, debt, is_skin } = handover;
    let (points, areas): (Vec<IVec3>, Vec<f32>) = samples.iter().copied().unzip();
    put(entry, &[portions.len() as u32, (*is_skin).into()]);
    put(entry, &[*debt]);
    portions.iter().for_each(|portion| portion.put(entry));
    witnesses.put(entry);
    put(entry, &points);
    put(entry, &areas);
}

fn take_handover(entry: &mut &[u8]) -> Option<Handover> {
    let ([portions, is_skin], [debt]): ([u32; 2], _) = (take_array(entry)?, take_array(entry)?);
    Some(Handover {
        portions: (0..portions).map(|_| Portion::take(entry)).collect::<Option<_>>()?,
        witnesses: PackedWitnesses::take(entry)?,
        samples: take(entry)?.into_iter().zip(take(entry)?).collect(),
        debt,
        is_skin: is_skin > 0,
    })
}
