//! The reference cut rule: which clusters of a hierarchy are drawn.
//!
//! A cut *opens* groups. A cluster is drawn when its own group is open and its finer group, if it
//! has one, is not. As long as every group's parents are open with it, exactly one cluster is drawn
//! on every path from a leaf to a root, and neighbours meet in identical vertices.

mod uniform;
mod view;

pub use uniform::{CurvePoint, Detail, PlainMesh, SceneCut, Shape, error_curve};
pub use view::{Viewpoint, scale_bound};

use crate::{ClusterRecord, FormatError, GroupId, GroupRecord, Page, PageId, Reader, Tables};

/// The open groups of one mesh.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    mesh: u32,
    open: Vec<bool>,
}

impl Cut {
    /// What a view draws of `tables.meshes[mesh]` at a threshold of `tau` pixels: the roots are
    /// open, and each resident group whose error projects to more. `tau` 0 draws the leaves.
    ///
    /// A page may be resident only while its dependencies are.
    pub fn for_view(
        tables: &Tables,
        mesh: u32,
        viewpoint: &Viewpoint,
        tau: f32,
        is_resident: impl Fn(PageId) -> bool,
    ) -> Self {
        Self::opening(tables, mesh, |group| {
            is_resident(group.page)
                && (tau <= 0.0 || viewpoint.error_px(&group.lod_sphere, group.lod_error) > tau)
        })
    }

    /// The roots of `tables.meshes[mesh]`, and the groups that pass a test. A group may pass only if
    /// its parents do, as with a threshold on either error.
    pub fn opening(tables: &Tables, mesh: u32, is_open: impl Fn(&GroupRecord) -> bool) -> Self {
        let record = &tables.meshes[mesh as usize];
        let groups = (0..).zip(tables.groups_of(record));
        let open = groups.map(|(id, group)| id < record.root_groups || is_open(group));
        Self { mesh, open: open.collect() }
    }

    /// Its index in [`Tables::meshes`].
    pub fn mesh(&self) -> u32 {
        self.mesh
    }

    /// False for [`GroupId::NONE`].
    pub fn is_open(&self, group: GroupId) -> bool {
        self.open.get(group.0 as usize) == Some(&true)
    }

    /// Whether a cluster of this mesh is drawn.
    pub fn draws(&self, cluster: &ClusterRecord) -> bool {
        self.is_open(cluster.group) && !self.is_open(cluster.finer_group)
    }

    /// The pages of the open groups, in rising order.
    pub fn pages(&self, tables: &Tables) -> Vec<PageId> {
        let groups = tables.groups_of(&tables.meshes[self.mesh as usize]).iter().zip(&self.open);
        let mut pages: Vec<_> = groups.filter(|(_, open)| **open).map(|(g, _)| g.page).collect();
        pages.sort_unstable();
        pages.dedup();
        pages
    }

    /// Reads one of its [`pages`](Self::pages), and returns it with the indices of the drawn records.
    pub fn read(&self, reader: &Reader, id: PageId) -> Result<(Page, Vec<usize>), FormatError> {
        let page = reader.read_page(id)?;
        let groups = reader.tables().groups_of(&reader.tables().meshes[self.mesh as usize]);
        let own = reader.members_of(id).iter().filter(|member| member.mesh == self.mesh);
        let records = own.flat_map(|member| groups[member.group.0 as usize].clusters());
        let drawn = records.filter(|&index| self.draws(&page.records()[index])).collect();
        Ok((page, drawn))
    }
}
