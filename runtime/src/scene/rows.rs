//! Instance rows as the GPU reads them, and the changes that wait for upload.

use super::totals::{Load, Totals};
use super::{BATCH_INSTANCES, InstanceOptions, RasterizerLock};
use crate::gpu::wgsl::{scene::row, stream::tables::NONE};
use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DMat3, DVec3, IVec3, Mat3A, Vec3, Vec3A};
use std::collections::VecDeque;

/// `CELL_SIZE` of the shaders.
const CELL_SIZE: f64 = 16.0;
/// Keeps the difference of two cells within 32 bits.
const FARTHEST_CELL: f64 = ((1 << 30) - 1) as f64;
/// A row that a finer or coarser cut has freed stays unused until picks of it have come back.
const RETIRED_FRAMES: u64 = 8;
const WAITING: u32 = row::INSTANCE_WAITING;
const NEW: u8 = row::INSTANCE_NEW as u8;

/// A position as whole cells and a small remainder.
pub(crate) fn split_position(position: DVec3) -> (IVec3, Vec3) {
    let limit = DVec3::splat(FARTHEST_CELL);
    let cell = (position / CELL_SIZE).clamp(-limit, limit).as_ivec3();
    (cell, (position - cell.as_dvec3() * CELL_SIZE).as_vec3())
}

/// `vgeo_format::cut::scale_bound`, in vector instructions where the squares fit an `f32`.
fn scale_bound(axes: Mat3A, exact: DMat3) -> f32 {
    let largest_row_sum =
        |gram: Mat3A| (gram.x_axis.abs() + gram.y_axis.abs() + gram.z_axis.abs()).max_element();
    let transposed = axes.transpose();
    let square = largest_row_sum(transposed * axes).min(largest_row_sum(axes * transposed));
    if (1e-30..1e30).contains(&square) {
        square.sqrt()
    } else {
        vgeo_format::cut::scale_bound(exact) as f32
    }
}

/// One placed mesh; `load_instance_from` reads it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct InstanceRow {
    /// Each axis, with one coordinate of the offset from the cell.
    axes: [[f32; 4]; 3],
    cell: [i32; 3],
    mesh: u32,
    scale: f32,
    flags: u8,
    shader: u8,
    /// The upper half of an `f32`.
    error_scale: u16,
    material: u32,
    /// In an update, the row that it replaces.
    target: u32,
    data: [f32; 4],
    mask: u32,
    max_offset: f32,
    /// Its placement's slot, in 24 bits, and its node; each plus 1. Above the slot is [`WAITING`].
    ids: [u32; 2],
}

impl InstanceRow {
    pub fn new(
        world_from_mesh: DAffine3,
        mesh_address: u32,
        options: &InstanceOptions,
        material_address: Option<u32>,
    ) -> Self {
        let (cell, offset) = split_position(world_from_mesh.translation);
        let axes = Mat3A::from(world_from_mesh.matrix3.as_mat3());
        let scale = scale_bound(axes, world_from_mesh.matrix3);
        let unit = axes * scale.recip();
        let flags = [
            (row::INSTANCE_ENABLED, options.enabled && scale > 0.0 && scale.is_finite()),
            (row::INSTANCE_FORCE_ROOT, options.force_root),
            (row::INSTANCE_LOCK_HARDWARE, options.rasterizer == Some(RasterizerLock::Hardware)),
            (row::INSTANCE_LOCK_COMPUTE, options.rasterizer == Some(RasterizerLock::Compute)),
            (row::INSTANCE_CASTS_SHADOW, options.casts_shadow),
            (row::INSTANCE_MIRRORED, unit.determinant() < 0.0),
            // No singular value passes 1, so their product nears 1 only if all do.
            (row::INSTANCE_KEEPS_ANGLES, unit.determinant().abs() > 0.999),
        ];
        let column = |axis: Vec3A, offset: f32| axis.extend(offset).to_array();
        let error_scale =
            if options.error_scale > 0.0 { options.error_scale.min(1e9) } else { 0.0 };
        Self {
            axes: [
                column(axes.x_axis, offset.x),
                column(axes.y_axis, offset.y),
                column(axes.z_axis, offset.z),
            ],
            cell: cell.into(),
            mesh: mesh_address,
            scale,
            flags: flags.iter().map(|&(flag, on)| flag as u8 * u8::from(on)).sum(),
            shader: options.shader.number,
            error_scale: error_scale.to_bits().div_ceil(1 << 16) as u16,
            material: material_address.unwrap_or(NONE),
            target: 0,
            data: options.data.into(),
            mask: options.mask,
            max_offset: options.offset_bound(),
            ids: [0; 2],
        }
    }

    /// With what the id target shows for it.
    pub fn named(self, placement: u32, node: Option<u32>) -> Self {
        Self { ids: [placement + 1, node.map_or(0, |node| node + 1)], ..self }
    }

    /// It asks for its pages, and is not drawn yet.
    pub fn waiting(self, is_waiting: bool) -> Self {
        Self { ids: [self.ids[0] | (WAITING * u32::from(is_waiting)), self.ids[1]], ..self }
    }

    pub fn is_waiting(&self) -> bool {
        self.ids[0] & WAITING != 0
    }

    /// The row that an update replaces.
    pub fn target(&self) -> u32 {
        self.target
    }

    /// Whether an update gives its row to another instance.
    pub fn is_new(&self) -> bool {
        self.flags & NEW != 0
    }

    /// Its mesh's address, if it has any of a mask's bits. A row that waits to be drawn has one too.
    pub fn mesh_under(&self, mask: u32) -> Option<u32> {
        let is_enabled = u32::from(self.flags) & row::INSTANCE_ENABLED != 0;
        (is_enabled && self.mask & mask != 0).then_some(self.mesh)
    }

    pub fn overrides_material(&self) -> bool {
        self.material != NONE
    }

    pub fn world_from_mesh(&self) -> DAffine3 {
        let [x, y, z] = self.axes.map(|axis| glam::Vec4::from(axis).as_dvec4());
        let translation = IVec3::from(self.cell).as_dvec3() * CELL_SIZE + DVec3::new(x.w, y.w, z.w);
        DAffine3::from_cols(x.truncate(), y.truncate(), z.truncate(), translation)
    }

    /// What the row held before is not where this instance was, so it gets no motion.
    pub fn forget_past(&mut self) {
        self.flags |= NEW;
    }
}

/// Hands out rows and collects their changes, each row at most once a frame.
#[derive(Default)]
pub(crate) struct Rows {
    /// For each row, the placement that uses it.
    slots: Vec<Slot>,
    /// For each row, where in `updates` its change may be waiting.
    waiting_at: Vec<u32>,
    free: Vec<u32>,
    /// Rows that will be free, and since which frame.
    retired: VecDeque<(u32, u64)>,
    frame: u64,
    /// With this many rows, retired ones are used again at once.
    roomy_until: u64,
    pub totals: Totals,
    pub updates: Vec<InstanceRow>,
    /// A bit for each row that may have an update. It stays in the cache, and `waiting_at` may not.
    may_be_waiting: Vec<u64>,
    /// About how many batches have been stretched since the rows were sorted.
    pub disorder: f64,
    /// About how wide a batch was then.
    pub batch_width: f64,
    /// Counts the rows ever handed out.
    pub added: u64,
    /// The cells that every translation so far has lain between.
    pub cells: Option<[IVec3; 2]>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// A retired row still names its last.
    owner: Owner,
    shows: Shows,
    /// `None` while it is not in use.
    load: Option<Load>,
    /// [`Rows::added`] before its owner got it.
    serial: u64,
}

/// A placement.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Owner {
    pub slot: u32,
    pub generation: u32,
}

/// What a row shows of its placement.
#[derive(Clone, Copy)]
pub(crate) enum Shows {
    Node(u32),
    /// A stand-in for this one.
    Bundle(u32),
}

impl Rows {
    /// Rows in use, and the gaps between them.
    pub fn len(&self) -> u32 {
        self.slots.len() as u32
    }

    pub fn in_use(&self) -> u64 {
        (self.slots.len() - self.free.len() - self.retired.len()) as u64
    }

    /// Its last owner, if that has had it since [`Self::added`] was `added`.
    pub(super) fn owner(&self, row: u32, added: u64) -> Option<(Owner, Shows)> {
        let slot = self.slots.get(row as usize).filter(|slot| slot.serial < added)?;
        Some((slot.owner, slot.shows))
    }

    pub(super) fn add(
        &mut self,
        owner: Owner,
        shows: Shows,
        mut content: InstanceRow,
        load: Load,
    ) -> u32 {
        if u64::from(self.len()) >= self.roomy_until && self.free.is_empty() {
            self.free.extend(self.retired.pop_front().map(|(row, _)| row));
        }
        // A used row lies in the batch of another place; new ones fill batches of their own.
        self.disorder += if self.free.is_empty() { 2.0 / f64::from(BATCH_INSTANCES) } else { 1.0 };
        let slot = Slot { owner, shows, load: None, serial: self.added };
        let row = self.free.pop().unwrap_or_else(|| {
            self.slots.push(slot);
            self.waiting_at.resize(self.slots.len(), NONE);
            self.may_be_waiting.resize(self.slots.len().div_ceil(64), 0);
            self.len() - 1
        });
        self.slots[row as usize] = slot;
        self.added += 1;
        content.forget_past();
        self.write(row, content, load);
        row
    }

    pub(super) fn write(&mut self, row: u32, content: InstanceRow, load: Load) {
        self.set_load(row, Some(load));
        self.shift(row, content);
    }

    /// As [`Self::write`], where the row's load stays as it is.
    pub(super) fn shift(&mut self, row: u32, content: InstanceRow) {
        let cell = IVec3::from(content.cell);
        let [low, high] = self.cells.unwrap_or([cell; 2]);
        self.cells = Some([low.min(cell), high.max(cell)]);
        self.queue(row, content);
    }

    fn set_load(&mut self, row: u32, load: Option<Load>) {
        let old = std::mem::replace(&mut self.slots[row as usize].load, load);
        old.into_iter().for_each(|old| self.totals.count(old, -1));
        load.into_iter().for_each(|new| self.totals.count(new, 1));
    }

    pub fn note_move(&mut self, distance: f64) {
        self.disorder += (distance / self.batch_width).min(1.0);
    }

    pub fn remove(&mut self, row: u32) {
        self.set_load(row, None);
        self.free.push(row);
        self.queue(row, InstanceRow::zeroed());
    }

    /// As [`Self::remove`], for a placement that stays.
    pub fn retire(&mut self, row: u32) {
        self.set_load(row, None);
        self.retired.push_back((row, self.frame));
        self.queue(row, InstanceRow::zeroed());
    }

    /// Frees the rows that have been retired long enough; all of them if there are `most` rows.
    pub fn reuse_retired(&mut self, frame: u64, most: u64) {
        (self.frame, self.roomy_until) = (frame, most);
        let is_full = u64::from(self.len()) >= most;
        let is_due = |&&(_, since): &&(u32, u64)| is_full || since + RETIRED_FRAMES <= frame;
        let due = self.retired.iter().take_while(is_due).count();
        self.free.extend(self.retired.drain(..due).map(|(row, _)| row));
    }

    pub fn rewrite_unused(&mut self) {
        self.reuse_retired(self.frame, 0);
        for row in self.free.clone() {
            self.queue(row, InstanceRow::zeroed());
        }
    }

    /// Forgets the unused rows from `first` on, if no later one is in use. They must never have been
    /// uploaded.
    pub fn trim(&mut self, first: u32) {
        self.reuse_retired(self.frame, 0);
        let used = self.slots.iter().rposition(|slot| slot.load.is_some()).map_or(0, |row| row + 1);
        let end = first.max(used as u32);
        if end < self.len() {
            self.slots.truncate(end as usize);
            self.free.retain(|&row| row < end);
            self.updates.retain(|update| update.target < end);
            for (index, update) in (0..).zip(&self.updates) {
                self.waiting_at[update.target as usize] = index;
            }
        }
    }

    /// Forgets the updates, once they have been uploaded.
    pub fn clear_updates(&mut self) {
        let usual = self.updates.len().min(1 << 16);
        self.updates.drain(..).for_each(|row| self.may_be_waiting[row.target as usize / 64] = 0);
        self.updates.shrink_to(2 * usual);
    }

    /// The size of the box around [`Self::cells`], and its lowest cell.
    pub fn extent(&self) -> (IVec3, Vec3) {
        // A cell is rounded towards zero, so a translation may lie a cell to either side of it.
        let [low, high] = self.cells.unwrap_or_default();
        (low - 1, ((high.as_dvec3() - low.as_dvec3() + 2.0) * CELL_SIZE).as_vec3())
    }

    fn queue(&mut self, row: u32, mut content: InstanceRow) {
        content.target = row;
        let at = &mut self.waiting_at[row as usize];
        let (word, bit) = (&mut self.may_be_waiting[row as usize / 64], 1 << (row % 64));
        let may_be_waiting = std::mem::replace(word, *word | bit) & bit != 0;
        let waiting = may_be_waiting.then(|| self.updates.get_mut(*at as usize));
        match waiting.flatten().filter(|waiting| waiting.target == row) {
            Some(waiting) => {
                content.flags |= waiting.flags & NEW;
                *waiting = content;
            }
            None => {
                *at = self.updates.len() as u32;
                self.updates.push(content);
            }
        }
    }
}
