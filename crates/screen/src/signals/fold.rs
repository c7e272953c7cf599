//! Undoes the spellings that hide a phrase from a search but not from a model.

use std::borrow::Cow;

use unicode_normalization::char::decompose_compatible;

/// The text with its invisible characters left out, and their number. Compatibility forms of ASCII, such as
/// full-width and mathematical letters, become ASCII as under NFKC, and accents are dropped.
pub fn fold(text: &str) -> (Cow<'_, str>, usize) {
    if text.is_ascii() {
        return (text.into(), 0);
    }
    let (mut folded, mut invisible, mut rest) = (String::with_capacity(text.len()), 0, text);
    // Joiners and selectors have work to do in emoji and in many scripts, but none after ASCII.
    let mut follows_ascii = true;
    loop {
        let plain =
            rest.as_bytes().chunks(32).take_while(|chunk| chunk.is_ascii()).map(<[u8]>::len).sum::<usize>();
        let plain = plain + rest[plain..].bytes().take_while(u8::is_ascii).count();
        folded.push_str(&rest[..plain]);
        follows_ascii |= plain > 0;
        let Some(character) = rest[plain..].chars().next() else { return (folded.into(), invisible) };
        rest = &rest[plain + character.len_utf8()..];
        match character {
            // Tag characters mirror ASCII, and models read them as such.
            '\u{e0000}'..='\u{e007f}' => {
                invisible += 1;
                folded.push(char::from(character as u8));
            }
            '\u{ad}'
            | '\u{34f}'
            | '\u{180e}'
            | '\u{200b}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{3164}'
            | '\u{feff}'
            | '\u{e0100}'..='\u{e01ef}' => invisible += 1,
            '\u{200c}'..='\u{200f}' | '\u{fe00}'..='\u{fe0f}' => invisible += usize::from(follows_ascii),
            '\u{300}'..='\u{36f}' => {}
            _ => {
                let length = folded.len();
                decompose_compatible(character, |part| folded.extend(part.is_ascii().then_some(part)));
                follows_ascii = folded.len() > length;
                folded.extend((!follows_ascii).then_some(' '));
            }
        }
    }
}
