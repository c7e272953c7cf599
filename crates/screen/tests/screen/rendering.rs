//! Markers: writing them and reading them back.

use std::borrow::Cow;

use paddock_screen::{Rule, Syntax, find_secrets, markers, redact, redact_range};

use crate::fakes::Fakes;
use crate::numbered;

#[test]
fn a_range_that_starts_or_ends_inside_a_key_shows_none_of_it() {
    let text = format!("a\r\n{}\r\nb", Fakes(1).key_lines("PRIVATE KEY", 3).join("\r\n"));
    let secrets = find_secrets(text.as_bytes(), Syntax::Code);
    let show = |range| {
        let mut out = String::new();
        redact_range(text.as_bytes(), range, &secrets, &mut out);
        out
    };
    assert_eq!(show(40..110), "[redacted:private-key]\r\n[redacted:private-key]");
    assert_eq!(show(0..5), "a\r\n[redacted:private-key]");
    assert_eq!(show(40..40), "");
    assert_eq!(show(0..text.len()), format!("a\r\n{}b", "[redacted:private-key]\r\n".repeat(6)));
}

#[test]
fn stray_bytes_are_decoded_lossily_around_a_secret() {
    let text = b"ol\xE9 password = \"hunter2\xE9\" \xFF";
    let mut out = String::new();
    redact_range(text, 0..text.len(), &find_secrets(text, Syntax::Code), &mut out);
    assert_eq!(out, "ol\u{FFFD} password = \"[redacted:assigned-secret]\" \u{FFFD}");
}

#[test]
fn clean_text_is_borrowed() {
    assert!(matches!(redact("token_limit = 800", Syntax::Config), Cow::Borrowed(_)));
}

#[test]
fn markers_count_a_key_once() {
    let key = Fakes(2).key_lines("PRIVATE KEY", 3).join("\n");
    let text =
        format!("{key}\nand\n{key}\npassword='hunter2'\npassword='hunter3'\n[redacted:other] [redacted:é");
    let found: Vec<Rule> = markers(&numbered(&redact(&text, Syntax::Code))).collect();
    assert_eq!(found, [Rule::PrivateKey, Rule::PrivateKey, Rule::AssignedSecret, Rule::AssignedSecret]);
}

#[test]
fn names_and_ids_lead_back_to_their_rule() {
    for &rule in Rule::ALL {
        assert_eq!(Rule::from_name(rule.name()), Some(rule));
        assert_eq!(Rule::from_id(rule.id()), Some(rule));
        assert!(markers(&format!("[redacted:{}]", rule.name())).eq([rule]));
    }
    assert_eq!(Rule::from_id(u8::MAX), None);
}
