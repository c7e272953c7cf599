//! Reads a file as a series of windows, each with enough text around it to find its secrets.

use std::io;
use std::ops::Range;

use bstr::ByteSlice;
use paddock_screen::{CONTEXT_BYTES, Secret, Syntax, find_secrets};

use super::character_start;
use crate::file::OpenFile;

/// Most source files fit, and little is wasted on a binary one.
const FIRST_READ: usize = 64 << 10;
/// Small enough to stay in the processor's cache.
const LATER_READ: usize = 256 << 10;
/// A longer line is handed over in pieces.
const LONGEST_WHOLE_LINE: usize = 16 << 20;
const SNIFFED: usize = 8 << 10;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Utf8WithBom => "utf-8 with BOM",
            Self::Utf16Le => "utf-16le",
            Self::Utf16Be => "utf-16be",
        }
    }

    /// Whether offsets in the text are offsets in the file.
    pub fn is_utf8(self) -> bool {
        matches!(self, Self::Utf8 | Self::Utf8WithBom)
    }
}

/// Whole lines of a file, and at least [`CONTEXT_BYTES`] to either side where the file has them.
pub struct Window<'a> {
    pub text: &'a [u8],
    /// The part of `text` that this window is for. The bodies of a file's windows tile it.
    pub body: Range<usize>,
    /// Where `text` starts in a UTF-8 file.
    pub offset: u64,
    /// The body ends in the middle of a very long line.
    pub ends_mid_line: bool,
}

impl Window<'_> {
    pub fn body(&self) -> &[u8] {
        &self.text[self.body.clone()]
    }

    /// The secrets that touch `range`, as positions in `text`.
    pub fn secrets(&self, range: Range<usize>, syntax: Syntax) -> Vec<Secret> {
        let start = range.start.saturating_sub(CONTEXT_BYTES);
        let mut secrets =
            find_secrets(&self.text[start..self.text.len().min(range.end + CONTEXT_BYTES)], syntax);
        secrets.retain_mut(|secret| {
            secret.range = secret.range.start + start..secret.range.end + start;
            secret.range.start < range.end && range.start < secret.range.end
        });
        secrets
    }
}

pub struct TextReader<'a> {
    file: &'a OpenFile,
    /// Lent, so that a search of many files allocates once. Its length is its capacity.
    buffer: &'a mut Vec<u8>,
    encoding: Encoding,
    utf16: Option<encoding_rs::Decoder>,
    /// `buffer[start..end]` is text, and the next body begins at `next`.
    start: usize,
    next: usize,
    end: usize,
    /// Where `buffer` starts in a UTF-8 file.
    offset: u64,
    read_to: u64,
    is_exhausted: bool,
}

impl<'a> TextReader<'a> {
    /// `None` for a binary file.
    pub fn new(file: &'a OpenFile, buffer: &'a mut Vec<u8>) -> io::Result<Option<Self>> {
        let (encoding, utf16) = (Encoding::Utf8, None);
        let mut reader = Self {
            file,
            buffer,
            encoding,
            utf16,
            start: 0,
            next: 0,
            end: 0,
            offset: 0,
            read_to: 0,
            is_exhausted: false,
        };
        reader.fill(FIRST_READ)?;
        match encoding_rs::Encoding::for_bom(&reader.buffer[..reader.end]) {
            Some((marked, length)) if marked == encoding_rs::UTF_8 => {
                (reader.encoding, reader.start, reader.next) = (Encoding::Utf8WithBom, length, length);
            }
            Some((marked, _)) => {
                reader.encoding =
                    if marked == encoding_rs::UTF_16LE { Encoding::Utf16Le } else { Encoding::Utf16Be };
                (reader.utf16, reader.end, reader.read_to) = (Some(marked.new_decoder()), 0, 0);
                reader.fill(FIRST_READ)?;
            }
            None => {}
        }
        Ok((!looks_binary(&reader.buffer[..reader.end.min(SNIFFED)])).then_some(reader))
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Starts again from the top, with no second read of a file that is all in the buffer.
    pub(super) fn rewound(self) -> io::Result<Option<Self>> {
        if self.is_exhausted && self.offset == 0 {
            return Ok(Some(Self { next: self.start, ..self }));
        }
        Self::new(self.file, self.buffer)
    }

    /// Makes the first body begin at `offset`, the start of a line in a UTF-8 file.
    pub(super) fn skip_to(&mut self, offset: u64) -> io::Result<()> {
        if offset > self.end as u64 {
            self.offset = offset.saturating_sub(CONTEXT_BYTES as u64);
            (self.start, self.end, self.read_to) = (0, 0, self.offset);
            self.fill(LATER_READ)?;
        }
        self.next = ((offset - self.offset) as usize).clamp(self.start, self.end);
        Ok(())
    }

    pub fn next_window(&mut self) -> io::Result<Option<Window<'_>>> {
        let mut searched = 0;
        let (body_end, ends_mid_line) = loop {
            if self.is_exhausted {
                break (self.end, false);
            }
            let usable = &self.buffer[self.next..self.end.saturating_sub(CONTEXT_BYTES).max(self.next)];
            // The first read is only a look, so go on unless a full read's worth is at hand.
            if usable.len() >= FIRST_READ {
                if let Some(newline) = usable[searched..].rfind_byte(b'\n') {
                    break (self.next + searched + newline + 1, false);
                }
                if usable.len() >= LONGEST_WHOLE_LINE {
                    break (character_start(self.buffer, self.next + usable.len()), true);
                }
                searched = usable.len();
            }
            self.discard_what_is_behind();
            self.fill(LATER_READ)?;
        };
        let body = self.next - self.start..body_end - self.start;
        self.next = body_end;
        let text = &self.buffer[self.start..self.end];
        Ok((!body.is_empty()).then_some(Window {
            text,
            body,
            offset: self.offset + self.start as u64,
            ends_mid_line,
        }))
    }

    fn discard_what_is_behind(&mut self) {
        let keep_from = self.next.saturating_sub(CONTEXT_BYTES);
        if keep_from > self.start {
            self.buffer.copy_within(keep_from..self.end, 0);
            (self.start, self.next, self.end) = (0, self.next - keep_from, self.end - keep_from);
            self.offset += keep_from as u64;
        }
    }

    fn fill(&mut self, most: usize) -> io::Result<()> {
        let wanted = self.file.stamp().size.saturating_sub(self.read_to).min(most as u64) as usize;
        // UTF-16 grows by at most half, and is read in behind the room for its conversion.
        let room = if self.utf16.is_some() { 2 * wanted + 16 } else { 0 };
        if self.buffer.len() < self.end + room + wanted {
            self.buffer.resize(self.end + room + wanted, 0);
        }
        let (converted, raw) = self.buffer[self.end..self.end + room + wanted].split_at_mut(room);
        let count = self.file.read_at(raw, self.read_to)?;
        self.read_to += count as u64;
        self.is_exhausted = count < wanted || self.read_to >= self.file.stamp().size;
        self.end += match &mut self.utf16 {
            Some(decoder) => decoder.decode_to_utf8(&raw[..count], converted, self.is_exhausted).2,
            None => count,
        };
        Ok(())
    }
}

/// A stray NUL does not make a source file binary; a NUL among other control bytes does.
fn looks_binary(start: &[u8]) -> bool {
    let is_control = |byte: &&u8| matches!(**byte, 0..=6 | 14..=26 | 28..=31);
    start.find_byte(0).is_some() && start.iter().filter(is_control).count() * 100 >= start.len()
}
