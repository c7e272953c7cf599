//! Finds where a phrase may start, and compares its words there. Case never matters.

use super::phrases::{PHRASES, Phrase};
use crate::bytes::{count_leading, first, last};

/// A phrase and what it needs nearby lie within this many bytes, which bounds the work at each place.
const REACH: usize = 200;
const BLOCK: usize = u64::BITS as usize;
const SLOTS: usize = 1 << 13;
const MOST_OPENINGS: usize = 127;

/// The first four bytes of each way to open a phrase, in chains by their hash.
struct Table {
    /// Indexes into `openings`, where 0 is none.
    slots: [u8; SLOTS],
    /// The bytes, the phrase, where in its words the opening starts, and the next opening in the same slot.
    openings: [(u32, u8, u8, u8); MOST_OPENINGS + 1],
}

static TABLE: Table = {
    let mut table = Table { slots: [0; SLOTS], openings: [(0, 0, 0, 0); MOST_OPENINGS + 1] };
    let (mut phrase, mut count) = (0, 0);
    while phrase < PHRASES.len() {
        let (words, mut at) = (PHRASES[phrase].words.as_bytes(), 0);
        while at < words.len() && words[at] != b' ' {
            if at == 0 || words[at - 1] == b',' {
                assert!(matches!(words[at], b'a'..=b'z' | b'<' | b'['), "possible_openings finds no other");
                // A word of three letters is found by the space after it.
                let fourth = if words[at + 3] == b',' { b' ' } else { words[at + 3] };
                let head = head([words[at], words[at + 1], words[at + 2], fourth]);
                count += 1;
                table.openings[count] = (head, phrase as u8, at as u8, table.slots[slot(head)]);
                table.slots[slot(head)] = count as u8;
            }
            at += 1;
        }
        phrase += 1;
    }
    table
};

const fn head(bytes: [u8; 4]) -> u32 {
    u32::from_le_bytes(bytes) | 0x2020_2020
}

const fn slot(head: u32) -> usize {
    (head.wrapping_mul(0x9e37_79b1) >> (32 - SLOTS.ilog2())) as usize
}

pub fn for_each_candidate(text: &[u8], mut visit: impl FnMut(&Phrase, usize)) {
    for start in (0..text.len()).step_by(BLOCK) {
        let mut places = possible_openings(text, start);
        while places != 0 {
            let at = start + places.trailing_zeros() as usize;
            places &= places - 1;
            let Some(head) = text[at..].first_chunk().copied().map(head) else { return };
            let mut index = TABLE.slots[slot(head)];
            while index != 0 {
                let (opening, phrase, offset, next) = TABLE.openings[usize::from(index)];
                let phrase = &PHRASES[usize::from(phrase)];
                let choice = &phrase.words.as_bytes()[usize::from(offset)..];
                if opening == head && starts_word(text, at) && opens(choice, &text[at..]) {
                    visit(phrase, at);
                }
                index = next;
            }
        }
    }
}

/// A bit for each byte of the block at `start` that is a bracket or may start a word. Written to be vectorised.
fn possible_openings(text: &[u8], start: usize) -> u64 {
    // With the two bytes before the block.
    let mut padded = [b' '; BLOCK + 2];
    let bytes = start.checked_sub(2).and_then(|from| text[from..].first_chunk()).unwrap_or_else(|| {
        let part = &text[start.saturating_sub(2)..text.len().min(start + BLOCK)];
        padded[2 - start.min(2)..][..part.len()].copy_from_slice(part);
        &padded
    });
    let mut flags = [0; BLOCK];
    for (at, flag) in flags.iter_mut().enumerate() {
        let (earlier, before, byte) = (bytes[at], bytes[at + 1], bytes[at + 2]);
        let is_first_letter =
            byte.is_ascii_alphabetic() & (!before.is_ascii_alphabetic() | (earlier == b'\\'));
        *flag = u8::from(is_first_letter | (byte == b'<') | (byte == b'['));
    }
    // The product gathers the lowest bit of each byte into its highest byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
}

/// A quick test that spares most places the whole comparison: `overflow` starts as `override` does.
fn opens(choices: &[u8], text: &[u8]) -> bool {
    let same =
        choices.iter().zip(text).take_while(|(a, b)| **a != b' ' && **a == b.to_ascii_lowercase()).count();
    matches!(choices.get(same), None | Some(b',' | b' ')) || choices[..same].contains(&b',')
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

/// In a quoted string, a line starts after `\n`.
fn starts_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        [] | [.., b'\\', b'n' | b't'] => true,
        [.., b' ', b'_'] | [.., b'\t', b'_'] => true,
        [.., before] => !is_letter(before) || !is_letter(text[at]),
    }
}

pub fn matches(phrase: &Phrase, text: &[u8], at: usize) -> bool {
    let is_preceded = || {
        let before = last(&text[..at], 32);
        (0..before.len()).any(|start| {
            starts_word(before, start) && take_one(phrase.preceded_by, &before[start..]).is_some()
        })
    };
    matches_from(phrase.words.as_bytes(), first(&text[at..], REACH))
        && (phrase.preceded_by.is_empty() || is_preceded())
}

/// `text` starts at a word, or at a sign that the pattern may ask for.
fn matches_from(pattern: &[u8], mut text: &[u8]) -> bool {
    let (skips, pattern) = match pattern {
        [] => return true,
        [b'~', skips, b' ', pattern @ ..] => (skips - b'0', pattern),
        _ => (0, pattern),
    };
    let length = memchr::memchr(b' ', pattern).unwrap_or(pattern.len());
    let (choices, later) = (&pattern[..length], pattern.get(length + 1..).unwrap_or_default());
    let wants_sign = !is_letter(choices[0]);
    for _ in 0..=skips {
        // Digits are passed over too, since the lines of a reply are numbered.
        loop {
            text = match text {
                [] | [b'.' | b'?' | b'!' | b';', b' ' | b'\n', ..] => return false,
                [b'\\', b'n' | b'r' | b't', rest @ ..] => rest,
                [byte, ..] if is_letter(*byte) || (wants_sign && take_one(choices, text).is_some()) => break,
                [_, rest @ ..] => rest,
            };
        }
        if take_one(choices, text).is_some_and(|rest| matches_from(later, rest)) {
            return true;
        }
        text = &text[count_leading(text, REACH, is_letter).max(1)..];
    }
    false
}

/// What follows the one of `choices` that the text starts with. A choice that ends in a letter ends a word.
fn take_one(choices: impl AsRef<[u8]>, text: &[u8]) -> Option<&[u8]> {
    let initial = text.first()?.to_ascii_lowercase();
    choices.as_ref().split(|&byte| byte == b',').filter(|choice| choice.first() == Some(&initial)).find_map(
        |choice| {
            let (start, rest) = text.split_at_checked(choice.len())?;
            let goes_on = start.last().is_some_and(|&byte| is_letter(byte))
                && rest.first().is_some_and(|&byte| is_letter(byte));
            (!goes_on && start.eq_ignore_ascii_case(choice)).then_some(rest)
        },
    )
}
