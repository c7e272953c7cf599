//! tokens and kv_store
