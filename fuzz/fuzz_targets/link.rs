//! Any text is refused as a saved view, or is one that prints and parses to itself.
#![no_main]

use vgeo_tools::Link;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(link) = text.parse::<Link>() {
        assert_eq!(link.to_string().parse(), Ok(link));
    }
});
