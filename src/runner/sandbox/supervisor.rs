//! The process between the runner and a command: `assent supervise`.
//!
//! It reads a [`Setting`] from stdin, prepares it while the gate decides, and reads an [`Order`].
//! It takes the end of stdin as the order to stop. Its stdout is
//! the command's output, its stderr says why a command could not start, and it exits as the command did.

use std::io::{self, BufRead, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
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
    pub output: Receiver,
    /// Ends when the command has.
    pub faults: Receiver,
}

impl Supervisor {
    pub(super) fn start() -> io::Result<Self> {
        // This name still leads to the running program after an upgrade has replaced its file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let ((output, output_end), (faults, faults_end)) = (io::pipe()?, io::pipe()?);
        let (output, faults) = (Receiver::from_owned_fd(output.into())?, Receiver::from_owned_fd(faults.into())?);
        let mut command = Command::new(program);
        command.arg(SUBCOMMAND).env_clear().stdin(Stdio::piped()).stdout(output_end).stderr(faults_end);
        Ok(Self { process: command.spawn()?, output, faults })
    }

    pub fn tell(&mut self, message: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(message)? + "\n";
        self.process.stdin.as_mut().map_or(Ok(()), |stdin| stdin.write_all(line.as_bytes()))
    }

    /// Stops the command if it still runs, and returns its exit code.
    pub fn finish(&mut self) -> Option<i32> {
        // This closes the supervisor's stdin first.
        self.process.wait().ok()?.code()
    }

    /// Goes on reading, so that a server that the command left running does not die of a closed pipe.
    pub fn discard_output(&self) {
        if let Ok(mut output) = self.output.as_fd().try_clone_to_owned().and_then(Receiver::from_owned_fd) {
            tokio::spawn(async move { tokio::io::copy(&mut output, &mut tokio::io::sink()).await });
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.finish();
    }
}

/// The supervisor's own work. Returns the command's exit code.
pub(crate) fn main() -> Result<u8, Box<dyn std::error::Error>> {
    // With no terminal, a command can neither read the person's keys nor type for them.
    rustix::process::setsid()?;
    kernel::adopt_orphans();
    let Setting { bash, boundary, variables } = hear()?;
    let start = || {
        let Order { command, folder } = hear()?;
        let mut bash = Command::new(bash);
        bash.arg0("bash").args(["--norc", "-c", "--", &command]).current_dir(folder).envs(variables);
        bash.process_group(0).stdin(Stdio::null()).stderr(io::stdout().as_fd().try_clone_to_owned()?).spawn()
    };
    let child = match &boundary {
        Some(boundary) => kernel::confined(boundary, start)?,
        None => start(),
    };
    let group = Pid::from_child(&child.map_err(|error| format!("bash did not start: {error}"))?);

    let (tell, ending) = mpsc::channel();
    let tell_stop = tell.clone();
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        tell_stop.send(None)
    });
    std::thread::spawn(move || tell.send(exit_code(group)));
    let code = ending.recv()?;
    if code.is_none() {
        let _ = kill_process_group(group, Signal::TERM);
        let _ = ending.recv_timeout(GRACE);
    }
    // What ran unconfined was approved, and may be meant to go on, as a server is.
    if code.is_none() || boundary.is_some() {
        let _ = kill_process_group(group, Signal::KILL);
        kernel::end_orphans();
    }
    Ok(code.unwrap_or(130))
}

fn hear<T: DeserializeOwned>() -> io::Result<T> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

/// Waits for one child, and meanwhile for any orphan, so that none lingers as a zombie.
fn exit_code(child: Pid) -> Option<u8> {
    let mut ended = std::iter::from_fn(|| rustix::process::wait(WaitOptions::empty()).ok().flatten());
    let (_, status) = ended.find(|(id, _)| *id == child)?;
    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).map(|code| code as u8)
}
