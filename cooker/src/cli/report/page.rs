//! The report's HTML.

use super::growth::{COLUMNS, Change};
use super::plot::Plot;
use super::{Asset, Report, Sizes};
use indicatif::{HumanBytes, HumanCount};
use std::fmt::{Display, Formatter, Result, Write};

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n",
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n",
    "<title>vgeo cook report</title>\n<style>\n",
    include_str!("page.css"),
    "</style>\n<h1>vgeo cook report</h1>\n",
);

pub struct Page<'a>(pub &'a Report);

impl Display for Page<'_> {
    fn fmt(&self, page: &mut Formatter) -> Result {
        page.write_str(HEAD)?;
        for problem in &self.0.problems {
            writeln!(page, "<p class=problem>{}</p>", Text(problem))?;
        }
        if !self.0.failed.is_empty() {
            page.write_str("<h2>Failed</h2>\n")?;
        }
        for failure in &self.0.failed {
            writeln!(
                page,
                "<p><span class=problem>{}</span>: {}</p>",
                Text(&failure.source),
                Text(&failure.cause())
            )?;
        }
        if let Some(changes) = &self.0.changes {
            self.write_changes(page, changes)?;
        }
        self.write_sizes(page)?;
        page.write_str(
            "<h2>Error against triangles</h2>\n<p>Each point is a cut of uniform error: how far, in \
             world units, the scene is from its source when drawn with that many triangles. Lower is \
             better. A hollow point is an aggregate error, which is no bound.</p>\n<main>\n",
        )?;
        for (id, asset) in self.0.assets.iter().enumerate() {
            write_card(page, id, asset)?;
        }
        page.write_str("</main>\n</html>\n")
    }
}

impl Page<'_> {
    fn write_changes(&self, page: &mut Formatter, changes: &[Change]) -> Result {
        page.write_str("<h2>Since the baseline</h2>\n")?;
        if changes.is_empty() {
            return page.write_str("<p>No asset has changed in size.</p>\n");
        }
        writeln!(
            page,
            "<div class=scroll><table>\n<thead><tr><th>Source<th>{}\n<tbody>",
            COLUMNS.join("<th>")
        )?;
        let total = Change::of_total(changes, &self.0.assets);
        for (class, change) in
            [(" class=total", &total)].into_iter().chain(changes.iter().map(|it| ("", it)))
        {
            let (source, cells) = (Text(&change.source), change.cells().join("<td>"));
            writeln!(page, "<tr{class}><td>{source}{}<td>{cells}", change.remark())?;
        }
        page.write_str("</table></div>\n")
    }

    fn write_sizes(&self, page: &mut Formatter) -> Result {
        page.write_str(
            "<h2>Sizes</h2>\n<div class=scroll><table>\n<thead><tr><th>Source<th>Triangles<th>File\
             <th>Geometry<th>Textures<th>Geometry bytes a triangle<th>Pinned<th>Root triangles<th>Notes\n<tbody>\n",
        )?;
        write!(page, "<tr class=total><td>Total of {}", HumanCount(self.0.assets.len() as u64))?;
        write_cells(
            page,
            &self.0.total(),
            self.0.assets.iter().map(|asset| asset.notes.len()).sum(),
        )?;
        for (id, asset) in self.0.assets.iter().enumerate() {
            write!(page, "<tr><td><a href=#asset{id}>{}</a>", Text(&asset.source))?;
            write_cells(page, &asset.sizes, asset.notes.len())?;
        }
        page.write_str("</table></div>\n")
    }
}

fn write_cells(page: &mut Formatter, sizes: &Sizes, notes: usize) -> Result {
    let geometry_bytes = sizes.bytes.saturating_sub(sizes.texture_bytes);
    write!(page, "<td>{}", HumanCount(sizes.triangles))?;
    for bytes in [sizes.bytes, geometry_bytes, sizes.texture_bytes] {
        write!(page, "<td>{}", HumanBytes(bytes))?;
    }
    let bytes_a_triangle = geometry_bytes as f64 / sizes.triangles.max(1) as f64;
    write!(page, "<td>{bytes_a_triangle:.1}<td>{}", HumanBytes(sizes.pinned_bytes))?;
    write!(page, "<td>{}", HumanCount(sizes.root_triangles))?;
    match notes {
        0 => writeln!(page, "<td>"),
        _ => writeln!(page, "<td class=note>{notes}"),
    }
}

fn write_card(page: &mut Formatter, id: usize, asset: &Asset) -> Result {
    let (triangles, bytes) = (HumanCount(asset.scene_triangles), HumanBytes(asset.sizes.bytes));
    writeln!(page, "<section id=asset{id}><h3>{}</h3>", Text(&asset.source))?;
    writeln!(
        page,
        "<p>{triangles} triangles in the scene, {bytes}</p>\n{}",
        Plot::of(&asset.curve)
    )?;
    for note in &asset.notes {
        writeln!(page, "<p class=note>{}</p>", Text(note))?;
    }
    writeln!(page, "</section>")
}

/// A user's text, between tags.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, page: &mut Formatter) -> Result {
        self.0.chars().try_for_each(|character| match character {
            '&' => page.write_str("&amp;"),
            '<' => page.write_str("&lt;"),
            '>' => page.write_str("&gt;"),
            _ => page.write_char(character),
        })
    }
}
