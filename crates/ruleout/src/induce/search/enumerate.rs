//! One pass of depth-first enumeration: all rules up to a size that a better program could contain.

use rayon::prelude::*;

use super::body::{Body, Literal, NEW_VARIABLE};
use super::pool::{Objective, Rule};
use super::pricing::Prices;
use super::redundancy::{
    LanguageProperties, Prover, bind_head, find_component, list_closed_parts, rebind_head,
};
use super::thresholds::list_thresholds;
use crate::bits::BitSet;
use crate::index::TupleSet;
use crate::induce::datalog::{Binding, JoinMeter};
use crate::induce::sample::Sample;
use crate::search::{Budget, StopReason};

/// The children of rules up to this size are searched in parallel.
const MAX_PARALLEL_SIZE: usize = 3;
/// A subtree is abandoned once it has this many rules that refute the prices, as the pass must be repeated.
const MAX_VIOLATION_COUNT: usize = 4;
/// The join steps allowed for a redundancy test, if the rule's children are leaves.
const BASE_TEST_STEP_COUNT: u64 = 2_000;
/// The number of negative bindings against which the leaves of an exact search are screened.
const MIN_WITNESS_COUNT: usize = 8;
/// The maximum number of words in the coverage of the rules that a pass collects.
const MAX_COLLECTED_WORD_COUNT: usize = 1 << 25;

#[derive(Default)]
pub(super) struct PassResult {
    pub rules: Vec<Rule>,
    /// The number of `rules` that cost less than the price of their positives.
    pub violation_count: usize,
    /// Whether `max_size` excluded a rule that the prices allow.
    pub is_size_limited: bool,
    pub node_count: u64,
    /// For each of the prices' positives, the number of nodes that cover it.
    pub cover_counts: Vec<u64>,
    pub stop: Option<StopReason>,
}

impl PassResult {
    fn merge(&mut self, other: Self) {
        self.rules.extend(other.rules);
        self.violation_count += other.violation_count;
        self.is_size_limited |= other.is_size_limited;
        self.node_count += other.node_count;
        self.cover_counts.resize(self.cover_counts.len().max(other.cover_counts.len()), 0);
        self.cover_counts.iter_mut().zip(other.cover_counts).for_each(|(total, count)| *total += count);
        self.stop = self.stop.or(other.stop);
    }
}

pub(super) struct Pass<'a> {
    pub prover: Prover<'a>,
    pub properties: &'a LanguageProperties,
    pub sample: &'a Sample,
    pub objective: Objective,
    pub prices: &'a Prices,
    /// Known rules with few false positives, which make others unnecessary.
    pub dominators: Vec<&'a Rule>,
    pub max_size: usize,
    pub budget: &'a Budget,
}

/// A literal that may be appended to a body.
#[derive(Clone)]
struct Candidate {
    literal: Literal,
    /// The positives covered with it, as indices into the prices. For an ancestor's candidate, a superset.
    positives: BitSet,
    /// Whether the literal is known to reject no binding of a negative example.
    is_vacuous: bool,
}

/// A body, with what it inherits from its parent.
struct Node<'a> {
    body: Body,
    positives: &'a BitSet,
    /// A superset of the covered negatives.
    negatives: BitSet,
    /// The filters and then the extensions that its children may add.
    siblings: &'a [Candidate],
    /// Bit masks of literals that are needed only to bind a head variable.
    vacuous_parts: Vec<u64>,
}

impl Pass<'_> {
    pub fn run(&self) -> PassResult {
        let (body, positives) =
            (Body::new(&self.prover.language.head), &BitSet::full(self.prices.positives.len()));
        let negatives = BitSet::full(self.sample.negatives.len());
        self.search_subtree(Node { body, positives, negatives, siblings: &[], vacuous_parts: Vec::new() })
    }

    fn search_subtree(&self, node: Node) -> PassResult {
        let (mut result, mut meter) = (PassResult::default(), JoinMeter::new(self.budget));
        result.stop = self.visit(node, &mut result, &mut meter).err().or(result.stop);
        result
    }

    fn visit(
        &self,
        mut node: Node,
        result: &mut PassResult,
        meter: &mut JoinMeter,
    ) -> Result<(), StopReason> {
        result.node_count += 1;
        let (size, price) = (node.body.size(), self.prices.sum(node.positives));
        if self.prices.is_exhaustive && size <= MAX_PARALLEL_SIZE {
            result.cover_counts.resize(self.prices.positives.len(), 0);
            node.positives.iter().for_each(|index| result.cover_counts[index] += 1);
        }
        let is_final =
            node.body.is_complete(self.prover.language) && self.score(&mut node, price, result, meter)?;
        if is_final
            || !self.admits(size + 1, price, node.positives)
            || self.is_dominated(size + 1, node.positives)
        {
            return Ok(());
        } else if size == self.max_size {
            result.is_size_limited = true;
            return Ok(());
        }
        let depth =
            (size + 2..=self.max_size).take_while(|&size| self.admits(size, price, node.positives)).count();
        let test_step_count = BASE_TEST_STEP_COUNT << (2 * depth).min(6);
        result.is_size_limited |= size + 1 == self.max_size && self.admits(size + 2, price, node.positives);
        if depth > 0 && self.has_redundant_filter(&mut node, test_step_count, meter) {
            return meter.check();
        }
        let candidates = self.list_candidates(&node, depth, test_step_count, meter);
        meter.check()?;

        let create_child = |index: usize| {
            let Candidate { literal, positives, is_vacuous } = &candidates[index];
            let (mut body, mut vacuous_parts) = (node.body.clone(), node.vacuous_parts.clone());
            body.assign_child(&node.body, *literal, self.prover.language);
            vacuous_parts.extend(is_vacuous.then_some(1 << node.body.literals.len()));
            // An extension can be repeated, and a filter cannot.
            let siblings = &candidates[index + usize::from(!literal.is_extension())..];
            Node { body, positives, negatives: node.negatives.clone(), siblings, vacuous_parts }
        };
        let mut open_anchors: Vec<(Option<u8>, bool)> = Vec::new();
        let mut child_indices: Vec<usize> = (0..candidates.len()).collect();
        child_indices.retain(|&index| {
            let anchor = Some(candidates[index].literal)
                .filter(Literal::is_extension)
                .and_then(|literal| literal.find_anchor());
            if open_anchors.last().is_none_or(|&(previous, _)| previous != anchor) {
                let is_redundant = anchor
                    .is_some_and(|anchor| self.closes_redundant_part(&node, anchor, test_step_count, meter));
                open_anchors.push((anchor, !is_redundant));
            }
            open_anchors[open_anchors.len() - 1].1
        });
        if size <= MAX_PARALLEL_SIZE {
            let results: Vec<PassResult> =
                child_indices.into_par_iter().map(|index| self.search_subtree(create_child(index))).collect();
            results.into_iter().for_each(|child_result| result.merge(child_result));
            return self.check_memory(result);
        }
        for index in child_indices {
            if result.violation_count >= MAX_VIOLATION_COUNT && !self.prices.is_trivial() {
                break;
            }
            self.visit(create_child(index), result, meter)?;
        }
        self.check_memory(result)
    }

    fn check_memory(&self, result: &PassResult) -> Result<(), StopReason> {
        let words_per_rule = 32 + (self.sample.positives.len() + self.sample.negatives.len()) / 64;
        if result.rules.len() * words_per_rule > MAX_COLLECTED_WORD_COUNT {
            Err(StopReason::WorkLimit)
        } else {
            Ok(())
        }
    }

    /// Whether a better program can have a rule of `size` that covers `positives`, whose sum is `price`.
    fn admits(&self, size: usize, price: f64, positives: &BitSet) -> bool {
        size as f64 <= price + self.prices.gap
            && size <= self.objective.max_cost
            && (!self.prices.is_exhaustive || positives.count() >= self.objective.get_min_coverage(size))
    }

    /// Whether a known rule can replace any rule of at least `size` that covers at most `positives`.
    fn is_dominated(&self, size: usize, positives: &BitSet) -> bool {
        self.prices.is_exhaustive
            && self.dominators.iter().any(|rule| {
                let missed_count = || positives.count() - positives.count_intersection(&rule.positives);
                rule.standalone_cost() <= size
                    && rule.standalone_cost() + missed_count() * self.objective.miss_cost <= size
            })
    }

    /// Collects the rule if the prices allow it. Returns whether more literals would save no cost.
    fn score(
        &self,
        node: &mut Node,
        price: f64,
        result: &mut PassResult,
        meter: &mut JoinMeter,
    ) -> Result<bool, StopReason> {
        let (literals, size) = (&node.body.literals, node.body.size());
        let max_count = self.objective.get_max_false_positives(size, price + self.prices.gap);
        let final_count = usize::from(!self.objective.is_exact);
        let (join, mut binding, mut count) = (self.prover.plan(literals, u64::MAX, 0), bind_head(&[]), 0);
        for index in node.negatives.clone().iter() {
            if !join.exists(rebind_head(&mut binding, self.sample.negatives.get(index)), meter) {
                node.negatives.remove(index);
                continue;
            }
            count += 1;
            if count > max_count.max(final_count) {
                return meter.check().map(|()| false);
            }
        }
        if count <= max_count {
            let positives = match self.prices.is_exhaustive {
                true => node.positives.clone(),
                false => self.prover.cover(literals, &self.sample.positives, meter),
            };
            meter.check()?;
            let rule = Rule { literals: literals.clone(), positives, negatives: node.negatives.clone() };
            result.violation_count +=
                usize::from(self.prices.is_violated(self.objective.inflate_cost(size, count), price));
            result.rules.push(rule);
        }
        Ok(count <= final_count)
    }

    /// Whether the last literal made an earlier filter redundant.
    fn has_redundant_filter(&self, node: &mut Node, step_count: u64, meter: &mut JoinMeter) -> bool {
        let Node { body: Body { literals, extensions, .. }, vacuous_parts, .. } = node;
        let Some(last_index) = literals.len().checked_sub(1) else { return false };
        let component = find_component(literals, last_index, u64::MAX);
        let is_filter = |index: usize| extensions.iter().all(|&(start, _)| start != index);
        vacuous_parts.iter().any(|&part| self.properties.can_remove(literals, part, self.prover))
            || (0..last_index).filter(|&index| component >> index & 1 == 1 && is_filter(index)).any(|index| {
                self.properties.can_remove(literals, 1 << index, self.prover)
                    && !self.is_discriminating(
                        literals,
                        1 << index,
                        &self.sample.negatives,
                        None,
                        step_count,
                        meter,
                    )
            })
    }

    fn closes_redundant_part(&self, node: &Node, anchor: u8, step_count: u64, meter: &mut JoinMeter) -> bool {
        let literals = &node.body.literals;
        list_closed_parts(&node.body, anchor, self.prover).into_iter().any(|part| {
            self.properties.can_remove(literals, part, self.prover)
                && !self.is_discriminating(literals, part, &self.sample.negatives, None, step_count, meter)
        })
    }

    fn is_discriminating(
        &self,
        literals: &[Literal],
        part: u64,
        negatives: &TupleSet,
        subset: Option<&BitSet>,
        step_count: u64,
        meter: &mut JoinMeter,
    ) -> bool {
        let indices =
            (0..negatives.len()).filter(|&index| subset.is_none_or(|subset| subset.contains(index)));
        let examples = indices.map(|index| negatives.get(index));
        meter.with_step_limit(step_count, |meter| {
            self.prover.is_discriminating(literals, part, examples, meter)
        })
    }

    /// The literals that the children of `node` add: filters by ascending price, then extensions in order.
    fn list_candidates(
        &self,
        node: &Node,
        depth: usize,
        test_step_count: u64,
        meter: &mut JoinMeter,
    ) -> Vec<Candidate> {
        let (Node { body, positives, .. }, language) = (node, self.prover.language);
        let first_variable = match body.extensions.last() {
            Some(&(index, extension)) if index + 1 == body.literals.len() => Some(
                body.variables.len()
                    - extension.arguments().iter().filter(|&&argument| argument == NEW_VARIABLE).count(),
            ),
            _ => body.literals.is_empty().then_some(0),
        };
        let mut new_literals = Vec::new();
        if let Some(first_variable) = first_variable {
            new_literals =
                body.list_refinements(first_variable, language, self.properties.are_inputs_required);
            let examples = positives.iter().map(|index| self.prices.positives.get(index));
            let negatives = node.negatives.iter().map(|index| self.sample.negatives.get(index));
            new_literals.extend(list_thresholds(
                body,
                first_variable,
                examples,
                negatives,
                self.prover,
                meter,
            ));
        }
        let inherited = node.siblings.iter().map(|sibling| (sibling.literal, &sibling.positives));
        let mut child = body.clone();
        // A leaf is useful only with few false positives, and most keep the bindings that their parent found.
        let max_count = self
            .objective
            .get_max_false_positives(body.size() + 1, self.prices.sum(positives) + self.prices.gap);
        let mut witnesses = if depth == 0 {
            self.find_witnesses(node, 2 * max_count + MIN_WITNESS_COUNT, meter)
        } else {
            Vec::new()
        };
        let mut keeps_witnesses = |child: &Body, meter: &mut JoinMeter| {
            witnesses.len() > max_count && {
                let join = self.prover.plan(
                    &child.literals,
                    1 << body.literals.len(),
                    (1 << body.variables.len()) - 1,
                );
                witnesses
                    .iter_mut()
                    .map(|binding| join.exists(binding, meter))
                    .filter(|&is_kept| is_kept)
                    .nth(max_count)
                    .is_some()
            }
        };
        let evaluate = |(literal, upper_bound): (Literal, &BitSet)| {
            let mut positives = upper_bound & positives;
            let is_allowed = meter.count(8)
                && self.admits(body.size() + 1, self.prices.sum(&positives), &positives)
                && child.assign_child(body, literal, language)
                && !keeps_witnesses(&child, meter)
                && !(literal.is_extension() && self.properties.is_determined(body, &literal, language))
                && child.is_canonical(language, self.properties.are_inputs_required)
                && self.retain_covered(&child, &mut positives, meter);
            if !is_allowed {
                return None;
            }
            let part = 1 << body.literals.len();
            let is_vacuous = depth > 0
                && !literal.is_extension()
                && positives == *node.positives
                && !self.is_discriminating(
                    &child.literals,
                    part,
                    &self.sample.negatives,
                    Some(&node.negatives),
                    test_step_count,
                    meter,
                );
            let is_redundant = is_vacuous && self.properties.can_remove(&child.literals, part, self.prover);
            (!is_redundant).then_some(Candidate { literal, positives, is_vacuous })
        };
        let literals = inherited.chain(new_literals.into_iter().map(|literal| (literal, *positives)));
        let mut candidates: Vec<Candidate> = literals.filter_map(evaluate).collect();
        candidates.sort_by_cached_key(|Candidate { literal, positives, .. }| {
            (
                literal.is_extension().then(|| literal.get_extension_key()),
                self.prices.sum(positives).to_bits(),
            )
        });
        candidates
    }

    /// A binding of the body of `node` for each of up to `max_count` negatives.
    fn find_witnesses(&self, node: &Node, max_count: usize, meter: &mut JoinMeter) -> Vec<Binding> {
        let (join, mut binding) = (self.prover.plan(&node.body.literals, u64::MAX, 0), bind_head(&[]));
        let find_witness = |index| {
            join.exists(rebind_head(&mut binding, self.sample.negatives.get(index)), meter).then_some(binding)
        };
        node.negatives.iter().filter_map(find_witness).take(max_count).collect()
    }

    /// Removes the `positives` that the last literal of `body` loses, and returns whether enough remain.
    fn retain_covered(&self, body: &Body, positives: &mut BitSet, meter: &mut JoinMeter) -> bool {
        // The other components hold for every positive of the parent.
        let component =
            find_component(&body.literals, body.literals.len() - 1, !self.prover.get_head_variables());
        let (join, mut binding) = (self.prover.plan(&body.literals, component, 0), bind_head(&[]));
        let mut slack = self.prices.sum(positives) + self.prices.gap - body.size() as f64;
        for index in positives.clone().iter() {
            if !join.exists(rebind_head(&mut binding, self.prices.positives.get(index)), meter) {
                positives.remove(index);
                slack -= self.prices.values[index];
                if slack < 0.0 {
                    return false;
                }
            }
        }
        !positives.is_empty() && self.admits(body.size(), self.prices.sum(positives), positives)
    }
}
