//! Groups changes into hunks and writes their lines.

use std::fmt::{self, Display, Write};

use super::changes::Change;
use super::{Diff, lines};

/// Of a longer line, only the part around its first difference is shown.
const LONGEST_LINE: usize = 4096;
const SHOWN_AROUND: usize = 200;

/// Displays as its `@@` line and its text.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Hunk {
    /// From 1. Where a side has no lines, the line that the other side's follow.
    pub old_start: usize,
    pub old_lines: usize,
    pub new_start: usize,
    pub new_lines: usize,
    /// Redacted lines that each start with a space, `-`, `+` or `\` and end in LF, whatever they end in on disk.
    pub text: String,
}

impl Hunk {
    /// The `@@` line, with its end.
    pub fn heading(&self) -> String {
        let side = |start, lines| if lines == 1 { format!("{start}") } else { format!("{start},{lines}") };
        let (old, new) = (side(self.old_start, self.old_lines), side(self.new_start, self.new_lines));
        format!("@@ -{old} +{new} @@\n")
    }
}

impl Display for Hunk {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.heading(), self.text)
    }
}

pub fn gather(old: &[u8], new: &[u8], changes: &[Change], lines_before: usize, context: usize) -> Diff {
    let mut diff = Diff::default();
    let (mut at, mut old_line, mut new_line) = (0, lines_before, lines_before);
    let are_near =
        |a: &Change, b: &Change| lines::count(&old[a.old.end..b.old.start]) <= context.saturating_mul(2);
    for group in changes.chunk_by(are_near) {
        let start = lines::back(old, group[0].old.start, context);
        let skipped = lines::count(&old[at..start]);
        (at, old_line, new_line) = (start, old_line + skipped, new_line + skipped);
        let (mut text, mut kept, mut removed, mut added) = (String::new(), 0, 0, 0);
        for change in group {
            let (before, after) = (&old[change.old.clone()], &new[change.new.clone()]);
            kept += write_lines(&mut text, ' ', &old[at..change.old.start], b"");
            removed += write_lines(&mut text, '-', before, after);
            added += write_lines(&mut text, '+', after, before);
            at = change.old.end;
        }
        let end = lines::forward(old, at, context);
        kept += write_lines(&mut text, ' ', &old[at..end], b"");
        let (old_lines, new_lines) = (kept + removed, kept + added);
        let (old_start, new_start) = (old_line + old_lines.min(1), new_line + new_lines.min(1));
        diff.hunks.push(Hunk { old_start, old_lines, new_start, new_lines, text });
        (at, old_line, new_line) = (end, old_line + old_lines, new_line + new_lines);
        diff.added += added;
        diff.removed += removed;
    }
    diff
}

/// Returns how many lines `text` has. `counterpart` is the other side of the change.
fn write_lines(out: &mut String, sign: char, text: &[u8], counterpart: &[u8]) -> usize {
    let mut others = lines::each(counterpart);
    let mut count = 0;
    for line in lines::each(text) {
        let other = others.next().unwrap_or_default();
        let content = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
        // The strict check is the quicker by far.
        let content = str::from_utf8(content).map_or_else(|_| String::from_utf8_lossy(content), Into::into);
        out.push(sign);
        if content.len() <= LONGEST_LINE {
            out.push_str(&content);
        } else {
            let difference =
                lines::common_prefix(content.as_bytes(), String::from_utf8_lossy(other).as_bytes());
            write_around(out, &content, difference);
        }
        out.push_str(if line.ends_with(b"\n") { "\n" } else { "\n\\ No newline at end of file\n" });
        count += 1;
    }
    count
}

fn write_around(out: &mut String, line: &str, at: usize) {
    let start = line.floor_char_boundary(at.saturating_sub(SHOWN_AROUND));
    let end = line.floor_char_boundary(at + SHOWN_AROUND);
    if start > 0 {
        _ = write!(out, "[{start} bytes cut]");
    }
    out.push_str(&line[start..end]);
    if end < line.len() {
        _ = write!(out, "[{} bytes cut]", line.len() - end);
    }
}
