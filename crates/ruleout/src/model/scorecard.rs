//! Applying a saved scorecard to new rows.

use indexmap::IndexSet;

use super::predict::project_schema;
use super::{Content, Model, Predictions};
use crate::Result;
use crate::scorecard::{Link, Scorecard, ScorecardResult};
use crate::space::Answer;
use crate::table::{Codes, RawTable};

/// A scorecard's output for each row. Rows that the same terms cover share one entry.
#[derive(Debug, Clone, PartialEq)]
pub struct ScorecardOutputs {
    /// The model.
    pub scorecard: Scorecard,
    /// Each distinct list of term indices, with its probability of yes or its predicted number.
    entries: Vec<(Vec<usize>, f64)>,
    row_entries: Vec<u32>,
}

impl ScorecardOutputs {
    /// For each row, the indices of the terms that cover it.
    pub fn iter_terms(&self) -> impl Iterator<Item = &[usize]> + Clone {
        self.row_entries.iter().map(|&entry| &self.entries[entry as usize].0[..])
    }

    /// For each row, the probability of yes or the predicted number.
    pub fn iter_values(&self) -> impl Iterator<Item = f64> + Clone {
        self.row_entries.iter().map(|&entry| self.entries[entry as usize].1)
    }

    /// Appends the columns `prediction`, `rules` and, with two classes, `probability`.
    pub(super) fn append_columns(&self, table: &mut RawTable) {
        let is_logit = self.scorecard.link == Link::Logit;
        if is_logit {
            let codes = Codes::new(1, self.iter_values().map(|probability| u32::from(probability > 0.5)));
            table.append_text_column("prediction", ["no", "yes"].into_iter().collect(), codes);
        } else {
            table.append_number_column("prediction", self.iter_values());
        }
        let terms = Vec::from_iter(
            self.scorecard.terms.iter().map(|term| format!("{} ({:+.3})", term.conditions, term.weight)),
        );
        let explain = |(indices, _): &(Vec<usize>, f64)| {
            Vec::from_iter(indices.iter().map(|&index| &*terms[index])).join("; ")
        };
        let codes = Codes::new(self.entries.len(), self.row_entries.iter().copied());
        table.append_text_column("rules", self.entries.iter().map(explain).collect(), codes);
        if is_logit {
            table.append_number_column("probability", self.iter_values());
        }
    }
}

impl Model {
    /// The model that `scorecard` learned.
    pub fn of_scorecard(result: &ScorecardResult) -> Self {
        let content = Content::Scorecard(result.scorecard.clone());
        Self { target: result.summary.target.clone(), schema: result.schema.clone(), content }
    }

    /// The weighted rules, if the model is a scorecard.
    pub fn scorecard(&self) -> Option<&Scorecard> {
        match &self.content {
            Content::Scorecard(scorecard) => Some(scorecard),
            _ => None,
        }
    }

    pub(super) fn predict_with_scorecard(
        &self,
        scorecard: &Scorecard,
        rows: &RawTable,
    ) -> Result<Predictions> {
        let rules = self.list_rules();
        let table = rows.apply_schema(&project_schema(&self.schema, [&rules]))?;
        let mut distinct_patterns = IndexSet::<u64, foldhash::fast::FixedState>::default();
        let patterns = scorecard.find_patterns(&table)?.into_iter();
        let row_entries =
            Vec::from_iter(patterns.map(|pattern| distinct_patterns.insert_full(pattern).0 as u32));
        let entries =
            distinct_patterns.into_iter().map(|pattern| scorecard.decode_pattern(pattern)).collect();
        let outputs = ScorecardOutputs { scorecard: scorecard.clone(), entries, row_entries };
        let to_answer = |probability: f64| if probability > 0.5 { Answer::Yes } else { Answer::No };
        Ok(Predictions {
            predictions: if scorecard.link == Link::Logit {
                outputs.iter_values().map(to_answer).collect()
            } else {
                Vec::new()
            },
            rules: Some(rules.rules.iter().map(ToString::to_string).collect()),
            scorecard_outputs: Some(outputs),
            ..Predictions::default()
        })
    }
}
