//! Tells the main world how the renderer is doing.

use crate::render::Views;
use crate::scene::{Mirror, extract_scene};
use bevy::prelude::*;
use bevy::render::{MainWorld, RenderApp};
use vgeo::stream::StreamingStats;

/// How the renderer is doing, a frame or two ago.
#[derive(Resource, Clone, Debug, Default)]
#[non_exhaustive]
pub struct VgeoStatus {
    /// Every model has loaded or failed, and has all the detail that the cameras ask for. A loading
    /// screen can wait for this.
    pub is_settled: bool,
    /// The entities whose changes were sent to the renderer. It is zero for a scene at rest.
    pub updated_entities: usize,
    /// The triangles that all cameras drew, without those of shadow maps.
    pub drawn_triangles: u64,
    /// Memory and loading.
    pub streaming: StreamingStats,
}

pub(crate) fn add_to(app: &mut App) {
    app.init_resource::<VgeoStatus>();
    if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
        render_app.add_systems(ExtractSchedule, send_status.after(extract_scene));
    }
}

fn send_status(
    mut main: ResMut<MainWorld>,
    mirror: Res<Mirror>,
    views: Res<Views>,
    server: Res<AssetServer>,
) {
    let assets = mirror.renderer.assets();
    let is_settled = mirror.updated_entities == 0
        && !mirror.is_loading(&server)
        && assets.is_settled()
        && views.all().all(vgeo::View::is_settled);
    main.insert_resource(VgeoStatus {
        is_settled,
        updated_entities: mirror.updated_entities,
        drawn_triangles: views.of_cameras().map(|view| view.stats().counters.triangles).sum(),
        streaming: assets.stats(),
    });
}
