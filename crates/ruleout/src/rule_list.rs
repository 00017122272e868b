//! Ordered rule lists (decision lists) with a class distribution for each rule.

use serde::{Deserialize, Serialize, Serializer};

use crate::bits::BitSet;
use crate::logic::{Definition, Rule};
use crate::metrics::{ClassifierScores, Metrics, WeightedCount};
use crate::table::{Examples, Table};
use crate::{Error, Result};

/// One rule of a [`RuleList`].
#[derive(Debug, Clone, PartialEq)]
pub struct ListRule {
    /// The conjunction. It is empty in the default rule.
    pub conditions: Rule,
    /// The index of the predicted class.
    pub prediction: usize,
    /// For each class, the total weight of the training rows that this rule covers and no earlier rule does.
    pub counts: Vec<f64>,
}

impl ListRule {
    /// The sum of `counts`.
    pub fn count_rows(&self) -> f64 {
        self.counts.iter().sum()
    }
}

/// An ordered list of rules. The first rule that covers a row gives its prediction and class probabilities.
///
/// With two classes, the rules that predict yes come first and are the definition. The rest are segments.
/// It serialises as `{conditions, prediction, rows, counts}` for each rule.
///
/// ```
/// use ruleout::logic::Definition;
/// use ruleout::rule_list::RuleList;
/// use ruleout::table::Examples;
///
/// let examples = Examples::from_csv("age,retired\n70,yes\n66,yes\n40,no\n50,no\n55,yes\n")?;
/// let list = RuleList::from_definition(&Definition::parse("age > 60", examples.schema())?, &examples)?;
/// assert_eq!(list.rules[1].counts, [2.0, 1.0]);
/// assert_eq!(list.evaluate(&examples)?.accuracy, Some(0.8));
/// # Ok::<(), ruleout::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct RuleList {
    /// The class names, as in [`Target::list_class_names`](crate::logic::Target::list_class_names).
    pub classes: Vec<String>,
    /// The rules in order. The last is the default rule, which has no conditions.
    pub rules: Vec<ListRule>,
}

impl RuleList {
    /// The list of `rules`, each with its predicted class, then the default rule, with the counts of `examples`.
    pub fn new(
        rules: impl IntoIterator<Item = (Rule, usize)>,
        default_prediction: usize,
        examples: &Examples,
    ) -> Result<Self> {
        let rules = rules.into_iter().chain([(Rule::default(), default_prediction)]);
        let mut list = Self {
            classes: examples.summary().target.list_class_names(),
            rules: rules
                .map(|(conditions, prediction)| ListRule { conditions, prediction, counts: Vec::new() })
                .collect(),
        };
        let counts = list.count_classes_per_rule(examples)?;
        list.rules.iter_mut().zip(counts).for_each(|(rule, counts)| rule.counts = counts);
        Ok(list)
    }

    /// The two-class list that predicts yes where `definition` holds, with the counts of `examples`.
    pub fn from_definition(definition: &Definition, examples: &Examples) -> Result<Self> {
        Self::new(definition.rules.iter().map(|rule| (rule.clone(), 1)), 0, examples)
    }

    /// The same rules and predictions with the counts of `examples`, whose classes start with those of the list.
    pub fn recount(&self, examples: &Examples) -> Result<Self> {
        let (default_rule, rules) = self.rules.split_last().expect("a list has a default rule");
        Self::new(
            rules.iter().map(|rule| (rule.conditions.clone(), rule.prediction)),
            default_rule.prediction,
            examples,
        )
    }

    /// The class whose rate is shown for the rule at `index`: yes or, with several classes, its prediction.
    pub fn get_reported_class(&self, index: usize) -> usize {
        if self.is_binary() { 1 } else { self.rules[index].prediction }
    }

    /// Whether the classes are no and yes.
    pub fn is_binary(&self) -> bool {
        self.classes.len() == 2
    }

    /// The number of conditions in all rules.
    pub fn size(&self) -> usize {
        self.rules.iter().map(|rule| rule.conditions.size()).sum()
    }

    /// The leading rules that predict yes. It is false if there are several classes.
    pub fn to_definition(&self) -> Definition {
        let positive_rules = self.rules.iter().take_while(|rule| self.is_binary() && rule.prediction == 1);
        let mut definition: Definition = positive_rules.map(|rule| rule.conditions.clone()).collect();
        // A rule without conditions shadows the rest, such as the default rule after the definition `true`.
        if let Some(index) = definition.rules.iter().position(|rule| rule.conditions.is_empty()) {
            definition.rules.truncate(index + 1);
        }
        definition
    }

    /// The conditions of every rule but the default rule, in order.
    pub fn list_conditions(&self) -> Definition {
        self.rules[..self.rules.len() - 1].iter().map(|rule| rule.conditions.clone()).collect()
    }

    /// Whether it is only a definition: every rule predicts yes, except the default rule.
    pub fn is_plain_definition(&self) -> bool {
        let default_index = self.rules.len() - 1;
        self.is_binary()
            && self
                .rules
                .iter()
                .enumerate()
                .all(|(index, rule)| rule.prediction == usize::from(index < default_index))
    }

    /// The total weight of each class in the training rows.
    pub fn count_classes(&self) -> Vec<f64> {
        (0..self.classes.len()).map(|class| self.rules.iter().map(|rule| rule.counts[class]).sum()).collect()
    }

    /// The class probabilities of each rule: the posterior mean under a Dirichlet prior of two rows.
    ///
    /// One row is uniform and one has the base rates. So no probability is 0 or 1, and a class that
    /// leads by a whole row stays the most probable.
    pub fn compute_probabilities(&self) -> Vec<Vec<f64>> {
        let (class_totals, uniform) = (self.count_classes(), 1.0 / self.classes.len() as f64);
        let total: f64 = class_totals.iter().sum();
        let prior =
            Vec::from_iter(class_totals.iter().map(|count| uniform + (count + uniform) / (total + 1.0)));
        let smooth_counts = |rule: &ListRule| {
            let denominator = rule.count_rows() + 2.0;
            rule.counts.iter().zip(&prior).map(|(count, prior)| (count + prior) / denominator).collect()
        };
        self.rules.iter().map(smooth_counts).collect()
    }

    /// For each rule, the rows of `table` that it covers and no earlier rule does.
    pub fn partition_rows<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = Result<BitSet>> + 'a {
        let mut remaining = BitSet::full(table.row_count());
        table.evaluate_each_rule(self.rules.iter().map(|rule| &rule.conditions)).map(move |rows| {
            let rows = &rows? & &remaining;
            remaining -= &rows;
            Ok(rows)
        })
    }

    /// The index of the first rule that covers each row of `table`.
    pub fn find_first_rules(&self, table: &Table) -> Result<Vec<u32>> {
        let mut first_rules = vec![0; table.row_count()];
        for (rows, index) in self.partition_rows(table).zip(0..) {
            rows?.iter().for_each(|row| first_rules[row] = index);
        }
        Ok(first_rules)
    }

    /// For each rule, the total weight of each class among the `examples` that it is the first to cover.
    pub fn count_classes_per_rule(&self, examples: &Examples) -> Result<Vec<Vec<f64>>> {
        self.partition_rows(examples.table()).map(|rows| Ok(examples.count_classes(&rows?))).collect()
    }

    /// Adds to `scores` the outputs for rows with these `counts`, as from [`Self::count_classes_per_rule`].
    ///
    /// `counts` may have further classes after those of the list. Their probability is 0.
    pub fn add_scores(&self, counts: &[Vec<f64>], scores: &mut ClassifierScores) {
        for ((rule, mut probabilities), counts) in
            self.rules.iter().zip(self.compute_probabilities()).zip(counts)
        {
            probabilities.resize(counts.len(), 0.0);
            for (class, &weight) in counts.iter().enumerate() {
                scores.add(&probabilities, rule.prediction, class, weight);
            }
        }
    }

    /// The metrics on `examples`, whose classes start with those of the list.
    pub fn evaluate(&self, examples: &Examples) -> Result<Metrics> {
        let mut scores = ClassifierScores::new(examples.summary().target.list_class_names());
        self.add_scores(&self.count_classes_per_rule(examples)?, &mut scores);
        Ok(scores.compute_metrics())
    }

    /// The serialised form of each rule.
    pub(crate) fn to_records(&self) -> Vec<ListRuleRecord> {
        let to_record = |rule: &ListRule| ListRuleRecord {
            conditions: rule.conditions.clone(),
            formula: rule.conditions.to_string(),
            prediction: self.classes[rule.prediction].clone(),
            rows: WeightedCount(rule.count_rows()),
            counts: self
                .classes
                .iter()
                .cloned()
                .zip(rule.counts.iter().copied().map(WeightedCount))
                .collect(),
        };
        self.rules.iter().map(to_record).collect()
    }

    /// The list of `definition` with these `counts` for each rule, then for the default rule, if they are valid.
    pub(crate) fn from_definition_counts(
        definition: &Definition,
        counts: &[[WeightedCount; 2]],
    ) -> Option<Self> {
        let rules = definition.rules.iter().map(|rule| (rule.clone(), 1)).chain([(Rule::default(), 0)]);
        let rules = rules.zip(counts).map(|((conditions, prediction), counts)| ListRule {
            conditions,
            prediction,
            counts: counts.iter().map(|count| count.0).collect(),
        });
        (counts.len() == definition.rules.len() + 1
            && counts.as_flattened().iter().all(|count| count.is_valid()))
        .then(|| Self { classes: vec!["no".into(), "yes".into()], rules: rules.collect() })
    }

    /// The inverse of [`Self::to_records`]. Fails if `records` do not form a list over `classes`.
    pub(crate) fn from_records(classes: Vec<String>, records: Vec<ListRuleRecord>) -> Result<Self> {
        if records.last().is_none_or(|record| !record.conditions.conditions.is_empty()) {
            return Err(Error::input("the last rule of `rule_list` must have no conditions"));
        }
        let from_record = |record: ListRuleRecord| {
            let prediction = classes.iter().position(|class| *class == record.prediction);
            let get_count =
                |class| record.counts.get(class).filter(|count| count.is_valid()).map(|count| count.0);
            match (prediction, classes.iter().map(get_count).collect()) {
                (Some(prediction), Some(counts)) => {
                    Ok(ListRule { conditions: record.conditions, prediction, counts })
                }
                (None, _) => {
                    Err(Error::input(format!("the prediction {:?} is not a class", record.prediction)))
                }
                (_, None) => Err(Error::input("`counts` must have a non-negative number for each class")),
            }
        };
        let rules: Vec<ListRule> = records.into_iter().map(from_record).collect::<Result<_>>()?;
        if classes.len() == 2 && !rules.is_sorted_by(|a, b| a.prediction >= b.prediction) {
            return Err(Error::input("the rules that predict yes must come first in `rule_list`"));
        }
        Ok(Self { classes, rules })
    }
}

/// A [`ListRule`] with class names instead of class indices.
#[derive(Serialize, Deserialize)]
pub(crate) struct ListRuleRecord {
    conditions: Rule,
    #[serde(default)]
    formula: String,
    prediction: String,
    rows: WeightedCount,
    counts: std::collections::BTreeMap<String, WeightedCount>,
}

impl Serialize for RuleList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_records().serialize(serializer)
    }
}

/// One line for each rule, with its prediction and the probability of yes or of the predicted class.
impl std::fmt::Display for RuleList {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (index, (rule, probabilities)) in self.rules.iter().zip(self.compute_probabilities()).enumerate()
        {
            match (index, index + 1 == self.rules.len()) {
                (0, true) => write!(formatter, "always")?,
                (0, false) => write!(formatter, "if {} then", rule.conditions)?,
                (_, true) => write!(formatter, "\nelse")?,
                (_, false) => write!(formatter, "\nelse if {} then", rule.conditions)?,
            }
            let (prediction, class) =
                (self.classes[rule.prediction].escape_debug(), self.get_reported_class(index));
            write!(
                formatter,
                " {prediction} ({:.1} %{})",
                100.0 * probabilities[class],
                if self.is_binary() { " yes" } else { "" }
            )?;
        }
        Ok(())
    }
}
