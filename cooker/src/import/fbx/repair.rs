//! Mending the FBX files that other readers accept and ufbx does not.

use crate::import::source::Source;
use crate::import::text;

const BINARY_MAGIC: &[u8] = b"Kaydara FBX Binary  \0\x1a\0";
const HEADER_BYTES: usize = BINARY_MAGIC.len() + 4;
/// From this version on, a record starts with three 64-bit numbers and the length of its name.
const WIDE_VERSION: u32 = 7500;
const RECORD_BYTES: usize = 25;
const MAX_RECORD_DEPTH: usize = 32;

pub fn repaired(source: Source) -> Source {
    let source = text::without_bom(source);
    let bytes = &source[text::start(&source)..];
    let mended = if bytes.starts_with(BINARY_MAGIC) {
        with_terminators(bytes)
    } else if bytes.starts_with(b";") && memchr::memchr(b'\n', bytes).is_none() {
        Some(bytes.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect())
    } else {
        None
    };
    mended.map_or(source, |bytes| Source::InMemory(bytes.into()))
}

struct Record {
    children: usize,
    end: usize,
}

/// `None` at a terminator, which is all zeros, and at damage.
fn record(file: &[u8], start: usize) -> Option<Record> {
    let header = file.get(start..)?.first_chunk::<RECORD_BYTES>()?;
    let [end, _, values] =
        bytemuck::pod_read_unaligned::<[u64; 3]>(&header[..24]).map(u64::from_le);
    let children = values.checked_add((start + RECORD_BYTES + usize::from(header[24])) as u64)?;
    (children <= end && end <= file.len() as u64)
        .then_some(Record { children: children as usize, end: end as usize })
}

/// Assimp 5.2 does not end lists of children with the empty record that the format asks for.
fn with_terminators(file: &[u8]) -> Option<Vec<u8>> {
    let version = u32::from_le_bytes(*file.get(BINARY_MAGIC.len()..)?.first_chunk()?);
    let first = record(file, HEADER_BYTES).filter(|_| version >= WIDE_VERSION)?;
    let mut at = first.children;
    while at < first.end {
        at = record(file, at)?.end;
    }
    let mut mended = file[..HEADER_BYTES].to_vec();
    let footer = copy_records(file, HEADER_BYTES, 0, &mut mended)?;
    mended.extend_from_slice(&file[footer..]);
    Some(mended)
}

/// Copies the records from `at` to a terminator or the end of `file`, and returns where they end.
fn copy_records(file: &[u8], mut at: usize, depth: usize, mended: &mut Vec<u8>) -> Option<usize> {
    while let Some(Record { children, end }) = record(file, at) {
        let start = mended.len();
        mended.extend_from_slice(&file[at..children]);
        if children < end {
            copy_records(
                &file[..end],
                children,
                Some(depth + 1).filter(|&depth| depth < MAX_RECORD_DEPTH)?,
                mended,
            )?;
            mended.extend([0; RECORD_BYTES]);
        }
        let new_end = mended.len() as u64;
        mended[start..start + 8].copy_from_slice(&new_end.to_le_bytes());
        at = end;
    }
    // Anything but a terminator here is damage, which ufbx should get to see.
    file[at..].iter().take(RECORD_BYTES).all(|&byte| byte == 0).then_some(at)
}
