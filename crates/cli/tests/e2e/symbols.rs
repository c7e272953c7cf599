//! `find_symbol`, and `read_file` with `symbol`.

use serde_json::{Value, json};

use crate::support::{Client, Project, fake_private_key, fake_token, noise, utf16};

/// A path, its content, and its outline without the signatures.
const SAMPLES: &[(&str, &str, &str)] = &[
    (
        "a.rs",
        "pub struct Job<T>(T);\nimpl<T> Clone for Job<T> {\n    fn clone(&self) -> Self {\n        todo!()\n    }\n}\n\
         enum State { Idle, Busy(u8) }\nwrap! {\n    pub fn hidden() {\n    }\n}\n",
        "1-1 struct Job|2-6 impl Job|3-5 method Job.clone|7-7 enum State|7-7 variant State.Idle|7-7 variant State.Busy|\
         9-10 function hidden",
    ),
    (
        "a.py",
        "LIMIT = 3\nclass Job:\n    @property\n    def run(self):\n        local = 1\n        def inner(): pass\n",
        "1-1 variable LIMIT|2-6 class Job|3-6 method Job.run|6-6 function Job.run.inner",
    ),
    (
        "a.js",
        "const fs = require('fs');\nexport const start = async () => {\n};\nclass Job {\n  #step() {}\n}\n\
         Job.prototype.run = function () {};\nfunction* each() {}\n",
        "2-3 function start|4-6 class Job|5-5 method Job.#step|7-7 method Job.run|8-8 function each",
    ),
    (
        "a.ts",
        "export interface Job<T> {\n  run(): T;\n}\ntype Id = string;\nenum State { Idle, Busy = 2 }\nexport const LIMIT = 3;\n",
        "1-3 interface Job|2-2 method Job.run|4-4 type Id|5-5 enum State|5-5 variant State.Idle|5-5 variant State.Busy|\
         6-6 constant LIMIT",
    ),
    ("a.tsx", "export const Page = () => <p>hi</p>;\n", "1-1 function Page"),
    (
        "a.go",
        "package a\ntype Job[T any] struct{}\nfunc (j *Job[T]) Run() {\n}\nconst (\n\tIdle = iota\n\tBusy\n)\n",
        "2-2 struct Job|3-4 method Job.Run|6-6 constant Idle|7-7 constant Busy",
    ),
    (
        "a.c",
        "#define TWICE(x) \\\n\t(2 * (x))\ntypedef struct job {\n\tint id;\n} job_t;\nenum { IDLE, BUSY };\nint run(void);\n\
         static int __init start(void)\n__acquires(lock)\n{\n\tfor_each(item) {\n\t}\n}\ntypedef void (*hook)(int);\nstatic int count = 1;\n",
        "1-2 macro TWICE|3-5 type job_t|3-5 struct job|6-6 variant IDLE|6-6 variant BUSY|7-7 declaration run|\
         8-13 function start|14-14 type hook|15-15 variable count",
    ),
    (
        "a.h",
        "namespace app {\nclass APP_API Job : public Base {\n public:\n  Job();\n  int id() const LOCKS(mu_) { return 1; }\n};\n\
         template <class T>\nvoid Queue<T>::push(T &item) {}\nJob::~Job() {}\n}\n",
        "1-10 module app|2-6 class app.Job|4-4 declaration app.Job.Job|5-5 method app.Job.id|7-8 method app.Queue.push|\
         9-9 method app.Job.~Job",
    ),
    (
        "A.java",
        "class Job {\n  static final int LIMIT = 3;\n  Job() {}\n  @Override\n  public int[] run() { return null; }\n  enum State { IDLE, BUSY; }\n}\n",
        "1-7 class Job|2-2 constant Job.LIMIT|3-3 method Job.Job|4-5 method Job.run|6-6 enum Job.State|\
         6-6 variant Job.State.IDLE|6-6 variant Job.State.BUSY",
    ),
    (
        "A.cs",
        "namespace My.App {\n  class Job {\n    public int Id { get; }\n    public T Run<T>() => default;\n  }\n}\n",
        "1-6 module My.App|2-5 class My.App.Job|3-3 property My.App.Job.Id|4-4 method My.App.Job.Run",
    ),
    (
        "a.rb",
        "module App\n  class Job\n    LIMIT = 3\n    def done?\n    end\n    def self.run; end\n  end\nend\n",
        "1-8 module App|2-7 class App.Job|3-3 constant App.Job.LIMIT|4-5 method App.Job.done?|6-6 method App.Job.run",
    ),
    (
        "a.php",
        "<?php\nclass Job {\n  const LIMIT = 3;\n  public function run() {}\n}\nfunction start() {}\n",
        "2-5 class Job|3-3 constant Job.LIMIT|4-4 method Job.run|6-6 function start",
    ),
    (
        "deploy",
        "#!/usr/bin/env bash\nTARGET=x\nroll-out() {\n  step=1\n}\n",
        "2-2 variable TARGET|3-5 function roll-out",
    ),
    (
        "a.kt",
        "data class Job(val id: Int) {\n    suspend fun run() {\n    }\n}\n",
        "1-4 class Job|2-3 method Job.run",
    ),
];

/// The lines of an answer, up to their methods and signatures.
fn heads(client: &mut Client, arguments: Value) -> String {
    let answer = client.ok("find_symbol", arguments);
    let lines = answer.body();
    let heads = lines.iter().filter_map(|line| line.split(": ").next()?.split(" (").next());
    heads.collect::<Vec<_>>().join("|")
}

#[test]
fn every_language_has_an_outline_however_the_file_is_saved() {
    let project = Project::new();
    let mut client = project.serve(&["--structured-output"]);
    let mut faults = Vec::new();
    for (path, text, outline) in SAMPLES {
        let forms = [
            text.to_string().into_bytes(),
            text.replace('\n', "\r\n").into(),
            format!("\u{feff}{text}").into(),
            utf16(text),
        ];
        let mut replies = Vec::new();
        for form in forms {
            project.write(path, form);
            let answer = client.ok("find_symbol", json!({"path": path}));
            let symbols = answer.result["structuredContent"]["files"][0]["symbols"].as_array().unwrap();
            let head = |symbol: &Value| {
                let name: Vec<_> =
                    ["container", "name"].iter().filter_map(|key| symbol[key].as_str()).collect();
                let kind = symbol["kind"].as_str().unwrap();
                format!("{}-{} {kind} {}", symbol["start_line"], symbol["end_line"], name.join("."))
            };
            let found = symbols.iter().map(head).collect::<Vec<_>>().join("|");
            faults.extend((found != *outline).then_some(found));
            replies.push(answer.body().join("\n"));
        }
        replies.dedup();
        faults.extend(replies.into_iter().skip(1));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_search_finds_all_that_an_outline_has() {
    let project = Project::new();
    SAMPLES.iter().for_each(|(path, text, _)| project.write(path, format!("\u{feff}{text}")));
    let mut client = project.serve(&[]);
    client.wait_for_index();
    for (path, _, outline) in SAMPLES {
        for head in outline.split('|') {
            let name = head.rsplit(' ').next().unwrap();
            for arguments in
                [json!({"name": name}), json!({"name": name[1..].to_uppercase(), "exact": false})]
            {
                let found = heads(&mut client, arguments);
                assert!(found.contains(path) && found.contains(head), "{path} {head}: {found}");
            }
        }
    }
}

#[test]
fn stray_bytes_and_mistakes_hide_nothing_else() {
    let project = Project::new();
    project.write(
        "a.py",
        b"# A comment long enough that one stray NUL leaves the file a text. caf\xe9 \0\ndef first():\n    x = '\xff'\ndef broken(:\n    [\ndef last():\n    pass\n",
    );
    let mut client = project.serve(&[]);
    client.ok("find_symbol", json!({"path": "a.py"})).assert_has("2-3 def first()").assert_has("def last()");
}

#[test]
fn results_are_narrowed_and_say_how_they_were_found() {
    let project = Project::with(&[
        (
            "a.py",
            "class Job:\n    def run(self,\n            twice):\n        pass\ndef run(): pass\nclass Runner: pass\n",
        ),
        ("b/c.lua", "function run()\nend\n"),
        ("notes.txt", "def run(): pass\n"),
    ]);
    let mut client = project.serve(&[]);
    let method = client.ok("find_symbol", json!({"name": "Job::run"}));
    assert_eq!(method.summary(), "1 definition in 1 file, by tree-sitter");
    assert_eq!(method.body(), ["a.py", "2-4 method Job.run: def run(self, twice)"]);
    client
        .ok("find_symbol", json!({"name": "run"}))
        .assert_has("3 definitions")
        .assert_has("1-2 function run (pattern)");
    assert_eq!(heads(&mut client, json!({"name": "run", "path": "b"})), "b/c.lua|1-2 function run");
    assert_eq!(
        heads(&mut client, json!({"name": "RUN", "exact": false, "kind": "type"})),
        "a.py|6-6 class Runner"
    );
    client
        .ok("find_symbol", json!({"name": "ru"}))
        .assert_has("0 definitions")
        .assert_has("Next: search_text");
    client.fails("invalid_argument", "find_symbol", json!({}));
    client.fails("invalid_argument", "find_symbol", json!({"name": "run", "kind": "thing"}));
}

#[test]
fn references_leave_out_comments_strings_and_longer_words() {
    let code = "def run(): pass\n# run\ndef main():\n    print('run', rerun)\n    run(run)\n    f'{run()}'\n";
    let project = Project::with(&[("a.py", code)]);
    let found = heads(&mut project.serve(&[]), json!({"name": "run", "references": true}));
    assert_eq!(found, "a.py|1-1 function run|5 in main|6 in main");
}

#[test]
fn answers_follow_every_change() {
    for watch in ["auto", "off"] {
        let project = Project::with(&[("src/a.py", "def run(): pass\n")]);
        let mut client = project.serve(&["--watch", watch]);
        let mut expect = |expected: &str| assert_eq!(heads(&mut client, json!({"name": "run"})), expected);
        expect("src/a.py|1-1 function run");
        project.write("src/a.py", "\ndef run(): pass");
        expect("src/a.py|2-2 function run");
        project.write("b.py", "run = 1\n");
        expect("b.py|1-1 variable run|src/a.py|2-2 function run");
        std::fs::rename(project.path("src"), project.path("app")).unwrap();
        expect("app/a.py|2-2 function run|b.py|1-1 variable run");
        project.write(".ignore", "app/\n");
        expect("b.py|1-1 variable run");
        std::fs::remove_file(project.path("b.py")).unwrap();
        expect("");
    }
}

#[test]
fn pages_cover_everything_also_after_changes() {
    let project = Project::new();
    let path = |number: usize| format!("{number:03}.py");
    (0..120).for_each(|number| project.write(path(number), "def run(): pass\n"));
    let mut client = project.serve(&[]);
    for removed in 0..3 {
        let (mut page, mut paths) = (Some(client.ok("find_symbol", json!({"name": "run"}))), Vec::new());
        while let Some(answer) = page {
            paths.extend(answer.body().into_iter().step_by(2).map(str::to_owned));
            page = client.follow(&answer);
        }
        assert_eq!(paths, (removed..120).map(path).collect::<Vec<_>>());
        client.ok("find_symbol", json!({"name": "run"}));
        std::fs::remove_file(project.path(path(removed))).unwrap();
    }
}

#[test]
fn secrets_are_neither_shown_nor_found() {
    let (token, inside) = (fake_token(1), noise(2, 64));
    let key = fake_private_key(5);
    let code = format!("def login(token='{token}'): pass\nlogin('{token}')\n{token} = 1\n{key}")
        .replace('\n', "\r\n");
    let project =
        Project::with(&[("a.py", &code), ("a.lua", &code), ("private/b.py", "def login(): pass\n")]);
    let mut client = project.serve(&["--deny", "private"]);
    let found = client.ok("find_symbol", json!({"name": "login", "references": true}));
    found
        .assert_has("token='[redacted:")
        .assert_has("login('[redacted:")
        .assert_lacks(&token[4..])
        .assert_lacks("private/");
    for name in [&token, &token[..12], &inside, &inside[..8]] {
        for exact in [true, false] {
            let found = client.ok("find_symbol", json!({"name": name, "exact": exact, "references": true}));
            assert!(found.summary().starts_with("0 definitions;"), "{}", found.text);
        }
    }
    client.fails("access_denied", "find_symbol", json!({"path": "private/b.py"}));
}

#[test]
fn a_file_too_long_to_parse_is_searched_by_patterns() {
    let filler = "/* a line that only takes up room */\n".repeat(70_000);
    let project = Project::with(&[("big.c", &format!("{filler}int last(void)\n{{\n}}\n"))]);
    let found = project.serve(&[]).ok("find_symbol", json!({"name": "last"}));
    found.assert_has("by pattern").assert_has("70001-70003 function last: int last(void)");
}

#[test]
fn read_file_reads_a_symbol_with_its_comment() {
    let code = "int run(void);\n\n/* Runs. */\nint run(void)\n{\n}\nint other;\n";
    let project = Project::with(&[("a.c", code)]);
    let mut client = project.serve(&[]);
    let read = client.ok("read_file", json!({"path": "a.c", "symbol": "run"}));
    read.assert_has("a.c lines 3-6 of 7").assert_has("also defined at line 1").assert_lacks("other");
    client.fails("not_found", "read_file", json!({"path": "a.c", "symbol": "walk"}));
    client.fails("invalid_argument", "read_file", json!({"path": "a.c", "symbol": "run", "start_line": 2}));
}

#[test]
fn an_outline_shows_members_under_what_holds_them() {
    let code =
        "class Job:\n    limit: int\n    def run(\n        self,\n    ):\n        pass\ndef main(): pass\n";
    let project = Project::with(&[("a.py", code)]);
    let mut client = project.serve(&[]);
    let expected = ["a.py", "1-6 class Job", "2   limit: int", "3-6   def run(self)", "7 def main()"];
    assert_eq!(client.ok("find_symbol", json!({"path": "a.py"})).body(), expected);
    client
        .ok("find_symbol", json!({"path": "a.py", "offset": 2}))
        .assert_has("3-6 method Job.run: def run(self)");
}

#[test]
fn the_headings_of_markdown_are_its_symbols() {
    let text = "---\ntitle: x\n---\n# Changes\n\nVersion 1.2\n---\n```sh\n# no heading\n```\n### Fixed\nit\n## Version 1.1\nolder\n";
    let project = Project::with(&[("a.md", text)]);
    let mut client = project.serve(&[]);
    let expected =
        ["a.md", "4-14 # Changes", "6-12   Version 1.2", "11-12     ### Fixed", "13-14   ## Version 1.1"];
    assert_eq!(client.ok("find_symbol", json!({"path": "a.md"})).body(), expected);
    client.ok("read_file", json!({"path": "a.md", "symbol": "Version 1.2"})).assert_has("lines 6-12 of 14");
    client.ok("find_symbol", json!({"name": "Fixed"})).assert_has("0 definitions");
}

#[test]
fn a_search_tells_code_from_what_only_looks_like_it() {
    let c = "/* as in\n\nint run(void) {\n}\n\n*/\n#define OPEN \\\n\t{ '\"'\n\nint main(void)\n{\nint a;\n\nint run;\n}\n\n\
        #ifdef A\nint run(a)\nint a;\n{\n}\n#endif\n";
    let go = "package a\n\nvar sample = `\n\nfunc run() {}\n\n`\n\ntype Job interface {\n\n\trun()\n}\n";
    let key = format!("/*\n{}*/\n", fake_private_key(5));
    let secret = format!("{key}\nvoid run(char *token /* {} */);\n", fake_token(1));
    let project =
        Project::with(&[("a.c", c), ("b.c", &c.replace('\n', "\r\n")), ("c.go", go), ("d.h", &secret)]);
    let mut client = project.serve(&[]);
    let expected =
        "a.c|18-21 function run|b.c|18-21 function run|c.go|11-11 method Job.run|d.h|11-11 declaration run";
    assert_eq!(heads(&mut client, json!({"name": "run"})), expected);
    client.ok("find_symbol", json!({"name": "run"})).assert_has("/* [redacted:").assert_lacks(&fake_token(1));
    client.ok("find_symbol", json!({"name": noise(2, 64), "references": true})).assert_has("0 definitions;");
}
