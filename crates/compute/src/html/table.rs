//! Tables, row by row. The first row is the header. A cell lasts until the next one, since its end tag is optional.

use super::tokens::Tag;
use super::writer::{Mark, Writer};

/// Spanned cells are written as empty ones, and a short tag must not become a long row.
const WIDEST_SPAN: usize = 16;
const COLUMNS_THAT_SPAN_ROWS: usize = 16;

#[derive(Default)]
pub struct Table {
    has_header: bool,
    /// A row with no text is taken back: it only lays the page out.
    row_start: Mark,
    first_cell_start: usize,
    /// Those begun in this row.
    columns: usize,
    /// Those ended in the text.
    written_columns: usize,
    /// For each column, the rows that its last cell has yet to cover.
    covered_rows: [usize; COLUMNS_THAT_SPAN_ROWS],
}

impl Table {
    pub fn start_cell(&mut self, tag: &Tag, out: &mut Writer) {
        if self.columns == 0 {
            out.is_one_line = false;
            self.row_start = out.mark();
            out.verbatim_line("|");
            self.first_cell_start = out.text.len();
            (out.is_one_line, out.is_in_cell) = (true, true);
            out.flow(" ");
        }
        while self.covered_rows.get(self.columns).is_some_and(|rows| *rows > 0) {
            self.columns += 1;
        }
        self.end_cells(out);
        let span = |name| tag.attribute(name).and_then(|span| span.parse().ok()).unwrap_or(1usize).max(1);
        let (width, height) = (span("colspan").min(WIDEST_SPAN), span("rowspan"));
        self.covered_rows.iter_mut().skip(self.columns).take(width).for_each(|rows| *rows = height);
        self.columns += width;
    }

    pub fn finish_row(&mut self, out: &mut Writer) {
        if self.columns == 0 {
            return;
        }
        self.end_cells(out);
        (out.is_one_line, out.is_in_cell) = (false, false);
        if out.text[self.first_cell_start..].trim_matches([' ', '|']).is_empty() {
            out.go_back_to(self.row_start);
        } else if !std::mem::replace(&mut self.has_header, true) {
            out.verbatim_line(&format!("|{}", "---|".repeat(self.columns)));
        }
        out.separate(1);
        self.covered_rows = self.covered_rows.map(|rows| rows.saturating_sub(1));
        (self.columns, self.written_columns) = (0, 0);
    }

    /// Markdown cannot nest tables, so one inside another follows it.
    pub fn finish(&mut self, out: &mut Writer) {
        self.finish_row(out);
        out.separate(2);
        *self = Self::default();
    }

    fn end_cells(&mut self, out: &mut Writer) {
        (self.written_columns..self.columns).for_each(|_| out.end_cell());
        self.written_columns = self.columns;
    }
}
