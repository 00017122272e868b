//! Small seeded tables with every condition on them, for brute-force oracles.

use fastrand::Rng;
use ruleout::bits::BitSet;
use ruleout::logic::{
    Attribute, Condition, Definition, Kind, Language, OperatorSet, Predicate, Row, Rule, Scale, Schema,
    Target, Value,
};
use ruleout::table::{Examples, Table};

/// A set of rows as a bit mask.
pub type RowMask = usize;

pub struct TestCase {
    pub examples: Examples,
    pub language: Language,
    pub labels: RowMask,
    /// Every allowed condition on the values in the table, with the rows that it covers.
    pub conditions: Vec<(Condition, RowMask)>,
}

impl TestCase {
    pub fn new(rng: &mut Rng, max_row_count: usize, max_column_count: usize) -> Self {
        let row_count = rng.usize(max_row_count / 2..=max_row_count);
        let (mut columns, mut rows) = (Vec::new(), vec![Row::new(); row_count]);
        for index in 0..rng.usize(1..=max_column_count) {
            let (is_number, value_count, has_missing) = (rng.u8(..3) == 0, rng.u8(2..=7), rng.u8(..3) == 0);
            let value = |code: u8| {
                if is_number { Value::from(f64::from(code)) } else { Value::Text(format!("v{code}")) }
            };
            let mut attribute =
                Attribute::new(format!("c{index}"), if is_number { Scale::Number } else { Scale::Text });
            if !is_number && rng.u8(..4) == 0 {
                let kind = |end: u8| Kind { name: format!("k{end}"), members: (0..end).map(value).collect() };
                attribute.kinds = vec![kind(2), kind(4)];
            }
            for row in &mut rows {
                let cell = (!has_missing || rng.u8(..5) > 0).then(|| value(rng.u8(..value_count)));
                row.insert(attribute.name.clone(), cell);
            }
            columns.push(attribute);
        }
        let table = Table::from_rows(&Schema { columns, ..Schema::default() }, &rows).unwrap();
        let mut labels: Vec<bool> = Vec::new();
        for row in &rows {
            // Equal rows rarely get different labels; otherwise most cases would be infeasible.
            let equal_row = rows.iter().zip(&labels).find(|(other, _)| *other == row && rng.u8(..16) > 0);
            labels.push(equal_row.map_or_else(|| rng.bool(), |(_, &label)| label));
        }
        let kinds = rng.bool().then(|| {
            let [equal, not_equal, one_of, range, missing] = [(); 5].map(|()| rng.u8(..3) > 0);
            OperatorSet { equal, not_equal, one_of, range, missing, ..OperatorSet::default() }
        });
        let [max_rules, max_conditions] = [(); 2].map(|()| (rng.u8(..4) == 0).then(|| rng.usize(..=4)));
        let conditions = enumerate_conditions(&table, kinds.unwrap_or(OperatorSet::ALL));
        let target = Target::new("q", "yes");
        Self {
            labels: build_mask(labels.iter().copied()),
            examples: Examples::new(table, BitSet::from_iter(labels), target),
            language: Language { kinds, max_rules, max_conditions },
            conditions,
        }
    }

    pub fn all_rows_mask(&self) -> RowMask {
        (1 << self.examples.row_count()) - 1
    }
}

pub fn build_mask(flags: impl Iterator<Item = bool>) -> RowMask {
    flags.enumerate().map(|(row, flag)| usize::from(flag) << row).sum()
}

fn enumerate_conditions(table: &Table, kinds: OperatorSet) -> Vec<(Condition, RowMask)> {
    let rows: Vec<Row> = (0..table.row_count()).map(|row| table.row(row)).collect();
    let mut conditions = Vec::new();
    for (attribute, column) in table.schema().columns.iter().zip(table.columns()) {
        let values: Vec<Value> = column.values().collect();
        let mut predicates = vec![Predicate::Missing, Predicate::Known];
        predicates.extend(attribute.kinds.iter().map(|kind| Predicate::Is(kind.name.clone())));
        let operators = [
            Predicate::Equal,
            Predicate::NotEqual,
            Predicate::Below,
            Predicate::AtMost,
            Predicate::Above,
            Predicate::AtLeast,
        ];
        for operator in &operators[..if attribute.is_ordered() { 6 } else { 2 }] {
            predicates.extend(values.iter().cloned().map(operator));
        }
        for subset in 1..1usize << values.len() {
            let set =
                (0..values.len()).filter(|index| subset >> index & 1 == 1).map(|index| values[index].clone());
            predicates.extend([Predicate::In(set.clone().collect()), Predicate::NotIn(set.collect())]);
        }
        for predicate in predicates.into_iter().filter(|predicate| kinds.allows(predicate)) {
            let condition = Condition::new(&attribute.name, predicate);
            let covered = build_mask(rows.iter().map(|row| condition.covers(table.schema(), row).unwrap()));
            conditions.push((condition, covered));
        }
    }
    conditions
}

/// For each row mask, the minimum size of a rule that covers exactly those rows.
pub fn compute_min_rule_sizes(case: &TestCase) -> Vec<Option<usize>> {
    let mut sizes = vec![None; case.all_rows_mask() + 1];
    sizes[case.all_rows_mask()] = Some(0);
    for rows in (0..=case.all_rows_mask()).rev() {
        let Some(size) = sizes[rows] else { continue };
        for (condition, covered) in &case.conditions {
            update_minimum(&mut sizes[rows & covered], size + condition.size());
        }
    }
    sizes
}

pub fn update_minimum(minimum: &mut Option<usize>, value: usize) {
    *minimum = Some(minimum.map_or(value, |minimum| minimum.min(value)));
}

pub fn generate_definition(case: &TestCase, rng: &mut Rng) -> Definition {
    let generate_rule = |rng: &mut Rng| -> Rule {
        (0..rng.usize(1..=2)).filter_map(|_| Some(rng.choice(&case.conditions)?.0.clone())).collect()
    };
    (0..rng.usize(1..=3)).map(|_| generate_rule(rng)).collect()
}
