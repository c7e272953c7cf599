//! Tools that change files' text.
