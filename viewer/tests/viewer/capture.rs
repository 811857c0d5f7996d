//! `--png`, `--json` and the benchmark's options.

use crate::{BALL_TRIANGLES, Folder};

#[test]
fn a_source_is_cooked_once_and_its_mask_is_the_disc_that_the_camera_sees() {
    let folder = Folder::new();
    let camera = "--size 97x64 --eye -3,0,0 --target 0,0,0 --fov 50 --frames 2";
    let (json, messages) =
        folder.run(&format!("ball.ply --view mask --tau 0 --png out/mask.png {camera}"));
    assert!(messages.contains("cooked ball.ply"), "{messages}");

    let radius = 32.0 / 8f64.sqrt() / 25f64.to_radians().tan();
    let mask = folder.picture("out/mask.png");
    for (x, y, pixel) in mask.enumerate_pixels() {
        let outside = (f64::from(x) - 48.0).hypot(f64::from(y) - 31.5) - radius;
        assert!(
            outside.abs() < 0.1 || pixel.0 == [if outside < 0.0 { 255 } else { 0 }; 3],
            "{x}, {y}"
        );
    }
    assert_eq!(json["covered_pixels"], mask.pixels().filter(|pixel| pixel[0] == 255).count());
    assert_eq!(json["scene_triangles"], BALL_TRIANGLES);
    assert!(
        (BALL_TRIANGLES / 4..=BALL_TRIANGLES)
            .contains(&json["selected_triangles"].as_u64().unwrap())
    );
    for positive in [
        "/frames_to_settle",
        "/cpu_ms",
        "/visibility_ms",
        "/gpu_ms",
        "/passes/shade",
        "/pool/bytes",
    ] {
        assert!(
            json.pointer(positive).and_then(|value| value.as_f64()) > Some(0.0),
            "{positive}: {json}"
        );
    }
    for zero in ["/overflows", "/pool/evictions", "/pool/evictions_after_settle"] {
        assert_eq!(json.pointer(zero), Some(&0.into()), "{zero}");
    }

    // The second run also takes the least device and every benchmark option.
    let options = "--grid 4 --wall 0.5 --move-instances 5 --device minimal --size 64x48 --frames 3";
    let (json, messages) = folder.run(&format!("ball.ply --png grid.png {options}"));
    assert!(!messages.contains("cooked"), "{messages}");
    assert_eq!(json["scene_triangles"], 16 * BALL_TRIANGLES + 2);
    assert!(json["gpu_ms"].is_null());
    let grid = folder.picture("grid.png");
    let covered = |x: u32| (0..48).filter(|&y| grid.get_pixel(x, y).0 != [0; 3]).count();
    assert_eq!(covered(31), 48);
    assert!((1..48).contains(&covered(40)));
}

#[test]
fn a_smaller_picture_has_fewer_triangles_and_differs_more_from_the_source() {
    let (json, _) = Folder::new().run("ball.ply --fidelity 100,12 --across 60,16 --tau 2");
    let [large, small] = [0, 1].map(|row| {
        ["covered_pixels", "selected_triangles", "coverage_ratio", "flip"]
            .map(|name| json["heights"][row][name].as_f64().unwrap())
    });
    assert!((large[0] / (std::f64::consts::PI * 2500.0) - 1.0).abs() < 0.1, "{json}");
    assert!(small[1] < large[1] && large[1] < BALL_TRIANGLES as f64, "{json}");
    assert!((large[2] - 1.0).abs() < 0.08, "{json}");
    let [wide, narrow] = [0, 1].map(|row| {
        ["coverage", "light", "triangles_per_pixel"]
            .map(|name| json["sizes"][row][name].as_f64().unwrap())
    });
    assert!((wide[0] - 1.0).abs() < 0.06 && (wide[1] - 1.0).abs() < 0.06, "{json}");
    assert!(wide[2] < narrow[2] && json["sizes"][0]["right"] == true, "{json}");
    assert!(0.0 < large[3] && large[3] < small[3], "{json}");
}
