//! Finds the label column of a table of runs, and maps its values to and from outcomes.

use super::outcome_keywords::{classify_as_failure, eq_ignore_case, find_antonym};
use crate::ask::Outcome;
use crate::logic::{Schema, Target, find_by_name, parse_boolean};
use crate::table::{LABEL_NAMES, RawTable, TableOptions, choose_target};
use crate::{Error, Flag, Result, message};

const DEFAULT_LABEL_NAME: &str = "fails";
/// For a pool that a person labels, the first of these that is not one of its columns.
const POOL_LABEL_NAMES: [&str; 2] = ["label", "answer"];
const SKIP_LABELS: [&str; 4] = ["", "?", "skip", "skipped"];

/// The name of the label column, and its values for a failure and a pass.
#[derive(Debug, Clone)]
pub(in crate::ask) struct LabelColumn {
    pub target: Target,
    negative: String,
    /// Whether the positive value was chosen only as the minority class, which can change as rows are added.
    pub is_positive_guessed: bool,
    /// Whether the user specified the positive value.
    is_positive_explicit: bool,
    /// Whether neither the user nor an existing table chose the name.
    is_name_default: bool,
}

impl LabelColumn {
    /// The label column for a table that does not exist yet.
    pub fn new(options: &TableOptions, pool: Option<&RawTable>) -> Result<Self> {
        let is_unused = |name: &&str| {
            pool.is_some_and(|pool| !pool.names().iter().any(|other| eq_ignore_case(name, other)))
        };
        let default_name = POOL_LABEL_NAMES.into_iter().find(is_unused).unwrap_or(DEFAULT_LABEL_NAME);
        let column = Self::from_labels(options.label.as_deref().unwrap_or(default_name), &[], options)?.0;
        Ok(Self { is_name_default: options.label.is_none(), ..column })
    }

    /// Reads the label column at index `column`. Also returns the outcome of each row.
    pub fn from_table(
        table: &RawTable,
        column: usize,
        options: &TableOptions,
    ) -> Result<(Self, Vec<Outcome>)> {
        Self::from_labels(&table.names()[column], &read_labels(table, column), options)
    }

    fn from_labels(name: &str, labels: &[String], options: &TableOptions) -> Result<(Self, Vec<Outcome>)> {
        let infer_positive =
            || infer_failure_label(labels).filter(|_| collect_distinct_labels(labels).len() <= 2);
        let positive = options.positive.clone().or_else(infer_positive);
        let value_counts = Vec::from_iter(labels.iter().map(|label| (label, 1)));
        let choice = choose_target(name, &value_counts, positive.as_deref())?;
        let outcomes =
            Vec::from_iter(choice.is_positive.iter().map(|fails| fails.map_or(Outcome::Skip, Outcome::from)));
        let target = choice.target;
        // Among several negative values, such as `pass` and `crash`, new rows get one that denotes a pass.
        let negative = (labels.iter().zip(&outcomes))
            .filter_map(|(label, &outcome)| (outcome == Outcome::No).then_some(label))
            .min_by_key(|label| classify_as_failure(label) != Some(false))
            .cloned()
            .or_else(|| find_antonym(&target.positive))
            .unwrap_or_else(|| "no".to_owned());
        let has_boolean_label = parse_boolean(&target.positive).is_some()
            || outcomes.contains(&Outcome::No) && parse_boolean(&negative).is_some();
        let is_positive_guessed = positive.is_none() && !has_boolean_label;
        Ok((
            Self {
                target,
                negative,
                is_positive_guessed,
                is_positive_explicit: options.positive.is_some(),
                is_name_default: false,
            },
            outcomes,
        ))
    }

    /// Returns an error if the positive value may denote a pass. Without outcomes, switches to `fail` and `pass`.
    pub fn require_positive_failure(&mut self, has_outcomes: bool) -> Result<()> {
        if self.is_name_default {
            self.target = Target::new(DEFAULT_LABEL_NAME, &self.target.positive);
        }
        let reason = match self.classify_positive_as_failure() {
            Some(true) => return Ok(()),
            _ if !has_outcomes && !self.is_positive_explicit => {
                self.negative = "pass".to_owned();
                self.target = Target::new(&self.target.label, "fail");
                return Ok(());
            }
            None if self.is_positive_explicit => return Ok(()),
            None => format!("it is not clear whether {} means that a run failed", self.target),
            Some(false) => format!(
                "a run that fails would be recorded as {}, and one that passes as {:?}",
                self.target, self.negative
            ),
        };
        Err(Error::input(reason).hint(message!["name the value for a failure with ", Flag::new("positive")]))
    }

    /// Decides from the keywords in the two values or, if they are Boolean, in the column name.
    pub fn classify_positive_as_failure(&self) -> Option<bool> {
        let (positive, negative) = (&self.target.positive, &self.negative);
        match (classify_as_failure(positive), classify_as_failure(negative)) {
            (Some(false), _) | (_, Some(true)) => Some(false),
            (Some(true), _) | (_, Some(false)) => Some(true),
            (None, None) => {
                let is_positive_true =
                    parse_boolean(positive).or(parse_boolean(negative).map(|is_true| !is_true))?;
                Some(is_positive_true == classify_as_failure(&self.target.label)?)
            }
        }
    }

    pub fn format_outcome(&self, outcome: Outcome) -> &str {
        match outcome {
            Outcome::Yes => &self.target.positive,
            Outcome::No => &self.negative,
            Outcome::Skip => "",
        }
    }
}

/// The label for a failure according to keywords. Unlike the minority class, it is stable as rows are added.
fn infer_failure_label(labels: &[String]) -> Option<String> {
    let find_label =
        |is_failure: bool| labels.iter().find(|label| classify_as_failure(label) == Some(is_failure));
    find_label(true).cloned().or_else(|| {
        let pass = find_label(false)?;
        labels
            .iter()
            .find(|label| !label.is_empty() && !eq_ignore_case(label, pass))
            .cloned()
            .or_else(|| find_antonym(pass))
    })
}

/// The index of `options.label`; else of a column with a conventional label name; else of the last column that is
/// not an option and holds outcomes.
pub(in crate::ask) fn find_label_column(
    table: &RawTable,
    declared_schema: Option<&Schema>,
    pool: Option<&RawTable>,
    options: &TableOptions,
) -> Result<usize> {
    let names = table.names();
    if let Some(label) = &options.label {
        return find_by_name(names, label, |name| name, "column");
    }
    let is_ignored = |column: usize| options.ignore.iter().any(|name| eq_ignore_case(name, &names[column]));
    let candidates = (0..names.len()).rev().filter(|&column| {
        !is_ignored(column)
            && declared_schema.is_none_or(|schema| schema.find_column(&names[column]).is_err())
    });
    let is_binary = |&column: &usize| collect_distinct_labels(&read_labels(table, column)).len() <= 2;
    let holds_outcomes = |&column: &usize| {
        let labels = collect_distinct_labels(&read_labels(table, column));
        let is_not_option =
            declared_schema.is_some() || pool.is_some_and(|pool| !pool.names().contains(&names[column]));
        is_not_option && !labels.is_empty() && labels.iter().all(|label| find_antonym(label).is_some())
    };
    let has_label_name =
        |&column: &usize| LABEL_NAMES.iter().any(|name| eq_ignore_case(name, &names[column]));
    let last_candidate = candidates.clone().next();
    (names.iter().position(|name| eq_ignore_case(name, DEFAULT_LABEL_NAME)))
        .or_else(|| candidates.clone().filter(has_label_name).find(is_binary))
        .or_else(|| last_candidate.filter(|column| options.positive.is_some() && is_binary(column)))
        .or_else(|| candidates.clone().find(holds_outcomes))
        .or(last_candidate.filter(|&column| (column + 1..names.len()).all(is_ignored)))
        .ok_or_else(|| {
            Error::input("the table has no column for the outcome").hint(message![
                format!("add one called {DEFAULT_LABEL_NAME}, or name it with "),
                Flag::new("label")
            ])
        })
}

/// The trimmed cells of `column`, with an empty string for each skipped run.
fn read_labels(table: &RawTable, column: usize) -> Vec<String> {
    Vec::from_iter((0..table.row_count()).map(|row| {
        let cell = table.cell(row, column);
        let is_skip = SKIP_LABELS.iter().any(|skip| eq_ignore_case(skip, &cell));
        if is_skip { String::new() } else { cell.trim().to_owned() }
    }))
}

fn collect_distinct_labels(labels: &[String]) -> foldhash::HashSet<String> {
    labels.iter().filter(|label| !label.is_empty()).map(|label| label.to_lowercase()).collect()
}
