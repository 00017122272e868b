//! Monotone CNF over ordinal variables: the constraint problem to which a version space reduces.
//!
//! The values of a variable are ever stricter conditions on one column, and a clause lists the literals
//! that exclude one negative example. If all variables are Boolean, the solutions are hitting sets.

use std::cmp::Reverse;
use std::ops::Range;

use super::{StopReason, WorkMeter};

/// A variable with the values `0..domain_size`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct OrdinalVariable {
    pub domain_size: u64,
    /// A Boolean variable that must be 1 whenever this one is nonzero. Variables are indexed in preorder.
    pub parent: Option<usize>,
}

/// The constraint `variable >= min_value`, where `min_value` is at least 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct OrdinalLiteral {
    pub variable: usize,
    pub min_value: u64,
}

impl OrdinalLiteral {
    /// The literal that a Boolean `variable` is 1.
    pub fn from_boolean(variable: usize) -> Self {
        Self { variable, min_value: 1 }
    }
}

/// A disjunction, sorted by variable. A variable occurs at most once, and never together with its parent.
pub(crate) type Clause = Vec<OrdinalLiteral>;

/// A conjunction of clauses.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct MonotoneCnf {
    pub variables: Vec<OrdinalVariable>,
    pub clauses: Vec<Clause>,
}

impl MonotoneCnf {
    /// The work units of one pass over the formula, which also measure its memory.
    pub fn compute_size(&self) -> usize {
        self.variables.len() + self.clauses.iter().map(|clause| clause.len() + 4).sum::<usize>()
    }

    /// The full domain of each variable.
    pub fn list_domains(&self) -> Vec<Range<u64>> {
        self.variables.iter().map(|variable| 0..variable.domain_size).collect()
    }

    /// The domain of each variable after unit propagation.
    pub fn propagate_unit_clauses(&self) -> Vec<Range<u64>> {
        let mut domains = self.list_domains();
        for clause in &self.clauses {
            if let [OrdinalLiteral { variable, min_value }] = clause[..] {
                domains[variable].start = domains[variable].start.max(min_value);
            }
        }
        domains
    }

    /// The formula with each variable restricted to its range in `domains`, shifted to start at 0.
    pub fn restrict_domains(&self, mut domains: Vec<Range<u64>>) -> Self {
        for (index, variable) in self.variables.iter().enumerate().rev() {
            if let Some(parent) = variable.parent.filter(|_| domains[index].start > 0) {
                domains[parent].start = 1;
            }
        }
        let mut variables = Vec::with_capacity(self.variables.len());
        for (index, variable) in self.variables.iter().enumerate() {
            if variable.parent.is_some_and(|parent| domains[parent].end == 1) {
                domains[index].end = 1;
            }
            let parent = variable.parent.filter(|&parent| domains[parent] == (0..2));
            variables
                .push(OrdinalVariable { domain_size: domains[index].end - domains[index].start, parent });
        }
        let is_unsatisfied = |clause: &&Clause| {
            clause.iter().all(|literal| literal.min_value > domains[literal.variable].start)
        };
        let shift_literal = |&OrdinalLiteral { variable, min_value }: &OrdinalLiteral| {
            let domain = &domains[variable];
            (min_value < domain.end).then(|| OrdinalLiteral { variable, min_value: min_value - domain.start })
        };
        let unsatisfied = self.clauses.iter().filter(is_unsatisfied);
        let clauses = unsatisfied.map(|clause| clause.iter().filter_map(shift_literal).collect()).collect();
        Self { variables, clauses }
    }

    /// Removes the subsumed clauses, and sorts the others into a canonical order, shortest first.
    pub fn remove_subsumed_clauses(&mut self, meter: &mut WorkMeter) -> Result<(), StopReason> {
        let kept = find_unsubsumed_clauses(&self.clauses, meter)?;
        self.clauses = kept.into_iter().map(|index| std::mem::take(&mut self.clauses[index])).collect();
        Ok(())
    }

    /// The connected components, by union-find. Component 0 has the unconstrained variables and no clause.
    pub fn into_components(self) -> Vec<Self> {
        let mut links: Vec<usize> = (0..self.variables.len()).collect();
        let parent_edges =
            self.variables.iter().enumerate().filter_map(|(index, variable)| Some((variable.parent?, index)));
        let clause_edges = self
            .clauses
            .iter()
            .flat_map(|clause| clause.iter().map(|literal| (clause[0].variable, literal.variable)));
        for (left, right) in parent_edges.chain(clause_edges) {
            let (left_root, right_root) = (find_root(&mut links, left), find_root(&mut links, right));
            links[right_root] = left_root;
        }
        let mut components = vec![Self::default()];
        let mut component_by_root = vec![0; self.variables.len()];
        for clause in &self.clauses {
            let component = &mut component_by_root[find_root(&mut links, clause[0].variable)];
            if *component == 0 {
                *component = components.len();
                components.push(Self::default());
            }
        }
        // For each variable, its component and its index within that component.
        let mut locations = vec![(0, 0); self.variables.len()];
        for (index, variable) in
            self.variables.iter().enumerate().filter(|(_, variable)| variable.domain_size > 1)
        {
            let component = component_by_root[find_root(&mut links, index)];
            locations[index] = (component, components[component].variables.len());
            let parent = variable.parent.map(|parent| locations[parent].1);
            components[component].variables.push(OrdinalVariable { parent, ..*variable });
        }
        for mut clause in self.clauses {
            let component = locations[clause[0].variable].0;
            clause.iter_mut().for_each(|literal| literal.variable = locations[literal.variable].1);
            components[component].clauses.push(clause);
        }
        components
    }
}

/// The union-find root of `element`, with path halving.
fn find_root(links: &mut [usize], mut element: usize) -> usize {
    while links[element] != element {
        links[element] = links[links[element]];
        element = links[element];
    }
    element
}

/// Whether every assignment that satisfies `stronger` also satisfies `weaker`.
fn subsumes(stronger: &[OrdinalLiteral], weaker: &[OrdinalLiteral]) -> bool {
    let mut weaker = weaker.iter();
    stronger.iter().all(|literal| {
        weaker
            .find(|other| other.variable >= literal.variable)
            .is_some_and(|other| other.variable == literal.variable && other.min_value <= literal.min_value)
    })
}

/// The sum of `min_value` over `literals`, which strictly increases when any literal is strengthened.
pub(crate) fn sum_min_values(literals: &[OrdinalLiteral]) -> u128 {
    literals.iter().map(|literal| u128::from(literal.min_value)).sum()
}

/// The indices of the clauses that no other subsumes, shortest first. Of equal clauses the first is kept.
pub(crate) fn find_unsubsumed_clauses(
    clauses: &[Clause],
    meter: &mut WorkMeter,
) -> Result<Vec<usize>, StopReason> {
    // In this order, a clause comes after all clauses that subsume it.
    let mut sorted: Vec<_> = clauses
        .iter()
        .zip(0..)
        .map(|(clause, index)| (clause.len(), Reverse(sum_min_values(clause)), clause, index))
        .collect();
    sorted.sort_unstable();
    // A signature has bit `variable % 64` set for each literal. It refutes most subsumptions in one step.
    let (mut kept, mut signatures): (Vec<usize>, Vec<u64>) = (Vec::new(), Vec::new());
    // Unit clauses can be very numerous, so they are looked up by variable instead of being compared.
    let mut unit_min_values = foldhash::HashMap::default();
    for (length, _, clause, index) in sorted {
        meter.spend(20 + 4 * length)?;
        if !unit_min_values.is_empty()
            && clause.iter().any(|literal| {
                unit_min_values
                    .get(&literal.variable)
                    .is_some_and(|&min_value| literal.min_value <= min_value)
            })
        {
            continue;
        }
        if let [unit] = clause[..] {
            unit_min_values.insert(unit.variable, unit.min_value);
            kept.push(index);
            continue;
        }
        let signature = clause.iter().fold(0, |signature, literal| signature | 1 << (literal.variable % 64));
        let mut work = 0;
        let is_subsumed =
            signatures.iter().zip(&kept[unit_min_values.len()..]).any(|(kept_signature, &kept_index)| {
                work += 1;
                kept_signature & !signature == 0 && {
                    work += 10;
                    subsumes(&clauses[kept_index], clause)
                }
            });
        meter.spend(work)?;
        if is_subsumed {
            continue;
        }
        kept.push(index);
        if length == 0 {
            break;
        }
        signatures.push(signature);
    }
    Ok(kept)
}
