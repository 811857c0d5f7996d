//! The panel's section of tools.

use egui::{Color32, Slider, Ui};
use vgeo_tools::{Command, Cut, Look, Side, format_length};

use super::session::{Click, Session};

pub fn section(ui: &mut Ui, session: &mut Session) {
    let mut commands = Vec::new();
    ui.horizontal_wrapped(|ui| {
        for side in Side::ALL {
            let name = format!("{side:?}").to_lowercase();
            commands.extend(ui.small_button(name).clicked().then_some(Command::Face(side)));
        }
    });
    light(ui, session, &mut commands);
    sections(ui, session, &mut commands);
    ui.horizontal(|ui| {
        ui.label("a click");
        ui.selectable_value(&mut session.click, Click::Picks, "picks");
        ui.selectable_value(&mut session.click, Click::Measures, "measures");
        commands.extend(ui.button("clear").clicked().then_some(Command::ClearRuler));
    });
    if ui.button("save this view").clicked() {
        session.save_view();
    }
    commands.into_iter().for_each(|command| session.command(command));
}

/// The model's size, and what the ruler shows.
pub fn figures(ui: &mut Ui, session: &Session) {
    let bounds = session.tools.shot.bounds;
    ui.label(format!(
        "size {}",
        (bounds.max - bounds.min).to_array().map(format_length).join(" × ")
    ));
    if let Some(distance) = session.tools.distance() {
        ui.colored_label(Color32::GOLD, format!("distance {distance}"));
    }
}

fn light(ui: &mut Ui, session: &Session, commands: &mut Vec<Command>) {
    let mut setup = session.tools.shot.setup;
    ui.horizontal(|ui| {
        for look in Look::ALL {
            let is_shown = session.settings.is_studio() && setup.look == look;
            let choice = ui.selectable_label(is_shown, look.name());
            commands.extend(choice.clicked().then_some(Command::Look(look)));
        }
        if ui.checkbox(&mut setup.orthographic, "orthographic").changed() {
            commands.push(Command::Orthographic(setup.orthographic));
        }
    });
    let mut slide = |degrees, range, text| {
        let slider = Slider::new(degrees, range).clamping(egui::SliderClamping::Edits);
        ui.add(slider.fixed_decimals(0).text(text)).changed()
    };
    if slide(&mut setup.light.azimuth, -180.0..=180.0, "light from")
        | slide(&mut setup.light.elevation, 0.0..=90.0, "light height")
    {
        commands.push(Command::Light(setup.light));
    }
    ui.horizontal(|ui| {
        commands.extend(ui.button("raking light").clicked().then_some(Command::Rake));
        if ui.checkbox(&mut setup.shadows, "shadows").changed() {
            commands.push(Command::Shadows(setup.shadows));
        }
    });
}

fn sections(ui: &mut Ui, session: &Session, commands: &mut Vec<Command>) {
    let shot = session.tools.shot;
    for (cut, section) in Cut::ALL.into_iter().zip(shot.setup.sections) {
        ui.horizontal(|ui| {
            let mut is_on = section.is_some();
            if ui.checkbox(&mut is_on, format!("cut {:4}", cut.name())).changed() {
                commands.push(Command::Section(cut, is_on.then_some(0.5)));
            }
            let Some(mut depth) = section.map(|section| section.depth(shot.bounds)) else { return };
            let slider = Slider::new(&mut depth, 0.0..=1.0).clamping(egui::SliderClamping::Edits);
            if ui.add(slider.show_value(false)).changed() {
                commands.push(Command::Section(cut, Some(depth)));
            }
            commands.extend(ui.button("flip").clicked().then_some(Command::Flip(cut)));
        });
    }
}
