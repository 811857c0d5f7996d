//! Reads for a thread that cannot wait, and asks again until the bytes have come.

use super::source::cannot_wait;
use super::{Reply, lock};
use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A caller that starts again reads the same ranges again: at most all the bands of a file.
const KEPT_READS: usize = 2 * vgeo_format::MAX_BANDS;

type Answer = Arc<OnceLock<io::Result<Vec<u8>>>>;

/// The last reads of one source, oldest first.
#[derive(Default)]
pub(super) struct PolledReads(std::sync::Mutex<VecDeque<(Range<u64>, Answer)>>);

impl PolledReads {
    /// Calls `request` unless the range has been asked for. A failure is returned once.
    pub fn read(&self, range: Range<u64>, request: impl FnOnce(Reply)) -> io::Result<Vec<u8>> {
        let known = lock(&self.0).iter().find(|read| read.0 == range).map(|read| read.1.clone());
        let answer = known.unwrap_or_else(|| {
            let answer = Answer::default();
            let filled = answer.clone();
            request(Reply::new(move |bytes| drop(filled.set(bytes))));
            let mut reads = lock(&self.0);
            if reads.len() == KEPT_READS {
                reads.pop_front();
            }
            reads.push_back((range.clone(), answer.clone()));
            answer
        });
        answer.get().ok_or_else(cannot_wait)?.as_ref().cloned().map_err(|error| {
            lock(&self.0).retain(|read| read.0 != range);
            io::Error::new(error.kind(), error.to_string())
        })
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_requested_once_and_again_only_after_a_failure() {
        let (reads, mut replies) = (PolledReads::default(), Vec::new());
        let read = |replies: &mut Vec<Reply>| {
            reads.read(3..5, |reply| replies.push(reply)).map_err(|error| error.kind())
        };
        for answer in [Err(io::ErrorKind::TimedOut), Ok(vec![7, 8])] {
            for _ in 0..2 {
                assert_eq!(read(&mut replies), Err(io::ErrorKind::WouldBlock));
            }
            replies.pop().unwrap().send(answer.clone().map_err(Into::into));
            assert_eq!(read(&mut replies), answer);
        }
        assert_eq!((read(&mut replies), replies.len()), (Ok(vec![7, 8]), 0));
    }
}
