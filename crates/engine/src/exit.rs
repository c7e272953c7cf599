//! The one way out: whatever reaches a caller is redacted, bounded and fenced here, in that order.

use std::borrow::Cow;
use std::fmt::Write;

use paddock_core::{Code, Failure, counted};
use paddock_screen::{Signals, Syntax, markers, redact};
use serde_json::Value;

use crate::tool::Rendered;

const FENCE_BYTES: usize = "\n<untrusted 0123456789abcdef>\n\n</untrusted 0123456789abcdef>".len();
const CUT_NOTE: &str = "\n[cut at the result limit; ask for less]";

pub struct Image {
    pub bytes: Vec<u8>,
    pub mime_type: &'static str,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Verdict {
    Done,
    /// The arguments did not fit, so the tool never ran.
    Malformed(Code),
    Failed(Code),
}

pub struct Reply {
    pub verdict: Verdict,
    pub text: String,
    pub structured: Option<Value>,
    pub image: Option<Image>,
}

/// Tools redact with a file's whole context. This pass catches what none of them read as a file: a name, an
/// argument that is repeated, a library's message.
fn screened(text: &str) -> Cow<'_, str> {
    redact(text, Syntax::Code)
}

pub fn success(rendered: Rendered, mut structured: Option<Value>, budget: usize) -> Reply {
    let Rendered { summary, body, is_untrusted, next, image } = rendered;
    let (summary, body) = (screened(&summary), screened(body.strip_suffix('\n').unwrap_or(&body)));
    let next = next.map_or(String::new(), |next| format!("\nNext: {}", screened(&next.0)));
    let next = if next.len() <= budget / 2 {
        &next[..]
    } else {
        "\nMore is left; the next call is too long to repeat."
    };
    let signals = if is_untrusted { Signals::of(&body).to_string() } else { String::new() };
    let note = if body.is_empty() { signals } else { signals + &redaction_note(&body) };

    let mut text = String::with_capacity(budget.min(summary.len() + body.len() + 256));
    let summary_room = if body.is_empty() { budget - next.len() } else { budget / 4 };
    push_within(&mut text, &summary, summary_room);
    text.push_str(&note[..note.floor_char_boundary(budget / 8)]);
    if !body.is_empty() {
        let room = budget.saturating_sub(text.len() + next.len() + FENCE_BYTES);
        // An id that the text cannot know keeps it from closing its own fence.
        let id = is_untrusted.then(|| u64::from_le_bytes(paddock_store::random_bytes()));
        id.inspect(|id| _ = write!(text, "\n<untrusted {id:016x}>"));
        text.push('\n');
        push_within(&mut text, &body, room);
        id.inspect(|id| _ = write!(text, "\n</untrusted {id:016x}>"));
    }
    text.push_str(next);
    structured.iter_mut().for_each(redact_strings);
    Reply { verdict: Verdict::Done, text, structured, image }
}

pub fn failure(verdict: Verdict, failure: &Failure, budget: usize) -> Reply {
    let mut text = String::new();
    push_within(&mut text, &screened(&failure.to_string()), budget);
    Reply { verdict, text, structured: None, image: None }
}

fn push_within(out: &mut String, text: &str, room: usize) {
    if text.len() <= room {
        return out.push_str(text);
    }
    out.push_str(&text[..text.floor_char_boundary(room.saturating_sub(CUT_NOTE.len()))]);
    out.push_str(CUT_NOTE);
}

fn redaction_note(body: &str) -> String {
    let mut rules: Vec<_> = markers(body).map(|rule| rule.name()).collect();
    let count = rules.len();
    rules.sort_unstable();
    rules.dedup();
    if count == 0 {
        String::new()
    } else {
        format!("; {} ({})", counted(count, "redaction"), rules.join(", "))
    }
}

fn redact_strings(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(redacted) = screened(text) {
                *text = redacted;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(redact_strings),
        Value::Object(members) => members.values_mut().for_each(redact_strings),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
