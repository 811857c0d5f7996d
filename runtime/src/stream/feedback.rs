//! Brings each frame's page requests to the CPU, without waiting for them.

use super::scheduler::Request;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use vgeo_shaders::streaming::{self as shaders, GATHER_GROUPS};
use wgpu::BufferUsages as Usages;

/// With more frames than this in flight, requests add up on the GPU until one comes back.
const MAX_READBACKS: usize = 4;
const FEEDBACK_HEADER_BYTES: u64 = 8;
const FEEDBACK_ROW_BYTES: u64 = 8;
const MIN_ROWS: u32 = 1024;
/// The count and the digests.
const REPORT_HEADER_WORDS: usize = 1 + GATHER_GROUPS as usize;

/// The requests of all views of one frame.
pub(super) struct Report<'a> {
    /// The frame that gathered them, which is the one after they were made.
    pub gathered: u64,
    pub requests: &'a [Request],
    /// They equal those of the report before.
    pub repeated: bool,
    /// Some were left out.
    pub overflowed: bool,
}

struct Readback {
    buffer: wgpu::Buffer,
    gathered: u64,
    /// The encoder's callback holds a clone until it has run, or the encoder has been dropped.
    mapped: Arc<AtomicBool>,
}

pub(super) struct Feedback {
    device: wgpu::Device,
    pipeline: wgpu::ComputePipeline,
    rows: wgpu::Buffer,
    report: wgpu::Buffer,
    bind_group: Option<wgpu::BindGroup>,
    spare: Vec<wgpu::Buffer>,
    pending: VecDeque<Readback>,
    /// The count and digest of the last report.
    last: Option<(u32, u32)>,
    generation: u64,
}

fn buffer(device: &wgpu::Device, label: &str, size: u64, usage: Usages) -> wgpu::Buffer {
    let label = Some(label);
    device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false })
}

fn rows_buffer(device: &wgpu::Device, rows: u32) -> wgpu::Buffer {
    let bytes = FEEDBACK_HEADER_BYTES + u64::from(rows) * FEEDBACK_ROW_BYTES;
    buffer(device, "vgeo feedback", bytes, Usages::STORAGE)
}

fn report_buffer(device: &wgpu::Device, requests: u32) -> wgpu::Buffer {
    let bytes = REPORT_HEADER_WORDS * 4 + requests.max(1) as usize * size_of::<Request>();
    buffer(device, "vgeo page requests", bytes as u64, Usages::STORAGE | Usages::COPY_SRC)
}

impl Feedback {
    pub fn new(device: &wgpu::Device, capacity: u32) -> Self {
        let label = Some("vgeo gather feedback");
        let source = wgpu::ShaderSource::Wgsl(shaders::gather().into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: Some("gather"),
            compilation_options: Default::default(),
            cache: None,
        });
        Self {
            device: device.clone(),
            pipeline,
            rows: rows_buffer(device, MIN_ROWS),
            report: report_buffer(device, capacity.min(1 << 20)),
            bind_group: None,
            spare: Vec::new(),
            pending: VecDeque::new(),
            last: None,
            generation: 0,
        }
    }

    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        self.rows.as_entire_binding()
    }

    /// Changes whenever [`Self::binding`] does.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Makes room for this many keys, which loses the requests not yet gathered. The arena's
    /// limit keeps the keys few enough: a page takes far more there than here.
    pub fn reserve(&mut self, keys: u32) {
        if FEEDBACK_HEADER_BYTES + u64::from(keys) * FEEDBACK_ROW_BYTES > self.rows.size() {
            self.rows = rows_buffer(&self.device, keys.next_power_of_two());
            self.bind_group = None;
            self.generation += 1;
        }
    }

    /// Records the pass that reads back and clears the requests made since the last one.
    pub fn gather(&mut self, encoder: &mut wgpu::CommandEncoder, frame: u64) {
        if self.pending.len() == MAX_READBACKS {
            return;
        }
        let bind_group = self.bind_group.get_or_insert_with(|| {
            let entries = [(2, &self.rows), (3, &self.report)].map(|(binding, buffer)| {
                wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() }
            });
            self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some("vgeo gather feedback"),
                layout: &self.pipeline.get_bind_group_layout(0),
                entries: &entries,
            })
        });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("vgeo gather feedback"),
            timestamp_writes: None,
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &*bind_group, &[]);
        pass.dispatch_workgroups(GATHER_GROUPS, 1, 1);
        drop(pass);

        let bytes = self.report.size();
        self.spare.retain(|spare| spare.size() == bytes);
        let usage = Usages::MAP_READ | Usages::COPY_DST;
        let buffer = (self.spare.pop())
            .unwrap_or_else(|| buffer(&self.device, "vgeo page request readback", bytes, usage));
        encoder.copy_buffer_to_buffer(&self.report, 0, &buffer, 0, bytes);
        let mapped = Arc::new(AtomicBool::new(false));
        self.pending.push_back(Readback {
            buffer: buffer.clone(),
            gathered: frame,
            mapped: mapped.clone(),
        });
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| {
            mapped.store(result.is_ok(), Ordering::Release);
        });
    }

    /// Hands over the reports that have come back, oldest first.
    pub fn receive(&mut self, mut take: impl FnMut(Report<'_>)) {
        let ended = |readback: &Readback| Arc::strong_count(&readback.mapped) == 1;
        while let Some(index) = self.pending.iter().position(ended) {
            let Some(mut readback) = self.pending.remove(index) else { break };
            // A buffer that was not mapped had its encoder dropped, or its device lost.
            if !Arc::get_mut(&mut readback.mapped).is_some_and(|mapped| *mapped.get_mut()) {
                continue;
            }
            let Ok(view) = readback.buffer.get_mapped_range(..) else { continue };
            let (header, requests) = view.split_at(REPORT_HEADER_WORDS * 4);
            let [count, digests @ ..]: [u32; REPORT_HEADER_WORDS] =
                bytemuck::pod_read_unaligned(header);
            let digest = digests.into_iter().fold(0, u32::wrapping_add);
            let requests: &[Request] = bytemuck::cast_slice(requests);
            let overflowed = count as usize > requests.len();
            let last = std::mem::replace(&mut self.last, (!overflowed).then_some((count, digest)));
            take(Report {
                gathered: readback.gathered,
                requests: &requests[..requests.len().min(count as usize)],
                repeated: !overflowed && last == self.last,
                overflowed,
            });
            if overflowed && readback.buffer.size() == self.report.size() {
                self.report = report_buffer(&self.device, count.next_power_of_two());
                self.bind_group = None;
            }
            drop(view);
            readback.buffer.unmap();
            self.spare.push(readback.buffer);
        }
    }
}
