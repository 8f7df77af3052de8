//! Works on a module's functions on a few threads.

use std::cmp::Reverse;
use std::sync::Mutex;
use std::thread;

use once_cell::sync::Lazy;

use crate::module::DUMPS;
use crate::threads::{lock, run_with_helpers};

const MOST_THREADS: usize = 4;
/// A thread is worth waking for about this many operations.
const SIZE_FOR_A_THREAD: usize = 300;

static CORES: Lazy<usize> = Lazy::new(|| thread::available_parallelism().map_or(1, usize::from));

/// The results of `work` on each of `jobs`, in their order. Each thread has a `scratch` of its own.
pub fn map<J: Send, S, T: Send>(
    jobs: impl IntoIterator<Item = J>,
    size: impl Fn(&J) -> usize,
    scratch: fn() -> S,
    work: impl Fn(&mut S, J) -> T + Sync,
) -> Vec<T> {
    let mut queue: Vec<_> = jobs.into_iter().enumerate().collect();
    queue.sort_by_key(|(_, job)| Reverse(size(job)));
    let other_work: usize = queue.iter().skip(1).map(|(_, job)| size(job)).sum();
    let queue = Mutex::new(queue.into_iter());
    let results = Mutex::new(Vec::new());
    let worker = || {
        let mut made = None;
        for (index, job) in std::iter::from_fn(|| lock(&queue).next()) {
            let result = work(made.get_or_insert_with(scratch), job);
            lock(&results).push((index, result));
        }
    };
    match (other_work / SIZE_FOR_A_THREAD).min(CORES.min(MOST_THREADS) - 1) {
        helpers if helpers == 0 || *DUMPS => worker(),
        helpers => run_with_helpers(1 + helpers, &worker),
    }
    let mut results = std::mem::take(&mut *lock(&results));
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
