//! `assent run` with no task: the prompt, and its slash commands.

use std::io::{Write, stdout};
use std::time::Duration;

use clap::ValueEnum;
use console::style;
use tokio::signal::ctrl_c;

use super::Keyboard;
use crate::approvals::{Answer, Choice, Via};
use crate::cli::terminal::Typed;
use crate::cli::{Result, card, print, prompt};
use crate::config::{Approver, Level, Mode};
use crate::runner::{Ending, Person, Runner};
use crate::text::visible;

const NEWS_INTERVAL: Duration = Duration::from_millis(100);
const COMMANDS: [(&str, &str, &str); 7] = [
    ("/permissions [NAME]", "choose who approves", "选择由谁审批"),
    ("/sandbox [MODE]", "choose what commands may do unasked", "选择命令无需审批即可做的事"),
    ("/pending", "list what waits for you", "列出等待你处理的请求"),
    ("/approve ID", "answer a request, or override a denial", "答复请求，或推翻某次拒绝"),
    ("/answer [TEXT]", "answer the agent's open question", "回答智能体尚未得到答复的问题"),
    ("/usage", "show the tokens used", "显示已用的 token"),
    ("/exit", "leave; so does Ctrl-D. Ctrl-C stops a turn", "退出，也可按 Ctrl-D。Ctrl-C 中止本轮"),
];

enum Then {
    Wait,
    /// The agent has something new to go on.
    Work,
    Leave,
}

pub(super) async fn hold(runner: &mut Runner, keyboard: &mut Keyboard) -> Result<()> {
    keyboard.screen.welcome(runner)?;
    // A turn that fails at once must not start itself again for ever.
    let mut heeds_news = true;
    loop {
        let Some(terminal) = &mut keyboard.terminal else { return Ok(()) };
        let news = async {
            while !(heeds_news && runner.has_news()) {
                tokio::time::sleep(NEWS_INTERVAL).await;
            }
        };
        let is_news = async {
            tokio::select! { () = news => true, _ = ctrl_c() => false }
        };
        let message = match terminal.line_unless("› ", is_news).await {
            Err(true) => None,
            Ok(Typed::Closed) => return Ok(()),
            Err(false) => {
                writeln!(
                    stdout(),
                    "{}",
                    style(runner.language().pick("Ctrl-D or /exit leaves.", "按 Ctrl-D 或输入 /exit 退出。")).dim()
                )?;
                continue;
            }
            Ok(Typed::Interrupted) => continue,
            Ok(Typed::Line(line)) if line.is_empty() && !runner.was_cut_short() => continue,
            Ok(Typed::Line(line)) => {
                terminal.remember(&runner.redactor().words(&line));
                match if is_command(&line) { Some(command(&line, runner, keyboard).await) } else { None } {
                    None => Some(line).filter(|line| !line.is_empty()),
                    Some(Ok(Then::Work)) => None,
                    Some(Ok(Then::Leave)) => return Ok(()),
                    Some(Ok(Then::Wait)) => continue,
                    Some(Err(error)) => {
                        print::problem("error", &error.to_string());
                        continue;
                    }
                }
            }
        };
        let ending = keyboard.turn(runner, message.as_deref(), super::interruption(true)?).await;
        heeds_news = !(matches!(ending, Ending::Failed(_)) && runner.has_news());
        writeln!(stdout())?;
    }
}

/// A message may well begin with a path.
pub(super) fn is_command(line: &str) -> bool {
    let first = line.split(' ').next().unwrap_or_default();
    let is_name = first.strip_prefix('/').is_some_and(|name| name.chars().all(|c| c.is_ascii_alphabetic() || c == '?'));
    is_name && !std::path::Path::new(first).exists()
}

async fn command(line: &str, runner: &mut Runner, keyboard: &mut Keyboard) -> Result<Then> {
    let (name, rest) = line.split_once(' ').map_or((line, ""), |(name, rest)| (name, rest.trim()));
    let language = runner.language();
    match name.to_lowercase().as_str() {
        "/exit" | "/quit" => return Ok(Then::Leave),
        "/permissions" => permissions(rest, runner, keyboard)?,
        "/sandbox" => {
            let modes = Mode::value_variants().iter().filter_map(|mode| {
                Some((mode.to_string(), mode.to_possible_value()?.get_help()?.to_string(), *mode == runner.mode))
            });
            if let Some(mode) = choose(rest, modes.collect(), keyboard)?.and_then(|at| Mode::value_variants().get(at)) {
                runner.mode = *mode;
                writeln!(stdout(), "{}: {mode}", language.pick("Sandbox", "沙箱"))?;
            }
        }
        "/pending" => {
            let waiting = runner.gate.approvals().waiting(Some(runner.session()))?;
            waiting.iter().try_for_each(|filed| writeln!(stdout(), "{}", card::filed(filed, language)))?;
            let questions = runner.open_questions();
            questions.iter().try_for_each(|(_, question)| keyboard.screen.question(question))?;
            if waiting.is_empty() && questions.is_empty() {
                writeln!(stdout(), "{}", language.pick("Nothing waits for you.", "没有等待你处理的请求。"))?;
            }
        }
        "/approve" => {
            let approvals = runner.gate.approvals();
            let filed = match rest {
                "" => approvals.waiting(Some(runner.session()))?.into_iter().next(),
                id => approvals.find(id.parse()?)?,
            };
            let filed = filed.ok_or("there is no such request to answer")?;
            let ask = |terminal| prompt::ask(terminal, &filed, Choice::Once, language);
            if let Some(answer) = keyboard.terminal.as_mut().and_then(ask) {
                approvals.answer(
                    filed.id,
                    &Answer { session: Some(runner.session().into()), via: Via::Terminal, ..answer },
                )?;
            }
        }
        "/answer" => {
            let (call_id, question) = runner.open_questions().into_iter().next().ok_or("no question is open")?;
            let typed = match rest {
                "" => keyboard.answer(&question, None).await.unwrap_or_default(),
                text => keyboard.screen.question(&question).map(|()| Some(question.answer(text)))?,
            };
            if let Some(text) = typed {
                runner.keep_answer(&call_id, &question, &text, true)?;
                return Ok(if runner.open_questions().iter().any(|(id, _)| *id == call_id) {
                    Then::Wait
                } else {
                    Then::Work
                });
            }
        }
        "/usage" => keyboard.screen.usage()?,
        _ => {
            for (usage, english, chinese) in COMMANDS {
                writeln!(stdout(), "  {:22}{}", style(usage).cyan(), language.pick(english, chinese))?;
            }
        }
    }
    Ok(Then::Wait)
}

fn permissions(typed: &str, runner: &mut Runner, keyboard: &mut Keyboard) -> Result<()> {
    let language = runner.language();
    let mut profiles: Vec<_> = runner.config.profiles().cloned().collect();
    profiles.sort_by_key(|profile| profile.approver != Approver::Reviewer);
    let offers = profiles.iter().map(|profile| {
        let meaning = match (profile.approver, profile.approve_by_rule) {
            (Approver::Reviewer, _) => language.pick("the rules, then a reviewer model", "先由规则判断，再交审查模型"),
            (Approver::Queue, _) => {
                language.pick("the rules, then you; the agent does not wait", "先由规则判断，再交给你；智能体不等待")
            }
            (Approver::Person, Level::None) => {
                language.pick("you, for all that needs approval", "凡需审批的都由你决定")
            }
            (Approver::Person, _) => language.pick("the rules, then you", "先由规则判断，再交给你"),
        };
        (profile.title(), meaning.to_owned(), profile.name == runner.gate.profile().name)
    });
    if let Some(profile) = choose(typed, offers.collect(), keyboard)?.and_then(|at| profiles.get(at)) {
        runner.set_profile(&profile.name)?;
        writeln!(stdout(), "{}: {}", language.pick("Permissions", "权限"), visible(&profile.title()))?;
    }
    Ok(())
}

/// Takes a name or a number, and shows the list if there is neither. An offer is a name, what it
/// means, and whether it is the present one.
fn choose(typed: &str, offers: Vec<(String, String, bool)>, keyboard: &mut Keyboard) -> Result<Option<usize>> {
    let mut typed = typed.to_owned();
    if let Some(terminal) = keyboard.terminal.as_mut().filter(|_| typed.is_empty()) {
        for ((name, meaning, is_present), number) in offers.iter().zip(1..) {
            let mark = if *is_present { '●' } else { ' ' };
            writeln!(stdout(), "{mark} {} {:20}{}", style(number).cyan().bold(), visible(name), style(meaning).dim())?;
        }
        match terminal.line(keyboard.screen.language().pick("Choose: ", "请选择：")) {
            Typed::Line(line) if !line.is_empty() => typed = line,
            _ => return Ok(None),
        }
    }
    let is_it = |(at, (name, ..)): &(usize, &(String, String, bool))| {
        (at + 1).to_string() == typed || name.replace('-', " ").eq_ignore_ascii_case(&typed.replace('-', " "))
    };
    Ok(Some(offers.iter().enumerate().find(is_it).ok_or(format!("`{typed}` is not on the list"))?.0))
}
