//! The host's own triangles, as casters. See `casters.wesl`.

use crate::Error;
use crate::gpu::wgsl::shadow::casters::CASTER_LANES;
use crate::gpu::wgsl::stream::tables::NONE;
use crate::gpu::{Bind, Binding, Gpu, OutOfMemory, Resource, STORAGE};
use crate::scene::split_position;
use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, Vec3};
use std::collections::HashMap;
use std::ops::Range;
use wgpu::{Buffer, IndexFormat};

/// A run is the triangles that a workgroup takes at once.
const RUN_INDICES: u32 = 3 * CASTER_LANES;
/// 268 million triangles.
const MOST_RUNS: usize = 1 << 22;
const MOST_CASTERS: usize = 1 << 18;

/// A triangle list of the host's that casts shadows, from both its sides.
///
/// Casters that share their buffers are drawn in one dispatch.
#[derive(Clone, Debug, PartialEq)]
pub struct HostCaster {
    /// Holds a position of three `f32` for each vertex. It needs `STORAGE` usage, as `indices` do.
    pub vertices: Buffer,
    /// The byte at which the position of vertex 0 starts; a multiple of 4.
    pub offset: u32,
    /// The bytes from one position to the next; a multiple of 4.
    pub stride: u32,
    /// Without them, every three vertices are a triangle.
    pub indices: Option<(Buffer, IndexFormat)>,
    /// The indices to draw, or without any the vertices.
    pub range: Range<u32>,
    /// The least and the greatest corner of a box around its positions.
    pub bounds: [Vec3; 2],
    /// From its positions to world space.
    pub transform: DAffine3,
    /// Change it whenever the buffers' contents change, as after skinning.
    pub revision: u64,
}

impl HostCaster {
    fn index_bytes(&self) -> u32 {
        self.indices.as_ref().map_or(0, |(_, format)| format.byte_size())
    }

    fn check(&self, gpu: &Gpu) -> Result<(), Error> {
        let mut buffers = self.indices.iter().map(|it| &it.0).chain([&self.vertices]);
        let can_bind = |buffer: &Buffer| {
            buffer.usage().contains(wgpu::BufferUsages::STORAGE)
                && (4..=gpu.capabilities.binding_bytes).contains(&buffer.size())
                && buffer.size().is_multiple_of(4)
        };
        let end = u64::from(self.range.end);
        let (needed, held) = match &self.indices {
            Some((indices, _)) => (end * u64::from(self.index_bytes()), indices),
            None => {
                let last = end.saturating_sub(1) * u64::from(self.stride);
                (u64::from(self.offset) + last + 12, &self.vertices)
            }
        };
        let cause = if !buffers.all(can_bind) {
            "a caster's buffers need STORAGE usage, and a size in whole words that can be bound"
        } else if !self.offset.is_multiple_of(4) || !self.stride.is_multiple_of(4) {
            "a caster's offset and stride must be multiples of 4"
        } else if needed > held.size() && !self.range.is_empty() {
            "a caster's range ends past its buffer"
        } else if !self.transform.is_finite() || !self.bounds.iter().all(|it| it.is_finite()) {
            "a caster's transform and bounds must be finite"
        } else {
            return Ok(());
        };
        Err(Error::InvalidShadows(cause))
    }

    fn record(&self) -> CasterRecord {
        let (cell, offset) = split_position(self.transform.translation);
        let axes = self.transform.matrix3.as_mat3();
        let [one, other] = self.bounds;
        CasterRecord {
            axes: [axes.x_axis, axes.y_axis, axes.z_axis].map(|axis| axis.extend(0.0).into()),
            cell: cell.into(),
            index_bytes: self.index_bytes(),
            offset: offset.into(),
            end: self.range.end,
            low: one.min(other).into(),
            first_position: self.offset / 4,
            high: one.max(other).into(),
            stride: self.stride / 4,
        }
    }

    /// What its runs depend on.
    fn shape(&self) -> ([&Buffer; 2], &Range<u32>) {
        ([&self.vertices, self.indices.as_ref().map_or(&self.vertices, |it| &it.0)], &self.range)
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct CasterRecord {
    axes: [[f32; 4]; 3],
    cell: [i32; 3],
    index_bytes: u32,
    offset: [f32; 3],
    end: u32,
    low: [f32; 3],
    first_position: u32,
    high: [f32; 3],
    stride: u32,
}

/// The runs of the casters that share a vertex and an index buffer.
pub(super) struct Batch {
    buffers: [Buffer; 2],
    runs: Buffer,
    pub run_count: u32,
}

impl Bind for Batch {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        Some(Resource::Buffer(match binding {
            Binding::CasterVertices => &self.buffers[0],
            Binding::CasterIndices => &self.buffers[1],
            Binding::CasterRuns => &self.runs,
            _ => return None,
        }))
    }
}

/// The host's casters, as the GPU has them.
pub(super) struct Casters {
    last: Vec<HostCaster>,
    pub records: Buffer,
    /// The records of those that differ from the last frame's, before and after.
    pub changes: Buffer,
    pub batches: Vec<Batch>,
}

impl Casters {
    pub fn new(gpu: &Gpu) -> Self {
        let empty = || gpu.buffer("casters", size_of::<CasterRecord>() as u64, STORAGE);
        Self { last: Vec::new(), records: empty(), changes: empty(), batches: Vec::new() }
    }

    /// Returns how many records `changes` holds. After an error it is as it was.
    pub fn update(&mut self, gpu: &Gpu, casters: &[HostCaster]) -> Result<u32, Error> {
        if self.last == casters {
            return Ok(0);
        }
        let runs = |caster: &HostCaster| caster.range.len().div_ceil(RUN_INDICES as usize);
        if casters.len() > MOST_CASTERS || casters.iter().map(runs).sum::<usize>() > MOST_RUNS {
            let cause =
                "a view has at most 262,144 casters of the host's, with 268 million triangles";
            return Err(Error::InvalidShadows(cause));
        }
        casters.iter().try_for_each(|caster| caster.check(gpu))?;
        let no_memory = |OutOfMemory| Error::OutOfMemory("the host's shadow casters");
        let has_same_shapes =
            self.last.iter().map(HostCaster::shape).eq(casters.iter().map(HostCaster::shape));
        let batches = (!has_same_shapes).then(|| batches(gpu, casters));
        let batches = batches.transpose().map_err(no_memory)?;

        let pairs = (0..casters.len().max(self.last.len()))
            .map(|index| [self.last.get(index), casters.get(index)]);
        let changed = pairs.filter(|[old, new]| old != new).flatten().flatten();
        let changes = Vec::from_iter(changed.map(HostCaster::record));
        upload(gpu, &mut self.changes, &changes).map_err(no_memory)?;
        let records = Vec::from_iter(casters.iter().map(HostCaster::record));
        upload(gpu, &mut self.records, &records).map_err(no_memory)?;
        if let Some(batches) = batches {
            self.batches = batches;
        }
        casters.clone_into(&mut self.last);
        Ok(changes.len() as u32)
    }
}

fn upload(gpu: &Gpu, buffer: &mut Buffer, records: &[CasterRecord]) -> Result<(), OutOfMemory> {
    let bytes = size_of_val(records) as u64;
    if bytes > buffer.size() {
        *buffer = gpu.try_buffer("casters", bytes.next_power_of_two(), STORAGE)?;
    }
    gpu.queue.write_buffer(buffer, 0, bytemuck::cast_slice(records));
    Ok(())
}

fn batches(gpu: &Gpu, casters: &[HostCaster]) -> Result<Vec<Batch>, OutOfMemory> {
    #[expect(clippy::mutable_key_type, reason = "a buffer is hashed by its identity")]
    let mut runs = HashMap::<[&Buffer; 2], Vec<[u32; 2]>>::new();
    for (number, caster) in (0..).zip(casters).filter(|(_, caster)| !caster.range.is_empty()) {
        let firsts = caster.range.clone().step_by(RUN_INDICES as usize);
        runs.entry(caster.shape().0).or_default().extend(firsts.map(|first| [number, first]));
    }
    let batch = |(buffers, mut runs): ([&Buffer; 2], Vec<[u32; 2]>)| {
        // A buffer holds whole pairs of them.
        runs.resize(runs.len().next_multiple_of(2), [NONE, 0]);
        let buffer = gpu.try_buffer("caster runs", size_of_val(&runs[..]) as u64, STORAGE)?;
        gpu.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(&runs));
        Ok(Batch {
            buffers: buffers.map(Buffer::clone),
            runs: buffer,
            run_count: runs.len() as u32,
        })
    };
    runs.into_iter().map(batch).collect()
}
