//! Hands the task and exec tools their authority.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use paddock_engine::{Registry, Toolset};
use paddock_exec::Level;
use paddock_tools::exec::{CommandSettings, Commands, RootRights};
use paddock_tools::read::Files;

use crate::settings::{Configuration, SandboxLevel};

pub fn register(registry: &mut Registry, files: &Arc<Files>, configuration: &Configuration) -> Result<()> {
    let Configuration { settings, folders, .. } = configuration;
    let absolute = |paths: &[PathBuf]| -> std::io::Result<Vec<_>> {
        paths.iter().map(|path| std::path::absolute(folders.expand(path))).collect()
    };
    let roots = configuration.roots.iter().zip(&configuration.tasks).map(|(root, tasks)| RootRights {
        path: root.path.clone(),
        is_read_only: root.read_only,
        tasks: tasks.clone(),
    });
    let mut own = [&folders.config, &folders.state, &folders.cache, &configuration.config_file]
        .map(PathBuf::clone)
        .to_vec();
    own.extend(
        super::named_audit_log(configuration)?.iter().flat_map(|log| paddock_store::LogFile::files(log)),
    );
    let settings = CommandSettings {
        level: match settings.sandbox {
            SandboxLevel::Full => Level::Full,
            SandboxLevel::Basic => Level::Basic,
            SandboxLevel::Off => Level::Off,
        },
        has_network: settings.sandbox_network,
        readable: absolute(&settings.sandbox_read)?,
        writable: absolute(&settings.sandbox_write)?,
        pass_env: settings.pass_env.clone(),
        time_limit: settings.cmd_timeout.0,
        wait: settings.cmd_wait.0,
        roots: roots.collect(),
        has_deny_rules: !settings.deny.is_empty(),
        home: folders.home.clone(),
        own,
        #[expect(
            clippy::disallowed_methods,
            reason = "a command's environment is built from chosen variables"
        )]
        variable: |name| std::env::var_os(name),
    };
    let has_exec = super::toolsets(configuration).contains(Toolset::Exec);
    paddock_tools::exec::register(registry, &Arc::new(Commands::new(files.clone(), settings)), has_exec);
    Ok(())
}
