//! Lays out Markdown. Spaces, line breaks and opening marks are only owed until some text follows, so that empty
//! elements leave nothing behind.

#[derive(Default)]
pub struct Writer {
    pub text: String,
    /// What begins each line: one entry for each open quotation and list item.
    margins: Vec<Margin>,
    /// How many of the margins have been open since the last text.
    kept_margins: usize,
    owed_breaks: u8,
    owes_space: bool,
    /// Inline marks that are open, outermost first.
    spans: Vec<Span>,
    /// How many of those stand opened in the text.
    written_spans: usize,
    owed_heading: usize,
    /// In a heading or a table's cell, a break is a space.
    pub is_one_line: bool,
    /// A `|` would end the cell.
    pub is_in_cell: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Mark {
    length: usize,
    owed_breaks: u8,
}

struct Margin {
    /// Used once, and then spaces.
    bullet: Option<String>,
    later: String,
}

struct Span {
    opening: &'static str,
    closing: String,
}

impl Writer {
    /// One break starts a line and two a paragraph.
    pub fn separate(&mut self, breaks: u8) {
        if self.is_one_line {
            self.owes_space = true;
        } else {
            self.close_written_spans(0);
            self.owed_breaks = self.owed_breaks.max(breaks);
        }
    }

    pub fn line_break(&mut self) {
        self.separate(2.min(self.owed_breaks + 1));
    }

    /// Level 0 ends one.
    pub fn heading(&mut self, level: usize) {
        self.is_one_line = false;
        self.separate(2);
        (self.owed_heading, self.is_one_line) = (level, level > 0);
    }

    pub fn open_quotation(&mut self) {
        self.margins.push(Margin { bullet: None, later: "> ".to_owned() });
    }

    pub fn open_item(&mut self, bullet: String) {
        self.margins.push(Margin { later: " ".repeat(bullet.len()), bullet: Some(bullet) });
    }

    pub fn close_margin(&mut self) {
        self.margins.pop();
        self.kept_margins = self.kept_margins.min(self.margins.len());
    }

    pub fn mark(&mut self) -> Mark {
        self.close_written_spans(0);
        Mark { length: self.text.len(), owed_breaks: self.owed_breaks }
    }

    pub fn go_back_to(&mut self, mark: Mark) {
        self.text.truncate(mark.length);
        self.owed_breaks = mark.owed_breaks;
    }

    /// Never breaks the line, as [`Self::verbatim`] might.
    pub fn end_cell(&mut self) {
        self.close_all_spans();
        self.text.push_str(" |");
        self.owes_space = true;
    }

    /// Does nothing if one of its kind is open.
    pub fn open_span(&mut self, opening: &'static str, closing: String) {
        if self.spans.iter().all(|span| span.opening != opening) {
            self.spans.push(Span { opening, closing });
        }
    }

    pub fn close_span(&mut self, opening: &str) {
        if let Some(index) = self.spans.iter().position(|span| span.opening == opening) {
            self.close_written_spans(index);
            self.spans.remove(index);
        }
    }

    pub fn close_all_spans(&mut self) {
        self.close_written_spans(0);
        self.spans.clear();
    }

    /// Text as a browser shows it, with each run of white space as one.
    pub fn flow(&mut self, text: &str) {
        for (index, word) in text.split([' ', '\t', '\n', '\r', '\u{c}', '\u{a0}']).enumerate() {
            self.owes_space |= index > 0;
            if !word.is_empty() {
                self.word(word);
            }
        }
    }

    pub fn word(&mut self, word: &str) {
        self.begin_text();
        for span in &self.spans[self.written_spans..] {
            self.text.push_str(span.opening);
        }
        self.written_spans = self.spans.len();
        match self.is_in_cell && word.contains('|') {
            true => self.text.push_str(&word.replace('|', "\\|")),
            false => self.text.push_str(word),
        }
    }

    /// Markdown's own syntax or a line of code, outside any span.
    pub fn verbatim(&mut self, text: &str) {
        self.close_written_spans(0);
        self.begin_text();
        self.text.push_str(text);
    }

    pub fn verbatim_line(&mut self, line: &str) {
        self.separate(1);
        self.verbatim(line);
    }

    fn begin_text(&mut self) {
        if self.owed_breaks > 0 || self.text.is_empty() {
            if !self.text.is_empty() {
                self.text.push('\n');
                if self.owed_breaks > 1 {
                    self.text
                        .extend(self.margins[..self.kept_margins].iter().map(|margin| &margin.later[..]));
                    self.text.truncate(self.text.trim_end_matches(' ').len());
                    self.text.push('\n');
                }
            }
            for margin in &mut self.margins {
                self.text.push_str(margin.bullet.take().as_ref().unwrap_or(&margin.later));
            }
            self.kept_margins = self.margins.len();
        } else if self.owes_space {
            self.text.push(' ');
        }
        if self.owed_heading > 0 {
            self.text.extend([&"######"[..self.owed_heading], " "]);
        }
        (self.owed_breaks, self.owes_space, self.owed_heading) = (0, false, 0);
    }

    /// Markdown's spans cannot cross blocks, so one that goes on is opened again. A link is not: its address
    /// would be repeated without bound.
    fn close_written_spans(&mut self, from: usize) {
        for span in self.spans[from.min(self.written_spans)..self.written_spans].iter_mut().rev() {
            self.text.push_str(&span.closing);
            if span.opening == "[" {
                *span = Span { opening: "", closing: String::new() };
            }
        }
        self.written_spans = self.written_spans.min(from);
    }
}
