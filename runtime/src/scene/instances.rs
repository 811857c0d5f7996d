//! The placements of assets, under their handles.

use super::InstanceOptions;
use super::cut::Choice;
use super::edits::NodeEdit;
use super::model::{Model, find_part};
use super::opener::{Opener, Room};
use super::placement::{Look, Placement};
use super::rows::{InstanceRow, Owner, Rows, Shows};
use super::sights::Sights;
use super::slots::Slots;
use crate::Error;
use crate::asset::{AssetError, AssetEvent, AssetId, Assets};
use crate::gpu::RendererId;
use glam::{DAffine3, DVec3};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use vgeo_format::Tables;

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

#[derive(Default)]
pub(crate) struct Instances {
    renderer: RendererId,
    slots: Slots<Placement>,
    models: HashMap<AssetId, HashMap<Option<String>, Arc<Model>>>,
    /// The slots that may show an asset or use one of its materials.
    users: HashMap<AssetId, Vec<u32>>,
    opener: Opener,
    pub rows: Rows,
    /// The source triangles of all that is enabled.
    pub triangles: u64,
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
        let coarsest = Choice::coarsest(&model);
        let index = self.slots.insert_with(|slot, generation| {
            let mut placement = Placement::new(Owner { slot, generation }, model, world_from_model);
            placement.show(&[coarsest], false, &mut self.rows);
            self.triangles = self.triangles.wrapping_add(placement.triangles());
            self.opener.note_change(slot, &placement);
            placement
        });
        self.note_user(asset, index);
        Ok(self.id(index))
    }

    pub fn remove(&mut self, id: InstanceId) -> Result<(), Error> {
        self.get(id)?;
        if let Some(mut placement) = self.slots.remove(id.index) {
            self.triangles = self.triangles.wrapping_sub(placement.triangles());
            placement.remove_rows(&mut self.rows);
            self.opener.note_removal(id.index);
        }
        Ok(())
    }

    pub fn transform(&self, id: InstanceId) -> Result<DAffine3, Error> {
        Ok(self.get(id)?.world_from_model)
    }

    pub fn options(&self, id: InstanceId) -> Result<InstanceOptions, Error> {
        Ok(self.get(id)?.look.options)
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
            placement.move_rows(&mut self.rows);
            self.opener.note_move(id.index, placement);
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
        self.admit_options(assets, id, &options, &old)?;
        if old != options {
            self.change(id.index, |placement, rows| {
                placement.look = Look::new(options, assets);
                placement.write_rows(rows);
            });
        }
        Ok(())
    }

    /// Checks options that are to replace `old` ones, in a placement or one of its nodes.
    pub(super) fn admit_options(
        &mut self,
        assets: &Assets,
        id: InstanceId,
        options: &InstanceOptions,
        old: &InstanceOptions,
    ) -> Result<(), Error> {
        if options.shader != Default::default() && options.shader.renderer != self.renderer {
            return Err(Error::UnknownShader);
        }
        if let Some(material) = options.material.filter(|&new| Some(new) != old.material) {
            check_open(assets, material.asset)?;
            self.note_user(material.asset, id.index);
        }
        Ok(())
    }

    /// Those that are drawn or, before that, the first that have been read.
    pub fn tables<'a>(&self, assets: &'a Assets, id: InstanceId) -> Result<&'a Tables, Error> {
        let asset = self.get(id)?.model.asset;
        check_open(assets, asset)?;
        assets
            .ready(asset)
            .map(|ready| ready.tables())
            .or(assets.tables(asset))
            .ok_or(Error::NoTables)
    }

    pub(super) fn node_edit(&self, id: InstanceId, node: u32) -> NodeEdit {
        let edits = self.get(id).ok().and_then(|placement| placement.edits.as_ref());
        edits.map(|edits| edits.of(node)).unwrap_or_default()
    }

    pub(super) fn edit_node(&mut self, assets: &Assets, id: InstanceId, node: u32, edit: NodeEdit) {
        let Ok(tables) = self.tables(assets, id) else { return };
        self.change(id.index, |placement, rows| {
            let edits = placement.edits.get_or_insert_default();
            edits.set(tables, node, edit);
            let parts = edits.apply(&placement.model, assets, node);
            placement.edits.take_if(|edits| edits.is_empty());
            parts.into_iter().for_each(|rank| placement.write_part(rank, rows));
        });
    }

    pub fn numbered(&self, number: u32) -> Option<InstanceId> {
        let index = number.checked_sub(1)?;
        self.slots.get(index).map(|_| self.id(index))
    }

    /// The placement that has had a row since `rows.added` was `added`, and what the row shows of it.
    pub fn owner_of_row(&self, row: u32, added: u64) -> Option<(InstanceId, Shows)> {
        let (owner, shows) = self.rows.owner(row, added)?;
        (self.owner(owner.slot) == owner).then(|| (self.id(owner.slot), shows))
    }

    /// The node that lies at a point of what a row shows.
    pub fn node_at(
        &self,
        assets: &Assets,
        id: InstanceId,
        shows: Shows,
        point: DVec3,
    ) -> Option<u32> {
        match shows {
            Shows::Node(node) => Some(node),
            Shows::Bundle(bundle) => {
                let Placement { model, world_from_model, .. } = self.get(id).ok()?;
                let point = world_from_model.inverse().transform_point3(point);
                model.nearest_node(assets.ready(model.asset)?.tables(), bundle, point)
            }
        }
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
            self.change(index, |placement, rows| {
                placement.look = Look::new(placement.look.options, assets);
                placement.edits =
                    placement.edits.take().map(|it| it.carried_to(&model, assets).into());
                if Arc::ptr_eq(&model, &old) {
                    return placement.write_rows(rows);
                }
                placement.remove_rows(rows);
                placement.model = model;
                placement.show(&[Choice::coarsest(&placement.model)], false, rows);
            });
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

    /// Where views say what they have drawn with.
    pub fn sights(&mut self) -> &mut Sights {
        &mut self.opener.sights
    }

    /// Gives each placement the rows that the views need. Returns whether later frames will go on.
    pub fn open(&mut self, room: Room, is_loading: bool) -> bool {
        self.slots.end_frame();
        self.opener.update(&mut self.slots, &mut self.rows, room, is_loading)
    }

    /// Queues every row again, after an upload has been lost.
    pub fn rewrite_all_rows(&mut self) {
        self.rows.rewrite_unused();
        self.slots.values().for_each(|placement| placement.move_rows(&mut self.rows));
        self.rows.updates.iter_mut().for_each(InstanceRow::forget_past);
    }

    fn id(&self, index: u32) -> InstanceId {
        InstanceId { index, generation: self.owner(index).generation, renderer: self.renderer }
    }

    fn owner(&self, slot: u32) -> Owner {
        Owner { slot, generation: self.slots.generation(slot).unwrap_or_default() }
    }

    fn get(&self, id: InstanceId) -> Result<&Placement, Error> {
        self.slots.get(id.index).filter(|_| self.id(id.index) == id).ok_or(Error::UnknownInstance)
    }

    fn change(&mut self, index: u32, edit: impl FnOnce(&mut Placement, &mut Rows)) {
        let Some(placement) = self.slots.get_mut(index) else { return };
        let others = self.triangles.wrapping_sub(placement.triangles());
        edit(placement, &mut self.rows);
        self.triangles = others.wrapping_add(placement.triangles());
        self.opener.note_change(index, placement);
    }

    fn model(&mut self, assets: &Assets, asset: AssetId, part: Option<&str>) -> Arc<Model> {
        let part = part.map(str::to_owned);
        let known = self.models.entry(asset).or_default().entry(part);
        Arc::clone(known.or_insert_with_key(|part| {
            Arc::new(Model::new(asset, part.clone(), assets.ready(asset)))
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

pub(super) fn check(transform: DAffine3) -> Result<(), Error> {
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
            let of_nodes = placement.edits.iter().flat_map(|edits| edits.options());
            let mut materials =
                of_nodes.chain([placement.look.options]).filter_map(|it| it.material);
            placement.model.asset == asset || materials.any(|choice| choice.asset == asset)
        })
    });
}
