use std::fmt::Write;

use paddock_core::{Code, Failure, Result, counted};
use paddock_engine::{Budget, Call, Effect, NextCall, Render, Rendered, Tool, Toolset};
use paddock_search::{NamePattern, NameQuery};
use paddock_workspace::Location;
use paddock_workspace::text::Span;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Files;
use super::excerpt::FileText;
use super::skipped;
use crate::page::fitting;

const MOST_FILES: usize = 200;
/// A file waits for the next page rather than get a share smaller than this.
const SMALLEST_SHARE: usize = 2 << 10;
/// A heading or an error, less its path.
const HEADING_BYTES: usize = 130;

pub struct ReadFiles;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    paths: Option<Vec<String>>,
    glob: Option<String>,
    #[serde(default)]
    offset: usize,
}

#[derive(Default, JsonSchema, Serialize)]
pub struct Output {
    files: Vec<Item>,
    more: bool,
    /// What a glob that matched nothing passed over.
    note: Option<String>,
    next: Option<NextCall>,
}

#[derive(JsonSchema, Serialize)]
struct Item {
    file: Option<FileText>,
    error: Option<String>,
}

impl Tool for ReadFiles {
    const NAME: &'static str = "read_files";
    const DESCRIPTION: &'static str =
        "Reads several files in one call, by paths or by glob. Long ones are cut.";
    const TOOLSET: Toolset = Toolset::Read;
    const EFFECT: Effect = Effect::READS;
    const BUDGET: Budget = Budget::Reading;
    const MOST_ARGUMENT_BYTES: usize = 64 << 10;
    type Needs = Files;
    type Input = Input;
    type Output = Output;

    fn run(files: &Files, input: Input, call: &Call) -> Result<Output> {
        let mut output = Output::default();
        let paths = match (input.paths, &input.glob) {
            (Some(paths), None) if !paths.is_empty() => paths,
            (None, Some(glob)) => {
                let wanted = input.offset.saturating_add(MOST_FILES + 1);
                let query = NameQuery {
                    pattern: NamePattern::glob(glob)?,
                    folders: Some(false),
                    include_ignored: false,
                    wanted,
                };
                let found = files.search.names(&files.workspace.scopes(None)?, &query, call);
                if found.is_incomplete {
                    return Err(Failure::stopped());
                }
                output.note = found
                    .skipped
                    .map(|skipped| format!("the glob matches no file; {}", skipped::describe(&skipped)));
                found.matches.into_iter().map(|found| found.path).collect()
            }
            _ => {
                return Err(
                    Code::InvalidArgument.because("give either `paths`, with at least one path, or `glob`.")
                );
            }
        };
        let located = paths
            .iter()
            .skip(input.offset)
            .map(|path| (files.workspace.locate(path), path.len() + HEADING_BYTES));
        let least_cost =
            |(found, heading): &(Result<Location>, usize)| heading + need(found).min(SMALLEST_SHARE);
        let (page, more) = fitting(located, MOST_FILES, call.room(), least_cost);

        // Smallest first, so that what a small file leaves of its share goes to the larger ones.
        let mut room = call.room().saturating_sub(page.iter().map(|(_, heading)| heading).sum());
        let mut by_size: Vec<_> = page.into_iter().map(|(found, _)| found).enumerate().collect();
        by_size.sort_by_key(|(_, found)| need(found));
        let (count, mut items) = (by_size.len(), Vec::new());
        for (done, (position, found)) in by_size.into_iter().enumerate() {
            let share = room / (count - done);
            let read = found.and_then(|found| {
                FileText::read(&files.workspace, &found, &found.open()?, Span::WHOLE, share, call)
            });
            room = room.saturating_sub(read.as_ref().map_or(0, FileText::cost));
            items.push((
                position,
                Item { error: read.as_ref().err().map(Failure::to_string), file: read.ok() },
            ));
        }
        items.sort_by_key(|(position, _)| *position);
        output.files = items.into_iter().map(|(_, item)| item).collect();

        let next_page = more.then(|| match input.glob {
            Some(_) => call.again_with(json!({"offset": input.offset + count})),
            None => {
                let logical =
                    |path: &String| files.workspace.logical(path).unwrap_or_else(|| "..".to_owned());
                NextCall::new(
                    Self::NAME,
                    json!({"paths": paths[input.offset + count..].iter().map(logical).collect::<Vec<_>>()}),
                )
            }
        });
        let first_cut = output.files.iter().find_map(|item| item.file.as_ref()?.next.clone());
        Ok(Output { more, next: next_page.or(first_cut), ..output })
    }
}

/// Enough for the whole file once its lines are numbered, unless they are very short.
fn need(found: &Result<Location>) -> usize {
    found.as_ref().map_or(0, |found| (found.stat().stamp.size as usize).saturating_mul(2) + 16)
}

impl Render for Output {
    fn render(self) -> Rendered {
        let (mut body, mut failed, mut cut) = (String::new(), 0, 0);
        for item in &self.files {
            item.error.iter().for_each(|error| _ = writeln!(body, "== {error}"));
            failed += usize::from(item.error.is_some());
            if let Some(file) = &item.file {
                _ = writeln!(body, "== {}{}", file.heading(), if file.next.is_some() { ", cut" } else { "" });
                file.write_numbered(&mut body);
                cut += usize::from(file.next.is_some());
            }
        }
        let parts = [
            Some(format!("{} read", counted(self.files.len() - failed, "file"))),
            (cut > 0).then(|| format!("{cut} cut, to go on with read_file")),
            (failed > 0).then(|| format!("{failed} failed")),
            self.more.then(|| "more to come".to_owned()),
            self.note,
        ];
        Rendered::summary(parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
            .untrusted(body)
            .next(self.next)
    }
}
