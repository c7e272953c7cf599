//! Outlines, definitions and references.
//!
//! No project is ever parsed as a whole. The search index names the files that may hold a name, `plausible`
//! looks at the words around each occurrence, and only a file that may define it gets an `outline`: from its
//! `syntax` tree where there is a grammar, and from `patterns` where there is none or it fails. Where a
//! language allows, only the `pieces` of the file that hold the name are parsed.

mod finder;
mod headings;
mod language;
mod name;
mod outline;
mod patterns;
mod pieces;
mod plausible;
mod reading;
mod recent;
mod source;
mod symbol;
mod syntax;
mod tokens;

pub use finder::{FileSymbols, Found, Query, Symbols};
pub use name::Name;
pub use symbol::{Kind, Method, Symbol};
