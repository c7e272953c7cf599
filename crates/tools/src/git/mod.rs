//! Tools that ask git.
