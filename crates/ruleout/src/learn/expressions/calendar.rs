//! The parts of one date column.

use super::Proposal;
use super::residuals::ResidualSum;
use super::sample::Sample;
use crate::logic::{Attribute, CalendarPart, Expression, Scale, ValueKey};

/// The parts that recur. A condition on the year, or on the hour of a time of day, is a plain range.
pub(super) fn list_calendar_parts(attribute: &Attribute) -> &'static [CalendarPart] {
    use CalendarPart::{Day, Hour, Month, Weekday};
    if matches!(attribute.scale, Scale::Date { .. }) { &[Weekday, Hour, Day, Month] } else { &[] }
}

/// Each part of `column`, with its best run of values. A run may wrap around, as the night does.
pub(super) fn propose_calendar_parts(sample: &Sample, column: usize) -> Vec<Proposal> {
    let (residuals, attribute) = (sample.residuals, sample.get_attribute(column));
    let propose_part = |&part: &CalendarPart| {
        let find_bin = |seconds: &f64| match seconds.is_nan() {
            true => 0,
            false => {
                1 + part.extract(&ValueKey::Date(i128::from(seconds.floor() as i64) * 1_000_000_000)) as usize
            }
        };
        let mut bins =
            residuals.build_histogram(sample.get_numbers(column).iter().map(find_bin), 33).split_off(1);
        bins.retain(|bin| bin.weight > 0.0);
        let list_runs = |start: usize| {
            let values = bins.iter().cycle().skip(start).take(bins.len() - 1);
            values.scan(ResidualSum::default(), |run, &bin| {
                *run += bin;
                Some(((), *run))
            })
        };
        let ((), run) = residuals.find_best_split((0..bins.len()).flat_map(list_runs))?;
        let expression = Expression::Calendar { part, column: attribute.name.clone() };
        Some(Proposal::new(expression, run, 2.0 * (bins.len() as f64).log2(), vec![column]))
    };
    list_calendar_parts(attribute).iter().filter_map(propose_part).collect()
}
