//! The encoding of a schema and its constraints as finite-domain variables for the solver.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::domain::ColumnDomain;
use crate::Result;
use crate::logic::{
    Condition, Constraint, Cube, Definition, Expression, IntervalSet, Predicate, Row, Rule, Schema, Solver,
    Value,
};

/// The constant that separates the signs of a difference.
static ZERO: Value = Value::Number(0.0);

/// One variable for each column that some definitions depend on, in schema order.
pub(super) struct FiniteDomainEncoding<'a> {
    pub domains: Vec<ColumnDomain<'a>>,
    variable_by_name: HashMap<&'a str, usize>,
    /// The rows that cannot occur: impossible ones, and those in which a derived column has the wrong value.
    pub forbidden: Vec<Cube>,
    /// The domains of the column variables, then those of the auxiliary variables.
    solver_domains: Vec<IntervalSet>,
    /// For each pair of compared variables and the bits of its factor, the auxiliary variable for their ordering.
    pub ordering_variables: HashMap<([usize; 2], Option<u64>), usize>,
}

impl<'a> FiniteDomainEncoding<'a> {
    /// `schema` must have a column for each expression in `definitions` and in its impossible combinations.
    pub fn new(schema: &'a Schema, definitions: &[&'a Definition]) -> Result<Self> {
        let mut column_by_name: HashMap<&str, usize> = HashMap::default();
        let mut constants_by_column: BTreeMap<usize, Vec<&Value>> = BTreeMap::new();
        let list_tests = |definition: &'a Definition| {
            definition.conditions().map(|condition| (condition.column.as_str(), &condition.test))
        };
        let mut pending =
            Vec::from_iter([definitions, &[&schema.impossible]].concat().into_iter().flat_map(list_tests));
        pending.reverse();
        while let Some((name, predicate)) = pending.pop() {
            let column =
                column_by_name.get(name).map_or_else(|| schema.find_column(name), |&column| Ok(column))?;
            column_by_name.insert(name, column);
            let attribute = &schema.columns[column];
            let constants = constants_by_column.entry(column).or_insert_with(|| {
                let Some(expression) = &attribute.defined_as else { return Vec::new() };
                pending.extend(expression.get_formulas().iter().flat_map(list_tests));
                pending.extend(expression.list_operands().into_iter().map(|name| (name, &Predicate::Known)));
                Vec::from_iter(matches!(expression, Expression::Difference { .. }).then_some(&ZERO))
            });
            constants.extend(match predicate {
                Predicate::Is(kind) => &attribute.find_kind(kind)?.members,
                _ => predicate.values(),
            });
        }
        let columns: Vec<usize> = constants_by_column.keys().copied().collect();
        let find_variable = |(name, column)| (name, columns.partition_point(|&earlier| earlier < column));
        let domains = (constants_by_column.into_iter())
            .map(|(column, constants)| ColumnDomain::new(&schema.columns[column], constants))
            .collect::<Result<Vec<_>>>()?;
        let mut encoding = Self {
            solver_domains: domains.iter().map(ColumnDomain::get_all_indices).collect(),
            domains,
            variable_by_name: column_by_name.into_iter().map(find_variable).collect(),
            forbidden: Vec::new(),
            ordering_variables: HashMap::default(),
        };
        encoding.forbidden = encoding.encode_definition(&schema.impossible)?;
        (0..columns.len()).try_for_each(|variable| encoding.encode_derived_column(variable, schema))?;
        Ok(encoding)
    }

    /// If `variable` is a derived column, forbids values that contradict its expression.
    fn encode_derived_column(&mut self, variable: usize, schema: &Schema) -> Result<()> {
        let Some(expression) = &self.domains[variable].attribute.defined_as else { return Ok(()) };
        match expression {
            Expression::Formula(formula) => {
                self.encode_equivalence(self.select_truth(variable, true)?, formula)
            }
            Expression::Count(formulas) => self.encode_count(variable, formulas),
            Expression::Comparison { .. }
            | Expression::Difference { .. }
            | Expression::Calendar { .. }
            | Expression::Text { .. } => self.encode_operands(variable, expression, schema),
        }
    }

    /// Whether every solution is a possible row.
    pub fn is_exact(&self) -> bool {
        let mut expressions = self.domains.iter().filter_map(|domain| domain.attribute.defined_as.as_ref());
        expressions.all(|expression| matches!(expression, Expression::Formula(_) | Expression::Count(_)))
    }

    /// Encodes `variable` as the number of `formulas` that hold, with a sequential counter.
    fn encode_count(&mut self, variable: usize, formulas: &[Definition]) -> Result<()> {
        let mut sum = self.add_variable(1);
        for (index, formula) in (0..).zip(formulas) {
            let (truth, next_sum) = (self.add_variable(2), self.add_variable(index as usize + 2));
            self.encode_equivalence((truth, IntervalSet::singleton(1)), formula)?;
            for (count, increment) in (0..=index).flat_map(|count| [(count, 0), (count, 1)]) {
                let wrong_sums =
                    self.solver_domains[next_sum].difference(&IntervalSet::singleton(count + increment));
                self.forbid([
                    (sum, IntervalSet::singleton(count)),
                    (truth, IntervalSet::singleton(increment)),
                    (next_sum, wrong_sums),
                ]);
            }
            sum = next_sum;
        }
        for count in 0..=formulas.len() as u64 {
            let indices = self.domains[variable].find_possible_indices(&Value::Number(count as f64))?;
            self.forbid([
                (sum, IntervalSet::singleton(count)),
                (variable, self.solver_domains[variable].difference(&indices)),
            ]);
        }
        Ok(())
    }

    /// Encodes `variable ∈ when_true ⇔ formula` in linear size. An auxiliary selector variable holds the index of
    /// a rule that is satisfied, or the rule count if there is none.
    fn encode_equivalence(&mut self, (variable, when_true): Constraint, formula: &Definition) -> Result<()> {
        let when_false = self.solver_domains[variable].difference(&when_true);
        let rules = self.encode_definition(formula)?;
        let selector = self.add_variable(rules.len() + 1);
        let select_rule = |index: usize| (selector, IntervalSet::singleton(index as u64));
        self.forbidden.push(Cube(vec![(variable, when_true), select_rule(rules.len())]));
        for (index, rule) in rules.into_iter().enumerate() {
            for (input, values) in &rule.0 {
                let violation = (*input, self.solver_domains[*input].difference(values));
                self.forbidden.push(Cube(vec![violation, select_rule(index)]));
            }
            self.forbidden.push(self.build_cube(rule.0.into_iter().chain([(variable, when_false.clone())])));
        }
        Ok(())
    }

    /// Adds an auxiliary variable with the values from 0 to `value_count - 1`.
    pub fn add_variable(&mut self, value_count: usize) -> usize {
        self.solver_domains.push(IntervalSet::from_range(0..value_count as u64));
        self.solver_domains.len() - 1
    }

    /// Excludes the conjunction of `constraints`.
    pub fn forbid(&mut self, constraints: impl IntoIterator<Item = Constraint>) {
        let cube = self.build_cube(constraints);
        self.forbidden.extend((!cube.is_contradictory()).then_some(cube));
    }

    /// `name` must be a column that the definitions depend on.
    pub fn find_variable(&self, name: &str) -> usize {
        self.variable_by_name[name]
    }

    /// The constraint that the column `variable` satisfies `predicate`.
    pub fn select(&self, variable: usize, predicate: Predicate) -> Result<Constraint> {
        Ok((variable, self.domains[variable].encode_predicate(&predicate)?))
    }

    /// The constraint that the yes/no column `variable` is `truth`.
    pub fn select_truth(&self, variable: usize, truth: bool) -> Result<Constraint> {
        self.select(
            variable,
            Predicate::Equal(self.domains[variable].attribute.format_boolean(truth)?.into()),
        )
    }

    /// `condition` must belong to a definition that was passed to [`Self::new`].
    pub fn encode_condition(&self, condition: &Condition) -> Result<Constraint> {
        let variable = self.find_variable(&condition.column);
        Ok((variable, self.domains[variable].encode_predicate(&condition.test)?))
    }

    /// The conjunction of `constraints`, without those that allow every value.
    pub fn build_cube(&self, constraints: impl IntoIterator<Item = Constraint>) -> Cube {
        let mut cube = Cube::from_iter(constraints);
        cube.0.retain(|(variable, values)| *values != self.solver_domains[*variable]);
        cube
    }

    /// One cube for each rule.
    pub fn encode_definition(&self, definition: &Definition) -> Result<Vec<Cube>> {
        let encode_rule = |rule: &Rule| {
            let constraints = rule.conditions.iter().map(|condition| self.encode_condition(condition));
            Ok(self.build_cube(constraints.collect::<Result<Vec<_>>>()?))
        };
        definition.rules.iter().map(encode_rule).collect()
    }

    pub fn build_solver<'s>(&'s self, max_work: u64, should_stop: &'s dyn Fn() -> bool) -> Solver<'s> {
        Solver::new(&self.solver_domains, max_work, should_stop)
    }

    /// The last solution of `solver`, as a row.
    pub fn decode_solution(&self, solver: &Solver) -> Row {
        let decode_variable = |(variable, domain): (usize, &ColumnDomain)| {
            (
                domain.attribute.name.clone(),
                solver.get_value(variable).and_then(|index| domain.get_value(index)),
            )
        };
        self.domains.iter().enumerate().map(decode_variable).collect()
    }
}
