//! Labelled examples, the input of every learner.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::free_text::FreeTextColumn;
use super::raw_column::RawColumn;
use super::{Codes, Table};
use crate::bits::BitSet;
use crate::logic::{Schema, Target};

/// A column that was excluded automatically.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IgnoredColumn {
    /// The column's name.
    pub column: String,
    /// Why it was excluded, such as "a different value in every row".
    pub reason: crate::Message,
}

/// The size of a table of examples, with its target and excluded columns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// The label column and its positive value.
    #[serde(flatten)]
    pub target: Target,
    /// The number of labelled rows, whatever their weights.
    pub rows: usize,
    /// The number of positive examples.
    pub positives: usize,
    /// The number of rows with a missing label, which are not examples.
    pub unlabelled: usize,
    /// Every excluded column, whether by an option or automatically.
    pub ignored: Vec<String>,
    /// The columns that were excluded automatically, with the reasons.
    pub left_out: Vec<IgnoredColumn>,
}

/// The labelled rows of a table. They are indexed from 0; users see [`Self::row_number`].
#[derive(Debug, Clone)]
pub struct Examples {
    pub(super) table: Arc<Table>,
    /// The positive examples. It is empty unless the label has two classes.
    pub(super) labels: BitSet,
    /// The class of each example, if there are more than two classes.
    pub(super) class_indices: Option<Arc<Codes>>,
    pub(super) numeric_labels: Option<Arc<[f64]>>,
    pub(super) weights: Option<Arc<[f64]>>,
    /// The error of a method that needs two classes. It is built while the label's source lines are known.
    pub(super) two_class_error: Option<Arc<crate::Error>>,
    pub(super) summary: Summary,
    /// The source row of each example. `None` if the two indices are always equal.
    pub(super) source_rows: Option<Vec<u32>>,
    /// The identifier column, indexed by source row.
    pub(super) row_names: Option<Arc<RawColumn>>,
    /// The left-out columns in which text expressions can be found.
    pub(super) free_text: Vec<FreeTextColumn>,
    /// A warning that the inferred label column may be the wrong one.
    pub(super) label_warning: Option<crate::Message>,
    /// The feature columns that the caller did not request, which are not in `table`.
    pub(crate) skipped_columns: Vec<String>,
}

impl Examples {
    /// Labels the rows of `table`. `labels` is the set of positive rows, with one bit for each row.
    pub fn new(table: Table, labels: BitSet, target: Target) -> Self {
        assert_eq!(
            labels.universe_size(),
            table.row_count(),
            "`labels` must have one bit for each row of `table`"
        );
        let summary = Summary {
            target,
            rows: table.row_count(),
            positives: labels.count(),
            unlabelled: 0,
            ignored: Vec::new(),
            left_out: Vec::new(),
        };
        Self {
            table: table.into(),
            labels,
            class_indices: None,
            numeric_labels: None,
            weights: None,
            two_class_error: None,
            summary,
            source_rows: None,
            row_names: None,
            free_text: Vec::new(),
            label_warning: None,
            skipped_columns: Vec::new(),
        }
    }

    /// The feature columns.
    #[inline]
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The names and types of the feature columns.
    pub fn schema(&self) -> &Schema {
        self.table.schema()
    }

    /// The number of examples.
    pub fn row_count(&self) -> usize {
        self.table.row_count()
    }

    /// Fails if there are no examples, or if the label does not have two classes.
    pub(crate) fn require_rows(&self) -> crate::Result<()> {
        if self.row_count() == 0 {
            return Err(crate::Error::input("there is no labelled row to learn from"));
        }
        self.require_two_classes()
    }

    /// The set of positive examples. It is empty unless the label has two classes.
    pub fn labels(&self) -> &BitSet {
        &self.labels
    }

    /// The counts, the target and the excluded columns.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The 1-based number of `example` among the source's data rows, labelled or not.
    pub fn row_number(&self, example: usize) -> usize {
        1 + self.source_rows.as_ref().map_or(example, |rows| rows[example] as usize)
    }

    /// The value of `example` in the identifier column, if there is one.
    pub fn row_name(&self, example: usize) -> Option<String> {
        Some(self.row_names.as_ref()?.get(self.row_number(example) - 1).trim().to_owned())
    }

    /// The subset `examples`, in that order. Row numbers and row names are preserved.
    pub fn select(&self, examples: &[usize]) -> Self {
        let labels: BitSet = examples.iter().map(|&example| self.labels.contains(example)).collect();
        let select_numbers = |numbers: &[f64]| examples.iter().map(|&example| numbers[example]).collect();
        let select_classes = |indices: &Codes| {
            Codes::new(self.class_count(), examples.iter().map(|&example| indices.get(example))).into()
        };
        Self {
            table: self.table.select(examples).into(),
            class_indices: self.class_indices.as_deref().map(select_classes),
            numeric_labels: self.numeric_labels().map(select_numbers),
            weights: self.weights().map(select_numbers),
            two_class_error: self.two_class_error.clone(),
            summary: Summary { rows: examples.len(), positives: labels.count(), ..self.summary.clone() },
            labels,
            row_names: self.row_names.clone(),
            free_text: self.free_text.clone(),
            label_warning: None,
            skipped_columns: self.skipped_columns.clone(),
            source_rows: Some(examples.iter().map(|&example| self.row_number(example) as u32 - 1).collect()),
        }
    }
}
