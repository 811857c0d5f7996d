//! Any bytes as a stored page, after a byte for its clusters and two for its length in quads.

#![no_main]

#[allow(dead_code)]
#[path = "../../format-spec/tests/format/hostile.rs"]
mod hostile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[clusters, low, high], stored)) = bytes.split_first_chunk() else { return };
    let encoded = vgeo_format::EncodedPage {
        stored: stored.to_vec(),
        decoded_bytes: 16 * u32::from(u16::from_le_bytes([low, high])),
        cluster_count: clusters.into(),
    };
    if let Ok(page) = encoded.decode() {
        hostile::follow_page(&page);
    }
});
