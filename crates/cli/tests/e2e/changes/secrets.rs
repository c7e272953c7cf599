use serde_json::json;

use super::*;
use crate::support::{fake_private_key, fake_token, noise};

#[test]
fn an_edit_beside_a_secret_keeps_it_and_does_not_show_it() {
    let token = fake_token(1);
    let project = Project::with(&[("settings.py", &format!("token = \"{token}\"\nport=1\n"))]);
    let mut client = project.serve(&MANAGE);
    client
        .ok("edit_files", one_edit("settings.py", "port=1", "port=2"))
        .assert_has("[redacted:")
        .assert_lacks(&token[4..]);
    assert_eq!(text_of(&project, "settings.py"), format!("token = \"{token}\"\nport=2\n"));
    client.ok("undo", json!({})).assert_lacks(&token[4..]);
}

#[test]
fn redacted_text_is_not_written_over_the_secret() {
    let project = Project::with(&[("settings.py", &format!("token = \"{}\"\n", fake_token(1)))]);
    let mut client = project.serve(&MANAGE);
    let read = client.ok("read_file", json!({"path": "settings.py"}));
    let (shown, version) = (read.body()[0].split_once('\t').unwrap().1, version_in(&read));
    client.ok("write_file", json!({"path": "copy.py", "content": shown}));
    let before = snapshot(project.root());
    for (tool, arguments) in [
        (
            "write_file",
            json!({"path": "settings.py", "content": shown, "mode": "overwrite", "version": version}),
        ),
        (
            "edit_files",
            json!({"edits": [{"path": "settings.py", "start_line": 1, "end_line": 1, "new_text": shown, "version": version}]}),
        ),
        ("move_path", json!({"source": "copy.py", "destination": "settings.py", "overwrite": true})),
    ] {
        assert!(client.fails("access_denied", tool, arguments).contains("marker"));
    }
    assert!(
        client
            .fails("occurrence_mismatch", "edit_files", one_edit("settings.py", shown, ""))
            .contains("marker is not in the file")
    );
    assert_eq!(snapshot(project.root()), before);
}

#[test]
fn a_right_and_a_wrong_guess_get_the_same_answer() {
    let secret = noise(3, 24);
    let project = Project::with(&[("app.yaml", &format!("name: app\npassword: {secret}\nport: 1\n"))]);
    let mut client = project.serve(&MANAGE);
    let mut answers = |guess: &str| {
        let calls = [
            ("edit_files", one_edit("app.yaml", &format!("password: {guess}"), "x")),
            ("edit_files", one_edit("app.yaml", guess, "x")),
            ("edit_files", one_edit("app.yaml", &format!("app\npassword: {guess}"), "x")),
            ("replace_in_files", json!({"pattern": guess, "replacement": "x", "dry_run": true})),
            (
                "replace_in_files",
                json!({"pattern": format!("(: )({guess})?"), "replacement": "$1$2 ", "regex": true, "dry_run": true}),
            ),
        ];
        calls.map(|(tool, arguments)| {
            let answer = client.call(tool, arguments);
            answer.assert_lacks(&secret[..6]);
            answer.text.lines().filter(|line| !line.contains("untrusted ")).collect::<String>()
        })
    };
    assert_eq!(answers(&secret[..6]), answers(&format!("{}0", &secret[..5])));
}

#[test]
fn no_change_brings_a_secret_to_light() {
    let (secret, token) = (noise(3, 24), fake_token(2));
    let key = fake_private_key(4);
    let project = Project::with(&[
        ("app.yaml", &format!("port: 1\npassword: {secret}\n")),
        ("login.py", &format!("login(\"postgres://ada:{secret}@db.example.com/shop\")\n")),
        ("notes.txt", &format!("{token}\n")),
        ("key.txt", key.rsplit_once("-----END").unwrap().0),
        ("plain.yaml", "port: 1\n"),
    ]);
    let (before, mut client) = (snapshot(project.root()), project.serve(&MANAGE));
    let first_line = json!({"path": "key.txt", "start_line": 1, "end_line": 1, "new_text": "", "version": version_of(&mut client, "key.txt")});
    let there_and_back = [edit("app.yaml", "password", "colour"), edit("app.yaml", "colour", "password")];
    for (tool, arguments, line) in [
        ("edit_files", one_edit("app.yaml", "password", "colour"), 2),
        ("edit_files", json!({"edits": there_and_back, "dry_run": true}), 2),
        ("edit_files", json!({"edits": [first_line]}), 1),
        ("edit_files", one_edit("app.yaml", "port", "GIF89a\0\0\0"), 1),
        ("replace_in_files", json!({"pattern": "password", "replacement": "colour"}), 2),
        ("truncate_file", json!({"path": "notes.txt", "bytes": 12}), 1),
        ("truncate_file", json!({"path": "login.py", "bytes": 46}), 1),
        ("move_path", between("app.yaml", "app.py"), 2),
        ("copy_path", between("app.yaml", "app.py"), 2),
    ] {
        let message = client.fails("access_denied", tool, arguments);
        assert!(message.contains(&format!("line {line} ")) && !message.contains(&secret), "{message}");
    }
    assert_eq!(snapshot(project.root()), before);

    // Without quotes, a word in code that is called is a function's name.
    project.write("config.sh", format!("PASSWORD={secret}"));
    let append = json!({"path": "config.sh", "content": "(x)", "mode": "append"});
    client.call("write_file", append).assert_lacks(&secret);
    client.ok("read_file", json!({"path": "config.sh"})).assert_lacks(&secret);

    client.ok("move_path", between("plain.yaml", "plain.py"));
    client.ok("truncate_file", json!({"path": "app.yaml", "lines": 1})).assert_lacks(&secret);
}

#[test]
fn denied_files_stay_unreadable_through_moves_copies_and_archives() {
    let (marker, token) = (noise(5, 24), fake_token(6));
    let project = Project::with(&[
        (".env", &marker),
        ("app/.env", &marker),
        ("app/.ssh/config", &marker),
        ("app/main.py", "print()\n"),
        ("app/settings.py", &token),
        (".docker/config.json", &marker),
        ("data/private.txt", &marker),
    ]);
    let mut client = project.serve(&[&MANAGE[..], &["--deny", "/data/private.txt"]].concat());
    for source in [".env", "app/.ssh"] {
        client.fails("access_denied", "move_path", between(source, "harmless"));
        client.fails("access_denied", "copy_path", between(source, "harmless"));
    }
    for source in [".docker", "data"] {
        assert!(
            client
                .fails("access_denied", "move_path", between(source, "harmless"))
                .contains("no longer be denied")
        );
        client.ok("copy_path", between(source, &format!("copies/{source}x"))).assert_has("skipped: denied");
    }
    client.ok("move_path", between("app", "moved"));
    client.fails("access_denied", "read_file", json!({"path": "moved/.env"}));
    client
        .ok("copy_path", between("moved", "copies/app"))
        .assert_has("moved/.env skipped: denied")
        .assert_lacks("config");
    assert!(snapshot(project.path("copies")).values().all(|(_, content)| content != marker.as_bytes()));

    let zipped = client.ok("zip_directory", json!({"path": "moved", "destination": "app.zip"}));
    zipped.assert_has("moved/.env skipped: denied").assert_has("moved/settings.py skipped: holds a secret");
    let archive = zip::ZipArchive::new(fs::File::open(project.path("app.zip")).unwrap()).unwrap();
    assert_eq!(archive.len(), 1);
    client
        .ok("search_text", json!({"pattern": marker, "include_ignored": true}))
        .assert_has("0 matching lines");
}

#[test]
fn a_right_guess_at_a_whole_file_does_not_share_its_version() {
    let small = format!("port: 1\npassword: {}\n", noise(3, 12));
    for real in [small.clone(), small.clone() + &"# filler\n".repeat(30_000)] {
        let project = Project::with(&[("app.yaml", &real), ("plain", "a")]);
        let mut client = project.serve(&MANAGE);
        let version = version_of(&mut client, "app.yaml");
        let beside = client.ok("write_file", json!({"path": "guess.yaml", "content": real}));
        let over = json!({"path": "app.yaml", "content": real, "mode": "overwrite", "version": version});
        let over = client.ok("write_file", over);
        assert!(version_in(&beside) != version && version_in(&over) != version);

        // Each reply's version is the one that a read gives and that the next edit takes.
        assert_eq!(version_in(&over), version_of(&mut client, "app.yaml"));
        let undone = version_in(&client.ok("undo", json!({})));
        client.ok("move_path", between("app.yaml", "moved.yaml"));
        let edit = json!({"path": "moved.yaml", "old_text": "port", "new_text": "door", "version": undone});
        client.ok("edit_files", json!({"edits": [edit]}));

        ["wide", "twin"].iter().for_each(|name| project.write(name, crate::support::utf16(&small)));
        assert_ne!(version_of(&mut client, "wide"), version_of(&mut client, "twin"));
        let plain = client.ok("write_file", json!({"path": "same", "content": "a"}));
        assert_eq!(version_in(&plain), version_of(&mut client, "plain"));
    }
}

#[test]
fn a_hard_link_to_a_denied_file_is_not_copied_moved_or_edited() {
    let project = Project::with(&[(".env", "MARK"), ("app/main.py", "")]);
    fs::hard_link(project.path(".env"), project.path("app/notes")).unwrap();
    let mut client = project.serve(&MANAGE);
    client.ok("copy_path", between("app", "copy")).assert_has("app/notes skipped: denied");
    client.ok("zip_directory", json!({"path": "app", "destination": "a.zip"})).assert_has("skipped: denied");
    client.fails("access_denied", "move_path", between("app", "moved"));
    client.fails("access_denied", "delete_paths", json!({"paths": ["app"], "recursive": true}));
    client.fails("access_denied", "edit_files", one_edit("app/notes", "MA", "x"));
    client.ok("replace_in_files", json!({"pattern": "MA", "replacement": "x"})).assert_has("0 occurrences");
}
