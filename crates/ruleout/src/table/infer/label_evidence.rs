//! Tests of whether the labels depend on a distinction that type inference would otherwise discard.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexSet;

use crate::table::Codes;
use crate::table::column_view::RawColumnView;
use crate::table::label::LabelledRows;

/// A column with more distinct spellings is free text, and is not tested.
const MAX_SPELLING_COUNT: usize = 10_000;
/// Minus the logarithm of a bound on the significance level of the G-test.
const SPELLING_TEST_EXPONENT: f64 = 4.0;
/// Kuiper's statistic at a significance level of about 0.2. It is lenient, since a useless column does little harm.
const KUIPER_CRITICAL_VALUE: f64 = 1.5;
/// The classes beyond this many are not tested against the rest.
const MAX_TESTED_CLASS_COUNT: u32 = 16;

/// The row count of each class.
type ClassCounts = BTreeMap<u32, f64>;

impl LabelledRows {
    /// The class of each example. A numeric label has two: above its mean, and not.
    pub(in crate::table) fn list_classes(&self) -> Codes {
        match (&self.class_indices, &self.numeric_labels) {
            (Some(classes), _) => classes.clone(),
            (None, Some(numbers)) if self.positives.count() == 0 => {
                let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
                Codes::new(1, numbers.iter().map(|&number| u32::from(number > mean)))
            }
            _ => Codes::new(
                1,
                (0..self.positives.universe_size()).map(|row| self.positives.contains(row).into()),
            ),
        }
    }
}

/// Whether the labels differ between spellings that `normalize` merges.
///
/// They do if the spellings determine the label and the merged values do not, or if a G-test finds a dependence.
pub(in crate::table) fn do_labels_separate_spellings(
    column: RawColumnView,
    normalize: impl Fn(&str) -> String,
) -> bool {
    let Some(classes) = column.classes else { return false };
    let mut spellings = IndexSet::<_, foldhash::fast::RandomState>::default();
    let mut entry_spellings = Vec::new();
    for entry in 0..column.entry_count() {
        entry_spellings.push(column.get_text(entry).map(|text| spellings.insert_full(text).0));
        if spellings.len() > MAX_SPELLING_COUNT {
            return false;
        }
    }
    let mut groups: HashMap<String, Vec<usize>> = HashMap::default();
    spellings
        .iter()
        .zip(0..)
        .for_each(|(text, index)| groups.entry(normalize(text)).or_default().push(index));
    if groups.len() == spellings.len() {
        return false;
    }
    let mut counts = vec![ClassCounts::new(); spellings.len()];
    for row in 0..column.cells.row_count() {
        if let Some(spelling) = entry_spellings[column.cells.get_entry(row)] {
            *counts[spelling].entry(classes.get(row)).or_default() += 1.0;
        }
    }
    // A fixed order of summation makes the result reproducible.
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_unstable();
    let (mut statistic, mut degrees_of_freedom) = (0.0, 0.0);
    for group in groups {
        let mut merged = ClassCounts::new();
        for (&class, count) in group.iter().flat_map(|&spelling| &counts[spelling]) {
            *merged.entry(class).or_default() += count;
        }
        let separate: f64 = group.iter().map(|&spelling| compute_log_likelihood(&counts[spelling])).sum();
        statistic += 2.0 * (separate - compute_log_likelihood(&merged));
        degrees_of_freedom += ((group.len() - 1) * (merged.len() - 1)) as f64;
    }
    // The Laurent-Massart tail bound of chi-squared. Sparse counts inflate the mean of G by up to a half.
    let critical_value = 1.5 * degrees_of_freedom
        + 2.0 * (degrees_of_freedom * SPELLING_TEST_EXPONENT).sqrt()
        + 2.0 * SPELLING_TEST_EXPONENT;
    // Spellings that each occur once determine any label.
    let determine_label =
        counts.iter().all(|counts| counts.len() == 1) && column.cells.row_count() > counts.len();
    degrees_of_freedom > 0.0 && (determine_label || statistic > critical_value)
}

/// The maximised multinomial log-likelihood of `counts`.
fn compute_log_likelihood(counts: &ClassCounts) -> f64 {
    let total: f64 = counts.values().sum();
    counts.values().map(|count| count * (count / total).ln()).sum()
}

/// Whether the labels depend on the order of `numbers`, which has one for each row of `column`.
///
/// They do if one threshold separates the classes, or if Kuiper's test finds an interval in which one is enriched.
pub(in crate::table) fn do_labels_depend_on_order(column: RawColumnView, numbers: &[f64]) -> bool {
    let Some(classes) = column.classes else { return false };
    let mut rows = Vec::from_iter(0..numbers.len());
    rows.sort_unstable_by(|&left, &right| numbers[left].total_cmp(&numbers[right]));
    let sorted_classes = Vec::from_iter(rows.into_iter().map(|row| classes.get(row)));
    let row_count = sorted_classes.len() as f64;
    let is_enriched = |class: u32| {
        let rate = sorted_classes.iter().filter(|&&other| other == class).count() as f64 / row_count;
        let (mut excess, mut min, mut max) = (0.0, 0.0_f64, 0.0_f64);
        for &other in &sorted_classes {
            excess += f64::from(other == class) - rate;
            (min, max) = (min.min(excess), max.max(excess));
        }
        max - min > KUIPER_CRITICAL_VALUE * (row_count * rate * (1.0 - rate)).sqrt()
    };
    let max_class = sorted_classes.iter().copied().max().unwrap_or(0);
    row_count > 2.0 && sorted_classes.chunk_by(PartialEq::eq).count() == 2
        || (0..=max_class.min(MAX_TESTED_CLASS_COUNT)).any(is_enriched)
}
