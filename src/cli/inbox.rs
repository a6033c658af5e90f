//! `assent inbox`

use std::io::{IsTerminal, Write, stdin, stdout};

use console::style;

use super::{Result, open_store};
use crate::Language;
use crate::config::Home;
use crate::inbox::Inbox;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Listen on this port of 127.0.0.1 [default: 7411, or any that is free]
    #[arg(long)]
    port: Option<u16>,
}

/// A browser remembers leave to notify, and the theme, for each port by itself.
const USUAL_PORT: u16 = 7411;

pub(super) async fn run(Arguments { port }: Arguments) -> Result {
    if !stdin().is_terminal() || !stdout().is_terminal() {
        return Err("the inbox shows its secret link only to a person at a terminal; run this in your own".into());
    }
    let ((_, language), file) = (open_store()?, Home::locate()?.store_file());
    let (inbox, serving) = match Inbox::listen(port.unwrap_or(USUAL_PORT), file.clone(), language).await {
        Err(_) if port.is_none() => Inbox::listen(0, file, language).await?,
        listening => listening.map_err(|error| format!("port {}: {error}", port.unwrap_or(USUAL_PORT)))?,
    };
    let language = language.unwrap_or(Language::English);
    let invite = move || {
        let hint = language.pick(
            "The link works once. Enter prints a new one, and Ctrl-C closes the inbox.",
            "链接只能使用一次。按回车生成新链接，按 Ctrl-C 关闭收件箱。",
        );
        writeln!(
            stdout(),
            "{} {}\n{}",
            language.pick("Open", "请打开"),
            style(inbox.invite()?).cyan(),
            style(hint).dim()
        )
    };
    invite()?;
    std::thread::spawn(move || stdin().lines().try_for_each(|line| line.and_then(|_| invite())));
    serving.await?;
    Ok(0.into())
}
