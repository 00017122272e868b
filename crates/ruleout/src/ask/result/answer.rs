//! Converts the causes to a definition that uses defined terms where they shorten it, within the language bias.

use crate::ask::domain::{Domain, Factor, PredicateDnf, get_level_bounds};
use crate::logic::dnf::expand_product;
use crate::logic::{
    Condition, Cube, Definition, IntervalSet, Language, Predicate, Relation, Rule, Scale, compare,
};

/// The maximum number of values in a rewritten condition, and of rules for one rewritten cause.
const MAX_EXPANSION_SIZE: usize = 1_000;

/// Returns the causes that `language` can express, preferring earlier ones, and then those that it cannot.
pub(in crate::ask) fn express_causes(
    domain: &Domain,
    causes: &[Cube],
    language: &Language,
) -> (Definition, Definition) {
    let complete = decode_with_defined_terms(domain, causes);
    if language.allows(&complete) {
        return (complete, Definition::default());
    }
    let (mut answer, mut omitted) = (Definition::default(), Vec::new());
    for cause in causes {
        let alternatives = [
            Some(decode_with_defined_terms(domain, std::slice::from_ref(cause)).rules),
            rewrite_cause(domain, cause, language, Vec::len),
            rewrite_cause(domain, cause, language, compute_max_disjunct_size),
        ];
        let mut extensions = alternatives
            .into_iter()
            .flatten()
            .map(|rules| answer.rules.iter().cloned().chain(rules).collect());
        match extensions.find(|extended| language.allows(extended)) {
            Some(extended) => answer = extended,
            None => omitted.push(cause),
        }
    }
    (answer, domain.decode_cubes(omitted))
}

fn compute_max_disjunct_size(disjuncts: &PredicateDnf) -> usize {
    (disjuncts.iter())
        .map(|predicates| predicates.iter().map(|predicate| predicate.values().len().max(1)).sum())
        .max()
        .unwrap_or(0)
}

/// Rewrites each condition of `cause` in the allowed operators, in the form with the lowest `compute_cost`.
fn rewrite_cause(
    domain: &Domain,
    cause: &Cube,
    language: &Language,
    compute_cost: fn(&PredicateDnf) -> usize,
) -> Option<Vec<Rule>> {
    let is_allowed = |disjuncts: &PredicateDnf| {
        language
            .kinds
            .is_none_or(|operators| disjuncts.iter().flatten().all(|predicate| operators.allows(predicate)))
    };
    let conditions = cause.0.iter().map(|(index, levels)| {
        let factor = &domain.factors[*index];
        let allowed_forms = list_equivalent_forms(factor, levels).into_iter().filter(is_allowed);
        Some(factor.build_rules(allowed_forms.min_by_key(compute_cost)?))
    });
    expand_product(conditions.collect::<Option<Vec<_>>>()?, MAX_EXPANSION_SIZE).ok()
}

/// The shortest form of `levels`, then the forms that use only bounds, `=`, `in` and `!=`.
fn list_equivalent_forms(factor: &Factor, levels: &IntervalSet) -> Vec<PredicateDnf> {
    let mut forms = vec![factor.decode_levels(levels)];
    if factor.get_value(get_level_bounds(levels).0).is_none() {
        return forms;
    }
    let list_values = |levels: &IntervalSet| {
        (levels.count() <= MAX_EXPANSION_SIZE as u64).then(|| factor.collect_values(levels))
    };
    if factor.attribute.is_ordered() {
        forms.push(levels.ranges().iter().map(|range| factor.build_bound_predicates(range)).collect());
    }
    if let Some(covered) = list_values(levels) {
        forms.push(covered.iter().map(|value| vec![Predicate::Equal(value.clone())]).collect());
        forms.push(vec![vec![Predicate::In(covered)]]);
    }
    if let Some(excluded) = list_values(&factor.all_levels().difference(levels)) {
        forms.push(vec![excluded.into_iter().map(Predicate::NotEqual).collect()]);
    }
    // An empty conjunction would also cover the missing value.
    forms.retain(|disjuncts| disjuncts.iter().all(|predicates| !predicates.is_empty()));
    forms
}

/// Decodes `causes`, substituting each defined term that makes the definition shorter.
fn decode_with_defined_terms(domain: &Domain, causes: &[Cube]) -> Definition {
    let mut definition = domain.decode_cubes(causes);
    for (term, cubes) in domain.schema.columns[domain.factors.len()..].iter().zip(&domain.defined_terms) {
        let Scale::YesNo { yes, no } = &term.scale else { continue };
        let input_columns = Vec::from_iter(
            cubes.iter().flat_map(|cube| &cube.0).map(|(factor, _)| domain.factors[*factor].name()),
        );
        for value in [yes, no] {
            let term_condition = Condition::new(&term.name, Predicate::Equal(value.as_str().into()));
            let substituted = substitute_term(domain, &definition, &term_condition, &input_columns);
            if substituted.size() < definition.size() {
                definition = substituted;
            }
        }
    }
    definition
}

/// Replaces the conditions on `input_columns` by `term_condition`, in each rule where the result is equivalent.
fn substitute_term(
    domain: &Domain,
    definition: &Definition,
    term_condition: &Condition,
    input_columns: &[&str],
) -> Definition {
    let mut current = definition.clone();
    for rule in &definition.rules {
        let retained =
            rule.conditions.iter().filter(|condition| !input_columns.contains(&condition.column.as_str()));
        if retained.clone().count() == rule.conditions.len() {
            continue;
        }
        let replacement: Rule = retained.chain([term_condition]).cloned().collect();
        let mut rules = current.rules.clone();
        rules.retain(|other| other != rule && *other != replacement);
        rules.push(replacement);
        let candidate = Definition { rules };
        if compare(&candidate, definition, &domain.schema)
            .is_ok_and(|comparison| comparison.relation == Relation::Equivalent)
        {
            current = candidate;
        }
    }
    current
}
