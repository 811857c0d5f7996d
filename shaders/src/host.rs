//! Joins a host's own WGSL to one of our shaders.

use crate::wgsl::host::library::LINK_LIBRARY;
use crate::{Features, PIECES, Piece, Shader, Source};
use std::collections::BTreeSet;

/// A material shader of the host's.
#[derive(Clone, Copy, Debug)]
pub struct HostMaterial<'a> {
    /// What instances know it by, from 1.
    pub number: u8,
    /// WGSL that defines `fn material(in: Fragment) -> Surface`, and any [`Hooks`].
    pub source: &'a str,
}

/// The functions with which a host's shader takes part in raster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hooks {
    /// It defines `vgeo_offset`.
    pub moves: bool,
    /// It defines `vgeo_discards`.
    pub discards: bool,
}

impl Hooks {
    /// Those that a shader's text defines.
    pub fn of(wgsl: &str) -> Self {
        let code = without_comments(wgsl);
        let words = code.split(|it: char| !it.is_alphanumeric() && it != '_');
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let defines = |name| words.windows(2).any(|pair| pair == ["fn", name]);
        Self { moves: defines("vgeo_offset"), discards: defines("vgeo_discards") }
    }

    /// Whether it has either.
    pub fn any(self) -> bool {
        self.moves || self.discards
    }
}

/// WGSL has no strings, and its block comments nest.
fn without_comments(mut wgsl: &str) -> String {
    let (mut code, mut depth) = (String::new(), 0);
    while let Some(next) = wgsl.chars().next() {
        let (kept, length) = match wgsl.get(..2) {
            Some("//") if depth == 0 => (' ', wgsl.find(['\n', '\r']).unwrap_or(wgsl.len())),
            Some("/*") => {
                depth += 1;
                (' ', 2)
            }
            Some("*/") if depth > 0 => {
                depth -= 1;
                (' ', 2)
            }
            _ => (if depth == 0 { next } else { ' ' }, next.len_utf8()),
        };
        code.push(kept);
        wgsl = &wgsl[length..];
    }
    code
}

impl HostMaterial<'_> {
    /// `shader` with this text, all that this may use of ours, and its hooks in place of the stand-ins.
    pub fn joined_to(self, shader: &Shader, features: Features) -> Source {
        self.joined_without(shader, features, &[])
    }

    /// For the caller to supply what `modules` declare.
    pub(crate) fn joined_without(
        self,
        shader: &Shader,
        features: Features,
        modules: &[&str],
    ) -> Source {
        let hooks = Hooks::of(self.source);
        let is_left_out = |module| match module {
            "shade::material" | "host::library" => true,
            "host::absent" => hooks.any(),
            "host::present" => !hooks.any(),
            "host::offset" => hooks.moves,
            "host::discards" => hooks.discards,
            _ => modules.contains(&module),
        };
        // The host's text comes first, so that errors have its own line numbers.
        let wgsl = format!("{}\nconst vgeo_SHADER = {}u;\n", self.source, self.number);
        let mut source = Source { entry_point: shader.entry_point, wgsl, slots: Vec::new() };
        let both = [shader, &LINK_LIBRARY].map(|it| it.pieces(features));
        for &piece in BTreeSet::from_iter(both.into_iter().flatten()) {
            let Piece { module, text, slot } = &PIECES[usize::from(piece)];
            if !is_left_out(module) {
                source.declare(&text.replace("vgeo_hosted_", "vgeo_"), *slot);
            }
        }
        source
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hooks_are_found_in_code_and_not_in_comments() {
        for (wgsl, moves, discards) in [
            ("fn material() {} fn my_vgeo_offset() {}", false, false),
            ("fn\n\tvgeo_offset (v: V) {} // é fn vgeo_discards(", true, false),
            ("/* /* */ fn vgeo_offset( */ fn /* // */ vgeo_discards(", false, true),
            ("// /*\r\nfn vgeo_offset() {}fn vgeo_discards() {} /*", true, true),
        ] {
            assert_eq!(Hooks::of(wgsl), Hooks { moves, discards }, "{wgsl}");
        }
    }
}
