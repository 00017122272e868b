//! Minimum-edit repair of a given definition (theory revision).
//!
//! Steepest descent on description length decides which errors to accept as label noise. An exact
//! search then looks for fewer edits that make no more errors.

mod cost;
mod descent;
mod diff;
mod initial;
mod problem;
mod replacements;
mod result;

pub use result::{Edit, EditOperation, RepairResult};

use crate::Result;
use crate::learn::exact::edits::{EditSearch, EditedRules};
use crate::learn::{LearnOptions, learn, round_threshold};
use crate::logic::{Definition, Language, Rule};
use crate::search::Budget;
use crate::table::{Examples, Fit};
use cost::RepairCost;
use descent::SteepestDescent;
use problem::RepairProblem;

/// The work limit of the exact search for fewer edits.
const MAX_PROOF_WORK: u64 = 1 << 29;
/// A larger total weight is scaled down to this many rows.
const MAX_REPLICATED_ROWS: usize = 1_000_000;

/// Finds the fewest edits that make `original` fit the examples, tolerating label noise as `learn` does.
///
/// An edit adds, drops or changes one condition.
///
/// ```
/// use ruleout::logic::Definition;
/// use ruleout::table::Examples;
///
/// let examples = Examples::from_csv("age,plan,free\n71,basic,yes\n66,basic,yes\n62,basic,no\n30,gold,yes\n")?;
/// let from = Definition::parse("age >= 60 or plan = gold", examples.schema())?;
/// let repaired = ruleout::revise::repair(&examples, &from, &Default::default(), &Default::default())?;
///
/// assert_eq!(repaired.fit.formula, "age >= 65 or plan = gold");
/// assert_eq!(repaired.edits[0].mends, [3]);
/// assert!(repaired.fewest);
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn repair(
    examples: &Examples,
    original: &Definition,
    language: &Language,
    budget: &Budget,
) -> Result<RepairResult> {
    examples.require_two_classes()?;
    if examples.weights().is_some() {
        return repair_weighted(examples, original, language, budget);
    }
    let original_errors = (&examples.table().evaluate_definition(original)? ^ examples.labels()).count();
    let needs_repair = original_errors > 0 || examples.row_count() == 0 || !language.allows(original);
    let options = LearnOptions { language: *language, ..Default::default() };
    let learned = needs_repair.then(|| learn(examples, &options, budget)).transpose()?;
    // An edit can use any expression of either definition.
    let examples = &examples
        .with_expressions(learned.iter().map(|learned| &learned.fit.definition).chain([original]))?;
    let problem = RepairProblem::new(examples, original, language);
    let mut rules = problem.copy_original_rules();
    let (mut lower_bound, mut descent_stop) = (0, None);
    if let Some(learned) = &learned {
        let cost = RepairCost::new(&problem, learned.trusted_labels || learned.fit.errors() == 0);
        (rules, descent_stop) =
            SteepestDescent::new(&problem, &cost, &learned.fit.definition)?.find_best_repair(budget)?;
        lower_bound = minimize_edits(&problem, &mut rules, &cost, &budget.with_work_limit(MAX_PROOF_WORK))?;
        canonicalize_edits(&problem, &mut rules, budget)?;
    }
    let distance = problem.compute_distance(&rules);
    Ok(RepairResult {
        summary: examples.summary().clone(),
        edits: result::list_edits(&problem, &rules)?,
        fit: Fit::new(rules.into_iter().flatten().collect(), examples)?,
        original: original.clone(),
        original_errors,
        distance,
        fewest: distance <= lower_bound,
        stopped: budget.spend(0).err().or(descent_stop).filter(|_| original_errors + distance > 0),
    })
}

/// Repairs on the table in which each row is repeated by its weight, and reports on the rows of `examples`.
fn repair_weighted(
    examples: &Examples,
    original: &Definition,
    language: &Language,
    budget: &Budget,
) -> Result<RepairResult> {
    let (replicated, is_exact) = examples.replicate_rows(MAX_REPLICATED_ROWS);
    let mut result = repair(&replicated, original, language, budget)?;
    for edit in &mut result.edits {
        edit.mends.dedup();
        edit.breaks.dedup();
        edit.preserves.dedup();
    }
    Ok(RepairResult {
        summary: examples.summary().clone(),
        fit: Fit::new(result.fit.definition, examples)?,
        original_errors: Fit::new(original.clone(), examples)?.errors(),
        fewest: result.fewest && is_exact,
        ..result
    })
}

/// Replaces `rules` with a repair that has fewer edits and no more errors, if one is found.
/// Returns a proved lower bound on the edit count.
fn minimize_edits(
    problem: &RepairProblem,
    rules: &mut EditedRules,
    cost: &RepairCost,
    budget: &Budget,
) -> Result<usize> {
    let RepairProblem { examples, original, language, .. } = problem;
    let (error_count, distance) = (problem.count_errors(rules)?, problem.compute_distance(rules));
    let unedited = problem.copy_original_rules();
    if language.allows(original) && problem.count_errors(&unedited)? <= error_count {
        *rules = unedited;
        return Ok(0);
    }
    let mut search = EditSearch::new(examples, language, error_count, budget);
    let unfiltered = search.minimize_edits(original, 1..distance, None)?;
    let is_improvement = |rules: &EditedRules| {
        Ok(cost.find_unprofitable_rule(rules)?.is_none() && problem.compute_distance(rules) < distance)
    };
    if unfiltered.solution.is_some()
        && let Some(solution) =
            search.minimize_edits(original, unfiltered.lower_bound..distance, Some(&is_improvement))?.solution
    {
        *rules = solution;
    }
    Ok(unfiltered.lower_bound)
}

/// Rounds new thresholds, and moves each new condition to the position of the one that it replaces.
/// When `budget` ends, the remaining rules stay as they are.
fn canonicalize_edits(problem: &RepairProblem, rules: &mut EditedRules, budget: &Budget) -> Result<()> {
    let coverage = &problem.coverage;
    let mut counts = coverage.count_coverage(rules.iter().flatten())?;
    for rule_index in (0..rules.len()).take_while(|_| budget.spend(0).is_ok()) {
        let original = problem.original.rules.get(rule_index).cloned().unwrap_or_default();
        let Some(mut rule) = rules[rule_index].clone().filter(|rule| *rule != original) else { continue };
        counts.remove_rule(coverage.evaluate_rule(&rule)?);
        let covered_by_others = counts.find_covered_rows();
        let list_changes = |rule: &Rule| diff::list_changes(Some(&original), Some(rule), problem.operators);
        let count_edits = |rule: &Rule| diff::count_edits(&list_changes(rule), Some(rule));
        for position in (0..rule.conditions.len()).rev() {
            let condition = &rule.conditions[position];
            let decided = coverage.find_decided_rows(&rule, position, &covered_by_others)?;
            let mut shorter = rule.clone();
            shorter.conditions.remove(position);
            // A new threshold replaces a looser one on its column that it makes redundant.
            let has_replacement = shorter
                .conditions
                .iter()
                .any(|other| other.column == condition.column && !original.conditions.contains(other));
            if has_replacement
                && decided.is_subset(&*coverage.evaluate_condition(condition)?)
                && count_edits(&shorter) <= count_edits(&rule)
            {
                rule = shorter;
            } else if !original.conditions.contains(condition) {
                rule.conditions[position].test =
                    round_threshold(condition, &decided, problem.examples.table())?;
            }
        }
        counts.add_rule(coverage.evaluate_rule(&rule)?);
        rules[rule_index] = Some(diff::apply_changes(&original, &rule, &list_changes(&rule)));
    }
    Ok(())
}
