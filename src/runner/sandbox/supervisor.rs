//! The process between the runner and its commands: `assent supervise`.
//!
//! It reads a [`Setting`] from stdin and then one [`Order`] at a time, and takes the end of stdin as
//! the order to stop. Its stdout is the commands' output. For each it writes a line to stderr: the
//! exit code, or why it could not start.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group};
use serde::{Deserialize, Serialize};
use tokio::io::BufReader;
use tokio::net::unix::pipe::Receiver;

use super::environment::Variables;
use super::{Boundary, kernel};

pub(crate) const SUBCOMMAND: &str = "supervise";
/// Time for git and its like to take their locks away.
const GRACE: Duration = Duration::from_millis(300);

#[derive(Serialize, Deserialize)]
pub(super) struct Setting {
    pub bash: PathBuf,
    pub boundary: Option<Boundary>,
    pub variables: Variables,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub command: String,
    pub folder: PathBuf,
}

/// Dropping this stops its command, and returns once nothing of it is left.
pub(crate) struct Supervisor {
    process: Child,
    /// Names the state of the disk for which its boundary was drawn.
    pub(super) drawn_for: String,
    pub output: Receiver,
    pub reports: BufReader<Receiver>,
}

enum Event {
    Order(Order),
    Exit(Option<u8>),
    Stop,
}

impl Supervisor {
    pub(super) fn start(setting: &Setting, drawn_for: String) -> io::Result<Self> {
        // This name still leads to the running program after an upgrade has replaced its file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let ((output, output_end), (reports, reports_end)) = (io::pipe()?, io::pipe()?);
        let (output, reports) = (Receiver::from_owned_fd(output.into())?, Receiver::from_owned_fd(reports.into())?);
        let mut command = Command::new(program);
        command.arg(SUBCOMMAND).env_clear().stdin(Stdio::piped()).stdout(output_end).stderr(reports_end);
        let mut supervisor = Self { process: command.spawn()?, drawn_for, output, reports: BufReader::new(reports) };
        supervisor.tell(setting).map(|()| supervisor)
    }

    pub fn tell(&mut self, message: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(message)? + "\n";
        self.process.stdin.as_mut().map_or(Ok(()), |stdin| stdin.write_all(line.as_bytes()))
    }

    pub fn stop(&mut self) {
        // This closes its stdin first.
        let _ = self.process.wait();
    }

    /// Goes on reading, so that a server that a command left running does not die of a closed pipe.
    pub(super) fn discard_output(&self) {
        if let Ok(mut output) = self.output.as_fd().try_clone_to_owned().and_then(Receiver::from_owned_fd) {
            tokio::spawn(async move { tokio::io::copy(&mut output, &mut tokio::io::sink()).await });
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The supervisor's own work.
pub(crate) fn main() -> Result<(), Box<dyn std::error::Error>> {
    // With no terminal, a command can neither read the person's keys nor type for them.
    rustix::process::setsid()?;
    kernel::adopt_orphans();
    let setting: Setting = serde_json::from_str(&io::stdin().lines().next().ok_or("there is no setting")??)?;
    let confinement = setting.boundary.as_ref().map(kernel::Confinement::new).transpose()?;
    let (tell, events) = mpsc::channel();
    let tell_order = tell.clone();
    std::thread::spawn(move || {
        let orders = io::stdin().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
        orders.map(Event::Order).chain([Event::Stop]).try_for_each(|event| tell_order.send(event))
    });
    while let Event::Order(order) = events.recv()? {
        let start = || start_bash(&setting, &order);
        let child = confinement.as_ref().map_or_else(|| Ok(start()), |confinement| confinement.run(start))?;
        let (group, tell) =
            (Pid::from_child(&child.map_err(|error| format!("bash did not start: {error}"))?), tell.clone());
        std::thread::spawn(move || tell.send(Event::Exit(exit_code(group))));
        let code = if let Event::Exit(code) = events.recv()? { code } else { None };
        if code.is_none() {
            let _ = kill_process_group(group, Signal::TERM);
            let _ = events.recv_timeout(GRACE);
        }
        // What ran unconfined was approved, and may be meant to go on, as a server is.
        if code.is_none() || confinement.is_some() {
            let _ = kill_process_group(group, Signal::KILL);
            kernel::end_orphans()?;
        }
        let Some(code) = code else { break };
        io::stderr().write_all(format!("{code}\n").as_bytes())?;
    }
    Ok(())
}

fn start_bash(setting: &Setting, order: &Order) -> io::Result<Child> {
    // The last command shared this pipe, and may have changed that.
    rustix::io::ioctl_fionbio(io::stdout(), false)?;
    let mut bash = Command::new(&setting.bash);
    bash.arg0("bash").args(["--norc", "-c", "--", &order.command]).current_dir(&order.folder);
    bash.envs(setting.variables.iter().cloned()).process_group(0).stdin(Stdio::null());
    bash.stderr(io::stdout().as_fd().try_clone_to_owned()?).spawn()
}

/// Waits for one child, and meanwhile for any orphan, so that none lingers as a zombie.
fn exit_code(child: Pid) -> Option<u8> {
    let mut ended = std::iter::from_fn(|| rustix::process::wait(WaitOptions::empty()).ok().flatten());
    let (_, status) = ended.find(|(id, _)| *id == child)?;
    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).map(|code| code as u8)
}
