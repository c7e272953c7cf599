//! The process's one handle on the store, and the tool that is handed it.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use paddock_engine::Registry;
use paddock_store::Store;
use paddock_tools::read::Files;

use crate::settings::Configuration;

/// Every caller shares the same connections. Nothing is opened until the store is first used.
pub fn handle(configuration: &Configuration) -> Result<Store> {
    static STORE: OnceLock<Store> = OnceLock::new();
    let store = Store::new(&configuration.settings.store, &configuration.folders.state)?;
    Ok(STORE.get_or_init(|| store).clone())
}

pub fn register(registry: &mut Registry, _files: &Arc<Files>, configuration: &Configuration) -> Result<()> {
    paddock_tools::utility::kv_store::register(registry, &handle(configuration)?);
    Ok(())
}
