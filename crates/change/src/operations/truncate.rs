//! Cuts a file short. Little more than what is kept is read, so the file may be of any size.

use paddock_core::{Code, Result, byte_size};
use paddock_screen::CONTEXT_BYTES;
use paddock_workspace::text::{Encoding, character_start};

use crate::plan::{Action, Outcome, Plan};
use crate::text::{Document, LARGEST_EDITED, Splice, line_range};

/// How much of the file's start is read, until the cut lies within that.
const LOOKS: [u64; 4] = [1 << 20, 4 << 20, 16 << 20, LARGEST_EDITED];
/// UTF-16 takes up to twice the bytes of its text, and the screen looks twice its context away.
const MARGIN: u64 = 4 * CONTEXT_BYTES as u64;

/// How much of a file's start to keep.
#[derive(Clone, Copy)]
pub enum Cut {
    Lines(u64),
    Bytes(u64),
}

impl Plan<'_> {
    pub fn truncate(&mut self, path: &str, cut: Cut) -> Result<()> {
        let (place, spot) = self.file_to_rewrite(self.workspace.locate_maybe(path)?)?;
        let file = spot.open_file().map_err(|error| place.failure(&error))?;
        let size = file.stamp().size;
        let least = match cut {
            Cut::Bytes(bytes) if bytes >= size => return Ok(()),
            Cut::Bytes(bytes) => bytes,
            Cut::Lines(_) => 0,
        };
        for look in LOOKS.into_iter().filter(|look| *look >= least) {
            let mut document = Document::load_start(&place, &file, (look + MARGIN) as usize)?;
            let (cut, is_whole) = (on_a_unit(cut, &document), size <= look + MARGIN);
            let removed = kept_length(cut, &document)?..document.text().len();
            if !is_whole && removed.len() < 2 * CONTEXT_BYTES {
                continue;
            }
            document.splice(&[Splice { range: removed, text: Vec::new() }])?;
            if matches!(cut, Cut::Lines(_)) && !document.is_changed() {
                return Ok(());
            }
            let has_diff = is_whole && document.encoding.is_some();
            let diff = has_diff.then(|| self.diff(&place, document.original_text(), document.text()));
            let (stat, outcome) = (document.stat, Outcome::new(Action::Truncate, &place).with_diff(diff));
            let bytes = match cut {
                Cut::Bytes(bytes) => document.original_bytes()[..bytes as usize].to_vec(),
                Cut::Lines(_) => document.into_bytes(),
            };
            return self.put_rewrites([self.rewrite(&place, Some(stat), bytes, outcome)?]);
        }
        let most = byte_size(LARGEST_EDITED);
        Err(Code::TooLarge.because(format!("at most {most} of {} can be kept. Keep less.", place.shown())))
    }
}

/// Half a unit of UTF-16 is no text.
fn on_a_unit(cut: Cut, document: &Document) -> Cut {
    match cut {
        Cut::Bytes(bytes) if !document.encoding.is_none_or(Encoding::is_utf8) => Cut::Bytes(bytes & !1),
        cut => cut,
    }
}

/// In the document's text.
fn kept_length(cut: Cut, document: &Document) -> Result<usize> {
    let text = document.text();
    match cut {
        Cut::Bytes(bytes) if document.encoding.is_none_or(Encoding::is_utf8) => {
            Ok(document.text_length_within(bytes as usize))
        }
        Cut::Bytes(bytes) => Ok(character_start(text, document.text_length_within(bytes as usize))),
        Cut::Lines(_) if document.encoding.is_none() => {
            Err(Code::BinaryFile
                .because(format!("{} is binary, and has no lines. Give bytes.", document.shown)))
        }
        Cut::Lines(lines) => Ok(line_range(text, 1, lines).map_or(text.len(), |range| range.end)),
    }
}
