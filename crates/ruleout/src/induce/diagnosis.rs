//! Explains why a positive example cannot be covered without an error.

use serde::{Deserialize, Serialize};

use super::bias::Language;
use super::datalog::{Join, JoinGoal, JoinMeter, MAX_SLOT_COUNT, Relation, Symbol};
use super::sample::Sample;
use super::search::{Objective, SeparableSearch};
use super::task::{Negatives, Task};
use crate::search::{Budget, StopReason};

const MAX_DIAGNOSED_COUNT: usize = 20;
/// The work allowed for each kind of diagnosis.
const DIAGNOSIS_WORK: u64 = 20_000_000;
const MAX_NEIGHBOURHOOD_FACT_COUNT: usize = 200;

/// Why no program fits every example. Each is proved.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Obstacle {
    /// An atom is both a positive and a negative example.
    Contradiction {
        /// The atom.
        example: String,
    },
    /// A positive example has a constant that is in no fact that the language can use.
    UnknownConstant {
        /// The positive example.
        positive: String,
        /// The constant.
        constant: String,
    },
    /// The facts say nothing about a positive example that they do not say about a negative one, so every
    /// program that covers the first covers the second.
    Indistinguishable {
        /// The positive example.
        positive: String,
        /// The negative example.
        negative: String,
    },
    /// Every rule within the bounds that covers a positive example covers a negative one.
    IndistinguishableWithinBounds {
        /// The positive example.
        positive: String,
        /// The negative example.
        negative: String,
    },
}

impl Obstacle {
    /// Whether it holds for any bounds.
    pub fn is_unbounded(&self) -> bool {
        !matches!(self, Self::IndistinguishableWithinBounds { .. })
    }
}

/// An obstacle that holds for any bounds, among the first `positives`.
pub(super) fn find_obstacle<'a>(
    task: &Task,
    language: &Language,
    positives: impl Iterator<Item = &'a [Symbol]>,
    sample: &Sample,
    budget: &Budget,
) -> Option<Obstacle> {
    let budget = budget.with_work_limit(DIAGNOSIS_WORK);
    positives.take(MAX_DIAGNOSED_COUNT).find_map(|example| {
        let positive = task.format_example(example);
        if matches!(&task.negatives, Negatives::Listed(negatives) if negatives.find_row(example).is_some()) {
            return Some(Obstacle::Contradiction { example: positive });
        } else if let Some(&symbol) =
            example.iter().find(|&&symbol| list_facts(language, symbol).next().is_none())
        {
            return Some(Obstacle::UnknownConstant {
                positive,
                constant: task.database.symbols.get_text(symbol).to_owned(),
            });
        }
        let negative = find_homomorphic_negative(task, language, example, sample, &budget).ok()??;
        Some(Obstacle::Indistinguishable { positive, negative: task.format_example(negative) })
    })
}

/// The facts of the language that have `symbol`, each with whether it is a measure there.
fn list_facts(language: &Language, symbol: Symbol) -> impl Iterator<Item = (&Relation, &[Symbol], bool)> {
    language.modes.iter().flat_map(move |mode| {
        (0..mode.relation.arity()).flat_map(move |column| {
            let rows = mode.relation.get_index(1 << column).find_rows(&[symbol]);
            let is_measure = mode.signature.measures >> column & 1 == 1;
            rows.iter().map(move |&row| (&*mode.relation, mode.relation.get_row(row as usize), is_measure))
        })
    })
}

/// A negative example to which a homomorphism of the facts maps `positive`. Datalog without negation is
/// preserved by homomorphisms. The mapping moves only constants near the example, rarest first.
fn find_homomorphic_negative<'a>(
    task: &Task,
    language: &Language,
    positive: &[Symbol],
    sample: &'a Sample,
    budget: &Budget,
) -> Result<Option<&'a [Symbol]>, StopReason> {
    let is_movable = |symbol: Symbol| {
        list_facts(language, symbol).take(MAX_NEIGHBOURHOOD_FACT_COUNT).all(|(.., is_measure)| !is_measure)
    };
    let count_facts =
        |symbol: Symbol| list_facts(language, symbol).take(MAX_NEIGHBOURHOOD_FACT_COUNT + 1).count();
    let is_fixed_argument =
        |position: usize| language.head.measures >> position & 1 == 1 || !is_movable(positive[position]);
    let mut moved: Vec<Symbol> = (0..positive.len())
        .filter(|&position| !is_fixed_argument(position))
        .map(|position| positive[position])
        .collect();
    moved.retain(|symbol| {
        (0..positive.len()).all(|position| positive[position] != *symbol || !is_fixed_argument(position))
    });
    let mut meter = JoinMeter::new(budget);
    while moved.iter().map(|&symbol| count_facts(symbol)).sum::<usize>() <= MAX_NEIGHBOURHOOD_FACT_COUNT {
        let mut constants = positive.to_vec();
        let mut get_slot = |symbol: &Symbol| {
            constants.extend((!constants.contains(symbol)).then_some(*symbol));
            constants.iter().take_while(|&known| known != symbol).count().min(MAX_SLOT_COUNT) as u8
        };
        let facts = moved.iter().flat_map(|&symbol| list_facts(language, symbol));
        let facts: Vec<(&Relation, Vec<u8>)> =
            facts.map(|(relation, row, _)| (relation, row.iter().map(&mut get_slot).collect())).collect();
        if constants.len() > MAX_SLOT_COUNT {
            break;
        }
        let is_bound = |slot: usize| slot < positive.len() || !moved.contains(&constants[slot]);
        let bound = (0..constants.len()).fold(0, |mask, slot| mask | u64::from(is_bound(slot)) << slot);
        let join = Join::new(
            facts.iter().map(|(relation, slots)| JoinGoal::Positive(relation, slots)).collect(),
            bound,
            &task.database.symbols,
        );
        let mut binding = [0; MAX_SLOT_COUNT + 1];
        binding[..constants.len()].copy_from_slice(&constants);
        for negative in sample.negatives.iter() {
            let is_consistent = |left: usize| {
                (moved.contains(&positive[left]) || positive[left] == negative[left])
                    && (0..left).all(|right| {
                        (positive[left] == positive[right]) == (negative[left] == negative[right])
                    })
            };
            binding[..negative.len()].copy_from_slice(negative);
            if (0..negative.len()).all(is_consistent) && join.exists(&mut binding, &mut meter) {
                return meter.check().map(|()| Some(negative));
            }
        }
        let neighbours = constants[positive.len()..]
            .iter()
            .filter(|&symbol| !moved.contains(symbol) && is_movable(*symbol));
        let Some(&next) = neighbours.min_by_key(|&&symbol| count_facts(symbol)) else { break };
        moved.push(next);
    }
    Ok(None)
}

/// A negative example that every separable rule for `positive` covers. Each rule that tells the positive
/// from one negative also eliminates the others that it does not cover.
pub(super) fn find_bounded_obstacle(
    task: &Task,
    language: &Language,
    positive: &[Symbol],
    sample: &Sample,
    budget: &Budget,
) -> Option<Obstacle> {
    let budget = budget.with_work_limit(DIAGNOSIS_WORK);
    let mut negatives: Vec<&[Symbol]> = sample.negatives.iter().collect();
    while let Some(negative) = negatives.pop() {
        let mut pair = Sample::empty(positive.len());
        pair.positives.insert(positive);
        pair.negatives.insert(negative);
        let mut search = SeparableSearch::new(language, &task.database.symbols, &pair, Objective::new(true));
        while search.best.rules.is_empty() && !search.is_finished {
            search.advance(usize::MAX, &budget).ok()?;
        }
        if search.best.rules.is_empty() {
            let [positive, negative] = [positive, negative].map(|example| task.format_example(example));
            return Some(Obstacle::IndistinguishableWithinBounds { positive, negative });
        }
        search.retain_covered(&mut negatives, &budget).ok()?;
    }
    None
}
