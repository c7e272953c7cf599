//! Writes, appends to and truncates one file.

use bstr::ByteSlice;
use paddock_core::{Code, Result, byte_size};
use paddock_screen::CONTEXT_BYTES;
use paddock_workspace::text::{Encoding, character_start, count_newlines};
use paddock_workspace::{Kind, Resolved};

use crate::disk::Spot;
use crate::place::Place;
use crate::plan::{Action, Outcome, Plan, Rewrite};
use crate::text::{Document, LARGEST_EDITED, Splice, line_range};

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum WriteMode {
    Create,
    Overwrite,
    Append,
}

/// How much of a file's start to keep.
#[derive(Clone, Copy)]
pub enum Cut {
    Lines(u64),
    Bytes(u64),
}

impl Plan<'_> {
    pub fn write(&mut self, path: &str, content: &str, mode: WriteMode, version: Option<&str>) -> Result<()> {
        let (resolved, content) = (self.workspace.locate_maybe(path)?, content.as_bytes());
        let (place, shown) = (self.guard.target(&resolved, Kind::File)?, resolved.shown().to_owned());
        let refuse = |code: Code, why: &str| Err(code.because(format!("{shown} {why}")));
        match (mode, resolved.stat(), version) {
            _ if path.ends_with('/') => return refuse(Code::NotAFile, "ends with a slash. Name a file."),
            (_, Some(stat), _) if stat.kind != Kind::File => {
                return refuse(Code::NotAFile, "is not a regular file. Choose another path.");
            }
            (WriteMode::Create, _, Some(_)) => {
                return refuse(
                    Code::InvalidArgument,
                    "has no version before it is created. Leave out version, or set mode to overwrite.",
                );
            }
            (WriteMode::Create, Some(_), _) => {
                return refuse(
                    Code::AlreadyExists,
                    "exists. Use edit_files, or mode overwrite with the version that read_file gives.",
                );
            }
            (WriteMode::Overwrite, None, _) | (_, None, Some(_)) => {
                return refuse(Code::NotFound, "does not exist. Use mode create, without version.");
            }
            (WriteMode::Overwrite, _, None) => {
                return refuse(
                    Code::InvalidArgument,
                    "is overwritten only against its version. Read it, and give the version from the first line.",
                );
            }
            (_, None, None) => {
                // The caller has the text, so only its size is reported.
                let added = content.lines().count();
                let diff = Some(paddock_data::diff::Diff { added, ..Default::default() });
                let outcome = Outcome { diff, ..Outcome::new(Action::Create, &place) };
                return self.put_rewrites([self.rewrite(&place, None, content.to_vec(), outcome)?]);
            }
            (_, Some(_), _) => {}
        }
        let (place, spot) = self.file_to_rewrite(resolved)?;
        let document = Document::load(&place, &spot)?;
        self.check_version(&document, version)?;
        match mode {
            WriteMode::Append => self.append(&place, document.require_text()?, content),
            _ => self.overwrite(&place, document, content),
        }
    }

    fn append(&mut self, place: &Place, mut document: Document, content: &[u8]) -> Result<()> {
        let end = document.text().len();
        document.splice(&[Splice {
            range: end..end,
            text: document.with_local_line_ends(content, end).into_owned(),
        }])?;
        self.put_rewrites(self.rewrite_if_changed(place, document, Action::Append)?)
    }

    fn overwrite(&mut self, place: &Place, mut document: Document, content: &[u8]) -> Result<()> {
        let (old, mut outcome) = (document.text(), Outcome::new(Action::Overwrite, place));
        let mut text = content.to_vec();
        if let Some(encoding) = document.encoding {
            if encoding != Encoding::Utf8 {
                text = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content).to_vec();
                outcome.notes.push(encoding.name());
            }
            let crlfs = old.find_iter("\r\n").count() as u64;
            if 2 * crlfs > count_newlines(old) && !text.contains_str("\r\n") {
                text = text.replace("\n", "\r\n");
                outcome.notes.push("crlf");
            }
        }
        document.splice(&[Splice { range: 0..old.len(), text }])?;
        // Even if nothing differs: to say so would confirm a guess at the file's secrets.
        self.put_rewrites([self.rewrite_as(place, document, outcome)?])
    }

    /// Reads only what is kept, so the file may be of any size.
    pub fn truncate(&mut self, path: &str, cut: Cut) -> Result<()> {
        let (place, spot) = self.file_to_rewrite(self.workspace.locate_maybe(path)?)?;
        let file = spot.open_file().map_err(|error| place.failure(&error))?;
        let size = file.stamp().size;
        // UTF-16 takes up to twice the bytes of its text, and the screen looks twice its context away.
        let margin = 4 * CONTEXT_BYTES as u64;
        let most = match cut {
            Cut::Bytes(bytes) if bytes >= size => return Ok(()),
            Cut::Bytes(bytes) if size > LARGEST_EDITED => bytes.min(LARGEST_EDITED),
            _ => LARGEST_EDITED,
        };
        let mut document = Document::load_start(&place, &file, (most + margin) as usize)?;
        let (text, is_whole) = (document.text(), size <= most + margin);
        let cut = match cut {
            // Half a unit of UTF-16 is no text.
            Cut::Bytes(bytes) if document.encoding.is_some_and(|encoding| !encoding.is_utf8()) => {
                Cut::Bytes(bytes & !1)
            }
            cut => cut,
        };
        let too_large = || {
            let most = byte_size(LARGEST_EDITED);
            Code::TooLarge.because(format!("at most {most} of {} can be kept. Keep less.", place.shown()))
        };
        let kept = match cut {
            Cut::Bytes(bytes) if bytes > most => return Err(too_large()),
            Cut::Bytes(bytes) if document.encoding.is_none_or(Encoding::is_utf8) => {
                document.text_length_within(bytes as usize)
            }
            Cut::Bytes(bytes) => character_start(text, document.text_length_within(bytes as usize)),
            Cut::Lines(_) if document.encoding.is_none() => {
                return Err(Code::BinaryFile
                    .because(format!("{} is binary, and has no lines. Give bytes.", place.shown())));
            }
            Cut::Lines(lines) => line_range(text, 1, lines).map_or(text.len(), |range| range.end),
        };
        if !is_whole && text.len() - kept < CONTEXT_BYTES * 2 {
            return Err(too_large());
        }
        document.splice(&[Splice { range: kept..text.len(), text: Vec::new() }])?;
        if matches!(cut, Cut::Lines(_)) && !document.is_changed() {
            return Ok(());
        }
        let has_diff = is_whole && document.encoding.is_some();
        let diff = has_diff.then(|| self.diff(&place, document.original_text(), document.text()));
        let stat = document.stat;
        let bytes = match cut {
            Cut::Bytes(bytes) => document.original_bytes()[..bytes as usize].to_vec(),
            Cut::Lines(_) => document.into_bytes(),
        };
        let outcome = Outcome { diff, ..Outcome::new(Action::Truncate, &place) };
        self.put_rewrites([self.rewrite(&place, Some(stat), bytes, outcome)?])
    }

    /// A regular file that exists, and that both the rules and its own permissions let us write.
    pub(super) fn file_to_rewrite(&self, resolved: Resolved) -> Result<(Place, Spot)> {
        let place = self.guard.target(&resolved, Kind::File)?;
        let location = resolved.existing()?;
        if location.stat().kind != Kind::File {
            return Err(
                Code::NotAFile.because(format!("{} is not a regular file. Name a file.", location.shown()))
            );
        }
        let spot = place.spot()?;
        check_permission(&place, &spot, location.stat().mode)?;
        Ok((place, spot))
    }

    pub(super) fn check_version(&self, document: &Document, given: Option<&str>) -> Result<()> {
        let current = || self.workspace.version_key().version_of(document.original_bytes()).to_string();
        match given {
            Some(given) if given != current() => Err(Code::ContentConflict.because(format!(
                "{} is not at the version given, so it has changed since. Read it again, and use the version from that read.",
                document.shown
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn rewrite_if_changed(
        &self,
        place: &Place,
        document: Document,
        action: Action,
    ) -> Result<Option<Rewrite>> {
        document
            .is_changed()
            .then(|| self.rewrite_as(place, document, Outcome::new(action, place)))
            .transpose()
    }

    fn rewrite_as(&self, place: &Place, document: Document, outcome: Outcome) -> Result<Rewrite> {
        let diff = document.encoding.map(|_| self.diff(place, document.original_text(), document.text()));
        self.rewrite(place, Some(document.stat), document.into_bytes(), Outcome { diff, ..outcome })
    }
}

/// A rename would replace a read-only file without asking, so its permissions are honoured here.
pub(super) fn check_permission(place: &Place, spot: &Spot, mode: u32) -> Result<()> {
    match mode & 0o222 != 0 && spot.is_writable() {
        true => Ok(()),
        false => Err(Code::AccessDenied
            .because(format!("{} is read-only. Its owner can change its permissions.", place.shown()))),
    }
}
