//! Keeps our names out of the way of a host's, since WGSL has one namespace.

use std::collections::HashSet;

const PREFIX: &str = "vgeo_";

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The name that an unindented line declares.
fn declared_name(line: &str) -> Option<&str> {
    let is_resource = line.starts_with("@group") || line.starts_with("var");
    let head = if is_resource {
        line.split(':').next()?
    } else {
        let rest = ["fn ", "struct ", "const ", "alias "]
            .iter()
            .find_map(|word| line.strip_prefix(word))?;
        rest.split(|character| !is_word(character)).next()?
    };
    head.rsplit(|character| !is_word(character)).next()
}

/// Prefixes every name that `source` declares at module scope, apart from `public`.
pub fn hide(source: &str, public: &[&str]) -> String {
    let declared = source.lines().filter_map(declared_name);
    let hidden: HashSet<_> =
        declared.filter(|name| !public.contains(name) && !name.starts_with(PREFIX)).collect();
    let mut renamed = String::new();
    for piece in source.split_inclusive(|character| !is_word(character)) {
        if hidden.contains(piece.trim_end_matches(|character| !is_word(character))) {
            renamed += PREFIX;
        }
        renamed += piece;
    }
    renamed
}
