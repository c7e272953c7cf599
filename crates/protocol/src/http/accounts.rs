//! Each principal's part of the server: its sessions, its calls under way and its turns on the threads.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;

use super::lane::Lane;
use super::sessions::Sessions;
use super::traffic::{Gauge, Held};
use crate::{Load, MAX_RUNNING_CALLS};

/// The most calls to heavy tools that one principal runs at once. More would finish no sooner, and would take
/// memory and the other principals' share of the cores.
pub const MAX_HEAVY_CALLS: usize = 4;

#[derive(Default)]
pub(super) struct Accounts(RwLock<HashMap<String, Arc<Account>>>);

pub(super) struct Account {
    pub(super) sessions: Sessions,
    quick: Arc<Lane>,
    heavy: Arc<Lane>,
    slow: Arc<Lane>,
    calls: Gauge,
}

/// Counts calls as under way.
pub(super) struct Places {
    _of_principal: Held,
    _of_server: Held,
}

impl Accounts {
    pub(super) fn of(&self, principal: &str) -> Arc<Account> {
        let known = self.0.read().get(principal).cloned();
        known.unwrap_or_else(|| {
            let [quick, heavy, slow] = [MAX_RUNNING_CALLS, MAX_HEAVY_CALLS, MAX_RUNNING_CALLS].map(Lane::new);
            let account =
                Account { sessions: Sessions::default(), quick, heavy, slow, calls: Gauge::default() };
            Arc::clone(self.0.write().entry(principal.to_owned()).or_insert(account.into()))
        })
    }

    pub(super) fn each(&self, act: impl Fn(&Account)) {
        self.0.read().values().for_each(|account| act(account));
    }

    /// Ends the sessions that have been idle for `lifetime`, and forgets the principals that hold nothing.
    pub(super) fn sweep(&self, lifetime: Duration) {
        self.each(|account| account.sessions.end_idle(lifetime));
        self.0.write().retain(|_, account| {
            Arc::strong_count(account) > 1 || account.calls.get() > 0 || !account.sessions.is_empty()
        });
    }
}

impl Account {
    /// A call waits behind its principal's own of the same load, and no others.
    pub(super) fn lane(&self, load: Load) -> &Arc<Lane> {
        match load {
            Load::Instant | Load::Quick => &self.quick,
            Load::Heavy => &self.heavy,
            Load::Slow => &self.slow,
        }
    }

    /// The last eighth of the server's places is for principals that hold few, so one cannot shut out the rest.
    pub(super) fn take_places(&self, calls: usize, of_server: &Gauge, most: usize) -> Option<Places> {
        let (of_principal, kept) = (self.calls.take(calls, most)?, most / 8);
        let most = if self.calls.get() > kept { most - kept } else { most };
        Some(Places { _of_principal: of_principal, _of_server: of_server.take(calls, most)? })
    }
}
