//! Proof trees, which show how each rule derives an atom.

use serde::Serialize;

use super::coverage::Evaluation;
use super::datalog::{
    Binding, Clause, CompiledClause, Database, Goal, JoinMeter, Relations, STOP, Symbol, Term,
    compute_fixpoint,
};
use super::task::Task;
use crate::search::Budget;

/// The work allowed for the derivations of one program.
const DERIVATION_WORK: u64 = 100_000_000;

/// An atom, and why it holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Derivation {
    /// A ground atom or comparison.
    pub atom: String,
    /// The number of the rule that derives it, from 1. `None` for background knowledge and comparisons.
    pub rule: Option<usize>,
    /// The derivations of the rule's body.
    pub premises: Vec<Derivation>,
}

/// Facts are derived in rounds, and a proof uses only facts of earlier rounds, so it is finite.
struct Prover<'a> {
    clauses: &'a [Clause],
    database: &'a Database,
    /// The relations before each round.
    rounds: Vec<Relations>,
    meter: JoinMeter<'a>,
}

/// A derivation for each clause of `program`: of a positive example, if it is a rule for the target.
pub(super) fn derive_examples(
    task: &Task,
    program: &Evaluation,
    database: &Database,
) -> Vec<Option<Derivation>> {
    let budget = Budget::default().with_work_limit(DERIVATION_WORK);
    let clauses = &program.clauses;
    let mut prover = Prover {
        clauses,
        database,
        rounds: vec![database.relations.clone()],
        meter: JoinMeter::new(&budget),
    };
    let derive = |index: usize| {
        let is_target = clauses[index].head.predicate == task.target;
        // An example that no other rule derives shows best why this rule is needed.
        let mut rows = program.coverages[index].positives.clone();
        let others = program.coverages.iter().enumerate().filter(|&(other, _)| other != index);
        others.for_each(|(_, coverage)| rows -= &coverage.positives);
        let rows = if rows.is_empty() { &program.coverages[index].positives } else { &rows };
        let is_suitable = |tuple: &[Symbol]| {
            !is_target
                || rows.is_empty()
                || task.positives.find_row(tuple).is_some_and(|row| rows.contains(row))
        };
        let calls_program = clauses[index]
            .body_atoms()
            .any(|atom| clauses.iter().any(|clause| clause.head.predicate == atom.predicate));
        if let Some(row) = rows.iter().next().filter(|_| !calls_program) {
            return prover.apply_clause(index, 0, task.positives.get_row(row));
        }
        (0..)
            .map_while(|round| {
                prover.ensure_round(round).then(|| prover.find_application(index, round, &is_suitable))
            })
            .flatten()
            .next()
    };
    (0..clauses.len()).map(derive).collect()
}

impl Prover<'_> {
    /// Computes the rounds up to `round`, and returns false if the fixpoint or the work limit comes first.
    fn ensure_round(&mut self, round: usize) -> bool {
        const MAX_ROUND_COUNT: usize = 64;
        if round < self.rounds.len() || round == MAX_ROUND_COUNT {
            return round < MAX_ROUND_COUNT;
        }
        // Each head is renamed to a copy of its relation, so that the rules apply exactly once.
        let (previous, count) = (&self.rounds[round - 1], self.rounds[0].len());
        let mut relations = [&previous[..], previous].concat();
        let mut renamed = self.clauses.to_vec();
        renamed.iter_mut().for_each(|clause| clause.head.predicate += count);
        let mut has_grown = false;
        let on_new_tuple = |_, _: &[Symbol]| {
            has_grown = true;
            true
        };
        let is_complete = compute_fixpoint(
            &Vec::from_iter(&renamed),
            0,
            &mut relations,
            &self.database.symbols,
            &mut self.meter,
            on_new_tuple,
        );
        self.rounds.extend((is_complete && has_grown).then(|| relations.split_off(count)));
        round < self.rounds.len()
    }

    fn find_application(
        &mut self,
        index: usize,
        round: usize,
        is_suitable: &impl Fn(&[Symbol]) -> bool,
    ) -> Option<Derivation> {
        let (compiled, mut found) = (CompiledClause::new(&self.clauses[index]), None);
        let join =
            compiled.plan(false, &self.database.symbols, |_, predicate| &self.rounds[round][predicate]);
        compiled.for_each_tuple(&join, &mut self.meter, |tuple| {
            found = is_suitable(tuple).then(|| tuple.to_vec());
            found.is_none()
        });
        self.apply_clause(index, round, &found?)
    }

    /// The derivation of `tuple` by the clause `index` from the facts before `round`.
    fn apply_clause(&mut self, index: usize, round: usize, tuple: &[Symbol]) -> Option<Derivation> {
        let (clauses, database) = (self.clauses, self.database);
        let compiled = CompiledClause::new(&clauses[index]);
        let mut binding: Binding = compiled.initial_binding;
        binding[..tuple.len()].copy_from_slice(tuple);
        let join = compiled.plan(true, &database.symbols, |_, predicate| &self.rounds[round][predicate]);
        if join.run(&mut binding, &mut self.meter, &mut |_, _| STOP) != STOP || self.meter.check().is_err() {
            return None;
        }
        let (atom, goals) = clauses[index].format_literals(database, |variable| {
            database.symbols.get_text(binding[usize::from(variable)]).to_owned()
        });
        let derive_premise = |(goal, atom): (&Goal, String)| {
            let Some(called) = goal
                .get_atom()
                .filter(|called| clauses.iter().any(|clause| clause.head.predicate == called.predicate))
            else {
                return Some(Derivation { atom, rule: None, premises: Vec::new() });
            };
            let get_value = |term: &Term| {
                if let Term::Variable(variable) = term { binding[usize::from(*variable)] } else { 0 }
            };
            let tuple: Vec<Symbol> = called.arguments.iter().map(get_value).collect();
            let first_round = (1..=round)
                .find(|&earlier| self.rounds[earlier][called.predicate].find_row(&tuple).is_some())?;
            let mut indices =
                (0..clauses.len()).filter(|&other| clauses[other].head.predicate == called.predicate);
            indices.find_map(|other| self.apply_clause(other, first_round - 1, &tuple))
        };
        let premises = clauses[index].body.iter().zip(goals).map(derive_premise).collect::<Option<_>>()?;
        Some(Derivation { atom, rule: Some(index + 1), premises })
    }
}
