//! Runs the largest jobs first, as many at once as memory allows.

use super::lock;
use std::sync::{Condvar, Mutex, PoisonError};

/// Decides what starts next. It knows no thread or file.
struct Queue<T> {
    /// With their bytes, smallest first.
    waiting: Vec<(u64, T)>,
    free_bytes: u64,
}

impl<T> Queue<T> {
    fn new(mut waiting: Vec<(u64, T)>, budget: u64) -> Self {
        waiting.sort_by_key(|job| std::cmp::Reverse(job.0));
        waiting.reverse();
        Self { waiting, free_bytes: budget }
    }

    /// Takes the largest job that fits now.
    fn start(&mut self) -> Option<(u64, T)> {
        let fitting = self.waiting.partition_point(|job| job.0 <= self.free_bytes);
        let job = self.waiting.remove(fitting.checked_sub(1)?);
        self.free_bytes -= job.0;
        Some(job)
    }

    fn finish(&mut self, bytes: u64) {
        self.free_bytes += bytes;
    }
}

/// Runs `work` for every job, on at most `lanes` threads. No job may need more than `budget`.
pub(super) fn run<T: Send, R: Send>(
    jobs: Vec<(u64, T)>,
    budget: u64,
    lanes: usize,
    work: impl Fn(u64, T) -> R + Sync,
) -> Vec<R> {
    let lanes = lanes.min(jobs.len());
    let shared = Shared { queue: Mutex::new(Queue::new(jobs, budget)), freed: Condvar::new() };
    let results = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..lanes {
            scope.spawn(|| {
                while let Some((bytes, job)) = shared.next() {
                    let _reserved = Reservation { shared: &shared, bytes };
                    let result = work(bytes, job);
                    lock(&results).push(result);
                }
            });
        }
    });
    results.into_inner().unwrap_or_else(PoisonError::into_inner)
}

struct Shared<T> {
    queue: Mutex<Queue<T>>,
    freed: Condvar,
}

impl<T> Shared<T> {
    fn next(&self) -> Option<(u64, T)> {
        let mut queue = lock(&self.queue);
        while !queue.waiting.is_empty() {
            if let Some(job) = queue.start() {
                return Some(job);
            }
            queue = self.freed.wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }
}

/// Gives a job's memory back even if the job panics, so that no other waits for ever.
struct Reservation<'a, T> {
    shared: &'a Shared<T>,
    bytes: u64,
}

impl<T> Drop for Reservation<'_, T> {
    fn drop(&mut self) {
        lock(&self.shared.queue).finish(self.bytes);
        self.shared.freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    #[test]
    fn the_largest_job_that_fits_starts_first() {
        let mut queue = Queue::new(vec![(1, 'a'), (7, 'b'), (6, 'c'), (1, 'd'), (2, 'e')], 10);
        let started: String = std::iter::from_fn(|| queue.start()).map(|job| job.1).collect();
        assert_eq!(started, "bea");
        queue.finish(7);
        assert_eq!(queue.start(), Some((6, 'c')));
    }

    #[test]
    fn every_job_runs_once_and_the_budget_holds() {
        let jobs = (0..500).map(|job| (1 + job * 37 % 100, job)).collect();
        let in_flight = AtomicU64::new(0);
        let mut done = run(jobs, 100, 8, |bytes, job| {
            assert!(in_flight.fetch_add(bytes, SeqCst) + bytes <= 100);
            std::thread::yield_now();
            in_flight.fetch_sub(bytes, SeqCst);
            job
        });
        done.sort();
        assert_eq!(done, Vec::from_iter(0..500));
    }

    #[test]
    fn small_jobs_fill_every_lane() {
        let all_running = Barrier::new(4);
        let leaders = run(vec![(1, ()); 8], 4, 4, |_, ()| all_running.wait().is_leader());
        assert_eq!(leaders.iter().filter(|&&leads| leads).count(), 2);
    }
}
