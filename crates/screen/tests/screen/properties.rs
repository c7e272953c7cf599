//! The guarantees that callers build on, over texts spliced from secrets, near misses and noise.

use std::ops::Range;

use paddock_screen::{CONTEXT_BYTES, Syntax, find_secrets, redact};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::assignments::{BARE_FORMS, ORDINARY, QUOTED_FORMS};
use crate::fakes::{ALPHANUMERIC, BASE64, Fakes};
use crate::{SYNTAXES, numbered};

/// Seeded, unless `PROPTEST_CASES` asks for a longer hunt.
fn config(cases: u32) -> Config {
    let cases = cases * (Config::default().cases / 256).max(1);
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn statement() -> impl Strategy<Value = String> {
    let forms = [QUOTED_FORMS, BARE_FORMS, ORDINARY].concat();
    let value = prop_oneof![
        select(&["hunter2secret", "swordfish", "changeme", "pässwörd1", "two words", ""][..])
            .prop_map(String::from),
        token(),
    ];
    prop_oneof![
        8 => (select(forms), value).prop_map(|(form, value)| form.replace('§', &value)),
        1 => token(),
        1 => key(1..4),
    ]
}

fn token() -> impl Strategy<Value = String> {
    (any::<u64>(), any::<Index>()).prop_map(|(seed, index)| index.get(&Fakes(seed).tokens()).1.clone())
}

/// A key block that may lack either boundary line.
fn key(full_lines: Range<usize>) -> impl Strategy<Value = String> {
    (any::<u64>(), full_lines, 0..2_usize, 0..2_usize, select(&["\n", "\r\n", "\\n"][..])).prop_map(
        |(seed, full_lines, head, tail, separator)| {
            let lines = Fakes(seed).key_lines("RSA PRIVATE KEY", full_lines);
            lines[head..lines.len() - tail].join(separator)
        },
    )
}

/// Statements cut anywhere and run together.
fn wreckage() -> impl Strategy<Value = Vec<u8>> {
    let fragment = (statement(), any::<Index>(), any::<Index>(), 0..4).prop_map(|(text, from, to, mode)| {
        let (from, to) = (from.index(text.len() + 1), to.index(text.len() + 1));
        let range = [0..text.len(), from..text.len(), 0..to, from.min(to)..to][mode as usize].clone();
        text.as_bytes()[range].to_vec()
    });
    let noise = "[\"'\\\\=:@ \n<>é]{1,3}".prop_map(String::into_bytes);
    prop::collection::vec(prop_oneof![3 => fragment, 1 => noise], 0..12).prop_map(|parts| parts.concat())
}

/// Text whose parts are about as long as the context, or longer.
fn long_text() -> impl Strategy<Value = Vec<u8>> {
    let openings =
        &["ghp_", "password=\"", "API_KEY=", "Bearer ", "<secret>", "secret: |\n  ", "a://u:", ""][..];
    let long_value =
        (select(openings), select(&[ALPHANUMERIC, BASE64][..]), any::<u64>(), 0..2 * CONTEXT_BYTES).prop_map(
            |(opening, alphabet, seed, length)| {
                format!("\n{opening}{}", Fakes(seed).string(alphabet, length))
            },
        );
    let part = prop_oneof![
        long_value.prop_map(String::into_bytes),
        key(300..1500).prop_map(String::into_bytes),
        (wreckage(), 1..30_usize).prop_map(|(text, times)| text.repeat(times)),
    ];
    prop::collection::vec(part, 4..8).prop_map(|parts| parts.concat())
}

fn redacted_bytes(text: &[u8], syntax: Syntax) -> Vec<bool> {
    let mut is_redacted = vec![false; text.len()];
    find_secrets(text, syntax).into_iter().for_each(|secret| is_redacted[secret.range].fill(true));
    is_redacted
}

proptest! {
    #![proptest_config(config(2000))]

    #[test]
    fn ranges_are_sorted_disjoint_and_on_character_boundaries(bytes in wreckage(), syntax in select(&SYNTAXES[..])) {
        let text = String::from_utf8_lossy(&bytes);
        let mut end = 0;
        for secret in find_secrets(text.as_bytes(), syntax) {
            prop_assert!(end <= secret.range.start && !secret.range.is_empty());
            prop_assert!(text.get(secret.range.clone()).is_some());
            end = secret.range.end;
        }
        prop_assert_eq!(redact(&text, syntax).matches('\n').count(), text.matches('\n').count());
    }

    #[test]
    fn each_syntax_finds_all_that_a_more_cautious_one_does(text in wreckage()) {
        let [code, prose, config] = SYNTAXES.map(|syntax| redacted_bytes(&text, syntax));
        let is_nested = (0..text.len()).all(|at| code[at] <= prose[at] && prose[at] <= config[at]);
        prop_assert!(is_nested, "{}", text.escape_ascii());
    }

    #[test]
    fn a_last_pass_over_a_reply_finds_nothing(
        statements in prop::collection::vec(statement(), 1..6),
        syntax in select(&SYNTAXES[..]),
    ) {
        let redacted = redact(&statements.join("\n"), syntax).into_owned();
        for reply in [numbered(&redacted), redacted.replace('\n', "\n12:5: "), redacted] {
            prop_assert_eq!(redact(&reply, Syntax::Code), reply.as_str());
        }
    }
}

proptest! {
    #![proptest_config(Config { max_shrink_iters: 0, ..config(24) })]

    #[test]
    fn a_window_with_margins_agrees_with_the_whole(
        text in long_text(),
        places in prop::collection::vec((any::<Index>(), 1..8192_usize), 3),
        syntax in select(&SYNTAXES[..]),
    ) {
        let whole = redacted_bytes(&text, syntax);
        for (start, length) in places {
            let start = start.index(text.len() + 1);
            let end = text.len().min(start + length);
            let from = start.saturating_sub(CONTEXT_BYTES);
            let window = redacted_bytes(&text[from..text.len().min(end + CONTEXT_BYTES)], syntax);
            prop_assert_eq!((start..end).find(|&at| window[at - from] != whole[at]), None);
        }
    }
}
