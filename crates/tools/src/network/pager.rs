//! One page of a fetched text. As with a file, only a line that has the page to itself is cut.

use paddock_core::{Code, Result, counted};
use paddock_workspace::text::Position;

use crate::page::fitting;

pub struct Page {
    pub text: String,
    pub end_line: i64,
    pub total_lines: i64,
    pub start: Position,
    pub next: Option<Position>,
}

/// `text` is already redacted, so a page may begin or end anywhere.
pub fn page(text: &str, start: Position, room: usize) -> Result<Page> {
    let total_lines = text.lines().count() as i64;
    let line = if start.line < 0 { (total_lines + 1).saturating_add(start.line).max(1) } else { start.line };
    if line == 0 || line > total_lines.max(1) {
        let lines = counted(total_lines, "line");
        return Err(Code::InvalidArgument
            .because(format!("the page has {lines}. Give a start_line from 1 to that, or a negative one.")));
    }
    let mut lines = text.lines().skip(line as usize - 1);
    let first = lines.next().unwrap_or_default();
    let first =
        &first[first.char_indices().nth(start.column as usize - 1).map_or(first.len(), |(at, _)| at)..];
    let shown = &first[..first.floor_char_boundary(room.max(4))];
    let (text, end_line, next) = if shown.len() < first.len() {
        (shown.to_owned(), line, Some(Position { line, column: start.column + shown.chars().count() as u64 }))
    } else {
        let (page, is_more) =
            fitting(std::iter::once(first).chain(lines), usize::MAX, room, |line| line.len() + 1);
        let after = line + page.len() as i64;
        let text = if total_lines == 0 { String::new() } else { page.join("\n") + "\n" };
        (text, total_lines.min(after - 1), is_more.then_some(Position { line: after, column: 1 }))
    };
    Ok(Page { text, end_line, total_lines, start: Position { line, ..start }, next })
}
