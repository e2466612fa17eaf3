//! What a test hands to its user, and its form as JSON.

use std::fmt;

use evenstep_diagnostics::printable;
use serde_json::{Map, Value, json};

use crate::requirement::Requirement;

/// How a requirement, or several, came out. They are ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Outcome {
    /// It is met, by more than the step's error could undo.
    Holds,
    /// The step's error could change whether it is met.
    Doubtful,
    /// It is missed by more than that error, or its metric is NaN, or the run failed.
    Fails,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Outcome::Holds => "holds",
            Outcome::Doubtful => "doubtful",
            Outcome::Fails => "fails",
        })
    }
}

/// One requirement in one scenario.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Its metric, limits and value.
    pub requirement: Requirement,
    /// How far the step may have put the value off, if that is known.
    pub error: Option<f64>,
    /// How it came out.
    pub outcome: Outcome,
    /// Why it has no `error`.
    pub reason: Option<String>,
}

/// One model in one scenario.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TestCase {
    /// The path of the model's file.
    pub model: String,
    /// Absent for a model that has none.
    pub scenario: Option<String>,
    /// One for each requirement, unless the run failed.
    pub findings: Vec<Finding>,
    /// Why the run failed.
    pub failure: Option<String>,
    /// What the user should be told about how the model was read, and about its run.
    pub notes: Vec<String>,
    /// Wall time.
    pub seconds: f64,
}

/// What a [`Test`](crate::Test) found. It displays as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TestResults {
    /// In the order of the models, and of their scenarios.
    pub cases: Vec<TestCase>,
}

impl Finding {
    fn to_json(&self) -> Value {
        let mut object = self.requirement.to_json();
        object["error"] = json!(self.error);
        object["reason"] = json!(self.reason);
        object["outcome"] = json!(self.outcome.to_string());
        object
    }
}

impl TestCase {
    /// The worst of its findings.
    pub fn outcome(&self) -> Outcome {
        let failed = self.failure.as_ref().map(|_| Outcome::Fails);
        let outcomes = self.findings.iter().map(|finding| finding.outcome);
        outcomes.chain(failed).max().unwrap_or(Outcome::Holds)
    }

    /// Its model, and any scenario.
    pub fn name(&self) -> String {
        let words = Vec::from_iter([&self.model].into_iter().chain(&self.scenario).cloned());
        printable(&words.join(", "))
    }

    fn to_json(&self) -> Value {
        let entry = |one: &Finding| (one.requirement.metric.clone(), one.to_json());
        json!({
            "model": self.model,
            "scenario": self.scenario,
            "outcome": self.outcome().to_string(),
            "requirements": Map::from_iter(self.findings.iter().map(entry)),
            "failure": self.failure,
        })
    }
}

impl TestResults {
    /// The worst of all.
    pub fn outcome(&self) -> Outcome {
        self.cases.iter().map(TestCase::outcome).max().unwrap_or(Outcome::Holds)
    }

    /// The notes of all the cases, each after its case's name.
    pub fn notes(&self) -> Vec<String> {
        let of_case = |case: &TestCase| {
            Vec::from_iter(case.notes.iter().map(|note| format!("{}: {note}", case.name())))
        };
        self.cases.iter().flat_map(of_case).collect()
    }

    /// One JSON object, in which a number that is not finite is null.
    pub fn to_json(&self) -> String {
        json!({
            "outcome": self.outcome().to_string(),
            "cases": Vec::from_iter(self.cases.iter().map(TestCase::to_json)),
        })
        .to_string()
    }
}
