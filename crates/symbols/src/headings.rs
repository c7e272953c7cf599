//! The sections of a Markdown text.

use std::ops::Range;

use bstr::ByteSlice;

use crate::outline::Definition;
use crate::symbol::{Kind, Method};

/// Each runs from its heading to the next of the same or a higher rank.
pub fn sections(text: &[u8]) -> Vec<Definition> {
    let (mut sections, mut open) = (Vec::<Definition>::new(), Vec::<(usize, usize)>::new());
    // Front matter is passed over as code is.
    let mut fence = text.starts_with(b"---\n").then_some(&b"---"[..]);
    let (mut next, mut paragraph) = (fence.map_or(0, |fence| fence.len() + 1), None);
    for line in text[next..].lines() {
        let (start, words) = (next, line.trim_ascii());
        next += line.len() + 1;
        let run = &words[..words.iter().take_while(|byte| **byte == words[0]).count()];
        let above: Option<Range<usize>> = paragraph.take();
        if let Some(opening) = fence {
            fence = fence.filter(|_| !(words == run && run.starts_with(opening)));
            continue;
        }
        let (rank, heading, title) = match (run, above) {
            ([b'`' | b'~', _, _, ..], _) if !words[run.len()..].contains(&b'`') => {
                fence = Some(run);
                continue;
            }
            ([b'#', ..], _)
                if line.starts_with(run) && run.len() <= 6 && words.get(run.len()) == Some(&b' ') =>
            {
                let title = words[run.len()..].trim_ascii_start();
                let end = start + words.len();
                (run.len(), start..end, end - title.len()..end)
            }
            ([sign @ (b'=' | b'-'), _, ..], Some(above)) if words == run => {
                (if *sign == b'=' { 1 } else { 2 }, above.clone(), above)
            }
            _ => {
                let is_prose = line.first().is_some_and(|first| !b" \t-*+>|<".contains(first));
                paragraph = is_prose.then_some(start..start + words.len());
                continue;
            }
        };
        while let Some((_, index)) = open.pop_if(|(other, _)| *other >= rank) {
            sections[index].extent.end = heading.start;
        }
        open.push((rank, sections.len()));
        sections.push(Definition {
            kind: Kind::Section,
            name: title,
            receiver: None,
            extent: heading.start..text.len(),
            signature: heading,
            method: Method::Pattern,
        });
    }
    sections
}
