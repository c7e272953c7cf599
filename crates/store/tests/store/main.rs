//! The store through its public surface. The shared store is tested too when `PADDOCK_TEST_VALKEY` names a
//! `valkey-server` or `redis-server` binary.
#![expect(clippy::disallowed_methods, reason = "tests set up real files and servers")]

mod contract;
mod embedded;
mod shared;
mod valkey;
