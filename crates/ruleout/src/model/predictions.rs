//! A model's predictions for a table, and their JSON form.

use serde::{Serialize, Serializer};

use super::ScorecardOutputs;
use crate::Message;
use crate::rule_list::RuleList;
use crate::scorecard::Link;
use crate::search::StopReason;
use crate::space::Answer;

/// A model's predictions for a table.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Predictions {
    /// With two classes, the answer for each row. With several it is empty: see [`Self::iter_classes`].
    pub predictions: Vec<Answer>,
    /// The model's rules as text, in order, segments included, without the default rule.
    pub rules: Option<Vec<String>>,
    /// The index in `rules` of the first rule that covers each row.
    pub fired: Option<Vec<Option<u32>>>,
    /// For a definition with rivals, whether any of them predicts the other class for each row.
    pub rivals_disagree: Option<Vec<bool>>,
    /// For a space, the fraction of hypotheses that cover each row, or `None` if it was not counted.
    pub votes: Option<Vec<Option<f64>>>,
    /// Why some votes were not counted.
    pub stopped: Option<StopReason>,
    /// For a rule list, the output of each rule. All rows of a rule share it.
    pub outputs: Option<RuleOutputs>,
    /// For a scorecard, each row's terms and its probability or number.
    pub scorecard_outputs: Option<ScorecardOutputs>,
    /// Warnings about values that the model has never seen.
    pub warnings: Vec<Message>,
}

/// The prediction and class probabilities of each rule of a list. The default rule is last.
#[derive(Debug, Clone, PartialEq)]
pub struct RuleOutputs {
    /// The class names. Two classes are `no` and `yes`, in that order.
    pub classes: Vec<String>,
    /// The index of each rule's predicted class.
    pub predictions: Vec<usize>,
    /// Each rule's probability of each class.
    pub probabilities: Vec<Vec<f64>>,
}

impl RuleOutputs {
    pub(super) fn new(list: &RuleList) -> Self {
        Self {
            classes: list.classes.clone(),
            predictions: list.rules.iter().map(|rule| rule.prediction).collect(),
            probabilities: list.compute_probabilities(),
        }
    }

    /// The probability that is reported for `rule`: of yes or, with several classes, of the predicted class.
    pub fn get_reported_probability(&self, rule: usize) -> f64 {
        self.probabilities[rule][if self.classes.len() == 2 { 1 } else { self.predictions[rule] }]
    }
}

impl Predictions {
    /// For each row, the index of its rule in [`Self::outputs`]. It is empty for a space.
    pub fn iter_rule_indices(&self) -> impl Iterator<Item = usize> + Clone {
        let default_index = self.rules.as_ref().map_or(0, Vec::len);
        self.fired.iter().flatten().map(move |rule| rule.map_or(default_index, |index| index as usize))
    }

    /// The predicted class of each row, if the model is a rule list.
    pub fn iter_classes(&self) -> Option<impl Iterator<Item = &str> + Clone> {
        let outputs = self.outputs.as_ref()?;
        Some(self.iter_rule_indices().map(|rule| outputs.classes[outputs.predictions[rule]].as_str()))
    }

    /// The probability of each class in each row, if the model is a rule list.
    pub fn iter_probabilities(&self) -> Option<impl Iterator<Item = &[f64]> + Clone> {
        let outputs = self.outputs.as_ref()?;
        Some(self.iter_rule_indices().map(|rule| outputs.probabilities[rule].as_slice()))
    }
}

/// Serialises the items of an iterator without collecting them.
struct Sequence<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Sequence<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

impl Serialize for Predictions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut map = serializer.serialize_map(None)?;
        macro_rules! serialize_if_some {
            ($($key:literal: $value:expr),*) => { $(if let Some(value) = &$value { map.serialize_entry($key, value)?; })* };
        }
        if let Some(outputs) = &self.scorecard_outputs {
            let values = Sequence(outputs.iter_values());
            match outputs.scorecard.link {
                Link::Identity => map.serialize_entry("predictions", &values)?,
                Link::Logit => {
                    serialize_if_some!("predictions": Some(&self.predictions), "probabilities": Some(values));
                }
            }
            serialize_if_some!("rules": self.rules, "terms": Some(Sequence(outputs.iter_terms())));
            return map.end();
        }
        match self.outputs.as_ref().filter(|outputs| outputs.classes.len() > 2) {
            Some(outputs) => {
                serialize_if_some!("predictions": self.iter_classes().map(Sequence), "classes": Some(&outputs.classes));
                serialize_if_some!("probabilities": self.iter_probabilities().map(Sequence));
            }
            None => {
                let probabilities = self.iter_probabilities().map(|rows| Sequence(rows.map(|row| row[1])));
                serialize_if_some!("predictions": Some(&self.predictions), "probabilities": probabilities);
            }
        }
        serialize_if_some!("rules": self.rules, "fired": self.fired, "rivals_disagree": self.rivals_disagree);
        serialize_if_some!("votes": self.votes, "stopped": self.stopped);
        map.end()
    }
}
