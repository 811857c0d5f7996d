//! The studio renderer, and the options that choose it.

use crate::Folder;

#[test]
fn a_saved_view_cuts_a_ball_open_at_its_true_scale() {
    let folder = Folder::new();
    let camera = "eye=0,0,2&target=0,0,0&fov=90&orthographic=1&shadows=0";
    folder.write("view.txt", format!("https://example.com/#{camera}&cut-z=0,0,-1,-0.6\n"));
    folder.run("ball.ply --restore view.txt --size 80x80 --tau 0 --png cut.png");

    // A unit is 20 pixels. The plane at z = 0.6 leaves an opening of radius 0.8.
    let picture = folder.picture("cut.png");
    let radius = |count: usize| (count as f64 / std::f64::consts::PI).sqrt() / 20.0;
    let inside = picture.pixels().filter(|pixel| pixel[0] > pixel[2].saturating_add(55)).count();
    let ball = picture.pixels().filter(|pixel| pixel.0 != [63; 3]).count();
    assert!((radius(inside) - 0.8).abs() < 0.02, "{inside}");
    assert!((radius(ball) - 1.0).abs() < 0.04, "{ball}");
}
