//! Which entry points can work on shadow pages. `SHADOW_PAGES` changes `view`, so as an ordinary feature
//! it would double the variants of nearly every shader.

use crate::link::Flags;

const FEATURE: &str = "SHADOW_PAGES";
/// What a page, which holds depth alone, never has.
const EXCLUDED: [&str; 3] = ["ATOMIC64", "BLEND", "OVERDRAW"];

#[derive(Clone, Copy, PartialEq)]
pub enum Paging {
    Never,
    Optional,
    Always,
}

impl Paging {
    pub fn of(module: &[String]) -> Self {
        match (&*module[0], &*module[1]) {
            ("cull", "hiz" | "clear") => Self::Never,
            ("cull", _) | ("raster", "clusters" | "tiles") | ("host", "library") => Self::Optional,
            ("shadow", "open" | "invalidate" | "casters") => Self::Always,
            _ => Self::Never,
        }
    }

    /// Whether there is a variant with these features.
    pub fn allows(self, set: &Flags) -> bool {
        let is_excluded = EXCLUDED.iter().any(|&feature| set.contains(feature));
        match self {
            Self::Never => !set.contains(FEATURE),
            Self::Optional => !set.contains(FEATURE) || !is_excluded,
            Self::Always => !set.contains(FEATURE) && !is_excluded,
        }
    }

    /// What such a variant is linked with.
    pub fn linked_as(self, set: &Flags) -> Flags {
        set.iter().cloned().chain((self == Self::Always).then(|| FEATURE.into())).collect()
    }
}
