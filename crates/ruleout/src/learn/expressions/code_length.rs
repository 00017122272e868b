//! The bits that pick an expression from its family.

use crate::logic::{Attribute, CalendarPart, Condition, Expression, TimeKind};
use crate::table::Table;

/// One bit says that a condition is on an expression, and two pick the kind.
const KIND_BITS: f64 = 3.0;
/// Each significant digit of a factor.
pub(super) const DIGIT_BITS: f64 = std::f64::consts::LOG2_10;
/// The order of magnitude of a factor.
const EXPONENT_BITS: f64 = 2.0;
/// A character of a pattern that is spelt out, and not copied from a value.
const CHARACTER_BITS: f64 = 5.0;
/// The position and length of a pattern in the value that it is copied from.
const SUBSTRING_BITS: f64 = 3.0;
/// A value or threshold inside a count is one of at most this many.
const MAX_VALUE_CHOICES: usize = 64;

fn log2(count: usize) -> f64 {
    (count.max(1) as f64).log2()
}

/// The bits that a condition on `expression` costs beyond a plain condition, which also names one column and a value.
pub(crate) fn compute_family_bits(expression: &Expression, table: &Table) -> f64 {
    let schema = table.schema();
    let count_values = |name: &str| {
        schema.find_column(name).map_or(table.row_count(), |column| table.columns()[column].distinct_count())
    };
    // The second operand is one of the other columns of a comparable type.
    let compute_operand_bits = |name: &str| {
        let get_type =
            |attribute: &Attribute| (attribute.has_arithmetic(), TimeKind::from_scale(&attribute.scale));
        let operand_type = schema.attribute(name).ok().map(get_type);
        log2(
            schema
                .columns
                .iter()
                .filter(|column| !column.is_derived() && Some(get_type(column)) == operand_type)
                .count()
                .saturating_sub(1),
        )
    };
    KIND_BITS
        + match expression {
            Expression::Comparison { right, factor, .. } => {
                let factor_bits =
                    factor.map_or(0.0, |factor| EXPONENT_BITS + DIGIT_BITS * count_digits(factor) as f64);
                compute_operand_bits(right) + 1.0 + factor_bits
            }
            Expression::Difference { right, .. } => compute_operand_bits(right) + 1.0,
            Expression::Calendar { .. } => log2(CalendarPart::ALL.len()),
            Expression::Text { column, pattern, .. } => {
                let spelt_bits = (CHARACTER_BITS + 1.0) * pattern.chars().count() as f64;
                log2(3) + spelt_bits.min(log2(count_values(column)) + SUBSTRING_BITS)
            }
            Expression::Count(formulas) => {
                let conditions = Vec::from_iter(formulas.iter().flat_map(|formula| formula.conditions()));
                let compute_value_bits = |condition: &&Condition| {
                    log2(count_values(&condition.column).clamp(2, MAX_VALUE_CHOICES))
                };
                // A predicate that every condition shares is written once.
                let is_shared = conditions.array_windows().all(|[first, second]| first.test == second.test);
                let value_bits: f64 = conditions
                    .iter()
                    .take(if is_shared { 1 } else { usize::MAX })
                    .map(compute_value_bits)
                    .sum();
                // The binomial coefficient, without its first factor, and one bit for each condition to end the list.
                let column_count = schema.columns.iter().filter(|column| !column.is_derived()).count();
                let subset_bits: f64 = (1..conditions.len())
                    .map(|index| log2(column_count.saturating_sub(index)) - log2(index + 1))
                    .sum();
                subset_bits.max(0.0) + conditions.len() as f64 + value_bits
            }
            Expression::Formula(_) => return 0.0,
        }
}

/// The number of significant decimal digits.
pub(super) fn count_digits(number: f64) -> usize {
    format!("{number:e}").bytes().take_while(|&byte| byte != b'e').filter(u8::is_ascii_digit).count()
}
