//! Two-level minimisation of a definition, in the style of Espresso: merge, expand, make irredundant.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::encoding::FiniteDomainEncoding;
use crate::Result;
use crate::logic::{
    Condition, Constraint, Cube, Definition, IntervalSet, Predicate, Rule, Schema, Solver,
    SolverLimitExceeded,
};

/// The maximum number of constraints examined. Every step preserves equivalence, so any can be the last.
const MAX_SIMPLIFICATION_WORK: u64 = 30_000_000;

/// A condition and its encoding.
type EncodedCondition = (Condition, Constraint);

/// A rule and its encoding.
#[derive(Default)]
struct EncodedRule {
    conditions: Vec<EncodedCondition>,
    cube: Cube,
}

impl Definition {
    /// An equivalent definition over all possible rows, with no more conditions.
    ///
    /// It is not always the smallest.
    ///
    /// ```
    /// use ruleout::logic::{Attribute, Definition, Scale, Schema};
    ///
    /// let columns = vec![Attribute::new("age", Scale::Number), Attribute::new("plan", Scale::Text)];
    /// let schema = Schema { columns, ..Schema::default() };
    /// let long = Definition::parse("age > 3 and age > 9 and plan = a or plan = b and age > 9", &schema)?;
    /// assert_eq!(long.simplified(&schema)?.to_string(), "age > 9 and plan in {a, b}");
    /// # Ok::<(), ruleout::Error>(())
    /// ```
    pub fn simplified(&self, schema: &Schema) -> Result<Self> {
        let schema = schema.with_expressions([self, &schema.impossible])?;
        let encoding = FiniteDomainEncoding::new(&schema, &[self])?;
        let solver = encoding.build_solver(MAX_SIMPLIFICATION_WORK, &|| false);
        let mut simplifier = Simplifier { encoding: &encoding, solver, rules: Vec::new() };
        for rule in &self.rules {
            let conditions = rule
                .conditions
                .iter()
                .map(|condition| Ok((condition.clone(), encoding.encode_condition(condition)?)));
            let encoded_rule = simplifier.normalize_rule(conditions.collect::<Result<_>>()?);
            if !encoded_rule.cube.is_contradictory() {
                simplifier.rules.push(encoded_rule);
            }
        }
        simplifier.simplify_to_fixpoint().ok();
        let decode_rule = |encoded_rule: EncodedRule| {
            encoded_rule.conditions.into_iter().map(|(condition, _)| condition).collect::<Rule>()
        };
        Ok(simplifier.rules.into_iter().map(decode_rule).collect())
    }
}

struct Simplifier<'a> {
    encoding: &'a FiniteDomainEncoding<'a>,
    solver: Solver<'a>,
    rules: Vec<EncodedRule>,
}

fn count_conditions(conditions: &[EncodedCondition]) -> usize {
    conditions.iter().map(|(condition, _)| condition.size()).sum()
}

impl Simplifier<'_> {
    fn simplify_to_fixpoint(&mut self) -> Result<(), SolverLimitExceeded> {
        loop {
            let previous_size = self.measure_size();
            self.merge_adjacent_rules()?;
            if self.measure_size() == previous_size {
                self.remove_redundant_conditions()?;
                self.remove_redundant_rules()?;
            }
            if self.measure_size() == previous_size {
                return Ok(());
            }
        }
    }

    fn measure_size(&self) -> (usize, usize) {
        (self.rules.len(), self.rules.iter().map(|rule| count_conditions(&rule.conditions)).sum())
    }

    fn encode_rule(&self, conditions: Vec<EncodedCondition>) -> EncodedRule {
        EncodedRule {
            cube: self.encoding.build_cube(conditions.iter().map(|(_, constraint)| constraint.clone())),
            conditions,
        }
    }

    /// Groups `conditions` by column, and shortens each group.
    fn normalize_rule(&self, conditions: Vec<EncodedCondition>) -> EncodedRule {
        let mut by_variable: indexmap::IndexMap<usize, Vec<EncodedCondition>> = Default::default();
        conditions.into_iter().for_each(|encoded| by_variable.entry(encoded.1.0).or_default().push(encoded));
        let shorten_conditions = |(variable, conditions): (usize, Vec<EncodedCondition>)| {
            let indices = self.intersect_conditions(variable, &conditions);
            self.find_shortest_conditions(variable, &indices, &conditions)
                .filter(|shorter| count_conditions(shorter) <= count_conditions(&conditions))
                .unwrap_or(conditions)
        };
        self.encode_rule(by_variable.into_iter().flat_map(shorten_conditions).collect())
    }

    fn intersect_conditions<'p>(
        &self,
        variable: usize,
        conditions: impl IntoIterator<Item = &'p EncodedCondition>,
    ) -> IntervalSet {
        conditions
            .into_iter()
            .fold(self.encoding.domains[variable].get_all_indices(), |indices, (_, constraint)| {
                indices.intersection(&constraint.1)
            })
    }

    /// The shortest conjunction found that covers exactly `indices`: a subset of `available`, or one
    /// membership predicate.
    fn find_shortest_conditions(
        &self,
        variable: usize,
        indices: &IntervalSet,
        available: &[EncodedCondition],
    ) -> Option<Vec<EncodedCondition>> {
        let domain = &self.encoding.domains[variable];
        let build_condition = |predicate: Predicate, indices: &IntervalSet| {
            (Condition::on_attribute(domain.attribute, predicate), (variable, indices.clone()))
        };
        let non_missing = domain.encode_predicate(&Predicate::Known).ok()?;
        let mut kept: Vec<EncodedCondition> =
            available.iter().filter(|(_, constraint)| indices.is_subset(&constraint.1)).cloned().collect();
        kept.extend(indices.is_subset(&non_missing).then(|| build_condition(Predicate::Known, &non_missing)));
        let mut prefix_intersections = vec![domain.get_all_indices()];
        kept.iter().enumerate().for_each(|(index, encoded)| {
            prefix_intersections.push(prefix_intersections[index].intersection(&encoded.1.1))
        });
        let mut suffix_intersection = domain.get_all_indices();
        for index in (0..kept.len()).rev() {
            if prefix_intersections[index].intersection(&suffix_intersection) == *indices {
                kept.remove(index);
            } else {
                suffix_intersection = suffix_intersection.intersection(&kept[index].1.1);
            }
        }
        kept.sort_by_key(|(condition, _)| !condition.test.is_lower_bound());
        let mut best = (suffix_intersection == *indices).then_some(kept);
        let excluded = indices.is_subset(&non_missing).then(|| non_missing.difference(indices));
        for (listed, is_negated) in
            [Some((indices, false)), excluded.as_ref().map(|indices| (indices, true))].into_iter().flatten()
        {
            let is_shorter = (1..best.as_deref().map_or(count_conditions(available) + 1, count_conditions))
                .contains(&(listed.count() as usize));
            let Some(mut values) = is_shorter.then(|| domain.list_values(listed)).flatten() else { continue };
            let predicate = match (values.len(), is_negated) {
                (1, false) => Predicate::Equal(values.remove(0)),
                (1, true) => Predicate::NotEqual(values.remove(0)),
                (_, false) => Predicate::In(values),
                (_, true) => Predicate::NotIn(values),
            };
            best = Some(vec![build_condition(predicate, indices)]);
        }
        best
    }

    /// Merges rules that differ in only one column.
    fn merge_adjacent_rules(&mut self) -> Result<(), SolverLimitExceeded> {
        let mut rule_indices: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, rule) in self.rules.iter().enumerate() {
            rule.cube
                .0
                .iter()
                .for_each(|(variable, _)| rule_indices.entry(*variable).or_default().push(index));
        }
        let mut is_merged = vec![false; self.rules.len()];
        let mut result = Ok(());
        for (variable, mut rule_indices) in rule_indices {
            rule_indices.retain(|&index| !is_merged[index]);
            result = self
                .solver
                .charge_work(rule_indices.iter().map(|&index| 4 * self.rules[index].cube.0.len()).sum());
            if result.is_err() {
                break;
            }
            let mut groups_by_remainder: HashMap<Vec<&Constraint>, Vec<usize>> = HashMap::default();
            for index in rule_indices {
                let rest = self.rules[index].cube.0.iter().filter(|constraint| constraint.0 != variable);
                groups_by_remainder.entry(rest.collect()).or_default().push(index);
            }
            let groups_by_remainder: Vec<Vec<usize>> =
                groups_by_remainder.into_values().filter(|group| group.len() > 1).collect();
            for group in groups_by_remainder {
                // Try the whole group first, because pairwise merging copies a growing set each time.
                let unmerged =
                    if self.merge_rules(variable, &group, &mut is_merged) { &[] } else { &group[..] };
                unmerged.iter().copied().reduce(|left, right| {
                    if self.merge_rules(variable, &[left, right], &mut is_merged) { left } else { right }
                });
            }
        }
        let mut is_merged = is_merged.into_iter();
        self.rules.retain(|_| is_merged.next() == Some(false));
        result
    }

    /// Replaces the rules of `group` with one rule at the first one's index, unless that adds conditions.
    fn merge_rules(&mut self, variable: usize, group: &[usize], is_merged: &mut [bool]) -> bool {
        let get_conditions =
            |index: usize| self.rules[index].conditions.iter().filter(move |encoded| encoded.1.0 == variable);
        let indices = IntervalSet::union_all(
            group.iter().map(|&index| self.intersect_conditions(variable, get_conditions(index))),
        );
        let available: Vec<EncodedCondition> =
            group.iter().flat_map(|&index| get_conditions(index)).cloned().collect();
        let Some(replacement) = self
            .find_shortest_conditions(variable, &indices, &available)
            .filter(|new| count_conditions(new) <= count_conditions(&available))
        else {
            return false;
        };
        let mut conditions = std::mem::take(&mut self.rules[group[0]]).conditions;
        let position =
            conditions.iter().position(|encoded| encoded.1.0 == variable).unwrap_or(conditions.len());
        conditions.retain(|encoded| encoded.1.0 != variable);
        conditions.splice(position..position, replacement);
        self.rules[group[0]] = self.encode_rule(conditions);
        group[1..].iter().for_each(|&index| is_merged[index] = true);
        true
    }

    /// Whether the rules other than `skipped_rule` cover every possible row of `cube`.
    fn is_covered(&mut self, cube: &Cube, skipped_rule: Option<usize>) -> Result<bool, SolverLimitExceeded> {
        let rules = self.rules.iter().enumerate().filter(|&(index, _)| Some(index) != skipped_rule);
        Ok(!self
            .solver
            .is_satisfiable(cube, rules.map(|(_, rule)| &rule.cube).chain(&self.encoding.forbidden))?)
    }

    fn remove_redundant_conditions(&mut self) -> Result<(), SolverLimitExceeded> {
        for index in 0..self.rules.len() {
            for position in (0..self.rules[index].conditions.len()).rev() {
                let others =
                    self.rules[index].conditions.iter().enumerate().filter(|&(other, _)| other != position);
                let generalized = self.encoding.build_cube(others.map(|(_, encoded)| encoded.1.clone()));
                self.solver.charge_work(8 * generalized.0.len())?;
                if self.is_covered(&generalized, None)? {
                    self.rules[index].conditions.remove(position);
                    self.rules[index].cube = generalized;
                }
            }
        }
        Ok(())
    }

    fn remove_redundant_rules(&mut self) -> Result<(), SolverLimitExceeded> {
        for index in (0..self.rules.len()).rev() {
            if self.is_covered(&self.rules[index].cube.clone(), Some(index))? {
                self.rules.remove(index);
            }
        }
        Ok(())
    }
}
