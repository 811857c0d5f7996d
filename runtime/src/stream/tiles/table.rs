//! What leads a shader from a texture's handle to its tiles, as `texture/table.wesl` reads it. Its
//! size follows the open textures and the resident tiles, however large the textures are.

use super::journal::{Journal, Source, Staged};
use super::keys::{TextureKeys, TileKey};
use crate::gpu::wgsl::texture::table::{HASH_FACTOR, TABLE_COLUMNS};
use crate::gpu::{Gpu, texture_2d};
use std::collections::BTreeSet;
use vgeo_format::TextureKind;

const COLUMNS: usize = TABLE_COLUMNS as usize;
/// A key and a strip; two share a texel. Key 0 is a root's, so it can mean that a pair is free.
type Pair = [u32; 2];
const PAIRS_PER_ROW: usize = 2 * COLUMNS;
/// With this many pairs for each tile, nearly every search ends in its first texel.
const PAIRS_PER_TILE: usize = 4;

/// A hash table with linear probing, whose searches start at the first pair of a texel.
struct Strips {
    pairs: Vec<Pair>,
    len: usize,
    changed_rows: BTreeSet<usize>,
}

impl Strips {
    fn with_room_for(tiles: usize) -> Self {
        let pairs = (PAIRS_PER_TILE * tiles).next_power_of_two().max(PAIRS_PER_ROW);
        let changed_rows = (0..pairs / PAIRS_PER_ROW).collect();
        Self { pairs: vec![[0; 2]; pairs], len: 0, changed_rows }
    }

    /// What leaves of a hash the number of a texel.
    fn shift(&self) -> u32 {
        33 - self.pairs.len().ilog2()
    }

    fn home(&self, key: u32) -> usize {
        2 * (key.wrapping_mul(HASH_FACTOR) >> self.shift()) as usize
    }

    /// Where a key is, or would go.
    fn search(&self, key: u32) -> usize {
        let mut at = self.home(key);
        while ![0, key].contains(&self.pairs[at][0]) {
            at = (at + 1) % self.pairs.len();
        }
        at
    }

    fn write(&mut self, at: usize, pair: Pair) {
        self.pairs[at] = pair;
        self.changed_rows.insert(at / PAIRS_PER_ROW);
    }

    fn insert(&mut self, key: u32, strip: u32) {
        let at = self.search(key);
        self.len += usize::from(self.pairs[at][0] == 0);
        self.write(at, [key, strip]);
        if PAIRS_PER_TILE * self.len > self.pairs.len() {
            self.rebuild();
        }
    }

    /// Closes the gap with the keys that were pushed past it: Knuth's algorithm 6.4R.
    fn remove(&mut self, key: u32) {
        let (mut gap, count) = (self.search(key), self.pairs.len());
        self.len -= usize::from(self.pairs[gap][0] != 0);
        let mut at = (gap + 1) % count;
        while self.pairs[at][0] != 0 {
            let steps_from = |start: usize| (at + count - start) % count;
            if steps_from(self.home(self.pairs[at][0])) >= steps_from(gap) {
                self.write(gap, self.pairs[at]);
                gap = at;
            }
            at = (at + 1) % count;
        }
        self.write(gap, [0; 2]);
        if count > PAIRS_PER_ROW && 8 * PAIRS_PER_TILE * self.len < count {
            self.rebuild();
        }
    }

    fn rebuild(&mut self) {
        let old = std::mem::replace(self, Self::with_room_for(self.len));
        old.pairs
            .into_iter()
            .filter(|pair| pair[0] != 0)
            .for_each(|[key, strip]| self.insert(key, strip));
    }
}

pub struct Table {
    pub view: wgpu::TextureView,
    strips: Strips,
    /// For each handle, a `Texture` without the facts that all share.
    textures: Vec<[u32; 4]>,
    shared_facts: u32,
}

impl Table {
    pub fn new(gpu: &Gpu) -> Self {
        let strips = Strips::with_room_for(0);
        Self { view: create_view(gpu, 1), strips, textures: Vec::new(), shared_facts: 0 }
    }

    pub fn bytes(&self) -> u64 {
        u64::from(self.view.texture().height()) * 2 * size_of::<[[u32; 4]; COLUMNS]>() as u64
    }

    pub fn set_texture(&mut self, handle: u32, texture: TextureKeys, root_strip: Option<u32>) {
        let (shape, handle) = (texture.shape, handle as usize);
        self.textures.resize(self.textures.len().max(handle + 1), [0; 4]);
        self.textures[handle] = [
            texture.root.0,
            root_strip.unwrap_or(u32::MAX),
            (shape.width - 1) | (shape.height - 1) << 16,
            shape.root().mip | u32::from(shape.kind == TextureKind::Color) << 8,
        ];
        self.strips.changed_rows.insert(handle / COLUMNS);
    }

    /// For any tile but a root.
    pub fn set_tile(&mut self, key: TileKey, strip: Option<u32>) {
        match strip {
            Some(strip) => self.strips.insert(key.0, strip),
            None => self.strips.remove(key.0),
        }
    }

    /// Uploads what changed. No handle is as high as `handles`.
    pub fn flush(&mut self, gpu: &Gpu, journal: &mut Journal, handles: u32, blur: u32) {
        self.textures.truncate(handles as usize);
        let texture_rows = self.textures.len().div_ceil(COLUMNS);
        let rows = texture_rows.next_power_of_two().max(self.strips.pairs.len() / PAIRS_PER_ROW);
        let mut changed = std::mem::take(&mut self.strips.changed_rows);
        changed.retain(|&row| row < rows);
        let shared_facts = blur << 16 | self.strips.shift() << 24;
        if std::mem::replace(&mut self.shared_facts, shared_facts) != shared_facts {
            changed.extend(0..texture_rows);
        }
        if rows != self.view.texture().height() as usize {
            self.view = create_view(gpu, rows as u32);
            changed.extend(0..rows);
        }
        for run in Vec::from_iter(changed).chunk_by(|a, b| a + 1 == *b) {
            let texels = Vec::from_iter(run.iter().map(|&row| self.row(row)));
            let bytes = bytemuck::cast_slice(texels.as_flattened().as_flattened());
            let Some(staged) = Staged::new(gpu, bytes, (bytes.len() / run.len()) as u32) else {
                self.strips.changed_rows.extend(run);
                continue;
            };
            let origin = wgpu::Origin3d { x: 0, y: run[0] as u32, z: 0 };
            journal.copy(
                Source::Staged(staged),
                (self.view.clone(), origin),
                extent(run.len() as u32),
            );
        }
    }

    fn row(&self, row: usize) -> [[[u32; 4]; COLUMNS]; 2] {
        let [mut buckets, mut textures] = [[[0; 4]; COLUMNS]; 2];
        if let Some(pairs) = self.strips.pairs.chunks(PAIRS_PER_ROW).nth(row) {
            buckets.copy_from_slice(bytemuck::cast_slice(pairs));
        }
        for (to, &[key, strip, size, facts]) in
            textures.iter_mut().zip(self.textures.iter().skip(row * COLUMNS))
        {
            *to = [key, strip, size, facts | self.shared_facts];
        }
        [buckets, textures]
    }
}

fn extent(rows: u32) -> wgpu::Extent3d {
    wgpu::Extent3d { width: 2 * TABLE_COLUMNS, height: rows, depth_or_array_layers: 1 }
}

fn create_view(gpu: &Gpu, rows: u32) -> wgpu::TextureView {
    let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
    let table =
        texture_2d("vgeo tile table", extent(rows), wgpu::TextureFormat::Rgba32Uint, usage, None);
    let texture = gpu.device.create_texture(&table);
    texture.create_view(&Default::default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeMap;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_hash_table_acts_as_a_map_and_shrinks_with_it(
            edits in prop::collection::vec((1..600u32, prop::option::weighted(0.6, 0..9u32)), 0..1500),
        ) {
            let (mut strips, mut map) = (Strips::with_room_for(0), BTreeMap::new());
            // Cubes collide, as runs of keys do not.
            for (key, strip) in edits.into_iter().map(|(key, strip)| (key.pow(3), strip)) {
                match strip {
                    Some(strip) => (strips.insert(key, strip), map.insert(key, strip)),
                    None => (strips.remove(key), map.remove(&key)),
                };
            }
            prop_assert_eq!(strips.len, map.len());
            for (key, strip) in map {
                prop_assert_eq!(strips.pairs[strips.search(key)], [key, strip]);
                strips.remove(key);
            }
            prop_assert_eq!(strips.pairs, [[0; 2]; PAIRS_PER_ROW]);
        }
    }
}
