//! Classification of new rows by a version space.

use std::sync::Arc;

use foldhash::HashMap;

use super::lattice::ConditionForm;
use super::negatives_only::find_uncoverable_rows;
use super::result::State;
use super::version_space::Space;
use super::votes::VoteCounter;
use crate::bits::BitSet;
use crate::search::{Budget, StopReason};
use crate::table::Table;
use crate::{Error, Result};

/// A model's prediction for one row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The definition, or every hypothesis of the space, covers the row.
    Yes,
    /// No rule or hypothesis covers the row.
    No,
    /// The hypotheses of the space disagree.
    Undecided,
}

impl Answer {
    /// `yes`, `no` or `undecided`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Yes => "yes",
            Self::No => "no",
            Self::Undecided => "undecided",
        }
    }
}

/// The predictions for new rows, with the fraction of hypotheses that cover each.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Votes {
    /// The prediction for each row.
    pub answers: Vec<Answer>,
    /// The fraction of hypotheses that cover each row. `None` if the count did not finish or the space collapsed.
    pub shares: Vec<Option<f64>>,
    /// Why a count did not finish.
    pub stopped: Option<StopReason>,
}

/// The error for a budget that ends before every row has its exact answer.
pub(super) fn build_classification_error(reason: StopReason) -> Error {
    Error::limit(format!("the prediction was stopped by {reason} before every row was classified"))
}

impl Space {
    /// The indices of the columns that can affect a prediction or a vote.
    pub(crate) fn find_used_columns(&self) -> Vec<usize> {
        let problem = self.build_problem();
        let lattice = &problem.lattice;
        let is_used = |&column: &usize| {
            let encoding = &lattice.encodings[column];
            let is_bounded =
                encoding.form == ConditionForm::Range && !lattice.get_attribute(column).has_blanks;
            !lattice.has_positives || !encoding.variables.is_empty() || is_bounded
        };
        (0..lattice.encodings.len()).filter(is_used).collect()
    }

    /// The same space with only the columns of `table`, which must include all used columns.
    fn project_onto(&self, table: &Table) -> Result<Self> {
        let attributes = &self.schema().columns;
        let index_by_name: HashMap<&str, usize> =
            attributes.iter().map(|attribute| &*attribute.name).zip(0..).collect();
        let mut projected = Table { schema: Default::default(), columns: Vec::new(), rows: self.table.rows };
        let mut present_columns = BitSet::empty(attributes.len());
        for attribute in &table.schema.columns {
            let &index = index_by_name
                .get(&*attribute.name)
                .filter(|&&index| attributes[index].scale == attribute.scale)
                .ok_or_else(|| {
                    Error::input(format!("the space has no column {:?} of this type", attribute.name))
                })?;
            present_columns.insert(index);
            projected.schema.columns.push(attributes[index].clone());
            projected.columns.push(self.table.columns[index].clone());
        }
        match self.find_used_columns().into_iter().find(|&column| !present_columns.contains(column)) {
            Some(absent) => {
                Err(Error::input(format!("the rows lack the column {:?}", attributes[absent].name)))
            }
            None => Ok(Self { table: Arc::new(projected), ..self.clone() }),
        }
    }

    /// Classifies the rows of `table`, which was read with this space's [`Self::schema`] or its used columns.
    pub fn classify(&self, table: &Table) -> Result<Vec<Answer>> {
        self.project_onto(table)?.classify_projected(table, &Budget::default())
    }

    /// `table` has exactly the columns of this space.
    fn classify_projected(&self, table: &Table, budget: &Budget) -> Result<Vec<Answer>> {
        let problem = self.build_problem();
        let lattice = &problem.lattice;
        let (mut covered, mut undecided) = (BitSet::empty(table.rows), BitSet::empty(table.rows));
        if !lattice.has_positives {
            undecided = !find_uncoverable_rows(&self.table, self.operators, table, budget)?;
        } else if problem.compute_state() != State::Collapsed {
            covered = lattice.filter_covered_by_specific(table, BitSet::full(table.rows))?;
            undecided = !covered.clone();
            lattice.remove_rows_dominated_by(&problem.negatives, table, &mut undecided, budget)?;
        }
        let mut answers = vec![Answer::No; table.rows];
        covered.iter().for_each(|row| answers[row] = Answer::Yes);
        undecided.iter().for_each(|row| answers[row] = Answer::Undecided);
        Ok(answers)
    }

    /// Classifies the rows of `table`, and computes the fraction of hypotheses that cover each, with the
    /// row's values treated as observed. The work limit corresponds to a few seconds.
    ///
    /// It is an error if `budget` ends before every row is classified, since each answer must be exact.
    pub fn count_votes(&self, table: &Table, budget: &Budget) -> Result<Votes> {
        let space = self.project_onto(table)?;
        let answers = space.classify_projected(table, budget)?;
        let problem = space.build_problem();
        if problem.compute_state() == State::Collapsed {
            return Ok(Votes { shares: vec![None; answers.len()], answers, stopped: None });
        }
        let get_unanimous_share =
            |answer: &Answer| (*answer != Answer::Undecided).then(|| f64::from(*answer == Answer::Yes));
        let mut shares: Vec<Option<f64>> = answers.iter().map(get_unanimous_share).collect();
        let stopped = VoteCounter::new(&space, &problem, table, budget).fill_shares(&mut shares)?;
        Ok(Votes { answers, shares, stopped })
    }
}
