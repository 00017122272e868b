//! Any mix of tables and saved spaces, brought to a common label and schema.

use super::concat::is_untyped;
use super::version_space::Space;
use crate::bits::BitSet;
use crate::logic::{Attribute, Language, Scale, Schema};
use crate::table::{Examples, RawTable, TableOptions};
use crate::{Error, Flag, Result, message};

/// A source of examples. `T` is [`Examples`], or a [`RawTable`] before type inference.
#[derive(Debug, Clone)]
#[allow(clippy::large_enum_variant, reason = "there are only a few inputs")]
pub enum SpaceInput<T = Examples> {
    /// The rows of a table.
    Table(T),
    /// A space that was built earlier.
    Saved(Space),
}

impl<T> SpaceInput<T> {
    fn as_saved(&self) -> Option<&Space> {
        match self {
            Self::Table(_) => None,
            Self::Saved(space) => Some(space),
        }
    }
}

impl SpaceInput {
    /// Encodes the tables with the schema of the first saved space. If there is none, it concatenates them
    /// and infers their types with `options`.
    pub fn encode_tables(inputs: Vec<SpaceInput<RawTable>>, options: &TableOptions) -> Result<Vec<Self>> {
        let Some(first_saved) = inputs.iter().find_map(SpaceInput::as_saved) else {
            let tables = inputs
                .into_iter()
                .filter_map(|input| if let SpaceInput::Table(table) = input { Some(table) } else { None });
            return Ok(vec![Self::Table(RawTable::concat(tables)?.examples(options)?)]);
        };
        first_saved.check_table_options(options)?;
        let schema = first_saved.infer_untyped_columns(&inputs, options)?;
        let target = first_saved.summary.target.clone();
        let identifiers = first_saved.summary.left_out.iter().map(|ignored| ignored.column.clone());
        let identifiers = Vec::from_iter(identifiers.filter(|name| !options.ignore.contains(name)));
        let encode_input = |input| match input {
            SpaceInput::<RawTable>::Table(table) => {
                identifiers.iter().try_for_each(|name| table.check_identifier_column(name))?;
                table.examples_with_schema(&schema, &target).map(Self::Table)
            }
            SpaceInput::Saved(space) => Ok(Self::Saved(space)),
        };
        inputs.into_iter().map(encode_input).collect()
    }
}

impl Space {
    /// The schema, in which each column that has only missing values takes its type from `inputs`.
    /// That is unnecessary after a positive example: its missing value rules out every condition on the values.
    fn infer_untyped_columns(
        &self,
        inputs: &[SpaceInput<RawTable>],
        options: &TableOptions,
    ) -> Result<Schema> {
        let (mut schema, target) = (self.schema().clone(), &self.summary.target);
        let columns = self.schema().columns.iter().zip(&self.table.columns);
        let mut untyped_names: Vec<String> = columns
            .filter(|(attribute, column)| self.summary.positives == 0 && is_untyped(attribute, column))
            .map(|(attribute, _)| attribute.name.clone())
            .collect();
        for input in inputs {
            if untyped_names.is_empty() {
                break;
            }
            let examples;
            let table = match input {
                SpaceInput::Saved(space) => &space.table,
                SpaceInput::Table(raw_table) => {
                    let is_irrelevant =
                        |name: &&String| !untyped_names.contains(name) && **name != target.label;
                    let options = TableOptions {
                        label: Some(target.label.clone()),
                        positive: Some(target.positive.clone()),
                        ignore: raw_table.names().iter().filter(is_irrelevant).cloned().collect(),
                        keep: untyped_names.clone(),
                        knowledge: Default::default(),
                        ..options.clone()
                    };
                    // The caller reports an invalid table, when it encodes it with the final schema.
                    let Ok(inferred) = raw_table.clone().examples(&options) else { continue };
                    examples = inferred;
                    examples.table()
                }
            };
            for (attribute, column) in table.schema.columns.iter().zip(&table.columns) {
                if let Some(name_index) = untyped_names
                    .iter()
                    .position(|name| *name == attribute.name && column.distinct_count() > 0)
                {
                    let column_index = schema.find_column(&untyped_names.swap_remove(name_index))?;
                    let untyped = &mut schema.columns[column_index];
                    let format = untyped.format.merge(&attribute.format).unwrap_or_default();
                    *untyped = Attribute {
                        format,
                        has_blanks: untyped.has_blanks,
                        kinds: untyped.kinds.clone(),
                        ..attribute.clone()
                    };
                }
            }
        }
        Ok(schema)
    }

    /// Fails if `options` contradict the label, columns, types or knowledge that this space was built with.
    fn check_table_options(&self, options: &TableOptions) -> Result<()> {
        let (target, schema) = (&self.summary.target, self.schema());
        let is_different = |requested: &Option<String>, saved: &str| {
            requested
                .as_ref()
                .is_some_and(|requested| requested.trim().to_lowercase() != saved.to_lowercase())
        };
        let has_column_where = |names: &[String], predicate: fn(&Attribute) -> bool| {
            names.iter().any(|name| schema.attribute(name).is_ok_and(predicate))
        };
        let source_columns = schema.columns.iter().filter(|column| column.defined_as.is_none());
        let declared_columns = source_columns
            .map(|column| options.knowledge.apply_declaration(column.clone()))
            .collect::<Result<_>>()?;
        let unused_names = [&self.summary.ignored[..], std::slice::from_ref(&target.label)].concat();
        let requested_schema = options.knowledge.build_schema(declared_columns, &unused_names)?;
        let mismatches = [
            ("label", is_different(&options.label, &target.label)),
            ("positive", is_different(&options.positive, &target.positive)),
            ("ignore", has_column_where(&options.ignore, |_| true)),
            ("use", options.keep.iter().any(|name| self.summary.ignored.contains(name))),
            ("nominal", has_column_where(&options.nominal, Attribute::is_ordered)),
            ("numeric", has_column_where(&options.numeric, |column| column.scale != Scale::Number)),
            ("versions", has_column_where(&options.versions, |column| column.scale != Scale::Version)),
            (
                "knowledge",
                !schema.columns.starts_with(&requested_schema.columns)
                    || !requested_schema.impossible.is_false()
                        && requested_schema.impossible != schema.impossible,
            ),
        ];
        let mismatch = mismatches.into_iter().find(|&(_, is_mismatch)| is_mismatch);
        mismatch.map_or(Ok(()), |(flag_name, _)| Err(build_mismatch_error(flag_name)))
    }
}

fn build_mismatch_error(flag_name: &'static str) -> Error {
    Error::input(message![Flag::new(flag_name), " differs from what the saved space was built with"])
        .hint(message!["leave out ", Flag::new(flag_name), ", or build the space again from its table"])
}

/// Converts each table in `inputs` with `build_space`, and folds all spaces in order with `append_space`.
pub(super) fn combine_inputs(
    inputs: &[SpaceInput],
    language: &Language,
    build_space: impl Fn(&Examples, &Language) -> Result<Space>,
    append_space: impl Fn(&Space, &Space) -> Result<Space>,
) -> Result<Space> {
    let saved_operators = inputs.iter().find_map(SpaceInput::as_saved).map(|space| space.operators);
    if saved_operators.is_some() && language.kinds.is_some_and(|operators| Some(operators) != saved_operators)
    {
        return Err(build_mismatch_error("conditions"));
    }
    let language = Language { kinds: saved_operators.or(language.kinds), ..*language };
    let mut spaces = inputs.iter().map(|input| match input {
        SpaceInput::Table(examples) => build_space(examples, &language),
        SpaceInput::Saved(space) => Ok(space.clone()),
    });
    let first = spaces.next().ok_or_else(|| Error::input("a space needs a table or a saved space"))??;
    spaces.try_fold(first, |earlier, later| append_space(&earlier, &later?))
}

/// Among the concatenated rows of `inputs`, those that come from a table and not from a saved space.
pub(super) fn find_table_rows(inputs: &[SpaceInput]) -> BitSet {
    let is_table_row = inputs.iter().flat_map(|input| match input {
        SpaceInput::Table(examples) => std::iter::repeat_n(true, examples.row_count()),
        SpaceInput::Saved(space) => std::iter::repeat_n(false, space.table.rows),
    });
    is_table_row.collect()
}
