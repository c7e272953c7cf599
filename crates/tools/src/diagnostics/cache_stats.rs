use std::fmt::Write;

use paddock_core::{Result, byte_size, counted};
use paddock_engine::cache;
use paddock_engine::metrics::Metrics;
use paddock_engine::{Call, Effect, Render, Rendered, Tool, Toolset};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct CacheStats;

#[derive(Deserialize, JsonSchema)]
pub struct Input {}

#[derive(JsonSchema, Serialize)]
pub struct Output {
    caches: Vec<Named>,
}

#[derive(JsonSchema, Serialize)]
struct Named {
    name: &'static str,
    #[serde(flatten)]
    stats: cache::CacheStats,
}

impl Tool for CacheStats {
    const NAME: &'static str = "cache_stats";
    const DESCRIPTION: &'static str = "Gives each in-memory cache's size, bounds, hits and misses.";
    const TOOLSET: Toolset = Toolset::Diagnostics;
    const EFFECT: Effect = Effect::READS;
    type Needs = Metrics;
    type Input = Input;
    type Output = Output;

    fn run(metrics: &Metrics, _input: Input, _call: &Call) -> Result<Output> {
        Ok(Output {
            caches: metrics
                .caches()
                .iter()
                .map(|(name, cache)| Named { name, stats: cache.stats() })
                .collect(),
        })
    }
}

impl Render for Output {
    fn render(self) -> Rendered {
        let mut body = String::new();
        for Named { name, stats } in &self.caches {
            let cache::CacheStats { entries, max_entries, ttl_ms, hits, misses, shared, .. } = stats;
            let (bytes, max_bytes) = (byte_size(stats.bytes as u64), byte_size(stats.max_bytes as u64));
            _ = writeln!(
                body,
                "{name}: {entries} of {max_entries} entries, {bytes} of {max_bytes}, kept {ttl_ms} ms; \
                 hits {hits}, misses {misses}, shared {shared}"
            );
        }
        Rendered::summary(counted(self.caches.len(), "cache")).trusted(body)
    }
}
