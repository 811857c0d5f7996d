//! Virtual geometry for Bevy.
//!
//! Add [`VgeoPlugin`] after Bevy's own plugins, and spawn a [`Vgeo3d`]. It is lit by Bevy's lights,
//! casts and receives shadows among ordinary meshes, and follows its `Transform` and `Visibility`.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_vgeo::{Vgeo3d, VgeoPlugin};
//!
//! fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
//!     commands.spawn((Vgeo3d(assets.load("statue.vgeo")), Transform::from_xyz(0.0, 0.0, -3.0)));
//!     commands.spawn(DirectionalLight::default());
//!     commands.spawn(Camera3d::default());
//! }
//!
//! App::new().add_plugins((DefaultPlugins, VgeoPlugin::default())).add_systems(Startup, spawn).run();
//! ```

mod components;
#[cfg(feature = "cook")]
mod cook;
mod model;
#[cfg(feature = "picking")]
mod picking;
mod render;
mod scene;
mod source;
mod status;

pub use components::{PixelError, Vgeo3d, VgeoPart};
#[cfg(feature = "cook")]
pub use cook::VgeoProcessor;
pub use model::{LoadError, VgeoLoader, VgeoModel};
pub use status::VgeoStatus;
pub use vgeo;

use bevy::prelude::*;
use bevy::render::extract_component::ExtractComponentPlugin;
use vgeo::stream::StreamingDescriptor;

/// Loads, cooks and draws [`VgeoModel`]s.
#[derive(Clone, Debug, Default)]
pub struct VgeoPlugin {
    /// Memory budgets and loading.
    pub streaming: StreamingDescriptor,
    /// Has the asset processor cook even the files that another loader reads, such as every glTF.
    /// They then load only as [`VgeoModel`]s.
    pub cook_all: bool,
}

impl Plugin for VgeoPlugin {
    fn build(&self, app: &mut App) {
        app.init_asset::<VgeoModel>()
            .register_asset_loader(VgeoLoader)
            .add_plugins(ExtractComponentPlugin::<PixelError>::default());
        scene::add_to(app, self.streaming.clone());
        render::add_to(app);
        status::add_to(app);
        #[cfg(feature = "picking")]
        picking::add_to(app);
    }

    /// By now the other plugins have named the files that they load.
    #[cfg(feature = "cook")]
    fn finish(&self, app: &mut App) {
        cook::add_to(app, self.cook_all);
    }
}
