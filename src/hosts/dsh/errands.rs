//! What the plugin asks for beside approvals.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value, json};

use super::Call;
use crate::approvals::Approvals;
use crate::config::Fallback;
use crate::failure::Failure;
use crate::hosts::{Adapter, Invocation};
use crate::json::Lenient;
use crate::{Request, Store};

const WATCH_INTERVAL: Duration = Duration::from_millis(150);

/// Returns the hook's last line.
pub(in crate::hosts) async fn run(call: &Call, invocation: &Invocation) -> Value {
    errand(call, invocation)
        .await
        .unwrap_or_else(|failure| json!({"text": crate::gate::unrecorded(&failure, Fallback::Deny).rationale}))
}

async fn errand(call: &Call, invocation: &Invocation) -> Result<Value, Failure> {
    let (payload, session, turn) = (&call.0, call.0.text("/header/id"), call.0.count("/turn").to_string());
    let store = Store::at(invocation.home()?.store_file());
    let (approvals, gate) = (Approvals::new(&store), || invocation.gate(call.profile()));
    Ok(match payload.text("/errand") {
        "watch" => watch(approvals),
        "news" => {
            // DSH can interrupt only by ending the turn.
            let interrupts = gate().is_ok_and(|gate| gate.profile().interrupt_on_decision)
                && !approvals.is_under_plan(session, &turn)?;
            json!({"news": approvals.take_news(session, None)?, "interrupts": interrupts})
        }
        "heard" => approvals.begin_plans(session, &turn).map(|()| json!({}))?,
        "pending" => json!({"text": approvals.pending_tool(session, payload.at("/arguments"))?}),
        _ => {
            if let Ok(Some(request)) = call.request() {
                gate()?.note_use(Request { agent: Some(invocation.host.to_string()), ..request }).await;
            }
            json!({})
        }
    })
}

/// Names the sessions that have news, until the plugin goes away. It takes none, so none can be lost.
fn watch(approvals: Approvals) -> Value {
    let (tell, closed) = mpsc::channel();
    std::thread::spawn(move || tell.send(io::copy(&mut io::stdin(), &mut io::sink()).is_ok()));
    while closed.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        let sessions = approvals.sessions_with_news().unwrap_or_default();
        if !sessions.is_empty() && writeln!(io::stdout(), "{}", json!({"sessions": sessions})).is_err() {
            break;
        }
    }
    json!({})
}
