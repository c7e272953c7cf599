//! A command's output, kept within a bound: its beginning and its end.
//!
//! The two streams are merged line by line, so one offset pages through both. Secrets are found when a range is
//! read, in each stream's own text and with a margin around the range, so neither a chunk's border, the other
//! stream nor a page's edge can split one. An unfinished line is held back, as it may end in half a secret.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::LazyLock;

use paddock_screen::{CONTEXT_BYTES, Syntax, find_secrets, redact_range};
use regex::bytes::Regex;

/// Each part is stored with a margin towards the gap between them, which is screened and never shown.
const HEAD_BYTES: usize = 256 << 10;
const TAIL_BYTES: usize = 768 << 10;
const MARGIN: usize = CONTEXT_BYTES;

/// Terminal escapes, and control characters other than tab and the line ends.
static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    let escapes = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*|\x1b[ -/]*[0-~]";
    Regex::new(&format!(r"(?-u){escapes}|[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f]+|\x1b"))
        .expect("a fixed pattern")
});

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// A stretch of one stream, redacted.
#[derive(Debug, Eq, PartialEq)]
pub struct Passage {
    pub stream: Stream,
    pub text: String,
    /// Bytes that are not UTF-8 were replaced.
    pub is_lossy: bool,
}

#[derive(Default)]
pub struct OutputLog {
    /// Everything until it outgrows the bound; from then on the head and its margin.
    head: Part,
    tail: Part,
    unfinished: [Vec<u8>; 2],
}

#[derive(Default)]
struct Part {
    start: u64,
    bytes: VecDeque<u8>,
    /// Where each byte came from.
    streams: VecDeque<Stream>,
}

impl OutputLog {
    pub fn append(&mut self, stream: Stream, bytes: &[u8]) {
        let mut unfinished = std::mem::take(&mut self.unfinished[stream as usize]);
        let line_end = memchr::memrchr(b'\n', bytes).map(|newline| unfinished.len() + newline + 1);
        unfinished.extend_from_slice(bytes);
        // Of an endless line, a margin's worth is held back. An escape in it is not cut in two.
        let ready = line_end.unwrap_or_else(|| match unfinished.len().saturating_sub(MARGIN) {
            cut @ MARGIN.. => {
                memchr::memrchr(0x1b, &unfinished[cut - 64..cut]).map_or(cut, |at| cut - 64 + at)
            }
            _ => 0,
        });
        self.store(stream, &plain(&unfinished[..ready]));
        unfinished.drain(..ready);
        self.unfinished[stream as usize] = unfinished;
    }

    /// Releases the unfinished lines.
    pub fn close(&mut self) {
        for stream in [Stream::Stdout, Stream::Stderr] {
            let unfinished = std::mem::take(&mut self.unfinished[stream as usize]);
            self.store(stream, &plain(&unfinished));
        }
    }

    /// The offset after the last byte.
    pub fn end(&self) -> u64 {
        self.head.end().max(self.tail.end())
    }

    /// The offsets that are no longer kept.
    pub fn dropped(&self) -> Option<Range<u64>> {
        (!self.tail.bytes.is_empty()).then(|| HEAD_BYTES as u64..self.tail.start + MARGIN as u64)
    }

    /// The best place to cut in `range`, as near to its `end`, or else its start, as can be: between lines, or
    /// failing that between characters. The range must not overlap [`Self::dropped`].
    pub fn cut_in(&self, range: Range<u64>, is_near_end: bool) -> u64 {
        let part = self.part_at(range.start);
        let byte = |offset: u64| part.bytes.get(offset.wrapping_sub(part.start) as usize).copied();
        let nearest = |fits: &dyn Fn(&u64) -> bool| match is_near_end {
            true => (range.start..=range.end).rfind(fits),
            false => (range.start..=range.end).find(fits),
        };
        nearest(&|&offset| offset == self.end() || byte(offset.wrapping_sub(1)) == Some(b'\n'))
            .or_else(|| nearest(&|&offset| byte(offset).is_none_or(|byte| byte & 0xc0 != 0x80)))
            .unwrap_or(if is_near_end { range.end } else { range.start })
    }

    /// The range must not overlap [`Self::dropped`].
    pub fn read(&self, range: Range<u64>) -> Vec<Passage> {
        let part = self.part_at(range.start);
        let wanted = (range.start - part.start) as usize..(range.end - part.start) as usize;
        let mut windows = [Stream::Stdout, Stream::Stderr].map(|stream| {
            let of_stream = |range: Range<usize>| {
                let bytes = part.bytes.range(range.clone()).zip(part.streams.range(range));
                bytes.filter(move |(_, from)| **from == stream).map(|(byte, _)| *byte)
            };
            let mut text: Vec<u8> = of_stream(0..wanted.start).rev().take(MARGIN).collect();
            text.reverse();
            let position = text.len();
            text.extend(of_stream(wanted.clone()));
            let unfinished =
                plain(if part.end() == self.end() { &self.unfinished[stream as usize] } else { &[] });
            text.extend(
                of_stream(wanted.end..part.bytes.len()).chain(unfinished.iter().copied()).take(MARGIN),
            );
            (find_secrets(&text, Syntax::Text), text, position)
        });
        let streams: Vec<_> = part.streams.range(wanted).copied().collect();
        let passage = |run: &[Stream]| {
            let (secrets, window, position) = &mut windows[run[0] as usize];
            let range = *position..*position + run.len();
            *position = range.end;
            let mut text = String::new();
            redact_range(window, range.clone(), secrets, &mut text);
            Passage { stream: run[0], text, is_lossy: str::from_utf8(&window[range]).is_err() }
        };
        streams.chunk_by(|one, next| one == next).map(passage).collect()
    }

    fn part_at(&self, offset: u64) -> &Part {
        if self.dropped().is_some_and(|dropped| offset >= dropped.end) { &self.tail } else { &self.head }
    }

    fn store(&mut self, stream: Stream, bytes: &[u8]) {
        let is_split = self.dropped().is_some();
        let part = if is_split { &mut self.tail } else { &mut self.head };
        part.bytes.extend(bytes);
        part.streams.resize(part.bytes.len(), stream);
        if !is_split && self.head.bytes.len() > HEAD_BYTES + TAIL_BYTES + 2 * MARGIN {
            let Part { bytes, streams, .. } = &mut self.head;
            let start = HEAD_BYTES + MARGIN;
            self.tail = Part {
                start: start as u64,
                bytes: bytes.split_off(start),
                streams: streams.split_off(start),
            };
            bytes.shrink_to_fit();
            streams.shrink_to_fit();
        }
        let excess = self.tail.bytes.len().saturating_sub(TAIL_BYTES + MARGIN);
        self.tail.bytes.drain(..excess);
        self.tail.streams.drain(..excess);
        self.tail.start += excess as u64;
    }
}

impl Part {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

/// Done before screening, since a colour code in the middle of a token would hide it.
fn plain(bytes: &[u8]) -> Cow<'_, [u8]> {
    let is_decoration = |byte: u8| byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r');
    // With no early exit, the loop is vectorised.
    match bytes.iter().fold(false, |found, byte| found | is_decoration(*byte)) {
        true => DECORATION.replace_all(bytes, b""),
        false => Cow::Borrowed(bytes),
    }
}
