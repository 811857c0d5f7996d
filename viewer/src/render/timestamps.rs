//! GPU times of the graph's passes, read back without a stall.

use std::sync::mpsc;

use vgeo::wgpu::{self, BufferUsages};

use crate::gpu::Gpu;

const CAPACITY: u32 = 64;
const BYTES: u64 = CAPACITY as u64 * 8;

/// One frame's passes in order, with their milliseconds.
pub type PassTimes = Vec<(&'static str, f64)>;

type Readback = (wgpu::Buffer, Vec<&'static str>);

pub struct Timestamps {
    gpu: Gpu,
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    /// Each timestamp of this frame, named for the pass that ends at it.
    names: Vec<&'static str>,
    spare: Vec<wgpu::Buffer>,
    mapped: (mpsc::Sender<Readback>, mpsc::Receiver<Readback>),
}

impl Timestamps {
    /// `None` where the device has no timestamps.
    pub fn new(gpu: &Gpu) -> Option<Self> {
        gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Self {
            gpu: gpu.clone(),
            queries: gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: Some("pass times"),
                ty: wgpu::QueryType::Timestamp,
                count: CAPACITY,
            }),
            resolved: gpu.buffer(BYTES, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            names: Vec::new(),
            spare: Vec::new(),
            mapped: mpsc::channel(),
        })
    }

    /// Ends a pass; the frame's first mark only starts the clock.
    pub fn mark(&mut self, encoder: &mut wgpu::CommandEncoder, name: &'static str) {
        // An empty pass needs no feature besides the queries themselves.
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some(name),
            timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                query_set: &self.queries,
                beginning_of_pass_write_index: None,
                end_of_pass_write_index: Some(self.names.len() as u32),
            }),
        });
        self.names.push(name);
    }

    pub fn end_frame(&mut self, encoder: &mut wgpu::CommandEncoder) {
        let names = std::mem::take(&mut self.names);
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let readback = self.spare.pop().unwrap_or_else(|| self.gpu.buffer(BYTES, usage));
        encoder.resolve_query_set(&self.queries, 0..names.len() as u32, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &readback, 0, BYTES);
        let (sender, buffer) = (self.mapped.0.clone(), readback.clone());
        encoder.map_buffer_on_submit(&readback, wgpu::MapMode::Read, .., move |_| {
            // Nobody listens once the viewer has closed.
            sender.send((buffer, names)).ok();
        });
    }

    /// The frames that have finished since the last call, oldest first.
    pub fn take(&mut self) -> Vec<PassTimes> {
        let ms_per_tick = f64::from(self.gpu.queue.get_timestamp_period()) / 1e6;
        let read = |(buffer, names): Readback| {
            let ticks: Vec<u64> = bytemuck::pod_collect_to_vec(&buffer.get_mapped_range(..).ok()?);
            buffer.unmap();
            self.spare.push(buffer);
            let spans = ticks.windows(2).map(|pair| pair[1].saturating_sub(pair[0]) as f64);
            Some(names[1..].iter().zip(spans).map(|(&n, span)| (n, span * ms_per_tick)).collect())
        };
        self.mapped.1.try_iter().filter_map(read).collect()
    }
}
