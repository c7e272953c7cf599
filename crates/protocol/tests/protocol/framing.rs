//! Properties of framing: however the bytes are cut and whatever lies between, each request is answered once.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use paddock_protocol::{MAX_VALUES, Options};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::client::*;

/// Hands out its bytes in pieces of the given sizes, over and over.
struct Pieces {
    bytes: Cursor<Vec<u8>>,
    sizes: Vec<usize>,
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.sizes.rotate_left(1);
        self.bytes.by_ref().take(self.sizes[0] as u64).read(buffer)
    }
}

fn replies_to(bytes: Vec<u8>, sizes: Vec<usize>) -> Vec<Value> {
    let (replies, output) = io::pipe().unwrap();
    let server = Server::start(Options::default(), Pieces { bytes: Cursor::new(bytes), sizes }, output);
    let replies = BufReader::new(replies).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
    let replies = replies.collect();
    server.outcome().unwrap();
    replies
}

/// Text rich in what a JSON scanner can trip over.
fn awkward_text() -> impl Strategy<Value = String> {
    let awkward = select(vec!['"', '\\', '{', '}', '[', ']', ',', ':', ' ', '\n', '\r', '\u{feff}']);
    vec(prop_oneof![awkward, any::<char>()], 0..30).prop_map(String::from_iter)
}

#[derive(Clone, Debug)]
enum Line {
    Echo { text: String, before: &'static str, after: &'static str },
    Blank(&'static str),
    Noise(Vec<u8>),
}

fn line() -> impl Strategy<Value = Line> {
    let before = select(vec!["", "\u{feff}", " \t"]);
    let after = select(vec!["", "\r", "  "]);
    prop_oneof![
        3 => (awkward_text(), before, after).prop_map(|(text, before, after)| Line::Echo { text, before, after }),
        1 => select(vec!["", "\r", " ", "\u{feff}"]).prop_map(Line::Blank),
        1 => vec(any::<u8>().prop_filter("a line end", |byte| *byte != b'\n'), 0..60).prop_map(Line::Noise),
    ]
}

proptest! {
    #![proptest_config(Config {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_request_is_answered_once(lines in vec(line(), 0..20), sizes in vec(1..400_usize, 1..6)) {
        let (mut expected, mut faults, mut encoded) = (BTreeMap::new(), 0, Vec::new());
        for (id, line) in (0_u64..).zip(lines) {
            encoded.push(match line {
                Line::Echo { text, before, after } => {
                    let line = format!("{before}{}{after}", echo(id, &text));
                    expected.insert(id, text);
                    line.into_bytes()
                }
                Line::Blank(blank) => blank.into(),
                Line::Noise(bytes) => {
                    faults += 1;
                    [b"?", &bytes[..]].concat()
                }
            });
        }
        let replies = replies_to(encoded.join(&b'\n'), sizes);
        let (errors, results): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply["error"]["code"] == -32700);
        prop_assert_eq!((errors.len(), results.len()), (faults, expected.len()));
        let texts = results.iter().map(|reply| (reply["id"].as_u64().unwrap(), text(reply).to_owned()));
        prop_assert_eq!(texts.collect::<BTreeMap<_, _>>(), expected);
    }

    #[test]
    fn a_damaged_request_does_not_reach_the_next(damage in vec((any::<Index>(), any::<u8>()), 1..4)) {
        let mut bytes = echo(1, "damaged").to_string().into_bytes();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        bytes.extend(format!("\n{}\n", echo("next", "whole")).bytes());
        let replies = replies_to(bytes, vec![usize::MAX]);
        let next: Vec<_> = replies.iter().filter(|reply| reply["id"] == "next").map(text).collect();
        prop_assert_eq!(next, ["whole"]);
    }

    #[test]
    fn a_message_that_is_not_utf8_is_refused_under_its_own_id(
        id in prop_oneof![awkward_text().prop_map(Value::from), any::<i64>().prop_map(Value::from)],
        decoy in awkward_text(),
        place in 0..4_usize,
    ) {
        let mut members = vec![
            format!(r#""params":{}"#, json!({"id": decoy, "list": [{"id": 0}, decoy]})).into_bytes(),
            format!(r#""other":{}"#, json!(decoy)).into_bytes(),
            b"\"method\":\"\xff\"".to_vec(),
        ];
        members.insert(place, format!(r#" "id": {id} "#).into_bytes());
        let replies = replies_to([b"{", &members.join(&b',')[..], b"}"].concat(), vec![usize::MAX]);
        prop_assert_eq!(replies.len(), 1);
        prop_assert_eq!((&replies[0]["id"], &replies[0]["error"]["code"]), (&id, &json!(-32700)));
    }
}

#[test]
fn values_are_limited_but_commas_in_text_are_not() {
    let mut client = Client::new();
    let mut with_values = |count| {
        let mut message = echo(1, &",".repeat(2 * MAX_VALUES));
        message["params"]["arguments"]["more"] = json!(vec![0; count]);
        client.ask(message)
    };
    assert_eq!(text(&with_values(MAX_VALUES - 100)).len(), 2 * MAX_VALUES);
    let refused = with_values(MAX_VALUES);
    assert_eq!((&refused["id"], &refused["error"]["code"]), (&json!(1), &json!(-32600)));
}
