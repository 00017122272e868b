//! Stratification and semi-naive bottom-up evaluation.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{
    Atom, Binding, Clause, Database, Goal, Join, JoinGoal, JoinMeter, MAX_ARITY, MAX_SLOT_COUNT, PredicateId,
    Relation, Relations, STOP, Symbol, SymbolTable, Term, collect_slots,
};
use crate::index::TupleSet;
use crate::search::{Budget, StopReason};
use crate::{Error, Result};

const MAX_DERIVED_COUNT: usize = 20_000_000;
const MAX_JOIN_STEP_COUNT: u64 = 2_000_000_000;

/// A clause with a slot for each variable and each constant.
pub(crate) struct CompiledClause<'a> {
    clause: &'a Clause,
    head_slots: Vec<u8>,
    goal_slots: Vec<Vec<u8>>,
    constant_slots: u64,
    /// The constants in their slots.
    pub initial_binding: Binding,
}

impl<'a> CompiledClause<'a> {
    pub fn new(clause: &'a Clause) -> Self {
        let (mut initial_binding, mut constant_slots) = ([0; MAX_SLOT_COUNT + 1], 0u64);
        let mut assign_slot = |term: &Term| match *term {
            Term::Constant(symbol) => {
                let slot = MAX_SLOT_COUNT - 1 - constant_slots.count_ones() as usize;
                (initial_binding[slot], constant_slots) = (symbol, constant_slots | 1 << slot);
                slot as u8
            }
            Term::Variable(index) => index,
            Term::Number(_) => unreachable!("a threshold is never an argument"),
        };
        let mut assign_slots = |atom: &Atom| atom.arguments.iter().map(&mut assign_slot).collect();
        let head_slots = assign_slots(&clause.head);
        let goal_slots =
            clause.body.iter().map(|goal| goal.get_atom().map_or(Vec::new(), &mut assign_slots)).collect();
        Self { clause, head_slots, goal_slots, constant_slots, initial_binding }
    }

    /// Plans the body, with `get_relation(goal index, predicate)` for each atom. If `is_head_bound`, the
    /// caller puts the head's distinct variables in the first slots.
    pub fn plan(
        &'a self,
        is_head_bound: bool,
        symbols: &'a SymbolTable,
        get_relation: impl Fn(usize, PredicateId) -> &'a Relation,
    ) -> Join<'a> {
        let goals = self.clause.body.iter().zip(&self.goal_slots).enumerate().map(
            |(index, (goal, slots))| match goal {
                Goal::Positive(atom) => JoinGoal::Positive(get_relation(index, atom.predicate), slots),
                Goal::Negative(atom) => JoinGoal::Negative(get_relation(index, atom.predicate), slots),
                &Goal::Compare(left, comparison, right) => JoinGoal::Compare(left, comparison, right),
            },
        );
        let head_slots = if is_head_bound { collect_slots(&self.head_slots) } else { 0 };
        Join::new(goals.collect(), self.constant_slots | head_slots, symbols)
    }

    /// Calls `on_tuple` with each head tuple, perhaps repeatedly, while it returns true. Returns whether
    /// all were visited.
    pub fn for_each_tuple(
        &self,
        join: &Join,
        meter: &mut JoinMeter,
        mut on_tuple: impl FnMut(&[Symbol]) -> bool,
    ) -> bool {
        let (head_mask, mut tuple) = (collect_slots(&self.head_slots), [0; MAX_ARITY]);
        let mut on_match = |binding: &mut Binding, _: &mut JoinMeter| {
            tuple
                .iter_mut()
                .zip(&self.head_slots)
                .for_each(|(cell, &slot)| *cell = binding[usize::from(slot)]);
            if on_tuple(&tuple[..self.head_slots.len()]) { head_mask } else { STOP }
        };
        join.run(&mut self.initial_binding.clone(), meter, &mut on_match) != STOP
    }
}

/// The predicates that the `rules` for `predicate` use, directly or not. It includes `predicate` only if
/// that is recursive.
pub(crate) fn find_dependencies(rules: &[Clause], predicate: PredicateId) -> BTreeSet<PredicateId> {
    let (mut dependencies, mut stack) = (BTreeSet::new(), vec![predicate]);
    while let Some(head) = stack.pop() {
        let atoms = rules.iter().filter(|rule| rule.head.predicate == head).flat_map(Clause::body_atoms);
        stack.extend(atoms.map(|atom| atom.predicate).filter(|&used| dependencies.insert(used)));
    }
    dependencies
}

/// Groups the rules by mutual recursion, each group after those that it uses. The error is the index of
/// a rule that negates its own group.
pub(crate) fn stratify(rules: &[Clause]) -> Result<Vec<Vec<&Clause>>, usize> {
    let mut closures: BTreeMap<PredicateId, BTreeSet<PredicateId>> = BTreeMap::new();
    for head in rules.iter().map(|rule| rule.head.predicate) {
        closures.entry(head).or_insert_with(|| find_dependencies(rules, head)).insert(head);
    }
    // Mutually recursive predicates have equal closures, and a dependency has a smaller one.
    let mut strata: BTreeMap<_, Vec<&Clause>> = BTreeMap::new();
    for (index, rule) in rules.iter().enumerate() {
        let closure = &closures[&rule.head.predicate];
        let is_negative_cycle = |goal: &Goal| matches!(goal, Goal::Negative(atom) if closures.get(&atom.predicate) == Some(closure));
        if rule.body.iter().any(is_negative_cycle) {
            return Err(index);
        }
        strata.entry((closure.len(), closure)).or_default().push(rule);
    }
    Ok(strata.into_values().collect())
}

/// Extends `relations` to the least fixpoint of `rules`, which negate none of their heads.
///
/// `relations` is already closed under the first `closed_count` rules. `on_new_tuple` returns whether to
/// continue, and the result is whether the fixpoint was reached.
pub(crate) fn compute_fixpoint(
    rules: &[&Clause],
    closed_count: usize,
    relations: &mut Relations,
    symbols: &SymbolTable,
    meter: &mut JoinMeter,
    mut on_new_tuple: impl FnMut(PredicateId, &[Symbol]) -> bool,
) -> bool {
    let compiled_rules: Vec<CompiledClause> = rules.iter().map(|rule| CompiledClause::new(rule)).collect();
    let mut derived: BTreeMap<PredicateId, TupleSet> =
        rules.iter().map(|rule| (rule.head.predicate, TupleSet::new(rule.head.arguments.len()))).collect();
    let initial_relations: BTreeMap<PredicateId, Arc<Relation>> =
        derived.keys().map(|&head| (head, relations[head].clone())).collect();
    let publish = |relations: &mut Relations, derived: &BTreeMap<PredicateId, TupleSet>| {
        for (&head, tuples) in derived {
            let initial = &initial_relations[&head];
            let row_count = initial.row_count() + tuples.len();
            if row_count > relations[head].row_count() {
                let cells = initial.rows().chain(tuples.iter()).flatten().copied().collect();
                relations[head] = Arc::new(Relation::new(initial.arity(), row_count, cells));
            }
        }
    };
    // With at most one recursive goal in each rule, an iteration reads only the deltas.
    let is_linear = rules
        .iter()
        .all(|rule| rule.body_atoms().filter(|atom| derived.contains_key(&atom.predicate)).count() < 2);
    let is_recursive =
        rules.iter().flat_map(|rule| rule.body_atoms()).any(|atom| derived.contains_key(&atom.predicate));
    let mut deltas: Option<BTreeMap<PredicateId, Relation>> = None;
    loop {
        let previous_counts: Vec<usize> = derived.values().map(TupleSet::len).collect();
        for (rule_index, (rule, compiled)) in rules.iter().zip(&compiled_rules).enumerate() {
            let variants: Vec<Option<(usize, &Relation)>> = match &deltas {
                None => Vec::from_iter((rule_index >= closed_count).then_some(None)),
                Some(deltas) => (rule.body.iter().enumerate())
                    .filter_map(|(index, goal)| Some(Some((index, deltas.get(&goal.get_atom()?.predicate)?))))
                    .collect(),
            };
            let head = rule.head.predicate;
            let (initial, tuples) = (&initial_relations[&head], derived.entry(head).or_default());
            for delta in variants {
                let join = compiled.plan(false, symbols, |index, predicate| match delta {
                    Some((delta_index, relation)) if delta_index == index => relation,
                    _ => &relations[predicate],
                });
                let is_complete = compiled.for_each_tuple(&join, meter, |tuple| {
                    initial.find_row(tuple).is_some() || !tuples.insert(tuple).1 || on_new_tuple(head, tuple)
                });
                if !is_complete {
                    return false;
                }
            }
        }
        let changed = derived
            .iter()
            .zip(previous_counts)
            .filter(|((_, tuples), count)| is_recursive && tuples.len() > *count);
        let new_deltas = BTreeMap::from_iter(changed.map(|((&head, tuples), count)| {
            let cells = (count..tuples.len()).flat_map(|index| tuples.get(index)).copied().collect();
            (head, Relation::new(tuples.arity(), tuples.len() - count, cells))
        }));
        if new_deltas.is_empty() || !is_linear {
            publish(relations, &derived);
        }
        if new_deltas.is_empty() {
            return true;
        }
        deltas = Some(new_deltas);
    }
}

/// Adds to the relations of `database` all that follows from its rules. `rule_locations` are for errors.
pub(crate) fn evaluate_program(
    database: &mut Database,
    rule_locations: &[String],
    budget: &Budget,
) -> Result<()> {
    let Database { symbols, predicates, relations, rules } = database;
    let strata = stratify(rules).map_err(|index| {
        let head = &predicates[rules[index].head.predicate];
        let error = Error::input(format!("{head} depends on its own negation"));
        error
            .hint("negation must be stratified: negate only what is defined without this rule")
            .at(&rule_locations[index])
    })?;
    let budget = budget.with_work_limit(MAX_JOIN_STEP_COUNT);
    let (mut meter, mut derived_count) = (JoinMeter::new(&budget), 0);
    for stratum in strata {
        let count_tuple = |_, _: &[Symbol]| {
            derived_count += 1;
            derived_count <= MAX_DERIVED_COUNT
        };
        if !compute_fixpoint(&stratum, 0, relations, symbols, &mut meter, count_tuple) {
            let cause = match meter.check() {
                Ok(()) => format!("derive more than the limit of {MAX_DERIVED_COUNT} facts"),
                Err(StopReason::WorkLimit) => "exceed the limit on the size of joins".to_owned(),
                Err(StopReason::TimeLimit) => "were not evaluated within the time limit".to_owned(),
                Err(StopReason::Interrupted) => "were interrupted".to_owned(),
            };
            return Err(Error::limit(format!(
                "the rules for {} {cause}",
                predicates[stratum[0].head.predicate]
            )));
        }
    }
    Ok(())
}
