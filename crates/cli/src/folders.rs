//! Where Paddock keeps its own files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

pub struct Folders {
    pub home: PathBuf,
    /// Where desktop applications keep their settings.
    pub applications: PathBuf,
    pub config: PathBuf,
    pub state: PathBuf,
    pub cache: PathBuf,
}

impl Folders {
    pub fn find() -> Result<Self> {
        let base = etcetera::base_strategy::choose_native_strategy()
            .context("cannot find the home folder. Set HOME")?;
        Ok(Self {
            home: base.home_dir().to_owned(),
            applications: if cfg!(target_os = "macos") { base.data_dir() } else { base.config_dir() },
            config: base.config_dir().join("paddock"),
            state: base.state_dir().unwrap_or_else(|| base.data_dir()).join("paddock"),
            cache: base.cache_dir().join("paddock"),
        })
    }

    /// Expands `~`, which no shell has done when a path comes from a host's JSON or a config file.
    pub fn expand(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| self.home.join(rest))
    }
}
