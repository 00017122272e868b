//! Discovery of expressions (constructive induction), for any learner that has a residual for each row.
//!
//! Families of candidates are generated lazily and screened on a small sample. Those that pass are tuned on a larger
//! one, and accepted if they save more bits than they cost and than plain conditions on their operands would. The
//! learner then gets each as an ordinary column, at a cost of [`compute_family_bits`].

mod calendar;
mod code_length;
mod compare;
mod count;
mod enumerate;
mod pairs;
mod residuals;
mod sample;
mod text;

use rayon::prelude::*;

pub(crate) use self::code_length::compute_family_bits;
pub(crate) use self::enumerate::add_named_kinds;
use self::residuals::ResidualSum;
pub(crate) use self::residuals::{MAX_RESIDUAL_ROWS, Residuals};
use self::sample::Sample;
use self::text::TextSource;
use crate::Result;
use crate::logic::{Expression, OperatorSet};
use crate::search::Budget;
use crate::table::Examples;

/// The rows on which every family is screened.
const SCREENING_ROWS: usize = 512;
/// The most expressions that one set of residuals yields.
const MAX_CANDIDATE_COUNT: usize = 8;

/// An expression that passed screening.
#[derive(Debug, Clone)]
pub(crate) struct Candidate {
    pub expression: Expression,
    /// The bits that its best condition saves on the sample, beyond its cost and beyond plain conditions.
    pub net_bits: f64,
    /// The share of the residuals' bits that its best condition saves.
    pub explained_share: f64,
}

/// The result of [`screen_expressions`].
#[derive(Default)]
pub(crate) struct Screening {
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// Whether one condition on an expression explains the whole sample, whether or not it saves bits.
    pub has_perfect_fit: bool,
}

/// Expressions of which the best is found together.
enum Family {
    Equality([usize; 2]),
    Inequality([usize; 2]),
    Calendar(usize),
    Text(TextSource),
    Count(count::CountStart),
}

/// An expression with its best condition.
struct Proposal {
    expression: Expression,
    /// The rows on one side of the condition.
    part: ResidualSum,
    /// The bits of the condition's values or thresholds.
    predicate_bits: f64,
    /// The columns whose plain conditions it must beat.
    operands: Vec<usize>,
}

impl Proposal {
    fn new(expression: Expression, part: ResidualSum, predicate_bits: f64, operands: Vec<usize>) -> Self {
        Self { expression, part, predicate_bits, operands }
    }

    /// Scores it on `sample`, and charges it `cost_share` of its code length.
    fn into_candidate(self, sample: &Sample, cost_share: f64) -> Candidate {
        let table = sample.examples.table();
        let column_bits = 2.0 + (table.columns().len().max(1) as f64).log2();
        let cost_bits = column_bits + compute_family_bits(&self.expression, table) + self.predicate_bits;
        let gain_bits = sample.residuals.compute_gain(self.part);
        Candidate {
            expression: self.expression,
            net_bits: gain_bits - sample.estimate_plain_gain(&self.operands) - cost_share * cost_bits,
            explained_share: gain_bits / sample.residuals.total_bits,
        }
    }
}

/// Finds the expressions of the kinds in `operators` that explain `residuals`. It stops early if `budget` runs out.
pub(crate) fn screen_expressions(
    examples: &Examples,
    residuals: &Residuals,
    operators: OperatorSet,
    budget: &Budget,
) -> Result<Screening> {
    if residuals.total_bits <= 0.0 || budget.spend(0).is_err() {
        return Ok(Screening::default());
    }
    let screening_residuals = residuals.subsample(SCREENING_ROWS);
    let (small_sample, large_sample) =
        (Sample::new(examples, &screening_residuals), Sample::new(examples, residuals));
    let screen_family = |family: Family| -> Result<(Vec<Candidate>, bool)> {
        if budget.spend(0).is_err() {
            return Ok(Default::default());
        }
        // The small sample has less evidence, so it charges half.
        let screened = family.find_candidates(&small_sample, false)?;
        let is_perfect = |candidate: &Candidate| candidate.explained_share > 1.0 - 1e-9;
        if !screened.iter().any(|candidate| candidate.net_bits > 0.0 || is_perfect(candidate)) {
            return Ok(Default::default());
        }
        let candidates = family.find_candidates(&large_sample, true)?;
        let has_perfect_fit = candidates.iter().any(is_perfect);
        Ok((candidates, has_perfect_fit))
    };
    let results: Vec<_> =
        list_families(&small_sample, operators).into_par_iter().map(screen_family).collect::<Result<_>>()?;
    let has_perfect_fit = results.iter().any(|(_, has_perfect_fit)| *has_perfect_fit);
    let mut scored: Vec<(Candidate, f64)> = Vec::new();
    for candidate in results.into_iter().flat_map(|(candidates, _)| candidates) {
        if scored.iter().all(|(other, _)| other.expression != candidate.expression) {
            let net_bits = candidate.net_bits;
            scored.push((candidate, net_bits));
        }
    }
    Ok(Screening { candidates: pairs::select_best(scored, MAX_CANDIDATE_COUNT), has_perfect_fit })
}

fn list_families(sample: &Sample, operators: OperatorSet) -> Vec<Family> {
    let mut families = Vec::new();
    if operators.compare {
        families.extend(pairs::shortlist_equal_pairs(sample).into_iter().map(Family::Equality));
        families.extend(pairs::shortlist_ordered_pairs(sample).into_iter().map(Family::Inequality));
    }
    if operators.calendar {
        let columns =
            sample.list_columns(|attribute, _| !calendar::list_calendar_parts(attribute).is_empty());
        families.extend(columns.into_iter().map(Family::Calendar));
    }
    if operators.text {
        let free_text = (0..sample.examples.count_free_text_columns()).map(TextSource::FreeText);
        let sources =
            sample.list_columns(text::has_patterns).into_iter().map(TextSource::Feature).chain(free_text);
        families.extend(sources.map(Family::Text));
    }
    if operators.count {
        families.extend(count::list_count_starts(sample, operators).into_iter().map(Family::Count));
    }
    families
}

impl Family {
    /// The best members on `sample`. Only if `is_final` are they fully tuned and charged.
    fn find_candidates(&self, sample: &Sample, is_final: bool) -> Result<Vec<Candidate>> {
        let proposals = match self {
            Self::Equality(pair) => Vec::from_iter(compare::propose_equality(sample, *pair)),
            Self::Inequality(pair) => compare::propose_inequalities(sample, *pair),
            Self::Calendar(column) => calendar::propose_calendar_parts(sample, *column),
            Self::Text(source) => {
                text::propose_patterns(sample, *source, if is_final { usize::MAX } else { 1 })
            }
            Self::Count(start) => Vec::from_iter(count::propose_count(sample, start, is_final)?),
        };
        let candidates = proposals
            .into_iter()
            .map(|proposal| proposal.into_candidate(sample, if is_final { 1.0 } else { 0.5 }));
        Ok(match self {
            // The members are alternative forms of one boundary.
            Self::Inequality(_) => Vec::from_iter(
                candidates
                    .reduce(|best, next| if next.net_bits > best.net_bits + 1e-6 { next } else { best }),
            ),
            _ => candidates.collect(),
        })
    }
}
