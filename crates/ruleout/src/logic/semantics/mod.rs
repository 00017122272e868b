//! Equivalence, subsumption and simplification of definitions over all possible rows.

mod domain;
mod encoding;
mod operands;
mod simplify;
mod witness;

use serde::{Deserialize, Serialize};

use super::{Cube, Definition, Row, Schema, SolverLimitExceeded};
use crate::{Error, Result};
use encoding::FiniteDomainEncoding;
use witness::WitnessSearch;

/// The maximum number of constraints that the solver may examine in one comparison.
const MAX_COMPARISON_WORK: u64 = 500_000_000;

/// How the rows that one definition covers relate to those of another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// They are the same.
    Equivalent,
    /// The first covers all of the other's, and more.
    MoreGeneral,
    /// The other covers all of the first's, and more.
    MoreSpecific,
    /// Each covers a row that the other does not.
    Incomparable,
    /// The definitions use expressions, and for at least one of them there is neither a row that only it covers
    /// nor a proof that there is none.
    Undecided,
}

/// The outcome of [`compare`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The relation of the first definition to the second.
    pub relation: Relation,
    /// A possible row that only one covers: the first, unless that is the more specific. It has only the
    /// columns on which the definitions or the impossible combinations depend.
    pub witness: Option<Row>,
    /// Whether it is the second definition that covers `witness`.
    #[serde(skip)]
    pub(crate) is_second_covering: bool,
}

/// Compares two definitions over every row that `schema` allows, by satisfiability checks.
///
/// ```
/// use ruleout::logic::{Attribute, Definition, Relation, Scale, Schema, compare};
///
/// let schema = Schema { columns: vec![Attribute::new("age", Scale::Number)], ..Schema::default() };
/// let read = |text| Definition::parse(text, &schema);
/// let comparison = compare(&read("not (age > 3)")?, &read("age <= 3")?, &schema)?;
/// assert_eq!(comparison.relation, Relation::MoreGeneral);
/// assert_eq!(comparison.witness.unwrap()["age"], None); // the age is missing
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn compare(first: &Definition, second: &Definition, schema: &Schema) -> Result<Comparison> {
    compare_until(first, second, schema, &[], &|| false)
}

/// The outcome of a search for a row that one definition covers and another excludes.
enum WitnessOutcome {
    Found(Row),
    /// It is proved that there is none.
    Impossible,
    Unknown,
}

/// As [`compare`], but fails when `should_stop` returns true. `known_rows` are possible rows, which are tried as
/// witnesses where the solver gives none.
pub(crate) fn compare_until(
    first: &Definition,
    second: &Definition,
    schema: &Schema,
    known_rows: &[Row],
    should_stop: &dyn Fn() -> bool,
) -> Result<Comparison> {
    let schema = &*schema.with_expressions([first, second, &schema.impossible])?;
    let encoding = FiniteDomainEncoding::new(schema, &[first, second])?;
    let mut solver = encoding.build_solver(MAX_COMPARISON_WORK, should_stop);
    let mut find_witness = |covering: &Definition, excluding: &Definition| {
        let (inside, outside) =
            (encoding.encode_definition(covering)?, encoding.encode_definition(excluding)?);
        let outside_cubes: foldhash::HashSet<&Cube> = outside.iter().collect();
        for rule in inside.iter().filter(|rule| !outside_cubes.contains(rule)) {
            let is_satisfiable = solver
                .is_satisfiable(rule, outside.iter().chain(&encoding.forbidden))
                .map_err(|SolverLimitExceeded| {
                    let cause = if should_stop() {
                        "was stopped".into()
                    } else {
                        format!("exceeds the limit of {MAX_COMPARISON_WORK} steps")
                    };
                    Error::limit(format!("comparing the formulas {cause}, and has no answer"))
                        .hint("compare them a few rules at a time")
                })?;
            if !is_satisfiable {
                continue;
            }
            let mut start = encoding.decode_solution(&solver);
            if encoding.is_exact() {
                return Ok(WitnessOutcome::Found(start));
            }
            let search = WitnessSearch { encoding: &encoding, schema, covering, excluding };
            if let Some(row) =
                known_rows.iter().find(|row| search.count_violations(row).is_ok_and(|count| count == 0))
            {
                start.iter_mut().for_each(|(name, cell)| *cell = row.get(name).cloned().flatten());
            }
            return Ok(search
                .find_witness(start, should_stop)?
                .map_or(WitnessOutcome::Unknown, WitnessOutcome::Found));
        }
        Ok::<_, Error>(WitnessOutcome::Impossible)
    };
    use WitnessOutcome::{Found, Impossible, Unknown};
    let (relation, mut witness, is_second_covering) =
        match (find_witness(first, second)?, find_witness(second, first)?) {
            (Impossible, Impossible) => (Relation::Equivalent, None, false),
            (Found(row), Impossible) => (Relation::MoreGeneral, Some(row), false),
            (Impossible, Found(row)) => (Relation::MoreSpecific, Some(row), true),
            (Found(row), Found(_)) => (Relation::Incomparable, Some(row), false),
            (Found(row), Unknown) => (Relation::Undecided, Some(row), false),
            (Unknown, Found(row)) => (Relation::Undecided, Some(row), true),
            (Unknown, _) | (_, Unknown) => (Relation::Undecided, None, false),
        };
    if let Some(row) = &mut witness {
        let mut domains = encoding.domains.iter();
        row.retain(|_, _| {
            domains.next().is_some_and(|domain| domain.attribute.get_inline_expression().is_none())
        });
    }
    Ok(Comparison { relation, witness, is_second_covering })
}
