//! Any bytes as a file, with its checksums made valid.

#![no_main]

#[path = "../../format-spec/tests/format/hostile.rs"]
mod hostile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = bytes.to_vec();
    hostile::reseal(&mut file);
    hostile::follow_file(file);
});
