//! kv_store
