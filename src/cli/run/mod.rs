//! `assent run`

mod calls;
mod conversation;
mod screen;

use std::io::{IsTerminal, Read, Write, stdin, stdout};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use console::style;
use tokio::signal::unix::{SignalKind, signal};

use screen::Screen;

use super::terminal::{Terminal, Typed};
use super::{Result, load_config, print, prompt};
use crate::approvals::{Answer, Choice, Filed};
use crate::config::Mode;
use crate::runner::{Choices, Ending, Event, Person, Question, Runner, Show, usual_model};

const MAX_TASK_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
#[command(after_help = "Exit code: 0 finished, 1 failed, 2 bad usage or config, 3 stopped by Assent \
    (the breaker, the step limit, or a change to settings that was not approved), 130 interrupted.")]
pub(super) struct Arguments {
    /// What to do. Without it, a conversation at the terminal, or the task on stdin
    task: Option<String>,
    /// Go on with this project's latest conversation, or with `--resume=ID` another
    #[arg(long, value_name = "ID", require_equals = true)]
    resume: Option<Option<String>>,
    /// Who approves: auto-approve, assisted, deferred, manual, or one of your own
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// What commands may do without approval [default: workspace-write]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    sandbox: Option<Mode>,
    /// The agent's provider
    #[arg(long, value_name = "NAME", requires = "model")]
    provider: Option<String>,
    /// The agent's model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Stop a turn after this many replies of the model [default: 200]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    max_steps: Option<u32>,
    /// Print one JSON event a line, and ask nothing
    #[arg(long)]
    json: bool,
}

/// The terminal, if somebody is at it.
struct Keyboard {
    terminal: Option<Terminal>,
    screen: Arc<Screen>,
    /// With a task on the command line, what is typed ahead is meant for the shell.
    is_conversation: bool,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let Arguments { mut task, mut resume, profile, sandbox, provider, model, max_steps, json } = arguments;
    let (mut config, home) = load_config()?;
    let keeps_model = model.is_none();
    if let Some(model) = model {
        let usual = usual_model(&config, config.profile(profile.as_deref())?);
        config.agent.provider = Some(provider.or(usual.map(|route| route.provider)).ok_or("--model needs --provider")?);
        config.agent.model = Some(model);
    }
    config.agent.max_steps = max_steps.map_or(config.agent.max_steps, |steps| steps as usize);
    // `--resume ID`, with a space.
    if resume == Some(None) && task.as_ref().is_some_and(|task| home.lock_file(task).is_file()) {
        resume = Some(task.take());
    }
    if task.as_deref() == Some("-") || task.is_none() && resume.is_none() && !stdin().is_terminal() {
        task = Some(read_task()?);
    }
    let terminal = Terminal::open(Some(home.history_file())).filter(|_| !json);
    let is_conversation = task.is_none() && terminal.is_some();
    if task.as_ref().map_or(resume.is_none() && !is_conversation, |task| task.trim().is_empty()) {
        return Err("there is no task; give one, or run this at a terminal".into());
    }

    let screen = Arc::new(Screen::default());
    let shown = screen.clone();
    let show: Show =
        if json { Arc::new(|event| drop(print::json(&event))) } else { Arc::new(move |event| shown.show(event)) };
    let mut runner = Runner::open(config, home, &Choices { resume, profile, sandbox, keeps_model }, show)?;
    let has_terminal = terminal.is_some();
    let mut keyboard = Keyboard { terminal, screen, is_conversation };
    let code = match is_conversation {
        true => conversation::hold(&mut runner, &mut keyboard).await.map(|()| 0)?,
        false if task.is_none() && !runner.was_cut_short() && !runner.has_news() => {
            return Err("that conversation has nothing left to do; give it a task".into());
        }
        false => match keyboard.turn(&mut runner, task.as_deref(), interruption(has_terminal)?).await {
            Ending::Finished => 0,
            Ending::Failed(_) => 1,
            Ending::Stopped(_) => 3,
            Ending::Interrupted => 130,
        },
    };
    if !json && runner.is_saved() {
        keyboard.screen.farewell(&runner)?;
    }
    Ok(code.into())
}

fn read_task() -> Result<String> {
    let task = std::io::read_to_string(crate::text::decoded(stdin().take(MAX_TASK_BYTES + 1)));
    match task.map_err(|error| format!("stdin: {error}"))? {
        task if task.len() as u64 > MAX_TASK_BYTES => {
            Err(format!("the task is larger than {} MiB", MAX_TASK_BYTES >> 20).into())
        }
        task => Ok(task.trim().replace("\r\n", "\n")),
    }
}

/// At a terminal only Ctrl-C is caught: a prompt blocks, and would keep a caught signal from ending the program.
fn interruption(has_terminal: bool) -> std::io::Result<impl Future<Output = ()>> {
    let others = [SignalKind::terminate(), SignalKind::hangup()].into_iter().filter(|_| !has_terminal);
    let mut signals: Vec<_> = others.chain([SignalKind::interrupt()]).map(signal).collect::<std::io::Result<_>>()?;
    Ok(std::future::poll_fn(move |context| {
        match signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        }
    }))
}

impl Keyboard {
    async fn turn(
        &mut self,
        runner: &mut Runner,
        message: Option<&str>,
        interrupt: impl Future<Output = ()>,
    ) -> Ending {
        self.screen.set_language(runner.language_with(message.unwrap_or_default()));
        runner.turn(message, self, interrupt).await
    }
}

impl Person for Keyboard {
    fn is_present(&self) -> bool {
        self.terminal.is_some()
    }

    fn interjection(&mut self) -> Option<String> {
        let lines = self.terminal.as_ref().filter(|_| self.is_conversation)?.typed_ahead();
        let (commands, words): (Vec<_>, Vec<_>) = lines.into_iter().partition(|line| conversation::is_command(line));
        if !commands.is_empty() {
            let text = self.screen.language().pick(
                "Commands work between turns. Ctrl-C stops this one.",
                "命令须在两轮之间输入。按 Ctrl-C 可中止本轮。",
            );
            self.screen.show(Event::Notice { text });
        }
        Some(words.join("\n")).filter(|text| !text.is_empty())
    }

    async fn approve(&mut self, request: &Filed) -> std::result::Result<Answer, Ending> {
        self.screen.make_way();
        let ask = |terminal| prompt::ask(terminal, request, Choice::Once, request.card.language);
        self.terminal.as_mut().and_then(ask).ok_or(Ending::Interrupted)
    }

    async fn answer(
        &mut self,
        question: &Question,
        wait: Option<Duration>,
    ) -> std::result::Result<Option<String>, Ending> {
        let Some(terminal) = &mut self.terminal else { return Ok(None) };
        self.screen.question(question)?;
        terminal.forget_keys();
        let language = self.screen.language();
        let timer = wait.map(|wait| format!(" ({} s)", wait.as_secs())).unwrap_or_default();
        let prompt = format!("{}{timer}: ", language.pick("Answer", "回答"));
        match terminal.line_unless(&prompt, tokio::time::sleep(wait.unwrap_or(Duration::MAX))).await {
            Ok(Typed::Line(line)) if !line.is_empty() => Ok(Some(question.answer(&line))),
            Ok(Typed::Interrupted | Typed::Closed) => Err(Ending::Interrupted),
            _ => {
                let later = language
                    .pick("The question stays open: /answer it later.", "问题仍然有效，稍后可用 /answer 回答。");
                Ok(writeln!(stdout(), "  {}", style(later).dim()).map(|()| None)?)
            }
        }
    }
}
