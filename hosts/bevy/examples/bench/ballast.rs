//! Keeps the GPU busy between frames. One that waits for the CPU lowers its clock.

use crate::offscreen;
use bevy::prelude::*;
use bevy_vgeo::vgeo::wgpu;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Arithmetic alone, which leaves the caches as the last frame did.
const SPIN: &str = "
    @group(0) @binding(0) var<storage, read_write> result: u32;
    @compute @workgroup_size(256) fn spin(@builtin(global_invocation_id) id: vec3u) {
        var x = id.x;
        for (var i = 0; i < 20000; i++) { x = x * x + 1u; }
        if x == 0u { result = x; }
    }";
const TIME_TO_SPEED_UP: Duration = Duration::from_millis(300);

/// Runs `work` while another thread fills the queue. Submissions do not overlap, so no frame is slowed.
pub fn during<T>(device: &wgpu::Device, queue: &wgpu::Queue, work: impl FnOnce() -> T) -> T {
    let result = offscreen::buffer(device, 4, wgpu::BufferUsages::STORAGE);
    let spin = offscreen::Kernel::new(device, SPIN, &result, &[]);
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                spin.submit(device, queue, uvec2(2048, 1));
                device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
            }
        });
        std::thread::sleep(TIME_TO_SPEED_UP);
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Ordering::Relaxed);
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
