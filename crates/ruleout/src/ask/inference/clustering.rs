//! Clusters failures into conjunctions by minimum description length (MDL).
//!
//! An atom is the weakest condition on a factor: `!= level`, `> level` or `< level`. Each configuration is encoded as
//! the set of atoms that it violates. Some failures share a consistent rule exactly when every pass violates an atom
//! that none of them violates.

use std::ops::Range;

use super::set_cover::{RuleCoverage, WeightedConfiguration, iter_except, select_rules};
use crate::ask::domain::{Configuration, Domain, get_level_bounds};
use crate::bits::{BitSet, iter_ones};
use crate::logic::{Cube, IntervalSet};

/// The fixed cost of a rule, and of a condition in addition to the bits that select its factor and levels.
const RULE_BITS: f64 = 4.0;
const CONDITION_BITS: f64 = 1.5;

/// The maximum number of rounds of rule growing. Each round covers every failure.
const MAX_ROUND_COUNT: usize = 12;
/// The round count is reduced, to at least 2, when failures x passes x bitset words exceeds this.
const MAX_WORK_PER_ROUND: usize = 2_000;

/// The maximum number of candidate rules that are built from one failure without growing.
const MAX_SINGLE_FAILURE_RULE_COUNT: usize = 8;

/// Returns the conjunctions that cover `failures` and exclude `passes` with the shortest description length found.
pub(in crate::ask) fn cluster_failures(
    domain: &Domain,
    failures: &[WeightedConfiguration],
    passes: &[WeightedConfiguration],
) -> Vec<Cube> {
    if failures.is_empty() {
        return Vec::new();
    }
    let encoding = AtomEncoding::new(domain, failures, passes);
    let mut violated = BitSet::empty(encoding.group_by_atom.len());
    encoding.failures.iter().for_each(|failure| violated |= failure);
    if encoding.excludes_all_passes(&violated) {
        return vec![encoding.build_cube(&encoding.select_groups(&violated), &violated)];
    }
    let candidates = encoding.generate_candidates();
    let coverages = Vec::from_iter(candidates.iter().map(|candidate| &candidate.coverage));
    let mut selected = select_rules(&coverages, failures, passes);
    selected.sort_by_key(|&index| coverages[index].failures.iter().next());
    selected
        .iter()
        .map(|&index| encoding.build_cube(&candidates[index].groups, &candidates[index].violated))
        .collect()
}

/// The atoms with the same factor and operator. Any subset of them is one condition.
struct AtomGroup {
    factor: usize,
    operator: AtomOperator,
    first_atom: usize,
    /// The levels that occur in passes, ascending. The group has one atom for each.
    levels: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum AtomOperator {
    NotEqual,
    Greater,
    Less,
}

impl AtomGroup {
    fn atom_range(&self) -> Range<usize> {
        self.first_atom..self.first_atom + self.levels.len()
    }

    /// The first atom whose level is at least `level`.
    fn find_atom(&self, level: u64) -> usize {
        self.first_atom + self.levels.partition_point(|&other| other < level)
    }

    fn find_violated_atoms(&self, level: u64) -> Range<usize> {
        let equal_start = self.find_atom(level);
        let equal_end =
            equal_start + usize::from(self.levels.get(equal_start - self.first_atom) == Some(&level));
        match self.operator {
            AtomOperator::NotEqual => equal_start..equal_end,
            AtomOperator::Greater => equal_start..self.atom_range().end,
            AtomOperator::Less => self.first_atom..equal_end,
        }
    }
}

/// The conjunction of the atoms in `groups` that are not in `violated`.
struct CandidateCause {
    groups: Vec<usize>,
    violated: BitSet,
    coverage: RuleCoverage,
}

impl CandidateCause {
    fn to_deduplication_key(&self) -> (Vec<usize>, BitSet) {
        (self.groups.clone(), self.coverage.failures.clone())
    }
}

struct AtomEncoding<'a> {
    domain: &'a Domain,
    failure_configurations: Vec<&'a Configuration>,
    groups: Vec<AtomGroup>,
    group_by_atom: Vec<usize>,
    /// For each failure, every atom that it violates.
    failures: Vec<BitSet>,
    /// For each pass, the weakest atom that it violates in each group.
    passes: Vec<BitSet>,
}

impl<'a> AtomEncoding<'a> {
    fn new(
        domain: &'a Domain,
        failures: &[WeightedConfiguration<'a>],
        passes: &[WeightedConfiguration],
    ) -> Self {
        use AtomOperator::{Greater, Less, NotEqual};
        let (mut groups, mut group_by_atom) = (Vec::new(), Vec::new());
        for factor in 0..domain.factors.len() {
            let levels = IntervalSet::from_iter(passes.iter().map(|pass| pass.configuration[factor]));
            for &operator in
                if domain.factors[factor].is_ordered { &[Greater, Less][..] } else { &[NotEqual] }
            {
                let group = AtomGroup {
                    factor,
                    operator,
                    first_atom: group_by_atom.len(),
                    levels: levels.iter().collect(),
                };
                group_by_atom.resize(group.atom_range().end, groups.len());
                groups.push(group);
            }
        }
        let encode_failure = |failure: &WeightedConfiguration| {
            let atoms = groups
                .iter()
                .flat_map(|group| group.find_violated_atoms(failure.configuration[group.factor]));
            BitSet::from_indices(group_by_atom.len(), atoms)
        };
        let encode_pass = |pass: &WeightedConfiguration| {
            let atoms = groups.iter().map(|group| group.find_atom(pass.configuration[group.factor]));
            BitSet::from_indices(group_by_atom.len(), atoms)
        };
        let failure_configurations = failures.iter().map(|failure| failure.configuration).collect();
        let failures = failures.iter().map(encode_failure).collect();
        let passes = passes.iter().map(encode_pass).collect();
        Self { domain, failure_configurations, groups, group_by_atom, failures, passes }
    }

    /// Whether the conjunction of all atoms outside `violated` excludes every pass.
    fn excludes_all_passes(&self, violated: &BitSet) -> bool {
        self.passes.iter().all(|pass| !pass.is_subset(violated))
    }

    /// For each group, how many of `passes` its atoms outside `violated` exclude.
    fn count_excluded_passes(&self, passes: &[&BitSet], violated: &BitSet) -> Vec<usize> {
        let mut counts = vec![0; self.groups.len()];
        for pass in passes {
            for (word_index, (pass_word, violated_word)) in
                pass.words().iter().zip(violated.words()).enumerate()
            {
                iter_ones(pass_word & !violated_word)
                    .for_each(|bit| counts[self.group_by_atom[64 * word_index + bit]] += 1);
            }
        }
        counts
    }

    fn collect_rule_atoms(&self, groups: impl Iterator<Item = usize>, violated: &BitSet) -> BitSet {
        &BitSet::from_indices(
            violated.universe_size(),
            groups.flat_map(|group| self.groups[group].atom_range()),
        ) - violated
    }

    fn find_covered_passes(&self, groups: impl Iterator<Item = usize>, violated: &BitSet) -> Vec<&BitSet> {
        let rule_atoms = self.collect_rule_atoms(groups, violated);
        self.passes.iter().filter(|pass| !pass.intersects(&rule_atoms)).collect()
    }

    /// Greedily selects groups until every pass is excluded, then removes the redundant ones.
    fn select_groups(&self, violated: &BitSet) -> Vec<usize> {
        let mut groups = Vec::new();
        loop {
            let counts = self
                .count_excluded_passes(&self.find_covered_passes(groups.iter().copied(), violated), violated);
            match (0..counts.len()).rev().max_by_key(|&group| counts[group]) {
                Some(best) if counts[best] > 0 => groups.push(best),
                _ => break,
            }
        }
        for group in groups.clone() {
            if self.find_covered_passes(iter_except(&groups, group), violated).is_empty() {
                groups.retain(|&other| other != group);
            }
        }
        groups.sort_unstable();
        groups
    }

    /// The code length of the condition `group` in the rule `groups`. It is lower when other groups could replace it.
    fn compute_condition_bits(&self, group: usize, groups: &[usize], violated: &BitSet) -> f64 {
        let remaining_passes = self.find_covered_passes(iter_except(groups, group), violated);
        let counts = self.count_excluded_passes(&remaining_passes, violated);
        let substitute_count = counts.iter().filter(|&&count| count >= counts[group]).count();
        let factor = &self.domain.factors[self.groups[group].factor];
        let covered_count =
            self.groups[group].atom_range().filter(|&atom| violated.contains(atom)).count() as u64;
        let operand_count =
            if factor.is_ordered { 1 } else { covered_count.clamp(1, factor.level_count / 2 + 1) };
        let operand_bits = (factor.level_count.min(8) as f64 / 2.0).log2() + 2.0 * (operand_count - 1) as f64;
        CONDITION_BITS + (self.groups.len() as f64 / substitute_count as f64).log2() + operand_bits
    }

    fn evaluate_rule(&self, groups: Vec<usize>, violated: BitSet) -> CandidateCause {
        let rule_atoms = self.collect_rule_atoms(groups.iter().copied(), &violated);
        let compute_coverage =
            |encoded: &[BitSet]| encoded.iter().map(|atoms| !atoms.intersects(&rule_atoms)).collect();
        let condition_bits: f64 =
            groups.iter().map(|&group| self.compute_condition_bits(group, &groups, &violated)).sum();
        let coverage = RuleCoverage {
            bits: RULE_BITS + condition_bits,
            failures: compute_coverage(&self.failures),
            passes: compute_coverage(&self.passes),
        };
        CandidateCause { groups, violated, coverage }
    }

    /// Grows rules from seed failures. Each is also added without one condition, in case a pass was flaky.
    fn generate_candidates(&self) -> Vec<CandidateCause> {
        let failure_count = self.failures.len();
        let work_per_round = failure_count * self.passes.len() * self.group_by_atom.len().div_ceil(64);
        let round_count =
            (MAX_ROUND_COUNT * MAX_WORK_PER_ROUND / work_per_round.max(1)).clamp(2, MAX_ROUND_COUNT);
        let mut rng = fastrand::Rng::with_seed(0);
        let mut seen_keys = foldhash::HashSet::default();
        let mut candidates = Vec::new();
        for round in 0..round_count {
            let mut covered = BitSet::empty(failure_count);
            let mut order = Vec::from_iter((0..failure_count).rev());
            if round > 0 {
                rng.shuffle(&mut order);
            }
            for seed in order.clone() {
                if covered.contains(seed) {
                    continue;
                }
                // Even rounds merge the nearest failures first, and odd rounds the uncovered ones.
                match round % 2 {
                    0 => order
                        .sort_by_cached_key(|&other| (&self.failures[other] - &self.failures[seed]).count()),
                    _ => order.sort_by_key(|&other| covered.contains(other)),
                }
                let violated = self.grow_cluster(seed, &order);
                let candidate = self.evaluate_rule(self.select_groups(&violated), violated);
                covered |= &candidate.coverage.failures;
                if seen_keys.insert(candidate.to_deduplication_key()) {
                    let CandidateCause { groups, violated, .. } = &candidate;
                    let removable = groups.iter().filter(|&&group| {
                        self.find_covered_passes(iter_except(groups, group), violated).len()
                            <= 1 + failure_count / 8
                    });
                    candidates.extend(removable.map(|&group| {
                        self.evaluate_rule(iter_except(groups, group).collect(), violated.clone())
                    }));
                    candidates.push(candidate);
                }
            }
        }
        let single_failure_rules = self.build_single_failure_rules().into_iter();
        candidates.extend(single_failure_rules.filter(|rule| seen_keys.insert(rule.to_deduplication_key())));
        candidates
    }

    /// Builds rules without growing, which can hide a short cause by merging in the failures of another.
    fn build_single_failure_rules(&self) -> Vec<CandidateCause> {
        let mut rules: Vec<CandidateCause> = Vec::new();
        for (index, failure) in self.failures.iter().enumerate().rev() {
            if rules.len() < MAX_SINGLE_FAILURE_RULE_COUNT
                && !rules.iter().any(|rule| rule.coverage.failures.contains(index))
            {
                rules.push(self.evaluate_rule(self.select_groups(failure), failure.clone()));
            }
        }
        rules
    }

    /// Merges into `seed` each failure in `order` that keeps all passes excluded. Returns the violated atoms.
    fn grow_cluster(&self, seed: usize, order: &[usize]) -> BitSet {
        order.iter().fold(self.failures[seed].clone(), |violated, &other| {
            let merged = &violated | &self.failures[other];
            if merged == violated || self.excludes_all_passes(&merged) { merged } else { violated }
        })
    }

    /// Converts a rule to a cube, tightening each condition to the failures that the rule covers.
    fn build_cube(&self, groups: &[usize], violated: &BitSet) -> Cube {
        let rule_atoms = self.collect_rule_atoms(groups.iter().copied(), violated);
        let covered = self
            .failure_configurations
            .iter()
            .zip(&self.failures)
            .filter(|(_, atoms)| !atoms.intersects(&rule_atoms));
        groups.iter().map(|&group| &self.groups[group]).fold(Cube::default(), |cube, group| {
            let factor = &self.domain.factors[group.factor];
            let hull = factor.compute_hull(covered.clone().map(|(failure, _)| failure[group.factor]));
            let levels = match group.operator {
                AtomOperator::NotEqual => hull,
                AtomOperator::Greater => {
                    IntervalSet::from_range(get_level_bounds(&hull).0..factor.level_count)
                }
                AtomOperator::Less => IntervalSet::from_range(0..get_level_bounds(&hull).1 + 1),
            };
            cube.with(group.factor, self.domain.get_allowed_levels(&cube, group.factor).intersection(&levels))
        })
    }
}
