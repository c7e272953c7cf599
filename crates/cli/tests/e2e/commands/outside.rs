//! What lies outside the roots: files, the network, sockets and processes.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::process::Command;

use super::rig::{Rig, fails, start, succeeds};

const BOTH: &[&str] = &["full", "basic"];

#[test]
fn writes_stay_in_writable_roots() {
    for rig in Rig::for_each_user() {
        rig.project.write("../out/old", "old");
        rig.project.write("../home/.cargo/bin/tool", "old");
        rig.project.link("door", "../out");
        let commands = [
            "echo > ../out/new",
            "echo > door/other",
            "echo > ../beside",
            "echo > ~/.bashrc",
            "echo > ~/.cargo/bin/tool",
            "ln ../out/old linked",
            "rm ../out/old",
        ];
        rig.assert_stopped_at(BOTH, &[], &commands);
    }
}

#[test]
fn a_read_only_root_is_read_and_not_written() {
    for rig in Rig::for_each_user() {
        rig.project.write("a.txt", "a");
        rig.project.write(".env", "MARK=1");
        rig.project.write(
            "../home/.config/paddock/config.toml",
            "version = 1\n[roots.ws]\npath = \"~/../ws\"\nread_only = true\n",
        );
        succeeds(&mut rig.serve(&[]), "grep a a.txt");
        rig.assert_stopped_at(BOTH, &[], &["echo > b.txt", "grep MARK .env", "rm a.txt"]);
    }
}

#[test]
fn the_temporary_folder_is_private_and_shared_by_later_commands() {
    for rig in Rig::for_each_user() {
        for level in BOTH {
            let mut client = rig.serve(&["--sandbox", level]);
            let made = succeeds(&mut client, "mktemp").body()[0].to_owned();
            succeeds(&mut client, &format!("echo kept > {made} && grep kept {made}"));
            fails(&mut rig.serve(&["--sandbox", level]), &format!("cat {made}"));
            drop(client);
            super::rig::eventually("the folder to go", || !std::path::Path::new(&made).exists());
        }
    }
}

#[test]
fn of_the_home_folder_only_toolchains_and_gits_settings_are_read() {
    for rig in Rig::for_each_user() {
        let readable =
            [".cargo/registry/a", ".rustup/a", ".nvm/versions/a", ".pyenv/a", ".local/share/uv/python/a"];
        let private =
            ["notes.txt", ".ssh/id_ed25519", ".cargo/credentials.toml", ".nvm/.npmrc", ".git-credentials"];
        let own =
            [".local/state/paddock/mark", ".cache/paddock/mark", ".local/share/uv/credentials/a", "../out/a"];
        readable
            .iter()
            .chain(&private)
            .chain(&own)
            .for_each(|file| rig.project.write(format!("../home/{file}"), "MARK"));
        rig.project.write("../home/dotfiles/git", "[include]\npath = ~/.more\n");
        rig.project.link("../home/.gitconfig", "dotfiles/git");
        rig.project.write("../home/.more", "[user]\nname = MARK\n");
        for level in BOTH {
            let mut client = rig.serve(&["--sandbox", level]);
            readable.iter().for_each(|file| _ = succeeds(&mut client, &format!("grep MARK ~/{file}")));
            succeeds(&mut client, "git config user.name | grep MARK");
            fails(&mut client, "cat ~/notes.txt").assert_has("--sandbox-read");
        }
        let commands: Vec<_> = private.iter().chain(&own).map(|file| format!("grep MARK ~/{file}")).collect();
        rig.assert_stopped_at(BOTH, &[], &commands.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

#[test]
fn grants_open_what_they_name_less_credentials_and_paddocks_own_files() {
    for rig in Rig::for_each_user() {
        for file in ["notes.txt", ".ssh/id_rsa", ".local/state/paddock/mark", "cache/a"] {
            rig.project.write(format!("../home/{file}"), "MARK");
        }
        fails(&mut rig.serve(&[]), "echo > ~/new").assert_has("--sandbox-write");
        let grants = ["--sandbox-read", "~", "--sandbox-write", "~/cache"];
        for level in BOTH {
            let mut client = rig.serve(&[&grants[..], &["--sandbox", level]].concat());
            succeeds(&mut client, "grep MARK ~/notes.txt && echo > ~/cache/b");
        }
        assert!(rig.project.path("../home/cache/b").exists());
        let commands =
            ["grep MARK ~/.ssh/id_rsa", "grep MARK ~/.local/state/paddock/mark", "echo > ~/notes.txt"];
        rig.assert_stopped_at(BOTH, &grants, &commands);
    }
}

#[test]
fn a_link_that_a_command_can_change_grants_nothing() {
    let rig = Rig::new();
    rig.project.write("../out/a", "MARK");
    rig.project.link("../home/.pyenv", "../ws/tools");
    rig.project.write(".git", format!("gitdir: {}\n", rig.project.path("../out").display()));
    rig.project.write("../out/HEAD", "ref: refs/heads/main\n");
    let mut client = rig.serve(&[]);
    succeeds(&mut client, "ln -s ../out tools");
    fails(&mut client, "grep MARK tools/a");
}

#[test]
fn the_network_and_the_hosts_sockets_need_a_grant() {
    for rig in Rig::for_each_user() {
        rig.build_probe();
        let port = TcpListener::bind("127.0.0.1:0").unwrap();
        let name = rig.project.root();
        let _listeners = [
            UnixListener::bind(rig.project.path("../out/service")),
            UnixListener::bind(rig.project.path("service")),
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()),
        ]
        .map(Result::unwrap);
        let by_port = format!("./probe connect {}", port.local_addr().unwrap().port());
        let by_name = format!("./probe connect @{name}");
        rig.assert_stopped_at(BOTH, &[], &[&by_port, &by_name, "./probe connect ../out/service"]);
        rig.assert_stopped(&[], &["./probe connect service"]);
        fails(&mut rig.serve(&[]), &by_port).assert_has("--sandbox-network");
        for level in BOTH {
            succeeds(&mut rig.serve(&["--sandbox-network", "--sandbox", level]), &by_port);
        }
        fails(&mut rig.serve(&["--sandbox-network"]), "./probe connect ../out/service");
        let socket = rig.project.path("../out/service").display().to_string();
        succeeds(&mut rig.serve(&["--sandbox-read", &socket]), "./probe connect ../out/service");
    }
}

#[test]
fn commands_reach_the_servers_that_their_own_client_started() {
    for rig in Rig::for_each_user() {
        rig.build_probe();
        let (mut client, mut stranger) = (rig.serve(&[]), rig.serve(&[]));
        succeeds(&mut client, "true");
        for place in ["8080", "app.sock", "/tmp/app.sock"] {
            start(&mut client, &format!("./probe serve {place}"), "listening");
            succeeds(&mut client, &format!("./probe connect {place}"));
        }
        fails(&mut stranger, "./probe connect app.sock");
    }
}

#[test]
fn processes_outside_cannot_be_signalled_traced_or_read() {
    for rig in Rig::for_each_user() {
        rig.build_probe();
        let mut bystander = rig.as_user(Command::new("sleep")).arg("120").env("MARK", "1").spawn().unwrap();
        let id = bystander.id();
        rig.assert_stopped(&[], &[&format!("kill -CONT {id}")]);
        rig.assert_stopped_at(
            BOTH,
            &[],
            &[&format!("grep -q MARK /proc/{id}/environ"), &format!("./probe limit {id}")],
        );
        succeeds(&mut rig.serve(&["--sandbox", "basic"]), "./probe limit 0");
        // Where Yama forbids tracing anyway, there is nothing to compare with.
        let trace = format!("./probe trace {id}");
        if super::rig::run(&mut rig.serve(&["--sandbox", "off"]), &trace).summary().starts_with("exit 0") {
            rig.assert_stopped_at(BOTH, &[], &[&trace]);
        }
        bystander.kill().and_then(|()| bystander.wait()).unwrap();
    }
}

#[test]
fn a_command_has_no_way_back_to_privileges() {
    for rig in Rig::for_each_user() {
        rig.build_probe();
        rig.assert_stopped_at(BOTH, &[], &["./probe unshare user"]);
        let mut client = rig.serve(&[]);
        fails(&mut client, "./probe trace $PPID");
        fails(&mut client, "ls /proc/$PPID/fd/* -L");
        // At most the three that concern the owners and modes of files.
        succeeds(&mut client, "grep -E 'CapPrm:.0{15}[0b]' /proc/self/status");
    }
}
