//! The real binary, on real files, through a real connection. One test binary keeps the build short.
#![expect(clippy::disallowed_methods, reason = "tests lay out files and start the server")]

mod changes;
mod confirmation;
mod data;
mod git;
mod offers;
mod reading;
mod support;
mod symbols;
