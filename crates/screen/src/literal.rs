//! Where the literal that starts at some place ends: quoted, bare, XML text or a YAML block.

use std::ops::Range;

use crate::REACH;
use crate::bytes::{count_leading, count_trailing, first, is_blank, is_quote, skip, strip_any};
use crate::scan::{Alphabet, Scan};
use crate::value::{SAMPLE_BYTES, looks_random};

/// What may stand between an operator and the quote of a string that is still a plain literal.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "Some(", "String::from(", "new String(", "SecretStr(", "Secret(", "Secret::new(",
    "SecretString::from(", "[]byte(", "Buffer.from(", "ConvertTo-SecureString ", "(",
];
const STRING_PREFIXES: &[&str] = &["r#", "br", "rb", "u8", "b", "r", "u", "f", "l", "n", "@"];

/// The content of the string literal that `rest` starts with.
pub fn quoted(scan: &Scan, rest: &[u8]) -> Option<Range<usize>> {
    // Most values are not strings, and this spares them the tables.
    first(rest, 32).iter().take_while(|&&byte| !matches!(byte, b';' | b',')).find(|&&byte| is_quote(byte))?;
    let is_space = |byte: u8| byte.is_ascii_whitespace();
    let rest = strip_any(rest, WRAPPERS).map_or(rest, |rest| skip(rest, is_space));
    let rest = strip_any(rest, STRING_PREFIXES).unwrap_or(rest);
    let (quote, content) = match rest {
        [b'"', b'"', b'"', content @ ..] | [b'\'', b'\'', b'\'', content @ ..] => {
            (&rest[..3], skip(content, is_space))
        }
        [b'\\', quote, content @ ..] if is_quote(*quote) => (&rest[..2], content),
        [quote, content @ ..] if is_quote(*quote) => (&rest[..1], content),
        _ => return None,
    };
    let start = scan.offset_of(content);
    let mut length = 0;
    while length < REACH {
        length += match &content[length..] {
            [] => break,
            rest @ [byte, ..] if *byte == quote[0] && rest.starts_with(quote) => break,
            [b'\r' | b'\n', ..] if quote.len() < 3 => break,
            [b'\\', escaped, ..] if !matches!(escaped, b'\r' | b'\n') => 2,
            _ => 1,
        };
    }
    // What looked like an opening quote may have closed a string, as in `"password=" + input + "&"`.
    let after = content[length..].strip_prefix(quote).unwrap_or_default();
    let sample = first(&content[..length], SAMPLE_BYTES);
    let is_code = after.first().is_some_and(u8::is_ascii_alphanumeric)
        || matches!(sample, [b' ' | b'"' | b'\'', ..])
        || (matches!(sample, [b',' | b')' | b';', ..] | [b'+', .., b'+'] | [b'.', .., b'.'])
            && !looks_random(sample));
    (!is_code).then_some(start..start + content[..length].trim_ascii_end().len())
}

/// The unquoted word at `start`, less what belongs to the text around it.
pub fn bare(scan: &mut Scan, start: usize) -> Option<Range<usize>> {
    let run = scan.run(start, Alphabet::Unquoted);
    let (word, after) = (&scan.text[run.clone()], &scan.text[run.end..]);
    // `&`, `;` and `,` may be part of a password, unless another `name=` follows.
    let next_pair = memchr::memchr3_iter(b'&', b';', b',', first(word, 512))
        .find(|&at| starts_pair(&scan.text[start + at + 1..]));
    if next_pair.is_none() && after.starts_with(b"<") && strip_any(after, &["</", "<br"]).is_none() {
        return None; // A generic type.
    }
    let word = &word[..next_pair.unwrap_or(word.len())];
    Some(start..start + word.len() - count_trailing(word, 4, |byte| b",;.)]}".contains(&byte)))
}

fn starts_pair(text: &[u8]) -> bool {
    let text = strip_any(text, &["amp;"]).unwrap_or(text);
    let name =
        count_leading(text, 32, |byte| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'-' | b' '));
    name > 0 && text.get(name) == Some(&b'=')
}

/// All of `rest` up to a comment or the end of its line, or up to a space if values take none.
pub fn rest_of_line(scan: &Scan, rest: &[u8], takes_spaces: bool) -> Range<usize> {
    let line = &rest[..count_leading(rest, REACH, |byte| byte > b' ' || (takes_spaces && byte == b' '))];
    let comment = line.windows(2).position(|pair| matches!(pair, b" #" | b" ;"));
    let value = line[..comment.unwrap_or(line.len())].trim_ascii_end();
    let start = scan.offset_of(rest);
    start..start + value.len() - count_trailing(value, 1, |byte| matches!(byte, b',' | b';'))
}

/// The text of an XML element, from just after its opening tag.
pub fn element_text(scan: &Scan, rest: &[u8]) -> Option<Range<usize>> {
    let rest = skip(rest, |byte| byte.is_ascii_whitespace());
    let (content, closing) = match strip_any(rest, &["<![CDATA["]) {
        Some(content) => (content, "]]>"),
        None => (rest, "</"),
    };
    let stop = closing.as_bytes()[0];
    let length = count_leading(content, REACH, |byte| byte != stop && byte != b'>');
    let start = scan.offset_of(content);
    strip_any(&content[length..], &[closing])?;
    Some(start..start + content[..length].trim_ascii_end().len())
}

/// The content of the YAML block scalar whose `|` or `>` starts `rest`, for a key at `key_start`.
/// It ends early at a line that could open another block, which keeps the work linear.
pub fn block_scalar(scan: &Scan, rest: &[u8], key_start: usize) -> Option<Range<usize>> {
    let header = skip(strip_any(rest, &["|", ">"])?, |byte| b"+-123456789 ".contains(&byte));
    let block = strip_any(header, &["\n", "\r\n", "\r"])?;
    let line_end = header[header.len() - block.len() - 1];
    let key_column = count_trailing(&scan.text[..key_start], 96, |byte| byte != line_end);
    let mut line_start = scan.offset_of(block);
    let mut content: Option<Range<usize>> = None;
    for line in first(block, REACH).split_inclusive(|&byte| byte == line_end) {
        let indent = count_leading(line, usize::MAX, is_blank);
        let end = line.trim_ascii_end().len();
        if indent <= key_column || end <= indent || memchr::memchr2(b'|', b'>', line).is_some() {
            break;
        }
        content = Some(content.map_or(line_start + indent, |range| range.start)..line_start + end);
        line_start += line.len();
    }
    content
}
