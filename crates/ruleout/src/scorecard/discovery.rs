//! The rounds of the search: screen expressions against the residuals, and search again if any are new.

use super::ScorecardOptions;
use super::presentation::build_rules;
use super::search::TermSearch;
use crate::Result;
use crate::learn::expressions::screen_expressions;
use crate::logic::{Expression, OperatorSet, Rule};
use crate::search::{Budget, StopReason};
use crate::table::Examples;

/// The first screening is against the constant model, and the second against the first scorecard.
const SCREENING_ROUND_COUNT: usize = 2;

/// The rules for `sample`, which holds the share `sampled_share` of the table, and why the search stopped early.
pub(super) fn select_rules(
    sample: &Examples,
    sampled_share: f64,
    options: &ScorecardOptions,
    budget: &Budget,
) -> Result<(Vec<Rule>, Option<StopReason>)> {
    let operators = options.language.kinds.unwrap_or(OperatorSet::ALL);
    // The search takes a count for one condition, so a count could break a limit on size.
    let count = operators.count && options.size.or(options.language.max_conditions).is_none();
    let kinds = OperatorSet { count, ..operators };
    let add_expressions = |expressions: &mut Vec<Expression>, search: &TermSearch| -> Result<bool> {
        let previous_count = expressions.len();
        if kinds.has_expressions() {
            for candidate in
                screen_expressions(sample, &search.compute_residuals(), kinds, budget)?.candidates
            {
                if !expressions.contains(&candidate.expression) {
                    expressions.push(candidate.expression);
                }
            }
        }
        Ok(expressions.len() > previous_count)
    };
    let mut expressions = Vec::new();
    for round in 0.. {
        let extended = sample.with_derived_columns(expressions.clone())?;
        let mut search = TermSearch::new(&extended, sampled_share, options, budget);
        if round == 0 && add_expressions(&mut expressions, &search)? {
            continue;
        }
        let stopped = search.run().err();
        if stopped.is_none()
            && search.is_significant
            && round < SCREENING_ROUND_COUNT
            && add_expressions(&mut expressions, &search)?
        {
            continue;
        }
        let coded_rules = if search.is_significant { &search.current.rules[..] } else { &[] };
        return Ok((
            build_rules(coded_rules, &extended, operators, options.min_rows as f64 * sampled_share)?,
            stopped,
        ));
    }
    unreachable!("a round after the last screening returns")
}
