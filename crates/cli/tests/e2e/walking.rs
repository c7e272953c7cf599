//! Which entries a walk serves, and in what order.

use serde_json::json;

use crate::support::{Project, run};

#[test]
fn ignore_patterns_mean_what_they_do_to_git() {
    let project = Project::with(&[(".gitignore", "*.{js,map}\n{{name}}/\nlog[[:digit:]]\nopen[\n\\{kept\n")]);
    project.commit("Start");
    for path in ["a.js", "a.{js,map}", "{{name}}/a", "name/a", "log1", "logs", "open[", "{kept"] {
        project.write(path, "needle\n");
    }
    let found = project.serve(&[]).ok("search_text", json!({"pattern": "needle", "output": "files"}));
    let by_git = project.git(&["ls-files", "--others", "--exclude-standard"]);
    assert_eq!(found.body(), by_git.lines().collect::<Vec<_>>());
    assert_eq!(found.body(), ["a.js", "logs", "name/a", "open["]);
}

#[test]
fn names_are_found_as_they_are_typed() {
    let project = Project::with(&[("app/[id]/page.tsx", "needle\n"), ("cafe\u{301}.md", "needle\n")]);
    let mut client = project.serve(&[]);
    for (glob, path) in [("app/[id]/*.tsx", "app/[id]/page.tsx"), ("caf\u{e9}.*", "cafe\u{301}.md")] {
        let found = client.ok("search_text", json!({"pattern": "needle", "glob": glob, "output": "files"}));
        assert_eq!(found.body(), [path]);
    }
    assert_eq!(client.ok("search_files", json!({"pattern": "CAF\u{c9}"})).body(), ["cafe\u{301}.md"]);
}

/// A single call lists the tree in parts, with or without an index.
#[test]
fn a_single_call_keeps_path_order_and_totals_across_its_parts() {
    let project = Project::new();
    let mut paths: Vec<_> = (0..1500)
        .map(|file| format!("{}{}/{}/{file}", file % 7, ["", "-", "a"][file % 3], file % 41))
        .collect();
    paths.iter().for_each(|path| project.write(path, "needle\n"));
    paths.sort();
    let call = |arguments: serde_json::Value| {
        run(project.paddock().args([
            "call",
            "search_text",
            &arguments.to_string(),
            "--root",
            &project.root(),
        ]))
        .1
    };
    for is_indexed in [false, true] {
        if is_indexed {
            assert_eq!(run(project.paddock().args(["index", &project.root()])).0, 0);
            project.write(paths.remove(700), "gone\n");
        }
        let total = call(json!({"pattern": "needle", "output": "count"}));
        assert!(total.starts_with(&format!("{0} matching lines in {0} files", paths.len())), "{total}");
        let page = call(json!({"pattern": "needle", "output": "files", "offset": 450, "limit": 400}));
        assert_eq!(page.lines().skip(2).take(400).collect::<Vec<_>>(), paths[450..850]);
        assert!(call(json!({"pattern": "absent"})).contains("searched 1500 files"));
    }
}

#[test]
fn a_hard_link_to_a_denied_file_is_not_searched() {
    let project = Project::with(&[(".env", "def needle(): pass\n"), ("other.py", "def needle(): pass\n")]);
    std::fs::hard_link(project.path(".env"), project.path("notes.py")).unwrap();
    let mut client = project.serve(&[]);
    assert_eq!(
        client.ok("search_text", json!({"pattern": "needle", "output": "files"})).body(),
        ["other.py"]
    );
    client.ok("find_symbol", json!({"name": "needle"})).assert_has("other.py").assert_lacks("notes.py");
}
