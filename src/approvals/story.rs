//! All that is known of one decision: for `assent show`, and for the inbox.

use serde::Serialize;
use serde_json::Value;

use super::{Approvals, Filed, Given, Item, State};
use crate::json::Lenient;
use crate::store::StoreError;
use crate::store::history::Logged;
use crate::{Id, Language, Outcome};

#[derive(Serialize)]
pub(crate) struct Story {
    #[serde(flatten)]
    pub decision: Logged,
    pub filed: Option<Filed>,
    pub answers: Vec<Given>,
    /// The later decisions that rest on those answers.
    pub uses: Vec<Logged>,
    pub trace: Option<Value>,
}

impl Approvals<'_> {
    pub(crate) fn story(&self, id: Id) -> Result<Option<Story>, StoreError> {
        let Some(decision) = self.store.decision(id)? else { return Ok(None) };
        let (uses, trace) = (self.store.decisions_under(id)?, self.store.trace(id)?);
        Ok(Some(Story { decision, filed: self.find(id)?, answers: self.answers(id)?, uses, trace }))
    }
}

impl Story {
    /// What became of an item of the plan.
    pub fn fate(&self, item: &Item, language: Language) -> String {
        let runs = self.uses.iter().filter(|run| run.item.as_ref() == Some(&item.id) && run.outcome == Outcome::Allow);
        let ids = runs.map(|run| run.id.to_string()).collect::<Vec<_>>().join(", ");
        let is_granted = self.answers.last().is_some_and(|last| last.items.contains(&item.id));
        let was_granted = self.answers.iter().any(|given| given.items.contains(&item.id));
        match (ids.is_empty(), was_granted, self.filed.as_ref().map(|filed| filed.state)) {
            (false, true, _) => language.pick(format!("used in {ids}"), format!("已在 {ids} 中使用")),
            (false, false, _) => language.pick(
                format!("not granted; allowed by itself in {ids}"),
                format!("未随计划批准；已在 {ids} 中单独获准"),
            ),
            _ if is_granted => language.pick("granted, not used", "已批准，未使用").into(),
            (.., Some(State::Allowed) | None) => language.pick("not granted", "未批准").into(),
            (.., Some(state)) => state.name(language),
        }
    }

    /// The reviewer's session: who spoke, and what they said.
    pub fn exchanges(&self, language: Language) -> Vec<(&'static str, String)> {
        let mut exchanges = Vec::new();
        for message in self.trace.iter().flat_map(|trace| trace.list("/messages")) {
            let given: String = message.list("/user").iter().map(|part| part.text("/text")).collect();
            let calls = message
                .list("/assistant/calls")
                .iter()
                .map(|call| format!("{} {}", call.text("/name"), call.text("/arguments")));
            let said = [message.text("/assistant/text").to_owned()].into_iter().chain(calls);
            let found = message.list("/tool_results").iter().map(|result| result.text("/text").to_owned());
            exchanges.push((language.pick("Given", "输入"), given));
            exchanges.extend(said.map(|text| (language.pick("Reviewer", "审查模型"), text)));
            exchanges.extend(found.map(|text| (language.pick("Found", "查询结果"), text)));
        }
        exchanges.retain(|(_, text)| !text.is_empty());
        exchanges
    }

    /// The ledger's metadata, each with its label.
    pub fn facts(&self, language: Language) -> Vec<(&'static str, String)> {
        let decision = &self.decision;
        let Logged { model_calls, input_tokens, cached_tokens, output_tokens, .. } = decision;
        let cost = language.pick(
            format!("steps {model_calls} · {input_tokens} tokens in ({cached_tokens} cached), {output_tokens} out"),
            format!("{model_calls} 步 · 输入 {input_tokens} token（缓存 {cached_tokens}），输出 {output_tokens}"),
        );
        let source =
            decision.request.map(|id| decision.item.iter().fold(id.to_string(), |id, item| format!("{id}/{item}")));
        let turn = |session: &String| {
            decision
                .turn
                .iter()
                .fold(session.clone(), |name, turn| format!("{name} · {} {turn}", language.pick("turn", "轮次")))
        };
        let facts = [
            ("Why", "理由", decision.rationale.clone()),
            ("Authorized by", "授权依据", decision.authorization_quote.as_ref().map(|quote| format!("“{quote}”"))),
            ("Would be", "原本结果", decision.observed.map(|outcome| outcome.name(language))),
            ("Decided by", "决定者", Some(decision.decided_by.name(language))),
            ("Answered in", "答复于", source),
            ("Risk", "风险", decision.risk_level.map(|risk| risk.name(language))),
            ("Authorization", "授权程度", decision.user_authorization.map(|level| level.name(language))),
            ("Model", "模型", decision.route.as_ref().map(|route| format!("{route} · {cost}"))),
            ("Took", "耗时", Some(format!("{:.1} ms", decision.latency_us as f64 / 1000.0))),
            ("Agent", "智能体", decision.agent.clone()),
            ("Conversation", "对话", decision.session.as_ref().map(turn)),
            ("Folder", "目录", decision.cwd.clone()),
            ("Profile", "配置", Some(decision.profile.clone())),
        ];
        facts
            .into_iter()
            .filter_map(|(english, chinese, value)| Some((language.pick(english, chinese), value?)))
            .collect()
    }
}
