//! Turns a matching line, and those around it, into short redacted text.

use std::ops::Range;

use bstr::ByteSlice;
use paddock_screen::{Secret, redact_range};
use paddock_workspace::text::character_start;

use super::{FileHits, Line};

const LONGEST_PREVIEW: usize = 240;
/// How much of a long line is shown before the match.
const LEAD: usize = 80;

pub struct Previewer<'a> {
    pub text: &'a [u8],
    pub secrets: &'a [Secret],
    pub hits: &'a mut FileHits,
}

impl Previewer<'_> {
    /// `line` is without its newline, and the match starts at `at`.
    pub fn add_hit(&mut self, line: Range<usize>, at: usize, number: u64, column: u64, context: usize) {
        // Lines from this one on were added as context of the hit before.
        self.hits.lines.truncate(self.hits.lines.partition_point(|added| added.number < number));
        let unseen = number - 1 - self.hits.lines.last().map_or(0, |added| added.number);
        let before = std::iter::successors(Some(line.clone()), |next| {
            let end = next.start.checked_sub(1)?;
            Some(self.text[..end].rfind_byte(b'\n').map_or(0, |newline| newline + 1)..end)
        });
        let before: Vec<_> = before.take(1 + context.min(unseen as usize)).enumerate().skip(1).collect();
        for (distance, line) in before.into_iter().rev() {
            self.add(line.clone(), line.start, number - distance as u64, None);
        }
        self.add(line.clone(), at, number, Some(column));
        let mut start = line.end + 1;
        for distance in 1..=context as u64 {
            let Some(rest) = self.text.get(start..).filter(|rest| !rest.is_empty()) else { break };
            let end = start + rest.find_byte(b'\n').unwrap_or(rest.len());
            self.add(start..end, start, number + distance, None);
            start = end + 1;
        }
    }

    fn add(&mut self, mut line: Range<usize>, at: usize, number: u64, column: Option<u64>) {
        line.end -= usize::from(self.text[line.clone()].ends_with(b"\r"));
        let mut shown = line.clone();
        if line.len() > LONGEST_PREVIEW {
            let start = at.saturating_sub(LEAD).clamp(line.start, line.end - LONGEST_PREVIEW);
            shown = character_start(self.text, start).max(line.start)
                ..character_start(self.text, start + LONGEST_PREVIEW);
        }
        let mut text = String::with_capacity(shown.len() + 6);
        text.push_str(if shown.start > line.start { "…" } else { "" });
        redact_range(self.text, shown.clone(), self.secrets, &mut text);
        text.push_str(if shown.end < line.end { "…" } else { "" });
        self.hits.has_stray_bytes |=
            !self.text[shown].is_utf8() && text.contains(char::REPLACEMENT_CHARACTER);
        self.hits.lines.push(Line { number, column, text });
    }
}
