//! Where one principal's calls of one [`Load`](crate::Load) take turns. A call waits only if it can expect its turn
//! in time to be of use.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::traffic::Gauge;

/// About this many of the latest calls make up the usual length of a turn.
const TURNS_REMEMBERED: u32 = 32;

pub(super) struct Lane {
    width: usize,
    turns: Arc<Semaphore>,
    waiting: Gauge,
    usual_turn: Mutex<Duration>,
}

/// The right to run one call, until it is dropped.
pub(super) struct Turn {
    lane: Arc<Lane>,
    began: Instant,
    _permit: OwnedSemaphorePermit,
}

impl Lane {
    /// `width` calls run at once.
    pub(super) fn new(width: usize) -> Arc<Self> {
        let (waiting, usual_turn) = Default::default();
        Arc::new(Self { width, turns: Semaphore::new(width).into(), waiting, usual_turn })
    }

    pub(super) fn free_turn(self: &Arc<Self>) -> Option<Turn> {
        Arc::clone(&self.turns).try_acquire_owned().ok().map(|permit| self.begin(permit))
    }

    /// Gives up at once if the calls ahead would take half of `time`, and else when all of it has passed.
    pub(super) async fn wait_for_turn(self: &Arc<Self>, time: Duration) -> Option<Turn> {
        let rounds = (time / 2).div_duration_f64(*self.usual_turn.lock());
        // A round may always wait, since only its turns can correct a length that has gone out of date.
        let _place = self.waiting.take(1, (rounds.max(1.0) * self.width as f64) as usize)?;
        let permit = tokio::time::timeout(time, Arc::clone(&self.turns).acquire_owned()).await.ok()?.ok()?;
        Some(self.begin(permit))
    }

    fn begin(self: &Arc<Self>, permit: OwnedSemaphorePermit) -> Turn {
        Turn { lane: Arc::clone(self), began: Instant::now(), _permit: permit }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let (length, mut usual) = (self.began.elapsed(), self.lane.usual_turn.lock());
        *usual = (*usual * (TURNS_REMEMBERED - 1) + length) / TURNS_REMEMBERED;
    }
}

/// What a client cannot arrange without waiting it out: a lane whose turns have been long.
#[cfg(test)]
mod tests {
    use std::task::{Context, Poll, Waker};

    use super::*;

    #[tokio::test]
    async fn only_the_calls_that_can_expect_a_turn_in_half_the_time_wait() {
        let (lane, hour) = (Lane::new(2), Duration::from_secs(3600));
        let _running = [lane.free_turn().unwrap(), lane.free_turn().unwrap()];
        for (usual_turn, expected) in [(Duration::ZERO, 20), (hour / 8, 8), (hour * 9, 2)] {
            *lane.usual_turn.lock() = usual_turn;
            let mut calls: Vec<_> = (0..20).map(|_| Box::pin(lane.wait_for_turn(hour))).collect();
            let polled =
                calls.iter_mut().map(|call| call.as_mut().poll(&mut Context::from_waker(Waker::noop())));
            assert_eq!(polled.filter(Poll::is_pending).count(), expected);
        }
    }
}
