//! The diagnostics, admin and benchmark toolsets: tools about the server itself.

mod cache_stats;
mod count_primes;
mod reset_cache;
mod reset_metrics;
mod server_metrics;
mod system_stats;
mod worker_pool_stats;

use std::sync::Arc;

use paddock_engine::cache::{Bounds, Cache};
use paddock_engine::pool::Pool;
use paddock_engine::{Effect, Registry};

const RESETS: Effect = Effect { read_only: false, destructive: true, ..Effect::READS };

pub fn register(registry: &mut Registry, pool: &Arc<Pool>, results: Bounds) {
    let metrics = &registry.metrics();
    let counts = Arc::new(Cache::new(results, |_| size_of::<(u64, u64)>()));
    metrics.add_cache("results", counts.clone());
    registry.add::<server_metrics::ServerMetrics>(metrics);
    registry.add::<system_stats::SystemStats>(&Arc::new(()));
    registry.add::<cache_stats::CacheStats>(metrics);
    registry.add::<worker_pool_stats::WorkerPoolStats>(pool);
    registry.add::<reset_cache::ResetCache>(metrics);
    registry.add::<reset_metrics::ResetMetrics>(metrics);
    registry.add::<count_primes::CountPrimes>(&Arc::new(count_primes::Probe { pool: pool.clone(), counts }));
}
