//! Words for a person. While a server runs, nothing else may reach standard output.
#![expect(clippy::disallowed_methods, reason = "this module is the gateway to standard output")]

use std::fmt::Display;
use std::io::{IsTerminal, Write};

/// A reader that has gone away, as `head` does, is no error.
pub fn print(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn tell(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

pub fn report_error(error: &anyhow::Error) {
    tell(format_args!("error: {error:#}"));
}

/// Whether a person, not a host, is at the other end of standard input.
pub fn is_attended() -> bool {
    std::io::stdin().is_terminal()
}
