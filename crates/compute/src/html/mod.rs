//! HTML as Markdown, and what a page says about itself.
//!
//! The page is read as a stream of tokens, with no tree. Building one is quadratic, in time or in memory, on
//! deep or misnested tags; this is linear on any input. Nothing is guessed to be boilerplate, so all of a page's
//! text is kept, wherever it sits.

mod markdown;
mod metadata;
mod table;
mod tokens;
mod writer;

pub use self::markdown::to_markdown;
pub use self::metadata::{Metadata, declared_charset, metadata};
