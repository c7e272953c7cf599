//! One repository as its configuration stands, and what is remembered of it until that changes.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use paddock_core::{Code, Control, Result};
use parking_lot::Mutex;

use crate::disk::{self, Stamps, host_path};
use crate::lineage::KeptLineage;
use crate::process::{Launcher, too_old};
use crate::status::KeptStatus;
use crate::system::HOME_VARIABLES;

const EMPTY_TREE_SHA1: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const EMPTY_TREE_SHA256: &str = "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321";

pub struct Repository {
    pub git: Launcher,
    pub top: PathBuf,
    pub git_folder: PathBuf,
    /// Differs from `git_folder` in a linked worktree.
    shared_folder: PathBuf,
    pub empty_tree: &'static str,
    /// Whether the git folder names `top` as its working tree, as those of submodules and worktrees do.
    pub is_claimed: bool,
    /// The user's ignore and attribute files.
    pub rule_files: Vec<PathBuf>,
    filters: BTreeSet<Vec<u8>>,
    configuration: Stamps,
    pub status: Mutex<Option<KeptStatus>>,
    pub lineage: Mutex<Option<KeptLineage>>,
}

impl Repository {
    pub fn open(
        program: PathBuf,
        top: &Path,
        inherited: &[(OsString, OsString)],
        control: &dyn Control,
    ) -> Result<Self> {
        let mut configuration = Stamps::begin();
        let mut git = Launcher::new(program, top, inherited);
        let settings = git.start(&["config", "--list", "--show-origin", "-z"], &[], control)?;
        let questions = [
            "rev-parse",
            "--show-object-format",
            "--absolute-git-dir",
            "--git-common-dir",
            "--show-toplevel",
        ];
        let (layout, settings) = (git.output(&questions, &[], control)?, settings.output()?);
        let [hash, git_folder, shared_folder, work_tree] = layout.lines().collect::<Vec<_>>()[..] else {
            return Err(elsewhere());
        };
        if disk::real_path(&host_path(work_tree)).as_deref() != Some(top) {
            return Err(elsewhere());
        }
        let (git_folder, shared_folder) =
            (top.join(host_path(git_folder)), top.join(host_path(shared_folder)));

        let variable =
            |name: &str| inherited.iter().find(|(key, _)| key == name).map(|(_, value)| value.into());
        let home: PathBuf = HOME_VARIABLES.iter().find_map(|name| variable(name)).unwrap_or_default();
        let user_folder = variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("git");
        let expand = |from: &Path, value: &[u8]| match value.strip_prefix(b"~/") {
            Some(rest) => home.join(host_path(rest)),
            None => from.join(host_path(value)),
        };
        let mut sources = BTreeSet::from([
            shared_folder.join("config"),
            git_folder.join("config.worktree"),
            git_folder.join("commondir"),
            home.join(".gitconfig"),
            user_folder.join("config"),
            "/etc/gitconfig".into(),
        ]);
        sources.extend(["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"].into_iter().filter_map(variable));
        sources.extend(Some(top.join(".git")).filter(|pointer| pointer.is_file()));
        let mut rule_files = vec![user_folder.join("ignore"), user_folder.join("attributes")];
        let mut is_claimed = disk::read_line(&git_folder.join("gitdir"))
            .and_then(|back| disk::real_path(&git_folder.join(host_path(&back))))
            .is_some_and(|back| back == top.join(".git"));
        let (mut filters, mut takes_our_settings) = (BTreeSet::new(), false);

        let mut fields = settings.split_str("\0");
        while let Some((origin, setting)) = fields.next().zip(fields.next()) {
            let Some(file) = origin.strip_prefix(b"file:").map(|file| top.join(host_path(file))) else {
                takes_our_settings = true;
                continue;
            };
            let (key, value) = setting.split_once_str("\n").unwrap_or((setting, b""));
            match key {
                b"core.excludesfile" | b"core.attributesfile" => rule_files.push(expand(top, value)),
                b"core.worktree" => is_claimed = true,
                // An included file that is empty or missing is no setting's origin, yet may become one.
                _ if key.starts_with(b"include") => {
                    sources.insert(expand(file.parent().unwrap_or(top), value));
                    sources.extend(key.starts_with(b"includeif.onbranch:").then(|| git_folder.join("HEAD")));
                }
                _ => filters.extend(filter_name(key).map(<[u8]>::to_vec)),
            }
            sources.insert(file);
        }
        if !takes_our_settings {
            return Err(too_old());
        }
        configuration.add(sources);
        // The user's own filters too: a repository's attributes choose when they run, and they write in .git.
        for name in &filters {
            for (key, value) in [(".clean", ""), (".smudge", ""), (".process", ""), (".required", "false")] {
                git.set(&[b"filter.", &name[..], key.as_bytes()].concat(), value);
            }
        }
        Ok(Self {
            git,
            top: top.to_owned(),
            git_folder,
            shared_folder,
            empty_tree: if hash == b"sha256" { EMPTY_TREE_SHA256 } else { EMPTY_TREE_SHA1 },
            is_claimed,
            rule_files,
            filters,
            configuration,
            status: Mutex::new(None),
            lineage: Mutex::new(None),
        })
    }

    pub fn is_current(&self) -> bool {
        self.configuration.are_current()
    }

    pub fn is_shallow(&self) -> bool {
        disk::exists(&self.shared_folder.join("shallow"))
    }

    /// Stamps the index, HEAD, the refs and the rule files in the git folder.
    pub fn stamp_state(&self) -> Stamps {
        let mut stamps = Stamps::begin();
        let own = ["index", "HEAD", "reftable/tables.list", "info/sparse-checkout"];
        let shared = [
            "packed-refs",
            "reftable/tables.list",
            "shallow",
            "info/exclude",
            "info/attributes",
            "info/grafts",
        ];
        stamps.add(own.map(|name| self.git_folder.join(name)));
        stamps.add(shared.map(|name| self.shared_folder.join(name)));
        stamps.add_tree(self.shared_folder.join("refs"));
        stamps
    }

    /// Those of `paths` that git would pass through a filter, and so cannot compare without one.
    pub fn filtered<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a [u8]>,
        control: &dyn Control,
    ) -> Result<HashSet<Vec<u8>>> {
        let mut paths = paths.into_iter().peekable();
        if self.filters.is_empty() || paths.peek().is_none() {
            return Ok(HashSet::new());
        }
        let mut process = self.git.start(&["check-attr", "--stdin", "-z", "filter"], &[], control)?;
        process.send(&paths.flat_map(|path| [path, b"\0"]).collect::<Vec<_>>().concat());
        let output = process.output()?;
        let fields: Vec<_> = output.split_str("\0").collect();
        let filtered = fields.chunks_exact(3).filter(|answer| self.filters.contains(answer[2]));
        Ok(filtered.map(|answer| answer[0].to_vec()).collect())
    }
}

fn filter_name(key: &[u8]) -> Option<&[u8]> {
    Some(key.strip_prefix(b"filter.")?.rsplit_once_str(".")?.0)
}

pub fn elsewhere() -> paddock_core::Failure {
    Code::OutsideRoot.because(
        "this repository's .git or core.worktree leads to another folder's files. The operator can serve \
         that folder as a root.",
    )
}
