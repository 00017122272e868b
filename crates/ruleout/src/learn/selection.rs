//! Model selection: generate candidate definitions of several sizes, and select one by description length.

use super::local::LocalSearch;
use super::objective::compute_entropy_bits;
use super::problem::{LearningProblem, ScoredDefinition};
use super::refine::{is_approximation, refine_definition};
use super::significance::is_significant;
use crate::Result;
use crate::logic::{Definition, Rule};

/// The most searches in one run. Each restart costs a new sample and literal pool, and gains less than the last.
const MAX_SEARCH_PASSES: u64 = 4;
/// The effort of a first search on a sample. Refinement on all rows corrects it, so half is enough.
const SAMPLED_SEARCH_EFFORT: f64 = 0.5;
/// The effort of a restart, which begins at a good solution.
const RESTART_EFFORT: f64 = 0.25;
/// If refinement saves this share of the bits, coarse thresholds misled the search, so it restarts.
const MIN_RESTART_GAIN_SHARE: f64 = 0.05;
/// The bits per condition that a restart's result must save, as its finer thresholds also fit noise better.
const RESTART_MARGIN_BITS_PER_CONDITION: f64 = 0.5;
/// With more than one error in this many rows, label noise hides whatever a coarse search missed.
const MIN_ROWS_PER_ERROR_FOR_DETAIL: usize = 20;
/// How many smaller frontier points are refined. Each costs several passes over all rows.
const MAX_REFINED_FRONTIER_POINTS: usize = 3;
/// Backward elimination scores a quadratic number of definitions, so it is skipped above this rule count.
const MAX_ELIMINATION_RULE_COUNT: usize = 8;
/// The sizes over which the near-tie penalty grows. Up to 2 conditions there are too few definitions to
/// overfit by selection, and the upper end keeps a large true definition from being pruned.
const PENALIZED_SIZES: std::ops::RangeInclusive<usize> = 2..=10;
/// The near-tie penalty per condition is the noise in the description length divided by this, so that
/// the whole range of `PENALIZED_SIZES` spans about one unit of noise.
const NOISE_DIVISOR: f64 = 7.0;
/// The cap on that noise, which keeps the penalty per condition below a condition's own code length.
const MAX_NOISE_BITS: f64 = 32.0;
/// Up to this row count, labels are assumed noise-free unless the selected definition is significant.
const MAX_SMALL_TABLE_ROWS: f64 = 30.0;
/// Labels with at most this entropy, such as two positives in a thousand, cost less than any rule for them.
const MAX_RARE_LABEL_BITS: f64 = 22.0;
/// Up to this row count, a definition of such rare labels is given however long it is.
const MAX_TRUSTED_RARE_LABEL_ROWS: f64 = 64.0;
/// Labels follow a rule if a definition leaves at most this share of the errors of the best constant.
const MAX_RULE_ERROR_SHARE: f64 = 0.25;
/// Up to this size or the selected one, a requested size gets its own search. Beyond both, rules only fit noise.
const MAX_SEARCHED_SIZE: usize = 4;
/// A weight on the label bits at which one error costs more than any rule that would fix it.
const NOISE_FREE_ERROR_WEIGHT: f64 = 64.0;

/// The candidate definitions, the selected one, and the search that found them.
pub(super) struct ModelSelection<'a> {
    problem: &'a LearningProblem<'a>,
    pub selected: ScoredDefinition,
    /// The definitions that were scored on all rows, including `selected`.
    pub candidates: Vec<ScoredDefinition>,
    pub search: LocalSearch<'a>,
    /// Whether the table was too small to detect label noise, so that errors were minimised first.
    pub assumes_noise_free: bool,
    /// Whether no short definition fits a large table, so that the stages that look for one were skipped.
    pub is_approximation: bool,
}

/// Runs the stages of model selection.
pub(super) fn select_model<'a>(problem: &'a LearningProblem<'a>) -> Result<ModelSelection<'a>> {
    let mut selection = search_and_refine(problem)?;
    selection.add_smaller_candidates()?;
    selection.select_by_description_length();
    if selection.is_too_small_to_detect_noise() {
        let previous = selection.selected.clone();
        selection.select_by_loss()?;
        selection.assumes_noise_free = !selection.memorizes_rare_class();
        if !selection.assumes_noise_free {
            selection.selected = previous;
        }
    }
    Ok(selection)
}

/// Searches a sample with coarse thresholds and refines the result on all rows. While that gains enough,
/// restarts with a sample and thresholds that favour the misclassified rows.
fn search_and_refine<'a>(problem: &'a LearningProblem<'a>) -> Result<ModelSelection<'a>> {
    let mut search = LocalSearch::new(problem);
    let effort = if search.has_all_rows() { 1.0 } else { SAMPLED_SEARCH_EFFORT };
    let coarse = problem.score_definition(search.find_best_definition(1.0, effort))?;
    let is_approximation = !search.has_all_rows() && is_approximation(problem, &coarse)?;
    let mut best =
        if is_approximation { coarse.clone() } else { refine_definition(problem, coarse.clone(), 1.0)? };
    let mut should_restart = best.total_bits < (1.0 - MIN_RESTART_GAIN_SHARE) * coarse.total_bits
        || best.error_count() > 0 && has_low_error_rate(&best);
    for pass in 1..MAX_SEARCH_PASSES {
        if !should_restart
            || is_approximation
            || search.stop_reason.is_some()
            || search.has_all_rows_and_literals()
        {
            break;
        }
        let misclassified =
            &problem.coverage.evaluate_rules(&best.definition.rules)? ^ problem.examples.labels();
        let mut restart = LocalSearch::restart_from(problem, &best.definition, &misclassified, pass);
        let coarse = problem.score_definition(restart.find_best_definition(1.0, RESTART_EFFORT))?;
        let refined = refine_definition(problem, coarse, 1.0)?;
        let margin_bits = if refined.size() < best.size() {
            0.0
        } else {
            RESTART_MARGIN_BITS_PER_CONDITION * refined.size() as f64 + refined.estimate_noise_bits()
        };
        should_restart = refined.total_bits + margin_bits < best.total_bits;
        if should_restart {
            (search, best) = (restart, refined);
        } else {
            search.stop_reason = restart.stop_reason;
        }
    }
    Ok(ModelSelection {
        problem,
        candidates: vec![best.clone()],
        selected: best,
        search,
        assumes_noise_free: false,
        is_approximation,
    })
}

fn has_low_error_rate(candidate: &ScoredDefinition) -> bool {
    (MIN_ROWS_PER_ERROR_FOR_DETAIL * candidate.error_count()) as f64
        <= (candidate.covered + candidate.uncovered).total()
}

/// Whether `candidate` explains most of the rarer class. If not, the labels are taken as a matter of chance.
fn explains_labels(candidate: &ScoredDefinition) -> bool {
    let total = candidate.covered + candidate.uncovered;
    candidate.loss <= MAX_RULE_ERROR_SHARE * total.positives().min(total.negatives())
}

impl ModelSelection<'_> {
    /// Adds the constant definitions, the search's best of each size, and simplifications of `selected`.
    fn add_smaller_candidates(&mut self) -> Result<()> {
        self.candidates.push(self.problem.score_definition(Definition::default())?);
        if self.problem.options.language.max_rules != Some(0) {
            self.candidates.push(self.problem.score_definition(Rule::default().into())?);
        }
        self.add_search_frontier()?;
        self.refine_smaller_frontier_points()?;
        self.add_rule_subsets()
    }

    fn add_search_frontier(&mut self) -> Result<()> {
        for definition in self.search.compute_frontier(self.is_approximation) {
            self.candidates.push(self.problem.score_definition(definition)?);
        }
        Ok(())
    }

    /// Refines the points just smaller than `selected`, whose extra conditions may only compensate for
    /// coarse thresholds.
    fn refine_smaller_frontier_points(&mut self) -> Result<()> {
        if self.is_approximation
            || self.search.has_all_rows_and_literals()
            || !has_low_error_rate(&self.selected)
        {
            return Ok(());
        }
        let smaller =
            self.compute_frontier().into_iter().rev().filter(|point| point.size() < self.selected.size());
        for point in Vec::from_iter(smaller.take(MAX_REFINED_FRONTIER_POINTS).cloned()) {
            let refined = refine_definition(self.problem, point, 1.0)?;
            if refined.total_bits < self.selected.total_bits {
                self.selected = refined.clone();
            }
            self.candidates.push(refined);
        }
        Ok(())
    }

    /// Backward elimination of the rules of `selected`, whose thresholds are finer than the search's.
    fn add_rule_subsets(&mut self) -> Result<()> {
        let mut remaining = self.selected.definition.clone();
        while (2..=MAX_ELIMINATION_RULE_COUNT).contains(&remaining.rules.len()) {
            let score_without = |rule_index: usize| {
                let mut subset = remaining.clone();
                subset.rules.remove(rule_index);
                self.problem.score_definition(subset)
            };
            let subsets = (0..remaining.rules.len()).map(score_without).collect::<Result<Vec<_>>>()?;
            let best = find_minimum(&subsets, |subset| subset.total_bits).clone();
            remaining = best.definition.clone();
            self.candidates.push(best);
        }
        Ok(())
    }

    /// Selects the shortest description, but prefers a significant definition to a constant.
    fn select_by_description_length(&mut self) {
        // The best of many definitions owes part of its fit to noise, so near ties go to the smaller one.
        let bits_per_condition = self.selected.estimate_noise_bits().min(MAX_NOISE_BITS) / NOISE_DIVISOR;
        let compute_score = |candidate: &ScoredDefinition| {
            let (min_size, max_size) = PENALIZED_SIZES.into_inner();
            candidate.total_bits
                + bits_per_condition * (candidate.size().clamp(min_size, max_size) - min_size) as f64
        };
        // Later stages compare only size and loss, which would ignore a column's penalty.
        if !find_minimum(&self.candidates, compute_score).is_penalized {
            self.candidates.retain(|candidate| !candidate.is_penalized);
        }
        self.select_minimum(compute_score);
        // With very noisy labels, a true rule may fix too few errors to save its own code length.
        let constant_loss = self.selected.loss;
        let beats_constant =
            |candidate: &ScoredDefinition| candidate.loss < constant_loss && is_significant(candidate);
        if self.selected.size() == 0 && self.candidates.iter().any(beats_constant) {
            self.select_minimum(|candidate| {
                if beats_constant(candidate) { compute_score(candidate) } else { f64::INFINITY }
            });
        }
    }

    fn is_too_small_to_detect_noise(&self) -> bool {
        let total = self.problem.total;
        let row_count = self.problem.count_expanded_rows();
        if row_count <= MAX_SMALL_TABLE_ROWS {
            return self.problem.has_too_few_rows_to_detect_noise() || !is_significant(&self.selected);
        }
        self.selected.size() == 0
            && compute_entropy_bits(total) * (row_count / total.total()) <= MAX_RARE_LABEL_BITS
    }

    /// Whether the selected definition takes more bits than listing the rows of the rare class,
    /// in a table large enough to show that.
    fn memorizes_rare_class(&self) -> bool {
        let total = self.problem.total;
        self.problem.count_expanded_rows() > MAX_TRUSTED_RARE_LABEL_ROWS
            && self.selected.model_bits + self.selected.prior_bits > compute_entropy_bits(total)
    }

    /// Whether the labels follow the selected definition, apart from a few wrong ones.
    pub fn follows_rule(&self) -> bool {
        self.assumes_noise_free || explains_labels(&self.selected)
    }

    /// Selects `definition`, which a later stage derived from the selected one.
    pub fn replace_selected(&mut self, definition: Definition, keeps_candidates: bool) -> Result<()> {
        self.selected = self.problem.score_definition(definition)?;
        // The rate code rejected any candidate that dominates `definition`: its fewer errors are overfitting.
        let (size, loss) = (self.selected.size(), self.selected.loss);
        let dominates = |other: &ScoredDefinition| {
            other.size() <= size && other.loss <= loss && (other.size(), other.loss) != (size, loss)
        };
        self.candidates.retain(|candidate| keeps_candidates && !dominates(candidate));
        self.candidates.push(self.selected.clone());
        Ok(())
    }

    /// Searches for the lowest loss at any size, and selects it.
    pub fn select_by_loss(&mut self) -> Result<()> {
        self.search_with_high_error_weight()?;
        self.select_minimum(|candidate| candidate.loss);
        Ok(())
    }

    /// Selects the lowest loss with at most `max_size` conditions.
    pub fn select_by_loss_within(&mut self, max_size: usize) -> Result<()> {
        if max_size <= self.selected.size().max(MAX_SEARCHED_SIZE) {
            if max_size >= 2
                && let Some(pair) = self.search.find_best_pair()
            {
                self.candidates.push(self.problem.score_definition(pair)?);
            }
            // A greedy first rule can use up the size, so shorter rules are tried too.
            for max_rule_size in (1..max_size.min(MAX_SEARCHED_SIZE)).chain([max_size]) {
                let definition =
                    self.search.find_best_within(max_size, max_rule_size, NOISE_FREE_ERROR_WEIGHT);
                let coarse = self.problem.score_definition(definition)?;
                self.candidates.push(refine_definition(self.problem, coarse, NOISE_FREE_ERROR_WEIGHT)?);
            }
        }
        if self.compute_frontier().last().is_some_and(|last| last.size() < max_size && last.error_count() > 0)
        {
            self.search_with_high_error_weight()?;
        }
        self.select_minimum(
            |candidate| if candidate.size() <= max_size { candidate.loss } else { f64::INFINITY },
        );
        Ok(())
    }

    /// Extends the frontier toward zero errors.
    fn search_with_high_error_weight(&mut self) -> Result<()> {
        if self.selected.error_count() > 0 {
            let coarse = self
                .problem
                .score_definition(self.search.find_best_definition(NOISE_FREE_ERROR_WEIGHT, 1.0))?;
            self.candidates.push(refine_definition(self.problem, coarse, NOISE_FREE_ERROR_WEIGHT)?);
            self.add_search_frontier()?;
        }
        Ok(())
    }

    /// The Pareto frontier of size against loss, in ascending size. Ties go to `selected`, then to fewer bits.
    pub fn compute_frontier(&self) -> Vec<&ScoredDefinition> {
        let sort_key = |candidate: &ScoredDefinition| {
            (
                candidate.size(),
                candidate.loss,
                candidate.definition != self.selected.definition,
                candidate.total_bits,
            )
        };
        let mut frontier: Vec<&ScoredDefinition> = self.candidates.iter().collect();
        frontier.sort_by(|a, b| {
            sort_key(a).partial_cmp(&sort_key(b)).expect("losses and code lengths are not NaN")
        });
        frontier.dedup_by(|larger, kept| larger.loss >= kept.loss);
        frontier
    }

    /// Selects the candidate with the minimum score, or the frontier point that dominates it.
    fn select_minimum(&mut self, compute_score: impl Fn(&ScoredDefinition) -> f64) {
        self.selected = find_minimum(&self.candidates, compute_score).clone();
        // Code lengths differ by column, so the shortest description need not be on the frontier.
        let dominating =
            self.compute_frontier().into_iter().rfind(|point| point.size() <= self.selected.size());
        self.selected = dominating.expect("the frontier starts at size 0").clone();
    }
}

/// The first of `candidates` with the minimum score.
fn find_minimum(
    candidates: &[ScoredDefinition],
    compute_score: impl Fn(&ScoredDefinition) -> f64,
) -> &ScoredDefinition {
    candidates
        .iter()
        .min_by(|a, b| compute_score(a).total_cmp(&compute_score(b)))
        .expect("candidates is not empty")
}
