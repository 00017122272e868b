//! What is exported: a definition, or an ordered list of rules with a class or a probability each.

use std::fmt;

use super::lowered::ScoreFunction;
use crate::logic::{Definition, FirstOrderNotation, QuotedName, Rule, Schema, Target, Value};
use crate::rule_list::RuleList;
use crate::scorecard::{Link, Scorecard};
use crate::{Error, Flag, Result, message};

pub(super) enum Subject<'a> {
    /// The rows that are yes.
    Definition(&'a Definition),
    /// The outcome of the first rule that covers a row, else `default`.
    List { cases: Vec<(&'a Rule, Value)>, default: Value, is_probability: bool },
    /// The sum of the weights of the rules that cover a row, with a function applied.
    Sum(&'a Scorecard, ScoreFunction),
}

impl<'a> Subject<'a> {
    /// The prediction of a model with `definition` and `rule_list` or, if `is_probability`, its probability of yes.
    pub fn new(
        definition: &'a Definition,
        rule_list: Option<&'a RuleList>,
        is_probability: bool,
    ) -> Result<Self> {
        let (list, outcomes): (_, Vec<Value>) = match (rule_list, is_probability) {
            (Some(list), false) if !list.is_binary() => {
                (list, list.rules.iter().map(|rule| list.classes[rule.prediction].as_str().into()).collect())
            }
            (_, false) => return Ok(Self::Definition(definition)),
            (Some(list), true) if list.is_binary() => (
                list,
                list.compute_probabilities().iter().map(|probabilities| probabilities[1].into()).collect(),
            ),
            (Some(list), true) => {
                let class_count = list.classes.len();
                return Err(Error::input(format!(
                    "the model has {class_count} classes, so it has no probability of yes"
                ))
                .hint(message!["learn one class against the rest with ", Flag::new("positive")]));
            }
            (None, true) => {
                return Err(Error::input("the model has no class counts, so it has no probabilities")
                    .hint("learn or check the rule on a table, and save it again"));
            }
        };
        let mut cases = Vec::from_iter(list.rules.iter().map(|rule| &rule.conditions).zip(outcomes));
        let (_, default) = cases.pop().ok_or_else(|| Error::input("the rule list has no default rule"))?;
        Ok(Self::List { cases, default, is_probability })
    }

    /// The prediction of `scorecard` or, if `options` asks for it, its probability of yes.
    pub fn from_scorecard(scorecard: &'a Scorecard, options: super::Options) -> Result<Self> {
        use super::Format::{Pandas, Polars, Sql, Text};
        if !matches!(options.format, Sql | Pandas | Polars | Text) {
            return Err(Error::input("a scorecard adds up weights, so it is not a sentence of logic")
                .hint("export it to sql, pandas, polars or text"));
        }
        let function = match (scorecard.link, options.probability) {
            (Link::Logit, true) => ScoreFunction::Logistic,
            (Link::Logit, false) => ScoreFunction::IsPositive,
            (Link::Identity, false) => ScoreFunction::Identity,
            (Link::Identity, true) => {
                return Err(Error::input("the model predicts a number, so it has no probability of yes")
                    .hint(message!["leave out ", Flag::new("probability")]));
            }
        };
        Ok(Self::Sum(scorecard, function))
    }

    /// What follows the label in the name of the exported predicate.
    pub fn get_suffix(&self) -> &'static str {
        if let Self::List { is_probability: true, .. } = self { "_probability" } else { "" }
    }

    /// A sentence that says what is computed for each row.
    pub fn describe(&self, target: &Target) -> String {
        let (label, positive) = (QuotedName(&target.label), Value::from(target.positive.as_str()));
        match self {
            Self::Definition(_) | Self::Sum(_, ScoreFunction::IsPositive) => {
                format!("For each row, whether {label} = {positive} is predicted.")
            }
            Self::List { is_probability: true, .. } | Self::Sum(_, ScoreFunction::Logistic) => {
                format!("For each row, the probability of {label} = {positive}.")
            }
            Self::List { .. } | Self::Sum(..) => format!("For each row, the predicted value of {label}."),
        }
    }

    /// An equivalence for each outcome, in which a rule also negates the earlier rules with another outcome.
    pub fn format_sentences(
        &self,
        notation: &FirstOrderNotation,
        target: &Target,
        schema: &Schema,
    ) -> Vec<String> {
        let (cases, default) = match self {
            Self::Definition(definition) => {
                return vec![notation.format_sentence(definition, target, schema)];
            }
            Self::List { cases, default, .. } => (cases, default),
            Self::Sum(..) => unreachable!("`from_scorecard` refuses the logic formats"),
        };
        let [for_all, equivalence, and, or, not] =
            ["∀x ", " ⇔ ", " ∧ ", " ∨ ", "¬"].map(notation.format_symbol);
        let default_rule = Rule::default();
        let cases = cases.iter().map(|(rule, outcome)| (*rule, outcome)).chain([(&default_rule, default)]);
        let cases =
            Vec::from_iter(cases.map(|(rule, outcome)| (notation.format_rule(rule, schema), rule, outcome)));
        let mut disjuncts_by_outcome: indexmap::IndexMap<String, Vec<String>> = indexmap::IndexMap::new();
        for (index, (text, rule, outcome)) in cases.iter().enumerate() {
            let earlier = cases[..index].iter().filter(|(.., other)| other != outcome);
            let mut conjuncts = Vec::from_iter(earlier.map(|(text, ..)| format!("{not}({text})")));
            if conjuncts.is_empty() || !rule.conditions.is_empty() {
                conjuncts.insert(0, text.clone());
            }
            disjuncts_by_outcome
                .entry((notation.format_value)(outcome))
                .or_default()
                .push(conjuncts.join(and));
        }
        let name = (notation.format_name)(&(target.label.clone() + self.get_suffix()));
        let format_sentence = |(outcome, disjuncts): (String, Vec<String>)| {
            format!("{for_all}{name}(x,{outcome}){equivalence}{}", disjuncts.join(or))
        };
        disjuncts_by_outcome.into_iter().map(format_sentence).collect()
    }
}

/// The plain formula, or a line for each rule.
impl fmt::Display for Subject<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Definition(definition) => definition.fmt(formatter),
            Self::Sum(scorecard, _) => scorecard.fmt(formatter),
            Self::List { cases, default, .. } => {
                cases
                    .iter()
                    .try_for_each(|(rule, outcome)| write!(formatter, "if {rule} then {outcome}\nelse "))?;
                default.fmt(formatter)
            }
        }
    }
}
