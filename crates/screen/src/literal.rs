//! Where the literal that starts at some place ends: quoted, bare, XML text or a YAML block.

use std::ops::Range;

use crate::REACH;
use crate::bytes::{count_leading, count_trailing, first, is_blank, is_quote, skip, strip_any};
use crate::scan::{Alphabet, Scan};

/// What may stand between an operator and the quote of a string that is still a plain literal.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "Some(", "String::from(", "new String(", "SecretStr(", "Secret(", "Secret::new(",
    "SecretString::from(", "[]byte(", "Buffer.from(", "ConvertTo-SecureString ", "(",
];
const STRING_PREFIXES: &[&str] = &["r#", "br", "rb", "u8", "b", "r", "u", "f", "l", "n", "@"];

/// The content of the string literal that `rest` starts with.
pub fn quoted(scan: &Scan, rest: &[u8]) -> Option<Range<usize>> {
    let rest = strip_any(rest, WRAPPERS).map_or(rest, |rest| skip(rest, |b| b.is_ascii_whitespace()));
    let rest = strip_any(rest, STRING_PREFIXES).unwrap_or(rest);
    let (quote, is_escaped, content) = match rest {
        [b'"', b'"', b'"', content @ ..] | [b'\'', b'\'', b'\'', content @ ..] => {
            (rest[0], false, skip(content, |byte| byte.is_ascii_whitespace()))
        }
        [b'\\', quote, content @ ..] if is_quote(*quote) => (*quote, true, content),
        [quote, content @ ..] if is_quote(*quote) => (*quote, false, content),
        _ => return None,
    };
    let start = scan.offset_of(content);
    let content = first(content, REACH);
    let mut length = 0;
    while let Some(&byte) = content.get(length) {
        match byte {
            b'\\' if is_escaped && content.get(length + 1) == Some(&quote) => break,
            b'\\' if !matches!(content.get(length + 1), None | Some(b'\r' | b'\n')) => length += 1,
            b'\r' | b'\n' => break,
            _ if byte == quote => break,
            _ => {}
        }
        length += 1;
    }
    // A quote that closed a string, as in `"password=" + input + "&"`, is followed by code.
    let is_code = matches!(content, [b' ' | b',' | b')' | b';', ..])
        || matches!(content[..length], [b'+', .., b'+'] | [b'.', .., b'.'])
        || content
            .get(length + 1)
            .is_some_and(|byte| byte.is_ascii_alphanumeric() && content[length] == quote);
    (!is_code).then_some(start..start + length)
}

/// The unquoted word at `start`, less what belongs to the text around it.
pub fn bare(scan: &mut Scan, start: usize) -> Range<usize> {
    let run = scan.run(start, Alphabet::Unquoted);
    let word = &scan.text[run];
    // `&`, `;` and `,` may be part of a password, unless another `name=` follows.
    let next_pair = (0..word.len().min(512)).find(|&at| {
        b"&;,".contains(&word[at]) && {
            let rest =
                strip_any(&scan.text[start + at + 1..], &["amp;"]).unwrap_or(&scan.text[start + at + 1..]);
            let name = count_leading(rest, 32, |b| b.is_ascii_alphabetic() || b"_- ".contains(&b));
            name > 0 && rest.get(name) == Some(&b'=')
        }
    });
    let word = &word[..next_pair.unwrap_or(word.len())];
    start..start + word.len() - count_trailing(word, 4, |byte| b",;.)]}".contains(&byte))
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
/// The block ends early at a line that reads as prose or as another key, which keeps the work linear.
pub fn block_scalar(scan: &Scan, rest: &[u8], key_start: usize) -> Option<Range<usize>> {
    let header = skip(strip_any(rest, &["|", ">"])?, |byte| b"+-123456789 ".contains(&byte));
    let block = strip_any(header, &["\n", "\r\n"])?;
    let key_column = count_trailing(&scan.text[..key_start], 96, |byte| byte != b'\n');
    let mut line_start = scan.offset_of(block);
    let mut content: Option<Range<usize>> = None;
    for line in first(block, REACH).split_inclusive(|&byte| byte == b'\n') {
        let indent = count_leading(line, usize::MAX, is_blank);
        let end = line.trim_ascii_end().len();
        if indent <= key_column || end <= indent || line[indent..end].windows(2).any(|pair| pair == b": ") {
            break;
        }
        content = Some(content.map_or(line_start + indent, |range| range.start)..line_start + end);
        line_start += line.len();
    }
    content
}
