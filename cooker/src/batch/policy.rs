//! What a build allows an asset. Unlike [`Settings`](crate::Settings), none of it changes a cooked
//! file's bytes, so none of it is in the cache key.

use super::memory::parse_size;
use super::warning::Warning;
use crate::WarningCode;
use crate::audit::{self, Inspection};
use indicatif::{HumanBytes, HumanCount};
use serde::{Deserialize, Deserializer};
use std::path::{Path, PathBuf};
use vgeo_format::Reader;

/// The folders that sources may read, the warnings that are expected, and budgets.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Policy {
    /// Lets sources read the images, MTL files and .bin buffers below this folder too.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    #[serde(deserialize_with = "one_or_many")]
    pub read_from: Vec<PathBuf>,
    /// Accepts warnings with these codes: they are not printed, and do not fail --strict.
    #[cfg_attr(feature = "cli", arg(long, value_name = "CODE", value_delimiter = ','))]
    #[serde(deserialize_with = "one_or_many")]
    pub accept: Vec<WarningCode>,
    /// What an asset may cost.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub budget: Budget,
}

/// The most that one asset may cost. What is `None` is not limited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Budget {
    /// The length of its cooked file.
    #[serde(deserialize_with = "size")]
    pub bytes: Option<u64>,
    /// The part of that which is textures.
    #[serde(deserialize_with = "size")]
    pub texture_bytes: Option<u64>,
    /// What it takes of the GPU's pool for as long as it is open.
    #[serde(deserialize_with = "size")]
    pub pinned_bytes: Option<u64>,
    /// The triangles that it draws at any distance.
    pub root_triangles: Option<u64>,
}

impl Policy {
    /// Its keys in `vgeo.toml`.
    pub(super) const KEYS: [&str; 3] = ["read-from", "accept", "budget"];

    /// Adds the lists to those of `policy`, and replaces the budgets that this has.
    pub(super) fn apply(&self, policy: &mut Self) {
        policy.read_from.extend_from_slice(&self.read_from);
        policy.accept.extend_from_slice(&self.accept);
        let Budget { bytes, texture_bytes, pinned_bytes, root_triangles } = &mut policy.budget;
        *bytes = self.budget.bytes.or(*bytes);
        *texture_bytes = self.budget.texture_bytes.or(*texture_bytes);
        *pinned_bytes = self.budget.pinned_bytes.or(*pinned_bytes);
        *root_triangles = self.budget.root_triangles.or(*root_triangles);
    }

    pub(super) fn accepts(&self, warning: &Warning) -> bool {
        self.accept.contains(&warning.code)
    }
}

impl Budget {
    /// The error names every figure of a cooked file that is too large.
    pub(super) fn check(&self, file: &Path) -> Result<(), String> {
        if *self == Self::default() {
            return Ok(());
        }
        let reader = Reader::open(file).map_err(|cause| cause.to_string())?;
        let Inspection { bytes, texture_bytes, pinned_bytes, root_triangles, .. } =
            audit::inspect(&reader);
        let size: fn(u64) -> String = |bytes| HumanBytes(bytes).to_string();
        let figures = [
            ("bytes", bytes, self.bytes, size),
            ("texture-bytes", texture_bytes, self.texture_bytes, size),
            ("pinned-bytes", pinned_bytes, self.pinned_bytes, size),
            ("root-triangles", root_triangles, self.root_triangles, |n| HumanCount(n).to_string()),
        ];
        let excesses = figures.into_iter().filter_map(|(key, cost, most, show)| {
            let most = most.filter(|&most| cost > most)?;
            Some(format!(
                "`{key}` is {}, which is {} over {}",
                show(cost),
                show(cost - most),
                show(most)
            ))
        });
        match excesses.collect::<Vec<_>>().join("; ") {
            none if none.is_empty() => Ok(()),
            excesses => Err(format!("over budget: {excesses}")),
        }
    }
}

/// A number of bytes, or a size such as `"8M"`.
fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let bytes = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => parse_size(&text),
        other => other.try_into().map_err(|_| "expected whole bytes, or a size such as \"8M\""),
    };
    bytes.map(Some).map_err(serde::de::Error::custom)
}

fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let list = match toml::Value::deserialize(deserializer)? {
        list @ toml::Value::Array(_) => list,
        one => vec![one].into(),
    };
    list.try_into().map_err(|error| serde::de::Error::custom(error.message()))
}
