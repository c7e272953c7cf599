//! Tools that touch no file, network or hardware.

mod echo;
pub mod kv_store;
mod ping;

use std::sync::Arc;

use paddock_engine::Registry;

pub fn register(registry: &mut Registry) {
    let nothing = &Arc::new(());
    registry.add::<echo::Echo>(nothing);
    registry.add::<ping::Ping>(nothing);
}
