//! The manual says what the product does.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::{Project, run};

const MARK: &str = "<!-- Generated from here on. To refresh: PADDOCK_UPDATE_DOCS=1 cargo test manual -->\n\n";

fn top() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let files = [top(), top().join("docs")]
        .into_iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap())
        .map(|file| file.unwrap().path());
    files
        .filter(|file| file.extension().is_some_and(|extension| extension == "md"))
        .map(|file| (file.clone(), fs::read_to_string(file).unwrap()))
}

#[test]
fn generated_pages_are_current() {
    let config = "version = 1\n[roots.ws]\npath = \"ws\"\ntasks = [\"t\"]\n[tasks.t]\ncommand = [\"true\"]";
    let project = Project::with(&[("../config.toml", config)]);
    for page in ["settings", "tools"] {
        let (_, generated) = run(project
            .paddock()
            .args(["reference", page, "--profile=all", "--config"])
            .arg(project.top().join("config.toml")));
        let file = top().join(format!("docs/{page}.md"));
        let text = fs::read_to_string(&file).unwrap();
        let (written, old) = text.split_once(MARK).unwrap();
        if std::env::var_os("PADDOCK_UPDATE_DOCS").is_some() {
            fs::write(file, [written, MARK, &generated].concat()).unwrap();
        } else {
            assert_eq!(old, generated, "docs/{page}.md is stale; it says how to refresh it");
        }
    }
}

/// As [`run`], for a server that would not end by itself. The code is 0 if it came to listen.
fn listen_briefly(command: &mut Command) -> (i32, String) {
    let mut server = command.args(["--port", "0"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut printed = String::new();
    let mut lines = BufReader::new(server.stderr.take().unwrap()).lines().map(Result::unwrap);
    let listens = lines.any(|line| {
        printed += &line;
        line.contains("\"serving\"")
    });
    server.kill().unwrap();
    server.wait().unwrap();
    (i32::from(!listens), printed)
}

/// Each `$ paddock …` line of a `console` block runs, in order, in a small project.
#[test]
fn the_commands_shown_succeed() {
    let mut count = 0;
    for (file, text) in pages() {
        let project = Project::with(&[
            ("app.py", "import os\n\nport = 1  # TODO: read it from the environment\n"),
            ("package.json", "{\"name\": \"web\"}"),
        ]);
        project.commit("Start");
        let blocks = text
            .split("```console\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap().replace("\\\n", ""));
        for block in blocks {
            for line in block.lines().filter_map(|line| line.strip_prefix("$ paddock ")) {
                let mut command = project.paddock();
                command.current_dir(project.root()).args(shell_words::split(line).unwrap());
                let (code, printed) = match line.starts_with("serve") && line.contains("--transport http") {
                    true => listen_briefly(&mut command),
                    false => run(&mut command),
                };
                assert_eq!(code, 0, "{}: paddock {line}\n{printed}", file.display());
                count += 1;
            }
        }
    }
    assert!(count > 10);
}

#[test]
fn the_threat_model_names_tests_that_exist() {
    fn sources(folder: &Path) -> String {
        let read = |path: PathBuf| {
            if path.is_dir() { sources(&path) } else { fs::read_to_string(path).unwrap_or_default() }
        };
        fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap().path())).collect()
    }
    let (code, model) =
        (sources(&top().join("crates")), fs::read_to_string(top().join("docs/threat-model.md")).unwrap());
    let last_cells = model.lines().filter_map(|line| line.strip_suffix("` |")?.rsplit_once("| `"));
    let tests: Vec<_> = last_cells.flat_map(|(_, names)| names.split("`, `")).collect();
    assert!(tests.len() > 20);
    assert_eq!(tests.into_iter().find(|test| !code.contains(&format!("fn {test}("))), None);
}
