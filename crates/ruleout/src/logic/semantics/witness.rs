//! A seeded local search for a row that one definition covers and another excludes, where the solver's
//! solution leaves the operands of expressions undetermined.

use fastrand::Rng;

use super::encoding::FiniteDomainEncoding;
use crate::Result;
use crate::logic::date::NANOSECONDS_PER_DAY;
use crate::logic::{
    Attribute, DateResolution, Definition, Expression, Row, Rule, Scale, Schema, TextOperator, TimeKind,
    Value, ValueKey,
};

/// The maximum number of conditions that one search evaluates.
const MAX_WITNESS_WORK: usize = 200_000;
/// One in this many moves is accepted even if it is worse, as in WalkSAT.
const RANDOM_WALK_PERIOD: u32 = 10;

pub(super) struct WitnessSearch<'a> {
    pub encoding: &'a FiniteDomainEncoding<'a>,
    pub schema: &'a Schema,
    pub covering: &'a Definition,
    pub excluding: &'a Definition,
}

impl WitnessSearch<'_> {
    /// Searches from `row`, which has a cell for each variable. `None` does not prove that there is no witness.
    pub fn find_witness(&self, mut row: Row, should_stop: &dyn Fn() -> bool) -> Result<Option<Row>> {
        let domains = &self.encoding.domains;
        let base_variables =
            Vec::from_iter((0..domains.len()).filter(|&index| !domains[index].attribute.is_derived()));
        let (mut rng, mut violation_count) = (Rng::with_seed(0), self.count_violations(&row)?);
        let step_work = 1 + self.covering.size() + self.excluding.size() + self.schema.impossible.size();
        for _ in 0..MAX_WITNESS_WORK / step_work {
            if violation_count == 0 || should_stop() {
                break;
            }
            let Some(&variable) = rng.choice(&base_variables) else { break };
            let attribute = domains[variable].attribute;
            let proposal = self.propose_value(variable, &row, &mut rng);
            if !is_possible_value(attribute, proposal.as_ref()) {
                continue;
            }
            let previous = std::mem::replace(&mut row[variable], proposal);
            let new_count = self.count_violations(&row)?;
            if new_count <= violation_count || rng.u32(..RANDOM_WALK_PERIOD) == 0 {
                violation_count = new_count;
            } else {
                row[variable] = previous;
            }
        }
        if violation_count > 0 {
            return Ok(None);
        }
        for (variable, domain) in domains.iter().enumerate() {
            row[variable] = domain.attribute.evaluate(self.schema, &row)?;
        }
        Ok(Some(row))
    }

    /// The distance of `row` from a witness: 0 if it is one.
    pub fn count_violations(&self, row: &Row) -> Result<usize> {
        let count_failures = |rule: &Rule| -> Result<usize> {
            rule.conditions
                .iter()
                .map(|condition| Ok(usize::from(!condition.covers(self.schema, row)?)))
                .sum()
        };
        let mut violation_count = self.covering.conditions().count() + 1;
        for rule in &self.covering.rules {
            violation_count = violation_count.min(count_failures(rule)?);
        }
        for rule in self.excluding.rules.iter().chain(&self.schema.impossible.rules) {
            violation_count += usize::from(rule.covers(self.schema, row)?);
        }
        Ok(violation_count)
    }

    /// A value for `variable`: one of its representatives, or one near a boundary of an expression on it.
    fn propose_value(&self, variable: usize, row: &Row, rng: &mut Rng) -> Option<Value> {
        let (domains, domain) = (&self.encoding.domains, &self.encoding.domains[variable]);
        let name = domain.attribute.name.as_str();
        let dependents =
            domains.iter().filter_map(|other| Some((other, other.attribute.defined_as.as_ref()?)));
        let dependents =
            Vec::from_iter(dependents.filter(|(_, expression)| expression.list_operands().contains(&name)));
        let Some((dependent, expression)) = rng.choice(dependents).filter(|_| rng.u8(..4) != 0) else {
            return domain.get_value(rng.u64(..=domain.count_values()));
        };
        let get_cell = |name: &str| self.schema.attribute(name).ok()?.evaluate(self.schema, row).ok()?;
        let get_key = |name: &str| self.schema.attribute(name).ok()?.compute_key(&get_cell(name)?).ok();
        let step = [0.0, 0.0, 1.0, -1.0, 0.5, -0.5, 0.001, -0.001, 100.0, -100.0][rng.usize(..10)];
        let shift = |key: Option<ValueKey>, amount: f64, nanoseconds_per_unit: f64| match key? {
            ValueKey::Number(number) if domain.attribute.scale == Scale::Number => {
                Some(Value::Number(number + amount))
            }
            ValueKey::Date(nanoseconds) | ValueKey::Duration(nanoseconds) => {
                let kind = TimeKind::from_scale(&domain.attribute.scale)?;
                kind.format(kind.clamp(nanoseconds.saturating_add((amount * nanoseconds_per_unit) as i128)))
                    .map(Value::Text)
            }
            _ => None,
        };
        let day = NANOSECONDS_PER_DAY as f64;
        match expression {
            Expression::Comparison { left, factor, right, .. } => {
                let other = if left == name { right } else { left };
                let scaled = match (get_key(other), factor) {
                    (Some(ValueKey::Number(number)), Some(factor)) => {
                        Some(ValueKey::Number(if left == name { number * factor } else { number / factor }))
                    }
                    (key, _) => key,
                };
                shift(scaled, step, if rng.bool() { day } else { day / 24.0 }).or_else(|| {
                    let text = get_cell(other)?.text().into_owned();
                    let separator = if domain.attribute.scale == Scale::Version { "." } else { "" };
                    Some(Value::Text(if rng.bool() { text } else { format!("{text}{separator}2") }))
                })
            }
            Expression::Difference { left, right, unit } => {
                let Value::Number(target) = dependent.get_value(rng.u64(..dependent.count_values()))? else {
                    return None;
                };
                let (other, amount) =
                    if left == name { (right, target + step) } else { (left, -target - step) };
                shift(get_key(other), amount, unit.map_or(0.0, |unit| 1e9 * f64::from(unit.to_seconds())))
            }
            Expression::Calendar { .. } => {
                let (max_count, unit) =
                    [(24, day / 24.0), (7, day), (31, day), (366, day), (60, 365.0 * day)][rng.usize(..5)];
                shift(get_key(name).or(Some(ValueKey::Date(0))), rng.i32(-max_count..=max_count).into(), unit)
            }
            Expression::Text { operator, pattern, .. } => {
                let text =
                    get_cell(name).map(|value| value.text().into_owned()).filter(|text| text.len() < 200);
                let rest = text.filter(|_| rng.bool()).unwrap_or_else(|| "x".to_owned());
                Some(Value::Text(match (operator, rng.u8(..3)) {
                    (_, 0) => pattern.clone(),
                    (TextOperator::StartsWith, _) | (TextOperator::Contains, 1) => format!("{pattern}{rest}"),
                    _ => format!("{rest}{pattern}"),
                }))
            }
            Expression::Count(_) | Expression::Formula(_) => None,
        }
    }
}

/// Whether a row can have `value` in the column `attribute`.
fn is_possible_value(attribute: &Attribute, value: Option<&Value>) -> bool {
    let Some(value) = value else { return attribute.is_nullable() };
    let Ok(key) = attribute.compute_key(value) else { return false };
    let is_equal = |other: &Value| attribute.compute_key(other).is_ok_and(|other| other == key);
    match (&attribute.declared, &attribute.scale, attribute.range, &key) {
        (Some(declared), ..) => declared.iter().any(is_equal),
        (_, Scale::YesNo { yes, no }, ..) => is_equal(&yes.as_str().into()) || is_equal(&no.as_str().into()),
        (_, _, Some((min, max)), ValueKey::Number(number)) => {
            number.fract() == 0.0 && (min as f64..=max as f64).contains(number)
        }
        (.., ValueKey::Date(timestamp)) if attribute.resolution == Some(DateResolution::Day) => {
            timestamp % NANOSECONDS_PER_DAY == 0
        }
        _ => !value.text().trim().is_empty(),
    }
}
