//! The words that lead from a texture's handle to its tiles. They are kept in a texture, because
//! storage buffers are the scarcer binding.

use super::journal::{Journal, Source};
use super::loader::stage;
use std::collections::{BTreeMap, BTreeSet};

const WIDTH: usize = 1024;

pub struct Table {
    pub view: wgpu::TextureView,
    words: Vec<u32>,
    /// Address 0 is never given out: it means that there are no tiles.
    end: u32,
    /// Freed ranges by length; there are only a few lengths.
    free: BTreeMap<u32, Vec<u32>>,
    changed_rows: BTreeSet<usize>,
}

impl Table {
    pub fn new(device: &wgpu::Device) -> Self {
        Self {
            view: create_view(device, 1),
            words: vec![0; WIDTH],
            end: 1,
            free: BTreeMap::new(),
            changed_rows: BTreeSet::new(),
        }
    }

    /// Stores `words` and returns their address.
    pub fn insert(&mut self, words: &[u32]) -> u32 {
        let length = words.len() as u32;
        let address = self.free.get_mut(&length).and_then(Vec::pop).unwrap_or_else(|| {
            self.end += length;
            self.words.resize((self.end as usize).next_multiple_of(WIDTH), 0);
            self.end - length
        });
        self.write(address, words);
        address
    }

    pub fn write(&mut self, address: u32, words: &[u32]) {
        let start = address as usize;
        self.words[start..start + words.len()].copy_from_slice(words);
        self.changed_rows.extend(start / WIDTH..(start + words.len()).div_ceil(WIDTH));
    }

    pub fn remove(&mut self, address: u32, length: u32) {
        self.free.entry(length).or_default().push(address);
    }

    /// Uploads what changed. Returns whether the view was replaced.
    pub fn flush(&mut self, device: &wgpu::Device, journal: &mut Journal) -> bool {
        let rows = self.words.len() / WIDTH;
        let outgrown = rows > self.view.texture().height() as usize;
        if outgrown {
            self.view = create_view(device, rows.next_power_of_two() as u32);
            self.changed_rows.extend(0..rows);
        }
        let changed = Vec::from_iter(std::mem::take(&mut self.changed_rows));
        for run in changed.chunk_by(|a, b| a + 1 == *b) {
            let words = &self.words[run[0] * WIDTH..][..run.len() * WIDTH];
            let Some(buffer) = stage(device, bytemuck::cast_slice(words)) else { break };
            let source = Source::Buffer { buffer, offset: 0, pitch: 4 * WIDTH as u32 };
            let origin = wgpu::Origin3d { x: 0, y: run[0] as u32, z: 0 };
            journal.copy(source, (self.view.clone(), origin), extent(run.len() as u32));
        }
        outgrown
    }
}

fn extent(rows: u32) -> wgpu::Extent3d {
    wgpu::Extent3d { width: WIDTH as u32, height: rows, depth_or_array_layers: 1 }
}

fn create_view(device: &wgpu::Device, rows: u32) -> wgpu::TextureView {
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: Some("vgeo tile table"),
        size: extent(rows),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R32Uint,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    texture.create_view(&Default::default())
}
