//! The pass over every byte: finds the places where a check is worth running.
//!
//! This is a shift-or search for the first four bytes of every anchor at once. A `u64` holds four
//! steps of sixteen lanes; anchors that share a lane pool their bytes, so a lane can fire falsely
//! but never misses. The table is built at compile time, so the first call costs nothing extra.

use crate::bytes::starts_with;
use crate::token::{SHAPES, Shape};

/// The check that an anchor calls for.
#[derive(Clone, Copy)]
pub enum Check {
    /// Part of a secret-sounding name.
    Name,
    /// Part of a name, or of the line that opens or closes a private key.
    NameOrKeyBlock,
    Url,
    Bearer,
    Curl,
    PasswordOption,
    Jwt,
    Token(&'static Shape),
}

/// Anchors of any case. They are common in ordinary text, so each has a lane to itself.
const WORDS: &[(&str, Check)] = &[
    ("pass", Check::Name),
    ("pwd", Check::Name),
    ("secret", Check::Name),
    ("token", Check::Name),
    ("auth", Check::Name),
    ("credential", Check::Name),
    ("key", Check::NameOrKeyBlock),
    ("://", Check::Url),
];

/// Anchors of exact case, besides the token prefixes. All of these share the remaining lanes.
const LITERALS: &[(&str, Check)] = &[
    ("eyJ", Check::Jwt),
    ("Bearer ", Check::Bearer),
    ("curl ", Check::Curl),
    ("mysql", Check::PasswordOption),
    ("sshpass", Check::PasswordOption),
    ("docker login", Check::PasswordOption),
    ("IDENTIFIED BY", Check::Name),
    ("DB_PW", Check::Name),
    ("db_pw", Check::Name),
];

const ANCHOR_COUNT: usize = WORDS.len() + LITERALS.len() + SHAPES.len();
const LANES: usize = 16;
const STEPS: usize = 4;
/// The search takes this many blocks side by side, since each step within one waits for the last.
const STREAMS: usize = 4;
const BLOCK: usize = 32;

const fn anchor(index: usize) -> (&'static str, Check) {
    if index < WORDS.len() {
        WORDS[index]
    } else if index < WORDS.len() + LITERALS.len() {
        LITERALS[index - WORDS.len()]
    } else {
        let shape = &SHAPES[index - WORDS.len() - LITERALS.len()];
        (shape.prefix, Check::Token(shape))
    }
}

struct Table {
    /// For each byte, a set bit at `step * LANES + lane` where that lane does not take it.
    mismatches: [u64; 256],
    /// For each lane, a set bit for each of its anchors.
    members: [u128; LANES],
    /// For each anchor, its first bytes as a number, and which bits of that number must agree.
    heads: [(u32, u32); ANCHOR_COUNT],
}

static TABLE: Table = Table::build();

impl Table {
    const fn build() -> Table {
        let mut table =
            Table { mismatches: [u64::MAX; 256], members: [0; LANES], heads: [(0, 0); ANCHOR_COUNT] };
        let mut weights = [[0; STEPS]; LANES];
        let mut index = 0;
        while index < ANCHOR_COUNT {
            let bytes = anchor(index).0.as_bytes();
            let is_word = index < WORDS.len();
            let lane = if is_word { index } else { table.quietest_lane(bytes, &weights) };
            table.members[lane] |= 1 << index;
            let mut step = 0;
            while step < STEPS {
                weights[lane][step] += table.added_weight(bytes, lane, step);
                if step < bytes.len() {
                    let significant: u32 = if is_word { 0xDF } else { 0xFF };
                    table.heads[index].0 |= (bytes[step] as u32 & significant) << (8 * step);
                    table.heads[index].1 |= significant << (8 * step);
                }
                let mut byte = 0;
                while byte < 256 {
                    if step >= bytes.len()
                        || bytes[step] == byte as u8
                        || (is_word && bytes[step].to_ascii_uppercase() == byte as u8)
                    {
                        table.mismatches[byte] &= !(1 << (step * LANES + lane));
                    }
                    byte += 1;
                }
                step += 1;
            }
            index += 1;
        }
        table
    }

    /// The shared lane whose chance of firing on ordinary text grows least by taking this anchor.
    const fn quietest_lane(&self, bytes: &[u8], weights: &[[u64; STEPS]; LANES]) -> usize {
        let (mut best_lane, mut least_growth) = (0, u64::MAX);
        let mut lane = WORDS.len();
        while lane < LANES {
            let (mut before, mut after, mut step) = (1, 1, 0);
            while step < STEPS {
                before *= weights[lane][step];
                after *= weights[lane][step] + self.added_weight(bytes, lane, step);
                step += 1;
            }
            if after - before < least_growth {
                (best_lane, least_growth) = (lane, after - before);
            }
            lane += 1;
        }
        best_lane
    }

    /// Roughly how much more of source text, in thousandths, a step would take with this anchor.
    const fn added_weight(&self, bytes: &[u8], lane: usize, step: usize) -> u64 {
        if step >= bytes.len() {
            return 1000;
        }
        match bytes[step] {
            byte if self.mismatches[byte as usize] & (1 << (step * LANES + lane)) == 0 => 0,
            b' ' | b'_' => 80,
            b'e' | b't' | b'0' => 45,
            b'a' | b'c' | b'd' | b'i' | b'n' | b'o' | b'r' | b's' => 28,
            b'A' | b'C' | b'D' | b'E' | b'I' | b'R' | b'S' | b'T' => 20,
            b'j' | b'q' | b'z' | b'J' | b'K' | b'Q' | b'Z' => 2,
            b'a'..=b'z' | b'A'..=b'Z' => 10,
            _ => 6,
        }
    }
}

fn advance(state: u64, byte: u8) -> u64 {
    (state << LANES) | TABLE.mismatches[usize::from(byte)]
}

fn fired_lanes(state: u64) -> u16 {
    !(state >> ((STEPS - 1) * LANES)) as u16
}

/// Calls `visit` with the start of each anchor, in order. An anchor in the last three bytes, which
/// no secret could follow, is passed over.
pub fn for_each(text: &[u8], mut visit: impl FnMut(usize, Check)) {
    let mut start = 0;
    while let Some(blocks) = text[start..].first_chunk::<{ STREAMS * BLOCK + STEPS - 1 }>() {
        let (mut states, mut all_states) = ([u64::MAX; STREAMS], [u64::MAX; STREAMS]);
        for offset in 0..BLOCK + STEPS - 1 {
            for stream in 0..STREAMS {
                states[stream] = advance(states[stream], blocks[stream * BLOCK + offset]);
                all_states[stream] &= states[stream];
            }
        }
        for all_states in all_states {
            if fired_lanes(all_states) != 0 {
                visit_block(text, start, BLOCK + STEPS - 1, &mut visit);
            }
            start += BLOCK;
        }
    }
    visit_block(text, start, text.len() - start, &mut visit);
}

#[inline(never)]
fn visit_block(text: &[u8], start: usize, length: usize, visit: &mut impl FnMut(usize, Check)) {
    let mut state = u64::MAX;
    for (offset, &byte) in text[start..start + length].iter().enumerate() {
        state = advance(state, byte);
        if fired_lanes(state) != 0 {
            visit_place(text, start + offset + 1 - STEPS, fired_lanes(state), visit);
        }
    }
}

#[inline(never)]
fn visit_place(text: &[u8], at: usize, lanes: u16, visit: &mut impl FnMut(usize, Check)) {
    let rest = &text[at..];
    let head = rest.first_chunk().copied().map_or(0, u32::from_le_bytes);
    let candidates = set_bits(lanes.into()).fold(0, |set, lane| set | TABLE.members[lane]);
    for index in set_bits(candidates).filter(|&index| head & TABLE.heads[index].1 == TABLE.heads[index].0) {
        let (literal, check) = anchor(index);
        let is_word = index < WORDS.len();
        if starts_with(rest, literal) && (is_word || rest.starts_with(literal.as_bytes())) {
            visit(at, check);
        }
    }
}

fn set_bits(mut bits: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}
