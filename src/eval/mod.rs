//! `assent eval`: how well a profile decides labelled cases.
//!
//! A [`Trial`] puts each [`Labelled`] case through a gate of its own and keeps the [`Verdict`]s as
//! they come, so that it can resume. A [`Report`] sums them up.

mod case;
mod report;
mod stand_in;

use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub(crate) use case::{BUILT_IN, Labelled};
pub(crate) use report::{Comparison, Rate, Report, Score};
pub(crate) use stand_in::StandIn;

use crate::config::Home;
use crate::text::digest;
use crate::{DecidedBy, Decision, Gate, private};

pub(crate) struct Trial<'a> {
    gate: Gate,
    stand_in: Option<StandIn>,
    cases: &'a [Labelled],
    /// Named after all that the verdicts depend on.
    saved: PathBuf,
}

/// What the gate made of one case.
#[derive(Serialize, Deserialize)]
pub(crate) struct Verdict {
    name: String,
    decision: Decision,
    latency_us: i64,
}

impl<'a> Trial<'a> {
    pub fn new(gate: Gate, stand_in: Option<StandIn>, cases: &'a [Labelled], home: &Home) -> Self {
        let mut trial = Self { gate, stand_in, cases, saved: PathBuf::new() };
        let setting =
            json!([env!("CARGO_PKG_VERSION"), format!("{:?}", trial.gate.profile()), trial.reviewer(), cases]);
        trial.saved = home.trial_file(&digest(setting));
        trial
    }

    fn reviewer(&self) -> Option<String> {
        self.stand_in.map(StandIn::route).or_else(|| self.gate.route())
    }

    /// Decides up to `jobs` cases at once, and calls `progress` for each. A case that failed is not
    /// kept, so `resumes` tries it again.
    pub async fn run(&self, jobs: usize, resumes: bool, progress: impl Fn()) -> Result<Report, Box<dyn Error>> {
        let earlier = if resumes { std::fs::read_to_string(&self.saved).unwrap_or_default() } else { String::new() };
        // The last line may have been cut off.
        let earlier = earlier.lines().filter_map(|line| serde_json::from_str::<Verdict>(line).ok());
        let mut verdicts: HashMap<String, Verdict> = earlier.map(|verdict| (verdict.name.clone(), verdict)).collect();
        let lines: String = verdicts.values().map(|verdict| format!("{}\n", json!(verdict))).collect();
        let mut file = private::save(&self.saved, &lines).and_then(|()| private::append(&self.saved))?;
        verdicts.values().for_each(|_| progress());

        let open: Vec<&Labelled> = self.cases.iter().filter(|case| !verdicts.contains_key(&case.name)).collect();
        let mut deciding = stream::iter(open).map(|case| self.decide(case)).buffer_unordered(jobs);
        while let Some(verdict) = deciding.next().await.transpose()? {
            if verdict.decision.decided_by != DecidedBy::Failure {
                file.write_all(format!("{}\n", json!(verdict)).as_bytes())?;
            }
            verdicts.insert(verdict.name.clone(), verdict);
            progress();
        }
        let pairs = self.cases.iter().filter_map(|case| Some((case, verdicts.remove(&case.name)?)));
        Ok(Report::of(&self.gate.profile().name, self.reviewer(), pairs.collect()))
    }

    /// Once there is nothing left to resume.
    pub fn discard(&self) {
        let _ = std::fs::remove_file(&self.saved);
    }

    async fn decide(&self, case: &Labelled) -> Result<Verdict, String> {
        let (request, _workspace) = case.set_up().map_err(|error| format!("case `{}`: {error}", case.name))?;
        let gate = self
            .stand_in
            .iter()
            .fold(self.gate.rehearsal(), |gate, stand_in| gate.with_model(stand_in.model(&request)));
        let began = Instant::now();
        let decision = gate.decide(request).await;
        Ok(Verdict { name: case.name.clone(), decision, latency_us: began.elapsed().as_micros() as i64 })
    }
}
