//! Labelled rows, and the methods that start from them.

use std::sync::Arc;

use pyo3::prelude::*;
use ruleout::bits::BitSet;
use ruleout::check::{CheckOptions, check, read_formula};
use ruleout::learn::{ConfusionCounts, LearnOptions, compute_description_length, learn};
use ruleout::logic::{Definition, Schema, Target};
use ruleout::revise::{ReviseOptions, repair, revise_from_start};
use ruleout::scorecard::{ScorecardOptions, scorecard};
use ruleout::space::{Space, SpaceInput};
use ruleout::table::{self, Fit};
use ruleout::tree::{TreeOptions, tree};
use ruleout::{Result, model};

use crate::model::Model;
use crate::result::{AnyResult, MethodResult};
use crate::settings::{Settings, from_json, to_json};
use crate::source::Source;
use crate::totals::{ErrorDescription, replace_counts};
use crate::worker::{Caller, run_on_worker, to_python_exception};

/// The labelled rows of a table, with the settings of the call that read them.
#[pyclass(frozen, module = "ruleout._native")]
#[derive(Clone)]
pub struct Examples {
    /// One table, in the form in which a result stores it.
    input: Arc<[SpaceInput; 1]>,
    settings: Settings,
}

impl Examples {
    pub fn from_examples(rows: table::Examples, settings: Settings) -> Self {
        Self { input: Arc::new([SpaceInput::Table(rows)]), settings }
    }

    fn rows(&self) -> &table::Examples {
        let [SpaceInput::Table(rows)] = &*self.input else { unreachable!("it is made from a table") };
        rows
    }

    fn run_task<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Self, &Caller) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let examples = self.clone();
        run_on_worker(py, self.settings.threads, move |caller| {
            examples.settings.notation.apply(|| work(&examples, caller))
        })
    }

    fn build_model(&self, fit: &Fit) -> model::Model {
        model::Model::of_definition(self.rows(), &fit.definition)
    }

    fn wrap_result(&self, model: model::Model, result: AnyResult) -> MethodResult {
        MethodResult::new(result, self.input.clone(), model)
    }
}

#[pymethods]
impl Examples {
    /// Every column that the formulas name is kept.
    #[new]
    #[pyo3(signature = (source, settings, formula = None, against = None))]
    fn new(
        py: Python<'_>,
        source: Source,
        settings: Settings,
        formula: Option<String>,
        against: Option<String>,
    ) -> PyResult<Self> {
        run_on_worker(py, settings.threads, move |caller| {
            let table = source.read(&settings.read_options, caller)?;
            let rows = match formula {
                Some(formula) => {
                    CheckOptions { formula, against }.examples(table, settings.table_options.clone())?
                }
                None => table.examples(&settings.table_options)?,
            };
            caller.warn(&rows.warnings())?;
            Ok(Self::from_examples(rows, settings))
        })
    }

    /// The indices of the rows that show each form of value in each column.
    #[staticmethod]
    fn find_type_witnesses(py: Python<'_>, source: Source) -> PyResult<Vec<usize>> {
        run_on_worker(py, 1, move |caller| {
            Ok(source.read(&Default::default(), caller)?.find_type_witnesses())
        })
    }

    /// Reads a partition of a table whose schema and target are already known.
    #[staticmethod]
    fn read_with_schema(
        py: Python<'_>,
        source: Source,
        settings: Settings,
        schema: String,
        target: String,
    ) -> PyResult<Self> {
        run_on_worker(py, settings.threads, move |caller| {
            let (schema, target): (Schema, Target) = (from_json(&schema)?, from_json(&target)?);
            let rows = source.read(&settings.read_options, caller)?.examples_with_schema(&schema, &target)?;
            Ok(Self::from_examples(rows, settings))
        })
    }

    fn serialize_schema(&self) -> String {
        to_json(self.rows().schema())
    }

    fn serialize_summary(&self) -> String {
        to_json(self.rows().summary())
    }

    /// The row numbers of the examples of `class`.
    fn get_row_numbers(&self, class: usize) -> Vec<usize> {
        self.rows().find_class_rows(class).iter().map(|example| self.rows().row_number(example)).collect()
    }

    /// The number of rows, and the total weight, of each class.
    fn count_classes(&self) -> (Vec<usize>, Vec<f64>) {
        let rows = self.rows();
        let row_counts = (0..rows.class_count()).map(|class| rows.find_class_rows(class).count());
        (row_counts.collect(), rows.count_classes(&BitSet::full(rows.row_count())))
    }

    /// The same rows, with a label of two numbers as a quantity.
    fn to_numeric_label(&self) -> Self {
        Self::from_examples(self.rows().to_numeric_label(), self.settings.clone())
    }

    fn learn_scorecard(
        &self,
        py: Python<'_>,
        size: Option<usize>,
        min_rows: usize,
        validate: bool,
    ) -> PyResult<MethodResult> {
        let options = ScorecardOptions { language: self.settings.language, size, min_rows, validate };
        self.run_task(py, move |examples, caller| {
            let result = scorecard(examples.rows(), &options, &examples.settings.start_budget(caller))?;
            Ok(examples.wrap_result(model::Model::of_scorecard(&result), AnyResult::Scorecard(result)))
        })
    }

    /// The label sums for each combination of the terms of the scorecard `model`, as JSON.
    fn count_patterns(&self, py: Python<'_>, model: Model) -> PyResult<String> {
        self.run_task(py, move |examples, _| {
            let counts = model.0.scorecard().map(|scorecard| scorecard.count_patterns(examples.rows()));
            Ok(to_json(&counts.transpose()?))
        })
    }

    fn check_model(&self, py: Python<'_>, model: Model) -> PyResult<MethodResult> {
        self.run_task(py, move |examples, _| {
            let checked = match model.0.scorecard() {
                Some(scorecard) => AnyResult::ScorecardCheck(scorecard.check(examples.rows())?),
                None => AnyResult::ModelCheck(model.0.check(examples.rows())?),
            };
            Ok(examples.wrap_result((*model.0).clone(), checked))
        })
    }

    /// The row number, row name, label and rule of each row that `model` misclassifies.
    fn describe_errors(&self, py: Python<'_>, model: Model) -> PyResult<Vec<ErrorDescription>> {
        self.run_task(py, move |examples, _| {
            let (rows, list) = (examples.rows(), model.0.rule_list().expect("`learn` gives a rule list"));
            let first_rules =
                list.find_first_rules(rows.table())?.into_iter().map(|rule| rule as usize).enumerate();
            let errors =
                first_rules.filter(|&(row, rule)| list.rules[rule].prediction != rows.get_class(row));
            Ok(errors
                .map(|(row, rule)| {
                    (
                        rows.row_number(row),
                        rows.row_name(row),
                        list.classes[rows.get_class(row)].clone(),
                        rule,
                    )
                })
                .collect())
        })
    }

    /// The bits of the conditions of `model`, and of the labels given its class `counts` on the whole table.
    fn compute_list_length(&self, py: Python<'_>, model: Model, counts: Vec<Vec<f64>>) -> PyResult<f64> {
        self.run_task(py, move |examples, _| {
            let list = replace_counts(model.0.rule_list().expect("`learn` gives a rule list"), None, counts);
            // These counts add the same bits to every list.
            let no_errors = ConfusionCounts {
                true_positives: 1,
                false_positives: 0,
                false_negatives: 0,
                true_negatives: 1,
            };
            let model_bits =
                compute_description_length(&list.list_conditions(), examples.rows(), no_errors, 1.0)?;
            let probabilities = list.compute_probabilities().concat();
            let counts = list.rules.iter().flat_map(|rule| &rule.counts);
            Ok(model_bits
                - counts
                    .zip(probabilities)
                    .map(|(count, probability)| count * probability.log2())
                    .sum::<f64>())
        })
    }

    /// For each definition, how many false positives and false negatives it has.
    fn count_errors(&self, py: Python<'_>, definitions: String) -> PyResult<Vec<(usize, usize)>> {
        self.run_task(py, move |examples, _| {
            let rows = examples.rows();
            let errors = |definition| {
                let covered = rows.table().evaluate_definition(definition)?;
                let true_positives = covered.count_intersection(rows.labels());
                Ok((covered.count() - true_positives, rows.summary().positives - true_positives))
            };
            from_json::<Vec<Definition>>(&definitions)?.iter().map(errors).collect()
        })
    }

    /// The description length in bits of each definition, given its confusion counts on the whole table.
    fn compute_description_lengths(
        &self,
        py: Python<'_>,
        definitions: String,
        counts: Vec<[usize; 4]>,
        miss_cost: f64,
    ) -> PyResult<Vec<f64>> {
        self.run_task(py, move |examples, _| {
            let compute = |(
                definition,
                [true_positives, false_positives, false_negatives, true_negatives],
            ): (_, [usize; 4])| {
                let counts =
                    ConfusionCounts { true_positives, false_positives, false_negatives, true_negatives };
                compute_description_length(definition, examples.rows(), counts, miss_cost)
            };
            from_json::<Vec<Definition>>(&definitions)?.iter().zip(counts).map(compute).collect()
        })
    }

    fn learn(
        &self,
        py: Python<'_>,
        exact: bool,
        size: Option<usize>,
        min_rows: usize,
        miss_cost: f64,
        validate: bool,
    ) -> PyResult<MethodResult> {
        let options =
            LearnOptions { language: self.settings.language, exact, size, miss_cost, validate, min_rows };
        self.run_task(py, move |examples, caller| {
            let learned = learn(examples.rows(), &options, &examples.settings.start_budget(caller))?;
            Ok(examples
                .wrap_result(model::Model::of_learned(examples.rows(), &learned), AnyResult::Learn(learned)))
        })
    }

    fn revise(&self, py: Python<'_>, start: String, trace: bool) -> PyResult<MethodResult> {
        let options = ReviseOptions { language: self.settings.language, trace };
        self.run_task(py, move |examples, caller| {
            let (start, warnings) = read_formula(&start, examples.rows())?;
            caller.warn(&warnings)?;
            let revised = revise_from_start(
                examples.rows(),
                &start,
                &options,
                &examples.settings.start_budget(caller),
            )?;
            Ok(examples.wrap_result(examples.build_model(&revised.fit), AnyResult::Revise(revised)))
        })
    }

    fn repair(&self, py: Python<'_>, formula: String) -> PyResult<MethodResult> {
        self.run_task(py, move |examples, caller| {
            let (rows, settings) = (examples.rows(), &examples.settings);
            let (from, warnings) = read_formula(&formula, rows)?;
            caller.warn(&warnings)?;
            let repaired = repair(rows, &from, &settings.language, &settings.start_budget(caller))?;
            Ok(examples.wrap_result(examples.build_model(&repaired.fit), AnyResult::Repair(repaired)))
        })
    }

    fn tree(&self, py: Python<'_>) -> PyResult<MethodResult> {
        let options = TreeOptions { language: self.settings.language };
        self.run_task(py, move |examples, caller| {
            let tree = tree(examples.rows(), &options, &examples.settings.start_budget(caller))?;
            Ok(examples.wrap_result(examples.build_model(&tree.fit), AnyResult::Tree(tree)))
        })
    }

    fn check(
        &self,
        py: Python<'_>,
        formula: String,
        against: Option<String>,
        warn: bool,
    ) -> PyResult<MethodResult> {
        self.run_task(py, move |examples, caller| {
            let checked = check(
                examples.rows(),
                &CheckOptions { formula, against },
                &examples.settings.start_budget(caller),
            )?;
            caller.warn(if warn { &checked.warnings } else { &[] })?;
            Ok(examples.wrap_result(examples.build_model(&checked.fit), AnyResult::Check(checked)))
        })
    }

    fn build_space(&self, py: Python<'_>) -> PyResult<Model> {
        self.run_task(py, |examples, _| {
            Ok(model::Model::of_space(Space::new(examples.rows(), &examples.settings.language)?).into())
        })
    }

    fn export(&self, py: Python<'_>, format: String) -> PyResult<String> {
        self.run_task(py, move |examples, _| {
            Ok(ruleout::export::examples(examples.rows(), format.parse()?)?.to_string())
        })
    }
}

/// The positive value of `label`, and the class index of each entry of `value_counts` that is not missing.
#[pyfunction]
pub fn choose_classes(
    label: &str,
    value_counts: Vec<(String, f64)>,
) -> PyResult<(String, Vec<Option<usize>>)> {
    let (target, class_indices) =
        Target::from_value_counts(label, &value_counts).map_err(|error| to_python_exception(&error))?;
    Ok((target.positive, class_indices))
}
