//! The dashboard's HTML: a small plot for each figure. It has no script, and reloads every second.

use std::fmt::{Display, Formatter, Result};

use indicatif::{HumanBytes, HumanCount};

use super::history::{History, SPAN_SECONDS, Series};

const SECTIONS: [(&str, &str); 3] =
    [("passes.", "GPU time"), ("counters.", "Counters"), ("pool.", "Pool")];
const HEIGHT: f64 = 15.0;

pub struct Page<'a> {
    pub history: &'a History,
    pub is_live: bool,
}

impl Display for Page<'_> {
    fn fmt(&self, page: &mut Formatter) -> Result {
        let (refresh, link) = match self.is_live {
            true => ("<meta http-equiv=refresh content=1>", "<a href=/paused>Pause</a>"),
            false => ("", "<a href=/>Resume</a>"),
        };
        writeln!(
            page,
            "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>{refresh}\n\
             <meta name=viewport content='width=device-width, initial-scale=1'>\n\
             <title>vgeo dashboard</title>\n<style>\n{}</style>\n<h1>vgeo dashboard</h1>\n\
             <p>The last minute, at <time>{:.2}</time> s. {link} · <a href=/figures.json>JSON</a></p>",
            include_str!("page.css"),
            self.history.seconds,
        )?;
        for (prefix, title) in SECTIONS {
            let all = self.history.series.iter();
            let figures: Vec<_> = all
                .filter_map(|(key, points)| Some((key, key.strip_prefix(prefix)?, points)))
                .collect();
            writeln!(page, "<h2>{title}</h2>\n<section>")?;
            if figures.is_empty() {
                writeln!(page, "<p>Nothing has been measured.</p>")?;
            }
            for (key, name, points) in figures {
                self.write_plot(page, key, name, points)?;
            }
            writeln!(page, "</section>")?;
        }
        writeln!(page, "</html>")
    }
}

impl Page<'_> {
    fn write_plot(&self, page: &mut Formatter, key: &str, name: &str, points: &Series) -> Result {
        let most = points.iter().map(|(_, value)| *value).fold(0.0, f64::max);
        let last = points.back().map_or(0.0, |(_, value)| *value);
        let class = if most == 0.0 { " class=idle" } else { "" };
        let name = name.replace(['_', '.'], " ").replace('&', "&amp;").replace('<', "&lt;");
        write!(page, "<figure{class}><figcaption>{name}</figcaption>")?;
        write!(page, "<b>{}</b><small>at most {}</small>", show(key, last), show(key, most))?;
        write!(
            page,
            "<svg viewBox='0 0 {SPAN_SECONDS} {HEIGHT}' preserveAspectRatio=none><polyline points='"
        )?;
        for (time, value) in points {
            let share = if most > 0.0 { value / most } else { 0.0 };
            write!(
                page,
                "{:.2},{:.2} ",
                time + SPAN_SECONDS - self.history.seconds,
                HEIGHT * (1.0 - share)
            )?;
        }
        writeln!(page, "'/></svg></figure>")
    }
}

fn show(key: &str, value: f64) -> String {
    match value {
        _ if key.starts_with("passes.") => format!("{value:.2} ms"),
        _ if key.ends_with("bytes") => HumanBytes(value as u64).to_string(),
        _ if value.fract() == 0.0 => HumanCount(value as u64).to_string(),
        _ => format!("{value:.2}"),
    }
}
