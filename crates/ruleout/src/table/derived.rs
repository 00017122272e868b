//! Materialises expressions as derived columns. Each is evaluated once for each distinct operand value.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::rank::rank_keys;
use super::{Codes, Column, Examples, Levels, MISSING_CODE, Table, with_codes};
use crate::logic::value_set::ValueSet;
use crate::logic::{
    Attribute, Condition, Definition, Expression, OperandType, Predicate, Scale, Value, ValueKey, fold_text,
    subtract_keys,
};
use crate::{Error, Result};

impl Examples {
    /// The examples with a derived column for each expression that `definitions` use, and with the free-text
    /// columns that those read.
    pub fn with_expressions<'d>(
        &self,
        definitions: impl IntoIterator<Item = &'d Definition>,
    ) -> Result<Cow<'_, Self>> {
        let definitions = Vec::from_iter(definitions);
        let conditions = definitions.iter().flat_map(|definition| definition.conditions());
        let mut examples =
            self.with_free_text(&Vec::from_iter(conditions.flat_map(Condition::list_inputs)))?;
        if let Cow::Owned(table) = examples.table.with_expressions(definitions)? {
            examples.to_mut().table = table.into();
        }
        Ok(examples)
    }

    /// The examples with a derived column for each of `expressions` that has none yet.
    pub fn with_derived_columns(&self, expressions: Vec<Expression>) -> Result<Cow<'_, Self>> {
        let mut examples =
            self.with_free_text(&Vec::from_iter(expressions.iter().flat_map(Expression::list_inputs)))?;
        for expression in expressions {
            if examples.schema().columns.iter().all(|column| column.defined_as.as_ref() != Some(&expression))
            {
                let attribute = examples.schema().build_inline_attribute(expression)?;
                Arc::make_mut(&mut examples.to_mut().table).add_derived_column(attribute)?;
            }
        }
        Ok(examples)
    }
}

impl Table {
    /// The table with a derived column for each expression that `definitions` use; see
    /// [`Schema::with_expressions`](crate::logic::Schema::with_expressions).
    pub fn with_expressions<'d>(
        &self,
        definitions: impl IntoIterator<Item = &'d Definition>,
    ) -> Result<Cow<'_, Self>> {
        let mut table = Cow::Borrowed(self);
        for attribute in &self.schema.with_expressions(definitions)?.columns[self.columns.len()..] {
            table.to_mut().add_derived_column(attribute.clone())?;
        }
        Ok(table)
    }

    pub(crate) fn add_derived_column(&mut self, mut attribute: Attribute) -> Result<()> {
        let column = self.evaluate_expression(&attribute)?;
        attribute.has_blanks |= with_codes!(&column.codes, |codes| codes.contains(&(MISSING_CODE as _)));
        self.columns.push(column);
        self.schema.columns.push(attribute);
        Ok(())
    }

    /// Materialises the derived column `attribute`. Each row agrees with [`Expression::evaluate`].
    pub(crate) fn evaluate_expression(&self, attribute: &Attribute) -> Result<Column> {
        let Some(expression) = &attribute.defined_as else {
            return Err(Error::input(format!("{:?} follows a defined term but is not one", attribute.name)));
        };
        expression.check_types(&self.schema)?;
        let operands = expression.list_operands().into_iter().map(|name| self.schema.find_column(name));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let list_codes = |operand: usize| {
            let codes = &self.columns[operands[operand]].codes;
            (0..self.rows).map(|row| codes.get(row) as usize)
        };
        let booleans = || {
            Ok::<_, Error>(
                [attribute.format_boolean(false)?, attribute.format_boolean(true)?].map(Value::from),
            )
        };
        match expression {
            Expression::Comparison { operator, factor, .. } => {
                let [left, right] = self.rank_jointly([operands[0], operands[1]], *factor)?;
                let truths = list_codes(0).zip(list_codes(1)).map(|(left_code, right_code)| {
                    let is_known = left_code != 0 && right_code != 0;
                    is_known.then(|| operator.accepts(left[left_code].cmp(&right[right_code])).into())
                });
                build_column(attribute, &booleans()?, truths)
            }
            Expression::Difference { unit, .. } => {
                let (left, right) = (self.list_keys(operands[0])?, self.list_keys(operands[1])?);
                let (mut values, mut index_by_bits) = (Vec::new(), HashMap::default());
                let indices =
                    Vec::from_iter(list_codes(0).zip(list_codes(1)).map(|(left_code, right_code)| {
                        let difference = subtract_keys(
                            &left[left_code.checked_sub(1)?],
                            &right[right_code.checked_sub(1)?],
                            *unit,
                        );
                        Some(*index_by_bits.entry(difference.to_bits()).or_insert_with(|| {
                            values.push(Value::Number(difference));
                            values.len() as u32 - 1
                        }))
                    }));
                build_column(attribute, &values, indices.into_iter())
            }
            Expression::Calendar { part, .. } => {
                let parts: Vec<i16> =
                    self.list_keys(operands[0])?.iter().map(|key| part.extract(key)).collect();
                let (min, max) =
                    (parts.iter().min().map_or(0, |min| *min), parts.iter().max().map_or(0, |max| *max));
                let values = Vec::from_iter((min..=max).map(|number| part.to_value(number)));
                let indices = list_codes(0).map(|code| Some((parts[code.checked_sub(1)?] - min) as u32));
                build_column(attribute, &values, indices)
            }
            Expression::Text { operator, pattern, .. } => {
                let (column, pattern) = (&self.columns[operands[0]], fold_text(pattern));
                let matches: Vec<bool> = (0..column.distinct_count() as u32)
                    .into_par_iter()
                    .map(|level| {
                        operator.matches(&fold_text(column.value(level + 1).text().trim()), &pattern)
                    })
                    .collect();
                build_column(
                    attribute,
                    &booleans()?,
                    list_codes(0).map(|code| Some(matches[code.checked_sub(1)?].into())),
                )
            }
            Expression::Count(formulas) => {
                let mut counts = vec![0; self.rows];
                for formula in formulas {
                    self.evaluate_definition(formula)?.iter().for_each(|row| counts[row] += 1);
                }
                let values = Vec::from_iter((0..=formulas.len()).map(|count| Value::Number(count as f64)));
                build_column(attribute, &values, counts.into_iter().map(Some))
            }
            Expression::Formula(formula) => {
                let rows = self.evaluate_definition(formula)?;
                build_column(
                    attribute,
                    &booleans()?,
                    (0..self.rows).map(|row| Some(rows.contains(row).into())),
                )
            }
        }
    }

    /// The key of each distinct value of `column`, in ascending order.
    pub(crate) fn list_keys(&self, column: usize) -> Result<Vec<ValueKey>> {
        let (attribute, column) = (&self.schema.columns[column], &self.columns[column]);
        let levels = (0..column.distinct_count() as u32).into_par_iter().with_min_len(1 << 12);
        levels.map(|level| attribute.compute_key(&column.value(level + 1))).collect()
    }

    /// For each of two comparable `columns`, the rank of each code's value among the values of both. The second
    /// column's values are multiplied by `factor`. The missing value has rank 0.
    pub(crate) fn rank_jointly(&self, columns: [usize; 2], factor: Option<f64>) -> Result<[Vec<u32>; 2]> {
        let operand_type =
            OperandType::infer(&self.schema.columns[columns[0]], &self.schema.columns[columns[1]])?;
        let mut keys = Vec::new();
        for (column, factor) in columns.into_iter().zip([None, factor]) {
            keys.push(None);
            for value in self.columns[column].values() {
                keys.push(Some(operand_type.compute_key(&self.schema.columns[column], &value, factor)?));
            }
        }
        let mut left = rank_keys(keys);
        let right = left.split_off(self.columns[columns[0]].distinct_count() + 1);
        Ok([left, right])
    }
}

/// The column whose rows have these `indices` into `values`. Its dictionary holds only the values that occur.
fn build_column(
    attribute: &Attribute,
    values: &[Value],
    indices: impl Iterator<Item = Option<u32>>,
) -> Result<Column> {
    let mut cells = vec![None; values.len() + 1];
    let entries = Vec::from_iter(indices.map(|index| index.map_or(0, |index| index + 1)));
    for &entry in entries.iter().filter(|&&entry| entry != 0) {
        cells[entry as usize].get_or_insert_with(|| values[entry as usize - 1].clone());
    }
    let Column { levels, codes } = Column::new(attribute, &cells)?;
    let codes = Codes::new(levels.len(), entries.into_iter().map(|entry| codes.get(entry as usize)));
    Ok(Column { levels, codes })
}

/// Records in each text column of `attributes` which of its values are also names of columns.
pub(super) fn record_column_name_values(attributes: &mut [Attribute], columns: &[Column]) {
    let names: foldhash::HashSet<String> =
        attributes.iter().map(|attribute| fold_text(&attribute.name)).collect();
    attributes.par_iter_mut().zip(columns).for_each(|(attribute, column)| {
        let (Scale::Text, Levels::Texts(texts)) = (&attribute.scale, &column.levels) else { return };
        // Iterate over the smaller of the two sets.
        let values: BTreeSet<String> = if texts.len() <= 16 * names.len() {
            let matches = texts.iter().filter(|text| names.contains(&fold_text(text)));
            matches.map(|text| attribute.normalize_text(text)).collect()
        } else {
            let is_value = |name: &&String| column.find_code(attribute, &name.as_str().into()).is_some();
            names.iter().filter(is_value).cloned().collect()
        };
        attribute.format.column_name_values =
            (!values.is_empty() || attribute.format.value_digest.is_none()).then_some(values);
    });
}

impl Column {
    /// The code of `value`, if a row has it.
    pub(crate) fn find_code(&self, attribute: &Attribute, value: &Value) -> Option<u32> {
        let predicate = Predicate::Equal(value.clone());
        self.find_codes(&ValueSet::from_predicate(&predicate, attribute).ok()?, attribute).first()
    }
}
