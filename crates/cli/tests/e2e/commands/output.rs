//! What a command is given, and how its output is shown.

use serde_json::json;

use super::rig::{Rig, fails, start, succeeds};
use crate::support::{Client, fake_private_key, fake_token, noise};

#[test]
fn the_streams_are_told_apart_and_made_plain() {
    let rig = Rig::new();
    let mut client = rig.serve(&["--structured-output"]);
    let answer = fails(&mut client, r"printf '\033[1;31mred\033[0m\r\n'; printf 'a\224b\n' >&2; exit 3");
    assert!(
        answer.summary().starts_with("exit 3 after ") && answer.summary().contains("lossy"),
        "{}",
        answer.text
    );
    assert_eq!(answer.body(), ["red", "[stderr]", "a\u{fffd}b"]);
    assert_eq!(answer.result["structuredContent"]["output"][0], json!({"source": "stdout", "text": "red\n"}));
}

#[test]
fn long_output_shows_head_and_tail_and_pages_through_the_rest() {
    let rig = Rig::new();
    let mut client = rig.serve(&[]);
    let first = succeeds(&mut client, "seq 20000");
    assert!(first.text.len() <= 12 << 10 && first.body().last() == Some(&"20000"), "{}", first.text);
    let mut numbers: Vec<u32> = first.body().iter().map_while(|line| line.parse().ok()).collect();
    let mut page = first;
    while let Some(next) = client.follow(&page) {
        numbers.extend(next.body().iter().map(|line| line.parse::<u32>().unwrap()));
        page = next;
    }
    assert!(numbers.into_iter().eq(1..=20000));
    client.fails("invalid_argument", "get_process_output", json!({"id": "p1", "offset": 1 << 30}));
}

#[test]
fn of_endless_output_the_middle_is_dropped() {
    let rig = Rig::new();
    let mut client = rig.serve(&[]);
    let answer =
        succeeds(&mut client, r"echo first; head -c 5000000 /dev/zero | tr '\0' '\224'; echo; echo last");
    assert_eq!((answer.body()[0], *answer.body().last().unwrap()), ("first", "last"));
    answer.assert_has("5000012 bytes of output").assert_lacks("cut at the result limit");
    client.ok("get_process_output", json!({"id": "p1", "offset": 1_000_000})).assert_has("no longer kept");
}

#[test]
fn a_secret_is_redacted_however_it_is_split() {
    let (rig, token) = (Rig::new(), fake_token(1));
    let (front, back) = token.split_at(20);
    rig.project.write("key.txt", fake_private_key(20));
    let mut client = rig.serve(&[]);
    let command = format!(
        r"printf {front}; echo between >&2; until test -e go; do sleep 0.02; done; printf '\033[0m{back}\n'"
    );
    let id = start(&mut client, &command, "between");
    client.ok("get_process_output", json!({"id": id})).assert_lacks(&front[4..]);
    rig.project.write("go", "");
    let answer = client.ok("get_process_output", json!({"id": id, "wait_secs": 30}));
    answer.assert_has("[redacted:github-token]").assert_lacks(back).assert_lacks(&front[4..]);
    client.ok("get_process_output", json!({"id": id, "offset": -10})).assert_lacks(&back[12..]);

    let id = start(&mut client, "cat key.txt; echo done", "done");
    client.ok("get_process_output", json!({"id": id, "offset": 500})).assert_lacks(&noise(12, 64));
}

#[test]
fn paths_in_a_root_are_shown_as_tools_take_them() {
    let rig = Rig::new();
    rig.project.write("src/a.txt", "");
    let command = json!({"command": r#"pwd; cd ..; pwd; echo "File \"$PWD/src/a.txt\""; echo $PWD-old | wc -c"#, "cwd": "src"});
    assert_eq!(rig.serve(&[]).ok("run_command", command).body()[..3], ["src", ".", "File \"src/a.txt\""]);

    let other = rig.project.path("../out").display().to_string();
    let mut client = rig.serve(&[&other]);
    assert_eq!(client.ok("run_command", json!({"command": "pwd", "cwd": "ws/src"})).body(), ["ws/src"]);
    assert!(client.fails("invalid_argument", "run_command", json!({"command": "pwd"})).contains("out, ws"));
}

#[test]
fn the_folder_must_be_one_in_a_root() {
    let rig = Rig::new();
    rig.project.write("a.txt", "");
    rig.project.write(".ssh/a", "");
    let mut client = rig.serve(&[]);
    for (code, folder) in
        [("outside_root", "../out"), ("not_a_directory", "a.txt"), ("access_denied", ".ssh")]
    {
        client.fails(code, "run_command", json!({"command": "true", "cwd": folder}));
    }
    client.fails("invalid_argument", "run_command", json!({"command": "a\0b"}));
}

#[test]
fn the_environment_is_built() {
    let rig = Rig::new();
    let mut server = rig.paddock(&["--allow-exec", "--pass-env", "GRANTED"]);
    let mut client = Client::start(server.env("GRANTED", "granted").env("PRIVATE", "private"));
    let answer = client
        .ok("run_command", json!({"command": "echo $GRANTED $PRIVATE $GIVEN", "env": {"GIVEN": "a $b"}}));
    assert_eq!(answer.body(), ["granted a $b"]);
    fails(&mut client, "grep -a PRIVATE= /proc/1/environ");
}
