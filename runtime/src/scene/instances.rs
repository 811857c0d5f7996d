//! Placements of assets, each of which becomes a row for every mesh that it shows.

use super::InstanceOptions;
use super::rows::{InstanceRow, Rows};
use super::slots::Slots;
use crate::Error;
use crate::asset::{AssetError, AssetEvent, AssetId, Assets, ReadyAsset};
use crate::gpu::RendererId;
use glam::DAffine3;
use smallvec::SmallVec;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use vgeo_format::{MAX_TREE_DEPTH, MaterialRecord, Tables};

/// A placed asset, or a placed part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstanceId {
    index: u32,
    generation: u32,
    renderer: RendererId,
}

impl InstanceId {
    /// What [`Renderer::write_ids`](crate::Renderer::write_ids) writes for it: a small number that is
    /// never 0. A later instance may get it once this one is removed.
    pub fn number(self) -> u32 {
        self.index + 1
    }
}

/// The meshes that an asset, or one named part of it, shows. Empty until the asset is ready.
struct Model {
    asset: AssetId,
    part: Option<String>,
    pieces: Vec<Piece>,
    needs: Needs,
}

struct Piece {
    model_from_mesh: DAffine3,
    /// It neither turns nor scales, as most do not.
    only_shifts: bool,
    mesh_address: u32,
    node: u32,
}

/// What drawing one placement takes.
#[derive(Clone, Copy, Default)]
struct Needs {
    root_clusters: u64,
    triangles: u64,
    tree_depth: u32,
    /// Those of all its materials.
    material_flags: u32,
}

struct Placement {
    model: Arc<Model>,
    world_from_model: DAffine3,
    options: InstanceOptions,
    /// The address of the overriding material, and its flags.
    material: Option<(u32, u32)>,
    rows: SmallVec<[u32; 2]>,
}

/// Sums over the enabled placements.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub rows: u64,
    pub root_clusters: u64,
    /// Source triangles.
    pub triangles: u64,
    pub masked: u64,
    pub blended: u64,
    pub host_shaded: u64,
    pub shaders: super::ShaderUse,
    pub locked_to_hardware: u64,
    /// With an `error_scale` under 1.
    pub coarsened: u64,
    by_tree_depth: [u64; MAX_TREE_DEPTH as usize + 1],
}

impl Totals {
    pub fn tree_depth(&self) -> u32 {
        self.by_tree_depth.iter().rposition(|&count| count > 0).unwrap_or(0) as u32
    }

    /// Adds a placement or, with a `sign` of -1, takes it away.
    fn count(&mut self, placement: &Placement, sign: i64) {
        if !placement.options.enabled {
            return;
        }
        self.shaders.count(&placement.options, sign as i32);
        let needs = placement.model.needs;
        let flags = placement.material.map_or(needs.material_flags, |(_, flags)| flags);
        let locked = placement.options.rasterizer == Some(super::RasterizerLock::Hardware);
        for (total, amount) in [
            (&mut self.rows, placement.model.pieces.len() as u64),
            (&mut self.root_clusters, needs.root_clusters),
            (&mut self.triangles, needs.triangles),
            (&mut self.masked, (flags & MaterialRecord::MASKED != 0).into()),
            (&mut self.blended, (flags & MaterialRecord::BLENDED != 0).into()),
            (&mut self.host_shaded, (placement.options.shader.number != 0).into()),
            (&mut self.locked_to_hardware, locked.into()),
            (&mut self.coarsened, (placement.options.error_scale < 1.0).into()),
            (&mut self.by_tree_depth[needs.tree_depth as usize], 1),
        ] {
            *total = total.wrapping_add(amount.wrapping_mul(sign as u64));
        }
    }
}

#[derive(Default)]
pub(crate) struct Instances {
    renderer: RendererId,
    slots: Slots<Placement>,
    models: HashMap<AssetId, HashMap<Option<String>, Arc<Model>>>,
    /// The slots that may show an asset or use one of its materials.
    users: HashMap<AssetId, Vec<u32>>,
    pub rows: Rows,
    pub totals: Totals,
}

impl Instances {
    pub fn new(renderer: RendererId) -> Self {
        Self { renderer, ..Self::default() }
    }

    pub fn place(
        &mut self,
        assets: &Assets,
        asset: AssetId,
        part: Option<&str>,
        world_from_model: DAffine3,
    ) -> Result<InstanceId, Error> {
        check(world_from_model)?;
        check_open(assets, asset)?;
        let model = self.model(assets, asset, part);
        if let Some((part, tables)) = part.zip(assets.tables(asset))
            && model.pieces.is_empty()
            && find_part(tables, part).is_none()
        {
            return Err(Error::UnknownPart(part.to_owned()));
        }
        let (options, rows) = Default::default();
        let mut placement = Placement { model, world_from_model, options, material: None, rows };
        self.totals.count(&placement, 1);
        let index = self.slots.insert(|index| {
            placement.write_rows(index, &mut self.rows);
            placement
        });
        self.note_user(asset, index);
        Ok(self.id(index))
    }

    pub fn remove(&mut self, id: InstanceId) -> Result<(), Error> {
        self.get(id)?;
        if let Some(placement) = self.slots.remove(id.index) {
            self.totals.count(&placement, -1);
            placement.rows.iter().for_each(|&row| self.rows.remove(row));
        }
        Ok(())
    }

    pub fn transform(&self, id: InstanceId) -> Result<DAffine3, Error> {
        Ok(self.get(id)?.world_from_model)
    }

    pub fn options(&self, id: InstanceId) -> Result<InstanceOptions, Error> {
        Ok(self.get(id)?.options)
    }

    pub fn set_transform(
        &mut self,
        id: InstanceId,
        world_from_model: DAffine3,
    ) -> Result<(), Error> {
        check(world_from_model)?;
        // Hosts set the transforms of things that stand still too, and those stay where they lie.
        if self.get(id)?.world_from_model != world_from_model
            && let Some(placement) = self.slots.get_changing(id.index)
        {
            let from = std::mem::replace(&mut placement.world_from_model, world_from_model);
            self.rows.note_move(from.translation.distance(world_from_model.translation));
            placement.write_rows(id.index, &mut self.rows);
        }
        Ok(())
    }

    pub fn set_options(
        &mut self,
        assets: &Assets,
        id: InstanceId,
        options: InstanceOptions,
    ) -> Result<(), Error> {
        let old = self.options(id)?;
        if options.shader != Default::default() && options.shader.renderer != self.renderer {
            return Err(Error::UnknownShader);
        }
        let new_material = options.material.filter(|&new| Some(new) != old.material);
        new_material.map_or(Ok(()), |material| check_open(assets, material.asset))?;
        if old != options {
            self.change(assets, id.index, |placement| placement.options = options);
        }
        if let Some(material) = new_material {
            self.note_user(material.asset, id.index);
        }
        Ok(())
    }

    pub fn numbered(&self, number: u32) -> Option<InstanceId> {
        let index = number.checked_sub(1)?;
        self.slots.get(index).map(|_| self.id(index))
    }

    /// The placement that has had a row since `rows.added` was `added`.
    pub fn owner_of_row(&self, row: u32, added: u64) -> Option<InstanceId> {
        Some(self.id(self.rows.owner(row, added)?))
    }

    /// Brings the rows of an asset's users up to date with it. Returns a fault for each part that is
    /// placed, and that the asset turns out not to have.
    pub fn follow(&mut self, assets: &Assets, event: &AssetEvent) -> Vec<AssetEvent> {
        let (AssetEvent::Ready(asset)
        | AssetEvent::Reloaded(asset)
        | AssetEvent::Unloaded(asset)
        | AssetEvent::Failed(asset, _)) = *event
        else {
            return Vec::new();
        };
        self.models.remove(&asset);
        let mut users = self.users.remove(&asset).unwrap_or_default();
        forget_former_users(&mut users, &self.slots, asset);
        for &index in &users {
            let Some(placement) = self.slots.get(index) else { continue };
            let old = Arc::clone(&placement.model);
            let model = self.model(assets, old.asset, old.part.as_deref());
            self.change(assets, index, |placement| placement.model = model);
        }
        if matches!(event, AssetEvent::Unloaded(_)) {
            self.models.remove(&asset);
        } else {
            self.users.insert(asset, users);
        }
        self.missing_parts(assets, asset)
    }

    fn missing_parts(&self, assets: &Assets, asset: AssetId) -> Vec<AssetEvent> {
        let Some((ready, models)) = assets.ready(asset).zip(self.models.get(&asset)) else {
            return Vec::new();
        };
        let empty = models.values().filter(|model| model.pieces.is_empty());
        let names = empty.filter_map(|model| model.part.as_ref());
        let missing =
            BTreeSet::from_iter(names.filter(|it| find_part(ready.tables(), it).is_none()));
        let fault = |part: &String| {
            let error = AssetError::UnknownPart { file: ready.name().clone(), part: part.clone() };
            tracing::warn!("{error}");
            AssetEvent::Fault(asset, error)
        };
        missing.into_iter().map(fault).collect()
    }

    pub fn end_frame(&mut self) {
        self.slots.end_frame();
    }

    /// Queues every row again, after an upload has been lost.
    pub fn rewrite_all_rows(&mut self) {
        self.rows.rewrite_unused();
        for (index, placement) in self.slots.iter_mut() {
            placement.write_rows(index, &mut self.rows);
        }
        self.rows.updates.iter_mut().for_each(InstanceRow::forget_past);
    }

    fn id(&self, index: u32) -> InstanceId {
        let generation = self.slots.generation(index).unwrap_or_default();
        InstanceId { index, generation, renderer: self.renderer }
    }

    fn get(&self, id: InstanceId) -> Result<&Placement, Error> {
        self.slots.get(id.index).filter(|_| self.id(id.index) == id).ok_or(Error::UnknownInstance)
    }

    fn change(&mut self, assets: &Assets, index: u32, edit: impl FnOnce(&mut Placement)) {
        let Some(placement) = self.slots.get_mut(index) else { return };
        self.totals.count(placement, -1);
        edit(placement);
        placement.material = placement.options.material.and_then(|choice| {
            let asset = assets.ready(choice.asset)?;
            let record = asset.tables().materials.get(choice.material as usize)?;
            Some((asset.material_address(choice.material), record.flags))
        });
        placement.write_rows(index, &mut self.rows);
        self.totals.count(placement, 1);
    }

    fn model(&mut self, assets: &Assets, asset: AssetId, part: Option<&str>) -> Arc<Model> {
        let part = part.map(str::to_owned);
        let known = self.models.entry(asset).or_default().entry(part);
        Arc::clone(known.or_insert_with_key(|part| {
            let shown = assets.ready(asset).map(|ready| pieces(ready, part.as_deref()));
            let (pieces, needs) = shown.unwrap_or_default();
            Arc::new(Model { asset, part: part.clone(), pieces, needs })
        }))
    }

    fn note_user(&mut self, asset: AssetId, index: u32) {
        let users = self.users.entry(asset).or_default();
        // Tidying when the list is full keeps it near its live size at a constant cost a call.
        if users.len() == users.capacity() {
            forget_former_users(users, &self.slots, asset);
            users.reserve(users.len());
        }
        users.push(index);
    }
}

impl Placement {
    fn write_rows(&mut self, owner: u32, rows: &mut Rows) {
        let pieces = &self.model.pieces;
        while self.rows.len() > pieces.len() {
            self.rows.pop().into_iter().for_each(|row| rows.remove(row));
        }
        let material = self.material.map(|(address, _)| address);
        for (index, piece) in pieces.iter().enumerate() {
            let world_from_mesh = if piece.only_shifts {
                let translation =
                    self.world_from_model.transform_point3(piece.model_from_mesh.translation);
                DAffine3 { translation, ..self.world_from_model }
            } else {
                self.world_from_model * piece.model_from_mesh
            };
            let content =
                InstanceRow::new(world_from_mesh, piece.mesh_address, &self.options, material)
                    .named(owner, Some(piece.node));
            match self.rows.get(index) {
                Some(&row) => rows.write(row, content),
                None => self.rows.push(rows.add(owner, content)),
            }
        }
    }
}

fn check(transform: DAffine3) -> Result<(), Error> {
    transform.is_finite().then_some(()).ok_or(Error::NonFiniteTransform)
}

fn check_open(assets: &Assets, asset: AssetId) -> Result<(), Error> {
    assets.is_open(asset).then_some(()).ok_or(Error::UnknownAsset)
}

fn forget_former_users(users: &mut Vec<u32>, slots: &Slots<Placement>, asset: AssetId) {
    users.sort_unstable();
    users.dedup();
    users.retain(|&index| {
        slots.get(index).is_some_and(|placement| {
            let material = placement.options.material;
            placement.model.asset == asset || material.is_some_and(|choice| choice.asset == asset)
        })
    });
}

fn find_part(tables: &Tables, name: &str) -> Option<usize> {
    tables.nodes.iter().position(|node| node.name == name)
}

/// The meshes of a whole asset, or of a node and its descendants with that node's origin at zero.
fn pieces(asset: &ReadyAsset, part: Option<&str>) -> (Vec<Piece>, Needs) {
    let tables = asset.tables();
    let mut included = vec![part.is_none(); tables.nodes.len()];
    let mut model_from_asset = DAffine3::IDENTITY;
    if let Some(root) = part.and_then(|name| find_part(tables, name)) {
        included[root] = true;
        for (index, node) in tables.nodes.iter().enumerate().skip(root + 1) {
            included[index] = node.parent.is_some_and(|parent| included[parent as usize]);
        }
        model_from_asset.translation = -tables.world_from_nodes()[root].translation;
    }

    let material_flags = tables.materials.iter().fold(0, |all, material| all | material.flags);
    let mut needs = Needs { material_flags, ..Needs::default() };
    let shown = tables.instances().into_iter().filter(|instance| included[instance.node as usize]);
    let pieces = shown.map(|instance| {
        let mesh = &tables.meshes[instance.mesh as usize];
        let roots = &tables.groups_of(mesh)[..mesh.root_groups as usize];
        needs.root_clusters += roots.iter().map(|root| u64::from(root.cluster_count)).sum::<u64>();
        needs.triangles = needs.triangles.saturating_add(mesh.source_triangles);
        needs.tree_depth = needs.tree_depth.max(mesh.tree_depth);
        Piece {
            model_from_mesh: model_from_asset * instance.world_from_mesh,
            only_shifts: instance.world_from_mesh.matrix3 == glam::DMat3::IDENTITY,
            node: instance.node,
            mesh_address: asset.mesh_address(instance.mesh),
        }
    });
    (pieces.collect(), needs)
}
