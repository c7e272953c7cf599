use paddock_core::{Code, Failure, Result, byte_size};
use paddock_engine::{Budget, Call, Effect, Image, Render, Rendered, Tool, Toolset};
use paddock_workspace::text::{Position, Span};
use paddock_workspace::{Location, OpenFile};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Files;
use super::excerpt::FileText;

/// 5 MiB once it is in base64, which is the most that models take.
const LARGEST_IMAGE: u64 = (5 << 20) / 4 * 3;

pub struct ReadFile;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    path: String,
    /// From 1; negative counts from the end
    start_line: Option<i64>,
    end_line: Option<i64>,
    #[schemars(range(min = 1))]
    start_column: Option<u64>,
}

#[derive(JsonSchema, Serialize)]
pub struct Output {
    #[serde(flatten)]
    file: FileText,
    /// For an image, which is the result's second block.
    mime_type: Option<&'static str>,
    #[serde(skip)]
    image: Vec<u8>,
}

impl Tool for ReadFile {
    const NAME: &'static str = "read_file";
    const DESCRIPTION: &'static str =
        "Reads a text file as numbered lines, whole or a range, or shows an image.";
    const TOOLSET: Toolset = Toolset::Read;
    const EFFECT: Effect = Effect::READS;
    const BUDGET: Budget = Budget::Reading;
    type Needs = Files;
    type Input = Input;
    type Output = Output;

    fn run(files: &Files, input: Input, call: &Call) -> Result<Output> {
        if let Some((name, _)) = [("start_line", input.start_line), ("end_line", input.end_line)]
            .iter()
            .find(|(_, line)| *line == Some(0))
        {
            return Err(Code::InvalidArgument.because(format!(
                "`{name}` is 0, and lines count from 1. Give 1 for the first, -1 for the last."
            )));
        }
        let start = Position { line: input.start_line.unwrap_or(1), column: input.start_column.unwrap_or(1) };
        let location = files.workspace.locate(&input.path)?;
        let file = location.open()?;
        match FileText::read(
            &files.workspace,
            &location,
            &file,
            Span { start, end_line: input.end_line },
            call.room(),
            call,
        ) {
            // Only a binary file can be an image, so text cannot slip past the screen behind an image's first bytes.
            Err(failure) if failure.code == Code::BinaryFile => read_image(&location, &file, failure),
            text => Ok(Output { file: text?, mime_type: None, image: Vec::new() }),
        }
    }
}

fn read_image(location: &Location, file: &OpenFile, otherwise: Failure) -> Result<Output> {
    let read = |most: u64| file.read_start(most as usize).map_err(|error| location.failure(&error));
    let mime_type = match read(12)?[..] {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', .., b'W', b'E', b'B', b'P'] => "image/webp",
        _ => return Err(otherwise),
    };
    let (path, size) = (location.shown(), file.stamp().size);
    if size > LARGEST_IMAGE {
        let (size, most) = (byte_size(size), byte_size(LARGEST_IMAGE));
        return Err(Code::TooLarge
            .because(format!("{path} is an image of {size}, and the most is {most}. Read a smaller copy.")));
    }
    Ok(Output { file: FileText::without_text(path, size), mime_type: Some(mime_type), image: read(size)? })
}

impl Render for Output {
    fn render(self) -> Rendered {
        if let Some(mime_type) = self.mime_type {
            let summary = format!("{}: {mime_type}, {}", self.file.path, byte_size(self.file.size));
            return Rendered::summary(summary).image(Image { bytes: self.image, mime_type });
        }
        let mut body = String::new();
        self.file.write_numbered(&mut body);
        Rendered::summary(self.file.heading()).untrusted(body).next(self.file.next)
    }
}
