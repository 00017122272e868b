//! The search for programs whose rules do not call each other: column generation, deepened by rule size.

use super::body::Literal;
use super::enumerate::Pass;
use super::pool::{Objective, Rule, remove_dominated_rules};
use super::pricing::Prices;
use super::redundancy::{LanguageProperties, Prover, bind_head};
use super::selection::{Selection, Selector};
use super::thresholds::round_thresholds;
use crate::bits::BitSet;
use crate::induce::bias::Language;
use crate::induce::datalog::{JoinMeter, Symbol, SymbolTable};
use crate::induce::sample::Sample;
use crate::search::{Budget, StopReason};

/// The work allowed for exact selection while larger rules remain to be searched.
const INTERIM_SELECTION_WORK: u64 = 20_000_000;
/// The number of uncovered positives that a pass of an exact search tries to cover.
const MAX_UNCOVERED_COUNT: usize = 4;

pub(in crate::induce) struct SeparableSearch<'a> {
    prover: Prover<'a>,
    properties: LanguageProperties,
    sample: &'a Sample,
    objective: Objective,
    pool: Vec<Rule>,
    cover_counts: Vec<u64>,
    /// The node count of the last pass of each finished level.
    node_counts: Vec<u64>,
    pub best: Selection,
    /// The rule size up to which rules have been enumerated.
    pub level: usize,
    /// Proved: a program that is better than `best` and the caller's has a rule larger than this.
    pub proved_level: usize,
    /// Whether the bound on the body's length excluded rules.
    pub is_size_limited: bool,
    pub is_finished: bool,
}

impl<'a> SeparableSearch<'a> {
    pub fn new(
        language: &'a Language,
        symbols: &'a SymbolTable,
        sample: &'a Sample,
        objective: Objective,
    ) -> Self {
        Self {
            prover: Prover { language, symbols },
            properties: LanguageProperties::new(language),
            sample,
            objective,
            pool: Vec::new(),
            cover_counts: vec![0; sample.positives.len()],
            node_counts: Vec::new(),
            best: Selection { rules: Vec::new(), cost: objective.compute_cost(0, 0, sample.positives.len()) },
            level: 1,
            proved_level: 1,
            is_size_limited: false,
            is_finished: false,
        }
    }

    /// The bodies of the best program, with rounded thresholds.
    pub fn list_best_bodies(&self) -> Vec<Vec<Literal>> {
        let budget = Budget::default();
        let mut bodies: Vec<Vec<Literal>> =
            self.best.rules.iter().map(|rule| rule.literals.clone()).collect();
        bodies
            .iter_mut()
            .for_each(|body| round_thresholds(body, self.sample, self.prover, &mut JoinMeter::new(&budget)));
        bodies
    }

    /// Keeps the `examples` that every rule of the best program covers.
    pub fn retain_covered(&self, examples: &mut Vec<&[Symbol]>, budget: &Budget) -> Result<(), StopReason> {
        let mut meter = JoinMeter::new(budget);
        for rule in &self.best.rules {
            let join = self.prover.plan(&rule.literals, u64::MAX, 0);
            examples.retain(|example| join.exists(&mut bind_head(example), &mut meter));
        }
        meter.check()
    }

    /// The indices of the positives that no known rule covers.
    pub fn find_uncovered_positives(&self) -> BitSet {
        let mut uncovered = BitSet::full(self.sample.positives.len());
        self.pool.iter().for_each(|rule| uncovered -= &rule.positives);
        uncovered
    }

    fn update_max_cost(&mut self, known_cost: usize) {
        self.objective.max_cost = known_cost.min(self.best.cost).saturating_sub(1);
    }

    fn create_selector<'b>(&'b self, budget: &'b Budget) -> Selector<'b> {
        let empty =
            [&self.sample.positives, &self.sample.negatives].map(|examples| BitSet::empty(examples.len()));
        Selector { pool: &self.pool, objective: self.objective, empty, budget }
    }

    /// Searches the next level, for programs that cost less than `known_cost` too.
    pub fn advance(&mut self, known_cost: usize, budget: &Budget) -> Result<(), StopReason> {
        let max_size = self.prover.language.bounds.max_body + 1;
        // Once the prices rather than the level bound the enumeration, one pass can finish it.
        let has_levelled =
            matches!(self.node_counts[..], [_, _, _, .., previous, last] if last < 2 * previous);
        self.level = if has_levelled { max_size } else { max_size.min(self.level + 1) };
        // The first levels are cheap, and count how often each positive is covered.
        let mut max_uncovered_count = if self.level <= 3 { usize::MAX } else { MAX_UNCOVERED_COUNT };
        loop {
            self.update_max_cost(known_cost);
            let Self { prover, sample, objective, .. } = *self;
            let prices = Prices::new(
                &self.pool,
                &sample.positives,
                &self.cover_counts,
                objective,
                self.level,
                max_uncovered_count,
                budget,
            )?;
            let dominators = self.pool.iter().filter(|rule| rule.standalone_cost() <= self.level).collect();
            let properties = &self.properties;
            let pass = Pass {
                prover,
                properties,
                sample,
                objective,
                prices: &prices,
                dominators,
                max_size: self.level,
                budget,
            };
            let result = pass.run();
            self.cover_counts.iter_mut().zip(result.cover_counts).for_each(|(total, count)| *total += count);
            // A pass that was cut short still has rules that can improve the answer.
            let final_budget = Budget::default().with_work_limit(INTERIM_SELECTION_WORK * 10);
            self.add_rules(
                result.rules,
                known_cost,
                if result.stop.is_some() { &final_budget } else { budget },
            )
            .map_err(|stop| result.stop.unwrap_or(stop))?;
            if let Some(stop) = result.stop {
                return Err(stop);
            } else if result.violation_count > 0 {
                continue;
            }
            let is_last = !result.is_size_limited || self.level == max_size;
            if is_last && objective.is_exact && self.find_uncovered_positives().count() > max_uncovered_count
            {
                // There is no exact program. The rest of the search shows which positives are the cause.
                max_uncovered_count = usize::MAX;
                continue;
            }
            self.node_counts.push(result.node_count);
            self.is_size_limited = result.is_size_limited;
            let selected = match prices.gap < 0.0 {
                true => Ok(()),
                false if is_last => self.select_exactly(budget),
                false => self.select_exactly(&budget.with_work_limit(INTERIM_SELECTION_WORK)),
            };
            match selected {
                Ok(()) => (self.proved_level, self.is_finished) = (self.level, is_last),
                Err(stop) if is_last => return Err(stop),
                Err(_) => budget.spend(0)?,
            }
            return Ok(());
        }
    }

    fn add_rules(&mut self, rules: Vec<Rule>, known_cost: usize, budget: &Budget) -> Result<(), StopReason> {
        if rules.is_empty() {
            return Ok(());
        }
        self.pool = remove_dominated_rules([self.pool.clone(), rules].concat(), budget)?;
        let mut best = self.best.clone();
        let result = self.create_selector(budget).improve(&mut best);
        self.best = best;
        self.update_max_cost(known_cost);
        if !self.objective.is_exact {
            self.pool.retain(|rule| rule.standalone_cost() <= self.objective.max_cost);
        }
        result
    }

    fn select_exactly(&mut self, budget: &Budget) -> Result<(), StopReason> {
        let mut best = self.best.clone();
        let result = self.create_selector(budget).minimize(&Vec::from_iter(&self.pool), &mut best, budget);
        self.best = best;
        result
    }
}
