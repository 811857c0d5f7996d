//! How much memory a cook needs, and how much there is.

use super::discover::Asset;
use crate::dag::MOST_REVIEWED_TRIANGLES;
use crate::texture::TEXELS_IN_FLIGHT;
use crate::{TextureQuality, import};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The peak of a cook for each triangle of its source.
const BYTES_PER_TRIANGLE: u64 = 100;
/// What a flat-shaded triangle adds to that, with three vertices of its own.
const BYTES_PER_FLAT_TRIANGLE: u64 = 150;
/// The peak for each node or instance, which the scene, the seals between meshes and the tables hold.
const BYTES_PER_NODE: u64 = 600;
/// The same for each mesh, however small.
const BYTES_PER_MESH: u64 = 2048;
/// The threads' working memory, which stops growing once each has whole groups to work on.
const MAX_SCRATCH_BYTES: u64 = 32 << 20;
/// The review draws a coarser cut in place of a larger source.
const USUAL_CUT_TRIANGLES: u64 = 200_000;
const BYTES_PER_SHOWN_TRIANGLE: u64 = 350;
/// Its pictures are finer for an asset of more triangles, up to a limit.
const PICTURE_BYTES_PER_TRIANGLE: u64 = 2000;
const MAX_PICTURE_BYTES: u64 = 80 << 20;
/// Baking stand-ins comes after it. It surveys up to 70 points for each triangle that they replace.
const SURVEY_BYTES_PER_TRIANGLE: u64 = 9000;
const MAX_SURVEY_BYTES: u64 = 180 << 20;
/// What even the smallest cook takes.
const BYTES_PER_ASSET: u64 = 1 << 20;

/// With its bulk in temporary files, a cook still holds the program, its buffers and small tables.
const PAGED_BYTES: u64 = 32 << 20;
const PAGED_BYTES_PER_THREAD: u64 = 16 << 20;
const PAGED_BYTES_PER_NODE: u64 = 100;
const TRIANGLES_PER_PAGED_BYTE: u64 = 4;
/// No kind of mesh takes less in those files.
const LEAST_DISK_PER_TRIANGLE: u64 = 40;

/// What cooking an asset takes, judged from its sources' headers.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    /// The peak, with all of it in memory.
    pub whole: u64,
    /// What stays in memory when the rest is in temporary files, besides the threads' own.
    held: u64,
    pub triangles: u64,
}

impl Needs {
    pub fn of(asset: &Asset) -> Self {
        let mut needs = Self { whole: BYTES_PER_ASSET, held: PAGED_BYTES, triangles: 0 };
        for source in &asset.sources {
            let size = import::estimate(&source.path, &source.settings, &source.access);
            let textures = for_textures(&size, source.settings.texture_quality);
            let geometry = size.triangles.saturating_mul(BYTES_PER_TRIANGLE);
            let parts = size.meshes * BYTES_PER_MESH + size.document_bytes;
            let flat = size.flat_triangles.saturating_mul(BYTES_PER_FLAT_TRIANGLE);
            let scratch = geometry.saturating_mul(2).min(MAX_SCRATCH_BYTES);
            // The review comes after the hierarchies' peak, when half of that is still held.
            let review = for_review(&size).saturating_sub(geometry / 2 + scratch);
            let whole =
                [parts, size.nodes * BYTES_PER_NODE, flat, geometry, scratch, review, textures];
            let held = [
                parts,
                size.nodes * PAGED_BYTES_PER_NODE,
                size.triangles / TRIANGLES_PER_PAGED_BYTE,
            ];
            needs.whole = whole.into_iter().fold(needs.whole, u64::saturating_add);
            needs.held = held.into_iter().fold(needs.held, u64::saturating_add);
            needs.triangles = needs.triangles.saturating_add(size.triangles);
        }
        needs
    }

    /// The least budget that it can be cooked in.
    pub fn least(&self) -> u64 {
        self.whole.min(self.held.saturating_add(PAGED_BYTES_PER_THREAD))
    }

    pub fn least_disk(&self) -> u64 {
        self.triangles.saturating_mul(LEAST_DISK_PER_TRIANGLE)
    }

    /// How many threads a budget has room for, with the bulk in temporary files.
    pub fn paged_threads(&self, budget: u64) -> usize {
        (budget.saturating_sub(self.held) / PAGED_BYTES_PER_THREAD).max(1) as usize
    }
}

/// The pictures of the whole asset, and the two cuts that they show. Several parts may be baked too.
fn for_review(source: &import::Estimate) -> u64 {
    let repeats = (source.nodes / source.meshes.max(1)).saturating_sub(1);
    let repeated = source.triangles.saturating_mul(repeats);
    let shown = source.triangles.min(USUAL_CUT_TRIANGLES).saturating_add(repeated);
    let shown = shown.min(MOST_REVIEWED_TRIANGLES as u64);
    let pictures = match source.nodes {
        ..=1 => (shown * PICTURE_BYTES_PER_TRIANGLE).min(MAX_PICTURE_BYTES),
        _ => (shown * SURVEY_BYTES_PER_TRIANGLE).min(MAX_SURVEY_BYTES),
    };
    shown * BYTES_PER_SHOWN_TRIANGLE + pictures
}

/// Files and cooked tiles are all held at once; decoded images are not.
fn for_textures(source: &import::Estimate, quality: TextureQuality) -> u64 {
    let import::Estimate { texture_bytes, largest_texture_bytes, image_file_bytes, .. } = *source;
    let cooked = match quality {
        TextureQuality::Low | TextureQuality::Standard => {
            (3 * image_file_bytes).min(texture_bytes / 2)
        }
        TextureQuality::High => (5 * image_file_bytes).min(texture_bytes),
        TextureQuality::Lossless => texture_bytes,
    };
    // A decoder's own copy, such as a progressive JPEG's coefficients, is more than the mips.
    let decoded = texture_bytes.min(largest_texture_bytes.max(4 * TEXELS_IN_FLIGHT));
    image_file_bytes + cooked + decoded * 5 / 2
}

/// What the machine has free, or its container if that is less.
pub(super) fn available() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    let mut container = || {
        let pid = sysinfo::get_current_pid().ok()?;
        let only_us = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(only_us, false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits().or_else(|| system.cgroup_limits())
    };
    // The container's own figure of free memory leaves out the file cache, which gives way.
    let container = container().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let machine = Some(system.available_memory());
    machine.into_iter().chain(container).filter(|&bytes| bytes > 0).min().unwrap_or(u64::MAX)
}

/// Reads a size such as `512M` or `1.5 GiB`. All units are powers of 1,024.
pub(super) fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|&known| known == unit.trim_end_matches(['i', 'b']));
    let size = number.trim().parse::<f64>().ok().zip(power);
    let bytes = size.map(|(number, power)| (number * 1024f64.powi(power as i32)) as u64);
    bytes.filter(|&bytes| bytes > 0).ok_or("expected a size such as 512M or 8G")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for text in ["1536M", "1.5G", "1.5 GiB", "1536mb", "1610612736"] {
            assert_eq!(parse_size(text), Ok(3 << 29), "{text}");
        }
        for text in ["", "G", "-1G", "0", "8X", "nan"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
