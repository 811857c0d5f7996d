//! Files that vgeo 0.1.0 cooked, beside the pictures that it drew of them.

use crate::Folder;

const FILES: [&str; 2] = ["yard.glb.624528d5e01a0e44.vgeo", "sculpt.ply.d5c36c84fbbf8246.vgeo"];
const SHOT: &str = "--renderer direct --size 160x96 --frames 1 --eye 0,2,4.2 --target 0,1.7,-1 \
                    --sun 30,50 --raster compute";

#[test]
fn version_1_files_draw_the_same_pictures() {
    let (folder, stored) = (Folder::new(), vgeo_testdata::version1_folder());
    for file in FILES {
        std::fs::copy(stored.join("cooked").join(file), folder.path(file)).unwrap();
    }
    for (name, view) in [("lit.png", ""), ("normal.png", "--view normal")] {
        folder.run(&format!("{} {SHOT} {view} --png {name}", FILES.join(" ")));
        let (then, now) =
            (image::open(stored.join(name)).unwrap().into_rgb8(), folder.picture(name));
        let covered =
            then.pixels().zip(now.pixels()).filter(|(a, b)| a.0 != [0; 3] || b.0 != [0; 3]);
        let mut differences: Vec<u8> = covered
            .map(|(a, b)| (0..3).map(|channel| a[channel].abs_diff(b[channel])).max().unwrap())
            .collect();
        differences.sort_unstable();
        // Drivers round and filter differently, and a leaf's edge may fall on either side of a pixel.
        let [median, most] = [50, 98].map(|percent| differences[differences.len() * percent / 100]);
        assert!(median <= 2 && most <= 24, "{name} differs by {median}, and by {most} at worst");
    }
}
