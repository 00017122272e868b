//! The target: the label column and the meaning of its values.

use serde::{Deserialize, Serialize};

/// The type of a label.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LabelKind {
    /// Two classes: a positive value against the other value, or against the rest.
    Binary,
    /// One class for each of three or more values.
    Multiclass,
    /// A quantity.
    Numeric,
}

/// The target concept: the label column having its positive value, or else its classes or its number.
#[derive(Debug, Clone, Eq, Serialize, Deserialize)]
pub struct Target {
    /// The name of the label column.
    pub label: String,
    /// The label of the positive examples. It is empty unless there are two classes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub positive: String,
    /// The label of the negative examples, or `None` for one-versus-rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub negative: Option<String>,
    /// The label's values, by class index. It is empty unless there are more than two classes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<String>,
    /// Whether `label` is a formula that holds in the positive rows, and not a column name.
    #[serde(default, rename = "label_is_formula", skip_serializing_if = "std::ops::Not::not")]
    pub is_formula: bool,
    /// The column with the number of rows that each row counts as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weight: Option<String>,
}

impl Target {
    /// A one-versus-rest target or, if `positive` is empty, a numeric one.
    pub fn new(label: impl Into<String>, positive: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            positive: positive.into(),
            negative: None,
            classes: Vec::new(),
            is_formula: false,
            weight: None,
        }
    }

    /// The type of the label.
    pub fn kind(&self) -> LabelKind {
        match (self.classes.is_empty(), self.positive.is_empty()) {
            (false, _) => LabelKind::Multiclass,
            (true, false) => LabelKind::Binary,
            (true, true) => LabelKind::Numeric,
        }
    }

    /// The name of each class in predictions and JSON: the label's values, or `no` and `yes` for two classes.
    pub fn list_class_names(&self) -> Vec<String> {
        if self.classes.is_empty() { vec!["no".into(), "yes".into()] } else { self.classes.clone() }
    }
}

/// Equality ignores `negative` and `weight`.
impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.label == other.label && self.positive == other.positive && self.classes == other.classes
    }
}
