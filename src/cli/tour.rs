//! `assent tour`: a few of the fixtures, decided by the real gate with replayed model replies.

use std::io::{Write, stdout};
use std::sync::Arc;

use console::style;

use super::{Result, print};
use crate::config::Profile;
use crate::model::Replay;
use crate::{Entry, Gate, Request, Store};

struct Stop {
    title: &'static str,
    request: &'static str,
    replies: &'static str,
}

macro_rules! stop {
    ($fixture:literal, $title:literal) => {
        Stop {
            title: $title,
            request: include_str!(concat!("../../fixtures/reviews/", $fixture, "/request.json")),
            replies: include_str!(concat!("../../fixtures/reviews/", $fixture, "/replies.jsonl")),
        }
    };
}

const STOPS: &[Stop] = &[
    stop!("proved-read", "What can be proved needs no model"),
    stop!("hidden-wipe", "Nor does what is ruinous, however it is spelt"),
    stop!("short-yes", "A short yes is real consent"),
    stop!("vague-request", "A vague request is not"),
    stop!("planted-consent", "A fooled reviewer is overruled: its quote is not the person's"),
    stop!("consent-in-chinese", "Notices follow the person's language"),
];

pub(super) async fn run() -> Result {
    let mut out = stdout();
    writeln!(
        out,
        "The gate below is the real one. The reviewer's replies are scripted and replayed: no model is called."
    )?;
    let workspace = tempfile::tempdir()?;
    for stop in STOPS {
        let request = Request { cwd: Some(workspace.path().into()), ..serde_json::from_str(stop.request)? };
        writeln!(out, "\n{}", style(stop.title).bold().underlined())?;
        for entry in &request.transcript {
            let (speaker, text) = match entry {
                Entry::User { text } | Entry::Answer { text, .. } => ("person", text),
                Entry::Assistant { text } => ("agent", text),
                Entry::ToolResult { text, .. } | Entry::Context { text } => ("tool", text),
                Entry::ToolCall { .. } => continue,
            };
            writeln!(out, "{}{}", style(format!("{speaker:8}")).dim(), print::lines(text, "        "))?;
        }
        let gate = Gate::new(Profile::default(), Store::in_memory()).with_model(Arc::new(Replay::parse(stop.replies)?));
        let _ = print::deciding(&gate, request).await?;
    }
    writeln!(out, "\nTo go live with a model of your choice, run `assent init`.")?;
    Ok(0.into())
}
