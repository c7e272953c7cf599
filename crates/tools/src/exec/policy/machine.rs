//! What commands may read outside the roots, and the credentials in those places that they may not.

use std::path::{Path, PathBuf};

use paddock_screen::{Syntax, find_secrets};

use super::disk;
use crate::exec::CommandSettings;

#[cfg(target_os = "linux")]
#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/bin", "/etc", "/etc/resolv.conf", "/gnu/store", "/home/linuxbrew/.linuxbrew", "/lib", "/lib32", "/lib64",
    "/libx32", "/nix/store", "/opt", "/run/current-system", "/sbin", "/snap", "/sys", "/usr",
];

#[cfg(not(target_os = "linux"))]
#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/Applications/Xcode.app", "/Library", "/System/Library", "/System/Volumes/Preboot/Cryptexes", "/bin", "/etc",
    "/nix/store", "/opt", "/sbin", "/usr", "/var/db/timezone", "/var/select",
];

/// Root can read these, and no build needs them.
#[rustfmt::skip]
const SYSTEM_SECRETS: &[&str] = &[
    "/etc/gshadow", "/etc/gshadow-", "/etc/krb5.keytab", "/etc/kubernetes", "/etc/letsencrypt",
    "/etc/NetworkManager/system-connections", "/etc/pki/tls/private", "/etc/shadow", "/etc/shadow-",
    "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key", "/etc/ssh/ssh_host_rsa_key", "/etc/ssl/private",
    "/etc/wireguard", "/Library/Keychains",
];

/// A toolchain's folder: the variable that moves it, its usual place in the home folder, and the parts to read.
/// Naming parts keeps out the credentials that lie beside them.
const MOVABLE_TOOLCHAINS: &[(&str, &str, &[&str])] = &[
    ("CARGO_HOME", ".cargo", &["bin", "config", "config.toml", "env", "git", "registry"]),
    ("GOPATH", "go", &["bin", "pkg/mod"]),
    ("NVM_DIR", ".nvm", &["alias", "nvm-exec", "nvm.sh", "versions"]),
    ("PYENV_ROOT", ".pyenv", &[""]),
    ("RUSTUP_HOME", ".rustup", &[""]),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", &[""]),
    ("UV_TOOL_DIR", ".local/share/uv/tools", &[""]),
    ("VOLTA_HOME", ".volta", &[""]),
];

/// Each names an installation, if it is set.
const TOOLCHAIN_VARIABLES: &[&str] = &["CONDA_PREFIX", "GOROOT", "JAVA_HOME", "VIRTUAL_ENV"];

#[rustfmt::skip]
const TOOLCHAINS_AT_HOME: &[&str] = &[
    ".asdf", ".bun/bin", ".cache/node/corepack", ".cache/pypoetry/virtualenvs", ".conda/envs", ".deno/bin",
    ".local/bin", ".local/lib", ".local/pipx/venvs", ".local/share/fnm", ".local/share/mise",
    ".local/share/pipx/venvs", ".local/share/pnpm", ".local/share/virtualenvs", ".m2/repository", ".nix-profile",
    ".npm-global/lib", ".rbenv", ".sdkman/candidates", ".tool-versions", ".virtualenvs", "anaconda3", "miniconda3",
    "miniforge3",
];

/// Hidden if the operator grants a folder that holds them.
#[rustfmt::skip]
const SECRETS_AT_HOME: &[&str] = &[
    ".aws", ".azure", ".config/gcloud", ".config/gh", ".config/git/credentials", ".docker/config.json",
    ".git-credentials", ".gnupg", ".gradle/gradle.properties", ".kube", ".local/share/uv/credentials",
    ".m2/settings.xml", ".netrc", ".npmrc", ".pgpass", ".pypirc", ".ssh",
];

/// The variables that tell a toolchain where its files are.
pub fn toolchain_variables() -> impl Iterator<Item = &'static str> {
    MOVABLE_TOOLCHAINS.iter().map(|(variable, ..)| *variable).chain(TOOLCHAIN_VARIABLES.iter().copied())
}

/// Most of them do not exist.
pub fn readable_places(settings: &CommandSettings) -> Vec<PathBuf> {
    let mut places: Vec<_> = SYSTEM.iter().map(PathBuf::from).collect();
    places.extend(TOOLCHAINS_AT_HOME.iter().map(|place| settings.home.join(place)));
    places.extend(TOOLCHAIN_VARIABLES.iter().filter_map(|variable| settings.named_path(variable)));
    for (variable, usual, parts) in MOVABLE_TOOLCHAINS {
        let folder = settings.named_path(variable).unwrap_or_else(|| settings.home.join(usual));
        places.extend(parts.iter().map(|part| folder.join(part)));
    }
    // Only by these names, since people also put folders of their work on the PATH.
    let holds_programs =
        |folder: &PathBuf| ["bin", "sbin", "shims"].iter().any(|name| folder.ends_with(name));
    places.extend(std::env::split_paths(&settings.search_path()).filter(holds_programs));
    places.retain(|place| place.is_absolute() && !settings.home.starts_with(place));
    places
}

pub fn secrets(settings: &CommandSettings) -> Vec<PathBuf> {
    let cargo = settings.named_path("CARGO_HOME").unwrap_or_else(|| settings.home.join(".cargo"));
    let mut secrets: Vec<_> = SYSTEM_SECRETS.iter().map(PathBuf::from).collect();
    secrets.extend(SECRETS_AT_HOME.iter().map(|secret| settings.home.join(secret)));
    secrets.extend(["credentials", "credentials.toml"].map(|name| cargo.join(name)));
    // Cargo also takes a registry's token from its settings.
    secrets.extend(
        ["config", "config.toml"].map(|name| cargo.join(name)).into_iter().filter(|file| holds_secret(file)),
    );
    secrets
}

fn holds_secret(file: &Path) -> bool {
    disk::read_settings(file).is_some_and(|text| !find_secrets(&text, Syntax::Config).is_empty())
}
