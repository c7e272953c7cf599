//! Machines that refuse namespaces. The refusal is staged for the server alone, inside a user namespace of its own.
#![expect(unsafe_code, reason = "the server's process enters namespaces between fork and exec")]

use std::os::unix::process::CommandExt;

use rustix::fs::{Mode, OFlags};
use rustix::mount::{MountFlags, mount};
use rustix::thread::{UnshareFlags, unshare_unsafe};
use serde_json::json;

use super::rig::{Rig, fails, succeeds};
use crate::support::Client;

/// `switch` is a file in /proc/sys/kernel, and what the server is to find in it.
fn serve(rig: &Rig, switch: (&'static str, &'static str), options: &[&str]) -> Client {
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let maps = [format!("0 {user} 1"), format!("0 {group} 1")];
    let write = |path: &str, text: &str| {
        let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CREATE, Mode::from(0o644))?;
        rustix::io::write(file, text.as_bytes())
    };
    // SAFETY: the table of descriptors is not among the things unshared.
    let unshare = |flags| unsafe { unshare_unsafe(flags) };
    let stage = move || {
        unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
        write("/proc/self/setgroups", "deny")?;
        write("/proc/self/uid_map", &maps[0])?;
        write("/proc/self/gid_map", &maps[1])?;
        mount("tmpfs", "/proc/sys/kernel", "tmpfs", MountFlags::empty(), None)?;
        write(switch.0, switch.1)?;
        // The kernel gives no further namespace to a user whom this one does not map.
        Ok(unshare(UnshareFlags::NEWUSER)?)
    };
    let mut command = rig.paddock(options);
    // SAFETY: the closure makes system calls only, and allocates nothing.
    unsafe { command.arg("--allow-exec").pre_exec(stage) };
    succeeds(&mut rig.serve(&[]), "true");
    Client::start(&mut command)
}

const APPARMOR: (&str, &str) = ("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n");

#[test]
fn the_call_fails_with_the_remedy_for_this_machine_and_runs_nothing() {
    let rig = Rig::new();
    let remedies = [
        (APPARMOR, "have AppArmor allow them for Paddock alone: printf 'abi <abi/4.0>,"),
        (
            ("/proc/sys/kernel/unprivileged_userns_clone", "0\n"),
            "sudo sysctl -w kernel.unprivileged_userns_clone=1",
        ),
        (("/proc/sys/kernel/other", ""), "--security-opt"),
    ];
    for (switch, remedy) in remedies {
        let text = serve(&rig, switch, &[]).fails(
            "sandbox_unavailable",
            "run_command",
            json!({"command": "echo > ran"}),
        );
        assert!(text.contains(remedy) && text.contains("--sandbox basic"), "{text}");
        assert!(!rig.project.path("ran").exists());
    }
}

#[test]
fn the_basic_level_still_confines_and_says_what_it_does_not() {
    let rig = Rig::new();
    rig.project.write("../out/a", "MARK");
    let mut client = serve(&rig, APPARMOR, &["--sandbox", "basic"]);
    succeeds(&mut client, "mkdir a && echo > a/b && mv a/b c").assert_lacks("basic");
    fails(&mut client, "cat ../out/a");
    fails(&mut client, "echo > ../out/b");
    rig.project.write("node_modules/x/.npmrc", "A=1");
    succeeds(&mut client, "true").assert_lacks("basic");
    rig.project.write("a/.env", "MARK");
    succeeds(&mut client, "true")
        .assert_has("the basic sandbox hides no file in a writable root, such as a/.env");
}

#[test]
fn paddocks_own_files_in_a_root_are_hidden_or_nothing_runs() {
    let rig = Rig::new();
    rig.project.write("etc/paddock.toml", "version = 1 # MARK\n");
    let config = rig.project.path("etc/paddock.toml").display().to_string();
    let mut client = rig.serve(&["--config", &config, "--sandbox", "basic"]);
    client.fails("sandbox_unavailable", "run_command", json!({"command": "true"}));
    rig.assert_stopped(&["--config", &config], &["grep MARK etc/paddock.toml", "mv etc other"]);
}
