//! Progress, warnings and cancellation.

use crate::{Journal, WarningCode};

/// A part of cooking one asset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Reading the source.
    Import,
    /// Compressing textures.
    Textures,
    /// Building the cluster hierarchies.
    Hierarchy,
    /// Compressing and writing pages.
    Pack,
}

/// Watches a cook. It is called from any of the cooker's threads; `()` ignores everything.
pub trait Monitor: Sync {
    /// `fraction` of `stage` is done.
    fn progress(&self, _stage: Stage, _fraction: f32) {}

    /// Something in the source was left out or approximated.
    fn warn(&self, _message: String) {}

    /// What the cooker calls to warn. Implement it in place of [`warn`](Self::warn) to tell the
    /// kinds of warning apart.
    fn warn_with_code(&self, _code: WarningCode, message: String) {
        self.warn(message);
    }

    /// Polled often; once it is true the cook ends with an error.
    fn is_cancelled(&self) -> bool {
        false
    }

    /// Where the cook keeps its finished work, so that it can resume if it is killed.
    fn journal(&self) -> Option<&Journal> {
        None
    }
}

impl Monitor for () {}
