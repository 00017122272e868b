//! Detects a frequency table: one row for each combination of values and label, with a column of counts.

use foldhash::HashMap;

use super::keywords::split_column_name;
use super::{Column, Examples, Levels};
use crate::logic::QuotedName;
use crate::{Error, Flag, Result, message};

/// Names that mean a frequency, and last words of names that often do.
const FREQUENCY_NAMES: [&str; 4] = ["count", "counts", "freq", "frequency"];
const COUNT_WORDS: [&str; 11] =
    ["n", "cnt", "num", "number", "cases", "rows", "total", "size", "weight", "wt", "tally"];
/// The fewest rows that share their values with a row of another class, with and without a count-like name.
const MIN_PAIRED_ROWS_IF_NAMED: usize = 4;
const MIN_PAIRED_ROWS_IF_UNNAMED: usize = 12;

impl Examples {
    /// Fails if a column outside `kept_names` holds the frequency of each row.
    ///
    /// There the rare combinations of values and label have small counts, so a learner would take the count for a cause.
    pub(super) fn require_no_count_column(&self, kept_names: &[String]) -> Result<()> {
        let is_count_column = |index: &usize| {
            let attribute = &self.schema().columns[*index];
            attribute.defined_as.is_none()
                && !kept_names.contains(&attribute.name)
                && self.is_count_column(*index)
        };
        let Some(index) = (0..self.schema().columns.len()).find(is_count_column) else { return Ok(()) };
        let name = &self.schema().columns[index].name;
        Err(Error::input(format!(
            "this looks like a table of counts: each combination of values and label has one row, and {} says how often it occurs",
            QuotedName(name)
        ))
        .hint(message![
            "add ",
            Flag::new("weight").with_text(name),
            ", or ",
            Flag::new("use").with_text(name),
            " if it is an ordinary column"
        ]))
    }

    fn is_count_column(&self, index: usize) -> bool {
        let (columns, row_count) = (self.table().columns(), self.row_count());
        let Levels::Numbers(numbers) = &columns[index].levels else { return false };
        let words = split_column_name(&self.schema().columns[index].name);
        let is_frequency_name = matches!(&words[..], [word] if FREQUENCY_NAMES.contains(&word.as_str()));
        let is_named = words
            .last()
            .is_some_and(|word| [&FREQUENCY_NAMES[..], &COUNT_WORDS].concat().contains(&word.as_str()));
        if numbers.len() < 3 || !is_named && 3 * numbers.len() < row_count {
            return false;
        }
        let attributes = self.schema().columns.iter().zip(columns).enumerate();
        let others: Vec<&Column> = attributes
            .filter(|(other, (attribute, column))| {
                *other != index && attribute.defined_as.is_none() && column.distinct_count() > 1
            })
            .map(|(_, (_, column))| column)
            .collect();
        let cell_count: f64 = others.iter().map(|column| column.distinct_count() as f64).product();
        let is_cross_tabulation = others.len() >= 2 && cell_count <= 2.0 * row_count as f64;
        let is_count = |number: &f64| *number >= 0.0 && number.fract() == 0.0;
        if others.is_empty() || !(is_named || is_cross_tabulation) || !numbers.iter().all(is_count) {
            return false;
        }
        let Some(paired_count) = self.count_paired_rows(&others) else { return false };
        is_frequency_name && is_cross_tabulation && row_count >= 6
            || is_named && paired_count >= MIN_PAIRED_ROWS_IF_NAMED.max(row_count / 4)
            || paired_count >= MIN_PAIRED_ROWS_IF_UNNAMED.max(3 * row_count / 4)
    }

    /// The number of rows that equal a row of another class in `columns`. `None` if two equal rows share a class.
    fn count_paired_rows(&self, columns: &[&Column]) -> Option<usize> {
        let hasher = foldhash::quality::FixedState::default();
        let mut groups: HashMap<u64, usize> = HashMap::default();
        let mut labelled_groups = foldhash::HashSet::default();
        let mut codes = Vec::new();
        for row in 0..self.row_count() {
            codes.clear();
            codes.extend(columns.iter().map(|column| column.codes.get(row)));
            let group = std::hash::BuildHasher::hash_one(&hasher, &codes);
            labelled_groups.insert((group, self.get_class(row))).then_some(())?;
            *groups.entry(group).or_default() += 1;
        }
        Some(groups.into_values().filter(|&size| size > 1).sum())
    }
}
