//! The best comparison, multiple or difference of one pair of columns.

use super::Proposal;
use super::code_length::DIGIT_BITS;
use super::pairs::hash_values;
use super::residuals::{ResidualSum, Residuals};
use super::sample::Sample;
use crate::logic::{ComparisonOperator, Expression, OperandType, Scale, TimeUnit};
use crate::table::Table;

/// The most significant digits of a factor.
const MAX_FACTOR_DIGITS: usize = 4;
/// The bits of the threshold of a difference, which the learner chooses and encodes.
const THRESHOLD_BITS: f64 = 2.0 * DIGIT_BITS;
/// Nominal columns with at most this many values are compared only if they share half of them.
const MAX_CATEGORY_COUNT: usize = 32;

/// `left = right`, or `left != right` if that side has the higher residuals.
pub(super) fn propose_equality(sample: &Sample, pair: [usize; 2]) -> Option<Proposal> {
    if !have_common_domain(sample.examples.table(), pair) {
        return None;
    }
    let [left, right] = pair.map(|column| hash_values(sample, column));
    let [left_codes, right_codes] = pair.map(|column| sample.get_codes(column));
    let equal = sample.residuals.sum_where(|row| left[row] == right[row]);
    let (operator, part) = if sample.residuals.compute_excess(equal) > 0.0 {
        (ComparisonOperator::Equal, equal)
    } else {
        let known = sample.residuals.sum_where(|row| left_codes[row] != 0 && right_codes[row] != 0);
        (ComparisonOperator::NotEqual, known - equal)
    };
    Some(Proposal::new(
        build_comparison(sample.examples.table(), pair, operator, None),
        part,
        0.0,
        pair.into(),
    ))
}

/// Whether the two columns have one type and unit and, if they are categories, mostly the same values.
pub(super) fn have_common_domain(table: &Table, pair: [usize; 2]) -> bool {
    let [left, right] = pair.map(|column| &table.schema().columns[column]);
    let [left_count, right_count] = pair.map(|column| table.columns()[column].distinct_count());
    if OperandType::infer(left, right).is_err() || left.format.unit != right.format.unit {
        return false;
    }
    left.is_ordered()
        || left_count.min(right_count) > MAX_CATEGORY_COUNT
        || table.rank_jointly(pair, None).is_ok_and(|ranks| {
            let union_count = ranks.iter().flatten().max().map_or(0, |&rank| rank as usize);
            let shared_count = (left_count + right_count).saturating_sub(union_count);
            shared_count >= 2 && 2 * shared_count > left_count.max(right_count)
        })
}

/// The plain inequality, the best difference and the best multiples of two columns with arithmetic.
pub(super) fn propose_inequalities(sample: &Sample, pair: [usize; 2]) -> Vec<Proposal> {
    let (residuals, [left, right]) = (sample.residuals, pair.map(|column| sample.get_numbers(column)));
    let mut proposals = Vec::new();
    if have_common_domain(sample.examples.table(), pair) {
        proposals.extend(propose_multiple(sample, pair, None));
        let differences = Vec::from_iter(left.iter().zip(right).map(|(left, right)| left - right));
        if let Some((_, part)) = find_best_threshold(residuals, &differences) {
            let expression = build_difference(sample.examples.table(), pair, differences);
            proposals.push(Proposal::new(expression, part, THRESHOLD_BITS, pair.into()));
        }
    }
    let is_amount = |column: usize| {
        sample.is_number(column) && !sample.get_numbers(column).iter().any(|&number| number < 0.0)
    };
    if !pair.into_iter().all(is_amount) {
        return proposals;
    }
    let ratios = Vec::from_iter(left.iter().zip(right).map(|(left, right)| left / right));
    let Some((ratio, _)) = find_best_threshold(residuals, &ratios) else { return proposals };
    let mut factors = Vec::new();
    for precision in 0..MAX_FACTOR_DIGITS {
        for (pair, ratio) in [(pair, ratio), ([pair[1], pair[0]], ratio.recip())] {
            let factor = format!("{ratio:.precision$e}").parse().unwrap_or(1.0);
            if factor != 1.0 && f64::is_normal(factor) && !factors.contains(&(pair, factor)) {
                factors.push((pair, factor));
            }
        }
    }
    proposals.extend(
        factors.into_iter().filter_map(|(pair, factor)| propose_multiple(sample, pair, Some(factor))),
    );
    proposals
}

/// The best inequality between `left` and `factor * right` that holds on the side with the higher residuals.
fn propose_multiple(sample: &Sample, pair: [usize; 2], factor: Option<f64>) -> Option<Proposal> {
    let (residuals, [left, right]) = (sample.residuals, pair.map(|column| sample.get_numbers(column)));
    let find_bin = |(left, right): (&f64, &f64)| {
        left.partial_cmp(&(factor.unwrap_or(1.0) * right)).map_or(3, |ordering| (ordering as i8 + 1) as usize)
    };
    let [less, equal, greater, _] = residuals.build_histogram(left.iter().zip(right).map(find_bin), 4)[..]
    else {
        return None;
    };
    use ComparisonOperator::{Above, AtLeast, AtMost, Below};
    let splits = [(Above, greater), (Below, less), (AtLeast, greater + equal), (AtMost, less + equal)];
    let (operator, part) = residuals
        .find_best_split(splits.into_iter().filter(|&(_, part)| residuals.compute_excess(part) > 0.0))?;
    Some(Proposal::new(
        build_comparison(sample.examples.table(), pair, operator, factor),
        part,
        0.0,
        pair.into(),
    ))
}

/// The midpoint of the best gap in `values`, and the sum on its better side. NaN is on neither side.
fn find_best_threshold(residuals: &Residuals, values: &[f64]) -> Option<(f64, ResidualSum)> {
    let mut entries = Vec::from_iter(values.iter().copied().zip(0u32..).filter(|(value, _)| !value.is_nan()));
    entries.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let get_residual = |&(_, row): &(f64, u32)| residuals.values[row as usize];
    let (known, mut below) = (entries.iter().map(get_residual).sum::<ResidualSum>(), ResidualSum::default());
    residuals.find_best_split(entries.array_windows().filter_map(|[entry, next]| {
        below += get_residual(entry);
        let part = if residuals.compute_excess(below) > 0.0 { below } else { known - below };
        (entry.0 < next.0).then(|| (entry.0.midpoint(next.0), part))
    }))
}

pub(super) fn build_comparison(
    table: &Table,
    pair: [usize; 2],
    operator: ComparisonOperator,
    factor: Option<f64>,
) -> Expression {
    let [left, right] = pair.map(|column| table.schema().columns[column].name.clone());
    Expression::Comparison { left, operator, factor, right }
}

/// The difference of `pair` in the order that is mostly positive and, for times, in the longest unit in which a typical
/// one is at least 2. `differences` are examples of it, with times in seconds.
pub(super) fn build_difference(table: &Table, mut pair: [usize; 2], mut differences: Vec<f64>) -> Expression {
    differences.retain(|difference| *difference != 0.0 && !difference.is_nan());
    if 3 * differences.iter().filter(|&&difference| difference < 0.0).count() > 2 * differences.len() {
        pair.reverse();
    }
    let is_typical_unit = |unit: &TimeUnit| {
        let lengths = differences.iter().map(|difference| difference.abs() / f64::from(unit.to_seconds()));
        lengths.clone().all(|length| length.fract() == 0.0)
            || 2 * lengths.filter(|&length| length >= 2.0).count() >= differences.len()
    };
    let [left, right] = pair.map(|column| &table.schema().columns[column]);
    let unit = (left.scale != Scale::Number).then(|| {
        [TimeUnit::Days, TimeUnit::Hours, TimeUnit::Minutes]
            .into_iter()
            .find(is_typical_unit)
            .unwrap_or(TimeUnit::Seconds)
    });
    Expression::Difference { left: left.name.clone(), right: right.name.clone(), unit }
}
