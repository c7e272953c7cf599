//! A real server on loopback, with a password and a log that it syncs.

use std::ffi::OsString;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use paddock_store::Store;
use tempfile::TempDir;

pub const PASSWORD: &str = "horse-battery-staple";

pub struct Valkey {
    program: OsString,
    folder: TempDir,
    pub port: u16,
    server: Option<Child>,
}

impl Valkey {
    pub fn if_named() -> Option<Self> {
        let program = std::env::var_os("PADDOCK_TEST_VALKEY")?;
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut valkey = Self { program, folder: tempfile::tempdir().unwrap(), port, server: None };
        valkey.start();
        Some(valkey)
    }

    pub fn start(&mut self) {
        let mut command = Command::new(&self.program);
        command.args(["--bind", "127.0.0.1", "--port", &self.port.to_string(), "--requirepass", PASSWORD]);
        command.args(["--appendonly", "yes", "--appendfsync", "always", "--save", ""]);
        self.server = Some(command.current_dir(&self.folder).stdout(Stdio::null()).spawn().unwrap());
        eventually(|| self.store().check().is_ok());
    }

    pub fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.kill().and_then(|()| server.wait()).unwrap();
        }
    }

    pub fn url(&self) -> String {
        format!("redis://:{PASSWORD}@127.0.0.1:{}", self.port)
    }

    pub fn store(&self) -> Store {
        Store::new(&self.url(), Path::new("unused")).unwrap()
    }
}

impl Drop for Valkey {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The bound is only so that a hang fails.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}
