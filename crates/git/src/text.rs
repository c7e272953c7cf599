//! One version of a file as lines, each redacted with the whole file as its context.

use std::borrow::Cow;
use std::cell::{Ref, RefCell};
use std::ops::Range;

use bstr::ByteSlice;
use paddock_screen::{CONTEXT_BYTES, Secret, Syntax, find_secrets, redact, redact_range};
use paddock_workspace::text::without_line_end;

/// Where git looks for a NUL.
const SNIFFED: usize = 8000;
const SCREENED_AROUND: usize = 8 << 10;

pub struct Text {
    bytes: Vec<u8>,
    /// Where each line starts, and then where the last one ends.
    starts: Vec<usize>,
    pub(crate) syntax: Syntax,
    screened: RefCell<Screened>,
}

/// The part of a text whose secrets were found last.
#[derive(Default)]
struct Screened {
    range: Range<usize>,
    secrets: Vec<Secret>,
    /// The bytes screened so far.
    cost: usize,
}

impl Text {
    /// `None` for a binary file.
    pub(crate) fn new(content: Vec<u8>, syntax: Syntax) -> Option<Self> {
        let bytes = match is_utf16(&content) {
            true => encoding_rs::UTF_8.decode(&content).0.into_owned().into_bytes(),
            false => content,
        };
        if bytes[..bytes.len().min(SNIFFED)].contains(&0) {
            return None;
        }
        let mut starts = vec![0];
        bytes.lines_with_terminator().for_each(|line| starts.push(starts[starts.len() - 1] + line.len()));
        starts[0] = encoding_rs::Encoding::for_bom(&bytes).map_or(0, |(_, length)| length);
        Some(Self { bytes, starts, syntax, screened: RefCell::default() })
    }

    pub fn line_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Redacted, and without its line end. Counts from 0.
    pub fn line(&self, index: usize) -> String {
        let mut line = String::new();
        redact_range(&self.bytes, self.span(index), &self.secrets(self.span(index)), &mut line);
        line
    }

    /// A line that two versions share, hiding what is a secret in either.
    pub(crate) fn shared_line(&self, index: usize, other: &Self, other_index: usize) -> String {
        let mut secrets = [self.secrets_in(index), other.secrets_in(other_index)].concat();
        secrets.sort_by_key(|secret| secret.range.start);
        secrets.dedup_by(|next, kept| {
            let overlaps = next.range.start < kept.range.end;
            kept.range.end = kept.range.end.max(if overlaps { next.range.end } else { 0 });
            overlaps
        });
        let (text, mut line) = (&self.bytes[self.span(index)], String::new());
        redact_range(text, 0..text.len(), &secrets, &mut line);
        line
    }

    /// Whether `words` stand in a line before `index` that holds no secret.
    pub(crate) fn shows_before(&self, index: usize, words: &[u8]) -> bool {
        let end = self.starts[index.min(self.line_count())];
        self.bytes[..end].rfind(words).is_some_and(|at| {
            let line = self.starts.partition_point(|start| *start <= at).saturating_sub(1);
            self.secrets_in(line).is_empty()
        })
    }

    /// Not redacted.
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes[self.starts[0]..]
    }

    pub(crate) fn has_crlf(&self) -> bool {
        self.bytes.contains_str("\r\n")
    }

    fn span(&self, index: usize) -> Range<usize> {
        let [start, end] = [index, index + 1].map(|index| self.starts[index.min(self.line_count())]);
        start..start + without_line_end(&self.bytes[start..end]).len()
    }

    /// The secrets that touch `span`, and perhaps others.
    fn secrets(&self, span: Range<usize>) -> Ref<'_, [Secret]> {
        let is_known =
            |screened: Ref<Screened>| screened.range.start <= span.start && span.end <= screened.range.end;
        if !is_known(self.screened.borrow()) {
            let (mut screened, length) = (self.screened.borrow_mut(), self.bytes.len());
            // A few hunks need only their surroundings. Many are served best by one pass over everything.
            let range = match screened.cost + 2 * CONTEXT_BYTES < length / 2 {
                true => span.start.saturating_sub(SCREENED_AROUND)..span.end + SCREENED_AROUND,
                false => 0..length,
            };
            let start = range.start.saturating_sub(CONTEXT_BYTES).max(self.starts[0]);
            let text = &self.bytes[start..length.min(range.end + CONTEXT_BYTES)];
            let mut secrets = find_secrets(text, self.syntax);
            secrets
                .iter_mut()
                .for_each(|secret| secret.range = secret.range.start + start..secret.range.end + start);
            *screened = Screened { range, secrets, cost: screened.cost + text.len() };
        }
        Ref::map(self.screened.borrow(), |screened| &screened.secrets[..])
    }

    /// Placed from the line's start.
    fn secrets_in(&self, index: usize) -> Vec<Secret> {
        let Range { start, end } = self.span(index);
        let secrets = self.secrets(start..end);
        let from_here = &secrets[secrets.partition_point(|secret| secret.range.end <= start)..];
        let placed = from_here.iter().take_while(|secret| secret.range.start < end).map(|secret| Secret {
            range: secret.range.start.max(start) - start..secret.range.end.min(end) - start,
            rule: secret.rule,
        });
        placed.collect()
    }
}

pub fn is_utf16(content: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(content).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8)
}

/// A name or a message from a commit.
pub fn prose(bytes: &[u8]) -> String {
    redact(&bytes.to_str_lossy(), Syntax::Text).replace("\r\n", "\n")
}

/// What `count` finds in `text` between its secrets, so that a guess at one cannot be tested.
pub fn visible_count(text: &[u8], syntax: Syntax, count: impl Fn(&[u8]) -> usize) -> usize {
    if count(text) == 0 {
        return 0;
    }
    let (mut total, mut start) = (0, 0);
    for secret in find_secrets(text, syntax) {
        total += count(&text[start..secret.range.start]);
        start = secret.range.end;
    }
    total + count(&text[start..])
}

/// Cuts text that is already redacted, and says so.
pub fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    let kept = text.floor_char_boundary(most);
    match text.len() - kept {
        0 => text.into(),
        left => format!("{} [{left} more bytes]", &text[..kept]).into(),
    }
}

/// From git's `1700000000 +0100`, spelled as `git log` spells it. Empty if that is malformed.
pub fn iso_date(time: &str) -> String {
    let Ok(time) = jiff::Zoned::strptime("%s %z", time.trim()) else { return String::new() };
    time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string().replace("+00:00", "Z")
}
