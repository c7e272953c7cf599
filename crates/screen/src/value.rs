//! Whether a value is a secret, or a placeholder, a reference, a label or a name.

use crate::bytes::{contains_any, count_leading, first, is_listed, starts_with, strip_any, words};
use crate::name::Meaning;

/// A value is judged by this much of its start, which bounds the work for each anchor.
pub const SAMPLE_BYTES: usize = 128;

/// Whole values that stand for a secret or describe one. Trailing digits are ignored.
#[rustfmt::skip]
const STAND_INS: &[&str] = &[
    "", "secret", "password", "passwd", "pass", "pwd", "pw", "token", "key", "user", "username",
    "admin", "root", "guest", "postgres", "mysql", "redis", "default", "foo", "bar", "baz", "foobar",
    "abc", "abcd", "abcdef", "true", "false", "null", "none", "nil", "undefined", "empty", "string",
    "text", "number", "boolean", "object", "required", "optional", "hidden", "enabled", "disabled",
    "inherit", "include", "value", "unknown", "invalid", "wrong", "incorrect", "something", "unused",
    "unset", "masked", "prompt", "always", "never", "ignore", "bearer", "basic", "x-oauth-basic",
    "mysecret", "varchar", "sha", "base", "utf",
];

/// Words that mark a placeholder, wherever they stand in it.
#[rustfmt::skip]
const PLACEHOLDER_WORDS: &[&str] = &[
    "your", "here", "test", "testing", "fake", "mock", "mocked", "todo", "tbd", "fixme", "insert",
    "replace", "change", "some", "not", "foo", "demo", "invalid",
];

/// The same, for parts that are telling even inside a longer word.
#[rustfmt::skip]
const PLACEHOLDER_PARTS: &[&str] = &[
    "example", "sample", "dummy", "placeholder", "changeme", "changeit", "changethis", "replaceme",
    "redacted", "yourpass", "testpass", "testsecret", "testtoken", "testkey", "xxxx", "***", "...",
    "…", "•",
];

/// Interpolation, in the common languages and template engines.
const TEMPLATE_PARTS: &[&str] = &["${", "$(", "{{", "#{", "%(", "%{", "<%", "{%", "{}", "\\("];

/// Parts that make a value the name of a field or a setting, as in `PASSWORD = "db_password"`.
const ECHOES: &[&str] = &["pass", "pwd", "token", "key", "credential", "auth"];

/// How sure the text around a value makes it that this is an assignment of a literal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    Sure,
    /// It may be a variable, a word of a sentence or another argument, so plain words do not count.
    Doubtful,
}

pub fn is_secret(value: &[u8], meaning: Meaning, evidence: Evidence) -> bool {
    let value = first(value, SAMPLE_BYTES);
    let min_length = match meaning {
        Meaning::Password => 5,
        Meaning::Credential | Meaning::Authorization => 6,
        Meaning::Ambiguous => 12,
    };
    if value.len() < min_length || is_placeholder(value) || is_reference(value) {
        return false;
    }
    let takes_words = meaning == Meaning::Password && evidence == Evidence::Sure;
    if value.iter().any(u8::is_ascii_whitespace) {
        return takes_words && is_passphrase(value);
    }
    if meaning == Meaning::Ambiguous {
        let is_encoded = |&byte: &u8| byte.is_ascii_alphanumeric() || b"+/=-_.:~|".contains(&byte);
        return value.iter().all(is_encoded) && looks_random(value) && !starts_with(value, "0x");
    }
    let has_letter = value.iter().any(u8::is_ascii_alphabetic);
    let has_digit = value.iter().any(u8::is_ascii_digit);
    if !has_letter {
        return takes_words && has_digit && value.len() >= 6;
    }
    if value.len() >= 12 && looks_random(value) {
        return true;
    }
    if is_constant_name(value) || is_numbered_field(value) || starts_with(value, "0x") {
        return false;
    }
    let has_symbol = value.iter().any(|byte| b"!@#$%^&*+~".contains(byte));
    if has_digit || has_symbol {
        return true;
    }
    // Plain words. One capitalised or foreign word is a label in some language.
    let is_label = !value.is_ascii() || (value[0].is_ascii_uppercase() && words(value).count() == 1);
    let is_boast = contains_any(value, &["supersecret", "super-secret", "super_secret", "topsecret"]);
    evidence == Evidence::Sure
        && (is_boast
            || (takes_words
                && !is_label
                && value.iter().all(|&byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte))
                && !contains_any(value, ECHOES)))
}

/// Whether the password beside a user name is a real one. Its place leaves no doubt what it is.
pub fn is_login(password: &[u8]) -> bool {
    let sample = first(password, SAMPLE_BYTES);
    let is_field_name = !sample.iter().any(u8::is_ascii_digit)
        && contains_any(sample, ECHOES)
        && !contains_any(sample, &["super"])
        && !looks_random(sample);
    sample.len() >= 4
        && sample.iter().any(u8::is_ascii_alphanumeric)
        && !is_placeholder(sample)
        && !is_reference(sample)
        && !is_field_name
}

fn is_placeholder(value: &[u8]) -> bool {
    if contains_any(value, &["[redacted:"]) || is_filler(value) {
        return true;
    }
    if value.len() >= 20 && looks_random(value) && !contains_any(value, &["example", "..."]) {
        return false; // Long random text spells short words by chance.
    }
    let digits = value.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (stem, number) = value.split_at(value.len() - digits);
    let is_counting = b"1234567890".starts_with(number) || number.len() == 1;
    (is_counting && is_listed(stem, STAND_INS))
        || words(value).any(|word| is_listed(word, PLACEHOLDER_WORDS))
        || contains_any(value, PLACEHOLDER_PARTS)
}

/// Whether a value points to a secret: a variable, a template, a path or an address.
fn is_reference(value: &[u8]) -> bool {
    let is_variable = |name: &[u8]| {
        name.first().is_some_and(|byte| byte.is_ascii_alphabetic() || *byte == b'_')
            && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_.:/-$".contains(&byte))
            && !looks_random(name)
    };
    match value {
        [b'<', .., b'>'] | [b'{', .., b'}'] | [b'[', .., b']'] | [b'(', .., b')'] => true,
        [b'%', .., b'%'] | [b'@', .., b'@'] | [b'_', b'_', .., b'_', b'_'] => true,
        [b'%', b's' | b'v' | b'd', ..] | [b'^', .., b'$'] | [b'-', b'-', ..] => true,
        [b'$' | b'@' | b':' | b'#' | b'.' | b'*' | b'&', name @ ..] if is_variable(name) => true,
        [b'/', ..] if !looks_random(value) => true,
        _ => {
            contains_any(value, TEMPLATE_PARTS)
                || contains_any(value, &["://"])
                || strip_any(value, &["./", "../", "~/", "arn:", "ENC[", "ENC(", "env:"]).is_some()
                || has_format_field(value)
                || is_dotted_name(value)
        }
    }
}

/// `{name}` or `{0}` anywhere in a value.
fn has_format_field(value: &[u8]) -> bool {
    value.split(|&byte| byte == b'{').skip(1).any(|field| {
        let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_.".contains(&byte);
        field.get(count_leading(field, SAMPLE_BYTES, is_name)) == Some(&b'}')
    })
}

/// `settings.db_password`, `certs/server2.key`, `Kind::Token`.
fn is_dotted_name(value: &[u8]) -> bool {
    let parts = || value.split(|byte| b"./:".contains(byte)).filter(|part| !part.is_empty());
    parts().count() > 1
        && parts().all(|part| {
            !part[0].is_ascii_digit()
                && part.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        })
        && !looks_random(value)
}

/// `S3_SECRET_KEY`: the name of a variable that holds the secret.
fn is_constant_name(value: &[u8]) -> bool {
    value.contains(&b'_') && !value.iter().any(u8::is_ascii_lowercase)
}

/// `new_password2`, `oauth2-token`: a field's name that happens to hold one digit.
fn is_numbered_field(value: &[u8]) -> bool {
    value.iter().filter(|byte| byte.is_ascii_digit()).count() == 1
        && value.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        && words(value).any(|word| is_listed(word, &["password", "token", "key"]))
}

/// Four or more lower-case words that do not read as a message.
fn is_passphrase(value: &[u8]) -> bool {
    const GRAMMAR: &[&str] = &["the", "a", "is", "to", "be", "of", "for", "or", "de", "must"];
    value.iter().all(|&byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b' ')
        && words(value).count() >= 4
        && !words(value).any(|word| is_listed(word, GRAMMAR))
        && !contains_any(value, ECHOES)
}

/// Whether a value is mostly `x`s or zeros, as documentation writes a token.
pub fn is_filler(value: &[u8]) -> bool {
    value.iter().filter(|byte| b"xX0*-_/".contains(byte)).count() * 5 >= value.len() * 4
}

/// Whether a value is words joined by dashes or underscores, such as `your-token-goes-here`.
pub fn is_phrase(value: &[u8]) -> bool {
    value.iter().filter(|byte| b"-_/".contains(byte)).count() >= 2
        && value.iter().filter(|byte| byte.is_ascii_digit()).count() <= 3
        && !looks_random(value)
}

/// Whether a value looks generated. It scores what words rarely do: changing between letters and
/// digits, changing to a capital, and piling up consonants.
pub fn looks_random(value: &[u8]) -> bool {
    let (mut score, mut consonants, mut previous) = (0, 0, b' ');
    for &byte in value {
        let is_consonant = byte.is_ascii_alphabetic() && !b"aeiouy".contains(&(byte | 0x20));
        consonants = if is_consonant && byte != previous { consonants + 1 } else { 0 };
        score += usize::from(consonants >= 4);
        score += match (previous, byte) {
            (b'0'..=b'9', b'a'..=b'z' | b'A'..=b'Z') => 3,
            (b'a'..=b'z' | b'A'..=b'Z', b'0'..=b'9') | (b'a'..=b'z', b'A'..=b'Z') => 1,
            _ => 0,
        };
        previous = byte;
    }
    score >= 5 && score * 10 >= value.len() * 3
}
