//! Shares the files of a large change among the cores.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// Fewer files than this are done before a thread has started.
const FILES_WORTH_A_THREAD: usize = 12;
/// More would only queue for the same folders' locks.
const MOST_THREADS: usize = 4;

/// `work` for each index below `count`, or the error of the lowest that fails. The threads are its own, since a
/// shared pool may be busy with a long walk while the roots are locked.
pub fn map<T: Send, E: Send>(count: usize, work: impl Fn(usize) -> Result<T, E> + Sync) -> Result<Vec<T>, E> {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    let threads = match count / FILES_WORTH_A_THREAD {
        0 | 1 => return (0..count).map(work).collect(),
        wanted => wanted.min(*CORES).min(MOST_THREADS),
    };
    let next = AtomicUsize::new(0);
    let drain = || {
        let claimed = std::iter::from_fn(|| Some(next.fetch_add(1, Relaxed)).filter(|index| *index < count));
        claimed
            .map(|index| (index, work(index).inspect_err(|_| next.store(count, Relaxed))))
            .collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, drain).ok()).collect();
        let mut results = drain();
        results.extend(
            helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))),
        );
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
