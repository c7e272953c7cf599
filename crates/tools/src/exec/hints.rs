//! Guesses, from what a command printed, whether the sandbox got in its way, and names what would let it through.
//!
//! A hint never depends on what exists outside the sandbox, or it would be a way to look there.

use std::path::Path;

use paddock_exec::Level;
use paddock_workspace::path;

use super::runner::Run;

const MOST_NAMED: usize = 3;

#[rustfmt::skip]
const NETWORK_SIGNS: &[&str] = &[
    "could not resolve", "couldn't connect to server", "couldn't resolve", "eai_again", "econnrefused", "enetunreach",
    "enotfound", "connection refused", "failed to connect", "failed to lookup address", "name or service not known",
    "network is unreachable", "temporary failure in name resolution", "unknownhostexception",
];
const WRITE_SIGNS: &[&str] = &["read-only file system", "erofs"];
const BUSY_SIGNS: &[&str] = &["resource busy", "ebusy"];
const REFUSAL_SIGNS: &[&str] = &["permission denied", "eacces", "operation not permitted"];
const ABSENCE_SIGNS: &[&str] =
    &["no such file", "not found", "enoent", "does not exist", "cannot find", "directory nonexistent"];

pub fn for_run(run: &Run, level: Level, has_failed: bool, output: &str) -> Vec<String> {
    if level == Level::Off {
        return Vec::new();
    }
    let mut hints = Vec::new();
    let (bounds, lower) = (&run.bounds, if has_failed { output.to_lowercase() } else { String::new() });
    let says = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
    let is_mentioned = |hidden: &&String| {
        let name = String::from_utf8_lossy(path::name(hidden.as_bytes()));
        mentions(&run.label, &name) || has_failed && mentions(output, &name)
    };
    let mentioned: Vec<_> = bounds.hidden.iter().filter(is_mentioned).take(MOST_NAMED).cloned().collect();
    // A program that loads a hidden file by itself fails on the missing setting, and never names the file.
    let dotenv = bounds.hidden.iter().find(|hidden| path::name(hidden.as_bytes()).starts_with(b".env"));
    let lacks_setting = says(&["environment variable", "env var", "environ[", "is not set", "must be set"]);
    if level == Level::Basic && cfg!(target_os = "linux") {
        let readable = bounds.secret_under_cover.iter();
        hints.extend(
            readable
                .map(|file| format!("the basic sandbox hides no file in a writable root, such as {file}")),
        );
    } else if !mentioned.is_empty() {
        let names = mentioned.join(", ");
        hints.push(format!(
            "the sandbox shows {names} as empty and read-only (--reveal, or a task's reveal, grants a file)"
        ));
    } else if let Some(dotenv) = dotenv.filter(|_| lacks_setting) {
        hints.push(format!("the sandbox shows {dotenv} as empty (--reveal, or a task's reveal, grants it)"));
    }
    if lacks_setting {
        hints.push("commands do not inherit the server's variables (--pass-env grants one)".to_owned());
    }
    if says(&["not a git repository"]) {
        hints.push(match &bounds.hides_repository {
            Some(file) => format!("the sandbox hides .git, as it holds the denied file {file} (use the git tools; --reveal grants the file)"),
            None => "the sandbox shows no repository above a root (use the git tools)".to_owned(),
        });
    }
    if !run.has_network && says(NETWORK_SIGNS) {
        let reach =
            if level == Level::Full { "only servers that your commands started" } else { "no network" };
        hints.push(format!(
            "the sandbox reaches {reach} (--sandbox-network, or a task's network = true, grants more)"
        ));
    }
    if says(WRITE_SIGNS) || level == Level::Basic && says(REFUSAL_SIGNS) {
        hints.push(
            "the sandbox writes only writable roots and $TMPDIR, less git's hooks and config and protected files \
             (--sandbox-write grants a folder, --unprotect a protected file)"
                .to_owned(),
        );
    }
    if says(BUSY_SIGNS) && mentioned.is_empty() {
        hints.push("the sandbox holds denied and protected files, and their folders, in place (--reveal or --unprotect frees a file)".to_owned());
    }
    let mut complaints = output.lines().filter(|line| {
        let line = line.to_lowercase();
        ABSENCE_SIGNS.iter().chain(REFUSAL_SIGNS).any(|sign| line.contains(sign))
    });
    if has_failed && complaints.any(|line| names_place_outside(line, run)) {
        hints.push(
            "the sandbox shows only the roots, system folders and toolchains (--sandbox-read or --sandbox-write grants a path)"
                .to_owned(),
        );
    }
    hints
}

/// As a whole name, so that `process.env` does not mention `.env`.
fn mentions(text: &str, name: &str) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || "_-.".contains(character);
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name))
}

fn names_place_outside(line: &str, run: &Run) -> bool {
    line.split(|character: char| character.is_whitespace() || "'\"`‘’():,=".contains(character)).any(|word| {
        let is_absolute = word.len() > 1 && word.starts_with('/') && !word.starts_with("//");
        // The shell begins its complaints with its own path.
        word.starts_with("../")
            || is_absolute
                && !word.starts_with("/bin/")
                && run.bounds.policy.access_to(Path::new(word)).is_none()
    })
}
