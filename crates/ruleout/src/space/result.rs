//! The result types of `space`. Their field names are JSON keys.

use std::fmt;

use num_bigint::BigUint;
use serde::Serialize;

use crate::logic::{Row, Rule, Value};
use crate::search::StopReason;
use crate::table::Summary;

/// How many hypotheses are consistent with the examples.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// More than one.
    Open,
    /// Exactly one.
    Converged,
    /// None.
    Collapsed,
}

/// An exact number of hypotheses. In JSON it is a decimal string.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct HypothesisCount(pub BigUint);

impl fmt::Display for HypothesisCount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Serialize for HypothesisCount {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The boundaries and the size of a version space.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SpaceResult {
    /// The label and the row counts.
    #[serde(flatten)]
    pub summary: Summary,
    /// Whether many, one or no hypotheses are consistent.
    pub state: State,
    /// S: one rule, or none before the first positive example and after a collapse.
    pub specific: Vec<Rule>,
    /// The members of G that were found, shortest first.
    pub general: Vec<Rule>,
    /// Whether `general` is all of G.
    pub general_complete: bool,
    /// Whether it is proved that no member omitted from `general` is shorter than one in it.
    pub general_shortest: bool,
    /// The number of members of G, if the count finished.
    pub general_size: Option<HypothesisCount>,
    /// The number of consistent hypotheses, if the count finished.
    pub size: Option<HypothesisCount>,
    /// Why a count or the search for G ended early.
    pub stopped: Option<StopReason>,
    /// After a collapse, the row numbers of a minimal set of examples with which no conjunction is consistent.
    pub conflict: Vec<usize>,
    /// The examples that `conflict` numbers.
    pub conflict_rows: Vec<LabelledRow>,
    /// The most specific rule that covers the positives in `conflict`. It also covers the negative.
    pub conflict_rule: Option<Rule>,
    /// Once converged, the interval in which each bound of S can move without reclassifying an example.
    pub gaps: Vec<BoundGap>,
    /// Whether the sizes count only ranges whose limits are observed values, in a column that can hold others.
    pub counts_observed_ranges: bool,
    /// Whether the space is open only because ranges are allowed, so that with equalities alone it converges.
    pub converges_without_ranges: bool,
    /// With a trace, the space after each row, up to a collapse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<BoundaryStep>>,
}

/// One example, with its position in the inputs.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LabelledRow {
    /// The 1-based row number, across all inputs.
    pub row: usize,
    /// Its value in the identifier column, if there is one.
    pub name: Option<String>,
    /// Whether it is a positive example.
    pub positive: bool,
    /// Its values, by column name.
    pub cells: Row,
}

/// The two observed values between which a bound of a converged space lies.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BoundGap {
    /// The column name.
    pub column: String,
    /// Whether this is the upper bound.
    pub upper: bool,
    /// The outermost value of a positive example.
    pub inside: Value,
    /// The nearest value outside the bound, which a negative example has. `None` if there is no such value.
    pub outside: Option<Value>,
}

/// The space after one example. Its hypotheses range over the values of all examples, later ones included.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BoundaryStep {
    /// The example that was processed.
    #[serde(flatten)]
    pub example: LabelledRow,
    /// S, as in [`SpaceResult::specific`].
    pub specific: Vec<Rule>,
    /// All of G, shortest first.
    pub general: Vec<Rule>,
    /// The number of consistent hypotheses, if the count finished.
    pub size: Option<HypothesisCount>,
}
