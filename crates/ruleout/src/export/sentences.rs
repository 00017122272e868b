//! Export of a table as ground sentences, one group for each row.

use std::fmt::{self, Display, Formatter};
use std::rc::Rc;

use foldhash::HashSet;

use super::lower::lower_value;
use super::lowered::Constant;
use super::symbols::{SymbolTable, format_label_comment};
use super::{Format, prolog, tptp};
use crate::logic::prolog::{EXAMPLE_PREDICATE, is_reserved};
use crate::logic::{Attribute, QuotedName, Scale, Target, Value, parse_boolean};
use crate::table::{Examples, Table};
use crate::{Error, Result};

/// The formatted values of a column are cached if it has at most this many.
const MAX_CACHED_VALUES: usize = 1 << 16;

/// Sentences that are formatted lazily on display, so that a large table needs no extra memory.
pub struct Sentences<'a> {
    table: &'a Table,
    target: &'a Target,
    /// The source of labels and row names, if any.
    examples: Option<&'a Examples>,
    /// Whether the row names are non-empty and unique, and so usable as constants.
    has_unique_names: bool,
    write: fn(&Self, &mut Formatter<'_>) -> fmt::Result,
}

impl<'a> Sentences<'a> {
    pub(super) fn new(
        table: &'a Table,
        target: &'a Target,
        examples: Option<&'a Examples>,
        format: Format,
    ) -> Result<Self> {
        let write = match format {
            Format::Prolog => Self::write_prolog,
            Format::Tptp => Self::write_tptp,
            Format::Logic => Self::write_logic,
            Format::Sql | Format::Pandas | Format::Polars | Format::Latex | Format::Text => {
                return Err(Error::input("a table can be exported only as prolog, tptp or logic")
                    .hint("to export its rule, make a model first: ruleout learn TABLE --save MODEL"));
            }
        };
        let mut seen = HashSet::default();
        let mut is_unique = |name: Option<String>| {
            name.is_some_and(|name| !name.is_empty() && seen.insert(name.to_lowercase()))
        };
        let has_unique_names = examples
            .is_some_and(|examples| (0..table.row_count()).all(|row| is_unique(examples.row_name(row))));
        Ok(Self { table, target, examples, has_unique_names, write })
    }

    fn get_row_name(&self, row: usize) -> String {
        let identifier =
            self.examples.filter(|_| self.has_unique_names).and_then(|examples| examples.row_name(row));
        identifier.unwrap_or_else(|| {
            format!("X{}", self.examples.map_or(row + 1, |examples| examples.row_number(row)))
        })
    }

    fn get_label(&self, row: usize) -> Option<bool> {
        self.examples.map(|examples| examples.labels().contains(row))
    }

    /// The columns that are not derived. An exported model defines the derived ones.
    fn list_input_columns(&self) -> impl Iterator<Item = (usize, &'a Attribute)> {
        self.table.schema().columns.iter().enumerate().filter(|(_, attribute)| !attribute.is_derived())
    }

    /// For each input column, its index and a function from a row index to the formatted value.
    fn build_cell_formatters<T: Clone, F: Fn(&Attribute, Value) -> Option<T> + Copy>(
        &self,
        format_value: F,
    ) -> Vec<(usize, impl Fn(usize) -> Option<T>)> {
        let build_formatter = |(index, attribute): (usize, &'a Attribute)| {
            let column = &self.table.columns()[index];
            let cached_values = column.values().take(if column.distinct_count() <= MAX_CACHED_VALUES {
                MAX_CACHED_VALUES
            } else {
                0
            });
            let cache: Vec<Option<T>> = std::iter::once(None)
                .chain(cached_values.map(|value| format_value(attribute, value)))
                .collect();
            let format_cell = move |row| match cache.get(column.codes.get(row) as usize) {
                Some(fragments) => fragments.clone(),
                None => format_value(attribute, column.cell(row)?),
            };
            (index, format_cell)
        };
        self.list_input_columns().map(build_formatter).collect()
    }

    fn write_logic(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let build_literal = |is_true: bool, name: &str, value: Option<Value>| {
            let value = value.map_or_else(String::new, |value| format!(",{value}"));
            Rc::new((format!("{}{}(", if is_true { "" } else { "¬" }, QuotedName(name)), value + ")"))
        };
        let columns = self.build_cell_formatters(|attribute, value| {
            Some(match &attribute.scale {
                Scale::YesNo { yes, .. } if parse_boolean(&value.text()).is_some() => {
                    build_literal(parse_boolean(yes) == parse_boolean(&value.text()), &attribute.name, None)
                }
                _ => build_literal(true, &attribute.name, Some(value)),
            })
        });
        let positive = (parse_boolean(&self.target.positive) != Some(true))
            .then(|| self.target.positive.as_str().into());
        let labels =
            [false, true].map(|is_true| build_literal(is_true, &self.target.label, positive.clone()));
        for row in 0..self.table.row_count() {
            let example = Value::Text(self.get_row_name(row)).to_string();
            let classification = self.get_label(row).map(|is_true| labels[usize::from(is_true)].clone());
            for (index, fragments) in columns
                .iter()
                .filter_map(|(_, format_cell)| format_cell(row))
                .chain(classification)
                .enumerate()
            {
                [if index == 0 { "" } else { " ∧ " }, &fragments.0, &example, &fragments.1]
                    .iter()
                    .try_for_each(|text| formatter.write_str(text))?;
            }
            writeln!(formatter)?;
        }
        Ok(())
    }

    fn write_prolog(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let symbols = SymbolTable::new(self.table.schema(), self.target, is_reserved);
        let names: Vec<String> = symbols.columns.iter().map(|symbol| prolog::format_atom(symbol)).collect();
        let label = prolog::format_atom(&symbols.label);
        let mut predicates = vec![format!("{EXAMPLE_PREDICATE}/1")];
        predicates.extend(self.list_input_columns().map(|(column, _)| format!("{}/2", names[column])));
        predicates.extend(self.examples.map(|_| format!("{label}/1")));
        write!(formatter, "{}\n{}", prolog::ENCODING_DIRECTIVE, prolog::format_declarations(&predicates))?;
        self.examples
            .iter()
            .try_for_each(|_| formatter.write_str(&format_label_comment(&label, self.target)))?;
        let columns = self.build_cell_formatters(|attribute, value| {
            Some(Rc::new(prolog::format_constant(&lower_value(attribute, &value).ok()?)))
        });
        for row in 0..self.table.row_count() {
            let example = prolog::format_constant(&Constant::Text(self.get_row_name(row).to_lowercase()));
            writeln!(formatter, "\n{EXAMPLE_PREDICATE}({example}).")?;
            for (name, value) in
                columns.iter().filter_map(|(column, format_cell)| Some((&names[*column], format_cell(row)?)))
            {
                writeln!(formatter, "{name}({example}, {value}).")?;
            }
            if self.get_label(row) == Some(true) {
                writeln!(formatter, "{label}({example}).")?;
            }
        }
        Ok(())
    }

    fn write_tptp(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let symbols = SymbolTable::new(self.table.schema(), self.target, tptp::is_reserved);
        let names: Vec<String> = symbols.columns.iter().map(|symbol| tptp::format_atom(symbol)).collect();
        let label = tptp::format_atom(&symbols.label);
        let get_stem = |symbol: &String| symbol.trim_end_matches('_').to_owned();
        let used_stems: HashSet<String> =
            symbols.columns.iter().chain([&symbols.label]).map(get_stem).collect();
        self.examples
            .iter()
            .try_for_each(|_| formatter.write_str(&format_label_comment(&label, self.target)))?;
        let columns = self.build_cell_formatters(|attribute, value| {
            let constant = lower_value(attribute, &value).ok()?;
            let key =
                tptp::format_sort_key_fact(&constant).map_or_else(String::new, |fact| format!(" & {fact}"));
            Some(Rc::new(tptp::format_object(&constant) + &key))
        });
        for row in 0..self.table.row_count() {
            // A symbol has one arity, so a row cannot share its name with a column.
            let name = self.get_row_name(row).to_lowercase();
            let name = if used_stems.contains(&get_stem(&name)) || tptp::is_reserved(&name) {
                format!("row {name}")
            } else {
                name
            };
            let (example, format_axiom_name) =
                (tptp::format_atom(&name), |kind| tptp::format_atom(&format!("{kind}_{name}")));
            write!(
                formatter,
                "fof({}, axiom, {}",
                format_axiom_name("description"),
                if columns.is_empty() { "$true" } else { "" }
            )?;
            for (index, (column, format_cell)) in columns.iter().enumerate() {
                let (separator, value) = (if index == 0 { "" } else { " & " }, format_cell(row));
                write!(
                    formatter,
                    "{separator}{}({example}) = {}",
                    names[*column],
                    value.as_deref().map_or(tptp::MISSING_OBJECT, |value| value)
                )?;
            }
            writeln!(formatter, ").")?;
            if let Some(is_true) = self.get_label(row) {
                writeln!(
                    formatter,
                    "fof({}, axiom, {}{label}({example})).",
                    format_axiom_name("classification"),
                    if is_true { "" } else { "~" }
                )?;
            }
        }
        Ok(())
    }
}

impl Display for Sentences<'_> {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        (self.write)(self, formatter)
    }
}
