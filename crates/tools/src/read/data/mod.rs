//! Read tools that interpret files.

pub fn register(_registry: &mut paddock_engine::Registry, _files: &std::sync::Arc<super::Files>) {}
