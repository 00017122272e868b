//! The columns of a table on the rows of one set of residuals, gathered on first use.

use std::sync::OnceLock;

use super::residuals::{ResidualSum, Residuals};
use crate::logic::{Attribute, Scale, ValueKey};
use crate::search::literal::CodePredicate;
use crate::table::{Column, Examples, Levels, MISSING_CODE, with_codes};

/// The best plain condition on one column.
#[derive(Clone, Copy)]
pub(super) struct PlainSplit {
    /// It covers the side with the higher residuals, if one literal can.
    pub predicate: CodePredicate,
    pub gain_bits: f64,
}

#[derive(Default)]
struct SampledColumn {
    codes: OnceLock<Vec<u32>>,
    numbers: OnceLock<Vec<f64>>,
    split: OnceLock<Option<PlainSplit>>,
}

pub(super) struct Sample<'a> {
    pub examples: &'a Examples,
    pub residuals: &'a Residuals,
    columns: Vec<SampledColumn>,
}

impl<'a> Sample<'a> {
    pub fn new(examples: &'a Examples, residuals: &'a Residuals) -> Self {
        Self {
            examples,
            residuals,
            columns: examples.schema().columns.iter().map(|_| SampledColumn::default()).collect(),
        }
    }

    pub fn row_count(&self) -> usize {
        self.residuals.rows.len()
    }

    pub fn get_attribute(&self, column: usize) -> &'a Attribute {
        &self.examples.schema().columns[column]
    }

    pub fn get_column(&self, column: usize) -> &'a Column {
        &self.examples.table().columns()[column]
    }

    /// The indices of the table's own columns that satisfy `predicate`.
    pub fn list_columns(&self, predicate: impl Fn(&Attribute, &Column) -> bool) -> Vec<usize> {
        let is_selected = |&column: &usize| {
            !self.get_attribute(column).is_derived()
                && predicate(self.get_attribute(column), self.get_column(column))
        };
        (0..self.columns.len()).filter(is_selected).collect()
    }

    pub fn get_codes(&self, column: usize) -> &[u32] {
        self.columns[column].codes.get_or_init(|| {
            with_codes!(&self.get_column(column).codes, |codes| self
                .residuals
                .rows
                .iter()
                .map(|&row| u32::from(codes[row]))
                .collect())
        })
    }

    /// `convert` applied to the code of each row, but only once for each code if there are few.
    pub fn map_codes<T: Copy>(&self, column: usize, missing: T, convert: impl Fn(u32) -> T) -> Vec<T> {
        let convert = |code| if code == MISSING_CODE { missing } else { convert(code) };
        let (codes, distinct_count) =
            (self.get_codes(column).iter(), self.get_column(column).distinct_count());
        if distinct_count >= codes.len() {
            return codes.map(|&code| convert(code)).collect();
        }
        let converted = Vec::from_iter((0..=distinct_count as u32).map(convert));
        codes.map(|&code| converted[code as usize]).collect()
    }

    /// The values of a column with arithmetic, with times in seconds. A missing value is NaN.
    pub fn get_numbers(&self, column: usize) -> &[f64] {
        self.columns[column].numbers.get_or_init(|| {
            self.map_codes(column, f64::NAN, |code| match &self.get_column(column).levels {
                Levels::Numbers(numbers) => numbers[code as usize - 1],
                Levels::Texts(texts) => {
                    match self.get_attribute(column).parse_key(texts.get(code as usize - 1)) {
                        Ok(ValueKey::Date(nanoseconds) | ValueKey::Duration(nanoseconds)) => {
                            (nanoseconds / 1_000_000) as i64 as f64 / 1e3
                        }
                        _ => f64::NAN,
                    }
                }
            })
        })
    }

    /// The sum for each code that occurs, in ascending order. `values` has an entry for each row.
    pub fn group_by_code(&self, column: usize, values: &[ResidualSum]) -> Vec<(u32, ResidualSum)> {
        let (codes, distinct_count) = (self.get_codes(column), self.get_column(column).distinct_count());
        if distinct_count <= 16 * codes.len() {
            let mut histogram = vec![ResidualSum::default(); distinct_count + 1];
            codes.iter().zip(values).for_each(|(&code, &value)| histogram[code as usize] += value);
            return (0..).zip(histogram).filter(|(_, sum)| sum.weight > 0.0).collect();
        }
        let mut entries = Vec::from_iter(codes.iter().copied().zip(values.iter().copied()));
        entries.sort_unstable_by_key(|&(code, _)| code);
        entries
            .chunk_by(|a, b| a.0 == b.0)
            .map(|run| (run[0].0, run.iter().map(|entry| entry.1).sum()))
            .collect()
    }

    /// The best threshold or, for a nominal or two-valued column, the best single value.
    pub fn get_plain_split(&self, column: usize) -> Option<PlainSplit> {
        *self.columns[column].split.get_or_init(|| {
            let (residuals, distinct_count) = (self.residuals, self.get_column(column).distinct_count());
            let mut groups = self.group_by_code(column, &residuals.values);
            groups.retain(|&(code, _)| code != MISSING_CODE);
            let is_positive = |part: ResidualSum| residuals.compute_excess(part) > 0.0;
            let (predicate, part) = if self.get_attribute(column).is_ordered() && distinct_count > 2 {
                let known: ResidualSum = groups.iter().map(|group| group.1).sum();
                let splits = groups.iter().scan(ResidualSum::default(), |below, &(code, sum)| {
                    *below += sum;
                    Some(match is_positive(*below) {
                        true => (CodePredicate::Below(code + 1), *below),
                        false => (CodePredicate::Above(code), known - *below),
                    })
                });
                residuals.find_best_split(splits)?
            } else {
                let candidates =
                    groups.into_iter().filter(|&(_, sum)| distinct_count > 2 || is_positive(sum));
                let (code, part) = residuals.find_best_split(candidates)?;
                (
                    if is_positive(part) {
                        CodePredicate::Equal(code)
                    } else {
                        CodePredicate::NotEqual(code)
                    },
                    part,
                )
            };
            Some(PlainSplit { predicate, gain_bits: residuals.compute_gain(part) })
        })
    }

    /// The bits that plain conditions on `columns` would save, if each explained an independent share of the
    /// residuals. An expression over them must save more, or it only stands in for several weak effects.
    pub fn estimate_plain_gain(&self, columns: &[usize]) -> f64 {
        let total_bits = self.residuals.total_bits;
        let gains =
            columns.iter().filter_map(|&column| self.get_plain_split(column)).map(|split| split.gain_bits);
        total_bits * (1.0 - gains.map(|gain| 1.0 - gain / total_bits).product::<f64>())
    }

    /// Whether `column` holds numbers rather than times.
    pub fn is_number(&self, column: usize) -> bool {
        self.get_attribute(column).scale == Scale::Number
    }
}
