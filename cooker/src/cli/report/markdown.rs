//! The report as a summary in GitHub's Markdown, short enough for a comment on a pull request.

use super::Report;
use super::growth::{COLUMNS, Change};
use indicatif::{HumanBytes, HumanCount};
use std::fmt::{Display, Formatter, Result};
use vgeo_cook::batch::Console;

/// With these, a summary stays below the 65,536 characters that GitHub allows a comment.
const MAX_ROWS: usize = 25;
const MAX_TEXT_CHARACTERS: usize = 240;

pub struct Summary<'a>(pub &'a Report);

impl Display for Summary<'_> {
    fn fmt(&self, text: &mut Formatter) -> Result {
        let Report { problems, assets, failed, changes } = self.0;
        let (count, bytes) = (HumanCount(assets.len() as u64), HumanBytes(self.0.total().bytes));
        writeln!(text, "### Cooked assets: {count} in {bytes}, {} failed", failed.len())?;
        let failures =
            failed.iter().map(|it| format!("- {}: {}", Code(&it.source), Code(&it.cause())));
        let unreadable = problems.iter().map(|problem| format!("- {}", Code(problem)));
        write_section(text, "Failed", "", failures.chain(unreadable).collect())?;

        let head = format!(
            "| Asset | {} |\n| --- |{}\n",
            COLUMNS.join(" | "),
            " ---: |".repeat(COLUMNS.len())
        );
        let row = |name: String, change: &Change| {
            format!("| {name}{} | {} |", change.remark(), change.cells().join(" | "))
        };
        // In a table even a code span ends at a bar that is not escaped.
        let named =
            |change: &Change| row(Code(&change.source).to_string().replace('|', "\\|"), change);
        match changes.as_deref() {
            Some([]) => writeln!(text, "\nNo asset has changed in size since the baseline.")?,
            Some(changes) => {
                let total = row("**Total**".into(), &Change::of_total(changes, assets));
                let rows = [total].into_iter().chain(changes.iter().map(named));
                write_section(text, "Since the baseline", &head, rows.collect())?;
            }
            None => {
                let rows = assets.iter().map(|asset| {
                    named(&Change {
                        source: asset.source.clone(),
                        before: Some(asset.sizes),
                        after: Some(asset.sizes),
                    })
                });
                write_section(text, "Largest", &head, rows.collect())?;
            }
        }
        let notes = assets.iter().flat_map(|asset| {
            asset.notes.iter().map(|note| format!("- {}: {}", Code(&asset.source), Code(note)))
        });
        write_section(text, "Warnings", "", notes.collect())
    }
}

fn write_section(text: &mut Formatter, title: &str, head: &str, rows: Vec<String>) -> Result {
    if !rows.is_empty() {
        write!(text, "\n#### {title}\n\n{head}")?;
        rows.iter().take(MAX_ROWS).try_for_each(|row| writeln!(text, "{row}"))?;
    }
    if rows.len() > MAX_ROWS {
        writeln!(text, "\nAnd {} more.", rows.len() - MAX_ROWS)?;
    }
    Ok(())
}

/// A user's text as a code span, in which it cannot be markup, a link or a mention.
struct Code<'a>(&'a str);

impl Display for Code<'_> {
    fn fmt(&self, text: &mut Formatter) -> Result {
        let mut line = Console::printable(self.0).replace('`', "'");
        if let Some((end, _)) = line.char_indices().nth(MAX_TEXT_CHARACTERS) {
            line.replace_range(end.., "...");
        }
        write!(text, "`{line}`")
    }
}
