//! Computes a label column from a formula over other columns.

use super::features::ColumnSettings;
use super::raw_column::RawColumn;
use super::{Examples, Knowledge, RawTable};
use crate::bits::BitSet;
use crate::logic::{Condition, Target, formula};
use crate::{Error, Message, Result};

/// The label column that [`RawTable::append_formula_label`] added.
pub(super) struct FormulaLabel {
    pub index: usize,
    /// The indices of the columns that the formula reads.
    pub input_indices: Vec<usize>,
    /// Valid constructs that are probably mistakes, such as a value that no row has.
    pub warnings: Vec<Message>,
}

impl RawTable {
    /// Appends a column called `text` that is yes where the formula `text` holds, and no elsewhere.
    ///
    /// `settings` has the stated type of each existing column.
    pub(super) fn append_formula_label(
        &mut self,
        text: &str,
        settings: &[ColumnSettings],
    ) -> Result<FormulaLabel> {
        let referenced_indices = self.find_columns(formula::find_referenced_names(text, &self.names))?;
        let mut settings = settings.to_vec();
        for (index, settings) in settings.iter_mut().enumerate() {
            settings.force_role(referenced_indices.contains(&index));
        }
        // Encoding consumes the columns, so it gets copies of those that it reads.
        let copy_column = |(column, settings): (&RawColumn, &ColumnSettings)| {
            if settings.is_ignored { RawColumn::from_cell("") } else { column.clone() }
        };
        let copies = self.columns.iter().zip(&settings).map(copy_column).collect();
        let columns = std::mem::replace(&mut self.columns, copies);
        let features = self.encode_features(settings, None, &Knowledge::default(), None);
        self.columns = columns;
        let features = features?;

        let mut inputs =
            Examples::new(features.table, BitSet::empty(self.row_count), Target::new(text, "yes"));
        inputs.skipped_columns = self.list_other_columns(&features.used_indices);
        let add_location = |error: Error| error.at("the label formula");
        let parsed = formula::parse(text, inputs.schema(), Some(&inputs)).map_err(add_location)?;
        let positives = inputs.table().evaluate_definition(&parsed.definition).map_err(add_location)?;

        let input_names =
            Vec::from_iter(parsed.definition.conditions().flat_map(Condition::list_inputs).map(String::from));
        let input_indices = self.find_columns(&input_names)?;

        let cells = (0..self.row_count).map(|row| if positives.contains(row) { "yes" } else { "no" });
        self.columns.push(RawColumn::from_cells(cells));
        self.names.push(text.trim().to_owned());
        self.is_unnamed.push(false);
        self.declared_attributes.push(None);
        Ok(FormulaLabel { index: self.names.len() - 1, input_indices, warnings: parsed.warnings })
    }
}
