//! Turns a model over a floor, in the sun: `turntable MODEL`. The asset processor cooks it, with the
//! other models in its folder, and again whenever it is saved.

use bevy::prelude::*;
use bevy_vgeo::{Vgeo3d, VgeoModel, VgeoPlugin};
use std::path::PathBuf;

fn main() -> Result<AppExit> {
    let path =
        PathBuf::from(std::env::args().nth(1).ok_or("usage: turntable MODEL")?).canonicalize()?;
    let (folder, name) = path.parent().zip(path.file_name()).ok_or("that is not a file")?;
    let cooked = tempfile::tempdir()?;
    let assets = AssetPlugin {
        mode: AssetMode::Processed,
        file_path: folder.display().to_string(),
        processed_file_path: cooked.path().display().to_string(),
        ..default()
    };
    let mut app = App::new();
    app.add_plugins((DefaultPlugins.set(assets), VgeoPlugin { cook_all: true, ..default() }));
    let name = PathBuf::from(name);
    app.add_systems(Startup, move |commands: Commands, server: Res<AssetServer>| {
        spawn(commands, &server, server.load(name.clone()));
    });
    Ok(app.add_systems(Update, turn).run())
}

fn spawn(mut commands: Commands, server: &AssetServer, model: Handle<VgeoModel>) {
    let looking_from = |x, y, z| Transform::from_xyz(x, y, z).looking_at(Vec3::Y * 0.4, Vec3::Y);
    commands.spawn(Vgeo3d(model));
    commands.spawn((
        Mesh3d(server.add(Plane3d::new(Vec3::Y, Vec2::splat(4.0)).into())),
        MeshMaterial3d::<StandardMaterial>(server.add(Color::srgb(0.4, 0.45, 0.5).into())),
    ));
    let sun = DirectionalLight { illuminance: 4000.0, shadow_maps_enabled: true, ..default() };
    commands.spawn((sun, looking_from(2.0, 3.0, 1.0)));
    commands.spawn((Camera3d::default(), looking_from(0.0, 1.0, 2.2)));
}

/// Stands each model on the floor with a longest side of 1, and turns it.
fn turn(
    mut shown: Query<(&Vgeo3d, &mut Transform)>,
    models: Res<Assets<VgeoModel>>,
    time: Res<Time>,
) {
    for (model, mut transform) in &mut shown {
        let Some(model) = models.get(&model.0) else { continue };
        let [min, max] = model.bounds().map(|corner| corner.as_vec3());
        let turned = Transform::from_rotation(Quat::from_rotation_y(time.elapsed_secs() * 0.3))
            .with_scale(Vec3::splat((max - min).max_element().recip()));
        *transform = turned * Transform::from_translation(-min.midpoint(max).with_y(min.y));
    }
}
