//! Cuts on their way to the GPU, and those that are there. Such a cut, with its acceleration structure, is a *shape*.

use super::choice::{Tolerance, Used};
use super::cut::{CutData, CutKey, Pages};
use super::files::File;
use crate::asset::{AssetId, Assets};
use crate::gpu::{Gpu, OutOfMemory, STORAGE};
use crate::io::{Lane, Loaded, Priority};
use crate::stream::QUAD_BYTES;
use crate::stream::ranges::Ranges;
use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use vgeo_format::FormatError;
use wgpu::util::DeviceExt;

/// An instance has 24 bits for the quad at which its shape starts.
const MOST_BYTES: u64 = QUAD_BYTES << 24;
/// A frame builds what one job has read. A job ends once it has this many cuts, or triangles.
const JOB_CUTS: usize = 256;
const JOB_TRIANGLES: usize = 100_000;

pub(super) struct Shape {
    pub key: CutKey,
    pub asset: AssetId,
    pub quads: Range<u32>,
    pub triangles: u64,
    pub used: Used,
    pub has_blended: bool,
    /// `None` if all of it is blended.
    pub blas: Option<wgpu::Blas>,
}

/// What became of a cut.
pub(super) enum Outcome {
    Built(Arc<Shape>),
    NoRoom,
    Unreadable,
}

type Request = (CutKey, Arc<File>);

/// The cuts that a job has read, and the requests that it did not get to.
type Answer = (Vec<(Request, Result<Option<CutData>, FormatError>)>, Vec<Request>);

pub(super) struct Shapes {
    pub buffer: wgpu::Buffer,
    ranges: Ranges,
    pub used_bytes: u64,
    built: HashMap<CutKey, Arc<Shape>>,
    /// The rows that wait for each cut that has been asked for.
    waiting: HashMap<CutKey, Vec<u32>>,
    queue: VecDeque<Request>,
    failed: HashSet<CutKey>,
    lane: Lane<Vec<CutKey>, Answer>,
}

impl Shapes {
    pub fn new(gpu: &Gpu, assets: &Assets, bytes: u64) -> Result<Self, OutOfMemory> {
        let bytes = bytes.min(MOST_BYTES).min(gpu.capabilities.binding_bytes) & !(QUAD_BYTES - 1);
        Ok(Self {
            buffer: gpu.try_buffer("ray geometry", bytes, STORAGE)?,
            ranges: Ranges::default(),
            used_bytes: 0,
            built: HashMap::new(),
            waiting: HashMap::new(),
            queue: VecDeque::new(),
            failed: HashSet::new(),
            lane: assets.lane(),
        })
    }

    pub fn get(&self, key: &CutKey) -> Option<Arc<Shape>> {
        self.built.get(key).cloned()
    }

    pub fn all(&self) -> impl ExactSizeIterator<Item = &Arc<Shape>> {
        self.built.values()
    }

    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Returns whether `row` will hear of it: one that has failed is not read again for now.
    pub fn ask(&mut self, key: CutKey, file: &Arc<File>, row: Option<u32>) -> bool {
        if self.failed.contains(&key) {
            return false;
        }
        let rows = self.waiting.entry(key).or_insert_with(|| {
            match key.tolerance == Tolerance::ROOTS {
                true => self.queue.push_front((key, file.clone())),
                false => self.queue.push_back((key, file.clone())),
            }
            Vec::new()
        });
        rows.extend(row);
        true
    }

    /// Every mesh of an open file keeps its roots, so that a row always has something to show.
    pub fn ask_for_roots(&mut self, file: &Arc<File>) {
        for mesh in 0..file.extents.len() as u32 {
            let key = CutKey::roots(file.serial, mesh);
            if !self.built.contains_key(&key) {
                self.ask(key, file, None);
            }
        }
    }

    pub fn forget_failures(&mut self) {
        self.failed.clear();
    }

    /// Frees the shapes that no row shows, but for the roots of files that are open.
    pub fn free_unused(&mut self, is_open: impl Fn(u64) -> bool) {
        let is_unused = |key: &CutKey, shape: &mut Arc<Shape>| {
            Arc::strong_count(shape) == 1
                && !(*key == CutKey::roots(key.file, key.mesh) && is_open(key.file))
        };
        for (_, shape) in self.built.extract_if(is_unused) {
            self.used_bytes -= shape.quads.len() as u64 * QUAD_BYTES;
            self.ranges.free(shape.quads.clone());
        }
    }

    /// Starts the next job, unless one is at work.
    pub fn read_more(&mut self) {
        if self.queue.is_empty() || !self.lane.is_idle() {
            return;
        }
        let requests = Vec::from_iter(self.queue.drain(..self.queue.len().min(JOB_CUTS)));
        let (keys, most_bytes) = (requests.iter().map(|it| it.0).collect(), self.buffer.size());
        self.lane.run(keys, Priority::BACKGROUND, 0, move || {
            let (mut requests, mut pages) = (requests.into_iter(), Pages::new());
            let (mut read, mut triangles) = (Vec::new(), 0);
            while triangles < JOB_TRIANGLES
                && let Some((key, file)) = requests.next()
            {
                let data = CutData::read(&file.reader, key, &mut pages, most_bytes);
                triangles += data.iter().flatten().map(CutData::triangles).sum::<usize>();
                read.push(((key, file), data));
            }
            Ok((read, requests.collect()))
        });
    }

    /// Records the building of what has been read. Returns each outcome, with the rows that waited for it.
    pub fn build_arrivals(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Vec<(Outcome, Vec<u32>)> {
        let (mut outcomes, mut inputs) = (Vec::new(), Vec::new());
        for (keys, loaded) in self.lane.finished() {
            let Loaded::Done((read, left)) = loaded else {
                outcomes.extend(keys.into_iter().map(|key| (key, Outcome::Unreadable)));
                continue;
            };
            left.into_iter().rev().for_each(|request| self.queue.push_front(request));
            for ((key, file), data) in read {
                let shape = data.map(|data| self.place(gpu, key, file.asset, &data?, &mut inputs));
                let outcome = shape.map(|it| it.map_or(Outcome::NoRoom, Outcome::Built));
                let outcome = outcome.inspect_err(|error| {
                    tracing::warn!("a cut could not be read for rays: {error}")
                });
                outcomes.push((key, outcome.unwrap_or(Outcome::Unreadable)));
            }
        }
        if !inputs.is_empty() {
            encoder.build_acceleration_structures(
                &Vec::from_iter(inputs.iter().map(Input::entry)),
                [],
            );
        }
        let with_rows = |(key, outcome)| {
            if !matches!(outcome, Outcome::Built(_)) {
                self.failed.insert(key);
            }
            (outcome, self.waiting.remove(&key).unwrap_or_default())
        };
        outcomes.into_iter().map(with_rows).collect()
    }

    /// Forgets every shape, whose building the host has not submitted.
    pub fn clear(&mut self) {
        (self.built, self.ranges, self.used_bytes) = Default::default();
    }

    /// `None` if there is no room for it.
    fn place(
        &mut self,
        gpu: &Gpu,
        key: CutKey,
        asset: AssetId,
        data: &CutData,
        inputs: &mut Vec<Input>,
    ) -> Option<Arc<Shape>> {
        let bytes = size_of_val(&data.words[..]) as u64;
        if bytes > self.buffer.size() {
            return None;
        }
        let quads = self.ranges.allocate((bytes / QUAD_BYTES) as u32);
        let fits = u64::from(quads.end) * QUAD_BYTES <= self.buffer.size();
        let make = || (data.triangles() > 0).then(|| Input::new(gpu, data));
        let Some(Ok(input)) = fits.then(|| gpu.try_allocate(make)) else {
            self.ranges.free(quads);
            return None;
        };
        self.used_bytes += bytes;
        gpu.queue.write_buffer(
            &self.buffer,
            u64::from(quads.start) * QUAD_BYTES,
            bytemuck::cast_slice(&data.words),
        );
        let blas = input.as_ref().map(|input| input.blas.clone());
        inputs.extend(input);
        let (triangles, &CutData { used, has_blended, .. }) = (data.triangles() as u64, data);
        let shape = Arc::new(Shape { key, asset, quads, triangles, used, has_blended, blas });
        self.built.insert(key, shape.clone());
        Some(shape)
    }
}

/// What one acceleration structure is built from.
struct Input {
    blas: wgpu::Blas,
    positions: wgpu::Buffer,
    geometries: Vec<(wgpu::BlasTriangleGeometrySizeDescriptor, wgpu::Buffer)>,
}

impl Input {
    fn new(gpu: &Gpu, data: &CutData) -> Self {
        use wgpu::AccelerationStructureGeometryFlags as Flags;
        let label = Some("vgeo cut");
        let buffer = |contents: &[u8]| {
            let usage = wgpu::BufferUsages::BLAS_INPUT;
            gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label,
                contents,
                usage,
            })
        };
        let kinds = data.geometries.iter().zip([Flags::OPAQUE, Flags::empty()]);
        let geometries =
            Vec::from_iter(kinds.filter(|it| !it.0.is_empty()).map(|(triangles, flags)| {
                let size = wgpu::BlasTriangleGeometrySizeDescriptor {
                    vertex_format: wgpu::VertexFormat::Float32x3,
                    vertex_count: data.positions.len() as u32,
                    index_format: Some(wgpu::IndexFormat::Uint32),
                    index_count: Some(3 * triangles.len() as u32),
                    flags,
                };
                (size, buffer(bytemuck::cast_slice(triangles)))
            }));
        let descriptor = wgpu::CreateBlasDescriptor {
            label,
            flags: wgpu::AccelerationStructureFlags::PREFER_FAST_TRACE,
            update_mode: wgpu::AccelerationStructureUpdateMode::Build,
        };
        let descriptors = geometries.iter().map(|geometry| geometry.0.clone()).collect();
        let blas = gpu
            .device
            .create_blas(&descriptor, wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors });
        Self { blas, positions: buffer(bytemuck::cast_slice(&data.positions)), geometries }
    }

    fn entry(&self) -> wgpu::BlasBuildEntry<'_> {
        let geometries = self.geometries.iter().map(|(size, indices)| wgpu::BlasTriangleGeometry {
            size,
            vertex_buffer: &self.positions,
            first_vertex: 0,
            vertex_stride: size_of::<glam::Vec3>() as u64,
            index_buffer: Some(indices),
            first_index: Some(0),
            transform_buffer: None,
            transform_buffer_offset: None,
        });
        wgpu::BlasBuildEntry {
            blas: &self.blas,
            geometry: wgpu::BlasGeometries::TriangleGeometries(geometries.collect()),
        }
    }
}
