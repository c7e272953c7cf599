use std::fmt::Write;

use paddock_core::{Result, counted};
use paddock_engine::{Call, Effect, NextCall, Render, Rendered, Tool, Toolset};
use paddock_git::{Branch, Branches, Git, Worktree, shortened};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::short;
use crate::page::fitting;

const LONGEST_SUBJECT: usize = 120;

pub struct GitBranches;

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    path: Option<String>,
    #[serde(default)]
    offset: usize,
}

#[derive(JsonSchema, Serialize)]
pub struct Output {
    total_local: usize,
    total_remote: usize,
    total_worktrees: usize,
    branches: Vec<Branch>,
    worktrees: Vec<Worktree>,
    next: Option<NextCall>,
}

impl Tool for GitBranches {
    const NAME: &'static str = "git_branches";
    const DESCRIPTION: &'static str = "Lists local and remote branches, and worktrees.";
    const TOOLSET: Toolset = Toolset::Git;
    const EFFECT: Effect = Effect::READS;
    type Needs = Git;
    type Input = Input;
    type Output = Output;

    fn run(git: &Git, input: Input, call: &Call) -> Result<Output> {
        let place = git.place(input.path.as_deref(), call)?;
        let Branches { branches, worktrees } = place.branches()?;
        let total_remote = branches.iter().filter(|branch| branch.remote).count();
        let (total_local, total_worktrees) = (branches.len() - total_remote, worktrees.len());
        // `offset` runs through the worktrees and then the branches.
        let lines = worktrees.iter().map(worktree_line).chain(branches.iter().map(branch_line));
        let (page, more) = fitting(lines.skip(input.offset), usize::MAX, call.room(), String::len);
        let worktrees: Vec<_> = worktrees.into_iter().skip(input.offset).take(page.len()).collect();
        let branches = branches.into_iter().skip(input.offset.saturating_sub(total_worktrees));
        let branches = branches.take(page.len() - worktrees.len()).collect();
        let path = input.path.map(|_| place.shown());
        let next = more.then(|| call.again_with(json!({"path": path, "offset": input.offset + page.len()})));
        Ok(Output { total_local, total_remote, total_worktrees, branches, worktrees, next })
    }
}

fn branch_line(branch: &Branch) -> String {
    let mark = match branch {
        Branch { current: true, .. } => "* ",
        Branch { remote: true, .. } => "remote ",
        _ => "",
    };
    let day = branch.date.split('T').next().unwrap_or_default();
    let mut line = format!("{mark}{} {} {day}", branch.name, short(&branch.commit));
    _ = match (&branch.upstream, &branch.tracking) {
        (Some(upstream), Some(tracking)) => write!(line, " [{upstream}: {tracking}]"),
        (Some(upstream), None) => write!(line, " [{upstream}]"),
        (None, _) => Ok(()),
    };
    branch.subject.iter().for_each(|subject| _ = write!(line, " {}", shortened(subject, LONGEST_SUBJECT)));
    line + "\n"
}

fn worktree_line(worktree: &Worktree) -> String {
    let path = worktree.path.as_deref().unwrap_or("outside the roots");
    let branch = worktree.branch.as_ref().map_or("detached".to_owned(), |branch| format!("on {branch}"));
    format!("worktree {path}: {branch}{}\n", if worktree.current { " (this one)" } else { "" })
}

impl Render for Output {
    fn render(self) -> Rendered {
        let worktrees = counted(self.total_worktrees, "worktree");
        let lines = self.worktrees.iter().map(worktree_line).chain(self.branches.iter().map(branch_line));
        Rendered::summary(format!(
            "branches: {} local, {} remote; {worktrees}",
            self.total_local, self.total_remote
        ))
        .untrusted(lines.collect())
        .next(self.next)
    }
}
