//! Evaluation of a formula on a table, and comparison with another formula.

mod comparison;
mod lint;

use serde::Serialize;

use crate::logic::{Relation, formula};
use crate::metrics::{ClassifierScores, Metrics};
use crate::rule_list::RuleList;
use crate::search::Budget;
use crate::table::{Examples, Fit, RawTable, Summary, TableOptions};
use crate::{Message, Result};
pub use comparison::FormulaComparison;
use comparison::compare_formulas;
pub use lint::read_formula;

/// The options of [`check`].
#[derive(Debug, Clone, Default)]
pub struct CheckOptions {
    /// The formula, in either syntax.
    pub formula: String,
    /// A second formula, to test for logical equivalence with the first.
    pub against: Option<String>,
}

impl CheckOptions {
    /// The examples of `table`, keeping every column that the formulas reference, even an identifier column.
    pub fn examples(&self, table: RawTable, options: TableOptions) -> Result<Examples> {
        let options = self.keep_referenced_columns(&table, options);
        table.examples(&options)
    }

    /// As [`Self::examples`], but faster: skips the columns that [`check`] does not read.
    pub fn load_referenced_columns(&self, table: RawTable, options: TableOptions) -> Result<Examples> {
        let options = self.keep_referenced_columns(&table, options);
        // A witness needs every column, and the hint about backticks needs the unquoted column.
        let needs_all_columns = self.against.is_some() || formula::has_positional_columns(&self.formula);
        table.examples_for_columns(&options, |name| {
            needs_all_columns
                || options.keep.iter().any(|kept| kept == name)
                || !name.chars().all(char::is_alphanumeric) && self.formula.contains(name)
        })
    }

    fn keep_referenced_columns(&self, table: &RawTable, mut options: TableOptions) -> TableOptions {
        for text in self.against.iter().chain([&self.formula]) {
            options.keep.extend(formula::find_referenced_names(text, table.names()).into_iter().cloned());
        }
        options
    }
}

/// The result of [`check`].
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CheckResult {
    /// A summary of the table.
    #[serde(flatten)]
    pub summary: Summary,
    /// The formula and the rows that it misclassifies.
    #[serde(flatten)]
    pub fit: Fit,
    /// Its extension: the numbers of the rows that it covers.
    pub covered: Vec<usize>,
    /// The quality of its predictions. A formula has no probabilities, so it has no AUC or log loss.
    pub metrics: Metrics,
    /// How it compares with the other formula, if there is one.
    #[serde(flatten)]
    pub against: Option<FormulaComparison>,
    /// Valid constructs that are probably mistakes, such as a value that no row has.
    pub warnings: Vec<Message>,
}

impl CheckResult {
    /// Whether the two formulas are equivalent or, if there is only one, it misclassifies no row.
    pub fn passed(&self) -> bool {
        self.against
            .as_ref()
            .map_or(self.fit.errors() == 0, |against| against.relation == Relation::Equivalent)
    }
}

/// Finds the rows that a formula misclassifies, and its logical relation to `options.against`.
///
/// ```
/// use ruleout::check::{CheckOptions, check};
/// use ruleout::logic::Relation;
/// use ruleout::table::Examples;
///
/// let examples = Examples::from_csv("age,retired\n70,yes\n62,yes\n40,no\n")?;
/// let options = CheckOptions { formula: "age >= 65".into(), against: Some("age > 60".into()) };
/// let checked = check(&examples, &options, &Default::default())?;
/// assert_eq!(checked.fit.false_negatives, [2]);
/// assert_eq!(checked.against.unwrap().relation, Relation::MoreSpecific);
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn check(examples: &Examples, options: &CheckOptions, budget: &Budget) -> Result<CheckResult> {
    examples.require_two_classes()?;
    let (definition, mut warnings) = read_formula(&options.formula, examples)?;
    let mut against = None;
    if let Some(text) = &options.against {
        let (other, other_warnings) =
            read_formula(text, examples).map_err(|error| error.at("the other formula"))?;
        let new_warnings: Vec<Message> =
            other_warnings.into_iter().filter(|warning| !warnings.contains(warning)).collect();
        warnings.extend(new_warnings);
        against = Some(compare_formulas(&definition, &other, examples, budget)?);
    }
    let covered = examples
        .table()
        .evaluate_definition(&definition)?
        .iter()
        .map(|row| examples.row_number(row))
        .collect();
    Ok(CheckResult {
        summary: examples.summary().clone(),
        metrics: compute_definition_metrics(&RuleList::from_definition(&definition, examples)?),
        fit: Fit::new(definition, examples)?,
        covered,
        against,
        warnings,
    })
}

/// The metrics of the predictions of `list` on the rows that it counts, without those that need probabilities.
pub fn compute_definition_metrics(list: &RuleList) -> Metrics {
    let mut scores = ClassifierScores::new(list.classes.clone());
    for rule in &list.rules {
        rule.counts
            .iter()
            .enumerate()
            .for_each(|(class, &weight)| scores.add(&[], rule.prediction, class, weight));
    }
    scores.compute_metrics()
}
