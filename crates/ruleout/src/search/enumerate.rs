//! Enumeration of all solutions of a [`MonotoneCnf`], by chronological backtracking.

use std::sync::Arc;

use super::{Budget, Clause, MonotoneCnf, OrdinalLiteral, OrdinalVariable, StopReason, WorkMeter};

/// Whether a literal may be added to the chosen literals. It must be antitone: a literal that it rejects
/// stays rejected when more are chosen.
pub(crate) type CompatibilityCheck = Arc<dyn Fn(&[OrdinalLiteral], OrdinalLiteral) -> bool + Send + Sync>;

/// A lending iterator over solutions, whose memory use does not grow with their number.
pub(crate) trait SolutionIterator: Send + Sync {
    /// The next solution, as one literal for each nonzero variable, sorted by variable.
    fn next(&mut self) -> Result<Option<&[OrdinalLiteral]>, StopReason>;
}

/// All solutions, in lexicographic order.
pub(crate) struct AllSolutions {
    variables: Vec<OrdinalVariable>,
    /// For each variable, the clauses whose last literal is on it.
    clauses_by_last_variable: Vec<Vec<Clause>>,
    is_compatible: Option<CompatibilityCheck>,
    /// The partial assignment: the values of the first `values.len()` variables.
    values: Vec<u64>,
    /// The nonzero entries of `values`.
    literals: Vec<OrdinalLiteral>,
    /// Whether `values` has been returned as a solution or cannot be extended to one.
    must_backtrack: bool,
    meter: WorkMeter,
}

impl AllSolutions {
    pub fn new(cnf: MonotoneCnf, is_compatible: Option<CompatibilityCheck>, budget: &Budget) -> Self {
        let mut clauses_by_last_variable = vec![Vec::new(); cnf.variables.len()];
        let must_backtrack = cnf.clauses.iter().any(Vec::is_empty);
        for clause in cnf.clauses {
            if let Some(last) = clause.last() {
                clauses_by_last_variable[last.variable].push(clause);
            }
        }
        Self {
            variables: cnf.variables,
            clauses_by_last_variable,
            is_compatible,
            values: Vec::new(),
            literals: Vec::new(),
            must_backtrack,
            meter: WorkMeter::new(budget),
        }
    }

    /// Assigns `value` to the next variable. Returns false if its domain, parent or compatibility forbids it.
    fn try_assign(&mut self, value: u64) -> bool {
        let literal = OrdinalLiteral { variable: self.values.len(), min_value: value };
        let variable = self.variables[literal.variable];
        if value > 0 {
            if value >= variable.domain_size
                || variable.parent.is_some_and(|parent| self.values[parent] == 0)
                || self
                    .is_compatible
                    .as_ref()
                    .is_some_and(|is_compatible| !is_compatible(&self.literals, literal))
            {
                return false;
            }
            self.literals.push(literal);
        }
        self.values.push(value);
        true
    }
}

impl SolutionIterator for AllSolutions {
    fn next(&mut self) -> Result<Option<&[OrdinalLiteral]>, StopReason> {
        loop {
            self.meter.spend(4)?;
            let value = if self.must_backtrack {
                let Some(last_value) = self.values.pop() else { return Ok(None) };
                self.literals.truncate(self.literals.len() - usize::from(last_value > 0));
                last_value + 1
            } else if let Some(clauses) = self.clauses_by_last_variable.get(self.values.len()) {
                self.meter.spend(4 * clauses.len())?;
                let find_required_value = |clause: &Clause| {
                    let (last, earlier) = clause.split_last()?;
                    let is_false =
                        |literal: &OrdinalLiteral| self.values[literal.variable] < literal.min_value;
                    earlier.iter().all(is_false).then_some(last.min_value)
                };
                clauses.iter().filter_map(find_required_value).max().unwrap_or(0)
            } else {
                self.must_backtrack = true;
                return Ok(Some(&self.literals));
            };
            self.must_backtrack = !self.try_assign(value);
        }
    }
}
