//! A literal given to a secret-sounding name: decides what each syntax takes for a value.

use std::ops::Range;

use crate::bytes::{contains_any, count_leading, ends_with, first, is_base64url, is_blank, skip, strip_any};
use crate::link::{Link, Name};
use crate::name::{self, Meaning};
use crate::scan::{Alphabet, Scan};
use crate::value::{self, Evidence, SAMPLE_BYTES};
use crate::{Rule, Syntax, literal, token};

const SCHEMES: &[&str] =
    &["Bearer ", "Basic ", "Token ", "Bot ", "ApiKey ", "Key ", "Negotiate ", "NTLM ", "OAuth ", "SSWS "];

/// `at` is somewhere in what may be a secret-sounding name.
pub fn check(scan: &mut Scan, at: usize) -> Option<()> {
    let name = Name::around(scan.text, at)?;
    let (link, rest) = name.link()?;
    if link == Link::Element {
        let is_tag = matches!(name.before, [.., b'<' | b':' | b'"' | b'>']);
        let range = literal::element_text(scan, is_tag.then_some(rest)?)?;
        return judge(scan, &name, link, range, Evidence::sure_if(scan.syntax == Syntax::Config));
    }
    let rest = if scan.syntax == Syntax::Code { rest } else { after_yaml_property(&name, rest) };
    if let Some(range) = literal::quoted(scan, rest) {
        check_login_pair(scan, &name, range.end);
        let is_sure = link == Link::Assigns || (link == Link::Space && name.is_in_capitals());
        return judge(scan, &name, link, range, Evidence::sure_if(is_sure));
    }
    match link {
        Link::Assigns => check_unquoted(scan, &name, rest),
        Link::Space if name.is_flag() || is_directive(&name, scan.syntax) => {
            let range = literal::bare(scan, scan.offset_of(rest))?;
            judge_bare(scan, &name, link, range, Evidence::Doubtful)
        }
        _ => None,
    }
}

/// Steps over YAML's `&anchor` or `!!str`, which stand between a key and its value.
fn after_yaml_property<'a>(name: &Name, rest: &'a [u8]) -> &'a [u8] {
    let property = strip_any(rest, &["&", "!!"]).filter(|_| name.after.starts_with(b": "));
    property.and_then(|property| skip(property, is_base64url).strip_prefix(b" ")).unwrap_or(rest)
}

/// The second string of `auth=("user", "password")` or `BasicAuth("user", "password")`.
fn check_login_pair(scan: &mut Scan, name: &Name, user_end: usize) -> Option<()> {
    ends_with(name.bytes, "auth").then_some(())?;
    strip_any(skip(name.after, |byte| matches!(byte, b' ' | b'=')), &["("])?;
    let rest = strip_any(&scan.text[user_end..], &["\",", "',"])?;
    let range = literal::quoted(scan, skip(rest, is_blank))?;
    value::is_secret(&scan.text[range.clone()], Meaning::Password, Evidence::Doubtful).then_some(())?;
    scan.report(range, Rule::Authorization)
}

/// `name value` on a line of its own, as in a daemon's config. Outside one, most such lines are prose.
fn is_directive(name: &Name, syntax: Syntax) -> bool {
    let is_known = syntax == Syntax::Text && (name.before.ends_with(b"ENV ") || name.bytes == b"requirepass");
    (is_known || syntax == Syntax::Config) && name.starts_line()
}

/// `rest` follows an assignment's operator, and does not start with a quote.
fn check_unquoted(scan: &mut Scan, name: &Name, rest: &[u8]) -> Option<()> {
    let link = Link::Assigns;
    if let Some(next_line) = strip_any(rest, &["\n", "\r\n", "\r", "\\\n", "\\\r\n", "\\\r"]) {
        let value = skip(next_line, is_blank);
        if let Some(range) = literal::quoted(scan, value) {
            let is_child_key = scan.text.get(range.end + 1) == Some(&b':');
            return judge(scan, name, link, (!is_child_key).then_some(range)?, Evidence::Doubtful);
        }
        let is_indented = value.len() < next_line.len();
        (scan.syntax == Syntax::Config && is_indented && name.starts_line()).then_some(())?;
        let range = literal::rest_of_line(scan, value, true);
        return judge_bare(scan, name, link, range, Evidence::Doubtful);
    }
    // A number is a literal in any syntax.
    let digits = count_leading(rest, SAMPLE_BYTES, |byte| byte.is_ascii_digit());
    let ends_value = rest.get(digits).is_none_or(|byte| byte.is_ascii_whitespace() || b",;})".contains(byte));
    if digits >= 6 && ends_value && name::meaning(name.bytes) == Some(Meaning::Password) {
        let start = scan.offset_of(rest);
        judge(scan, name, link, start..start + digits, Evidence::Sure);
    }
    // `NAME= command` sets nothing, and `PASS: name` is a test's verdict.
    if (scan.syntax == Syntax::Code && !name.is_embedded())
        || (name.is_exported() && name.after.starts_with(b"= "))
        || (name.bytes == b"PASS" && !name.is_exported())
    {
        return None;
    }
    if scan.syntax != Syntax::Code {
        if let Some(range) = literal::block_scalar(scan, rest, name.before.len()) {
            return judge(scan, name, link, range, Evidence::Sure);
        }
        // On a line of its own, a value may hold spaces, quotes and brackets.
        if (scan.syntax == Syntax::Config || name.is_exported()) && name.starts_line() {
            let range = literal::rest_of_line(scan, rest, !name.after.starts_with(b"="));
            judge_bare(scan, name, link, range, Evidence::Sure);
        }
    }
    let range = literal::bare(scan, scan.offset_of(rest))?;
    let is_sure = scan.syntax != Syntax::Code && name.is_exported();
    judge_bare(scan, name, link, range, Evidence::sure_if(is_sure))
}

fn judge_bare(
    scan: &mut Scan,
    name: &Name,
    link: Link,
    range: Range<usize>,
    evidence: Evidence,
) -> Option<()> {
    let value = first(&scan.text[range.clone()], SAMPLE_BYTES);
    if is_expression(value) || (value.starts_with(b"!") && !name.is_exported()) {
        return None;
    }
    judge(scan, name, link, range, evidence)
}

/// Whether unquoted text is a call, an index, a generic type or a label rather than a value.
fn is_expression(value: &[u8]) -> bool {
    let is_path = |byte: u8| is_base64url(byte) || matches!(byte, b'.' | b':' | b'$' | b'>');
    let (callee, rest) = value.split_at(count_leading(value, SAMPLE_BYTES, is_path));
    let is_closed_midway =
        rest.windows(2).any(|pair| b")]}>".contains(&pair[0]) && pair[1].is_ascii_alphanumeric());
    match rest {
        [b'(' | b'[' | b'{' | b'<', ..] => {
            callee.is_empty() || !(is_closed_midway || (value.len() >= 12 && value::looks_random(value)))
        }
        _ => matches!(value, [b':' | b'=', ..] | [.., b':']),
    }
}

fn judge(scan: &mut Scan, name: &Name, link: Link, range: Range<usize>, evidence: Evidence) -> Option<()> {
    let value = &scan.text[range.clone()];
    let meaning = name::meaning(name.bytes)?;
    if meaning == Meaning::Authorization {
        return judge_authorization(scan, range);
    }
    // Unless it is assigned to or has an owner such as `db`, `pass` is the verb.
    let is_verb = meaning == Meaning::Credential && link != Link::Assigns && ends_with(name.bytes, "pass");
    if is_verb || name.is_branch() {
        return None;
    }
    if token::is_aws_secret_key(value) && contains_any(name.bytes, &["aws", "secret_access", "secretaccess"])
    {
        return scan.report(range, Rule::AwsSecretKey);
    }
    // Of several lines, the first speaks for all.
    let sample = first(value, SAMPLE_BYTES).split(|byte| matches!(byte, b'\r' | b'\n')).next()?;
    value::is_secret(sample, meaning, evidence).then_some(())?;
    scan.report(range, Rule::AssignedSecret)
}

/// The credential in an `Authorization` value, after its scheme if it has one.
fn judge_authorization(scan: &mut Scan, range: Range<usize>) -> Option<()> {
    let (range, meaning) = match strip_any(&scan.text[range.start..], SCHEMES) {
        Some(credential) => {
            let start = scan.offset_of(skip(credential, is_blank));
            (token::without_full_stop(scan, start, Alphabet::Credential), Meaning::Credential)
        }
        None => (range, Meaning::Ambiguous),
    };
    let value = &scan.text[range.clone()];
    let is_padded_base64 = meaning == Meaning::Credential
        && value.len() >= 8
        && value.len().is_multiple_of(4)
        && value.ends_with(b"=");
    (is_padded_base64 || value::is_secret(value, meaning, Evidence::Sure)).then_some(())?;
    scan.report(range, Rule::Authorization)
}
