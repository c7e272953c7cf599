//! `project_overview`.

use serde_json::json;

use crate::support::{Client, Project, fake_token};

#[test]
fn a_monorepo_is_described_in_one_reply() {
    let top = format!(
        r#"{{"name": "shop", "version": "{}", "workspaces": ["apps/*"], "scripts": {{"test": "x", "build": "y"}}}}"#,
        fake_token(1)
    );
    let project = Project::with(&[
        ("package.json", &top),
        ("README.md", "[![badge](x)](y)\n# Shop\n\nSells things.\n"),
        ("AGENTS.md", ""),
        ("apps/web/package.json", "\u{feff}{\"name\": \"web\",\r\n\"dependencies\": {\"react\": \"19\"}}"),
        ("apps/web/src/index.ts", ""),
        ("apps/web/src/cart.test.ts", ""),
        ("apps/api/go.mod", "module example.com/api\n\ngo 1.23\n\nrequire (\n\texample.com/db v1.0.0\n)\n"),
        ("apps/api/cmd/main.go", ""),
        ("apps/api/tests/data/package.json", "{}"),
        ("tools/broken/inner/Cargo.toml", "[package"),
    ]);
    project.commit("Start");
    let mut client = project.serve(&[]);
    let overview = client.ok("project_overview", json!({}));
    assert!(overview.summary().starts_with(".: 10 files, branch main"), "{}", overview.text);
    for line in [
        "about: Shop Sells things.",
        "languages (files): TypeScript 2, Go 1",
        "guides: AGENTS.md, README.md",
        "entry points: apps/api/cmd/main.go, apps/web/src/index.ts",
        "tests (files): apps/api/tests/ (1), 1 file beside the source",
        "members apps/*; scripts test, build",
        "apps/api/go.mod: name example.com/api; go 1.23; needs example.com/db",
        "apps/web/package.json: name web; needs react",
        "\ntools/broken/inner/Cargo.toml\n",
        "apps/ 6: apps/api/ 3, apps/web/ 3",
    ] {
        overview.assert_has(line);
    }
    overview.assert_lacks(&fake_token(1)[4..]).assert_lacks("tests/data");
    client
        .ok("project_overview", json!({"path": "apps/web"}))
        .assert_has("apps/web: 3 files")
        .assert_lacks("go.mod");
}

#[test]
fn a_large_project_shrinks_to_fit_and_several_roots_share_the_reply() {
    let project = Project::with(&[("../out/main.py", "")]);
    for number in 0..900 {
        project.write(
            format!("group{}/package{number}/package.json", number % 300),
            format!(r#"{{"name": "p{number}"}}"#),
        );
    }
    let overview = project.serve(&[]).ok("project_overview", json!({}));
    assert!(overview.assert_has("more").assert_lacks("[cut").text.len() <= 6000, "{}", overview.text);
    let mut both =
        Client::start(project.paddock().args(["serve", &project.root()]).arg(project.top().join("out")));
    both.ok("project_overview", json!({}))
        .assert_has("== ws/: 900 files")
        .assert_has("entry points: out/main.py");
}
