//! Cuts C and Go between their outermost declarations. Each piece can be parsed alone, and parsing is nearly all
//! that a search costs.
//!
//! Where conditional compilation leaves a bracket open, the rest of the text is one piece.

use std::ops::Range;

use bstr::ByteSlice;

use crate::language::Language;
use crate::tokens::first_line;

/// The pieces that hold one of `places`, which are in order.
pub fn holding(text: &[u8], language: Language, places: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let (mut pieces, mut end) = (Vec::new(), 0);
    for place in places {
        while end <= place {
            let start = end;
            end = piece_end(text, start, language == Language::Go);
            pieces.extend((place < end).then_some(start..end));
        }
    }
    pieces
}

/// A piece ends, outside all brackets and after a whole declaration, with a blank line or around a directive.
fn piece_end(text: &[u8], mut at: usize, is_go: bool) -> usize {
    let (mut depth, mut is_complete, mut is_in_directive) = (0_usize, true, false);
    while let Some(&byte) = text.get(at) {
        let rest = &text[at + 1..];
        at += 1;
        match (byte, rest.first()) {
            (b' ' | b'\t' | b'\r', _) => {}
            (b'/', Some(b'*')) => at += rest[1..].find("*/").map_or(rest.len(), |end| end + 3),
            (b'/', Some(b'/')) => at += first_line(rest).len(),
            (b'\\', Some(b'\r' | b'\n')) => at += first_line(rest).len() + 1,
            (b'"' | b'\'', _) => at += quoted_length(rest, byte),
            (b'`', _) if is_go => at += rest.find_byte(b'`').map_or(rest.len(), |end| end + 1),
            (b'\n', next) => {
                let is_break =
                    std::mem::take(&mut is_in_directive) || matches!(next, Some(b'\r' | b'\n' | b'#'));
                if is_break && depth == 0 && (is_complete || is_go) {
                    return at;
                }
            }
            (b'#', _) => is_in_directive = true,
            _ if is_in_directive => {}
            _ => {
                depth += usize::from(matches!(byte, b'(' | b'{'));
                depth = depth.saturating_sub(usize::from(matches!(byte, b')' | b'}')));
                is_complete = matches!(byte, b';' | b'}');
            }
        }
    }
    text.len()
}

/// Up to and including the closing quote, or else up to the end of the line.
fn quoted_length(text: &[u8], quote: u8) -> usize {
    let mut length = 0;
    loop {
        length += match text[length..] {
            [] | [b'\n', ..] => return length,
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', _, ..] => 2,
            [byte, ..] if byte == quote => return length + 1,
            _ => 1,
        };
    }
}
