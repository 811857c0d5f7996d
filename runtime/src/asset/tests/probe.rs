//! Stands in for the renderer, and checks every page that the GPU can see in every frame.

use crate::asset::{AssetEvent, AssetId, Assets};
use crate::gpu::{Binding, Gpu, Kernel, wgsl};
use crate::stream::StreamingDescriptor;
use bytemuck::{Pod, Zeroable};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use vgeo_format::{ContentHash, PageId, Reader};
use wgpu::util::DeviceExt;

/// A cooked sculpt, and the sum that the probe must find in each page.
pub struct Sample {
    pub bytes: Vec<u8>,
    pub reader: Reader,
    sums: Vec<u32>,
}

impl Sample {
    fn new(triangles: usize) -> Self {
        let mesh = vgeo_testdata::colored_sculpt(triangles, 1);
        let vgeo_testdata::Mesh { positions, normals, colors, triangles, .. } = mesh;
        let mesh = vgeo_cook::Mesh { positions, normals, colors, triangles, ..Default::default() };
        // With its bound kept it has no stand-in, so every page is the one mesh's.
        let settings = vgeo_cook::Settings { keep_bound: true, ..Default::default() };
        let bytes = vgeo_cook::cook_to_vec(mesh.into(), &settings, &()).unwrap();
        let reader = Reader::new(bytes.clone()).unwrap();
        let last_error = reader.tables().groups.last().unwrap().lod_error.to_bits();
        let sum = |page| {
            let page = reader.read_page(PageId(page)).unwrap();
            let words = page.words().iter().step_by(101);
            words.fold(last_error, |sum, &word| sum.wrapping_mul(31).wrapping_add(word))
        };
        let sums = (0..reader.tables().pages.len() as u32).map(sum).collect();
        Self { bytes, reader, sums }
    }

    pub fn pages(&self) -> u32 {
        self.sums.len() as u32
    }
}

pub static LARGE: LazyLock<Sample> = LazyLock::new(|| Sample::new(40_000));
pub static SMALL: LazyLock<Sample> = LazyLock::new(|| Sample::new(6_000));
pub static TINY: LazyLock<Sample> = LazyLock::new(|| Sample::new(200));

fn sample_of(hash: ContentHash) -> &'static Sample {
    let mut samples = [&TINY, &SMALL, &LARGE].into_iter();
    samples.find(|sample| sample.reader.content_hash() == hash).unwrap()
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Job {
    mesh: u32,
    page: u32,
    key: u32,
    words: u32,
    error_over_tau: f32,
    address: u32,
    sum: u32,
}

/// A frame that has been recorded but not submitted.
pub struct Recorded {
    encoder: wgpu::CommandEncoder,
    results: Option<wgpu::Buffer>,
    assets: Vec<(AssetId, &'static Sample)>,
}

pub struct Probe {
    pub assets: Assets,
    gpu: Gpu,
    kernel: Kernel,
    /// The error over the threshold of each page of any asset; 0 if it is not wanted.
    pub want: Arc<dyn Fn(AssetId, u32) -> f32>,
    pub events: Vec<AssetEvent>,
    /// What the last submitted frame found resident.
    pub resident: HashMap<AssetId, Vec<u32>>,
}

impl Probe {
    pub fn new(settings: &StreamingDescriptor) -> Self {
        static ADAPTER: LazyLock<wgpu::Adapter> = LazyLock::new(|| {
            let instance = wgpu::Instance::default();
            pollster::block_on(instance.request_adapter(&Default::default())).unwrap()
        });
        let device = ADAPTER.request_device(&Default::default());
        let (device, queue) = pollster::block_on(device).unwrap();
        let gpu = Gpu::new(&device, &queue, None);
        let (assets, kernel) =
            (Assets::new(&gpu, settings), gpu.kernel(&wgsl::probe::pages::PROBE_PAGES));
        let (events, resident) = Default::default();
        Self { assets, gpu, kernel, want: Arc::new(|_, _| 2.0), events, resident }
    }

    pub fn record(&mut self) -> Recorded {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        self.events.extend(self.assets.prepare(&mut encoder));
        let (mut jobs, mut assets) = (Vec::new(), Vec::new());
        for id in self.assets.ids() {
            let Some(asset) = self.assets.ready(id) else { continue };
            assets.push((id, sample_of(asset.content_hash())));
            jobs.extend((0..).zip(&asset.tables().pages).map(|(page, record)| Job {
                mesh: asset.mesh_address(0),
                page,
                key: asset.pages.key(PageId(page)),
                words: record.decoded_bytes / 4,
                error_over_tau: (self.want)(id, page),
                ..Job::zeroed()
            }));
        }
        let results = (!jobs.is_empty()).then(|| self.dispatch(&mut encoder, &jobs));
        Recorded { encoder, results, assets }
    }

    fn dispatch(&self, encoder: &mut wgpu::CommandEncoder, jobs: &[Job]) -> wgpu::Buffer {
        use wgpu::BufferUsages as Usages;
        let usages = [Usages::STORAGE | Usages::COPY_SRC, Usages::MAP_READ | Usages::COPY_DST];
        let [buffer, results] = usages.map(|usage| {
            let contents = bytemuck::cast_slice(jobs);
            let descriptor = wgpu::util::BufferInitDescriptor { label: None, contents, usage };
            self.gpu.device.create_buffer_init(&descriptor)
        });
        let (own, groups) = ([(Binding::Probes, (&buffer).into())], jobs.len().div_ceil(64) as u32);
        self.gpu.record(encoder, &[&self.assets, &own]).dispatch(&self.kernel, groups);
        encoder.copy_buffer_to_buffer(&buffer, 0, &results, 0, None);
        encoder.map_buffer_on_submit(&results, wgpu::MapMode::Read, .., Result::unwrap);
        results
    }

    /// Checks that the frame had its roots, the parents of every page, and the right bytes.
    pub fn submit(&mut self, frame: Recorded) {
        self.gpu.queue.submit([frame.encoder.finish()]);
        self.gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        self.resident.clear();
        let Some(results) = frame.results else { return };
        let view = results.get_mapped_range(..).unwrap();
        let mut jobs: &[Job] = bytemuck::cast_slice(&view);
        for (id, sample) in frame.assets {
            let jobs = jobs.split_off(..sample.sums.len()).unwrap();
            let resident = jobs.iter().filter(|job| job.address != u32::MAX);
            let pages: Vec<u32> = resident.clone().map(|job| job.page).collect();
            let tables = sample.reader.tables();
            assert!((0..tables.root_pages).all(|root| pages.contains(&root)), "a root is missing");
            for job in resident {
                assert_eq!(job.sum, sample.sums[job.page as usize], "page {} is stale", job.page);
                let parents = tables.dependencies_of(PageId(job.page));
                assert!(parents.iter().all(|parent| pages.contains(&parent.0)), "an orphan");
            }
            self.resident.insert(id, pages);
        }
    }

    pub fn frame(&mut self) {
        let frame = self.record();
        self.submit(frame);
    }

    pub fn run_until(&mut self, what: &str, done: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        self.frame();
        while !done(self) {
            assert!(start.elapsed() < Duration::from_secs(120), "never {what}: {:?}", self.assets);
            std::thread::sleep(Duration::from_micros(200));
            self.frame();
        }
    }

    pub fn settle(&mut self) {
        self.frame();
        self.assets.note_change();
        self.run_until("settled", |probe| probe.assets.is_settled());
    }

    /// The messages of the events so far that are faults or failures.
    pub fn complaints(&self) -> Vec<String> {
        let message = |event: &AssetEvent| match event {
            AssetEvent::Fault(_, error) | AssetEvent::Failed(_, error) => Some(error.to_string()),
            _ => None,
        };
        self.events.iter().filter_map(message).collect()
    }
}
