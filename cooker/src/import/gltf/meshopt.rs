//! EXT_meshopt_compression and its successor, KHR_meshopt_compression.

use meshopt::ffi;

use super::json::Meshopt;

/// No codec of the format shrinks data further.
const MAX_RATIO: usize = 1024;

/// The error completes a sentence about the buffer view.
#[allow(unsafe_code)]
pub fn decode(view: &Meshopt, bytes: &[u8]) -> Result<Vec<u8>, &'static str> {
    let &Meshopt { count, byte_stride: stride, .. } = view;
    let is_index = stride == 2 || stride == 4;
    let (decode, is_valid): (unsafe extern "C" fn(_, _, _, _, _) -> _, _) = match view.mode.as_str()
    {
        "ATTRIBUTES" => {
            (ffi::meshopt_decodeVertexBuffer, stride % 4 == 0 && (4..=256).contains(&stride))
        }
        "TRIANGLES" => (ffi::meshopt_decodeIndexBuffer, is_index && count % 3 == 0),
        "INDICES" => (ffi::meshopt_decodeIndexSequence, is_index),
        _ => return Err("has an unknown mode"),
    };
    let filter: Option<unsafe extern "C" fn(_, _, _)> = match (view.filter.as_str(), stride) {
        _ if !is_valid => return Err("has a stride or count that does not fit its mode"),
        ("" | "NONE", _) => None,
        ("OCTAHEDRAL", 4 | 8) => Some(ffi::meshopt_decodeFilterOct),
        ("QUATERNION", 8) => Some(ffi::meshopt_decodeFilterQuat),
        ("EXPONENTIAL", _) if stride % 4 == 0 => Some(ffi::meshopt_decodeFilterExp),
        ("COLOR", 4 | 8) => Some(ffi::meshopt_decodeFilterColor),
        _ => return Err("has a filter that is unknown or does not fit its stride"),
    };
    let size = count.checked_mul(stride).filter(|size| size / MAX_RATIO <= bytes.len());
    let size = size.ok_or("promises more than its bytes can hold")?;

    let mut words = vec![0u64; size.div_ceil(8)];
    // SAFETY: `words` is aligned for any element and holds `count` of `stride` bytes. The strides
    // and counts that the functions assert were checked above, and they accept any input bytes.
    unsafe {
        if decode(words.as_mut_ptr().cast(), count, stride, bytes.as_ptr(), bytes.len()) != 0 {
            return Err("is damaged");
        }
        if let Some(filter) = filter {
            filter(words.as_mut_ptr().cast(), count, stride);
        }
    }
    Ok(bytemuck::cast_slice(&words)[..size].to_vec())
}
