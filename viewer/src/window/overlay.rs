//! The panel of controls and figures.

use std::sync::Arc;

use egui::{CollapsingHeader, Color32, FontData, FontDefinitions, FontFamily, Grid, Slider, Ui};
use vgeo::shade::DebugView;
use vgeo_cook::UpAxis;
use vgeo_tools::Mode;

use super::session::Session;
use crate::render::Renderer;

const KEYS: [(&str, &str); 16] = [
    ("drag, right drag", "turn, pan"),
    ("wheel", "zoom, or flying speed"),
    ("W A S D Q E", "move; Shift is faster"),
    ("click, double click", "pick, look at"),
    ("F", "frame the scene"),
    ("1 to 6, O", "sides, orthographic"),
    ("K", "next look"),
    ("L and drag", "move the light"),
    ("R", "clicks measure"),
    ("T", "save this view"),
    ("M", "orbit or fly"),
    ("V", "next debug view"),
    ("C, B", "freeze culling, bounds"),
    ("U", "next up axis"),
    ("P, F12", "screenshot"),
    ("H", "hide this panel"),
];

pub fn context() -> egui::Context {
    let name = String::from("Hack");
    let font = Arc::new(FontData::from_static(epaint_default_fonts::HACK_REGULAR));
    let families = [FontFamily::Proportional, FontFamily::Monospace]
        .map(|family| (family, vec![name.clone()]));
    let context = egui::Context::default();
    context
        .set_fonts(FontDefinitions { font_data: [(name, font)].into(), families: families.into() });
    context.set_theme(egui::Theme::Dark);
    context
}

/// It takes its room from the picture, and so hides none of it.
pub fn show(ui: &mut Ui, session: &mut Session) {
    let width = f32::min(320.0, ui.max_rect().width() / 2.0);
    egui::Panel::left("panel").resizable(false).exact_size(width).show(ui, |ui| {
        egui::ScrollArea::both().auto_shrink(false).show(ui, |ui| sections(ui, session));
    });
}

fn sections(ui: &mut Ui, session: &mut Session) {
    status(ui, session);
    let mut section = |title: &str, open: bool, content: fn(&mut Ui, &mut Session)| {
        CollapsingHeader::new(title).default_open(open).show(ui, |ui| content(ui, session));
    };
    section("Tools", true, super::tools::section);
    section("Geometry", true, geometry);
    section("Counters", false, counters);
    section("Pool", false, pool);
    section("GPU time", false, times);
    section("Picture", false, picture);
    section("Passes", false, super::passes::section);
    section("Keys", false, |ui, _| table(ui, KEYS));
}

fn status(ui: &mut Ui, session: &Session) {
    super::tools::figures(ui, session);
    if let Some((source, fraction)) = &session.progress {
        ui.add(egui::ProgressBar::new(*fraction).text(format!("Cooking {source}")));
    }
    if !session.message.is_empty() {
        ui.colored_label(Color32::YELLOW, &session.message);
    }
    if let Some(hit) = &session.tools.picked {
        let what = session.viewer.stage.describe(hit.instance, hit.material).unwrap_or_default();
        ui.colored_label(Color32::LIGHT_GREEN, format!("{what}\nat {:.4}", hit.position));
    }
}

fn geometry(ui: &mut Ui, session: &mut Session) {
    let settings = &mut session.settings;
    let shown = settings.debug.map_or("shaded", |view| view.name());
    egui::ComboBox::from_label("view").selected_text(shown).height(500.0).show_ui(ui, |ui| {
        ui.selectable_value(&mut settings.debug, None, "shaded");
        for view in DebugView::ALL {
            ui.selectable_value(&mut settings.debug, Some(view), view.name());
        }
    });
    if let Some(view) = settings.debug {
        ui.label(view.description());
        ui.horizontal_wrapped(|ui| {
            for entry in view.legend() {
                let [red, green, blue] = entry.color;
                let swatch = Color32::from_rgb(red, green, blue);
                let ink = if swatch.intensity() > 0.5 { Color32::BLACK } else { Color32::WHITE };
                ui.label(egui::RichText::new(entry.label).color(ink).background_color(swatch));
            }
        });
    }
    let tau =
        Slider::new(&mut settings.view.tau, 0.0..=64.0).logarithmic(true).smallest_positive(0.1);
    ui.add(tau.clamping(egui::SliderClamping::Edits).text("error, px"));
    let mut mib = session.pool_mib;
    let pool =
        Slider::new(&mut mib, 1..=4096).logarithmic(true).clamping(egui::SliderClamping::Edits);
    if ui.add(pool.text("pool, MiB")).changed() {
        session.set_pool(mib);
    }
    ui.horizontal(|ui| {
        if ui.checkbox(&mut session.settings.frozen.is_some(), "freeze").changed() {
            session.toggle_freeze();
        }
        ui.checkbox(&mut session.settings.view.occlusion, "occlusion");
        ui.checkbox(&mut session.settings.bounds, "bounds");
    });
    ui.horizontal(|ui| {
        ui.selectable_value(&mut session.tools.mode, Mode::Orbit, "orbit");
        ui.selectable_value(&mut session.tools.mode, Mode::Fly, "fly");
        ui.label(" up:");
        for (axis, name) in [(UpAxis::X, "X"), (UpAxis::Y, "Y"), (UpAxis::Z, "Z")] {
            if ui.selectable_label(session.up == axis, name).clicked() {
                session.set_up(axis);
            }
        }
    });
}

fn picture(ui: &mut Ui, session: &mut Session) {
    let settings = &mut session.settings;
    ui.horizontal(|ui| {
        ui.selectable_value(&mut settings.renderer, Renderer::Deferred, "deferred");
        ui.selectable_value(&mut settings.renderer, Renderer::Direct, "direct");
        ui.selectable_value(&mut settings.renderer, Renderer::Studio, "studio");
    });
    ui.add(Slider::new(&mut settings.sun.azimuth.0, -180.0..=180.0).text("sun azimuth"));
    ui.add(Slider::new(&mut settings.sun.elevation.0, -10.0..=90.0).text("sun elevation"));
    ui.add(Slider::new(&mut settings.exposure, 0.05..=20.0).logarithmic(true).text("exposure"));
    ui.add(Slider::new(&mut settings.render_scale, 0.25..=2.0).text("render scale"));
    ui.add(Slider::new(&mut settings.sharpness, 0.0..=1.0).text("sharpening"));
}

fn counters(ui: &mut Ui, session: &mut Session) {
    let stats = session.viewer.view.stats();
    let counters = &stats.counters;
    let culled = [counters.instances_culled, counters.nodes_culled, counters.clusters_culled];
    let hardware = [counters.hardware, counters.hardware_masked];
    let rows = [
        ("scene triangles", session.viewer.stage.vgeo.scene_triangles()),
        ("drawn triangles", counters.triangles),
        ("drawn clusters", counters.clusters),
        ("  by hardware", hardware.iter().map(|bin| bin.small + bin.full).sum()),
        ("tested clusters", counters.clusters_tested),
        ("culled: frustum", culled.iter().map(|culled| culled.outside).sum()),
        ("  occlusion", culled.iter().map(|culled| culled.occluded).sum()),
        ("  facing away", counters.culled_by_cone),
        ("traced tiles", counters.traced_tiles),
        ("overflows", stats.overflows),
    ];
    table(ui, rows.map(|(name, count)| (name, indicatif::HumanCount(count).to_string())));
}

fn pool(ui: &mut Ui, session: &mut Session) {
    let stats = session.viewer.stage.vgeo.assets().stats();
    let [resident, allocated] =
        [stats.resident_bytes, stats.pool_bytes].map(|bytes| bytes as f64 / 1_048_576.0);
    table(
        ui,
        [
            ("resident, MiB", format!("{resident:.1} of {allocated:.0}")),
            ("pages", format!("{} ({} wanted)", stats.resident_pages, stats.wanted_pages)),
            ("loads, evictions", format!("{}, {}", stats.loads, stats.evictions)),
            ("error raised by", format!("{:.2}", stats.tau_scale)),
        ],
    );
}

fn times(ui: &mut Ui, session: &mut Session) {
    let total = ("total", session.times.iter().map(|(_, ms)| ms).sum());
    table(
        ui,
        session.times.iter().chain([&total]).map(|(name, ms)| (*name, format!("{ms:8.2} ms"))),
    );
}

fn table(ui: &mut Ui, rows: impl IntoIterator<Item = (&'static str, impl Into<egui::WidgetText>)>) {
    Grid::new("table").min_row_height(0.0).show(ui, |ui| {
        for (name, value) in rows {
            ui.label(name);
            ui.label(value);
            ui.end_row();
        }
    });
}
