//! The real window, on an X server of the test's own.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::{Folder, Running};

#[test]
fn the_window_follows_the_mouse_the_keys_and_a_changed_source() {
    let mut server = Command::new("Xvfb");
    server
        .args("-displayfd 1 -nolisten tcp -screen 0 160x120x24".split(' '))
        .stdout(Stdio::piped());
    let mut server = Running(server.spawn().expect("Xvfb is installed"));
    let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let display = format!(":{number}");
    let send = |input: &str| {
        let status =
            Command::new("xdotool").args(input.split(' ')).env("DISPLAY", &display).status();
        assert!(status.expect("xdotool is installed").success(), "{input}");
    };

    let folder = Folder::new();
    let mut viewer = folder.command("ball.ply --size 160x120 --view mask");
    let mut viewer = Running(viewer.env("DISPLAY", &display).spawn().unwrap());
    send("search --sync --onlyvisible --name ^ball.ply...vgeo-view$ windowfocus --sync key h");

    // Takes screenshots until the covered pixels' count and mean column are as expected.
    let mut taken = 0;
    let mut wait_for = |what: &str, is_expected: &dyn Fn(usize, usize) -> bool| {
        let start = Instant::now();
        loop {
            send("key p");
            taken += 1;
            let picture = loop {
                assert!(
                    start.elapsed() < Duration::from_secs(120),
                    "the window never showed {what}"
                );
                assert_eq!(viewer.0.try_wait().unwrap(), None);
                std::thread::sleep(Duration::from_millis(100));
                if let Ok(picture) = image::open(folder.path(&format!("vgeo-{taken:03}.png"))) {
                    break picture.into_luma8();
                }
            };
            let white = picture.enumerate_pixels().filter(|(_, _, pixel)| pixel[0] == 255);
            let (count, sum) =
                white.fold((0, 0), |(count, sum), (x, ..)| (count + 1, sum + x as usize));
            if count > 0 && is_expected(count, sum / count) {
                return count;
            }
        }
    };
    let whole = wait_for("the ball", &|count, column| count > 2000 && column.abs_diff(80) < 2);
    send(
        "mousemove 80 60 mousedown 3 sleep 0.3 mousemove 95 60 sleep 0.3 mousemove 110 60 sleep 0.3 mouseup 3",
    );
    wait_for("the ball panned", &|_, column| column > 90);

    let small = vgeo_testdata::sphere(300).transformed(glam::Affine3A::from_scale([0.5; 3].into()));
    vgeo_testdata::save_ply(&small, folder.path("ball.ply")).unwrap();
    wait_for("the recooked ball", &|count, _| count < whole / 3);
    send("key f");
    wait_for("it framed", &|count, column| count > whole * 3 / 4 && column.abs_diff(80) < 2);
}
