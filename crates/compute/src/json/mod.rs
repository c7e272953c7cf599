//! Checks JSON text, and checks it against a schema: draft 2020-12, unless `$schema` names an earlier one.

mod meter;
mod prepare;

use boon::{CompileError, Compiler, ErrorKind, Schemas, SchemeUrlLoader, ValidationError};
use paddock_core::{Code, Failure, Result};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use self::meter::Meter;
use crate::stopwatch::{Stopwatch, too_much_work};

const LARGEST_SCHEMA: usize = 256 << 10;
const MOST_PROBLEMS: usize = 50;
const SCHEMA_URL: &str = "paddock:///schema";
const NEGATION_URL: &str = "paddock:///negation";

#[derive(Default, JsonSchema, Serialize)]
pub struct Verdict {
    pub valid: bool,
    /// Why the text is not JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub syntax_error: Option<String>,
    /// The first 50 ways in which it breaks the schema.
    pub problems: Vec<Problem>,
    /// Absent if finding them all was too much work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem_count: Option<usize>,
}

#[derive(JsonSchema, Serialize)]
pub struct Problem {
    /// A JSON pointer.
    pub at: String,
    pub message: String,
}

pub fn validate(json: &str, schema: Option<&str>, stopwatch: &Stopwatch) -> Result<Verdict> {
    let fits = Verdict { valid: true, problem_count: Some(0), ..Verdict::default() };
    let instance = match parse(json) {
        Ok(instance) => instance,
        Err(error) if error.to_string().starts_with("recursion limit") => {
            return Err(Code::TooLarge.because("`json` is nested more than 127 deep. Check a part of it."));
        }
        Err(error) => return Ok(Verdict { valid: false, syntax_error: Some(error.to_string()), ..fits }),
    };
    let Some(schema) = schema else { return Ok(fits) };
    if schema.len() > LARGEST_SCHEMA {
        return Err(Code::TooLarge.because("`schema` is over 256 KiB. Give the part that applies."));
    }
    let mut schema = parse(schema).map_err(|error| bad_schema(&format!("is not JSON: {error}")))?;
    let meter = Meter::new(prepare::prepare(&mut schema)?, &instance, stopwatch)?;

    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    // The default loader reads files. This one knows no scheme, and the drafts' own schemas are built in.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    meter::install(&mut compiler);
    compiler.add_resource(SCHEMA_URL, schema).map_err(explain)?;
    compiler.add_resource(NEGATION_URL, json!({"not": {"$ref": SCHEMA_URL}})).map_err(explain)?;
    let schema = compiler.compile(SCHEMA_URL, &mut schemas).map_err(explain)?;
    let negation = compiler.compile(NEGATION_URL, &mut schemas).map_err(explain)?;

    // Under `not` the library keeps no errors, so the verdict takes no memory.
    let is_valid = meter.limit_time(|| schemas.validate(&instance, negation).is_err());
    if is_valid.ok_or_else(|| too_much_work("Simplify the schema's references, or check less at once."))? {
        return Ok(fits);
    }
    let mut verdict = Verdict::default();
    if let Some(Some(error)) = meter.limit_time_and_errors(|| schemas.validate(&instance, schema).err()) {
        let mut count = 0;
        collect(&error, &mut verdict.problems, &mut count)?;
        verdict.problem_count = Some(count);
    }
    Ok(verdict)
}

fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text.strip_prefix('\u{feff}').unwrap_or(text))
}

fn collect(error: &ValidationError, problems: &mut Vec<Problem>, count: &mut usize) -> Result<()> {
    let message = || match &error.kind {
        ErrorKind::Format { err, .. } => err.to_string(),
        ErrorKind::AnyOf | ErrorKind::OneOf(None) => {
            let reasons: Vec<_> = error.causes.iter().take(4).map(|cause| first_reason(cause).1).collect();
            format!("fits none of the alternatives: {}", reasons.join("; "))
        }
        other => other.to_string(),
    };
    match &error.kind {
        ErrorKind::RefCycle { .. } => {
            return Err(bad_schema("refers to itself without moving into the value"));
        }
        ErrorKind::Group | ErrorKind::Schema { .. } | ErrorKind::Reference { .. } | ErrorKind::AllOf => {
            return error.causes.iter().try_for_each(|cause| collect(cause, problems, count));
        }
        _ if problems.len() < MOST_PROBLEMS => {
            problems.push(Problem { at: error.instance_location.to_string(), message: shortened(message()) });
        }
        _ => {}
    }
    *count += 1;
    Ok(())
}

/// Where, and what.
fn first_reason(error: &ValidationError) -> (String, String) {
    match (error.causes.first(), &error.kind) {
        (Some(cause), _) => first_reason(cause),
        (None, ErrorKind::Format { err, .. }) => (error.instance_location.to_string(), err.to_string()),
        (None, kind) => (error.instance_location.to_string(), kind.to_string()),
    }
}

/// A message may list a long enumeration. It is cut between words, since half a key would escape redaction.
fn shortened(message: String) -> String {
    match message.len() > 400 {
        true => format!(
            "{} …",
            message[..message.floor_char_boundary(400)].rsplit_once(' ').unwrap_or_default().0
        ),
        false => message,
    }
}

fn explain(error: CompileError) -> Failure {
    match error {
        CompileError::UnsupportedUrlScheme { .. } | CompileError::LoadUrlError { .. } => {
            Code::InvalidArgument.because(
                "`schema` refers to another document, and none is ever fetched. Copy it under $defs.",
            )
        }
        CompileError::ValidationError { src, .. } => {
            let (at, what) = first_reason(&src);
            bad_schema(&format!("is not a valid schema at '{at}': {}", shortened(what)))
        }
        other => {
            bad_schema(&format!("cannot be used: {}", shortened(other.to_string().replace(SCHEMA_URL, ""))))
        }
    }
}

fn bad_schema(what: &str) -> Failure {
    Code::InvalidArgument.because(format!("`schema` {what}. Correct it and call again."))
}
