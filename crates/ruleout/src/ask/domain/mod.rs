//! The space of configurations, and conversion between formulas and cubes over it.

mod factor;

pub(super) use factor::{Factor, PredicateDnf, get_level_bounds, sample_level};

use crate::logic::dnf::expand_product;
use crate::logic::value_set::ValueSet;
use crate::logic::{Condition, Cube, Definition, IntervalSet, Row, Scale, Schema};
use crate::table::Table;
use crate::{Error, Result};

/// The maximum number of conjunctions in the DNF of one rule of the knowledge file.
const MAX_CUBE_COUNT: usize = 10_000;

/// The level of each factor.
pub(super) type Configuration = Vec<u64>;

#[derive(Debug, Clone)]
pub(super) struct Domain {
    pub schema: Schema,
    /// One for each column of `schema` before the defined terms.
    pub factors: Vec<Factor>,
    /// All levels of each factor: the variable domains for the solver.
    pub level_sets: Vec<IntervalSet>,
    /// The DNF of the configurations that are declared impossible.
    pub impossible: Vec<Cube>,
    /// For each defined term, the DNF of the configurations in which it is true.
    pub defined_terms: Vec<Vec<Cube>>,
    /// In a search over items, the item that each factor includes at level 1.
    pub items: Option<Vec<String>>,
}

impl Domain {
    pub fn new(schema: Schema, factors: Vec<Factor>) -> Result<Self> {
        let level_sets = factors.iter().map(Factor::all_levels).collect();
        let mut domain = Self {
            schema,
            factors,
            level_sets,
            impossible: Vec::new(),
            defined_terms: Vec::new(),
            items: None,
        };
        for term in domain.schema.columns.iter().filter_map(|attribute| attribute.defined_as.as_ref()) {
            let Some(formula) = term.as_formula() else { continue };
            domain.defined_terms.push(domain.encode_definition(formula)?);
        }
        domain.impossible = domain.encode_definition(&domain.schema.impossible)?;
        Ok(domain)
    }

    /// In a search over items, those that `configuration` includes.
    pub fn list_items(&self, configuration: &Configuration) -> Option<Vec<String>> {
        let included = self.items.as_ref()?.iter().zip(configuration).filter(|(_, level)| **level == 1);
        Some(included.map(|(item, _)| item.clone()).collect())
    }

    /// A uniformly random configuration, which may be impossible.
    pub fn sample_configuration(&self, rng: &mut fastrand::Rng) -> Configuration {
        self.factors.iter().map(|factor| rng.u64(..factor.level_count)).collect()
    }

    /// The levels of `factor` that `cube` allows: all of them if it has no condition on `factor`.
    pub fn get_allowed_levels<'a>(&'a self, cube: &'a Cube, factor: usize) -> &'a IntervalSet {
        cube.get(factor).unwrap_or(&self.level_sets[factor])
    }

    pub fn decode_configuration(&self, configuration: &Configuration) -> Row {
        (self.factors.iter().zip(configuration))
            .map(|(factor, &level)| (factor.name().to_owned(), factor.get_value(level)))
            .collect()
    }

    /// Returns `None` if `row` lacks the value of a factor.
    pub fn encode_row(&self, row: &Row) -> Result<Option<Configuration>> {
        let levels = self
            .factors
            .iter()
            .map(|factor| factor.find_level(row.get(factor.name()).and_then(Option::as_ref)));
        Ok(levels.collect::<Result<Vec<_>>>()?.into_iter().collect())
    }

    /// [`Self::encode_row`] for each row of `table`, which must have this domain's schema.
    pub fn encode_table(&self, table: &Table) -> Result<Vec<Option<Configuration>>> {
        let mut levels_by_code = Vec::new();
        for (factor, column) in self.factors.iter().zip(table.columns()) {
            let values = std::iter::once(None).chain(column.values().map(Some));
            levels_by_code
                .push(values.map(|value| factor.find_level(value.as_ref())).collect::<Result<Vec<_>>>()?);
        }
        let columns = levels_by_code.iter().zip(table.columns());
        let encode_row =
            |row| columns.clone().map(|(levels, column)| levels[column.codes.get(row) as usize]).collect();
        Ok((0..table.row_count()).map(encode_row).collect())
    }

    /// The least general generalisation of `configurations`, which must not be empty.
    pub fn compute_hull(&self, configurations: &[&Configuration]) -> Cube {
        let conditions = self.factors.iter().enumerate().filter_map(|(index, factor)| {
            let levels = factor.compute_hull(configurations.iter().map(|configuration| configuration[index]));
            (levels.count() < factor.level_count).then_some((index, levels))
        });
        Cube(conditions.collect())
    }

    /// Each cube becomes one rule, or several if a condition covers missing and non-missing values.
    pub fn decode_cubes<'a>(&self, cubes: impl IntoIterator<Item = &'a Cube>) -> Definition {
        let decode_cube = |cube: &Cube| {
            let conditions = cube.0.iter().map(|(index, levels)| {
                let factor = &self.factors[*index];
                factor.build_rules(factor.decode_levels(levels))
            });
            expand_product(conditions, usize::MAX).expect("the expansion has no limit")
        };
        cubes.into_iter().flat_map(decode_cube).collect()
    }

    /// The DNF of `definition`, with defined terms expanded.
    pub fn encode_definition(&self, definition: &Definition) -> Result<Vec<Cube>> {
        let mut cubes = Vec::new();
        for rule in &definition.rules {
            let conditions = rule.conditions.iter().map(|condition| self.encode_condition(condition));
            cubes.extend(expand_cubes(conditions.collect::<Result<Vec<_>>>()?)?);
        }
        Ok(cubes)
    }

    fn encode_condition(&self, condition: &Condition) -> Result<Vec<Cube>> {
        let column = self.schema.find_column(&condition.column)?;
        let attribute = &self.schema.columns[column];
        let (Some(_), Scale::YesNo { yes, no }) = (&attribute.defined_as, &attribute.scale) else {
            let levels = self.factors[column].encode_predicate(&condition.test)?;
            let is_restrictive = levels.count() < self.factors[column].level_count;
            return Ok(vec![Cube(Vec::from_iter(is_restrictive.then_some((column, levels))))]);
        };
        let term_cubes = &self.defined_terms[column - self.factors.len()];
        let value_set = ValueSet::from_predicate(&condition.test, attribute)?;
        let mut cubes = Vec::new();
        if value_set.contains(Some(&attribute.parse_key(yes)?)) {
            cubes.extend_from_slice(term_cubes);
        }
        if value_set.contains(Some(&attribute.parse_key(no)?)) {
            cubes.extend(expand_cubes(term_cubes.iter().map(|cube| self.negate_cube(cube)))?);
        }
        Ok(cubes)
    }

    /// The DNF of `not cube`, by De Morgan's law.
    fn negate_cube(&self, cube: &Cube) -> Vec<Cube> {
        cube.0
            .iter()
            .map(|(factor, levels)| Cube(vec![(*factor, self.level_sets[*factor].difference(levels))]))
            .collect()
    }
}

/// The DNF of a conjunction of `operands`, each a DNF.
fn expand_cubes(operands: impl IntoIterator<Item = Vec<Cube>>) -> Result<Vec<Cube>> {
    expand_product(operands, MAX_CUBE_COUNT).map_err(|_| {
        Error::limit(format!("a formula in the knowledge file expands to over {MAX_CUBE_COUNT} conjunctions"))
            .hint("use fewer defined terms in it")
    })
}
