//! Columns with a different text in every row. They are left out as identifiers, and become columns of the table only
//! when an expression reads them.

use std::borrow::Cow;
use std::sync::Arc;

use super::keywords::trim_cell;
use super::raw_column::RawColumn;
use super::{Column, Examples};
use crate::Result;
use crate::logic::{Attribute, Condition, Definition, Scale, Schema, Value};

/// The cells of a left-out column, indexed by source row.
#[derive(Debug, Clone)]
pub(super) struct FreeTextColumn {
    pub name: String,
    pub cells: Arc<RawColumn>,
}

impl Examples {
    pub(crate) fn count_free_text_columns(&self) -> usize {
        self.free_text.len()
    }

    pub(crate) fn get_free_text_name(&self, column: usize) -> &str {
        &self.free_text[column].name
    }

    /// The trimmed text of `example` in the free-text column at index `column`.
    pub(crate) fn get_free_text(&self, column: usize, example: usize) -> Cow<'_, str> {
        match self.free_text[column].cells.get(self.row_number(example) - 1) {
            Cow::Borrowed(text) => trim_cell(text).into(),
            owned => owned,
        }
    }

    /// The schema, with the free-text columns that `definitions` read.
    pub(crate) fn build_model_schema<'d>(
        &self,
        definitions: impl IntoIterator<Item = &'d Definition>,
    ) -> Schema {
        let inputs = Vec::from_iter(
            definitions.into_iter().flat_map(Definition::conditions).flat_map(Condition::list_inputs),
        );
        let mut schema = self.schema().clone();
        let used = self.free_text.iter().filter(|column| inputs.contains(&column.name.as_str()));
        let base_count = count_base_columns(&schema);
        schema
            .columns
            .splice(base_count..base_count, used.map(|column| self.build_free_text_attribute(column)));
        schema
    }

    /// The examples with the free-text columns that are named in `inputs` moved into the table.
    pub(super) fn with_free_text(&self, inputs: &[&str]) -> Result<Cow<'_, Self>> {
        let mut examples = Cow::Borrowed(self);
        for (index, column) in
            self.free_text.iter().enumerate().filter(|(_, column)| inputs.contains(&column.name.as_str()))
        {
            let (attribute, examples) = (self.build_free_text_attribute(column), examples.to_mut());
            let cells = Vec::from_iter(
                (0..self.row_count()).map(|row| Some(Value::Text(self.get_free_text(index, row).into()))),
            );
            let table = Arc::make_mut(&mut examples.table);
            let base_count = count_base_columns(&table.schema);
            table.columns.insert(base_count, Column::new(&attribute, &cells)?);
            table.schema.columns.insert(base_count, attribute);
            examples.free_text.retain(|other| other.name != column.name);
            examples.summary.ignored.retain(|name| *name != column.name);
            examples.summary.left_out.retain(|left_out| left_out.column != column.name);
        }
        Ok(examples)
    }

    fn build_free_text_attribute(&self, column: &FreeTextColumn) -> Attribute {
        let mut attribute = Attribute::new(&column.name, Scale::Text);
        // Every column of a schema has the same missing tokens.
        attribute.format.blank_words =
            self.schema().columns.first().map_or_default(|first| first.format.blank_words.clone());
        attribute
    }
}

fn count_base_columns(schema: &Schema) -> usize {
    schema.columns.iter().take_while(|attribute| !attribute.is_derived()).count()
}
