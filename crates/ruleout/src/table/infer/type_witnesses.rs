//! Selects the rows of a partition that can affect type inference, for callers that never hold the whole table.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::logic::number::{self, DecimalMark, MIN_INEXACT_INTEGER, is_zero_padded};
use crate::logic::version::Version;
use crate::logic::{TimeKind, VersionEvidence, date};
use crate::table::RawTable;
use crate::table::column_view::RawColumnView;
use crate::table::keywords::is_missing_ordered_cell;
use crate::table::raw_column::Dictionary;

/// Inference counts the distinct values of one form up to about this many.
const MAX_VALUES_PER_FORM: usize = 32;
/// Bounds the result for free text, in which many words parse as units.
const MAX_FORM_COUNT: usize = 64;

impl RawTable {
    /// The ascending indices of the rows that show each form of value in each column, such as a zero-padded
    /// number, a day above 12 or a time after midnight. Applied to the union of the selections from several
    /// partitions, it selects the forms of all of them.
    pub fn find_type_witnesses(&self) -> Vec<usize> {
        let columns = (0..self.columns.len()).into_par_iter();
        let mut rows: Vec<usize> =
            columns.flat_map(|index| find_witness_rows(self.view_column(index))).collect();
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}

fn find_witness_rows(column: RawColumnView) -> Vec<usize> {
    let mut witness_entries: HashSet<usize> = HashSet::default();
    match &column.cells.dictionary {
        Dictionary::Numbers(numbers) => {
            witness_entries.extend(numbers.iter().position(|number| number.fract().abs() > 0.0));
        }
        Dictionary::Times(_, times) => {
            let has_time =
                |time: &Option<i128>| time.is_some_and(|time| time % date::NANOSECONDS_PER_DAY != 0);
            witness_entries.extend(times.iter().position(has_time));
        }
        Dictionary::Texts(_) => {
            let mut forms: HashMap<_, HashSet<_>> = HashMap::default();
            for entry in 0..column.entry_count() {
                let Some(text) = column.get_text(entry) else { continue };
                let (properties, unit) = classify_text(&text);
                let form =
                    (properties, if forms.len() < MAX_FORM_COUNT { unit.to_owned() } else { String::new() });
                let values = forms.entry(form).or_default();
                if values.len() < MAX_VALUES_PER_FORM && values.insert(text) {
                    witness_entries.insert(entry);
                }
            }
        }
    }
    (0..column.cells.row_count())
        .filter(|&row| witness_entries.remove(&column.cells.get_entry(row)))
        .collect()
}

/// The properties of `text` that inference tests, and its unit.
fn classify_text(text: &str) -> ([bool; 15], &str) {
    let [with_point, with_comma] =
        [DecimalMark::Point, DecimalMark::Comma].map(|mark| number::parse(text, mark));
    let [day_first, month_first] = [true, false].map(|day_first| date::parse(text, day_first));
    let evidence = VersionEvidence::from_texts([text].into_iter());
    let properties = [
        is_missing_ordered_cell(text),
        with_point.is_some(),
        with_comma.is_some(),
        with_point.is_some_and(|(number, _)| number.abs() >= MIN_INEXACT_INTEGER),
        is_zero_padded(text),
        day_first.is_some(),
        month_first.is_some(),
        day_first == month_first,
        day_first.or(month_first).is_some_and(|date| date % date::NANOSECONDS_PER_DAY != 0),
        TimeKind::TimeOfDay.parse(text, false).is_some(),
        TimeKind::Duration.parse(text, false).is_some(),
        Version::parse(text).is_some(),
        evidence == VersionEvidence::Decimal,
        matches!(evidence, VersionEvidence::Doubtful { tens, .. } if !tens.is_empty()),
        text.chars().count() == 1,
    ];
    (properties, with_point.or(with_comma).map_or("", |(_, unit)| unit))
}
