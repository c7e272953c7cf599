use paddock_core::{Code, Control, Failure, Result, counted};
use paddock_engine::{Call, Effect, Render, Rendered, Tool, Toolset};
use paddock_screen::Syntax;
use paddock_workspace::text::{LARGEST_SURVEYED, Survey, TextReader, holds_secret};
use paddock_workspace::{Kind, Location, OpenFile};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Files;
use super::entry::EntryKind;
use crate::digest::{Algorithm, Hasher};

pub struct FileInfo;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    path: String,
    hash: Option<Algorithm>,
}

#[derive(JsonSchema, Serialize)]
pub struct Output {
    path: String,
    kind: EntryKind,
    size: u64,
    modified: String,
    changed: String,
    mode: String,
    /// Where a link leads, if inside the root. The other facts are then the target's.
    target: Option<String>,
    /// An encoding, or binary.
    content: Option<&'static str>,
    lines: Option<u64>,
    line_ends: Option<&'static str>,
    version: Option<String>,
    algorithm: Option<Algorithm>,
    hash: Option<String>,
}

impl Tool for FileInfo {
    const NAME: &'static str = "file_info";
    const DESCRIPTION: &'static str =
        "Type, size, times, mode, line count and optional hash of a path, without its content.";
    const TOOLSET: Toolset = Toolset::Read;
    const EFFECT: Effect = Effect::READS;
    type Needs = Files;
    type Input = Input;
    type Output = Output;

    fn run(files: &Files, input: Input, call: &Call) -> Result<Output> {
        let itself = files.workspace.locate_link(&input.path)?;
        let target = match (itself.stat().kind == Kind::Link).then(|| files.workspace.locate(&input.path)) {
            Some(Err(failure)) if failure.code == Code::NotFound && input.hash.is_none() => None,
            target => target.transpose()?,
        };
        let location = target.as_ref().unwrap_or(&itself);
        let (stat, time) =
            (location.stat(), |nanoseconds: i64| jiff::Timestamp::from_second(nanoseconds / 1_000_000_000));
        let mut output = Output {
            path: itself.shown().to_owned(),
            kind: stat.kind.into(),
            size: stat.stamp.size,
            modified: time(stat.stamp.modified).unwrap_or_default().to_string(),
            changed: time(stat.stamp.changed).unwrap_or_default().to_string(),
            mode: format!("{:04o}", stat.mode),
            target: target.as_ref().map(|target| target.root().show(target.path())),
            content: None,
            lines: None,
            line_ends: None,
            version: None,
            algorithm: input.hash,
            hash: None,
        };
        match (location.open(), input.hash) {
            (Ok(file), _) => output.describe_content(files, location, &file, call)?,
            (Err(failure), Some(_)) => return Err(failure),
            (Err(_), None) => {}
        }
        Ok(output)
    }
}

impl Output {
    fn describe_content(
        &mut self,
        files: &Files,
        location: &Location,
        file: &OpenFile,
        call: &Call,
    ) -> Result<()> {
        let (failure, mut buffer) = (|error| location.failure(&error), Vec::new());
        let reader = TextReader::new(file, &mut buffer).map_err(failure)?;
        self.content = Some(reader.as_ref().map_or("binary", |reader| reader.encoding().name()));
        if self.size <= LARGEST_SURVEYED {
            self.version = Some(file.version(files.workspace.version_key()).map_err(failure)?.to_string());
            let survey = reader
                .map(|mut reader| Survey::take(&mut reader, call))
                .transpose()
                .map_err(failure)?
                .flatten();
            (self.lines, self.line_ends) =
                survey.map(|survey| (survey.lines, survey.line_ends.name())).unzip();
        }
        let Some(algorithm) = self.algorithm else { return Ok(()) };
        if let Some(reader) = TextReader::new(file, &mut buffer).map_err(failure)?
            && holds_secret(reader, Syntax::of_path(location.path()), call)
                .map_err(failure)?
                .ok_or_else(Failure::stopped)?
        {
            return Err(Code::AccessDenied.because(format!(
                "{} holds a redacted secret, which its hash would let be guessed. Call without hash and compare versions.",
                self.path
            )));
        }
        let mut hasher = Hasher::new(algorithm);
        let hash_chunk = |chunk: &[u8]| {
            hasher.update(chunk);
            !call.should_stop()
        };
        file.for_each_chunk(hash_chunk).map_err(failure)?;
        self.hash = Some(hasher.into_hex());
        if call.should_stop() { Err(Failure::stopped()) } else { Ok(()) }
    }
}

impl Render for Output {
    fn render(self) -> Rendered {
        let facts = [
            self.target.map(|target| format!("link to {target}")),
            Some(if self.kind == EntryKind::Link { "broken link".to_owned() } else { self.kind.to_string() }),
            (self.kind == EntryKind::File).then(|| counted(self.size, "byte")),
            self.lines.map(|lines| counted(lines, "line")),
            self.content.map(str::to_owned),
            self.line_ends.map(str::to_owned),
            self.version.map(|version| format!("version {version}")),
        ];
        let summary =
            format!("{}: {}", self.path, facts.into_iter().flatten().collect::<Vec<_>>().join(", "));
        let hash = self
            .algorithm
            .zip(self.hash)
            .map_or(String::new(), |(algorithm, hash)| format!("\n{algorithm} {hash}"));
        Rendered::summary(summary).trusted(format!(
            "mode {}, modified {}, changed {}{hash}",
            self.mode, self.modified, self.changed
        ))
    }
}
