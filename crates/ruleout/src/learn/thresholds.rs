//! The interval of equivalent values for each threshold, and the roundest number in it.

use super::ThresholdInterval;
use super::problem::LearningProblem;
use crate::Result;
use crate::bits::BitSet;
use crate::logic::value_set::ValueSet;
use crate::logic::{Condition, Definition, Expression, Predicate, Value};
use crate::table::{Column, Levels, MISSING_CODE, Table, with_codes};

/// Rounding one threshold can change another's interval, so rounding repeats up to this many times.
/// The last pass only measures the intervals.
const MAX_ROUNDING_PASSES: usize = 4;

/// The codes on either side of a threshold.
#[derive(Clone, Copy)]
pub(super) struct ThresholdGap<'a> {
    pub column: &'a Column,
    /// The last code below the threshold, or [`MISSING_CODE`] if there is none.
    pub low_code: u32,
    /// The first code above the threshold, or one past the last code if there is none.
    pub high_code: u32,
    /// Whether the values are differences of times.
    is_elapsed_time: bool,
}

impl<'a> ThresholdGap<'a> {
    /// The gap between the adjacent values around `condition`, or `None` if it is not a threshold.
    pub fn from_condition(condition: &Condition, table: &'a Table) -> Result<Option<Self>> {
        if !condition.test.is_lower_bound() && !condition.test.is_upper_bound() {
            return Ok(None);
        }
        let column_index = table.schema().find_column(&condition.column)?;
        let (attribute, column) = (&table.schema().columns[column_index], &table.columns()[column_index]);
        let covered_codes =
            column.find_codes(&ValueSet::from_predicate(&condition.test, attribute)?, attribute);
        let high_code = match condition.test.is_lower_bound() {
            true => covered_codes.first().unwrap_or(column.distinct_count() as u32 + 1),
            false => covered_codes.last().map_or(1, |code| code + 1),
        };
        let is_elapsed_time =
            matches!(attribute.defined_as, Some(Expression::Difference { unit: Some(_), .. }));
        Ok(Some(Self { column, low_code: high_code - 1, high_code, is_elapsed_time }))
    }

    /// The gap extended on each side to the nearest value that occurs in `rows`.
    fn widen_to_rows(self, rows: &BitSet) -> Self {
        let (mut low_code, mut high_code) = (MISSING_CODE, self.column.distinct_count() as u32 + 1);
        with_codes!(&self.column.codes, |codes| for row in rows.iter() {
            let code = u32::from(codes[row]);
            low_code = low_code.max(if code <= self.low_code { code } else { MISSING_CODE });
            high_code = high_code.min(if code >= self.high_code { code } else { u32::MAX });
            if high_code == low_code + 1 {
                break;
            }
        });
        Self { low_code, high_code, ..self }
    }

    fn get_endpoints(self) -> (Option<Value>, Option<Value>) {
        let get_value = |code: u32| {
            (1..=self.column.distinct_count() as u32).contains(&code).then(|| self.column.value(code))
        };
        (get_value(self.low_code), get_value(self.high_code))
    }

    /// Whether the endpoints are consecutive integers in a column of integers.
    fn is_tight(self) -> bool {
        match (self.get_endpoints(), &self.column.levels) {
            ((Some(Value::Number(low)), Some(Value::Number(high))), Levels::Numbers(numbers)) => {
                high - low == 1.0 && numbers.iter().all(|number| number.fract() == 0.0)
            }
            _ => false,
        }
    }

    /// The roundest threshold in the gap with the direction of `predicate`. A value that is not a number
    /// keeps its spelling from the table.
    pub fn round_predicate(self, predicate: &Predicate) -> Predicate {
        match (self.get_endpoints(), predicate.is_lower_bound()) {
            ((Some(Value::Number(low)), Some(Value::Number(high))), is_lower_bound) => {
                // A deadline reads "more than 3 days", unless the next count is round: "at least a week".
                let prefers_higher = is_lower_bound && (!self.is_elapsed_time || high % 7.0 == 0.0);
                let threshold = find_roundest_number(low, high, prefers_higher);
                match (is_lower_bound, threshold == low) {
                    (true, true) => Predicate::Above(threshold.into()),
                    (true, false) => Predicate::AtLeast(threshold.into()),
                    (false, true) => Predicate::AtMost(threshold.into()),
                    (false, false) => Predicate::Below(threshold.into()),
                }
            }
            ((_, Some(high)), true) => Predicate::AtLeast(high),
            ((Some(low), _), false) => Predicate::AtMost(low),
            _ => predicate.clone(),
        }
    }
}

/// The predicate of `condition`, with any threshold rounded so that its result on `decided_rows` is unchanged.
pub(crate) fn round_threshold(
    condition: &Condition,
    decided_rows: &BitSet,
    table: &Table,
) -> Result<Predicate> {
    let gap = ThresholdGap::from_condition(condition, table)?;
    Ok(gap.map_or_else(
        || condition.test.clone(),
        |gap| gap.widen_to_rows(decided_rows).round_predicate(&condition.test),
    ))
}

/// Rounds each threshold of `definition` without changing its coverage, and returns their intervals.
pub(super) fn round_thresholds(
    problem: &LearningProblem,
    definition: &mut Definition,
) -> Result<Vec<ThresholdInterval>> {
    run_rounding_passes(problem, definition, MAX_ROUNDING_PASSES)
}

/// The interval of each threshold of `definition`.
pub(super) fn measure_thresholds(
    problem: &LearningProblem,
    definition: &Definition,
) -> Result<Vec<ThresholdInterval>> {
    run_rounding_passes(problem, &mut definition.clone(), 1)
}

fn run_rounding_passes(
    problem: &LearningProblem,
    definition: &mut Definition,
    pass_count: usize,
) -> Result<Vec<ThresholdInterval>> {
    let (table, coverage) = (problem.examples.table(), &problem.coverage);
    let mut intervals = Vec::new();
    for pass in 1..=pass_count {
        let previous = definition.clone();
        let mut counts = coverage.count_coverage(&definition.rules)?;
        intervals.clear();
        for (rule_index, rule) in definition.rules.iter_mut().enumerate() {
            counts.remove_rule(coverage.evaluate_rule(rule)?);
            let covered_by_others = counts.find_covered_rows();
            for condition_index in 0..rule.conditions.len() {
                let Some(gap) = ThresholdGap::from_condition(&rule.conditions[condition_index], table)?
                else {
                    continue;
                };
                let gap = gap.widen_to_rows(&coverage.find_decided_rows(
                    rule,
                    condition_index,
                    &covered_by_others,
                )?);
                let condition = &mut rule.conditions[condition_index];
                if pass < pass_count {
                    condition.test = gap.round_predicate(&condition.test);
                }
                let (low, high) = gap.get_endpoints();
                intervals.push(ThresholdInterval {
                    rule: rule_index,
                    condition: condition_index,
                    column: condition.column.clone(),
                    low,
                    high,
                    tight: gap.is_tight(),
                });
            }
            counts.add_rule(coverage.evaluate_rule(rule)?);
        }
        if *definition == previous {
            break;
        }
    }
    Ok(intervals)
}

/// The number in `low..=high` that is a multiple of the largest step in ..., 10, 5, 1, 0.5, ...
/// Of several, it is the nearest to the midpoint; a tie goes to the higher one if `prefers_higher`.
pub(crate) fn find_roundest_number(low: f64, high: f64, prefers_higher: bool) -> f64 {
    if low <= 0.0 && 0.0 <= high {
        return 0.0;
    }
    let midpoint = low / 2.0 + high / 2.0;
    let max_exponent = low.abs().max(high.abs()).log10().floor() as i32;
    let steps =
        (max_exponent - 16..=max_exponent).rev().flat_map(|exponent| [(exponent, 5.0), (exponent, 1.0)]);
    for (exponent, mantissa) in steps {
        let step_count = (midpoint / 10f64.powi(exponent) / mantissa).floor();
        // Parsed from decimal digits, so that 0.3 is not 0.30000000000000004.
        let find_multiple = |step_count: f64| {
            let multiple = format!("{}e{exponent}", step_count * mantissa).parse::<f64>().ok();
            multiple.filter(|number| (low..=high).contains(number))
        };
        match (find_multiple(step_count), find_multiple(step_count + 1.0)) {
            (Some(lower), Some(higher)) => {
                let distance_difference = (midpoint - lower) - (higher - midpoint);
                let is_tie = distance_difference.abs() <= 1e-6 * (higher - lower);
                let is_higher_better = if is_tie { prefers_higher } else { distance_difference > 0.0 };
                return if is_higher_better { higher } else { lower };
            }
            (Some(multiple), None) | (None, Some(multiple)) => return multiple,
            (None, None) => {}
        }
    }
    if prefers_higher { high } else { low }
}

#[cfg(test)]
mod tests {
    use super::find_roundest_number;

    #[test]
    fn finds_the_roundest_number_in_an_interval() {
        let cases = [
            (23950.0, 24000.0, 24000.0),
            (64.0, 65.0, 65.0),
            (9.0, 10.0, 10.0),
            (62.0, 63.0, 63.0),
            (0.29, 0.31, 0.3),
            (-3.2, 7.0, 0.0),
            (-130.0, -90.0, -100.0),
            (610.0, 940.0, 800.0),
            (1e300, 1.7e308, 1e308),
            (1.0, 1.0 + f64::EPSILON, 1.0),
        ];
        for (low, high, expected) in cases {
            assert_eq!(find_roundest_number(low, high, true), expected, "{low} to {high}");
        }
        assert_eq!(find_roundest_number(62.0, 63.0, false), 62.0);
    }
}
