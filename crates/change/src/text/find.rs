//! Turns what an edit names, a text or a range of lines, into splices.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem;
use paddock_core::{Code, Result, counted};
use paddock_workspace::text::{character_start, count_newlines, without_line_end};

use super::{Document, LARGEST_EDITED, Splice, secrets};
use crate::operations::Finder;

/// In one file. Each takes some 150 bytes until the file is rewritten.
const MOST_MATCHES: usize = 1_000_000;

impl Document {
    /// Where `wanted` occurs outside secrets, without overlaps. A line break matches either kind of line end.
    pub fn find(&self, wanted: &[u8]) -> Result<Vec<Range<usize>>> {
        let text = self.text();
        let search = |is_exact: bool| {
            let find_in = |part: Range<usize>| {
                let found = occurrences(&text[part.clone()], wanted, is_exact).into_iter();
                found.map(move |range| part.start + range.start..part.start + range.end)
            };
            let found: Vec<_> = find_in(0..text.len()).collect();
            // A match that another one overlapped may come to light, so the screen reaches that far.
            let reach = found.iter().map(|range| range.start..text.len().min(range.end + 2 * wanted.len()));
            // Only matches outside secrets may count towards the limit, so past it all the text is screened.
            let rest = found.get(MOST_MATCHES).map(|last| last.start..text.len());
            match secrets::near(text, reach.chain(rest), self.syntax) {
                hidden if hidden.is_empty() => found,
                hidden => {
                    secrets::between(text.len(), &hidden).flat_map(find_in).take(MOST_MATCHES + 1).collect()
                }
            }
        };
        // A caller who spells out a carriage return may mean just that one.
        let exact = if wanted.contains(&b'\r') { search(true) } else { Vec::new() };
        match if exact.is_empty() { search(false) } else { exact } {
            found if found.len() <= MOST_MATCHES => Ok(found),
            _ => Err(Code::TooLarge.because(format!(
                "the text occurs more than {MOST_MATCHES} times in {}. Give a longer one, or leave the file out.",
                self.shown
            ))),
        }
    }

    /// Splices that put `new` in place of each of the `found` occurrences of `old`. Lines that both begin or end with
    /// are left alone, and so keep their own line ends.
    pub fn replacing(&self, found: &[Range<usize>], old: &[u8], new: &[u8]) -> Result<Vec<Splice>> {
        self.check_growth(found.len().saturating_mul(new.len()))?;
        let with_plain_ends = new.replace("\r\n", "\n");
        let splice = |range: &Range<usize>| {
            let matched = &self.text()[range.clone()];
            if old.contains(&b'\r') && matched == old {
                return Splice { range: range.clone(), text: new.to_vec() };
            }
            // The file's line ends win, unless the text that is replaced has none and the caller spelled some out.
            let new = if matched.contains(&b'\n') { &with_plain_ends } else { new };
            let is_same = |(old, new): &(&[u8], &[u8])| {
                without_line_end(old) == without_line_end(new) && old.ends_with(b"\n") == new.ends_with(b"\n")
            };
            let lengths =
                |(old_sum, new_sum), (old, new): (&[u8], &[u8])| (old_sum + old.len(), new_sum + new.len());
            let head = matched
                .lines_with_terminator()
                .zip(new.lines_with_terminator())
                .take_while(is_same)
                .fold((0, 0), lengths);
            let (matched, new) = (&matched[head.0..], &new[head.1..]);
            let tail = matched
                .lines_with_terminator()
                .rev()
                .zip(new.lines_with_terminator().rev())
                .take_while(is_same)
                .fold((0, 0), lengths);
            let range = range.start + head.0..range.end - tail.0;
            Splice {
                text: self.with_local_line_ends(&new[..new.len() - tail.1], range.start).into_owned(),
                range,
            }
        };
        Ok(found.iter().map(splice).collect())
    }

    /// Splices for what `finder` finds between the secrets.
    pub fn replacing_each(&self, finder: &Finder) -> Result<Vec<Splice>> {
        let text = self.text();
        let hidden = secrets::near(text, std::iter::once(0..text.len()), self.syntax);
        let (mut splices, mut growth) = (Vec::new(), 0);
        let mut take = |range: Range<usize>, new: Vec<u8>| {
            // A regex on bytes can stop inside a character, which has no place in UTF-16.
            let is_whole = |at: usize| character_start(text, at) == at;
            if self.encoding.is_some_and(|encoding| encoding.is_utf8())
                || is_whole(range.start) && is_whole(range.end)
            {
                growth += new.len() + size_of::<Splice>();
                self.check_growth(growth)?;
                splices
                    .push(Splice { text: self.with_local_line_ends(&new, range.start).into_owned(), range });
            }
            Ok(())
        };
        secrets::between(text.len(), &hidden).try_for_each(|part| finder(text, part, &mut take))?;
        Ok(splices)
    }

    /// Puts `new` in place of the whole lines in `range`. The text keeps its final newline, or its lack of one.
    pub fn replacing_lines(&self, range: Range<usize>, new: &[u8]) -> Splice {
        let text = self.text();
        let is_at_open_end = range.end == text.len() && text.last().is_some_and(|byte| *byte != b'\n');
        let line_end: &[u8] = if new.contains_str("\r\n") { b"\r\n" } else { b"\n" };
        let lines = match (new, is_at_open_end) {
            (b"", _) => Vec::new(),
            (_, true) if range.is_empty() => [line_end, without_line_end(new)].concat(),
            (_, true) => without_line_end(new).to_vec(),
            (_, false) => [without_line_end(new), line_end].concat(),
        };
        Splice { text: self.with_local_line_ends(&lines, range.start).into_owned(), range }
    }

    fn check_growth(&self, bytes: usize) -> Result<()> {
        match bytes as u64 > 2 * LARGEST_EDITED {
            true => {
                Err(Code::TooLarge
                    .because(format!("{} would grow too large. Replace less at once.", self.shown)))
            }
            false => Ok(()),
        }
    }
}

/// Stops at one more than [`MOST_MATCHES`].
fn occurrences(text: &[u8], wanted: &[u8], is_exact: bool) -> Vec<Range<usize>> {
    let find_all = |text: &[u8], wanted: &[u8]| {
        memmem::find_iter(text, wanted)
            .map(|at| at..at + wanted.len())
            .take(MOST_MATCHES + 1)
            .collect::<Vec<_>>()
    };
    if is_exact || !wanted.contains(&b'\n') {
        return find_all(text, wanted);
    }
    // Search with every CRLF as LF. `shortened` says where those lie in the shorter text.
    let wanted = wanted.replace("\r\n", "\n");
    let shortened: Vec<_> =
        memmem::find_iter(text, "\r\n").enumerate().map(|(earlier, at)| at - earlier).collect();
    if shortened.is_empty() {
        return find_all(text, &wanted);
    }
    let restore = |at: usize| at + shortened.partition_point(|newline| *newline < at);
    find_all(&text.replace("\r\n", "\n"), &wanted)
        .into_iter()
        .map(|range| restore(range.start)..restore(range.end))
        .collect()
}

pub fn line_number(text: &[u8], at: usize) -> u64 {
    count_newlines(&text[..at]) + 1
}

/// The bytes of lines `first` to `last`, with their line ends. With `last` just before `first`, the place between them.
pub fn line_range(text: &[u8], first: u64, last: u64) -> Result<Range<usize>> {
    let total = count_newlines(text) + u64::from(text.last().is_some_and(|byte| *byte != b'\n'));
    if first == 0 || last > total || last < first - 1 {
        return Err(Code::InvalidArgument.because(format!(
            "lines {first} to {last} do not fit a file of {}. Give lines that exist; to insert, end_line is start_line - 1.",
            counted(total, "line")
        )));
    }
    let after = |lines: u64| match lines.checked_sub(1) {
        Some(index) => {
            memchr::memchr_iter(b'\n', text).nth(index as usize).map_or(text.len(), |newline| newline + 1)
        }
        None => 0,
    };
    Ok(after(first - 1)..after(last))
}
