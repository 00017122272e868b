//! Type inference and choice of the positive class, for callers that have no labelled table.

use super::RawTable;
use super::infer::{InferredType, build_attribute, infer_type};
use super::label::{LabelColumn, LabelledRows};
use crate::Result;
use crate::logic::{Attribute, LabelKind, Target};

/// Infers the attribute of a column called `name` from its `values`, as for a column of a CSV file.
///
/// ```
/// use ruleout::logic::Scale;
///
/// assert_eq!(ruleout::table::infer_attribute("weight", &["5 kg", "?", "12 kg"])?.scale, Scale::Number);
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn infer_attribute(name: &str, values: &[impl AsRef<str>]) -> Result<Attribute> {
    let table = RawTable::from_column(name, values.iter());
    let column = table.view_column(0);
    let InferredType { scale, values } = infer_type(column)?;
    let mut attribute = build_attribute(column, scale, &values);
    let value_count = if attribute.scale != crate::logic::Scale::Text {
        column.iter_ordered_texts().count()
    } else {
        column.iter_texts().count()
    };
    attribute.has_blanks = value_count < column.entry_count();
    Ok(attribute)
}

/// The result of [`choose_target`].
#[derive(Debug, Clone, PartialEq)]
pub struct TargetChoice {
    /// The label with its positive and negative values.
    pub target: Target,
    /// For each entry of `value_counts`, whether it is positive. `None` for a missing value.
    pub is_positive: Vec<Option<bool>>,
}

/// Chooses the positive value of the column `label`, as [`RawTable::examples`] does.
///
/// `value_counts` pairs each value with its row count, and may list a value several times.
/// `positive` is the user's choice, if there is one.
///
/// ```
/// let choice = ruleout::table::choose_target("animal", &[("cat", 90), ("", 3), ("dog", 7)], None)?;
/// assert_eq!(choice.target.positive, "dog");
/// assert_eq!(choice.is_positive, [Some(false), None, Some(true)]);
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn choose_target(
    label: &str,
    value_counts: &[(impl AsRef<str>, usize)],
    positive: Option<&str>,
) -> Result<TargetChoice> {
    let value_counts = Vec::from_iter(value_counts.iter().map(|(value, count)| (value, *count as f64)));
    let (target, class_indices) = classify_values(label, &value_counts, positive, LabelKind::Binary)?;
    Ok(TargetChoice {
        target,
        is_positive: class_indices.into_iter().map(|class| Some(class? == 1)).collect(),
    })
}

impl Target {
    /// As [`choose_target`], but with weights, and with one class for each value if there are more than two.
    ///
    /// Returns the class index of each entry of `value_counts`, or `None` for a missing value.
    pub fn from_value_counts(
        label: &str,
        value_counts: &[(impl AsRef<str>, f64)],
    ) -> Result<(Self, Vec<Option<usize>>)> {
        classify_values(label, value_counts, None, LabelKind::Multiclass)
    }
}

fn classify_values(
    label: &str,
    value_counts: &[(impl AsRef<str>, f64)],
    positive: Option<&str>,
    kind: LabelKind,
) -> Result<(Target, Vec<Option<usize>>)> {
    let table = RawTable::from_column(label, value_counts.iter().map(|(value, _)| value));
    let row_counts = value_counts.iter().map(|&(_, count)| count).collect();
    let column = LabelColumn::new(table.view_column(0), positive.as_slice())?.with_cell_weights(row_counts);
    let target = column.choose_target(positive, Some(LabelKind::Multiclass))?;
    if let Some(error) =
        column.find_multiclass_error().filter(|_| kind == LabelKind::Binary && target.kind() != kind)
    {
        return Err(error);
    }
    // A value with a count of 0 still has a class.
    let unweighted = column.with_cell_weights(vec![1.0; value_counts.len()]);
    let LabelledRows { source_rows, positives, class_indices: codes, .. } =
        unweighted.classify_rows(&target)?;
    let mut class_indices = vec![None; table.row_count()];
    for example in 0..positives.universe_size() {
        let row = source_rows.as_ref().map_or(example, |rows| rows[example] as usize);
        let class = codes.as_ref().map_or(positives.contains(example).into(), |codes| codes.get(example));
        class_indices[row] = Some(class as usize);
    }
    Ok((target, class_indices))
}
