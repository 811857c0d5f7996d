//! What changed in size since a baseline.

use super::{Asset, Sizes};
use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;
use std::collections::BTreeMap;

/// The headings of [`Change::cells`].
pub const COLUMNS: [&str; 5] = ["File", "Textures", "Pinned", "Triangles", "Root triangles"];

/// An asset that is new, gone, or has another size.
#[derive(Serialize)]
pub struct Change {
    pub source: String,
    pub before: Option<Sizes>,
    pub after: Option<Sizes>,
}

/// What grew most comes first.
pub fn changes(before: &[Asset], after: &[Asset]) -> Vec<Change> {
    let mut both: BTreeMap<&str, [Option<Sizes>; 2]> = BTreeMap::new();
    for (side, assets) in [before, after].into_iter().enumerate() {
        assets
            .iter()
            .for_each(|asset| both.entry(&asset.source).or_default()[side] = Some(asset.sizes));
    }
    let changed = both.into_iter().filter(|(_, [before, after])| before != after);
    let mut changes: Vec<_> = changed
        .map(|(source, [before, after])| Change { source: source.into(), before, after })
        .collect();
    let bytes = |sizes: Option<Sizes>| i128::from(sizes.unwrap_or_default().bytes);
    changes.sort_by_key(|change| bytes(change.before) - bytes(change.after));
    changes
}

impl Change {
    /// That of the whole cache, which now holds `assets`.
    pub fn of_total(changes: &[Change], assets: &[Asset]) -> Self {
        let changed: std::collections::BTreeSet<_> =
            changes.iter().map(|change| &change.source).collect();
        let same =
            assets.iter().filter(|asset| !changed.contains(&asset.source)).map(|asset| asset.sizes);
        let before = Sizes::total(same.chain(changes.iter().filter_map(|change| change.before)));
        Self {
            source: "Total".into(),
            before: Some(before),
            after: Some(Sizes::total(assets.iter().map(|asset| asset.sizes))),
        }
    }

    pub fn remark(&self) -> &'static str {
        match (self.before, self.after) {
            (None, _) => " (new)",
            (_, None) => " (removed)",
            _ => "",
        }
    }

    /// Each figure as it is now, with its change.
    pub fn cells(&self) -> [String; 5] {
        let [before, after] = [self.before, self.after].map(Option::unwrap_or_default);
        let bytes =
            |of: fn(Sizes) -> u64| cell(of(before), of(after), |n| HumanBytes(n).to_string());
        let count =
            |of: fn(Sizes) -> u64| cell(of(before), of(after), |n| HumanCount(n).to_string());
        [
            bytes(|sizes| sizes.bytes),
            bytes(|sizes| sizes.texture_bytes),
            bytes(|sizes| sizes.pinned_bytes),
            count(|sizes| sizes.triangles),
            count(|sizes| sizes.root_triangles),
        ]
    }
}

fn cell(before: u64, after: u64, show: fn(u64) -> String) -> String {
    let (sign, difference) = (if after > before { '+' } else { '-' }, after.abs_diff(before));
    let percent = 100.0 * difference as f64 / before as f64;
    match (before, after) {
        _ if difference == 0 => show(after),
        (0, _) | (_, 0) => format!("{sign}{}", show(difference)),
        _ => format!("{} ({sign}{}, {sign}{percent:.1}%)", show(after), show(difference)),
    }
}
