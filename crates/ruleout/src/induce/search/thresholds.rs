//! Thresholds on numeric variables: the ones worth trying, and rounding the chosen ones.

use super::body::{Body, Literal, Test};
use super::redundancy::{Prover, bind_head, rebind_head};
use crate::induce::datalog::{Binding, JoinMeter, Symbol};
use crate::induce::sample::Sample;

/// The sorted, distinct numbers that `variable` has in the bindings of `literals` for `examples`.
fn collect_values<'a>(
    literals: &[Literal],
    variable: u8,
    examples: impl Iterator<Item = &'a [Symbol]>,
    prover: Prover,
    meter: &mut JoinMeter,
) -> Vec<f64> {
    let (join, mut binding, mut symbols) =
        (prover.plan(literals, u64::MAX, 0), bind_head(&[]), foldhash::HashSet::default());
    for example in examples {
        join.run(
            rebind_head(&mut binding, example),
            meter,
            &mut |binding: &mut Binding, _: &mut JoinMeter| {
                symbols.insert(binding[usize::from(variable)]);
                1 << variable
            },
        );
    }
    let mut values = Vec::from_iter(symbols.into_iter().map(|symbol| prover.symbols.get_number(symbol)));
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values
}

/// The comparisons on the measures from `first_variable` on. A threshold is a value of a positive example,
/// and is omitted if a looser one admits no more values of negative examples.
pub(super) fn list_thresholds<'a>(
    body: &Body,
    first_variable: usize,
    positives: impl Iterator<Item = &'a [Symbol]>,
    negatives: impl Iterator<Item = &'a [Symbol]>,
    prover: Prover,
    meter: &mut JoinMeter,
) -> Vec<Literal> {
    let mut measures =
        (first_variable..body.variables.len()).filter(|&index| body.variables[index].is_measure).peekable();
    if measures.peek().is_none() {
        return Vec::new();
    }
    let (examples, mut literals) = ([Vec::from_iter(positives), Vec::from_iter(negatives)], Vec::new());
    for variable in measures.map(|index| index as u8) {
        let [values, negative_values] = examples.each_ref().map(|examples| {
            collect_values(&body.literals, variable, examples.iter().copied(), prover, meter)
        });
        let count_below = |value: f64| negative_values.partition_point(|&other| other < value);
        let count_above =
            |value: f64| negative_values.len() - negative_values.partition_point(|&other| other <= value);
        for (index, &value) in values.iter().enumerate() {
            if count_below(value) > index.checked_sub(1).map_or(0, |previous| count_below(values[previous])) {
                literals.push(Literal::new(Test::AtLeast(value.to_bits()), &[variable]));
            }
            if count_above(value) > values.get(index + 1).map_or(0, |&next| count_above(next)) {
                literals.push(Literal::new(Test::AtMost(value.to_bits()), &[variable]));
            }
        }
    }
    literals
}

/// Loosens each threshold to a round number, without covering another negative example of `sample`.
pub(super) fn round_thresholds(
    literals: &mut [Literal],
    sample: &Sample,
    prover: Prover,
    meter: &mut JoinMeter,
) {
    for index in 0..literals.len() {
        let (sign, threshold, create_test): (f64, f64, fn(u64) -> Test) = match literals[index].test {
            Test::AtLeast(bits) => (1.0, f64::from_bits(bits), Test::AtLeast),
            Test::AtMost(bits) => (-1.0, f64::from_bits(bits), Test::AtMost),
            _ => continue,
        };
        let covered = prover.cover(literals, &sample.negatives, meter);
        let uncovered = sample.negatives.iter().enumerate().filter(|&(index, _)| !covered.contains(index));
        let others = [&literals[..index], &literals[index + 1..]].concat();
        let values = collect_values(
            &others,
            literals[index].arguments()[0],
            uncovered.map(|(_, example)| example),
            prover,
            meter,
        );
        if let Some(excluded) = values.into_iter().map(|value| sign * value).reduce(f64::max) {
            literals[index].test =
                create_test((sign * select_round_number(excluded, sign * threshold) + 0.0).to_bits());
        }
    }
}

/// The number in `(excluded, included]` with the fewest digits, and of those the nearest to the middle.
fn select_round_number(excluded: f64, included: f64) -> f64 {
    let middle = excluded.midpoint(included);
    let round_middle =
        |exponent: i32| format!("{:.0}e{exponent}", (middle / 10f64.powi(exponent)).round()).parse().ok();
    (-15..=15)
        .rev()
        .filter_map(round_middle)
        .find(|&number| excluded < number && number <= included)
        .unwrap_or(included)
}
