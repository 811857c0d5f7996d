//! Runs the example under Xvfb, and looks at the screen.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use vgeo_cook::import::{Format, load_bytes};
use vgeo_testdata::{Material, Model};

const WIDTH: usize = 800;
const HEIGHT: usize = 600;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// A ball whose front is orange, and whose back is blue.
fn cooked_ball() -> Vec<u8> {
    let mut mesh = vgeo_testdata::sphere(2_000).with_normals();
    let is_back = |triangle: &[u32; 3]| u32::from(mesh.positions[triangle[0] as usize].z < 0.0);
    mesh.materials = mesh.triangles.iter().map(is_back).collect();
    let materials =
        vec![Material::matte("front", [0.9, 0.2, 0.0]), Material::matte("back", [0.0, 0.1, 0.9])];
    let mut glb = Vec::new();
    vgeo_testdata::write_glb(&Model { materials, ..mesh.into() }, &mut glb).unwrap();
    let scene = load_bytes(&glb, Format::Gltf, &Default::default(), &()).unwrap();
    vgeo_cook::cook_to_vec(scene, &Default::default(), &()).unwrap()
}

#[test]
fn the_model_shows_beside_the_settings_and_turns_when_dragged() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = Command::new("Xvfb");
    server.args(
        format!("-displayfd 1 -nolisten tcp -screen 0 {WIDTH}x{HEIGHT}x24 -fbdir").split(' '),
    );
    let mut server = Running(
        server.arg(folder.path()).stdout(Stdio::piped()).spawn().expect("Xvfb is installed"),
    );
    let display = format!(
        ":{}",
        BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap()
    );

    let model = folder.path().join("ball.vgeo");
    std::fs::write(&model, cooked_ball()).unwrap();
    let mut example = Command::new(env!("CARGO_BIN_EXE_vgeo-eframe"));
    let mut example = Running(example.arg(model).env("DISPLAY", &display).spawn().unwrap());

    // The ball's diameter is its box's diagonal over √3, and the camera is 1.3 diagonals away.
    let radius = (0.5 / 3_f64.sqrt() / 1.3).asin().tan() / 0.4_f64.tan() * HEIGHT as f64 / 2.0;
    let area = std::f64::consts::PI * radius * radius;
    let mut wait_for_disc = |bright: usize, dark: usize| {
        let start = Instant::now();
        loop {
            std::thread::sleep(Duration::from_millis(200));
            assert_eq!(example.0.try_wait().unwrap(), None);
            // The file ends in the screen's pixels, as BGRX.
            let screen = std::fs::read(folder.path().join("Xvfb_screen0")).unwrap();
            let pixels = screen[screen.len() - 4 * WIDTH * HEIGHT..].chunks(4).enumerate();
            let disc = pixels.filter(|(_, pixel)| pixel[bright] / 3 * 2 > pixel[dark]);
            let columns = Vec::from_iter(disc.map(|(index, _)| index % WIDTH));
            if (columns.len() as f64 / area - 1.0).abs() < 0.03 {
                return columns.iter().sum::<usize>() / columns.len();
            }
            assert!(
                start.elapsed() < Duration::from_secs(120),
                "{} pixels, not {area}",
                columns.len()
            );
        }
    };
    let (blue, red) = (0, 2);
    let centre = wait_for_disc(red, blue);
    assert!(centre > WIDTH / 2 + 50, "the settings leave no room: the centre is at {centre}");

    let drag = "mousemove 400 300 sleep 0.5 mousedown 1 sleep 1 mousemove 714 300";
    let status = Command::new("xdotool").args(drag.split(' ')).env("DISPLAY", &display).status();
    assert!(status.expect("xdotool is installed").success());
    wait_for_disc(blue, red);
}
