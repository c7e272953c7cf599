//! The seccomp filter: refuses the system calls that reach past namespaces and Landlock.
//!
//! It is assembled here because it needs several error numbers, and must refuse the x32 numbering of the calls.

use std::io;

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_int, c_long, sock_filter,
};

use super::file_rules;
use crate::policy::Level;
use crate::wire::Setup;

/// `AUDIT_ARCH_*`, for the processors that are little-endian and have no `socketcall`.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xc000_00b7)
} else {
    None
};
const X32_CALLS: u32 = 0x4000_0000;

/// Offsets in `seccomp_data`; of an argument, the low half.
const CALL_NUMBER: u32 = 0;
const CALL_ARCHITECTURE: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;
const SECOND_ARGUMENT: u32 = 24;

/// The user's keyrings, and the parts of the kernel that look at other processes or at files by other ways.
const FORBIDDEN: &[c_long] = &[
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_keyctl,
    libc::SYS_open_by_handle_at,
    libc::SYS_perf_event_open,
    libc::SYS_request_key,
    libc::SYS_setns,
    libc::SYS_syslog,
    libc::SYS_userfaultfd,
];

/// A filter cannot see what these are asked to do. Told that they are missing, programs use the older calls.
const ABSENT: &[c_long] = &[libc::SYS_clone3, libc::SYS_io_uring_setup];

/// Without an IPC namespace, these reach the host's services.
const SHARED_WITH_HOST: &[c_long] = &[
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
];

pub fn can_be_filtered() -> bool {
    // SAFETY: this request takes no pointer.
    ARCHITECTURE.is_some() && unsafe { libc::prctl(libc::PR_GET_SECCOMP) } >= 0
}

pub fn filter(setup: &Setup) -> Vec<sock_filter> {
    let is_full = setup.level == Level::Full;
    let mut program = vec![load(CALL_ARCHITECTURE), test(BPF_JEQ, ARCHITECTURE.unwrap_or(0), 1, 0)];
    program.extend([answer(libc::SECCOMP_RET_KILL_PROCESS), load(CALL_NUMBER)]);
    program.extend([test(BPF_JGE, X32_CALLS, 0, 1), refuse(libc::ENOSYS)]);
    // Each body ends in an answer, so the call's number is still loaded for the next test.
    let mut on = |call: c_long, body: &[sock_filter]| {
        program.push(test(BPF_JEQ, call as u32, 0, body.len() as u8));
        program.extend(body);
    };
    let allow = answer(libc::SECCOMP_RET_ALLOW);
    for call in FORBIDDEN.iter().chain(if is_full { &[] } else { SHARED_WITH_HOST }) {
        on(*call, &[refuse(libc::EPERM)]);
    }
    ABSENT.iter().for_each(|call| on(*call, &[refuse(libc::ENOSYS)]));
    // A new user namespace would bring back the capabilities that were dropped.
    for call in [libc::SYS_clone, libc::SYS_unshare] {
        let asks_for_one = test(BPF_JSET, libc::CLONE_NEWUSER as u32, 0, 1);
        on(call, &[load(FIRST_ARGUMENT), asks_for_one, refuse(libc::EPERM), allow]);
    }
    if !is_full {
        // Landlock has no say over another process's limits, and a low one kills it. The id 0 means oneself.
        on(libc::SYS_prlimit64, &[load(FIRST_ARGUMENT), test(BPF_JEQ, 0, 1, 0), refuse(libc::EPERM), allow]);
    }

    // Other families, such as vsock, pass by a network namespace.
    let has_local_sockets = is_full || file_rules::govern_sockets();
    let mut families = Vec::from_iter(has_local_sockets.then_some(libc::AF_UNIX));
    if is_full || setup.has_network {
        families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
    }
    let allowed = families.iter().flat_map(|family| [test(BPF_JEQ, *family as u32, 0, 1), allow]);
    let body = [load(FIRST_ARGUMENT)].into_iter().chain(allowed).chain([refuse(libc::ENETUNREACH)]);
    on(libc::SYS_socket, &body.collect::<Vec<_>>());
    if !has_local_sockets {
        // One of a pair of datagram sockets can send to any path. Only stream (1) and packet (5) types pass.
        let is_datagram = test(BPF_JSET, libc::SOCK_DGRAM as u32, 0, 1);
        on(libc::SYS_socketpair, &[load(SECOND_ARGUMENT), is_datagram, refuse(libc::EPERM), allow]);
    }
    program.push(allow);
    program
}

pub fn apply(filter: &[sock_filter]) -> io::Result<()> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads the program, and copies it before returning.
    let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &program) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn load(offset: u32) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset }
}

fn test(comparison: u32, value: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | comparison) as u16, jt: skip_if_true, jf: skip_if_false, k: value }
}

fn answer(verdict: u32) -> sock_filter {
    sock_filter { code: BPF_RET as u16, jt: 0, jf: 0, k: verdict }
}

fn refuse(error: c_int) -> sock_filter {
    answer(libc::SECCOMP_RET_ERRNO | error as u32)
}
