//! A placed model, and the rows that show it.

use super::InstanceOptions;
use super::cut::Choice;
use super::edits::Edits;
use super::model::Model;
use super::rows::{InstanceRow, Owner, Rows, Shows};
use super::totals::Load;
use crate::asset::Assets;
use glam::DAffine3;
use smallvec::SmallVec;
use std::sync::Arc;

/// Up to this many pixels across, a stand-in takes another's row at once: its root looks near enough
/// for the frames that its pages take.
const FEW_PIXELS: f64 = 20.0;

pub(super) struct Placement {
    pub owner: Owner,
    pub model: Arc<Model>,
    pub world_from_model: DAffine3,
    pub look: Look,
    pub edits: Option<Box<Edits>>,
    /// Sorted by their choices.
    units: SmallVec<[Unit; 1]>,
}

/// Options, with what they name found.
#[derive(Clone, Copy, Default)]
pub(super) struct Look {
    pub options: InstanceOptions,
    /// The address of the overriding material, and its flags.
    material: Option<(u32, u32)>,
}

/// The rows of one choice, in the order of its pieces.
struct Unit {
    choice: Choice,
    phase: Phase,
    rows: SmallVec<[u32; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Shown,
    /// It asks for its pages, and is not drawn yet.
    Arriving,
    /// It is drawn until those arrive.
    Leaving,
}

impl Look {
    pub fn new(options: InstanceOptions, assets: &Assets) -> Self {
        let material = options.material.and_then(|choice| {
            let asset = assets.ready(choice.asset)?;
            let record = asset.tables().materials.get(choice.material as usize)?;
            Some((asset.material_address(choice.material), record.flags))
        });
        Self { options, material }
    }
}

impl Placement {
    /// It has no rows yet.
    pub fn new(owner: Owner, model: Arc<Model>, world_from_model: DAffine3) -> Self {
        let (look, edits, units) = Default::default();
        Self { owner, model, world_from_model, look, edits, units }
    }

    /// Whether a bundle holds a node that the host has changed.
    pub fn is_pinned(&self, bundle: u32) -> bool {
        self.edits.as_ref().is_some_and(|edits| edits.pins.contains_key(&bundle))
    }

    /// What is drawn now.
    pub fn shown(&self) -> impl Iterator<Item = Choice> {
        self.units.iter().filter(|unit| unit.phase != Phase::Arriving).map(|unit| unit.choice)
    }

    pub fn is_changing(&self) -> bool {
        self.units.iter().any(|unit| unit.phase != Phase::Shown)
    }

    pub fn row_count(&self) -> usize {
        self.units.iter().map(|unit| unit.rows.len()).sum()
    }

    /// Source triangles that are not hidden.
    pub fn triangles(&self) -> u64 {
        let hidden = self.edits.as_ref().map_or(0, |edits| edits.hidden_triangles);
        if self.look.options.enabled { self.model.triangles.saturating_sub(hidden) } else { 0 }
    }

    /// Changes to another cut. With `gently`, its new rows wait for [`Self::finish_change`].
    pub fn show(&mut self, choices: &[Choice], gently: bool, rows: &mut Rows) {
        if let ([unit], &[choice @ Choice { bundle: 0, stand_in: Some(new) }]) =
            (&mut self.units[..], choices)
            && unit.choice != choice
            && unit.choice.stand_in.is_some()
            && let assembly = &self.model.assembly
            && (!gently
                || 2.0 * assembly.bundles[0].radius
                    < FEW_PIXELS * assembly.stand_ins[new as usize].lod_error)
        {
            (unit.choice, unit.phase) = (choice, Phase::Shown);
            let row = unit.rows[0];
            let (mut content, load) = self.row(self.model.piece_of_stand_in(new), false);
            content.forget_past();
            return rows.write(row, content, load);
        }

        let mut units = std::mem::take(&mut self.units);
        units.retain(|unit| {
            let (is_kept, is_drawn) =
                (choices.binary_search(&unit.choice).is_ok(), unit.phase != Phase::Arriving);
            if !(is_kept || (gently && is_drawn)) {
                unit.rows.iter().for_each(|&row| rows.retire(row));
                return false;
            }
            unit.phase = if !is_kept {
                Phase::Leaving
            } else if is_drawn {
                Phase::Shown
            } else {
                unit.phase
            };
            true
        });
        let known = units.len();
        for &choice in choices {
            if units[..known].binary_search_by_key(&choice, |unit| unit.choice).is_err() {
                let add = |piece: u32| {
                    let node = Shows::Node(self.model.pieces[piece as usize].node);
                    let (content, load) = self.row(piece, gently);
                    let shows = choice.stand_in.map_or(node, |_| Shows::Bundle(choice.bundle));
                    rows.add(self.owner, shows, content, load)
                };
                let phase = if gently { Phase::Arriving } else { Phase::Shown };
                units.push(Unit {
                    choice,
                    phase,
                    rows: choice.pieces(&self.model).map(add).collect(),
                });
            }
        }
        units.sort_unstable_by_key(|unit| unit.choice);
        self.units = units;
        if !gently {
            self.finish_change(rows);
        }
    }

    /// Draws the rows that have been waiting, in place of the old ones.
    pub fn finish_change(&mut self, rows: &mut Rows) {
        for unit in &self.units {
            match unit.phase {
                Phase::Shown => {}
                Phase::Arriving => self.write(unit, false, rows),
                Phase::Leaving => unit.rows.iter().for_each(|&row| rows.retire(row)),
            }
        }
        self.units
            .retain(|unit| std::mem::replace(&mut unit.phase, Phase::Shown) != Phase::Leaving);
    }

    pub fn remove_rows(&mut self, rows: &mut Rows) {
        // The last to go is the first to be used again, so a reload leaves each part its row.
        self.units.drain(..).flat_map(|unit| unit.rows).rev().for_each(|row| rows.remove(row));
    }

    pub fn write_rows(&self, rows: &mut Rows) {
        self.units.iter().for_each(|unit| self.write(unit, unit.phase == Phase::Arriving, rows));
    }

    /// As [`Self::write_rows`], when nothing but its transform has changed.
    pub fn move_rows(&self, rows: &mut Rows) {
        for unit in &self.units {
            for (piece, &row) in unit.choice.pieces(&self.model).zip(&unit.rows) {
                rows.shift(row, self.row(piece, unit.phase == Phase::Arriving).0);
            }
        }
    }

    /// Writes the row of one entry of the assembly's parts, if it has one.
    pub fn write_part(&self, rank: u32, rows: &mut Rows) {
        let bundle = self.model.bundles_of(rank).last().unwrap_or(0);
        let choice = Choice { bundle, stand_in: None };
        if let Ok(unit) = self.units.binary_search_by_key(&choice, |unit| unit.choice) {
            let (unit, assembly) = (&self.units[unit], &self.model.assembly);
            let (content, load) =
                self.row(assembly.parts[rank as usize], unit.phase == Phase::Arriving);
            let row = unit.rows[(rank - assembly.bundles[bundle as usize].first_part) as usize];
            rows.write(row, content, load);
        }
    }

    fn write(&self, unit: &Unit, is_waiting: bool, rows: &mut Rows) {
        for (piece, &row) in unit.choice.pieces(&self.model).zip(&unit.rows) {
            let (content, load) = self.row(piece, is_waiting);
            rows.write(row, content, load);
        }
    }

    #[inline]
    fn row(&self, index: u32, is_waiting: bool) -> (InstanceRow, Load) {
        let (piece, world_from_model) =
            (&self.model.pieces[index as usize], &self.world_from_model);
        let (mut look, edited) =
            (&self.look, self.edits.as_ref().and_then(|it| it.parts.get(&index)));
        let own;
        let world_from_mesh = if let Some(edited) = edited {
            let Look { options, material } = edited.look.unwrap_or(self.look);
            let enabled = options.enabled && self.look.options.enabled && !edited.is_hidden;
            own = Look { options: InstanceOptions { enabled, ..options }, material };
            look = &own;
            *world_from_model * edited.model_from_mesh
        } else if piece.only_shifts {
            let translation = world_from_model.transform_point3(piece.model_from_mesh.translation);
            DAffine3 { translation, ..*world_from_model }
        } else {
            *world_from_model * piece.model_from_mesh
        };
        let (address, flags) = look.material.unzip();
        let node = Some(piece.node).filter(|_| (index as usize) < self.model.parts().len());
        let row = InstanceRow::new(world_from_mesh, piece.mesh_address, &look.options, address);
        let row = row.named(self.owner.slot, node).waiting(is_waiting);
        (row, Load::new(piece, &look.options, flags.unwrap_or(self.model.material_flags)))
    }
}
