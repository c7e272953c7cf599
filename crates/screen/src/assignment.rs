//! A literal given to a secret-sounding name, in any of the ways that languages and formats allow.

use std::ops::Range;

use crate::bytes::{
    contains_any, count_leading, count_trailing, ends_with, first, is_base64url, is_blank, is_quote, last,
    skip, strip_any,
};
use crate::name::{self, Meaning};
use crate::scan::{Alphabet, Scan};
use crate::value::{self, Evidence, SAMPLE_BYTES};
use crate::{Rule, Syntax, literal, token};

/// How a name is joined to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// `name = value`, `name: value` and their relatives.
    Assigns,
    /// A comparison, a fallback or a call: `name == "value"`, `name || "value"`, `name("value")`.
    Mentions,
    /// Only white space: `#define NAME "value"`, `--name value`.
    Space,
    /// `<name>value</name>`.
    Element,
}

/// Longer operators come before their prefixes.
#[rustfmt::skip]
const OPERATORS: &[(&str, Link)] = &[
    ("===", Link::Mentions), ("!==", Link::Mentions), ("==", Link::Mentions), ("!=", Link::Mentions),
    ("=>", Link::Assigns), ("=", Link::Assigns), (":=", Link::Assigns), (":-", Link::Assigns),
    (":", Link::Assigns), ("?=", Link::Assigns), ("||=", Link::Assigns), ("??=", Link::Assigns),
    ("<-", Link::Assigns), ("||", Link::Mentions), ("??", Link::Mentions), ("?:", Link::Mentions),
    ("or ", Link::Mentions), ("(", Link::Mentions), (">", Link::Element),
];

const SCHEMES: &[&str] =
    &["Bearer ", "Basic ", "Token ", "Bot ", "ApiKey ", "Negotiate ", "NTLM ", "OAuth ", "Key ", "SSWS "];

/// A name in its surroundings.
struct Name<'a> {
    before: &'a [u8],
    bytes: &'a [u8],
    after: &'a [u8],
}

/// `at` is somewhere in what may be a secret-sounding name.
pub fn check(scan: &mut Scan, at: usize) -> Option<()> {
    let name = Name::around(scan.text, at)?;
    let (link, rest) = name.link()?;
    let (range, evidence) = locate_value(scan, &name, link, rest)?;
    let meaning = name::meaning(name.bytes)?;
    if meaning == Meaning::Authorization {
        return check_authorization(scan, range, evidence);
    }
    let evidence = evidence?;
    let value = &scan.text[range.clone()];
    if token::is_aws_secret_key(value) && contains_any(name.bytes, &["aws", "secret_access", "secretaccess"])
    {
        return scan.report(range, Rule::AwsSecretKey);
    }
    // Of a block, the first line speaks for all.
    let sample = first(value, SAMPLE_BYTES).split(|byte| b"\r\n".contains(byte)).next()?;
    (value::is_secret(sample, meaning, evidence) && !name.is_branch()).then_some(())?;
    scan.report(range, Rule::AssignedSecret)
}

impl<'a> Name<'a> {
    fn around(text: &'a [u8], at: usize) -> Option<Name<'a>> {
        /// The telling word is at or near the end of a name.
        const MAX_TAIL: usize = 32;
        let tail = match strip_any(&text[at..], &["IDENTIFIED BY"]) {
            Some(after) => text.len() - after.len() - at,
            None => count_leading(&text[at..], MAX_TAIL, is_base64url),
        };
        let head = count_trailing(&text[..at], 64, |byte| is_base64url(byte) || byte == b'.');
        let (start, end) = (at - head, at + tail);
        let name = Name { before: &text[..start], bytes: &text[start..end], after: &text[end..] };
        (tail < MAX_TAIL && !name.before.ends_with(b"[redacted:")).then_some(name)
    }

    /// How the name is joined to what follows, and the text from where a value would start.
    fn link(&self) -> Option<(Link, &'a [u8])> {
        let unquoted = match self.after {
            [b'\\', quote, rest @ ..] | [quote, rest @ ..] if is_quote(*quote) => Some(rest),
            _ => None,
        };
        let rest = unquoted.unwrap_or(self.after);
        if let Some(value) = value_of_pair(self.before, rest) {
            return Some(value);
        }
        let rest = match rest {
            [b']' | b')', rest @ ..] if unquoted.is_some() || self.before.ends_with(b":") => rest,
            [b'[', size @ ..] => skip(size, is_base64url).strip_prefix(b"]")?,
            _ => rest,
        };
        let spaced = skip(rest, is_blank);
        if let Some(value) = after_type(spaced, spaced.len() < rest.len()) {
            return Some((Link::Assigns, skip(value, is_blank)));
        }
        if let Some(argument) = spaced.strip_prefix(b",") {
            // `getenv("NAME", "value")` and `["--name", "value"]`, but not a list of names.
            let opening = self.before.len() - count_trailing(self.before, 2, is_quote);
            let is_pair = self.before[..opening].ends_with(b"(") || self.is_flag();
            let argument = skip(argument, is_blank);
            let argument = strip_any(argument, &["default="]).unwrap_or(argument);
            return (unquoted.is_some() && is_pair).then_some((Link::Mentions, argument));
        }
        match OPERATORS.iter().find(|(operator, _)| spaced.starts_with(operator.as_bytes())) {
            Some((operator, link)) => Some((*link, skip(&spaced[operator.len()..], is_blank))),
            None => (spaced.len() < rest.len() && unquoted.is_none()).then_some((Link::Space, spaced)),
        }
    }

    fn is_flag(&self) -> bool {
        self.bytes.starts_with(b"-")
    }

    fn is_variable_of_environment(&self) -> bool {
        !self.bytes.iter().any(u8::is_ascii_lowercase)
    }

    /// Whether this is the middle of `condition ? "password" : "text"`, or a `case` label.
    fn is_branch(&self) -> bool {
        let before = &self.before[..self.before.len() - count_trailing(self.before, 1, is_quote)];
        (before.ends_with(b"? ")
            || before.ends_with(b"case ")
            || (before.ends_with(b"?") && before.len() < self.before.len()))
            && skip(self.after, |byte| is_quote(byte) || is_blank(byte)).starts_with(b":")
    }

    /// Whether `name=` is part of a query, a connection string or a command line. Those are the
    /// bare values that source code holds, inside its strings.
    fn is_embedded(&self) -> bool {
        let after_semicolon = self.before.ends_with(b";") || self.before.ends_with(b"; ");
        self.after.starts_with(b"=")
            && !self.bytes.contains(&b'.')
            && (self.is_flag()
                || matches!(self.before, [.., b'?' | b'"' | b'\''])
                || (self.before.ends_with(b"&") && !self.before.ends_with(b"&&"))
                || (after_semicolon && self.bytes[0].is_ascii_uppercase())
                || contains_any(last(self.before, 48), &["user=", "uid=", "dbname=", "host="])
                    && !contains_any(last(self.before, 48), &[",", "(", "\n"]))
    }
}

/// Reads the rest of a name and value that are two fields, as in `name="password" value=`,
/// `name: PASSWORD` above `value:`, or a property list's `<key>` and `<string>`.
fn value_of_pair<'a>(before: &[u8], rest: &'a [u8]) -> Option<(Link, &'a [u8])> {
    let is_space = |byte: u8| byte.is_ascii_whitespace();
    if let Some(rest) = rest.strip_prefix(b"</key>") {
        return Some((Link::Element, skip(rest, is_space).strip_prefix(b"<string>")?));
    }
    let field = skip(rest, |byte| is_space(byte) || is_quote(byte) || byte == b',');
    let operator = skip(strip_any(field, &["value"])?, |byte| is_quote(byte) || is_blank(byte));
    let label = &before[..before.len() - count_trailing(before, 6, |byte| b"\"' :=".contains(&byte))];
    (ends_with(label, "name") || ends_with(label, "key")).then_some(())?;
    Some((Link::Assigns, skip(strip_any(operator, &[":", "="])?, is_blank)))
}

/// What follows the `=` of a declaration with a type: `: &'static str =`, or Go's ` string =`.
fn after_type(rest: &[u8], follows_space: bool) -> Option<&[u8]> {
    if follows_space && let Some(value) = strip_any(rest, &["string = ", "As String = "]) {
        return Some(value);
    }
    let annotation = rest.strip_prefix(b":")?;
    let is_type = |byte: u8| byte.is_ascii_alphanumeric() || b" &'_.?|[]<>;".contains(&byte);
    let (annotation, rest) = annotation.split_at(count_leading(annotation, 32, is_type));
    let value = rest.strip_prefix(b"=")?;
    let is_string = contains_any(annotation, &["str", "bytes", "u8", "final"]);
    (is_string && (annotation.ends_with(b" ") || value.first().is_some_and(|&b| is_quote(b))))
        .then_some(value)
}

/// The value's place, and how sure it is to be a literal: `None` if this syntax says it is not one.
fn locate_value(
    scan: &mut Scan,
    name: &Name,
    link: Link,
    rest: &[u8],
) -> Option<(Range<usize>, Option<Evidence>)> {
    if link == Link::Element {
        let is_tag = matches!(name.before, [.., b'<' | b':' | b'"' | b'>']);
        let is_config = scan.syntax == Syntax::Config;
        let evidence = if is_config { Evidence::Sure } else { Evidence::Doubtful };
        return Some((literal::element_text(scan, is_tag.then_some(rest)?)?, Some(evidence)));
    }
    if let Some(range) = literal::quoted(scan, rest) {
        let is_sure = link == Link::Assigns || (link == Link::Space && name.is_variable_of_environment());
        return Some((range, Some(if is_sure { Evidence::Sure } else { Evidence::Doubtful })));
    }
    if link == Link::Assigns {
        if let Some(next_line) = strip_any(rest, &["\n", "\r\n", "\\\n", "\\\r\n"]) {
            let range = literal::quoted(scan, skip(next_line, is_blank))?;
            // A quoted key on the next line is a child, not a value.
            let is_key = scan.text.get(range.end + 1) == Some(&b':');
            return (!is_key).then_some((range, Some(Evidence::Doubtful)));
        }
        if scan.syntax != Syntax::Code
            && let Some(range) = literal::block_scalar(scan, rest, name.before.len())
        {
            return Some((range, Some(Evidence::Sure)));
        }
    }
    let may_be_value = match link {
        Link::Assigns => {
            scan.syntax != Syntax::Code || name.is_embedded() || ends_with(name.bytes, "authorization")
        }
        Link::Space => name.is_flag() || (scan.syntax == Syntax::Config && is_directive(name)),
        Link::Mentions | Link::Element => false,
    };
    may_be_value.then_some(())?;
    let range = literal::bare(scan, scan.offset_of(rest));
    let evidence = bare_evidence(scan, name, link, &range);
    Some((range, evidence))
}

/// `ENV NAME value` in a Dockerfile, or `name value` on a line of its own in a daemon's config.
fn is_directive(name: &Name) -> bool {
    let before = &name.before[..name.before.len() - count_trailing(name.before, 96, is_blank)];
    before.is_empty()
        || ["\n", "ENV", "set -x", "set -gx", "setenv"].iter().any(|start| ends_with(before, start))
}

fn bare_evidence(scan: &Scan, name: &Name, link: Link, range: &Range<usize>) -> Option<Evidence> {
    let value = first(&scan.text[range.clone()], SAMPLE_BYTES);
    let callee = count_leading(value, SAMPLE_BYTES, |byte| is_base64url(byte) || b".:$!".contains(&byte));
    let is_expression = matches!(value.get(callee), Some(b'(' | b'[' | b'{'))
        && !(callee > 0 && value.len() >= 12 && value::looks_random(value) && !value.contains(&b'_'));
    if is_expression || matches!(value, [b':' | b'=', ..] | [.., b':' | b'-']) && !value::looks_random(value)
    {
        return None;
    }
    let after = &scan.text[range.end..];
    if after.starts_with(b"<") && !after.starts_with(b"</") && !after.starts_with(b"<br") {
        return None; // A generic type.
    }
    let ends_line = matches!(skip(after, is_blank), [] | [b'\r' | b'\n' | b'#', ..]);
    let is_exported = name.after.starts_with(b"=") && name.is_variable_of_environment();
    if name.after.starts_with(b"= ") && is_exported {
        return None; // `NAME= command` sets it to nothing.
    }
    let is_sure = link == Link::Assigns
        && match scan.syntax {
            Syntax::Code => false,
            Syntax::Text => is_exported,
            Syntax::Config => is_exported || ends_line,
        };
    Some(if is_sure { Evidence::Sure } else { Evidence::Doubtful })
}

/// The credential in an `Authorization` value, after its scheme if it has one.
fn check_authorization(scan: &mut Scan, range: Range<usize>, evidence: Option<Evidence>) -> Option<()> {
    let (range, meaning) = match strip_any(&scan.text[range.start..], SCHEMES) {
        Some(credential) => {
            let start = scan.offset_of(skip(credential, is_blank));
            (token::without_full_stop(scan, start, Alphabet::Credential), Meaning::Authorization)
        }
        None => (evidence.map(|_| range)?, Meaning::Ambiguous),
    };
    let value = &scan.text[range.clone()];
    let is_encoded = meaning == Meaning::Authorization
        && value.len() >= 8
        && value.ends_with(b"=")
        && value.len().is_multiple_of(4);
    (is_encoded || value::is_secret(value, meaning, Evidence::Sure)).then_some(())?;
    scan.report(range, Rule::Authorization)
}
