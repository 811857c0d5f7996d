//! Holds back the passes that could fill the budget between two looks at the memory.
//!
//! The system maps up to 2 MiB around a byte that is touched. So a pass that only glances at its
//! data brings pages in far faster than one that works on it, and must draw on an *allowance*.

use super::is_on;
use std::borrow::Cow;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

const MOST_BYTES_A_TOUCH: usize = 2 << 20;
/// What a glance at a cluster brings in, if it lies next to the last one, and if it lies anywhere.
const GLANCE_BYTES: [usize; 2] = [16 << 10, 512 << 10];
/// Leaps are added up to this much, so that those within a small array cost nothing.
const LEAST_DRAWN_BYTES: usize = 256 << 10;
const PAUSE: Duration = Duration::from_micros(125);

static ALLOWANCE: AtomicI64 = AtomicI64::new(i64::MAX);

/// Sets the bytes that may be brought in from now on.
pub(super) fn allow(bytes: i64) {
    ALLOWANCE.store(bytes, Relaxed);
}

#[inline]
fn draw(bytes: usize) {
    while is_on() && ALLOWANCE.fetch_sub(bytes as i64, Relaxed) <= 0 {
        std::thread::sleep(PAUSE);
    }
}

/// For each cluster that a pass glances at in turn.
#[inline]
pub(crate) fn keep_pace() {
    draw(GLANCE_BYTES[0]);
}

/// For a cluster that lies anywhere. It is copied, so that it is touched only now.
pub(crate) fn page_in<T: Clone>(value: &T) -> Cow<'_, T> {
    draw(GLANCE_BYTES[1]);
    if is_on() { Cow::Owned(value.clone()) } else { Cow::Borrowed(value) }
}

/// For a pass that leaps through one array.
#[derive(Default)]
pub(crate) struct Leaps {
    last: Option<usize>,
    owed: usize,
}

impl Leaps {
    #[inline]
    pub fn to<T>(&mut self, item: *const T) {
        let last = self.last.replace(item.addr()).unwrap_or(item.addr());
        self.owed += item.addr().abs_diff(last).min(MOST_BYTES_A_TOUCH);
        if self.owed >= LEAST_DRAWN_BYTES {
            // As much again for what the items lead to, such as a triangle's vertices.
            draw(2 * std::mem::take(&mut self.owed));
        }
    }
}

/// One in every `stride` items of an array.
pub(crate) fn sampled<'a, T: 'a>(
    items: impl IntoIterator<Item = &'a T>,
    stride: usize,
) -> impl Iterator<Item = &'a T> {
    let mut leaps = Leaps::default();
    items.into_iter().step_by(stride).inspect(move |&item| leaps.to(item))
}
