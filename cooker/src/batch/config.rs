//! `vgeo.toml`: settings and policies by glob, and excludes.

use super::{Error, Policy};
use crate::{MaterialMaps, Settings, TextureQuality, UpAxis};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;
use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

pub(super) const FILE_NAME: &str = "vgeo.toml";

/// Changes to [`Settings`]. What is `None` stays as it is.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", command(next_help_heading = "Settings, which win over vgeo.toml"))]
pub struct Overrides {
    /// The lattice step in world units (default: at least 18 bits across each mesh).
    #[cfg_attr(feature = "cli", arg(long, value_name = "STEP", value_parser = parse_length))]
    pub precision: Option<f64>,
    /// Keeps open borders exact, so that tiles cooked apart still meet.
    #[cfg_attr(feature = "cli", arg(long, num_args = 0, default_missing_value = "true"))]
    pub lock_borders: Option<bool>,
    /// Never gives up the bound on the distance to the source, as leaves and bricks otherwise may.
    #[cfg_attr(feature = "cli", arg(long, num_args = 0, default_missing_value = "true"))]
    pub keep_bound: Option<bool>,
    /// The axis that points up in the sources (default: y).
    #[cfg_attr(feature = "cli", arg(long, value_name = "AXIS", ignore_case = true))]
    pub up: Option<UpAxis>,
    /// World units in a unit of the sources, such as 0.001 for millimetres (default: 1).
    #[cfg_attr(feature = "cli", arg(long, value_name = "FACTOR", value_parser = parse_length))]
    pub scale: Option<f64>,
    /// Smooths meshes without normals, where their format asks for flat faces.
    #[cfg_attr(feature = "cli", arg(long, num_args = 0, default_missing_value = "true"))]
    pub smooth_normals: Option<bool>,
    /// Whether to cook textures.
    #[cfg_attr(
        feature = "cli",
        arg(long = "no-textures", num_args = 0, default_missing_value = "false")
    )]
    #[cfg_attr(feature = "cli", arg(help = "Keeps only UVs and material slots"))]
    pub textures: Option<bool>,
    /// Scales larger textures down to this width or height (default: 65536).
    #[cfg_attr(feature = "cli", arg(long, value_name = "TEXELS"))]
    pub max_texture_size: Option<NonZeroU32>,
    /// How closely the stored texels follow the source's (default: standard).
    #[cfg_attr(feature = "cli", arg(long, value_name = "QUALITY", ignore_case = true))]
    pub texture_quality: Option<TextureQuality>,
    /// Binds an image file, from the source's folder, to one material or to all.
    #[cfg_attr(feature = "cli", arg(long = "map", value_name = "[MATERIAL:]SLOT=FILE", value_parser = parse_map))]
    pub maps: Vec<MaterialMaps>,
}

impl Overrides {
    /// Changes `settings`. Maps are added after those that it has.
    pub fn apply(&self, settings: &mut Settings) {
        let Settings {
            precision,
            lock_borders,
            keep_bound,
            up,
            scale,
            smooth_normals,
            textures,
            max_texture_size,
            texture_quality,
            maps,
        } = settings;
        *precision = self.precision.or(*precision);
        *lock_borders = self.lock_borders.unwrap_or(*lock_borders);
        *keep_bound = self.keep_bound.unwrap_or(*keep_bound);
        *up = self.up.unwrap_or(*up);
        *scale = self.scale.unwrap_or(*scale);
        *smooth_normals = self.smooth_normals.unwrap_or(*smooth_normals);
        *textures = self.textures.unwrap_or(*textures);
        *max_texture_size = self.max_texture_size.map(u32::from).or(*max_texture_size);
        *texture_quality = self.texture_quality.unwrap_or(*texture_quality);
        maps.extend_from_slice(&self.maps);
    }
}

fn is_length(value: f64) -> bool {
    value > 0.0 && value.is_finite()
}

#[cfg(feature = "cli")]
fn parse_length(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&value| is_length(value)).ok_or("expected a number above zero")
}

#[cfg(feature = "cli")]
fn parse_map(text: &str) -> Result<MaterialMaps, String> {
    let (target, file) =
        text.split_once('=').ok_or("expected SLOT=FILE, as in opacity=leaf.png")?;
    let keys = match target.rsplit_once(':') {
        Some((material, slot)) => vec![("material", material), (slot, file)],
        None => vec![(target, file)],
    };
    let table: Table = keys.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    table.try_into().map_err(one_line)
}

fn one_line(error: toml::de::Error) -> String {
    error.to_string().trim_end().replace('\n', " ")
}

/// One `vgeo.toml`.
pub(super) struct Config {
    pub path: PathBuf,
    folder: PathBuf,
    exclude: GlobSet,
    rules: Vec<Rule>,
}

struct Rule {
    /// `None` for the settings at the top of the file.
    matches: Option<GlobSet>,
    merge: Option<String>,
    settings: Overrides,
    policy: Policy,
}

impl Config {
    /// Reads the `vgeo.toml` of a folder, if it has one.
    pub fn of(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(FILE_NAME);
        match std::fs::read_to_string(&path) {
            Ok(text) => {
                Self::parse(folder, &text).map(Some).map_err(|cause| Error::Config { path, cause })
            }
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::Io { path, cause }),
        }
    }

    fn parse(folder: &Path, text: &str) -> Result<Self, String> {
        let mut top: Table = toml::from_str(text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            let index = before.matches('\n').count();
            // Quoted, the line shows a character that an editor does not, such as a no-break space.
            let line: String =
                text.lines().nth(index).unwrap_or_default().chars().take(80).collect();
            format!("line {}: {}, in {line:?}", index + 1, error.message())
        })?;
        let exclude = globs(top.remove("exclude").unwrap_or(Value::Array(Vec::new())))?;
        let tables = top.remove("rule").map_or(Ok(Vec::new()), Value::try_into::<Vec<Table>>);
        let tables = tables.map_err(|_| "write each rule under its own [[rule]]")?;

        let mut rules = vec![Rule::parse(folder, None, top)?];
        for (number, mut table) in (1..).zip(tables) {
            let matches = table.remove("match").ok_or("it has no `match`".into()).and_then(globs);
            let rule = matches.and_then(|matches| Rule::parse(folder, Some(matches), table));
            rules.push(rule.map_err(|cause| format!("rule {number}: {cause}"))?);
        }
        Ok(Self { path: folder.join(FILE_NAME), folder: folder.into(), exclude, rules })
    }

    pub fn excludes(&self, path: &Path) -> bool {
        path.strip_prefix(&self.folder).is_ok_and(|path| self.exclude.is_match(path))
    }

    /// Applies the rules that match `source`, in order.
    pub fn apply(
        &self,
        source: &Path,
        settings: &mut Settings,
        policy: &mut Policy,
        merge: &mut Option<String>,
    ) {
        let Ok(source) = source.strip_prefix(&self.folder) else { return };
        for rule in &self.rules {
            if rule.matches.as_ref().is_none_or(|matches| matches.is_match(source)) {
                rule.settings.apply(settings);
                rule.policy.apply(policy);
                *merge = rule.merge.clone().or(merge.take());
            }
        }
    }
}

impl Rule {
    fn parse(folder: &Path, matches: Option<GlobSet>, mut table: Table) -> Result<Self, String> {
        let merge = table.remove("merge").map(Value::try_into).transpose();
        let merge = merge.map_err(|_| "`merge` takes the name of the merged asset")?;
        let policy =
            Table::from_iter(Policy::KEYS.iter().filter_map(|&key| table.remove_entry(key)));
        let mut policy: Policy = policy.try_into().map_err(one_line)?;
        for path in &mut policy.read_from {
            *path = folder.join(path.to_string_lossy().replace('\\', "/"));
        }
        let settings: Overrides = table.try_into().map_err(one_line)?;
        if !settings.precision.into_iter().chain(settings.scale).all(is_length) {
            return Err("`precision` and `scale` must be above zero".into());
        }
        Ok(Self { matches, merge, settings, policy })
    }
}

/// As in `.gitignore`, a glob without a `/` matches at any depth, and a folder stands for its files.
fn globs(value: Value) -> Result<GlobSet, String> {
    let patterns = match value {
        Value::String(pattern) => vec![pattern],
        list => list.try_into().map_err(|_| "expected a glob or a list of globs")?,
    };
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.replace('\\', "/");
        let pattern = pattern.trim_end_matches('/');
        let depth = if pattern.contains('/') { "" } else { "**/" };
        let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
        for contents in ["", "/**"] {
            let glob = format!("{depth}{pattern}{contents}");
            let glob =
                GlobBuilder::new(&glob).literal_separator(true).case_insensitive(true).build();
            set.add(glob.map_err(|error| format!("{pattern:?}: {}", error.kind()))?);
        }
    }
    set.build().map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_as_in_gitignore() {
        for (pattern, path, matches) in [
            ("*.stl", "cad/a/PART.STL", true),
            ("wip", "props/wip/a.obj", true),
            ("wip/", "wip/a.obj", true),
            ("/wip", "props/wip/a.obj", false),
            ("./scans/*.ply", "scans/a.ply", true),
            ("scans/*.ply", "scans/old/a.ply", false),
            ("scans\\**", "scans/old/a.ply", true),
            ("**", "a.ply", true),
            ("a.ply", "data.ply", false),
        ] {
            assert_eq!(globs(pattern.into()).unwrap().is_match(path), matches, "{pattern} {path}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_place() {
        for (text, expected) in [
            ("up = 'z'\nscale = ", "line 2"),
            ("[[rule]]\nmatch = '*'\nscael = 2", "rule 1: unknown field `scael`"),
            ("[[rule]]\nscale = 2", "no `match`"),
            ("up\u{a0}= 'z'", "up\\u{a0}"),
            ("[rule]\nmatch = '*'", "[[rule]]"),
            ("up = 'w'", "`up`"),
            ("scale = 0", "above zero"),
            ("exclude = ['[a']", "[a"),
            ("accept = ['skined']", "`skinned`"),
            ("[budget]\nbytes = 'lots'", "such as 512M"),
            ("[budget]\ntriangles = 5", "`root-triangles`"),
        ] {
            let cause = Config::parse(Path::new(""), text).err().unwrap();
            assert!(cause.contains(expected) && !cause.contains('\n'), "{cause}");
        }
    }

    #[test]
    fn a_byte_order_mark_and_whole_numbers_are_accepted() {
        let config = Config::parse(Path::new("a"), "\u{feff}scale = 2\r\n").unwrap();
        let mut settings = Settings::default();
        config.apply(Path::new("a/b.obj"), &mut settings, &mut Policy::default(), &mut None);
        assert_eq!(settings.scale, 2.0);
    }

    #[cfg(feature = "cli")]
    #[test]
    fn a_map_argument_names_a_slot_and_perhaps_a_material() {
        let maps = parse_map("kit:leaf:opacity=a=b.png").unwrap();
        assert_eq!(
            (maps.material.unwrap(), maps.opacity.unwrap()),
            ("kit:leaf".into(), "a=b.png".into())
        );
        assert_eq!(parse_map("base-color=a.png").unwrap().material, None);
        assert!(parse_map("gloss=a.png").unwrap_err().contains("base-color"));
    }
}
