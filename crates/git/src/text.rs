//! One version of a file as lines, each redacted with the whole file as its context.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use bstr::ByteSlice;
use paddock_screen::{Secret, Syntax, find_secrets, redact, redact_range};
use paddock_workspace::text::without_line_end;

/// Where git looks for a NUL.
const SNIFFED: usize = 8000;

pub struct Text {
    bytes: Vec<u8>,
    /// Where each line starts, and then where the last one ends.
    starts: Vec<usize>,
    pub(crate) syntax: Syntax,
    secrets: OnceCell<Vec<Secret>>,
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
        Some(Self { bytes, starts, syntax, secrets: OnceCell::new() })
    }

    pub fn line_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Redacted, and without its line end. Counts from 0.
    pub fn line(&self, index: usize) -> String {
        let mut line = String::new();
        redact_range(&self.bytes, self.span(index), self.secrets(), &mut line);
        line
    }

    /// A line that two versions share, hiding what is a secret in either.
    pub(crate) fn shared_line(&self, index: usize, other: &Self, other_index: usize) -> String {
        let mut secrets: Vec<_> = self.secrets_in(index).chain(other.secrets_in(other_index)).collect();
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
            self.secrets_in(line).next().is_none()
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

    fn secrets(&self) -> &[Secret] {
        self.secrets.get_or_init(|| {
            let (mut secrets, start) = (find_secrets(self.bytes(), self.syntax), self.starts[0]);
            secrets
                .iter_mut()
                .for_each(|secret| secret.range = secret.range.start + start..secret.range.end + start);
            secrets
        })
    }

    /// Placed from the line's start.
    fn secrets_in(&self, index: usize) -> impl Iterator<Item = Secret> {
        let (secrets, Range { start, end }) = (self.secrets(), self.span(index));
        let from_here = &secrets[secrets.partition_point(|secret| secret.range.end <= start)..];
        from_here.iter().take_while(move |secret| secret.range.start < end).map(move |secret| Secret {
            range: secret.range.start.max(start) - start..secret.range.end.min(end) - start,
            rule: secret.rule,
        })
    }
}

pub fn is_utf16(content: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(content).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8)
}

/// A name or a message from a commit.
pub fn prose(bytes: &[u8]) -> String {
    redact(&bytes.to_str_lossy(), Syntax::Text).replace("\r\n", "\n")
}

/// Cuts text that is already redacted, and says so.
pub fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    let kept = text.floor_char_boundary(most);
    match text.len() - kept {
        0 => text.into(),
        left => format!("{} [{left} more bytes]", &text[..kept]).into(),
    }
}
