import type { Toolset } from "./case.ts";

export const admin: Toolset = {
  profile: "admin",
  cases: [
    { name: "server_metrics", arguments: {}, text: /^\d+ calls?, \d+ errors?/ },
    { name: "system_stats", arguments: {}, text: /\d+ cores?/ },
    { name: "cache_stats", arguments: {}, text: /^\d+ caches?/ },
    { name: "worker_pool_stats", arguments: {}, text: /workers busy/ },
    { name: "reset_cache", arguments: {}, text: /^dropped \d+/ },
    { name: "reset_metrics", arguments: {}, text: /^dropped the record/ },
  ],
};

export const benchmark: Toolset = {
  profile: "benchmark",
  cases: [{ name: "count_primes", arguments: { limit: 100 }, text: /^25 primes/ }],
};
