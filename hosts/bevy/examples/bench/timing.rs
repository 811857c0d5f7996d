//! Timestamps around all of a frame's passes. The uploads before them are left out.

use crate::{ballast, offscreen};
use bevy::diagnostic::DiagnosticsStore;
use bevy::prelude::*;
use bevy::render::diagnostic::RenderDiagnosticsPlugin;
use bevy::render::renderer::{
    PendingCommandBuffers, RenderDevice, RenderGraph, RenderGraphSystems, RenderQueue,
};
use bevy::render::{GpuResourceAppExt, RenderApp};
use bevy_vgeo::vgeo::wgpu;
use std::collections::BTreeMap;

#[derive(Resource)]
struct Clock {
    queries: wgpu::QuerySet,
    ticks: wgpu::Buffer,
}

impl FromWorld for Clock {
    fn from_world(world: &mut World) -> Self {
        let device = world.resource::<RenderDevice>().wgpu_device();
        let queries =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let ticks = offscreen::buffer(device, 16, wgpu::BufferUsages::QUERY_RESOLVE);
        Self { queries: device.create_query_set(&queries), ticks }
    }
}

pub fn add_to(app: &mut App, times_passes: bool) {
    if times_passes {
        app.add_plugins(RenderDiagnosticsPlugin);
    }
    let first = stamp::<0>.in_set(RenderGraphSystems::Begin);
    let last = stamp::<1>.after(RenderGraphSystems::Render).before(RenderGraphSystems::Submit);
    app.sub_app_mut(RenderApp).init_gpu_resource::<Clock>().add_systems(RenderGraph, (first, last));
}

fn stamp<const INDEX: u32>(
    clock: Res<Clock>,
    device: Res<RenderDevice>,
    mut pending: ResMut<PendingCommandBuffers>,
) {
    let mut encoder = device.create_command_encoder(&default());
    encoder.write_timestamp(&clock.queries, INDEX);
    if INDEX == 1 {
        encoder.resolve_query_set(&clock.queries, 0..2, &clock.ticks, 0);
    }
    pending.push_encoder(encoder, "timestamp");
}

/// The median milliseconds of the `frame`, and of each pass that is timed.
pub fn measure(app: &mut App, frames: u32) -> BTreeMap<String, f64> {
    let mut samples: BTreeMap<String, Vec<f64>> = BTreeMap::new();
    app.world_mut().resource_mut::<DiagnosticsStore>().iter_mut().for_each(|it| it.clear_history());
    let world = app.sub_app(RenderApp).world();
    let device = world.resource::<RenderDevice>().wgpu_device().clone();
    let (queue, ticks) =
        (world.resource::<RenderQueue>().clone(), world.resource::<Clock>().ticks.clone());
    let time_frame = |_| {
        offscreen::frame(app);
        let ticks: Vec<u64> = offscreen::read_buffer(&device, &queue, &ticks);
        (ticks[1] - ticks[0]) as f64 * f64::from(queue.get_timestamp_period()) / 1e6
    };
    samples.insert(
        "frame".into(),
        ballast::during(&device, &queue, || (0..frames).map(time_frame).collect()),
    );
    for diagnostic in app.world().resource::<DiagnosticsStore>().iter() {
        if let Some(pass) = diagnostic.path().as_str().strip_suffix("/elapsed_gpu") {
            samples.entry(pass.into()).or_default().extend(diagnostic.values());
        }
    }
    let median = |(name, mut ms): (String, Vec<f64>)| {
        ms.sort_by(f64::total_cmp);
        Some((name, *ms.get(ms.len() / 2)?))
    };
    samples.into_iter().filter_map(median).collect()
}
