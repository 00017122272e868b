//! Applying a model to new rows.

use std::collections::HashSet;

use super::{Content, Model, Predictions, RuleOutputs};
use crate::Result;
use crate::bits::BitSet;
use crate::logic::{Attribute, Condition, Definition, Expression, Schema};
use crate::search::Budget;
use crate::space::{Answer, Space};
use crate::table::RawTable;

impl Model {
    /// Predicts every row, including rows whose cells are all empty.
    ///
    /// Columns are matched by name, and only those that the model reads must be present. A rival that reads an
    /// absent column is skipped. A value that cannot be parsed is an error, even if only a rival reads it.
    pub fn predict(&self, rows: &RawTable, budget: &Budget) -> Result<Predictions> {
        let rows = &rows.with_empty_rows();
        match &self.content {
            Content::Definition { rivals, .. } => self.predict_with_rules(rivals, rows),
            Content::Scorecard(scorecard) => self.predict_with_scorecard(scorecard, rows),
            Content::Space(space) => self.predict_with_space(space, rows, budget),
        }
    }

    fn predict_with_space(&self, space: &Space, rows: &RawTable, budget: &Budget) -> Result<Predictions> {
        let used_columns = BitSet::from_indices(self.schema.columns.len(), space.find_used_columns());
        let table = rows.apply_schema(&select_with_dependencies(&self.schema, used_columns))?;
        let votes = space.count_votes(&table, budget)?;
        Ok(Predictions {
            predictions: votes.answers,
            votes: Some(votes.shares),
            stopped: votes.stopped,
            warnings: table.find_unseen_value_warnings(),
            ..Predictions::default()
        })
    }

    fn predict_with_rules(&self, rivals: &[Definition], rows: &RawTable) -> Result<Predictions> {
        // The prediction does not depend on the rivals, so one is skipped if the table lacks a column that it reads.
        let column_names: HashSet<String> = rows.names().iter().map(|name| name.to_lowercase()).collect();
        let is_available = |column: &Attribute| {
            column.defined_as.is_some() || column_names.contains(&column.name.to_lowercase())
        };
        let is_evaluable =
            |rival: &&Definition| project_schema(&self.schema, [*rival]).columns.iter().all(is_available);
        let rivals: Vec<&Definition> = rivals.iter().filter(is_evaluable).collect();
        let rules = self.list_rules();
        let table =
            rows.apply_schema(&project_schema(&self.schema, rivals.iter().copied().chain([&rules])))?;

        let row_count = table.row_count();
        let outputs = self.rule_list().map(RuleOutputs::new);
        let predicts_yes = |index: usize| {
            outputs.as_ref().map_or(index < rules.rules.len(), |outputs| outputs.predictions[index] == 1)
        };
        let (mut uncovered, mut positives) = (BitSet::full(row_count), BitSet::empty(row_count));
        let mut fired = vec![None; row_count];
        for (index, rows) in table.evaluate_each_rule(&rules.rules).enumerate() {
            let first_covered = &rows? & &uncovered;
            first_covered.iter().for_each(|row| fired[row] = Some(index as u32));
            uncovered -= &first_covered;
            if predicts_yes(index) {
                positives |= &first_covered;
            }
        }
        if predicts_yes(rules.rules.len()) {
            positives |= &uncovered;
        }
        let mut disagreements = BitSet::empty(row_count);
        for rival in &rivals {
            disagreements |= &(&table.evaluate_definition(rival)? ^ &positives);
        }
        let answered_rows = if self.target.classes.is_empty() { 0..row_count } else { 0..0 };
        Ok(Predictions {
            predictions: answered_rows
                .map(|row| if positives.contains(row) { Answer::Yes } else { Answer::No })
                .collect(),
            rules: Some(rules.rules.iter().map(ToString::to_string).collect()),
            fired: Some(fired),
            rivals_disagree: (!rivals.is_empty())
                .then(|| (0..row_count).map(|row| disagreements.contains(row)).collect()),
            outputs,
            warnings: table.find_unseen_value_warnings(),
            ..Predictions::default()
        })
    }
}

/// The part of the schema that the definitions use, directly or through defined terms.
pub(super) fn project_schema<'a>(
    schema: &'a Schema,
    definitions: impl IntoIterator<Item = &'a Definition>,
) -> Schema {
    let used_columns = definitions.into_iter().flat_map(|definition| list_used_columns(schema, definition));
    select_with_dependencies(schema, BitSet::from_indices(schema.columns.len(), used_columns))
}

fn list_used_columns(schema: &Schema, definition: &Definition) -> impl Iterator<Item = usize> {
    definition.conditions().flat_map(Condition::list_inputs).filter_map(|name| schema.find_column(name).ok())
}

/// The schema of the columns in `used_columns`, and of the inputs of the derived columns among them.
fn select_with_dependencies(schema: &Schema, mut used_columns: BitSet) -> Schema {
    for (index, column) in schema.columns.iter().enumerate().rev() {
        if used_columns.contains(index) {
            column
                .defined_as
                .iter()
                .flat_map(Expression::list_inputs)
                .filter_map(|name| schema.find_column(name).ok())
                .for_each(|input_index| used_columns.insert(input_index));
        }
    }
    Schema {
        columns: used_columns.iter().map(|index| schema.columns[index].clone()).collect(),
        ..Schema::default()
    }
}
