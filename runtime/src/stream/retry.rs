//! When a load that has failed is tried again.

use vgeo_format::FormatError;

/// After this many failures running, a load is reported and no longer delays rest.
const PATIENCE: u8 = 4;
/// Retries slow down to one in 2^this frames.
const MAX_BACKOFF_LOG2: u8 = 9;

/// The failures of one thing that is loaded: a head, a band, a page or a tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Retry {
    failures: u8,
    /// The frame from which it may be tried.
    due: u64,
}

impl Retry {
    /// For something that has already been reported.
    pub const RARELY: Self = Self { failures: PATIENCE, due: 0 };

    /// Whether the source failed, and may work next time. Bytes that are wrong will be again.
    pub fn may_pass(error: &FormatError) -> bool {
        matches!(error, FormatError::Io(_))
    }

    /// Notes a failure, and returns whether this is the one to report.
    pub fn fail(&mut self, frame: u64, error: &FormatError) -> bool {
        let was_hopeless = self.is_hopeless();
        if Self::may_pass(error) {
            self.back_off(frame)
        } else {
            self.give_up()
        }
        self.is_hopeless() && !was_hopeless
    }

    pub fn back_off(&mut self, frame: u64) {
        self.failures = self.failures.saturating_add(1);
        self.due = frame + (1 << self.failures.min(MAX_BACKOFF_LOG2));
    }

    pub fn give_up(&mut self) {
        *self = Self { failures: u8::MAX, due: u64::MAX };
    }

    pub fn succeed(&mut self) {
        *self = Self::default();
    }

    pub fn is_due(self, frame: u64) -> bool {
        self.due <= frame
    }

    /// `u64::MAX` for never.
    pub fn due(self) -> u64 {
        self.due
    }

    /// Nobody should wait for it, though it is still tried when it is due.
    pub fn is_hopeless(self) -> bool {
        self.failures >= PATIENCE
    }
}
