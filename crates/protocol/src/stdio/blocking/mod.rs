//! The standard streams, whatever kind a host hands over.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

/// An unbuffered stream that waits until its descriptor is ready.
///
/// A host may hand over non-blocking pipes or sockets. That flag is shared with whoever else holds
/// them, so it is not ours to clear.
pub struct Blocking<F>(pub F);
