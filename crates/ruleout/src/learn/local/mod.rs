//! Iterated local search for a short description, on bitsets over a stratified sample of the rows.

mod archive;
mod candidate_literals;
mod hill_climber;
mod iterated_search;
mod neighbours;
mod pool;
mod sample;
mod scanner;
mod solution;

use rayon::prelude::*;

use self::archive::{ArchivedSolution, SolutionArchive};
use self::candidate_literals::MAX_ENUMERATED_VALUES;
use self::hill_climber::HillClimber;
use self::iterated_search::ScoredSolution;
use self::pool::{LiteralPool, PoolRule, count_literals};
use self::sample::StratifiedSample;
use self::solution::CandidateRuleSet;
use super::description_length::MAX_THRESHOLD_COUNT;
use super::problem::LearningProblem;
use crate::bits::BitSet;
use crate::logic::{Definition, Language};
use crate::search::StopReason;

/// The number of independent searches. It is fixed, so that the result does not depend on the thread count.
const CHAIN_COUNT: u64 = 2;
/// The effort of a search under a size limit, whose iterations are short and whose local optima are many.
const LIMITED_SIZE_EFFORT: f64 = 4.0;
/// The work after which the enumeration of pairs of literals stops.
const PAIR_WORK_LIMIT: u64 = 100_000_000;
/// Up to this row count, many definitions tie and scans are fast, so near ties include new two-condition rules.
const MAX_ROWS_FOR_NEW_RULES: f64 = 200.0;
/// The time of a scan is linear in the literal count, so wide tables get fewer thresholds to stay near this.
const TARGET_LITERAL_COUNT: usize = 16_384;
/// The fewest thresholds per column, however wide the table.
const MIN_THRESHOLD_COUNT: usize = 4;
/// The target size of all literals' bitsets (8 MiB), which determines the sample size.
const TARGET_POOL_BITS: usize = 1 << 26;
const MIN_SAMPLE_ROWS: usize = 4096;
const MAX_SAMPLE_ROWS: usize = 32_768;

/// A search over one sample and one pool of literals, which remembers its best solutions between runs.
pub(super) struct LocalSearch<'a> {
    problem: &'a LearningProblem<'a>,
    pool: LiteralPool<'a>,
    /// The approximate number of thresholds per column.
    threshold_count: usize,
    /// The result of the last run, from which the next one starts.
    current_rules: Vec<PoolRule>,
    archive: SolutionArchive,
    /// The limits of the next run, and the maximum number of conditions in its solution.
    language: Language,
    max_size: usize,
    pub stop_reason: Option<StopReason>,
}

impl<'a> LocalSearch<'a> {
    /// A search that starts from the empty definition.
    pub fn new(problem: &'a LearningProblem<'a>) -> Self {
        Self::with_start(problem, &Definition::default(), None, 0)
    }

    /// A search that starts from `start`, with a sample and thresholds that favour its `misclassified` rows.
    pub fn restart_from(
        problem: &'a LearningProblem<'a>,
        start: &Definition,
        misclassified: &BitSet,
        seed: u64,
    ) -> Self {
        Self::with_start(problem, start, Some(misclassified), seed)
    }

    fn with_start(
        problem: &'a LearningProblem<'a>,
        start: &Definition,
        misclassified: Option<&BitSet>,
        seed: u64,
    ) -> Self {
        let columns = problem.examples.table().columns();
        let threshold_count =
            (TARGET_LITERAL_COUNT / columns.len().max(1)).clamp(MIN_THRESHOLD_COUNT, MAX_THRESHOLD_COUNT);
        let literal_count: usize =
            columns.iter().map(|column| column.distinct_count().min(threshold_count)).sum();
        let max_rows = (TARGET_POOL_BITS / literal_count.max(1)).clamp(MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS);
        let rng = &mut fastrand::Rng::with_seed(seed);
        let sample = StratifiedSample::draw(problem.examples, misclassified, max_rows, rng);
        let pool = LiteralPool::new(problem, sample, threshold_count, start);
        let current_rules = pool.encode_definition(start);
        Self {
            problem,
            pool,
            threshold_count,
            current_rules,
            archive: SolutionArchive::default(),
            language: problem.options.language,
            max_size: usize::MAX,
            stop_reason: None,
        }
    }

    /// Whether the sample is the whole table and the pool has every threshold and value.
    pub fn has_all_rows_and_literals(&self) -> bool {
        let max_distinct_count = MAX_ENUMERATED_VALUES.max(2 * self.threshold_count);
        self.has_all_rows()
            && self
                .problem
                .examples
                .table()
                .columns()
                .iter()
                .all(|column| column.distinct_count() <= max_distinct_count)
    }

    /// Whether the sample is the whole table.
    pub fn has_all_rows(&self) -> bool {
        self.pool.sample.strata.iter().all(|stratum| stratum.row_weight == 1.0)
    }

    fn create_climber(&self, error_weight: f64, seed: u64) -> HillClimber<'_> {
        HillClimber::new(&self.pool, &self.language, self.max_size, error_weight, seed, self.problem.budget)
    }

    fn build_current_solution(&self) -> CandidateRuleSet {
        CandidateRuleSet::new(&self.pool, self.current_rules.clone())
    }

    /// Minimises the model bits plus `error_weight` times the label bits. `effort` scales the work and stall limits.
    pub fn find_best_definition(&mut self, error_weight: f64, effort: f64) -> Definition {
        self.problem.budget.report_progress("searching", None);
        let run_chain = |seed: u64| {
            let mut climber = self.create_climber(error_weight, seed);
            let solution = self.build_current_solution();
            let mut best = ScoredSolution { bits: climber.score_and_archive(&solution), solution };
            let stop_reason = iterated_search::run_iterated_search(&mut climber, &mut best, effort).err();
            (best, climber.archive, stop_reason)
        };
        let chains: Vec<_> = (0..CHAIN_COUNT).into_par_iter().map(run_chain).collect();
        for (_, archive, stop_reason) in &chains {
            archive.iter().for_each(|entry| {
                self.archive.offer_solution(&self.pool, &entry.rules, entry.bits, entry.loss)
            });
            self.stop_reason = self.stop_reason.or(*stop_reason);
        }
        let best = chains.into_iter().map(|(best, ..)| best).min_by(|a, b| a.bits.total_cmp(&b.bits));
        self.current_rules = best.expect("CHAIN_COUNT is positive").solution.rules;
        self.pool.decode_rules(&self.current_rules)
    }

    /// Searches from the empty definition among those with at most `max_size` conditions, and at most
    /// `max_rule_size` in a rule.
    pub fn find_best_within(
        &mut self,
        max_size: usize,
        max_rule_size: usize,
        error_weight: f64,
    ) -> Definition {
        let (previous_rules, language) = (std::mem::take(&mut self.current_rules), self.language);
        self.language.max_conditions = Some(max_rule_size.min(language.max_conditions.unwrap_or(usize::MAX)));
        self.max_size = max_size;
        let definition = self
            .find_best_definition(error_weight, if self.has_all_rows() { LIMITED_SIZE_EFFORT } else { 1.0 });
        (self.language, self.max_size, self.current_rules) = (language, usize::MAX, previous_rules);
        definition
    }

    /// The definition of two conditions with the least loss, by enumeration as far as the work limit allows.
    pub fn find_best_pair(&mut self) -> Option<Definition> {
        let mut climber = self.create_climber(1.0, 0);
        let stop_reason = climber.archive_literal_pairs(PAIR_WORK_LIMIT).err();
        let best = climber.archive.best_by_size.get(&2).map(|entry| self.pool.decode_rules(&entry.rules));
        self.stop_reason = self.stop_reason.or(stop_reason);
        best
    }

    /// The Pareto frontier of size against loss on the sample, after backward elimination from the last result
    /// unless that `is_approximation`.
    pub fn compute_frontier(&mut self, is_approximation: bool) -> Vec<Definition> {
        let archive = std::mem::take(&mut self.archive);
        let mut climber = self.create_climber(1.0, 0);
        climber.archive = archive;
        let outcome = climber.archive_single_column_rules().and_then(|()| {
            if is_approximation { Ok(()) } else { climber.eliminate_backward(self.build_current_solution()) }
        });
        (self.archive, self.stop_reason) = (climber.archive, self.stop_reason.or(outcome.err()));
        let mut entries: Vec<&ArchivedSolution> = self.archive.best_by_size.values().collect();
        entries.dedup_by(|larger, kept| larger.loss >= kept.loss);
        // Each point is evaluated on all rows, so an approximation keeps only sizes that double.
        let get_size =
            |entry: &ArchivedSolution| entry.rules.iter().map(|rule| count_literals(rule)).sum::<usize>();
        entries.dedup_by(|larger, kept| is_approximation && get_size(larger) < 2 * get_size(kept));
        entries.into_iter().map(|entry| self.pool.decode_rules(&entry.rules)).collect()
    }

    /// The irredundant definitions whose description is at most `margin_bits` longer than that of `answer`.
    pub fn find_near_ties(&mut self, answer: &Definition, margin_bits: f64) -> Vec<Definition> {
        // If refinement moved a threshold of `answer` out of the pool, the last result is used instead.
        let answer_rules = self.pool.encode_definition(answer);
        if answer_rules.len() == answer.rules.len() {
            self.current_rules = answer_rules;
        }
        let archive = std::mem::take(&mut self.archive);
        let mut climber = self.create_climber(1.0, 0);
        climber.archive = archive;
        let start = self.build_current_solution();
        let max_bits = climber.score_and_archive(&start) + margin_bits;
        let tries_new_rules =
            self.problem.total.total() <= MAX_ROWS_FOR_NEW_RULES && climber.max_conditions >= 2;
        let outcome = if tries_new_rules { climber.archive_rule_variants(&start) } else { Ok(()) };
        let stop_reason = outcome.and_then(|()| climber.archive_condition_variants(start)).err();
        let near_ties = (climber.archive.shortest.iter().map(|(_, entry)| entry))
            .filter(|entry| entry.bits <= max_bits)
            .filter(|entry| {
                climber.is_irredundant(&mut CandidateRuleSet::new(&self.pool, entry.rules.clone()))
            })
            .map(|entry| self.pool.decode_rules(&entry.rules))
            .collect();
        (self.archive, self.stop_reason) = (climber.archive, self.stop_reason.or(stop_reason));
        near_ties
    }
}
