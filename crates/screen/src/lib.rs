//! Finds secrets in text and replaces them with markers, and finds [`Signals`] of prompt injection.
//! Touches nothing outside its arguments.
//!
//! [`find_secrets`] makes one quick pass for *anchors*, such as `ghp_`, `://` or `pass`, and hands
//! each to a small check. Every anchor is judged alone, from nearby bytes and never from an earlier
//! verdict, and overlapping finds are merged at the end. That is what lets a caller screen a window
//! of a file (see [`CONTEXT_BYTES`]).

mod anchors;
mod assignment;
mod bytes;
mod link;
mod literal;
mod login;
mod name;
mod private_key;
mod redact;
mod rule;
mod scan;
mod signals;
mod syntax;
mod token;
mod value;

use std::ops::Range;

pub use redact::{markers, redact, redact_range};
pub use rule::Rule;
pub use scan::find_secrets;
pub use signals::{Signal, Signals};
pub use syntax::Syntax;

/// Whether a byte is redacted depends only on the text within this distance of it. A window with
/// this margin on each side, cut anywhere, gets the same verdicts inside as the whole text does.
pub const CONTEXT_BYTES: usize = 32 * 1024;

/// How far a secret extends from its start. The rest of [`CONTEXT_BYTES`] is room for the name
/// before a value and for short looks past either end.
const REACH: usize = CONTEXT_BYTES - 2 * 1024;

/// Changes whenever the rules may have, so that stored verdicts can be thrown away. It is a hash of
/// their source, which nobody can forget to raise. The signals are no part of it.
pub const RULES_VERSION: u32 = fnv1a(&[
    &CONTEXT_BYTES.to_le_bytes(),
    &REACH.to_le_bytes(),
    include_bytes!("anchors.rs"),
    include_bytes!("assignment.rs"),
    include_bytes!("bytes.rs"),
    include_bytes!("link.rs"),
    include_bytes!("literal.rs"),
    include_bytes!("login.rs"),
    include_bytes!("name.rs"),
    include_bytes!("private_key.rs"),
    include_bytes!("rule.rs"),
    include_bytes!("scan.rs"),
    include_bytes!("syntax.rs"),
    include_bytes!("token.rs"),
    include_bytes!("value.rs"),
]);

/// A secret's place in a text, without its name or quotes, and the rule that found it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub range: Range<usize>,
    pub rule: Rule,
}

const fn fnv1a(mut files: &[&[u8]]) -> u32 {
    let mut hash = 0x811c_9dc5_u32;
    while let [file, later_files @ ..] = files {
        let mut bytes = *file;
        while let [byte, later_bytes @ ..] = bytes {
            hash = (hash ^ *byte as u32).wrapping_mul(0x0100_0193);
            bytes = later_bytes;
        }
        files = later_files;
    }
    hash
}
