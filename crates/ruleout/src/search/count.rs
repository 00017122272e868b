//! Exact model counting for a [`MonotoneCnf`]: DPLL with component decomposition and component caching.

use foldhash::HashMap;
use num_bigint::BigUint;

use super::{
    Budget, MinimalSolutions, MonotoneCnf, OrdinalLiteral, OrdinalVariable, StopReason, WorkMeter,
    hitting_set,
};

/// The cache is cleared when the sizes of its formulas sum to more than this: about 200 MB.
const MAX_CACHE_SIZE: usize = 10_000_000;
/// Recursion continues on a new thread's stack after this many levels, to avoid a stack overflow.
const MAX_DEPTH_PER_STACK: usize = 200;

/// The number of assignments that satisfy every clause of `cnf`.
pub(crate) fn count_solutions(cnf: MonotoneCnf, budget: &Budget) -> Result<BigUint, StopReason> {
    ModelCounter { meter: WorkMeter::new(budget), cache: HashMap::default(), cache_size: 0, depth: 0 }
        .count_formula(cnf)
}

/// The number of solutions of `cnf` in which no variable can be decreased.
pub(crate) fn count_minimal_solutions(cnf: &MonotoneCnf, budget: &Budget) -> Result<BigUint, StopReason> {
    budget.spend(100 * cnf.compute_size() as u64)?;
    let mut counts = Vec::new();
    for component in cnf.restrict_domains(cnf.propagate_unit_clauses()).into_components().into_iter().skip(1)
    {
        let count = hitting_set::count_minimal_hitting_sets(&component, budget)
            .unwrap_or_else(|| MinimalSolutions::new(&component, None, budget).count());
        counts.push(count?.into());
    }
    Ok(multiply_all(counts))
}

/// The product of `factors`, by a product tree, so that a million factors do not take quadratic time.
pub(crate) fn multiply_all(mut factors: Vec<BigUint>) -> BigUint {
    while factors.len() > 8 {
        factors = factors.chunks(2).map(|pair| pair.iter().product()).collect();
    }
    factors.into_iter().product()
}

/// The number of assignments to `variables` that respect their parents, with no clause to satisfy.
fn count_assignments(variables: &[OrdinalVariable]) -> BigUint {
    // For each variable, the assignment counts of its children's subtrees. The roots' are at `root_index`.
    let root_index = variables.len();
    let mut subtree_counts = vec![Vec::new(); root_index + 1];
    let mut isolated_product = 1u128;
    for (index, variable) in
        variables.iter().enumerate().rev().filter(|(_, variable)| variable.domain_size > 1)
    {
        let child_counts = std::mem::take(&mut subtree_counts[index]);
        if child_counts.is_empty() && variable.parent.is_none() {
            // Most variables have neither parent nor child, and many of their domain sizes fit in one `u128`.
            isolated_product =
                isolated_product.checked_mul(variable.domain_size.into()).unwrap_or_else(|| {
                    subtree_counts[root_index].push(isolated_product.into());
                    variable.domain_size.into()
                });
            continue;
        }
        let count = if child_counts.is_empty() {
            variable.domain_size.into()
        } else {
            multiply_all(child_counts) + 1u8
        };
        subtree_counts[variable.parent.unwrap_or(root_index)].push(count);
    }
    multiply_all(subtree_counts.swap_remove(root_index)) * isolated_product
}

struct ModelCounter {
    meter: WorkMeter,
    /// The solution count of each component solved so far.
    cache: HashMap<MonotoneCnf, BigUint>,
    cache_size: usize,
    depth: usize,
}

impl ModelCounter {
    fn count_formula(&mut self, mut cnf: MonotoneCnf) -> Result<BigUint, StopReason> {
        self.meter.spend(1000 + 20 * cnf.compute_size() + 30 * cnf.variables.len())?;
        if cnf.clauses.iter().any(Vec::is_empty) {
            return Ok(BigUint::ZERO);
        }
        if cnf.clauses.iter().any(|clause| clause.len() == 1) {
            cnf = cnf.restrict_domains(cnf.propagate_unit_clauses());
        }
        cnf.remove_subsumed_clauses(&mut self.meter)?;
        let counts = cnf.into_components().into_iter().map(|component| self.count_component(component));
        Ok(multiply_all(counts.collect::<Result<_, _>>()?))
    }

    fn count_component(&mut self, component: MonotoneCnf) -> Result<BigUint, StopReason> {
        if component.clauses.is_empty() {
            return Ok(count_assignments(&component.variables));
        }
        if let Some(count) = self.cache.get(&component) {
            return Ok(count.clone());
        }
        self.depth += 1;
        let count = if self.depth.is_multiple_of(MAX_DEPTH_PER_STACK) {
            let result = std::thread::scope(|scope| scope.spawn(|| self.count_uncached(&component)).join());
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        } else {
            self.count_uncached(&component)
        }?;
        self.depth -= 1;
        self.cache_size += component.compute_size();
        if self.cache_size > MAX_CACHE_SIZE {
            self.cache.clear();
            self.cache_size = 0;
        }
        self.cache.insert(component, count.clone());
        Ok(count)
    }

    fn count_uncached(&mut self, component: &MonotoneCnf) -> Result<BigUint, StopReason> {
        if let Some(count) = hitting_set::count_hitting_sets(component, self.meter.budget()) {
            return count;
        }
        if component.clauses.len() <= component.variables.len() {
            self.branch_on_clauses(component)
        } else {
            self.branch_on_literal(component)
        }
    }

    /// Counts all assignments, and subtracts for each clause those that violate it but no earlier clause.
    fn branch_on_clauses(&mut self, component: &MonotoneCnf) -> Result<BigUint, StopReason> {
        let mut count = count_assignments(&component.variables);
        let mut prefix = MonotoneCnf { variables: component.variables.clone(), clauses: Vec::new() };
        for clause in &component.clauses {
            self.meter.spend(2 * prefix.compute_size())?;
            let mut violating_domains = component.list_domains();
            clause.iter().for_each(|literal| violating_domains[literal.variable].end = literal.min_value);
            count -= self.count_formula(prefix.restrict_domains(violating_domains))?;
            prefix.clauses.push(clause.clone());
        }
        Ok(count)
    }

    /// Adds the counts of the solutions in which the branching literal is false and in which it is true.
    fn branch_on_literal(&mut self, component: &MonotoneCnf) -> Result<BigUint, StopReason> {
        let OrdinalLiteral { variable, min_value } = select_branching_literal(component);
        let (mut false_domains, mut true_domains) = (component.list_domains(), component.list_domains());
        false_domains[variable].end = min_value;
        true_domains[variable].start = min_value;
        Ok(self.count_formula(component.restrict_domains(false_domains))?
            + self.count_formula(component.restrict_domains(true_domains))?)
    }
}

/// The median literal of the variable that occurs most in short clauses, or its parent if it has one.
fn select_branching_literal(component: &MonotoneCnf) -> OrdinalLiteral {
    let mut scores = vec![0u64; component.variables.len()];
    for clause in &component.clauses {
        for literal in clause {
            scores[literal.variable] += 1 + (1 << 20) / (clause.len() as u64).pow(2);
        }
    }
    let variable =
        (0..scores.len()).max_by_key(|&variable| scores[variable]).expect("the component has a variable");
    if let Some(parent) = component.variables[variable].parent {
        return OrdinalLiteral::from_boolean(parent);
    }
    let mut literals: Vec<OrdinalLiteral> =
        component.clauses.iter().flatten().filter(|literal| literal.variable == variable).copied().collect();
    let median_index = literals.len() / 2;
    *literals.select_nth_unstable(median_index).1
}
