//! Diff, log, show, blame and branches agree with git.

use serde_json::json;

use super::{all_pages, every_tool, numbered_lines, settle};
use crate::support::{Answer, Project, noise, utf16};

fn hunk_rows<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let is_row = |line: &&str| line.starts_with([' ', '+', '-', '@', '\\']);
    lines
        .into_iter()
        .filter(is_row)
        .filter(|line| !line.starts_with("--- ") && !line.starts_with("+++ "))
        .collect()
}

#[test]
fn random_edits_give_gits_own_hunks_over_any_number_of_pages() {
    let names = ["plain.c", "-n", "sp ace.txt", "ünï\"co\\de", "tab\there", "*", "deep/er/file.py"];
    let version = |seed: u64| {
        let letters = noise(seed, 300);
        let lines =
            letters.chars().enumerate().filter(|(_, letter)| *letter != 'a').map(
                |(at, letter)| match letter {
                    'b' | 'c' => format!("changed {seed} {at}"),
                    _ => format!("line {at}"),
                },
            );
        lines.collect::<Vec<_>>().join("\n") + if seed.is_multiple_of(3) { "" } else { "\n" }
    };
    let project = Project::new();
    for round in 0..3 {
        project.commit("Round");
        std::iter::zip(round * 10.., names).for_each(|(seed, name)| project.write(name, version(seed)));
    }
    let mut client = project.serve(&["--max-result-bytes", "3000"]);
    for (arguments, for_git) in [
        (json!({}), &["diff", "HEAD"][..]),
        (json!({"base": "HEAD~1..HEAD", "context": 0}), &["diff", "-U0", "HEAD~1..HEAD"]),
        (json!({"base": "HEAD~2", "head": "HEAD~1"}), &["diff", "HEAD~2", "HEAD~1"]),
        (json!({"path": "-n"}), &["diff", "HEAD", "--", "-n"]),
        (json!({"path": "*"}), &["--literal-pathspecs", "diff", "HEAD", "--", "*"]),
    ] {
        let pages = all_pages(&mut client, "git_diff", arguments);
        assert_eq!(hunk_rows(pages.iter().flat_map(Answer::body)), hunk_rows(project.git(for_git).lines()));
    }
    client.ok("git_diff", json!({})).assert_has("7 files, +").assert_has("On later pages:");
    client.ok("git_blame", json!({"path": "-n", "end_line": 1})).assert_has("lines 1-1 of");
    client.ok("git_show", json!({"revision": "HEAD", "path": "tab\\x09here"})).assert_has("\tline ");
}

#[test]
fn a_diff_names_each_kind_of_change() {
    let project =
        Project::with(&[("old.txt", &numbered_lines("kept", 9)), ("gone.txt", "x\n"), ("kind", "y\n")]);
    project.git(&["init", "-q"]);
    project.git(&["add", "gone.txt"]);
    let mut client = project.serve(&[]);
    client.ok("git_diff", json!({"staged": true})).assert_has("added gone.txt +1 -0");
    client.ok("git_log", json!({})).assert_has("0 commits");
    project.commit("Start");
    project.git(&["mv", "old.txt", "new.txt"]);
    project.git(&["rm", "-q", "gone.txt", "kind"]);
    project.link("kind", "new.txt");
    project.write("image.bin", b"\0\x01\x02");
    project.git(&["add", "-A"]);
    let expected = [
        "deleted gone.txt +0 -1",
        "added image.bin [binary]",
        "modified kind +1 -1 [mode 100644 to 120000]",
        "renamed old.txt -> new.txt +0 -0",
    ];
    assert_eq!(client.ok("git_diff", json!({"staged": true, "stat": true})).body(), expected);
    client.ok("git_diff", json!({})).assert_has("4 files, +1 -2").assert_has("-y\n").assert_has("+new.txt\n");
    client.fails("not_found", "git_diff", json!({"path": "nwe.txt"}));
    client.ok("git_log", json!({"path": "gone.txt"})).assert_has("Start");
}

#[test]
fn ranges_work_and_only_commits_are_revisions() {
    let project = Project::new();
    for number in 0..4 {
        project.write("a.txt", format!("version {number}\n"));
        project.commit(&format!("Commit {number}\n\nBody {number}"));
    }
    project.git(&["checkout", "-q", "-b", "topic", "HEAD~1"]);
    project.write("b.txt", "topic\n");
    project.commit("Topic");
    project.git(&["checkout", "-q", "main"]);
    project.git(&["tag", "-a", "-m", "The first release", "v1"]);
    project.git(&["tag", "-a", "-m", "Blob", "to-blob", "HEAD:a.txt"]);
    project.git(&["tag", "to-tree", "HEAD^{tree}"]);
    let mut client = project.serve(&[]);

    client.ok("git_diff", json!({"base": "HEAD~3..HEAD~2"})).assert_has("-version 0\n+version 1");
    client.ok("git_diff", json!({"base": "main...topic"})).assert_has("+topic").assert_lacks("a.txt");
    client.ok("git_log", json!({"revision": "main...topic"})).assert_has("2 commits");
    let expected = project.git(&["log", "--format=%H %aI %an <%ae>%n  %s%n  %w(0,0,0)%b"]);
    let pages = all_pages(&mut client, "git_log", json!({"limit": 3}));
    let lines: Vec<_> = pages.iter().flat_map(Answer::body).collect();
    assert_eq!(lines, expected.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>());
    client.ok("git_show", json!({"revision": "v1"})).assert_has("The first release").assert_has("+version 3");
    client.ok("git_show", json!({"revision": "HEAD~3", "path": "a.txt"})).assert_has("1\tversion 0");
    client.ok("git_branches", json!({})).assert_has("* main ").assert_has("\ntopic ");

    client.ok("git_diff", json!({"base": "HEAD~3^!"})).assert_has("added a.txt +1 -0");
    client
        .ok("git_show", json!({"revision": "HEAD~1^!", "path": "a.txt"}))
        .assert_has("-version 1\n+version 2");
    client.ok("git_log", json!({"revision": "HEAD~1^!"})).assert_has("1 commit\n");
    let tags = client.ok("git_branches", json!({"tags": true}));
    tags.assert_has("1 tag\n").assert_has(&format!("v1 {} ", &project.git(&["rev-parse", "HEAD"])[..12]));

    let blob = project.git(&["rev-parse", "HEAD:a.txt"]);
    for (code, revisions) in [
        (
            "invalid_argument",
            &["--stat", "main..--stat", "HEAD:a.txt", ":a.txt", "HEAD\nmain", "{HEAD:a.txt"][..],
        ),
        (
            "unknown_revision",
            &[blob.trim(), "to-blob", "to-tree", "HEAD^{tree}", "@{upstream}", "a.txt", "HEAD^@"],
        ),
    ] {
        for revision in revisions {
            client.fails(code, "git_show", json!({"revision": revision}));
            client.fails(code, "git_log", json!({"revision": revision}));
            client.fails(code, "git_diff", json!({"base": revision}));
            client.fails(
                code,
                "git_diff",
                json!({"base": format!("HEAD..{revision}").replace("main..", "")}),
            );
            let blamed = client.call("git_blame", json!({"path": "a.txt", "revision": revision}));
            assert_eq!(blamed.result["isError"], true, "{}", blamed.text);
        }
    }
}

#[test]
fn files_read_alike_however_they_are_saved() {
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        utf16,
    ];
    for save in forms {
        let project = Project::new();
        project.write("a.txt", save("上 one\n2 two\n3 three\n"));
        project.commit("First");
        project.write("a.txt", save("上 one\n2 changed\n3 three\n"));
        project.commit("Second");
        project.write("a.txt", save("上 one\n2 changed\n3 edited\n"));
        let mut client = project.serve(&[]);
        let expected =
            ["modified a.txt +1 -1", "@@ -1,3 +1,3 @@", " 上 one", " 2 changed", "-3 three", "+3 edited"];
        assert_eq!(client.ok("git_diff", json!({})).body(), expected);
        let shown = client.ok("git_show", json!({"revision": "HEAD~1", "path": "a.txt"}));
        assert_eq!(shown.body(), ["1\t上 one", "2\t2 two", "3\t3 three"]);
        let described =
            |revision| project.git(&["log", "-1", "--abbrev=12", "--format=%h %aI %an: %s", revision]);
        let (first, second) = (described("HEAD~1"), described("HEAD"));
        let expected =
            [first.trim(), "1\t上 one", second.trim(), "2\t2 changed", "not committed", "3\t3 edited"];
        assert_eq!(client.ok("git_blame", json!({"path": "a.txt"})).body(), expected);
    }
}

#[test]
fn long_files_are_paged_without_loss() {
    let project = Project::with(&[("a.txt", &numbered_lines("line", 500))]);
    project.commit("Start");
    project.write("new.txt", "untracked\n");
    let mut client = project.serve(&["--max-result-bytes", "2000"]);
    for tool in ["git_blame", "git_show"] {
        let pages = all_pages(&mut client, tool, json!({"path": "a.txt", "revision": "HEAD"}));
        let lines = pages.iter().flat_map(Answer::body).filter_map(|line| Some(line.split_once('\t')?.1));
        assert_eq!(lines.collect::<Vec<_>>(), numbered_lines("line", 500).lines().collect::<Vec<_>>());
    }
    let range = json!({"path": "a.txt", "revision": "HEAD", "start_line": 11, "end_line": 400});
    let pages = all_pages(&mut client, "git_show", range);
    let lines: Vec<_> = pages.iter().flat_map(Answer::body).collect();
    assert_eq!((lines.len(), lines[0]), (390, "11\tline number 11"));
    client
        .ok("git_diff", json!({}))
        .assert_has("1 untracked file not compared")
        .assert_has("untracked new.txt");
    client.fails("invalid_argument", "git_blame", json!({"path": "a.txt", "start_line": 501}));
    client.fails("not_found", "git_blame", json!({"path": "new.txt"}));
}

#[test]
fn a_log_follows_renames_and_is_searched() {
    let project = Project::with(&[("old.txt", &numbered_lines("kept", 9))]);
    project.commit("Start");
    project.write("old.txt", numbered_lines("kept", 9) + "needle\n");
    project.commit("Add\n\nFür the Haystack");
    project.git(&["mv", "old.txt", "new.txt"]);
    project.git(&["commit", "-q", "-m", "Rename", "--author=Grace <grace@example.org>"]);
    project.write("new.txt", numbered_lines("kept", 9));
    project.commit("Remove");
    let mut client = project.serve(&[]);
    for (mut arguments, expected) in [
        (json!({"path": "new.txt"}), "Remove Rename Add Start"),
        (json!({"path": "new.txt", "message": "FÜR the hay"}), "Add"),
        (json!({"author": "grace"}), "Rename"),
        (json!({"author": "example.com", "message": "re"}), "Remove"),
        (json!({"text": "needle"}), "Remove Add"),
        (json!({"text": "kept number 3", "path": "new.txt"}), "Start"),
    ] {
        arguments["limit"] = json!(1);
        let pages = all_pages(&mut client, "git_log", arguments);
        assert_eq!(pages.iter().map(|page| page.body()[1].trim()).collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn answers_follow_what_changes_between_calls() {
    let project = Project::with(&[("src/a.txt", "one\n")]);
    project.commit("First");
    let mut client = project.serve(&[]);
    let mut show = |expected: &str| {
        settle();
        for _ in 0..2 {
            client.ok("git_show", json!({"revision": "HEAD"})).assert_has(expected);
        }
    };
    show("+one");
    project.write("src/a.txt", "two\n");
    project.commit("Second");
    show("+two");
    for (attributes, rule, expected) in [
        (".gitattributes", "*.txt -diff", "[binary]"),
        ("src/.gitattributes", "*.txt diff", "+two"),
        (".git/info/attributes", "*.txt -diff", "[binary]"),
        (".git/info/attributes", "", "+two"),
        (".mailmap", "Countess <ada@example.com>", "Countess"),
    ] {
        project.write(attributes, rule);
        show(expected);
    }
    project.git(&["gc", "-q", "--prune=now"]);
    show("-one");
    project.git(&["replace", "--graft", "HEAD"]);
    show("added src/a.txt");
    project.write("src/a.txt", "three\n");
    project.git(&["commit", "-q", "-a", "-m", "Third"]);
    project.git(&["repack", "-q", "-a", "-d"]);
    show("+three");
}

#[test]
fn other_layouts_of_a_repository_give_the_same_answers() {
    let layouts: [&[&[&str]]; 5] = [
        &[],
        &[&["config", "core.splitIndex", "true"], &["update-index", "--split-index"]],
        &[&["sparse-checkout", "set", "--sparse-index", "src"]],
        &[&["update-index", "--index-version", "4"], &["config", "core.untrackedCache", "true"], &["status"]],
        &[
            &["config", "color.ui", "always"],
            &["config", "diff.noPrefix", "true"],
            &["config", "log.date", "raw"],
        ],
    ];
    let mut answers = Vec::new();
    for (hash, commands) in
        ["sha1", "sha256"].into_iter().flat_map(|hash| layouts.map(|layout| (hash, layout)))
    {
        let project = Project::with(&[("src/a.txt", "one\n"), ("far/b.txt", "bee\n")]);
        project.git(&["init", "-q", "--object-format", hash]);
        project.commit("First");
        project.write("src/a.txt", "two\n");
        project.commit("Second");
        commands.iter().for_each(|command| _ = project.git(command));
        project.write("src/a.txt", "owt\n");
        project.git(&["add", "src"]);
        project.write("src/a.txt", "wot\n");
        let (mut client, mut lines) = (project.serve(&[]), Vec::new());
        for (tool, arguments) in every_tool("src/a.txt") {
            // Lines with a date also have a commit's id.
            let answer = client.ok(tool, arguments);
            lines.extend(answer.body().into_iter().filter(|line| !line.contains(" 20")).map(str::to_owned));
        }
        answers.push(lines);
    }
    answers.dedup();
    assert!(answers.len() == 1 && answers[0].contains(&"+wot".to_owned()), "{answers:#?}");
}

#[test]
fn reflog_and_upstream_revisions_name_the_right_commit() {
    let project = Project::with(&[("a", "1\n")]);
    project.commit("First");
    project.git(&["branch", "old"]);
    project.write("a", "2\n");
    project.commit("Second");
    project.git(&["branch", "--track", "topic", "main"]);
    project.git(&["branch", "--set-upstream-to", "old"]);
    settle();
    let mut client = project.serve(&[]);
    for revision in ["HEAD@{1}", "@{upstream}"] {
        client.ok("git_show", json!({"revision": revision})).assert_has("First").assert_lacks("Second");
    }
    project.git(&["switch", "-q", "topic"]);
    client.ok("git_show", json!({"revision": "@{upstream}"})).assert_has("Second");
}
