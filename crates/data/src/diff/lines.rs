//! Moves through text by lines without splitting it.

use memchr::{memchr_iter, memrchr_iter};

/// Slices of this size are compared whole, which is a `memcmp`.
const STRIDE: usize = 1024;

pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let strides = a.chunks_exact(STRIDE).zip(b.chunks_exact(STRIDE));
    let same = strides.take_while(|(a, b)| a == b).count() * STRIDE;
    same + a[same..].iter().zip(&b[same..]).take_while(|(a, b)| a == b).count()
}

pub fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    let strides = a.rchunks_exact(STRIDE).zip(b.rchunks_exact(STRIDE));
    let same = strides.take_while(|(a, b)| a == b).count() * STRIDE;
    let (a, b) = (&a[..a.len() - same], &b[..b.len() - same]);
    same + a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}

/// The start of the line that is `lines` above the one that holds `at`.
pub fn back(text: &[u8], at: usize, lines: usize) -> usize {
    memrchr_iter(b'\n', &text[..at]).nth(lines).map_or(0, |line_end| line_end + 1)
}

/// The place after `lines` more line ends, or the end of the text.
pub fn forward(text: &[u8], at: usize, lines: usize) -> usize {
    let Some(skipped) = lines.checked_sub(1) else { return at };
    memchr_iter(b'\n', &text[at..]).nth(skipped).map_or(text.len(), |line_end| at + line_end + 1)
}

/// A last line without a line end counts.
pub fn count(text: &[u8]) -> usize {
    memchr_iter(b'\n', text).count() + usize::from(text.last().is_some_and(|&last| last != b'\n'))
}

/// With their ends.
pub fn each(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || text.split_off(..forward(text, 0, 1)).filter(|line| !line.is_empty()))
}
