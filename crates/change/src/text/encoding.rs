//! Carries edits of a text back into its file's own bytes.
//!
//! UTF-8 text is the file's bytes. UTF-16 is decoded to be searched, which loses broken pairs, so it is never
//! encoded again as a whole: only what an edit inserts is.

use std::ops::Range;

use bstr::ByteSlice;
use paddock_workspace::text::Encoding;

use super::Splice;

pub fn mark_length(encoding: Encoding) -> usize {
    match encoding {
        Encoding::Utf8 => 0,
        Encoding::Utf8WithBom => 3,
        Encoding::Utf16Le | Encoding::Utf16Be => 2,
    }
}

/// `None` for UTF-8, which needs no decoding.
pub fn decode(raw: &[u8], encoding: Encoding) -> Option<Vec<u8>> {
    (!encoding.is_utf8()).then(|| encoding_rs::UTF_8.decode(raw).0.into_owned().into_bytes())
}

/// The same splices as they apply to `raw`, of which `text` is the text.
pub fn in_file(splices: &[Splice], text: &[u8], raw: &[u8], encoding: Encoding) -> Vec<Splice> {
    let mut reached = (0, mark_length(encoding));
    let mut offset_of = |at: usize| {
        let passed = &text[reached.0..at];
        let width = if encoding.is_utf8() {
            passed.len()
        } else {
            2 * passed.chars().map(char::len_utf16).sum::<usize>()
        };
        // A broken end of the file is one character of any length.
        reached = (at, if at == text.len() { raw.len() } else { reached.1 + width });
        reached.1
    };
    let encode = |inserted: &[u8]| match encoding {
        Encoding::Utf8 | Encoding::Utf8WithBom => inserted.to_vec(),
        Encoding::Utf16Le => inserted.to_str_lossy().encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Encoding::Utf16Be => inserted.to_str_lossy().encode_utf16().flat_map(u16::to_be_bytes).collect(),
    };
    let in_file = |Splice { range: Range { start, end }, text }: &Splice| Splice {
        range: offset_of(*start)..offset_of(*end),
        text: encode(text),
    };
    splices.iter().map(in_file).collect()
}
