//! The caller's hold on work that may take a while.

/// Handed to long work, which asks it between steps. Both methods are cheap enough to call for every file.
pub trait Control: Sync {
    /// True once the call is cancelled or past its deadline.
    fn should_stop(&self) -> bool;

    /// Reports that `done` of `total` steps are behind us.
    fn progress(&self, _done: u64, _total: Option<u64>) {}
}

/// For work that nobody waits on.
pub struct Unattended;

impl Control for Unattended {
    fn should_stop(&self) -> bool {
        false
    }
}
