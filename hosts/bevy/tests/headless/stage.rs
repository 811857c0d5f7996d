//! An app with a camera, whose subjects can be drawn in either form.

use crate::offscreen;
use crate::twins::{Twins, sculpture};
use bevy::camera::{RenderTarget, ShadowLodOrigin};
use bevy::light::{DirectionalLightShadowMap, PointLightShadowMap};
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy_vgeo::{Vgeo3d, VgeoPlugin};
use image::RgbImage;
use std::sync::Once;

pub const SIZE: UVec2 = UVec2::new(200, 150);
pub const CLAY: [f32; 3] = [0.7, 0.35, 0.2];

pub struct Stage {
    pub app: App,
    pub camera: Entity,
    pub target: Handle<Image>,
    /// The picture of meshes at the last comparison.
    reference: Option<RgbImage>,
}

#[derive(Clone, Copy)]
pub enum Form {
    Mesh,
    Virtual,
}

#[derive(Component, Clone)]
struct Subject(Twins);

impl Stage {
    pub fn new() -> Self {
        Self::with_assets(AssetPlugin { watch_for_changes_override: Some(false), ..default() })
    }

    pub fn with_assets(assets: AssetPlugin) -> Self {
        // A process has one logger.
        static LOGGER: Once = Once::new();
        LOGGER.call_once(|| {
            LogPlugin { level: bevy::log::Level::WARN, ..default() }.build(&mut App::new())
        });
        let mut app = App::new();
        let plugins = offscreen::plugins(assets, default()).disable::<LogPlugin>();
        app.add_plugins((plugins, VgeoPlugin::default()))
            .insert_resource(ClearColor(Color::BLACK))
            .insert_resource(DirectionalLightShadowMap { size: 512 })
            .insert_resource(PointLightShadowMap { size: 256 });
        app.finish();
        app.cleanup();
        let target = offscreen::target(&mut app, SIZE);
        let eye = Transform::from_xyz(0.0, 1.5, 4.0).looking_at(Vec3::ZERO, Vec3::Y);
        let camera = (
            Camera3d::default(),
            RenderTarget::from(target.clone()),
            eye,
            Msaa::Off,
            ShadowLodOrigin,
        );
        let camera = app.world_mut().spawn(camera).id();
        Self { app, camera, target, reference: None }
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub fn edit(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.world().entity_mut(entity)
    }

    pub fn camera(&mut self) -> EntityWorldMut<'_> {
        self.edit(self.camera)
    }

    pub fn add(&mut self, bundle: impl Bundle) -> Entity {
        self.world().spawn(bundle).id()
    }

    pub fn add_sun(&mut self) -> Entity {
        let from = Transform::from_xyz(2.0, 3.0, 1.5).looking_at(Vec3::ZERO, Vec3::Y);
        self.add((DirectionalLight { illuminance: 4000.0, ..default() }, from))
    }

    /// A mesh in either form of the scene.
    pub fn add_box(&mut self, size: Vec3, at: Vec3) -> Entity {
        let mesh = self.world().add_asset::<Mesh>(Cuboid::from_size(size));
        let material = self.world().add_asset::<StandardMaterial>(Color::srgb(0.7, 0.75, 0.8));
        self.add((Mesh3d(mesh), MeshMaterial3d(material), Transform::from_translation(at)))
    }

    pub fn add_floor(&mut self) -> Entity {
        self.add_box(vec3(12.0, 0.2, 12.0), vec3(0.0, -1.2, 0.0))
    }

    pub fn sculpture(&mut self) -> Twins {
        Twins::of(self.world(), &sculpture(CLAY))
    }

    pub fn add_subject(&mut self, twins: &Twins, transform: Transform) -> Entity {
        self.add((Subject(twins.clone()), transform, Visibility::default()))
    }

    pub fn show(&mut self, form: Form) {
        let mut subjects = self.world().query::<(Entity, &Subject)>();
        let subjects =
            Vec::from_iter(subjects.iter(self.world()).map(|(id, it)| (id, it.0.clone())));
        for (entity, Twins { model, mesh, material }) in subjects {
            let mut entity = self.edit(entity);
            match form {
                Form::Mesh => entity
                    .remove::<(Vgeo3d, bevy::camera::visibility::NoCpuCulling)>()
                    .insert((Mesh3d(mesh), MeshMaterial3d(material))),
                Form::Virtual => entity
                    .remove::<(Mesh3d, MeshMaterial3d<StandardMaterial>)>()
                    .insert(Vgeo3d(model)),
            };
        }
        offscreen::settle(&mut self.app);
    }

    pub fn picture(&mut self, name: &str) -> RgbImage {
        offscreen::settle(&mut self.app);
        let picture = offscreen::capture(&mut self.app, &self.target);
        if let Some(folder) = std::env::var_os("VGEO_PICTURES") {
            let name = name.replace(' ', "-") + ".png";
            picture.save(std::path::Path::new(&folder).join(name)).unwrap();
        }
        picture
    }

    /// Takes the picture that the next comparison starts from.
    pub fn begin(&mut self) {
        self.show(Form::Mesh);
        self.reference = Some(self.picture("before"));
    }

    /// Asserts that what has changed since the last comparison shows in the meshes' picture, and that
    /// virtual geometry follows it in all but a small share of those pixels.
    pub fn compare(&mut self, what: &str) {
        const LEAST_CHANGE: usize = 300;
        const MOST_WRONG: f64 = 0.15;
        self.show(Form::Mesh);
        let meshes = self.picture(&format!("{what} mesh"));
        self.show(Form::Virtual);
        let wrong = differing(&meshes, &self.picture(&format!("{what} vgeo")));
        let before = self.reference.replace(meshes.clone());
        let changed = differing(&meshes, &before.unwrap_or_else(|| RgbImage::new(SIZE.x, SIZE.y)));
        println!("{what}: {wrong} pixels are wrong, where {changed} changed");
        assert!(changed >= LEAST_CHANGE, "{what} changed only {changed} pixels");
        assert!(
            wrong as f64 <= MOST_WRONG * changed as f64,
            "{what}: {wrong} of {changed} pixels are wrong"
        );
    }
}

/// The pixels that differ by more than a twentieth of the range in any channel.
pub fn differing(a: &RgbImage, b: &RgbImage) -> usize {
    let differs =
        |(a, b): &(&image::Rgb<u8>, &image::Rgb<u8>)| (0..3).any(|c| a[c].abs_diff(b[c]) > 12);
    a.pixels().zip(b.pixels()).filter(differs).count()
}
