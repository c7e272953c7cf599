//! Tools that move, copy and delete.
