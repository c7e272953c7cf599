//! Chooses the part of a command's output that fits a reply, and spells it as replies do.

use std::ops::Range;

use paddock_exec::{OutputLog, Stream};
use paddock_workspace::Workspace;
use schemars::JsonSchema;
use serde::Serialize;

/// For the line that marks a change of stream.
const LABEL_BYTES: usize = "\n[stderr]\n".len();
const GAP_BYTES: usize = 64;

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum View {
    /// From the offset on, as much as fits.
    Page,
    /// The beginning and the end, which is where tests put their failures.
    HeadAndTail,
}

#[derive(Default)]
pub struct Transcript {
    pub sections: Vec<Section>,
    pub is_lossy: bool,
    /// The first offset that is not shown and can still be read.
    pub unread: Option<u64>,
}

#[derive(JsonSchema, Serialize)]
pub struct Section {
    pub source: Source,
    pub text: String,
}

#[derive(Clone, Copy, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Stdout,
    Stderr,
    /// Says what is left out here.
    Gap,
}

impl Transcript {
    pub fn of(log: &OutputLog, from: u64, view: View, room: usize, workspace: &Workspace) -> Self {
        // Markers, labels and replaced bytes make text longer than it was, by an amount that only trying shows.
        let mut length = room as u64;
        loop {
            let transcript = Self::of_length(log, from, view, length, workspace);
            let cost =
                transcript.sections.iter().map(|section| section.text.len() + LABEL_BYTES).sum::<usize>();
            if cost <= room || length <= GAP_BYTES as u64 / 4 {
                return transcript;
            }
            length = length * room.saturating_sub(GAP_BYTES).max(room / 2) as u64 / cost as u64;
        }
    }

    fn of_length(log: &OutputLog, mut from: u64, view: View, length: u64, workspace: &Workspace) -> Self {
        let mut transcript = Self::default();
        let (end, mut dropped) = (log.end(), log.dropped().filter(|dropped| from < dropped.end));
        if let Some(dropped) = dropped.take_if(|dropped| dropped.contains(&from)) {
            transcript.push_gap(format!("{} bytes are no longer kept", dropped.end - from));
            from = dropped.end;
        }
        let kept_until = dropped.as_ref().map_or(end, |dropped| dropped.start);
        let head = if view == View::Page || end - from <= length { length } else { length / 4 };
        let head_end = match from + head {
            limit if limit >= kept_until => kept_until,
            limit => log.cut_in(from + head.div_ceil(2)..limit, true),
        };
        transcript.push(log, from..head_end, workspace);
        transcript.unread = (head_end < end).then_some(head_end);
        if view == View::HeadAndTail && head_end < end {
            let earliest =
                end.saturating_sub(length - head).max(dropped.map_or(head_end, |dropped| dropped.end));
            let tail_start = log.cut_in(earliest..earliest.midpoint(end), false);
            transcript.push_gap(format!("{} bytes left out, from offset {head_end}", tail_start - head_end));
            transcript.push(log, tail_start..end, workspace);
        }
        transcript
    }

    fn push(&mut self, log: &OutputLog, range: Range<u64>, workspace: &Workspace) {
        for passage in log.read(range) {
            self.is_lossy |= passage.is_lossy;
            let source = if passage.stream == Stream::Stdout { Source::Stdout } else { Source::Stderr };
            let text = passage.text.replace("\r\n", "\n").replace('\r', "\n");
            self.sections.push(Section { source, text: with_logical_paths(text, workspace) });
        }
    }

    fn push_gap(&mut self, text: String) {
        self.sections.push(Section { source: Source::Gap, text });
    }
}

/// Output is standard output until a label says otherwise.
pub fn render(sections: &[Section]) -> String {
    let (mut body, mut stream) = (String::new(), Source::Stdout);
    for Section { source, text } in sections {
        if !body.is_empty() && !body.ends_with('\n') {
            body.push('\n');
        }
        match source {
            Source::Gap => body.extend(["[", text, "]\n"]),
            _ if *source == stream => body.push_str(text),
            _ => {
                stream = *source;
                body.extend([if stream == Source::Stdout { "[stdout]\n" } else { "[stderr]\n" }, text]);
            }
        }
    }
    body
}

/// Replaces each root's host path, so that the paths in a stack trace can be given to the other tools.
pub fn with_logical_paths(mut text: String, workspace: &Workspace) -> String {
    let is_in_name = |character: char| character.is_alphanumeric() || "_-.".contains(character);
    let mut roots: Vec<_> = workspace.roots().iter().collect();
    roots.sort_by_key(|root| std::cmp::Reverse(root.host_path()));
    for root in roots {
        let host_path = root.host_path().to_string_lossy();
        let (mut spelled, mut copied) = (String::new(), 0);
        for (start, _) in text.match_indices(&*host_path).filter(|_| host_path != "/") {
            let rest = &text[start + host_path.len()..];
            // A full stop may end the sentence; followed by more of a name, it makes another folder's.
            if text[..start].ends_with(is_in_name)
                || rest.strip_prefix('.').unwrap_or(rest).starts_with(is_in_name)
            {
                continue;
            }
            spelled.push_str(&text[copied..start]);
            copied = start + host_path.len();
            match rest.strip_prefix('/').filter(|path| path.starts_with(is_in_name)) {
                Some(_) => {
                    spelled.push_str(root.prefix());
                    copied += 1;
                }
                None => spelled.push_str(root.show(b"").trim_end_matches('/')),
            }
        }
        text = spelled + &text[copied..];
    }
    text
}
