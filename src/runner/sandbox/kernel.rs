//! Linux's part: Landlock for files and signals, seccomp for sockets, and few capabilities.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::process::{Pid, Signal, WaitOptions};
use rustix::thread::CapabilitySet;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::boundary::{Boundary, around};

/// Linux 6.2. Before it, any file could be truncated.
const LEAST: ABI = ABI::V3;
/// All other devices are closed: a disk would show every file, and a terminal the person's keys.
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
/// The same calls have other numbers in the x32 interface.
const X32: i64 = 0x4000_0000;
const X32_PTRACE: [i64; 3] = [X32 + 521, X32 + 539, X32 + 540];
const MAX_SWEEP: Duration = Duration::from_secs(2);

/// Tries what must fail, since a kernel may take the rules and enforce nothing.
pub(super) fn check(folder: &Path) -> Result<(), String> {
    let marker = tempfile::NamedTempFile::new_in(folder).map_err(|error| error.to_string())?;
    let attempts = Confinement::new(&Boundary { writable: Vec::new(), hidden: vec!["/".into()] })?.run(|| {
        [
            ("a write", std::fs::write(marker.path(), "").is_ok()),
            ("a read", std::fs::read(marker.path()).is_ok()),
            ("a socket", std::os::unix::net::UnixDatagram::unbound().is_ok()),
        ]
    })?;
    attempts
        .iter()
        .find(|(_, passed)| *passed)
        .map_or(Ok(()), |(what, _)| Err(format!("the kernel let {what} through")))
}

/// A boundary in the kernel's terms, which take time to draw and can be used many times.
pub(super) struct Confinement {
    files: RulesetCreated,
    calls: BpfProgram,
}

impl Confinement {
    pub fn new(boundary: &Boundary) -> Result<Self, String> {
        let files =
            file_rules(boundary).map_err(|error| format!("it needs Landlock, as in Linux 6.2 or later ({error})"))?;
        Ok(Self { files, calls: call_filter().map_err(|error| format!("it needs seccomp ({error})"))? })
    }

    /// Does `work` on a thread that is confined for good, as is each process that it starts.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T, String> {
        let confine = || -> Result<(), Box<dyn Error>> {
            self.files.try_clone()?.restrict_self()?;
            seccompiler::apply_filter(&self.calls)?;
            Ok(drop_capabilities()?)
        };
        let on_thread =
            || confine().map(|()| work()).map_err(|error| format!("the kernel refused to confine it ({error})"));
        std::thread::scope(|scope| scope.spawn(on_thread).join()).unwrap_or_else(|_| Err("its set-up failed".into()))
    }
}

fn file_rules(boundary: &Boundary) -> Result<RulesetCreated, Box<dyn Error>> {
    let mut rules = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(LEAST))?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)?
        .create()?;
    let mut grant = |path: &Path, access: BitFlags<AccessFs>| {
        // An earlier command may have put a link where a folder was.
        match rustix::fs::openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Ok(opened) => (&mut rules).add_rule(PathBeneath::new(opened, access)).map(drop),
            Err(_) => Ok(()),
        }
    };
    let (read, all) =
        (AccessFs::from_read(LEAST), AccessFs::from_all(LEAST) & !(AccessFs::MakeBlock | AccessFs::MakeChar));
    // Tools list the folders above their own, and a right to a folder holds for all beneath it.
    grant(Path::new("/"), AccessFs::ReadDir.into())?;
    let unreadable = [boundary.hidden.as_slice(), &["/dev".into()]].concat();
    around(Path::new("/"), &unreadable).iter().try_for_each(|path| grant(path, read))?;
    let writable = boundary.writable.iter().flat_map(|folder| around(folder, &boundary.hidden));
    writable.chain(DEVICES.map(PathBuf::from)).try_for_each(|path| grant(&path, all))?;
    Ok(rules)
}

/// A Unix socket leads out as surely as any other: to Docker, to the desktop, to an SSH agent.
fn call_filter() -> Result<BpfProgram, Box<dyn Error>> {
    let always = [
        libc::SYS_socket,
        libc::SYS_io_uring_setup,
        libc::SYS_ptrace,
        libc::SYS_process_vm_readv,
        libc::SYS_process_vm_writev,
        libc::SYS_pidfd_getfd,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
    ];
    // One end of a pair of datagram sockets can send to any named socket.
    let of_type = |kind: i32| {
        SeccompRule::new(vec![SeccompCondition::new(
            1,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::MaskedEq(0xf),
            kind as u64,
        )?])
    };
    let pairs = (libc::SYS_socketpair, vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?]);
    // Setting the supervisor's limits would keep it from ending what a command leaves behind.
    let is_given = |at, length| SeccompCondition::new(at, length, SeccompCmpOp::Ne, 0);
    let of_another = vec![is_given(0, SeccompCmpArgLen::Dword)?, is_given(2, SeccompCmpArgLen::Qword)?];
    let limits = (libc::SYS_prlimit64, vec![SeccompRule::new(of_another)?]);
    let calls = always.into_iter().chain(X32_PTRACE).map(|call| (call, Vec::new())).chain([pairs, limits]);
    let calls: BTreeMap<_, _> = calls.flat_map(|(call, rules)| [(call, rules.clone()), (call | X32, rules)]).collect();
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    Ok(filter.try_into()?)
}

/// Root keeps only what it needs to work in a folder that someone else owns.
fn drop_capabilities() -> rustix::io::Result<()> {
    let kept = CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::CHOWN;
    let mut sets = rustix::thread::capabilities(None)?;
    (sets.effective, sets.permitted, sets.inheritable) =
        (sets.effective & kept, sets.permitted & kept, CapabilitySet::empty());
    rustix::thread::set_capabilities(None, sets)
}

/// Makes this process the parent of whatever its descendants leave behind, and closes its memory to them.
pub(super) fn adopt_orphans() {
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
}

/// Ends this process's children, then those that they leave to it, until it has none.
pub(super) fn end_orphans() -> Result<(), &'static str> {
    let (began, own) = (Instant::now(), std::process::id().to_string());
    let child = |entry: std::fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let status = std::fs::read(entry.path().join("stat")).ok()?;
        let status = String::from_utf8_lossy(&status);
        Pid::from_raw(id)
            .filter(|_| status.rsplit_once(") ").and_then(|(_, rest)| rest.split(' ').nth(1)) == Some(&own))
    };
    while let Ok(ended) = rustix::process::wait(WaitOptions::NOHANG) {
        if began.elapsed() > MAX_SWEEP {
            return Err("something that it started could not be ended; tell the person");
        }
        for id in ended
            .is_none()
            .then(|| std::fs::read_dir("/proc"))
            .into_iter()
            .flatten()
            .flatten()
            .flatten()
            .filter_map(child)
        {
            let _ = rustix::process::kill_process(id, Signal::KILL);
        }
    }
    Ok(())
}
