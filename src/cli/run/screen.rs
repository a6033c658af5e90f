//! The runner's events, for a person. Assent's own lines begin at the margin, and nobody else's do.

use std::io::{self, Write, stdout};
use std::sync::{Mutex, MutexGuard, PoisonError};

use console::style;
use indicatif::ProgressBar;

use super::calls::{MAX_LINE_BYTES, call, changed, decided, output};
use crate::cli::print::{self, fitted, lines};
use crate::runner::{Ending, Event, Question, Runner};
use crate::text::{clip, visible};
use crate::{Action, Decision, Entry, Language, Outcome, Usage};

#[derive(Default)]
pub(super) struct Screen(Mutex<State>);

#[derive(Default)]
struct State {
    language: Option<Language>,
    spinner: Option<ProgressBar>,
    is_mid_line: bool,
    has_streamed: bool,
    /// The decision's own line has said all that the result would.
    is_refused: bool,
    agent: Usage,
    reviewer: Usage,
}

impl Screen {
    pub fn show(&self, event: Event) {
        // A closed pipe must not stop the work, which is saved either way.
        let _ = self.state().show(event).and_then(|()| stdout().flush());
    }

    pub fn set_language(&self, language: Language) {
        self.state().language = Some(language);
    }

    pub fn language(&self) -> Language {
        self.state().language()
    }

    /// Clears the line for a prompt.
    pub fn make_way(&self) {
        let _ = self.state().make_way();
    }

    pub fn question(&self, question: &Question) -> io::Result<()> {
        self.make_way();
        writeln!(stdout(), "{} {}", style("?").cyan().bold(), style(lines(&question.question, "  ")).bold())?;
        for (option, number) in question.options.iter().zip(1..) {
            let consequence =
                option.consequence.as_deref().map(|text| format!("  {}", visible(text))).unwrap_or_default();
            writeln!(
                stdout(),
                "  {} {}{}",
                style(number).cyan().bold(),
                visible(&option.label),
                style(consequence).dim()
            )?;
        }
        let several = self.language().pick("Choose one or several, as in 1,3.", "可多选，如 1,3。");
        if question.multi_select { writeln!(stdout(), "  {}", style(several).dim()) } else { Ok(()) }
    }

    /// Opens a conversation, with its last words if it has any.
    pub fn welcome(&self, runner: &Runner) -> io::Result<()> {
        let language = runner.language();
        self.set_language(language);
        let transcript = runner.transcript();
        let mut latest = transcript
            .iter()
            .skip(transcript.iter().rposition(|entry| matches!(entry, Entry::User { .. })).unwrap_or(0));
        if let Some(Entry::User { text }) = latest.next() {
            writeln!(stdout(), "{}", style(format!("› {}", lines(&clip(text, MAX_LINE_BYTES), "  "))).dim())?;
        }
        if let Some(Entry::Assistant { text }) = latest.rfind(|entry| matches!(entry, Entry::Assistant { .. })) {
            writeln!(stdout(), "  {}", style(lines(&clip(text, MAX_LINE_BYTES), "  ")).dim())?;
        }
        let hint = match runner.was_cut_short() {
            true => language.pick("The last turn was cut short. Enter goes on with it.", "上一轮未完成，按回车继续。"),
            false => language.pick("Say what to do. /help lists the commands.", "请输入任务。/help 列出所有命令。"),
        };
        writeln!(stdout(), "{}\n", style(hint).dim())
    }

    pub fn farewell(&self, runner: &Runner) -> io::Result<()> {
        let (language, session) = (self.language(), runner.session());
        let waiting = runner.gate.approvals().waiting(Some(session)).unwrap_or_default();
        let ids = waiting.iter().map(|filed| filed.id.to_string()).collect::<Vec<_>>().join(", ");
        if !waiting.is_empty() {
            let text = language.pick(
                format!("Waiting for you: {ids}. See `assent pending`."),
                format!("等待你处理：{ids}。请运行 `assent pending`。"),
            );
            writeln!(stdout(), "{}", style(text).yellow())?;
        }
        runner.open_questions().iter().try_for_each(|(_, question)| self.question(question))?;
        writeln!(
            stdout(),
            "{}",
            style(format!("{} assent run --resume={session}", language.pick("To go on:", "继续对话："))).dim()
        )
    }

    pub fn usage(&self) -> io::Result<()> {
        let state = self.state();
        writeln!(stdout(), "{}", state.tokens(state.agent, state.reviewer))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn language(&self) -> Language {
        self.language.unwrap_or(Language::English)
    }

    fn make_way(&mut self) -> io::Result<()> {
        self.spinner = None;
        if std::mem::take(&mut self.is_mid_line) { writeln!(stdout()) } else { Ok(()) }
    }

    fn show(&mut self, event: Event) -> io::Result<()> {
        let language = self.language();
        match event {
            Event::Text { text } => return self.say(text),
            Event::Message { text } if !self.has_streamed => self.say(text)?,
            _ => {}
        }
        self.make_way()?;
        match event {
            Event::Started { workspace, model, profile, sandbox, .. } => {
                let about = format!("{model} · {profile} · {sandbox} · {}", workspace.display());
                writeln!(stdout(), "{} {}", style("Assent").bold(), style(visible(&about)).dim())?;
            }
            Event::Thinking => {
                (self.has_streamed, self.spinner) = (false, Some(print::spinner(language.pick("Thinking", "思考中"))))
            }
            Event::Text { .. } | Event::Message { .. } | Event::ToolCall { tool: "ask_user_question", .. } => {
                self.is_refused = false
            }
            Event::ToolCall { tool, arguments, .. } => {
                call(&Action::new(tool, arguments.clone()))?;
                (self.is_refused, self.spinner) = (false, Some(print::spinner("")));
            }
            // The prompt that follows says it all.
            Event::Decision(Decision { outcome: Outcome::Ask, .. }) => {}
            Event::Decision(decision) => {
                self.is_refused = !decision.is_allowed();
                decided(decision, language)?;
                self.spinner = Some(print::spinner(""));
            }
            Event::ToolResult { .. } if self.is_refused => {}
            Event::ToolResult { diff: Some(diff), .. } => changed(diff)?,
            Event::ToolResult { tool, text, failed, .. } if failed || tool == "bash" => output(text, failed)?,
            Event::ToolResult { .. } => {}
            Event::News { text } => {
                for line in text.lines() {
                    writeln!(
                        stdout(),
                        "{}",
                        fitted(&format!("{} {}", style("↪").cyan(), visible(line.trim_start_matches("[Assent] "))))
                    )?;
                }
            }
            Event::Notice { text } => writeln!(stdout(), "{} {}", style("!").yellow().bold(), lines(text, "  "))?,
            Event::Ended { ending, usage, review_usage } => {
                self.agent += usage;
                self.reviewer += review_usage;
                match ending {
                    Ending::Finished => {}
                    Ending::Interrupted => {
                        writeln!(stdout(), "\r{}", style(language.pick("Interrupted.", "已中止。")).yellow())?
                    }
                    Ending::Stopped(reason) => writeln!(
                        stdout(),
                        "{} {}",
                        style(language.pick("Stopped.", "已停止。")).red().bold(),
                        lines(reason, "  ")
                    )?,
                    Ending::Failed(reason) => print::problem("error", reason),
                }
                writeln!(stdout(), "{}", style(self.tokens(usage, review_usage)).dim())?;
            }
        }
        Ok(())
    }

    fn say(&mut self, text: &str) -> io::Result<()> {
        (self.spinner, self.has_streamed) = (None, true);
        for piece in text.split_inclusive('\n') {
            let words = piece.trim_end_matches(['\n', '\r']);
            let indent = if self.is_mid_line || words.is_empty() { "" } else { "  " };
            self.is_mid_line = !piece.ends_with('\n');
            write!(stdout(), "{indent}{}{}", lines(words, ""), if self.is_mid_line { "" } else { "\n" })?;
        }
        Ok(())
    }

    fn tokens(&self, agent: Usage, reviewer: Usage) -> String {
        let language = self.language();
        let steps = language.pick(format!("steps {}", agent.model_calls), format!("{} 步", agent.model_calls));
        let review = (reviewer.model_calls > 0)
            .then(|| format!(" · {} {}", language.pick("review", "审查"), print::tokens(reviewer, language)));
        format!("{steps} · {}{}", print::tokens(agent, language), review.unwrap_or_default())
    }
}
