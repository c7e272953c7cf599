//! A command's environment is built: the server's own may hold tokens.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use paddock_exec::Level;

use super::CommandSettings;
use super::policy::machine;

/// Who the user is, how they write, and where their tools find settings and certificates.
#[rustfmt::skip]
const PASSED: &[&str] = &[
    "CURL_CA_BUNDLE", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_SYSTEM", "LANG", "LC_ALL", "LC_CTYPE",
    "LOGNAME", "NODE_EXTRA_CA_CERTS", "PYENV_VERSION", "REQUESTS_CA_BUNDLE", "RUSTUP_TOOLCHAIN", "SSL_CERT_DIR",
    "SSL_CERT_FILE", "TZ", "USER", "XDG_CONFIG_HOME",
];

/// Nobody is there to answer a prompt or to see a colour, and a pipe should not delay output.
const FIXED: &[(&str, &str)] = &[
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("PYTHONUNBUFFERED", "1"),
    ("TERM", "dumb"),
    ("npm_config_update_notifier", "false"),
];

/// Caches in the home folder that tools fail without. Unless granted, they move to the temporary folder.
const CACHES: &[(&str, &str)] = &[("XDG_CACHE_HOME", ".cache"), ("npm_config_cache", ".npm")];

pub fn build(
    settings: &CommandSettings,
    temporary: &Path,
    also_passed: &[String],
) -> BTreeMap<OsString, OsString> {
    let mut environment: BTreeMap<OsString, OsString> =
        FIXED.iter().map(|(name, value)| (name.into(), value.into())).collect();
    environment.insert("PATH".into(), settings.search_path());
    environment.insert("HOME".into(), settings.home.clone().into());
    environment.insert("TMPDIR".into(), temporary.into());
    for (variable, usual) in CACHES {
        let cache = settings.named_path(variable).unwrap_or_else(|| settings.home.join(usual));
        let is_granted = settings.level == Level::Off
            || settings
                .writable
                .iter()
                .any(|granted| granted.starts_with(&cache) || cache.starts_with(granted));
        environment.insert(variable.into(), if is_granted { cache } else { temporary.join(usual) }.into());
    }
    // Corepack keeps whole package managers in the cache, and cannot fetch them again.
    environment.insert("COREPACK_HOME".into(), settings.home.join(".cache/node/corepack").into());
    let mut names: Vec<&str> = PASSED.iter().copied().chain(machine::toolchain_variables()).collect();
    names.extend(settings.pass_env.iter().chain(also_passed).map(String::as_str));
    environment.extend(names.into_iter().filter_map(|name| Some((name.into(), (settings.variable)(name)?))));
    environment
}
