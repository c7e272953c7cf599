//! Calls a second for the local caller, with a burst of one second's worth.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use paddock_core::{Code, Control, Result};

pub struct RateLimit(DefaultDirectRateLimiter);

impl RateLimit {
    pub fn new(per_second: NonZeroU32) -> Self {
        Self(RateLimiter::direct(Quota::per_second(per_second)))
    }

    /// A local client is slowed down, since it has nowhere else to go.
    pub fn wait_for_turn(&self, client: &dyn Control) -> Result<()> {
        while let Err(refusal) = self.0.check() {
            if client.should_stop() {
                return Err(
                    Code::RateLimited.because("too many calls at once. Wait a moment and call again.")
                );
            }
            std::thread::sleep(refusal.wait_time_from(self.0.clock().now()).min(Duration::from_millis(50)));
        }
        Ok(())
    }
}
