//! Works through a queue in order, on more cores only once the job has shown itself to be worth them.

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// About what it costs to wake a thread and wait for it.
const ALONE_FOR: Duration = Duration::from_micros(120);

pub fn core_count() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    *CORES
}

/// A query takes only helpers that are idle, so it never waits behind another's long scan.
struct Helpers {
    pool: Option<ThreadPool>,
    idle: AtomicUsize,
}

static HELPERS: LazyLock<Helpers> = LazyLock::new(|| {
    let count = core_count() - 1;
    let pool =
        ThreadPoolBuilder::new().num_threads(count.max(1)).thread_name(|_| "search".into()).build().ok();
    Helpers { pool, idle: AtomicUsize::new(count) }
});

struct Borrowed(usize);

impl Drop for Borrowed {
    fn drop(&mut self) {
        HELPERS.idle.fetch_add(self.0, Relaxed);
    }
}

/// Gives each item to `work` until the items end or `is_enough`. Items are claimed in order and a claimed item
/// is always finished, so the results are those of a prefix of the queue.
pub fn map_in_order<Item: Send, State: Default, Output: Send>(
    items: impl Iterator<Item = Item> + Send,
    is_enough: impl Fn() -> bool + Sync,
    work: impl Fn(&mut State, Item) -> Option<Output> + Sync,
) -> Vec<Output> {
    let queue = Mutex::new(items.enumerate().fuse());
    let outputs = Mutex::new(Vec::new());
    // Returns whether it stopped with work left.
    let drain = |state: &mut State, until: Option<Instant>| {
        let (mut claimed, mut done, mut position) = (Vec::new(), Vec::new(), 0);
        let is_paused = loop {
            if is_enough() {
                break false;
            }
            if until.is_some_and(|until| Instant::now() > until) {
                break true;
            }
            // Small claims while a page may fill at any moment; larger ones keep a long job off the lock.
            claimed.extend(queue.lock().by_ref().take((position / 64).clamp(1, 16)));
            let Some((last, _)) = claimed.last() else { break false };
            position = *last;
            done.extend(claimed.drain(..).filter_map(|(index, item)| Some((index, work(state, item)?))));
        };
        outputs.lock().append(&mut done);
        is_paused
    };
    let mut state = State::default();
    if drain(&mut state, Some(Instant::now() + ALONE_FOR)) {
        let helpers = Borrowed(HELPERS.idle.swap(0, Relaxed));
        match &HELPERS.pool {
            Some(pool) if helpers.0 > 0 => pool.in_place_scope(|scope| {
                (0..helpers.0).for_each(|_| scope.spawn(|_| _ = drain(&mut State::default(), None)));
                drain(&mut state, None)
            }),
            _ => drain(&mut state, None),
        };
    }
    let mut outputs = outputs.into_inner();
    outputs.sort_by_key(|(index, _)| *index);
    outputs.into_iter().map(|(_, output)| output).collect()
}
