//! Works on a module's functions on a few threads, which all end before the compilation does.

use std::cmp::Reverse;
use std::sync::Mutex;
use std::thread;

use once_cell::sync::Lazy;

use crate::module::DUMPS;

const MOST_THREADS: usize = 4;
/// A thread is worth starting for about this many operations.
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
    let worker = || {
        let mut scratch = scratch();
        let taken = std::iter::from_fn(|| queue.lock().ok()?.next());
        taken
            .map(|(index, job)| (index, work(&mut scratch, job)))
            .collect::<Vec<_>>()
    };

    let helpers = match other_work / SIZE_FOR_A_THREAD {
        wanted if wanted == 0 || *DUMPS => 0,
        wanted => wanted.min(CORES.min(MOST_THREADS) - 1),
    };
    let mut results = thread::scope(|scope| {
        // If a thread cannot start, the others do its share.
        let start = |_| thread::Builder::new().spawn_scoped(scope, worker).ok();
        let threads: Vec<_> = (0..helpers).filter_map(start).collect();
        let mut results = worker();
        for thread in threads {
            results.extend(
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        results
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
