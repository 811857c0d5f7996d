//! The panel's section for the optional passes.

use std::ops::RangeInclusive;

use egui::{ProgressBar, Slider, SliderClamping, Ui};
use vgeo::rays::TileTracing::{Always, Auto, Never};

use super::session::Session;
use crate::bounded::{Fraction, Positive};
use crate::camera::Pose;
use crate::scene::{Lens, Passes, Probes};

pub fn section(ui: &mut Ui, session: &mut Session) {
    let has_ray_queries = session.viewer.gpu.device.features().contains(vgeo::rays::FEATURES);
    let (stage, pose) = (&mut session.viewer.stage, &session.settings.pose);
    if let Some((step, fraction)) = &stage.tracing {
        ui.add(ProgressBar::new(*fraction).text(step));
    }
    let Passes { reflections, global_illumination, baked, fog, lens, water, billboards, rays } =
        &mut stage.passes;
    switch(ui, "reflections", &mut reflections.is_on, |ui| {
        ui.add(slider(&mut reflections.settings.max_roughness.0, 0.0..=1.0, "max roughness"));
    });
    for (name, pass) in [("global illumination", global_illumination), ("baked", baked)] {
        switch(ui, name, &mut pass.is_on, |ui| probes(ui, &mut pass.settings));
    }
    if has_ray_queries {
        rays.is_on.get_or_insert(true);
        switch(ui, "rays", &mut rays.is_on, |ui| {
            ui.horizontal(|ui| {
                ui.label("trace tiles:");
                for (mode, name) in [(Never, "never"), (Auto, "auto"), (Always, "always")] {
                    ui.selectable_value(&mut session.settings.view.trace_tiles, mode, name);
                }
            });
        });
    }
    switch(ui, "fog", &mut fog.is_on, |ui| {
        let fog = &mut fog.settings;
        ui.add(slider(&mut fog.density.0, 0.001..=1.0, "density").logarithmic(true));
        ui.add(slider(&mut fog.falloff.0, 0.0..=2.0, "falloff"));
        ui.add(slider(&mut fog.anisotropy.0, -0.9..=0.9, "anisotropy"));
    });
    switch(ui, "lens", &mut lens.is_on, |ui| optics(ui, &mut lens.settings, pose));
    switch(ui, "water", &mut water.is_on, |ui| {
        let [along_x, along_z] = &mut water.settings.wind;
        ui.add(slider(&mut along_x.0, -10.0..=10.0, "wind along X"));
        ui.add(slider(&mut along_z.0, -10.0..=10.0, "wind along Z"));
        ui.add(slider(&mut water.settings.rain.0, 0.0..=200.0, "rain"));
    });
    ui.checkbox(&mut stage.is_editing, "editor mode");
    if stage.is_editing {
        billboards.is_on.get_or_insert(true);
        switch(ui, "billboards", &mut billboards.is_on, |ui| {
            ui.add(slider(&mut billboards.settings.size.0, 8.0..=96.0, "size, px"));
        });
    }
}

/// A pass's checkbox, and while it is on its settings.
fn switch(ui: &mut Ui, name: &str, is_on: &mut Option<bool>, settings: impl FnOnce(&mut Ui)) {
    let mut is_checked = *is_on == Some(true);
    if ui.checkbox(&mut is_checked, name).changed() {
        *is_on = Some(is_checked);
    }
    if is_checked {
        ui.indent(name, settings);
    }
}

/// It leaves a scene file's value alone, even outside its range.
fn slider<'a>(value: &'a mut f64, range: RangeInclusive<f64>, name: &str) -> Slider<'a> {
    Slider::new(value, range).clamping(SliderClamping::Edits).text(name)
}

fn probes(ui: &mut Ui, Probes { probes, bounces, .. }: &mut Probes) {
    ui.add(slider(&mut probes.0, 1e3..=5e5, "probes").logarithmic(true).fixed_decimals(0));
    ui.add(slider(&mut bounces.0, 1.0..=8.0, "bounces").fixed_decimals(0));
}

/// A setting follows the camera until its slider is moved.
fn optics(ui: &mut Ui, lens: &mut Lens, pose: &Pose) {
    const PINHOLE: f64 = 64.0;
    let (now, own) = (lens.at(pose), &mut lens.own);
    let mut edit = |mut value, range, name| {
        ui.add(slider(&mut value, range, name).logarithmic(true))
            .changed()
            .then_some(Positive(value))
    };
    own.focal_length = edit(now.focal_length, 10.0..=400.0, "focal length").or(own.focal_length);
    own.aperture = edit(now.opening.recip().min(PINHOLE), 0.5..=PINHOLE, "f/").or(own.aperture);
    own.focus_distance = edit(now.focus_distance, 0.05..=500.0, "focus").or(own.focus_distance);
    let mut bloom = now.bloom;
    if ui.add(slider(&mut bloom, 0.0..=0.5, "bloom")).changed() {
        own.bloom = Some(Fraction(bloom));
    }
}
