//! Values kept in memory, bounded by bytes, number and age. Callers that want the same missing key share one
//! computation.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use moka::policy::EvictionPolicy;
use paddock_core::{Control, Failure, Result};
use parking_lot::{Condvar, Mutex};
use schemars::JsonSchema;
use serde::Serialize;

use crate::pool::CANCELLATION_CHECK;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub bytes: usize,
    pub entries: usize,
    pub age: Duration,
}

/// Allocates nothing until it is used.
pub struct Cache<K, V> {
    bounds: Bounds,
    bytes_of: fn(&V) -> usize,
    values: OnceLock<moka::sync::Cache<K, V>>,
    /// The keys being computed, each with a place for the waiters' copy. The library can share a computation
    /// too, but its waiters cannot be cancelled, and they would inherit the cancellation of the first caller.
    flights: Mutex<HashMap<K, Arc<OnceLock<V>>>>,
    landed: Condvar,
    hits: AtomicU64,
    misses: AtomicU64,
    shared: AtomicU64,
}

#[derive(JsonSchema, Serialize)]
pub struct CacheStats {
    pub entries: u64,
    pub max_entries: usize,
    pub bytes: usize,
    pub max_bytes: usize,
    pub ttl_ms: u64,
    pub hits: u64,
    pub misses: u64,
    /// Callers that waited for another's computation.
    pub shared: u64,
}

/// A cache as the diagnostics see it, whatever it holds.
pub trait AnyCache: Send + Sync {
    fn stats(&self) -> CacheStats;

    /// Drops the values and zeroes the counts.
    fn reset(&self);
}

impl<K: Clone + Eq + Hash + Send + Sync + 'static, V: Clone + Send + Sync + 'static> Cache<K, V> {
    pub fn new(bounds: Bounds, bytes_of: fn(&V) -> usize) -> Self {
        let (values, flights, landed, hits, misses, shared) = Default::default();
        Self { bounds, bytes_of, values, flights, landed, hits, misses, shared }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        let value = self.values().get(key);
        if value.is_some() { &self.hits } else { &self.misses }.fetch_add(1, Relaxed);
        value
    }

    pub fn insert(&self, key: K, value: V) {
        self.values().insert(key, value);
        // The library would otherwise evict some time later.
        self.values().run_pending_tasks();
    }

    pub fn remove(&self, key: &K) {
        self.values().invalidate(key);
    }

    /// A failure is neither kept nor shared: one of the waiters computes in its turn.
    pub fn get_or_compute(
        &self,
        key: K,
        control: &dyn Control,
        compute: impl FnOnce() -> Result<V>,
    ) -> Result<V> {
        let mut flights = self.flights.lock();
        loop {
            if let Some(value) = self.values().get(&key) {
                self.hits.fetch_add(1, Relaxed);
                return Ok(value);
            }
            let Some(flight) = flights.get(&key).cloned() else { break };
            while flights.get(&key).is_some_and(|current| Arc::ptr_eq(current, &flight)) {
                if control.should_stop() {
                    return Err(Failure::stopped());
                }
                self.landed.wait_for(&mut flights, CANCELLATION_CHECK);
            }
            if let Some(value) = flight.get() {
                self.shared.fetch_add(1, Relaxed);
                return Ok(value.clone());
            }
        }
        let flight = Arc::<OnceLock<V>>::default();
        flights.insert(key.clone(), flight.clone());
        drop(flights);
        let _landing = Landing { cache: self, key: &key };
        self.misses.fetch_add(1, Relaxed);
        let value = compute()?;
        self.insert(key.clone(), flight.get_or_init(|| value.clone()).clone());
        Ok(value)
    }

    fn values(&self) -> &moka::sync::Cache<K, V> {
        self.values.get_or_init(|| {
            // The library has one bound. With a value weighing at least one entry's share, it holds both.
            let (Bounds { bytes, entries, age }, bytes_of) = (self.bounds, self.bytes_of);
            let share = bytes / (entries + 1) + 1;
            moka::sync::Cache::builder()
                .max_capacity(bytes as u64)
                .weigher(move |_, value| bytes_of(value).max(share).try_into().unwrap_or(u32::MAX))
                .eviction_policy(EvictionPolicy::lru())
                .time_to_live(age)
                .build()
        })
    }
}

impl<K: Clone + Eq + Hash + Send + Sync + 'static, V: Clone + Send + Sync + 'static> AnyCache
    for Cache<K, V>
{
    fn stats(&self) -> CacheStats {
        let sizes = self.values().iter().map(|(_, value)| (self.bytes_of)(&value));
        let (entries, bytes) = sizes.fold((0, 0), |(entries, bytes), size| (entries + 1, bytes + size));
        CacheStats {
            entries,
            max_entries: self.bounds.entries,
            bytes,
            max_bytes: self.bounds.bytes,
            ttl_ms: self.bounds.age.as_millis() as u64,
            hits: self.hits.load(Relaxed),
            misses: self.misses.load(Relaxed),
            shared: self.shared.load(Relaxed),
        }
    }

    fn reset(&self) {
        self.values().iter().for_each(|(key, _)| self.remove(&key));
        self.values().run_pending_tasks();
        [&self.hits, &self.misses, &self.shared].iter().for_each(|count| count.store(0, Relaxed));
    }
}

/// Ends a flight, even when its computation panics.
struct Landing<'a, K: Eq + Hash, V> {
    cache: &'a Cache<K, V>,
    key: &'a K,
}

impl<K: Eq + Hash, V> Drop for Landing<'_, K, V> {
    fn drop(&mut self) {
        self.cache.flights.lock().remove(self.key);
        self.cache.landed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use paddock_core::Unattended;

    use super::*;

    const BOUNDS: Bounds = Bounds { bytes: 1000, entries: 10, age: Duration::from_secs(3600) };

    /// Counts the times that it is asked, which is how a test knows that its caller is waiting.
    #[derive(Default)]
    struct Waiter(AtomicU64);

    impl Control for Waiter {
        fn should_stop(&self) -> bool {
            self.0.fetch_add(1, Relaxed);
            false
        }
    }

    #[test]
    fn a_hundred_callers_share_one_computation_even_when_the_first_two_attempts_go_wrong() {
        let (cache, attempts) = (Cache::<u8, usize>::new(BOUNDS, |size| *size), AtomicU64::new(0));
        let waiters: Vec<_> = (0..102).map(|_| Waiter::default()).collect();
        let compute = || match attempts.fetch_add(1, Relaxed) {
            0 => {
                while waiters.iter().filter(|waiter| waiter.0.load(Relaxed) > 0).count() < 101 {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Err(Failure::stopped())
            }
            1 => std::panic::resume_unwind(Box::new(())),
            _ => Ok(7),
        };
        let answers = std::thread::scope(|scope| {
            let call = |waiter| cache.get_or_compute(1, waiter, compute);
            let callers: Vec<_> = waiters.iter().map(|waiter| scope.spawn(move || call(waiter))).collect();
            callers.into_iter().filter_map(|caller| caller.join().ok()?.ok()).collect::<Vec<_>>()
        });
        assert_eq!((answers, attempts.into_inner()), (vec![7; 100], 3));
    }

    #[test]
    fn a_waiter_can_leave() {
        struct Stopped;
        impl Control for Stopped {
            fn should_stop(&self) -> bool {
                true
            }
        }
        let cache = Cache::<u8, usize>::new(BOUNDS, |size| *size);
        let wait_for_itself = || Ok(cache.get_or_compute(1, &Stopped, || Ok(1)).map_or(2, |_| 3));
        assert_eq!(cache.get_or_compute(1, &Unattended, wait_for_itself), Ok(2));
    }

    #[test]
    fn it_is_bounded_by_number_bytes_and_age() {
        for (size, entries) in [(1, 10), (300, 3), (1001, 0)] {
            let cache = Cache::<u8, usize>::new(BOUNDS, |size| *size);
            (0..50).for_each(|key| cache.insert(key, size));
            assert_eq!((cache.stats().entries, cache.get(&49).is_some()), (entries, entries > 0));
        }
        let cache = Cache::<u8, usize>::new(Bounds { age: Duration::from_millis(1), ..BOUNDS }, |size| *size);
        cache.insert(1, 1);
        std::thread::sleep(Duration::from_millis(5));
        assert_eq!(cache.get(&1), None);
    }
}
