//! One tool call, from the model's words to its result: the gate, perhaps the person, the tool, and
//! a look at what it changed.

use serde_json::{Value, json};

use super::history::Step;
use super::tools::{self, Bench, Done, Escalation};
use super::watch::Snapshot;
use super::{Ending, Event, Person, Runner, instructions, question};
use crate::approvals::tools::PENDING_TOOL;
use crate::approvals::{self, Answer, Via};
use crate::config::{Approver, Mode};
use crate::gate::{Admission, Permit};
use crate::model::{ToolCall, ToolSpec};
use crate::pattern::is_listed;
use crate::request::PLAN_TOOL;
use crate::rules::{Analysis, Effect, Target, Verb};
use crate::{Action, Decision, Outcome, Request};

/// Landlock does not guard a file's mode, owner, times or attributes.
const CHANGES_METADATA: &str = "chmod chown chgrp chattr setfacl setfattr";

pub(super) fn specs() -> Vec<ToolSpec> {
    tools::specs().chain([question::spec()]).chain(approvals::tools::specs()).collect()
}

impl Runner {
    /// An error ends the turn, as does a reason to stop that is left in `self.halt`.
    pub(super) async fn call(&mut self, call: &ToolCall, person: &mut impl Person) -> Result<Done, Ending> {
        // Some servers send nothing for a call with no arguments.
        let parsed =
            serde_json::from_str::<Value>(Some(call.arguments.trim()).filter(|text| !text.is_empty()).unwrap_or("{}"));
        let arguments = parsed.as_ref().unwrap_or(&Value::Null);
        self.show(Event::ToolCall { id: &call.id, tool: &call.name, arguments: &self.redactor.arguments(arguments) });
        let action = Action::new(&call.name, arguments.clone());
        match (call.name.as_str(), &parsed) {
            (_, Err(error)) => Ok(Done::failure(format!("the arguments are not JSON: {error}"))),
            (question::TOOL, _) => self.ask(call, arguments, person).await,
            (PLAN_TOOL, _) => self.propose(self.request(call, action, None), person).await,
            (PENDING_TOOL, _) => Ok(Done::saying(self.gate.approvals().pending_tool(self.session(), arguments)?)),
            _ => match tools::check(&action).and_then(|escalation| self.escalate(call, action, escalation)) {
                Ok((request, mode)) => self.gated(request, mode, person).await,
                Err(problem) => Ok(Done::failure(problem)),
            },
        }
    }

    /// The request for a call, and the mode in which it would run.
    fn escalate(&self, call: &ToolCall, mut action: Action, escalation: Escalation) -> Result<(Request, Mode), String> {
        let wider = escalation.sandbox_permissions.filter(|wanted| *wanted > self.mode);
        action.reason = escalation.justification.filter(|reason| !reason.trim().is_empty());
        if wider.is_some() && action.reason.is_none() {
            return Err("`sandbox_permissions` needs a `justification`".into());
        }
        if let Some(arguments) = action.arguments.as_object_mut() {
            arguments.retain(|name, _| name != "sandbox_permissions" && name != "justification");
        }
        Ok((self.request(call, action, wider), wider.unwrap_or(self.mode)))
    }

    fn request(&self, call: &ToolCall, action: Action, wider: Option<Mode>) -> Request {
        let is_confined = self.sandbox.confines(self.mode);
        let sandbox = if is_confined { self.mode.to_string() } else { "none".into() };
        Request {
            session: Some(self.session().into()),
            turn: Some(self.history.turn()),
            call_id: Some(call.id.clone()).filter(|id| !id.is_empty()),
            agent: Some("assent run".into()),
            started_at: Some(self.history.opening.at),
            cwd: Some(self.place.cwd.clone()),
            workspace: Some(self.workspace().into()),
            permissions: json!({"sandbox": sandbox, "mode": (!is_confined).then_some(self.mode), "asks_for": wider}),
            system: Some(instructions::JOB.into()),
            instructions: self.instructions.clone(),
            transcript: self.history.transcript(),
            ..Request::new(action)
        }
    }

    async fn gated(&mut self, request: Request, mode: Mode, person: &mut impl Person) -> Result<Done, Ending> {
        let request = Request { unattended: !person.is_present(), ..request };
        let files = self.watch.snapshot();
        let asked = match self.admit(request.clone(), mode, &files).await {
            Admission::Permitted(permit) => {
                // The person may have changed the files during a review.
                let fresh = permit.decision().is_none().then_some(files);
                return self.run(&permit, mode, fresh).await;
            }
            Admission::Refused(decision) if decision.outcome == Outcome::Ask => decision,
            Admission::Refused(decision) => return Ok(self.refused(decision)),
        };
        if self.put_to_person(&asked, person).await?.is_none() {
            return Ok(self.refused(asked));
        }
        // Their answer is now a grant or a denial, which the gate finds like any other.
        match self.admit(Request { unattended: true, ..request }, mode, &files).await {
            Admission::Permitted(permit) => self.run(&permit, mode, None).await,
            Admission::Refused(decision) => Ok(self.refused(decision)),
        }
    }

    async fn admit(&mut self, request: Request, mode: Mode, files: &Snapshot) -> Admission {
        let tool = request.action.tool.clone();
        let is_held =
            mode == self.mode && mode != Mode::DangerFullAccess && (tool != "bash" || self.sandbox.confines(mode));
        let slips_out = |analysis: &Analysis, effect: &Effect| {
            let program = effect.owner.and_then(|owner| analysis.commands.get(owner)?.name.as_deref());
            program.is_some_and(|program| is_listed(CHANGES_METADATA, program))
                && matches!((&effect.target, effect.verb), (Target::Path(path), Verb::Writes) if !self.sandbox.boundary(mode).may_write(path))
        };
        let is_contained = |analysis: &Analysis| {
            is_held
                && !files.is_at_stake(analysis)
                && !analysis.effects.iter().any(|effect| slips_out(analysis, effect))
        };
        let admission = self.gate.admit(request, is_contained).await;
        let decision = match &admission {
            Admission::Permitted(permit) => permit.decision(),
            Admission::Refused(decision) => Some(decision),
        };
        if let Some(decision) = decision {
            self.review_usage += decision.usage;
            self.show(Event::Decision(decision));
        }
        admission
    }

    fn refused(&mut self, decision: Decision) -> Done {
        if decision.interrupt {
            let reason = self
                .language()
                .pick("Too many actions were denied in this turn. The last: ", "本轮被拒绝的操作过多。最后一次：");
            self.halt = Some(reason.to_owned() + &decision.rationale);
        }
        Done {
            failed: decision.outcome != Outcome::Pending,
            ..Done::saying(decision.agent_message.unwrap_or(decision.rationale))
        }
    }

    /// Returns the news of their answer, which the call's own result will carry. `None` if they cannot be asked.
    async fn put_to_person(&self, decision: &Decision, person: &mut impl Person) -> Result<Option<String>, Ending> {
        let approvals = self.gate.approvals();
        let Some(filed) = decision.id.map(|id| approvals.find(id)).transpose()?.flatten() else { return Ok(None) };
        let answer = person.approve(&filed).await?;
        approvals.answer(filed.id, &Answer { via: Via::Prompt, ..answer })?;
        Ok(Some(approvals.take_news_of(filed.id, self.session(), &self.history.turn())?.unwrap_or_default()))
    }

    async fn propose(&mut self, request: Request, person: &mut impl Person) -> Result<Done, Ending> {
        let decision = self.gate.decide(request).await;
        let is_asked_here = decision.outcome == Outcome::Pending
            && person.is_present()
            && self.gate.profile().approver != Approver::Queue;
        if is_asked_here && let Some(news) = self.put_to_person(&decision, person).await? {
            return Ok(Done::saying(news));
        }
        self.show(Event::Decision(&decision));
        Ok(self.refused(decision))
    }

    async fn run(&mut self, permit: &Permit, mode: Mode, fresh: Option<Snapshot>) -> Result<Done, Ending> {
        if permit.action().tool == "bash" {
            let files = fresh.unwrap_or_else(|| self.watch.snapshot());
            // Saved, so that a change is found even after a kill.
            if self.history.last_watched().is_none_or(|saved| !saved.has_same_files(&files)) {
                self.push(Step::Watched(files.clone()))?;
            }
            self.before = Some(files);
        }
        // Git obeys files that commands can write, and a query needs no wider sandbox.
        let mode = if permit.is_unreviewed_git_query() { self.mode } else { mode };
        let bench = Bench { place: &self.place, sandbox: &self.sandbox, redactor: self.redactor.clone(), mode };
        let done = bench.run(permit).await.unwrap_or_else(Done::failure);
        self.check_settings(permit.analysis().filter(|_| permit.decision().is_some()));
        Ok(done)
    }

    /// Stops the turn if a command changed a watched file, unless the analysis that was `approved` said that it would.
    pub(super) fn check_settings(&mut self, approved: Option<&Analysis>) {
        let Some(before) = self.before.take() else { return };
        let changed = self.watch.changes(&before, approved);
        let names =
            changed.iter().take(10).map(|path| path.strip_prefix(self.workspace()).unwrap_or(path).to_string_lossy());
        let names = names.collect::<Vec<_>>().join(", ");
        if !changed.is_empty() {
            self.halt = Some(self.language().pick(
                format!("A command changed {names} without approval. Such files can run code outside the sandbox, or steer an agent: look at them before you next use git or an agent here."),
                format!("有命令未经批准更改了 {names}。此类文件可在沙箱之外运行代码或左右智能体：在此目录再次使用 git 或智能体之前，请先检查它们。"),
            ));
        }
    }
}
