//! Which places a change may touch.

use std::sync::OnceLock;

use paddock_core::{Code, Failure, Result};
use paddock_workspace::{Kind, Resolved, Stat, Workspace, host, path};

use crate::place::Place;

/// Package managers fill these, certificates and `.npmrc` files included, and can fill them again. They are known by
/// name alone: were it by `.gitignore` or by what they hold, an edit could make any folder one.
const DEPENDENCY_FOLDERS: &[&str] = &[
    ".gradle",
    ".nox",
    ".terraform",
    ".tox",
    ".venv",
    "bower_components",
    "node_modules",
    "site-packages",
    "venv",
];

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Bar {
    Denied,
    Protected,
}

impl Bar {
    pub fn name(self) -> &'static str {
        match self {
            Self::Denied => "denied",
            Self::Protected => "protected",
        }
    }
}

pub struct Guard<'a> {
    workspace: &'a Workspace,
    /// For each root, where links lead its protected names.
    aliases: Vec<OnceLock<Vec<Vec<u8>>>>,
}

impl<'a> Guard<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, aliases: vec![OnceLock::new(); workspace.roots().len()] }
    }

    /// Checks a caller's path, by every name that it had on the way through links.
    pub fn target(&self, resolved: &Resolved, kind: Kind) -> Result<Place> {
        let place = Place::of(resolved);
        self.check(&place, kind)?;
        match resolved.names().iter().any(|name| place.root.protects(name, kind)) {
            true => Err(barred(resolved.shown(), Bar::Protected)),
            false => Ok(place),
        }
    }

    /// Whether something of this kind may be made, replaced or removed at `place`.
    pub fn check(&self, place: &Place, kind: Kind) -> Result<()> {
        check_root(place)?;
        let host_path = place.host_path();
        for root in self.workspace.roots() {
            let root_path = &*host::bytes(root.host_path());
            if is_within(root_path, &host_path) {
                let (shown, id) = (place.shown(), root.id());
                return Err(Code::AccessDenied.because(format!(
                    "{shown} is or holds root {id}, and a root cannot be deleted, moved or replaced. Name what is in it."
                )));
            }
            // A read-only root inside this one stays so, by whichever id it is reached.
            if root.is_read_only()
                && is_within(&host_path, root_path)
                && root_path.len() >= host::bytes(place.root.host_path()).len()
            {
                return Err(read_only(root.id()));
            }
        }
        self.bar(place, kind).map_or(Ok(()), |bar| Err(barred(&place.shown(), bar)))
    }

    /// As [`Self::bar`], for something that exists and so may be a hard link to a denied file.
    pub fn bar_on(&self, place: &Place, stat: &Stat) -> Option<Bar> {
        match self.bar(place, stat.kind) {
            bar if bar == Some(Bar::Denied) || !place.root.hides(&place.top, &place.path, stat) => bar,
            _ => Some(Bar::Denied),
        }
    }

    /// Asks every root that holds the place, since roots may lie inside each other.
    pub fn bar(&self, place: &Place, kind: Kind) -> Option<Bar> {
        let host_path = place.host_path();
        let holders = std::iter::zip(self.workspace.roots(), &self.aliases).filter_map(|(root, aliases)| {
            let rest = host::after(&host_path, path::without_slash(&host::bytes(root.host_path())))?;
            Some((root, aliases, rest.strip_prefix(b"/")?))
        });
        let mut found = None;
        for (root, aliases, path) in holders {
            if root.denies(path, kind == Kind::Folder) {
                return Some(Bar::Denied);
            }
            let is_alias =
                |alias: &Vec<u8>| is_within(path, alias) || kind == Kind::Link && is_within(alias, path);
            if root.protects(path, kind)
                || aliases.get_or_init(|| root.protected_aliases()).iter().any(is_alias)
            {
                found = Some(Bar::Protected);
            }
        }
        found
    }
}

pub fn check_root(place: &Place) -> Result<()> {
    if place.root.is_read_only() { Err(read_only(place.root.id())) } else { Ok(()) }
}

/// Whether a barred entry may be deleted along with the folder around it.
pub fn is_disposable(place: &Place) -> bool {
    let is_dependency = |folder| DEPENDENCY_FOLDERS.iter().any(|name| name.as_bytes() == path::name(folder));
    path::ancestors(&place.path).any(is_dependency) && !place.root.is_own(&place.path)
}

/// By any spelling that the system may take for the same place.
fn is_within(path: &[u8], folder: &[u8]) -> bool {
    host::after(path, folder).is_some()
}

fn read_only(id: &str) -> Failure {
    Code::AccessDenied.because(format!("root {id} is read-only. The operator can change that in the config."))
}

fn barred(shown: &str, bar: Bar) -> Failure {
    Code::AccessDenied.because(match bar {
        Bar::Denied => format!("{shown} is denied, as a file that may hold secrets. Leave it to a person."),
        Bar::Protected => format!(
            "{shown} is protected, because a host or an editor runs what it says. The operator can lift that with --unprotect."
        ),
    })
}
