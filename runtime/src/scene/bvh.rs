//! The instance rows on the GPU, and the boxes over batches of them in Morton order.
//!
//! One level of boxes is enough: a million instances make 16,000 batches, and testing them all
//! takes less time than the dispatch that a further level would add.

use super::instances::{Instances, Totals};
use super::rows::InstanceRow;
use crate::asset::Assets;
use crate::pass::bindings::{self, BindGroups};
use crate::pass::{Gpu, Recorder, Stage, buffer, section};
use crate::readback::Receipt;
use bytemuck::{Pod, Zeroable};
use vgeo_shaders::visibility::Kernel;
use wgpu::{Buffer, BufferUsages};

/// Neighbours in Morton order that share one box.
pub(crate) const BATCH_INSTANCES: u32 = 64;
const ROW_BYTES: u64 = size_of::<InstanceRow>() as u64;
const BATCH_BYTES: u64 = 48;
/// Keys that one lane of the sort takes.
const SORT_RUN: u32 = 128;
const SORT_ROUNDS: u32 = 8;
/// One lane a row, in workgroups of 256, in one dimension.
const MOST_ROWS: u64 = 65_535 * 256;
/// A sort costs as much as several frames of culling, and only makes culling faster.
const FRAMES_BETWEEN_SORTS: u32 = 32;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SceneUniform {
    cell: [i32; 3],
    instance_count: u32,
    extent: [f32; 3],
    sorted_instances: u32,
    update_count: u32,
    refit_all: u32,
    padding: [u32; 2],
}

pub(crate) struct Bvh {
    buffers: Buffers,
    bind_groups: BindGroups,
    /// Counts replacements of a buffer.
    pub generation: u64,
    /// As they stood when the frame began; the host may have changed the scene since.
    pub totals: Totals,
    pub instance_count: u32,
    /// The rows that the order covers; later ones are batched as they lie.
    pub sorted_instances: u32,
    /// The rows that changed in this frame.
    pub moved_instances: u32,
    /// `Rows::added` of the rows on the GPU.
    pub rows_added: u64,
    frames_since_sort: u32,
    last_upload: Option<Receipt>,
}

struct Buffers {
    uniform: Buffer,
    rows: Buffer,
    updates: Buffer,
    bounds: Buffer,
    order: Buffer,
    pairs: Buffer,
    digit_counts: Buffer,
}

impl Buffers {
    fn new(device: &wgpu::Device, rows: u64) -> Self {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let storage = |label, bytes| buffer(device, label, bytes, usage);
        let uniform = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        Self {
            uniform: buffer(device, "scene", size_of::<SceneUniform>() as u64, uniform),
            rows: storage("instances", rows * ROW_BYTES),
            updates: storage("instance updates", ROW_BYTES),
            bounds: storage("batch bounds", rows.div_ceil(BATCH_INSTANCES.into()) * BATCH_BYTES),
            order: storage("instance order", rows * 8),
            pairs: storage("sort pairs", rows * 16),
            digit_counts: storage("sort counts", rows.div_ceil(SORT_RUN.into()) * 64),
        }
    }

    fn binding(&self, number: u32) -> Option<&Buffer> {
        Some(match number {
            bindings::INSTANCES => &self.rows,
            bindings::BATCH_BOUNDS => &self.bounds,
            bindings::INSTANCE_ORDER => &self.order,
            bindings::PREVIOUS_INSTANCES => &self.updates,
            bindings::SCENE => &self.uniform,
            bindings::SORT_PAIRS => &self.pairs,
            bindings::SORT_COUNTS => &self.digit_counts,
            _ => return None,
        })
    }
}

impl Bvh {
    pub fn new(device: &wgpu::Device) -> Self {
        Self {
            buffers: Buffers::new(device, BATCH_INSTANCES.into()),
            bind_groups: BindGroups::default(),
            generation: 0,
            totals: Totals::default(),
            instance_count: 0,
            sorted_instances: 0,
            moved_instances: 0,
            rows_added: 0,
            frames_since_sort: 0,
            last_upload: None,
        }
    }

    pub fn most_rows(gpu: &Gpu) -> u64 {
        (gpu.capabilities.binding_bytes / ROW_BYTES).min(MOST_ROWS)
    }

    pub fn binding(&self, number: u32) -> Option<&Buffer> {
        self.buffers.binding(number)
    }

    /// Uploads the changed rows, and sorts or refits. Rows past [`Self::most_rows`] wait.
    pub fn update(
        &mut self,
        gpu: &mut Gpu,
        encoder: &mut wgpu::CommandEncoder,
        assets: &Assets,
        instances: &mut Instances,
    ) {
        let was_lost = self.last_upload.take().is_some_and(|upload| upload.was_dropped());
        if was_lost {
            instances.rewrite_all_rows();
        }
        let Instances { rows, totals, .. } = instances;
        self.totals = *totals;
        self.moved_instances = 0;
        if u64::from(rows.len()) > Self::most_rows(gpu) {
            rows.trim(self.instance_count);
        }
        self.frames_since_sort = self.frames_since_sort.saturating_add(1);
        let batches = f64::from(rows.len().div_ceil(BATCH_INSTANCES));
        let untidy = rows.disorder > (batches / 4.0).max(2.0)
            && self.frames_since_sort > FRAMES_BETWEEN_SORTS;
        if (rows.updates.is_empty() && !untidy) || u64::from(rows.len()) > Self::most_rows(gpu) {
            return;
        }
        self.instance_count = rows.len();
        self.moved_instances = rows.updates.len() as u32;
        self.rows_added = rows.added;
        let sort = self.make_room(gpu, encoder) || untidy || was_lost;
        self.last_upload = Some(Receipt::of(encoder));
        let (cell, extent) = rows.extent();
        if sort {
            (self.sorted_instances, self.frames_since_sort) = (self.instance_count, 0);
            rows.disorder = 0.0;
            // Most scenes spread over a ground.
            rows.batch_width = f64::from(extent.max_element()) / batches.sqrt();
        }

        let uniform = SceneUniform {
            cell: cell.into(),
            instance_count: self.instance_count,
            extent: extent.into(),
            sorted_instances: self.sorted_instances,
            update_count: self.moved_instances,
            refit_all: sort.into(),
            padding: [0; 2],
        };
        gpu.queue.write_buffer(&self.buffers.uniform, 0, bytemuck::bytes_of(&uniform));
        gpu.queue.write_buffer(&self.buffers.updates, 0, bytemuck::cast_slice(&rows.updates));
        rows.clear_updates();
        self.record(gpu, encoder, assets, sort);
    }

    /// Returns whether the rows moved to a larger buffer, which loses their order.
    fn make_room(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) -> bool {
        let with_headroom = |rows: u32| (u64::from(rows) * 3 / 2).min(Self::most_rows(gpu));
        let grow = u64::from(self.instance_count) * ROW_BYTES > self.buffers.rows.size();
        if grow {
            let larger = Buffers::new(&gpu.device, with_headroom(self.instance_count));
            let old = std::mem::replace(&mut self.buffers, larger).rows;
            encoder.copy_buffer_to_buffer(&old, 0, &self.buffers.rows, 0, old.size());
            self.generation += 1;
        }
        let needed = u64::from(self.moved_instances) * ROW_BYTES;
        let held = self.buffers.updates.size();
        if needed > held || held > (16 * needed).max(16 << 20) {
            let bytes = with_headroom(self.moved_instances).max(1) * ROW_BYTES;
            let usage = self.buffers.updates.usage();
            self.buffers.updates = buffer(&gpu.device, "instance updates", bytes, usage);
            self.generation += 1;
        }
        grow
    }

    fn record(
        &mut self,
        gpu: &mut Gpu,
        encoder: &mut wgpu::CommandEncoder,
        assets: &Assets,
        sort: bool,
    ) {
        let batches = self.instance_count.div_ceil(BATCH_INSTANCES);
        let refit_groups = gpu.capabilities.workgroups(batches, batches);
        let buffers = &self.buffers;
        let resources = |number| {
            buffers
                .binding(number)
                .map_or_else(|| assets.binding(number), Buffer::as_entire_binding)
        };
        self.bind_groups.keep_while([assets.generation(), self.generation, 0]);
        let label = gpu.no_view.clone();
        let mut recorder =
            Recorder::new(gpu, encoder, assets, &mut self.bind_groups, &resources, &label);
        recorder.section(section::INSTANCES);
        recorder.dispatch(
            Kernel::UpdateInstances,
            Stage::FIRST,
            self.moved_instances.div_ceil(256),
        );
        if sort {
            let row_groups = self.instance_count.div_ceil(256);
            let run_groups = self.instance_count.div_ceil(SORT_RUN * 64);
            recorder.dispatch(Kernel::MakeKeys, Stage::FIRST, row_groups);
            for stage in (0..SORT_ROUNDS).map(|round| Stage::FIRST.round(round)) {
                recorder.dispatch(Kernel::CountDigits, stage, run_groups);
                recorder.dispatch(Kernel::ScanCounts, stage, 1);
                recorder.dispatch(Kernel::MovePairs, stage, run_groups);
            }
            recorder.dispatch(Kernel::StoreOrder, Stage::FIRST, row_groups);
        }
        recorder.dispatch(Kernel::Refit, Stage::FIRST, refit_groups);
    }
}
