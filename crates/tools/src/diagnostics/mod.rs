//! The diagnostics tools.
