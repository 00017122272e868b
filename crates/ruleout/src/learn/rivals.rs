//! Rivals: near-optimal definitions that are not equivalent to the answer (members of its Rashomon set).

use super::Rival;
use super::canonicalize::canonicalize_definition;
use super::problem::{LearningProblem, ScoredDefinition};
use super::selection::ModelSelection;
use crate::Result;
use crate::bits::BitSet;
use crate::logic::value_set::ValueSet;
use crate::logic::{Condition, Definition, Row, Schema, compare};
use crate::table::Table;

const MAX_RIVAL_COUNT: usize = 10;
/// A rival's description is at most this many bits longer than the answer's: posterior odds of about 1 to 1000.
const MAX_EXTRA_BITS: f64 = 10.0;
/// A column with at most this many values keeps all of them in the domain of a witness.
const MAX_ENUMERATED_DOMAIN_SIZE: usize = 256;

/// The rivals of the selected definition, whose reported form is `answer`, shortest description first.
pub(super) fn find_rivals(
    problem: &LearningProblem,
    selection: &mut ModelSelection,
    answer: &Definition,
) -> Result<Vec<Rival>> {
    let examples = problem.examples;
    let near_ties = score_near_ties(problem, selection)?;
    let conditions = Vec::from_iter(
        answer.conditions().chain(near_ties.iter().flat_map(|tie| tie.definition.conditions())),
    );
    let closed_schema = std::cell::LazyCell::new(|| close_domains(examples.table(), &conditions));
    let answer_rows = problem.coverage.evaluate_rules(&answer.rules)?;
    let answer_structures = [describe_structure(answer), describe_structure(&selection.selected.definition)];
    let has_answer_structure =
        |definition: &Definition| answer_structures.contains(&describe_structure(definition));
    let mut rivals: Vec<(BitSet, Rival)> = Vec::new();
    for candidate in near_ties.iter().filter(|candidate| !has_answer_structure(&candidate.definition)) {
        let covered_rows = problem.coverage.evaluate_rules(&candidate.definition.rules)?;
        let definition = canonicalize_definition(problem, &candidate.definition)?;
        let is_equivalent = |(rival_rows, rival): &(BitSet, Rival)| {
            *rival_rows == covered_rows
                && find_witness(&rival.definition, &definition, &closed_schema).is_none()
        };
        if has_answer_structure(&definition) || rivals.iter().any(is_equivalent) {
            continue;
        }
        let differing_row = (&covered_rows ^ &answer_rows).iter().next();
        let build_witness =
            || Some(complete_row(find_witness(answer, &definition, &closed_schema)?, examples.table()));
        let Some(witness) = differing_row.map(|row| examples.table().row(row)).or_else(build_witness) else {
            continue;
        };
        let rival = Rival {
            formula: definition.to_string(),
            errors: candidate.error_count(),
            covers_witness: definition.covers(examples.schema(), &witness)?,
            witness,
            witness_row: differing_row.map(|row| examples.row_number(row)),
            definition,
        };
        rivals.push((covered_rows, rival));
        if rivals.len() == MAX_RIVAL_COUNT {
            break;
        }
    }
    Ok(rivals.into_iter().map(|(_, rival)| rival).collect())
}

/// The definitions that are close to the selected one in both bits and loss, in ascending order of bits.
fn score_near_ties(
    problem: &LearningProblem,
    selection: &mut ModelSelection,
) -> Result<Vec<ScoredDefinition>> {
    let selected = &selection.selected;
    // The standard deviation of an error count is about its square root.
    let loss_tolerance = if problem.options.exact || selection.assumes_noise_free {
        0.0
    } else {
        selected.loss.sqrt().max(1.0)
    };
    let mut near_ties = Vec::new();
    for definition in selection.search.find_near_ties(&selected.definition, MAX_EXTRA_BITS) {
        let candidate = problem.score_definition(definition)?;
        let is_close = candidate.total_bits <= selected.total_bits + MAX_EXTRA_BITS
            && candidate.loss <= selected.loss + loss_tolerance;
        // A penalised column can fix almost any single error, so it gets no tolerance in size or loss.
        let adds_penalty = candidate.is_penalized && !selected.is_penalized;
        let is_no_worse = candidate.size() <= selected.size() && candidate.loss <= selected.loss;
        let is_allowed = (1..=problem.options.size.unwrap_or(usize::MAX)).contains(&candidate.size());
        if is_allowed && is_close && (!adds_penalty || is_no_worse) {
            near_ties.push(candidate);
        }
    }
    near_ties.sort_by(|a, b| a.total_bits.total_cmp(&b.total_bits));
    Ok(near_ties)
}

/// A row that exactly one of `a` and `b` covers. It is also `None` if the comparison exceeds the solver's limit.
fn find_witness(a: &Definition, b: &Definition, schema: &Schema) -> Option<Row> {
    compare(a, b, schema).ok()?.witness
}

/// `partial_row`, with its other input columns taken from the first row of `table`.
fn complete_row(partial_row: Row, table: &Table) -> Row {
    let mut row = table.row(0);
    let mut attributes = table.schema().columns.iter();
    row.retain(|_, _| attributes.next().is_some_and(|attribute| attribute.defined_as.is_none()));
    row.extend(partial_row);
    row
}

/// The schema with each domain restricted to its observed values. `profile != debug` is then equivalent to
/// `profile = release`, as is `count != 0` to `count >= 1`, and a witness uses only real values.
///
/// A large domain keeps only the values on either side of the boundaries of `conditions`.
fn close_domains(table: &Table, conditions: &[&Condition]) -> Schema {
    let mut schema = table.schema().clone();
    for (attribute, column) in schema.columns.iter_mut().zip(table.columns()) {
        let max_code = column.distinct_count() as u32;
        if attribute.is_closed() || attribute.defined_as.is_some() || max_code == 0 {
            continue;
        }
        let mut codes = Vec::from_iter(
            (1..=max_code).step_by(column.distinct_count().div_ceil(MAX_ENUMERATED_DOMAIN_SIZE)),
        );
        for condition in conditions.iter().filter(|condition| condition.column == attribute.name) {
            let Ok(values) = ValueSet::from_predicate(&condition.test, attribute) else { continue };
            let covered_codes = column.find_codes(&values, attribute);
            let boundaries = covered_codes.ranges().iter().flat_map(|range| [range.start, range.end]);
            codes.extend(
                boundaries
                    .flat_map(|code| [code.saturating_sub(1), code].map(|code| code.clamp(1, max_code))),
            );
        }
        codes.sort_unstable();
        codes.dedup();
        attribute.declared = Some(codes.into_iter().map(|code| column.value(code)).collect());
    }
    schema
}

/// A key that ignores the order of rules and conditions and the values of thresholds.
fn describe_structure(definition: &Definition) -> Vec<Vec<String>> {
    let describe_condition =
        |Condition { column, test, .. }: &Condition| match (test.is_lower_bound(), test.is_upper_bound()) {
            (false, false) => format!("{column} {test}"),
            (is_lower_bound, _) => format!("{column} {}", if is_lower_bound { '>' } else { '<' }),
        };
    let mut rules: Vec<Vec<String>> = definition
        .rules
        .iter()
        .map(|rule| rule.conditions.iter().map(describe_condition).collect())
        .collect();
    rules.iter_mut().for_each(|rule| rule.sort());
    rules.sort();
    rules
}
