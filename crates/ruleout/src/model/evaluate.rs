//! Evaluates a saved model on labelled rows.

use serde::Serialize;

use super::Model;
use super::predict::project_schema;
use crate::check::compute_definition_metrics;
use crate::logic::{LabelKind, Target};
use crate::metrics::{ClassifierScores, Metrics};
use crate::rule_list::RuleList;
use crate::table::{Examples, Fit, RawTable, Summary, TableOptions};
use crate::{Error, Flag, Result, message};

/// The options of [`Model::read_examples`]. By default the model's own label and weight columns are read.
#[derive(Debug, Clone, Default)]
pub struct ModelCheckOptions {
    /// The name of the label column, if it differs from the model's.
    pub label: Option<String>,
    /// The label's positive value, if it differs from the model's.
    pub positive: Option<String>,
    /// The column of row weights.
    pub weight: Option<String>,
}

impl ModelCheckOptions {
    /// The label, positive value and weight of `options`. Fails if they set what the model determines.
    pub fn from_table_options(options: &TableOptions) -> Result<Self> {
        let type_options =
            [("nominal", &options.nominal), ("numeric", &options.numeric), ("versions", &options.versions)];
        let stated_type = type_options.into_iter().find(|(_, names)| !names.is_empty()).map(|(flag, _)| flag);
        if let Some(flag) = stated_type.or(options.label_formula.as_ref().map(|_| "label-formula")) {
            return Err(Error::input("a model has its own label and column types")
                .hint(message!["leave out ", Flag::new(flag)]));
        }
        Ok(Self {
            label: options.label.clone(),
            positive: options.positive.clone(),
            weight: options.weight.clone(),
        })
    }
}

/// The result of [`Model::check`].
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ModelCheck {
    /// A summary of the table.
    #[serde(flatten)]
    pub summary: Summary,
    /// With two classes, the definition and the rows that it misclassifies.
    #[serde(flatten)]
    pub fit: Option<Fit>,
    /// With two classes, the numbers of the rows that are predicted yes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub covered: Option<Vec<usize>>,
    /// The numbers of the misclassified rows.
    pub misclassified_rows: Vec<usize>,
    /// The number of conditions in the whole model.
    pub size: usize,
    /// The model's rules, with the class counts of this table.
    pub rule_list: RuleList,
    /// The model's probability of each class for each rule, if it has class counts.
    pub rule_probabilities: Option<Vec<Vec<f64>>>,
    /// The quality of the predictions, beside that of a constant prediction.
    pub metrics: Metrics,
}

impl ModelCheck {
    /// Whether no row is misclassified.
    pub fn passed(&self) -> bool {
        self.misclassified_rows.is_empty()
    }
}

impl Model {
    /// The names of the table columns that the rules read.
    pub fn list_input_columns(&self) -> Vec<String> {
        let columns = project_schema(&self.schema, [&self.list_rules()]).columns.into_iter();
        columns.filter(|column| column.defined_as.is_none()).map(|column| column.name).collect()
    }

    /// The labelled rows of `table`, with this model's target and the types of the columns that it reads.
    pub fn read_examples(&self, table: RawTable, options: &ModelCheckOptions) -> Result<Examples> {
        let mut target = self.target.clone();
        if let Some(label) = &options.label {
            target = Target { label: label.clone(), is_formula: false, ..target };
        }
        if let Some(positive) = &options.positive {
            if target.kind() != LabelKind::Binary {
                return Err(Error::input("this model has several classes, so it has no positive value")
                    .hint(message!["leave out ", Flag::new("positive")]));
            }
            target = Target { positive: positive.clone(), negative: None, ..target };
        }
        // A table without the model's weight column has one row for each case.
        let has_column = |name: &String| table.names().iter().any(|other| other.eq_ignore_ascii_case(name));
        target.weight = options.weight.clone().or(target.weight.take().filter(has_column));
        table.examples_with_schema(&project_schema(&self.schema, [&self.list_rules()]), &target)
    }

    /// Evaluates the model on `examples`, which are from [`Self::read_examples`]. A space is evaluated as its S.
    ///
    /// ```
    /// use ruleout::model::Model;
    /// use ruleout::table::{Examples, RawTable};
    ///
    /// let examples = Examples::from_csv("sky,play\nsun,yes\nrain,no\n")?;
    /// let learned = ruleout::learn::learn(&examples, &Default::default(), &Default::default())?;
    /// let model = Model::of_learned(&examples, &learned);
    ///
    /// let later = RawTable::from_csv("play,sky\nyes,sun\nno,rain\nno,sun\nno,rain\n")?;
    /// let checked = model.check(&model.read_examples(later, &Default::default())?)?;
    /// assert_eq!((checked.metrics.accuracy, checked.misclassified_rows), (Some(0.75), vec![3]));
    /// # Ok::<(), ruleout::Error>(())
    /// ```
    pub fn check(&self, examples: &Examples) -> Result<ModelCheck> {
        if self.scorecard().is_some() {
            return Err(Error::input("this model is a scorecard").hint("use `Scorecard::check`"));
        }
        let definition = self.to_definition();
        let rule_list = match self.rule_list() {
            Some(list) => list.recount(examples)?,
            None => RuleList::from_definition(&definition, examples)?,
        };
        let (mut misclassified, mut covered) = (Vec::new(), Vec::new());
        for (example, rule) in rule_list.find_first_rules(examples.table())?.into_iter().enumerate() {
            let prediction = rule_list.rules[rule as usize].prediction;
            misclassified
                .extend((prediction != examples.get_class(example)).then(|| examples.row_number(example)));
            covered.extend((prediction == 1).then(|| examples.row_number(example)));
        }
        let is_binary = examples.label_kind() == LabelKind::Binary;
        Ok(ModelCheck {
            summary: examples.summary().clone(),
            fit: is_binary.then(|| Fit::new(definition, examples)).transpose()?,
            covered: is_binary.then_some(covered),
            misclassified_rows: misclassified,
            size: rule_list.size(),
            rule_probabilities: self.rule_list().map(RuleList::compute_probabilities),
            metrics: self.compute_metrics(&rule_list),
            rule_list,
        })
    }

    /// The metrics on the rows whose class counts `observed` has, which is this model's list recounted.
    pub fn compute_metrics(&self, observed: &RuleList) -> Metrics {
        let Some(list) = self.rule_list() else { return compute_definition_metrics(observed) };
        let mut scores = ClassifierScores::new(observed.classes.clone());
        list.add_scores(&Vec::from_iter(observed.rules.iter().map(|rule| rule.counts.clone())), &mut scores);
        scores.compute_metrics()
    }
}
