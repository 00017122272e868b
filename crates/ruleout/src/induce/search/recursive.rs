//! The search for programs with recursion or invented predicates.
//!
//! The rules of a program with no spare rule can be ordered so that each derives a new fact from the fixpoint
//! of those before it. So the search adds only such rules, and prunes on false positives, which only accumulate.

use std::sync::Arc;

use foldhash::HashSet;

use super::body::{Body, Literal, are_inputs_required, build_clause, collect_bound_variables};
use super::pool::Objective;
use super::redundancy::{bind_head, rebind_head};
use crate::induce::bias::{Language, Mode, Signature, TypeId};
use crate::induce::coverage::{Coverage, get_max_derived_count};
use crate::induce::datalog::{
    Binding, Clause, Join, JoinMeter, PredicateId, Relation, Relations, STOP, collect_slots,
    compute_fixpoint, find_dependencies,
};
use crate::induce::task::{Negatives, Task};
use crate::search::{Budget, StopReason};

/// Past this many programs, a repeated one is searched again rather than remembered.
const MAX_VISITED_COUNT: usize = 2_000_000;
const MIN_RULE_SIZE: usize = 2;

/// The index of the head among the program's predicates, and the body.
type RuleKey = (usize, Vec<Literal>);

/// A program, with its least fixpoint.
#[derive(Clone)]
struct Program {
    keys: Vec<RuleKey>,
    clauses: Vec<Clause>,
    /// The signatures of the target and then of each invented predicate.
    signatures: Vec<Signature>,
    relations: Relations,
    coverage: Coverage,
    size: usize,
    is_recursive: bool,
}

pub(in crate::induce) struct RecursiveSearch<'a> {
    task: &'a Task,
    language: &'a Language,
    objective: Objective,
    meter: JoinMeter<'a>,
    visited: HashSet<(Vec<RuleKey>, Vec<Signature>)>,
    /// The most calls of the target that a useful rule can have.
    max_call_count: Option<usize>,
    max_size: usize,
    best: Option<Program>,
    /// Proved: a program that is better than the caller's is larger than this.
    pub proved_size: usize,
    /// Whether a program was skipped because it derives too many facts.
    has_skipped_program: bool,
}

impl<'a> RecursiveSearch<'a> {
    pub fn new(task: &'a Task, language: &'a Language, objective: Objective, budget: &'a Budget) -> Self {
        let bounds = &language.bounds;
        let is_enabled = (bounds.recursion || bounds.invention) && bounds.max_clauses >= 2;
        Self {
            task,
            language,
            objective,
            meter: JoinMeter::new(budget),
            visited: HashSet::default(),
            max_call_count: None,
            max_size: 0,
            best: None,
            proved_size: if is_enabled { 2 * MIN_RULE_SIZE - 1 } else { usize::MAX },
            has_skipped_program: false,
        }
    }

    /// The clauses of the best program found since the last call.
    pub fn take_best(&mut self) -> Option<Vec<Clause>> {
        self.best.take().map(|program| program.clauses)
    }

    /// Searches the programs of the next size, for one that costs less than `known_cost`.
    pub fn advance(&mut self, known_cost: usize) -> Result<(), StopReason> {
        let bounds = &self.language.bounds;
        self.objective.max_cost = known_cost.saturating_sub(1);
        self.max_size = self.proved_size + 1;
        let empty_program = Program {
            keys: Vec::new(),
            clauses: Vec::new(),
            signatures: vec![self.language.head.clone()],
            relations: self.task.database.relations.clone(),
            coverage: Coverage::new(self.task),
            size: 0,
            is_recursive: false,
        };
        if !bounds.invention && self.max_call_count.is_none() {
            self.max_call_count = Some(self.count_useful_calls(&empty_program)?);
        }
        if self.max_call_count == Some(0)
            || self.max_size > bounds.max_clauses * (bounds.max_recursive_body + 1)
        {
            self.proved_size = usize::MAX;
            return Ok(());
        }
        self.visited.clear();
        self.extend_program(&empty_program)?;
        // A greedy continuation finds large programs long before the deepening reaches their size.
        while let Some(best) = self.best.clone().filter(|best| best.clauses.len() < bounds.max_clauses) {
            let previous_cost = self.objective.max_cost;
            self.max_size = best.size + (MIN_RULE_SIZE + 1).min(bounds.max_recursive_body + 1);
            self.extend_program(&best)?;
            if self.objective.max_cost == previous_cost {
                break;
            }
        }
        if self.has_skipped_program {
            return Err(StopReason::WorkLimit);
        }
        self.proved_size += 1;
        Ok(())
    }

    fn get_predicate(&self, head_index: usize) -> PredicateId {
        if head_index == 0 { self.task.target } else { self.task.database.predicates.len() + head_index - 1 }
    }

    /// The language of the rules for `head`. Its last modes are the predicates of `program`.
    fn build_language(&self, program: &Program, head: &Signature) -> Language {
        let mut language = Language { head: head.clone(), ..self.language.clone() };
        for (index, signature) in program.signatures.iter().enumerate() {
            let predicate = self.get_predicate(index);
            language.modes.push(Mode::new(
                predicate,
                program.relations[predicate].clone(),
                signature.clone(),
            ));
        }
        language
    }

    fn is_call(&self, literal: &Literal) -> bool {
        literal.get_mode_index().is_some_and(|index| index >= self.language.modes.len())
    }

    /// The most calls of the target in a rule whose other literals allow them all to differ from its head.
    fn count_useful_calls(&mut self, program: &Program) -> Result<usize, StopReason> {
        let (language, mut max_count) = (self.build_language(program, &self.language.head), 0);
        let (head_arity, max_body) = (language.head.types.len(), language.bounds.max_recursive_body);
        enumerate_bodies(&language, max_body, &mut |body| {
            let (calls, others): (Vec<&Literal>, Vec<&Literal>) =
                body.literals.iter().partition(|literal| self.is_call(literal));
            if calls.len() + max_body - body.literals.len() <= max_count {
                return Ok(false);
            } else if calls.len() <= max_count || !body.is_complete(&language) {
                return Ok(true);
            }
            let bound = collect_bound_variables(others.iter().copied());
            let goals = others
                .iter()
                .filter(|literal| literal.get_mode_index().is_some())
                .map(|literal| literal.build_join_goal(&language));
            let read_variables =
                (collect_bound_variables(calls.iter().copied()) | ((1 << head_arity) - 1)) & bound;
            let mut on_match = |binding: &mut Binding, _: &mut JoinMeter| {
                let is_head = |call: &&Literal| {
                    (0..).zip(call.arguments()).all(|(head, &variable): (u8, _)| {
                        head == variable
                            || collect_slots(&[head, variable]) & !bound == 0
                                && binding[usize::from(head)] == binding[usize::from(variable)]
                    })
                };
                if calls.iter().any(is_head) { read_variables } else { STOP }
            };
            let join = Join::new(goals.collect(), 0, &self.task.database.symbols);
            let is_useful = join.run(&mut bind_head(&[]), &mut self.meter, &mut on_match) == STOP;
            max_count = if is_useful { calls.len() } else { max_count };
            self.meter.check().map(|()| is_useful)
        })?;
        Ok(max_count)
    }

    /// The signatures that a new invented predicate may have, with sorted types.
    fn list_new_signatures(&self) -> Vec<Signature> {
        let signatures =
            || self.language.modes.iter().map(|mode| &mode.signature).chain([&self.language.head]);
        let types = std::collections::BTreeSet::<TypeId>::from_iter(
            signatures().flat_map(|signature| signature.types.clone()),
        );
        let max_arity = signatures().map(|signature| signature.types.len()).max().unwrap_or(0);
        let (mut all, mut previous) = (Vec::new(), vec![Vec::new()]);
        for _ in 0..max_arity {
            let extend = |prefix: &Vec<TypeId>| {
                let later_types = types.range(prefix.last().copied().unwrap_or(0)..);
                Vec::from_iter(later_types.map(|&type_id| [&prefix[..], &[type_id]].concat()))
            };
            previous = previous.iter().flat_map(extend).collect();
            all.extend(
                previous.iter().map(|types| Signature { types: types.clone(), ..Signature::default() }),
            );
        }
        // The caller may bind any subset of the arguments.
        let input_masks = |signature: &Signature| {
            0..if self.language.has_directions { 1 << signature.types.len() } else { 1 }
        };
        all.iter()
            .flat_map(|signature| {
                input_masks(signature).map(|inputs| Signature { inputs, ..signature.clone() })
            })
            .collect()
    }

    /// The size that the rules added to `program` can total.
    fn get_free_size(&self, program: &Program) -> usize {
        let max_size = self.objective.max_cost.saturating_sub(program.coverage.negatives.len());
        max_size.min(self.max_size).saturating_sub(program.size)
    }

    fn extend_program(&mut self, program: &Program) -> Result<(), StopReason> {
        let bounds = &self.language.bounds;
        let free_count = bounds.max_clauses - program.clauses.len();
        if free_count == 0 || self.get_free_size(program) < MIN_RULE_SIZE {
            return Ok(());
        }
        let mut heads: Vec<(usize, Signature)> = program.signatures.iter().cloned().enumerate().collect();
        if bounds.invention && free_count >= 2 {
            heads.extend(
                self.list_new_signatures().into_iter().map(|signature| (program.signatures.len(), signature)),
            );
        }
        for (head_index, signature) in heads {
            let language = self.build_language(program, &signature);
            // A rule for a new predicate, or the first rule, needs another rule after it.
            let needs_successor = head_index == program.signatures.len() || program.clauses.is_empty();
            let free_size =
                self.get_free_size(program).saturating_sub(MIN_RULE_SIZE * usize::from(needs_successor));
            let max_body = bounds.max_recursive_body.min(free_size.saturating_sub(1));
            enumerate_bodies(&language, max_body, &mut |body| {
                self.try_rule(program, head_index, body, &language)
            })?;
        }
        Ok(())
    }

    /// Searches `program` with the rule added. Returns whether a longer body can derive a new fact.
    fn try_rule(
        &mut self,
        program: &Program,
        head_index: usize,
        body: &Body,
        language: &Language,
    ) -> Result<bool, StopReason> {
        let (bounds, head) = (&self.language.bounds, self.get_predicate(head_index));
        let call_count = body.literals.iter().filter(|literal| self.is_call(literal)).count();
        let calls_target =
            body.literals.iter().any(|literal| literal.get_mode_index() == Some(self.language.modes.len()));
        if body.size() > self.get_free_size(program) || calls_target && !bounds.recursion {
            return Ok(false);
        }
        // The first recursive rule fires on facts from at most as many rules as it has calls.
        let base_count = program.clauses.len() + 1;
        let is_in_order = bounds.invention
            || program.is_recursive
            || call_count >= program.clauses.len().max(1)
            || call_count == 0
                && base_count < bounds.max_clauses
                && Some(base_count) <= self.max_call_count
                && body.size() + base_count < self.get_free_size(program);
        let is_allowed = is_in_order && body.is_complete(language);
        if !is_allowed && body.size() == self.get_free_size(program).min(bounds.max_recursive_body + 1) {
            return Ok(false);
        }
        let is_productive =
            self.derives_new_fact(body, language, program.relations.get(head).map(|relation| &**relation));
        self.meter.check()?;
        let max_false_positives =
            if self.objective.is_exact { 0 } else { self.objective.max_cost - program.size - body.size() };
        if !is_productive
            || !is_allowed
            || head_index == 0 && self.exceeds_false_positives(body, language, max_false_positives)
        {
            return self.meter.check().map(|()| is_productive);
        }

        let mut child = program.clone();
        if head_index == program.signatures.len() {
            child.signatures.push(language.head.clone());
            child.relations.push(Arc::new(Relation::empty(language.head.types.len())));
        }
        let key = (head_index, body.literals.clone());
        child.keys.insert(child.keys.partition_point(|other| *other < key), key);
        child.clauses.push(build_clause(head, &body.literals, language));
        (child.size, child.is_recursive) = (child.size + body.size(), child.is_recursive || call_count > 0);
        if !bounds.recursion && find_dependencies(&child.clauses, head).contains(&head) {
            return Ok(false);
        } else if self.visited.len() < MAX_VISITED_COUNT
            && !self.visited.insert((child.keys.clone(), child.signatures.clone()))
        {
            return Ok(true);
        }
        if self.close_program(&mut child, max_false_positives)? {
            let cost = child.coverage.compute_cost(child.size, self.objective);
            if cost <= self.objective.max_cost && child.is_recursive {
                (self.objective.max_cost, self.best) = (cost - 1, Some(child.clone()));
            }
            self.extend_program(&child)?;
        }
        Ok(true)
    }

    /// Whether `body` has a binding whose head is not in `known`. Unbound head variables count as new.
    fn derives_new_fact(&mut self, body: &Body, language: &Language, known: Option<&Relation>) -> bool {
        let (head_arity, bound) = (language.head.types.len(), collect_bound_variables(&body.literals));
        let is_bound = |literal: &&Literal| collect_slots(literal.arguments()) & !bound == 0;
        let goals = body.literals.iter().filter(is_bound).map(|literal| literal.build_join_goal(language));
        let known = known.filter(|_| bound.trailing_ones() as usize >= head_arity);
        let mut on_match = |binding: &mut Binding, _: &mut JoinMeter| {
            if known.is_some_and(|known| known.find_row(&binding[..head_arity]).is_some()) {
                (1 << head_arity) - 1
            } else {
                STOP
            }
        };
        self.meter.count(32);
        Join::new(goals.collect(), 0, &self.task.database.symbols).run(
            &mut bind_head(&[]),
            &mut self.meter,
            &mut on_match,
        ) == STOP
    }

    /// Whether one application of the rule for the target covers more than `max_count` negatives.
    fn exceeds_false_positives(&mut self, body: &Body, language: &Language, max_count: usize) -> bool {
        let (task, head_arity) = (self.task, language.head.types.len());
        let goals = body.literals.iter().map(|literal| literal.build_join_goal(language)).collect();
        let (head_variables, mut binding) = ((1 << head_arity) - 1, bind_head(&[]));
        if let Negatives::Listed(negatives) = &task.negatives {
            let join = Join::new(goals, head_variables, &task.database.symbols);
            let mut covered = negatives
                .rows()
                .filter(|example| join.exists(rebind_head(&mut binding, example), &mut self.meter));
            return covered.nth(max_count).is_some();
        }
        let mut covered = crate::index::TupleSet::new(head_arity);
        let mut on_match = |binding: &mut Binding, _: &mut JoinMeter| {
            if task.positives.find_row(&binding[..head_arity]).is_none() {
                covered.insert(&binding[..head_arity]);
            }
            if covered.len() > max_count { STOP } else { head_variables }
        };
        Join::new(goals, 0, &task.database.symbols).run(&mut binding, &mut self.meter, &mut on_match) == STOP
    }

    /// Extends the fixpoint to the last rule of `program`. Returns false if it has too many false positives.
    fn close_program(
        &mut self,
        program: &mut Program,
        max_false_positives: usize,
    ) -> Result<bool, StopReason> {
        let (task, mut derived_count) = (self.task, 0);
        let Program { clauses, relations, coverage, .. } = program;
        let on_new_tuple = |predicate, tuple: &[u32]| {
            if predicate == task.target {
                coverage.add_tuple(task, tuple);
            }
            derived_count += 1;
            coverage.negatives.len() <= max_false_positives && derived_count <= get_max_derived_count(task)
        };
        let rules = Vec::from_iter(clauses.iter());
        let is_closed = compute_fixpoint(
            &rules,
            rules.len() - 1,
            relations,
            &task.database.symbols,
            &mut self.meter,
            on_new_tuple,
        );
        self.has_skipped_program |= derived_count > get_max_derived_count(task);
        self.meter.check().map(|()| is_closed)
    }
}

type BodyVisitor<'a> = dyn FnMut(&Body) -> Result<bool, StopReason> + 'a;

/// Calls `visit` with each body of up to `max_body` literals. It returns whether to visit the longer ones.
fn enumerate_bodies(language: &Language, max_body: usize, visit: &mut BodyVisitor) -> Result<(), StopReason> {
    fn enumerate(
        body: &Body,
        first_variable: usize,
        inherited: &[Literal],
        language: &Language,
        max_body: usize,
        visit: &mut BodyVisitor,
    ) -> Result<(), StopReason> {
        let (are_inputs_required, mut child, mut literals) =
            (are_inputs_required(language), body.clone(), inherited.to_vec());
        if first_variable < body.variables.len() {
            literals.extend(body.list_refinements(first_variable, language, are_inputs_required));
        }
        literals.sort_by_key(|literal| literal.is_extension().then(|| literal.get_extension_key()));
        let mut open_literals = Vec::new();
        for literal in literals {
            if child.assign_child(body, literal, language)
                && child.is_canonical(language, are_inputs_required)
                && visit(&child)?
            {
                open_literals.push(literal);
            }
        }
        for (index, &literal) in open_literals.iter().enumerate().filter(|_| body.size() < max_body) {
            child.assign_child(body, literal, language);
            let siblings = &open_literals[index + usize::from(!literal.is_extension())..];
            enumerate(&child, body.variables.len(), siblings, language, max_body, visit)?;
        }
        Ok(())
    }
    if max_body == 0 {
        Ok(())
    } else {
        enumerate(&Body::new(&language.head), 0, &[], language, max_body, visit)
    }
}
