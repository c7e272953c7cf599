//! Secrets that are known by their shape.

use paddock_screen::{CONTEXT_BYTES, Rule, Secret, Syntax, find_secrets, redact};

use crate::fakes::{ALPHANUMERIC, BASE32, BASE64, BASE64URL, Fakes};
use crate::{SYNTAXES, assert_unchanged};

#[test]
fn every_token_is_found_whole_in_any_surroundings() {
    let surroundings = [
        ("", ""),
        ("use ", "."),
        ("token = \"", "\"\r\n"),
        ("\"line\\n", "\\n\""),
        ("q%3D", "&page=2"),
        ("\x1b[31m", "\x1b[0m"),
        ("https://x-access-token:", "@git.test/a"),
        ("é", "é"),
    ];
    for seed in 0..100 {
        for (rule, token) in Fakes(seed).tokens() {
            for (before, after) in surroundings {
                // The padding moves the anchor through every place in a block.
                let before = " ".repeat(seed as usize) + before;
                let text = format!("{before}{token}{after}");
                let range = before.len()..before.len() + token.len();
                assert_eq!(find_secrets(text.as_bytes(), Syntax::Code), [Secret { range, rule }], "{text}");
            }
        }
    }
}

#[test]
fn a_webhook_keeps_its_host() {
    let mut fakes = Fakes(1);
    for (address, path, rule) in [
        ("https://hooks.slack.com/services/", "T0123/B0456/", "slack-webhook"),
        ("https://discord.com/api/webhooks/", "123456789012345678/", "discord-webhook"),
    ] {
        let text = format!("post('{address}{path}{}')", fakes.string(ALPHANUMERIC, 68));
        assert_eq!(redact(&text, Syntax::Code), format!("post('{address}[redacted:{rule}]')"));
    }
}

#[test]
fn an_aws_secret_key_is_known_by_its_name_or_by_the_id_before_it() {
    for seed in 0..200 {
        let mut fakes = Fakes(seed);
        let (id, key) = (fakes.string(BASE32, 16), fakes.string(BASE64, 40));
        assert_eq!(
            redact(&format!("AKIA{id},{key}\n"), Syntax::Text),
            "[redacted:aws-key-id],[redacted:aws-secret-key]\n"
        );
        assert_eq!(
            redact(&format!("aws_secret_access_key = {key}\n"), Syntax::Text),
            "aws_secret_access_key = [redacted:aws-secret-key]\n"
        );
    }
}

#[test]
fn lookalikes_stay() {
    let blob = Fakes(2).string(BASE64, 200);
    let filler = "x".repeat(36);
    for text in [
        &format!("ghp_{filler}"),
        &format!("xoxb-{}", "your-bot-token-goes-here"),
        &format!("{blob}+AIza{blob}"),
        "task-runner-with-a-very-long-name-for-a-css-class",
        "sk-spinner-three-bounce-with-a-very-long-name",
        "npm_package_config_somethingVeryLongIndeedAndThenSome",
        "hf_ThisIsAVeryLongFieldNameInADissector",
        "ASIAPACIFIC",
        "a Bearer token-based-authentication scheme",
    ] {
        SYNTAXES.into_iter().for_each(|syntax| assert_unchanged(text, syntax));
    }
}

#[test]
fn a_token_longer_than_the_context_loses_its_head() {
    let text = format!("pdk_{}", Fakes(3).string(BASE64URL, 3 * CONTEXT_BYTES));
    let secrets = find_secrets(text.as_bytes(), Syntax::Code);
    assert_eq!((secrets[0].range.start, secrets[0].rule), (0, Rule::PaddockToken));
    assert!(secrets[0].range.end >= 30 * 1024);
}
