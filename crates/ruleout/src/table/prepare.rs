//! From a raw table to examples: chooses the label, drops the unlabelled rows, then encodes the features.

use std::sync::Arc;

use super::free_text::FreeTextColumn;
use super::label::{LabelColumn, LabelledRows, choose_label_column};
use super::warnings::find_near_duplicate_warnings;
use super::{Examples, IgnoredColumn, ORDERED_MISSING_TOKENS, RawTable, Table, TableOptions};
use crate::logic::{LabelKind, QuotedName, Schema, Target};
use crate::{Error, Flag, Message, Result, message};

/// The result of [`RawTable::infer_schema`].
#[derive(Debug, Clone, Default)]
pub struct InferredSchema {
    /// The feature columns, then the defined terms.
    pub schema: Schema,
    /// Every excluded column but the label, whether or not the options exclude it.
    pub ignored: Vec<String>,
    /// The columns that were excluded as row identifiers.
    pub identifier_columns: Vec<IgnoredColumn>,
    /// Warnings about near-duplicate values.
    pub warnings: Vec<Message>,
}

impl RawTable {
    /// The labelled rows. The label, types and identifier columns are inferred unless `options` sets them.
    pub fn examples(self, options: &TableOptions) -> Result<Examples> {
        self.examples_for_columns(options, |_| true)
    }

    /// As [`Self::examples`], with the same summary, but encodes only the columns whose name `is_requested`.
    pub(crate) fn examples_for_columns(
        mut self,
        options: &TableOptions,
        is_requested: impl Fn(&str) -> bool,
    ) -> Result<Examples> {
        let mut settings = self.resolve_column_settings(options)?;
        if !options.knowledge.has_formulas() {
            for (settings, name) in settings.iter_mut().zip(&self.names) {
                settings.is_skippable = !is_requested(name);
            }
        }
        let weight_index = options.weight.as_ref().map(|name| self.resolve_column(name)).transpose()?;
        weight_index.into_iter().for_each(|index| settings[index].is_ignored = true);
        let formula_label =
            match (&options.label_formula, options.label.as_ref().or(options.positive.as_ref())) {
                (None, _) => None,
                (Some(formula), None) => Some(self.append_formula_label(formula, &settings)?),
                (Some(_), Some(_)) => {
                    let [formula, label, positive] = ["label-formula", "label", "positive"].map(Flag::new);
                    return Err(Error::input(message![formula, " replaces ", label, " and ", positive])
                        .hint("give only one of them"));
                }
            };
        settings.resize_with(self.names.len(), Default::default);
        formula_label
            .iter()
            .flat_map(|label| &label.input_indices)
            .for_each(|&index| settings[index].is_ignored = true);
        let kept_names = Vec::from_iter(
            (self.names.iter().zip(&settings))
                .filter(|(_, settings)| settings.is_kept)
                .map(|(name, _)| name.clone()),
        );
        let ignored_indices: Vec<usize> =
            (0..settings.len()).filter(|&index| settings[index].is_ignored).collect();
        let label_index = match (&formula_label, &options.label) {
            (Some(label), _) => label.index,
            (None, Some(name)) => self.resolve_column(name)?,
            (None, None) => {
                choose_label_column(&self, &ignored_indices).map_err(|error| self.add_source_name(error))?
            }
        };
        if weight_index == Some(label_index) {
            let name = QuotedName(&self.names[label_index]);
            return Err(Error::input(format!("column {name} cannot be both the label and the weight")));
        }
        settings[label_index].is_ignored = true;
        self.exclude_non_data_rows(label_index)?;

        let positive = options.positive.as_deref();
        let lists_label = |names: &[String]| {
            names.iter().any(|name| self.resolve_column(name).is_ok_and(|index| index == label_index))
        };
        let stated_kind = (lists_label(&options.nominal).then_some(LabelKind::Multiclass))
            .or(lists_label(&options.numeric).then_some(LabelKind::Numeric));
        let known_classes = match stated_kind {
            Some(LabelKind::Multiclass) => ORDERED_MISSING_TOKENS,
            _ => positive.as_slice(),
        };
        let label_column = LabelColumn::new(self.view_column(label_index), known_classes)?
            .with_weight_column(weight_index)?;
        let target = Target {
            is_formula: formula_label.is_some(),
            weight: weight_index.map(|index| self.names[index].clone()),
            ..label_column.choose_target(positive, stated_kind)?
        };
        let labelled_rows = label_column.classify_rows(&target)?;
        let two_class_error =
            (target.kind() != LabelKind::Binary).then(|| label_column.find_multiclass_error());
        let is_label_inferred = options.label.is_none() && options.positive.is_none();
        let label_warning = label_column.build_constant_label_warning().filter(|_| is_label_inferred);
        if labelled_rows.unlabelled_count == self.row_count() && self.row_count() > 0 {
            let error =
                Error::input(format!("the label column {} is blank in every row", QuotedName(&target.label)));
            return Err(self
                .add_source_name(error.hint(message!["name the yes/no column with ", Flag::new("label")])));
        }

        if labelled_rows.weights.as_ref().is_some_and(Vec::is_empty) && self.row_count() > 0 {
            return Err(self.add_source_name(Error::input("the weight of every labelled row is zero")));
        }

        self.notation.example_classes = Some(labelled_rows.list_classes());
        let features =
            self.encode_features(settings, labelled_rows.source_rows.as_deref(), &options.knowledge, None)?;
        let used_indices =
            [&features.used_indices[..], &features.skipped_indices, &[label_index], weight_index.as_slice()]
                .concat();
        let mut examples = self.build_examples(features.table, labelled_rows, target, &used_indices)?;
        examples.summary.left_out = features.identifier_columns;
        examples.label_warning =
            label_warning.or(formula_label.and_then(|label| label.warnings.into_iter().next()));
        examples.two_class_error = two_class_error.flatten().map(Arc::new);
        examples.skipped_columns =
            features.skipped_indices.iter().map(|&index| self.names[index].clone()).collect();
        for (column, cells) in
            examples.summary.left_out.iter().zip(features.identifier_cells.into_iter().map(Arc::new))
        {
            examples.row_names.get_or_insert_with(|| cells.clone());
            examples.free_text.push(FreeTextColumn { name: column.column.clone(), cells });
        }
        if weight_index.is_none()
            && examples.skipped_columns.is_empty()
            && examples.label_kind() != LabelKind::Numeric
        {
            examples.require_no_count_column(&kept_names).map_err(|error| self.add_source_name(error))?;
        }
        Ok(examples)
    }

    /// Infers the role and type of each column from all rows, with no need for a label.
    ///
    /// The column `options.label` is excluded if the table has it. The knowledge may refer to it either way.
    pub fn infer_schema(mut self, options: &TableOptions) -> Result<InferredSchema> {
        let mut settings = self.resolve_column_settings(options)?;
        let label = options.label.as_ref();
        let label_index = label.and_then(|label| Some(self.find_columns([label]).ok()?[0]));
        if let Some(index) = label_index {
            settings[index].is_ignored = true;
        }
        let absent_label = label.filter(|_| label_index.is_none());
        let mut features = self.encode_features(settings, None, &options.knowledge, absent_label)?;
        features.used_indices.extend(label_index);
        Ok(InferredSchema {
            warnings: find_near_duplicate_warnings(&features.table).collect(),
            schema: features.table.schema,
            ignored: self.list_other_columns(&features.used_indices),
            identifier_columns: features.identifier_columns,
        })
    }

    /// Labels the rows of `table`, and fails if one is declared impossible. `used_indices` includes the label.
    pub(super) fn build_examples(
        &self,
        table: Table,
        labelled_rows: LabelledRows,
        target: Target,
        used_indices: &[usize],
    ) -> Result<Examples> {
        let mut examples =
            Examples::new(table, labelled_rows.positives, target).with_weights(labelled_rows.weights);
        examples.class_indices = labelled_rows.class_indices.map(Arc::new);
        examples.numeric_labels = labelled_rows.numeric_labels.map(Arc::from);
        examples.summary.unlabelled = labelled_rows.unlabelled_count;
        examples.summary.ignored = self.list_other_columns(used_indices);
        examples.source_rows = labelled_rows.source_rows;
        for rule in &examples.schema().impossible.rules {
            if let Some(example) = examples.table().evaluate_rule(rule)?.iter().next() {
                let row_number = examples.row_number(example);
                return Err(Error::input(format!(
                    "row {row_number} has {rule}, which is declared impossible"
                ))
                .at(self.source_map.locate_row(row_number - 1))
                .hint("correct the row, or `impossible` in the knowledge file"));
            }
        }
        Ok(examples)
    }
}
