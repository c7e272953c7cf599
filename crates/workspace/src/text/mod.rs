//! Files as text, streamed in flat memory.
//!
//! Text is a file's own bytes after its byte-order mark, stray bytes included; only UTF-16 is converted.
//! It is decoded, lossily, when a piece of it is redacted for display. A column counts characters from 1.

mod excerpt;
mod pages;
mod reader;
mod survey;

use bstr::ByteSlice;

pub use self::excerpt::{Excerpt, Position, Span, read_excerpt};
pub use self::pages::Pages;
pub use self::reader::{Encoding, TextReader, Window};
pub use self::survey::{LARGEST_SURVEYED, LineEnds, Survey, holds_secret};

pub fn count_newlines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

pub fn count_characters(text: &[u8]) -> u64 {
    (if text.is_ascii() { text.len() } else { text.chars().count() }) as u64
}

/// The nearest place at or before `at` that is not inside a character.
pub fn character_start(text: &[u8], at: usize) -> usize {
    let is_start = |at: &usize| text.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
    (at.saturating_sub(3)..=at).rev().find(is_start).unwrap_or(at)
}

/// A line without its `\n` or `\r\n`.
pub fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}
