//! Random tables, and their version spaces by brute force over bitmasks of cell values.

use std::collections::BTreeSet;

use fastrand::Rng;
use ruleout::logic::{Language, OperatorSet, Row, Rule, Schema, Value};
use ruleout::table::{Examples, Knowledge, RawTable, TableOptions};

/// A cell is an integer below `VALUE_COUNT`, `UNSEEN_CELL` or `MISSING_CELL`.
const VALUE_COUNT: u8 = 5;
const UNSEEN_CELL: u8 = 5;
const MISSING_CELL: u8 = 6;
/// The members of the value groups A, B and C, as cell masks.
const GROUP_MASKS: [u8; 3] = [0b00111, 0b00011, 0b11000];

#[derive(Debug, Clone, Copy, PartialEq)]
enum ColumnType {
    Text,
    Closed,
    Taxonomy,
    Number,
    Ordinal,
    IntegerRange,
}

/// For each column, the mask of the covered cells.
pub type Hypothesis = Vec<u8>;
pub type Cells = Vec<u8>;

#[derive(Debug, Clone)]
pub struct TestCase {
    columns: Vec<ColumnType>,
    operators: OperatorSet,
    pub rows: Vec<(Cells, bool)>,
}

impl ColumnType {
    fn is_closed(self) -> bool {
        matches!(self, Self::Closed | Self::Ordinal | Self::IntegerRange)
    }

    fn count_values(self) -> u8 {
        if self.is_closed() { 3 } else { VALUE_COUNT }
    }

    fn decode_value(self, cell: u8) -> Option<Value> {
        (cell != MISSING_CELL).then(|| match self {
            Self::Number => Value::Number(f64::from(cell) * 2.5 + 2.0),
            Self::IntegerRange => Value::Number(f64::from(cell) + 2.0),
            _ => Value::Text(format!("v{}", 9 - cell)),
        })
    }

    fn get_declaration(self) -> &'static str {
        match self {
            Self::Text | Self::Number => "",
            Self::Closed => r#"values = ["v9", "v8", "v7"]"#,
            Self::Taxonomy => r#"kinds = { A = ["B", "v7"], B = ["v9", "v8"], C = ["v6", "v5"] }"#,
            Self::Ordinal => r#"order = ["v9", "v8", "v7"]"#,
            Self::IntegerRange => "range = [2, 4]",
        }
    }
}

impl TestCase {
    pub fn generate(rng: &mut Rng) -> Self {
        use ColumnType::*;
        const OPERATOR_LISTS: [&str; 8] = [
            "equal,range",
            "equal,range",
            "equal,range",
            "equal",
            "range",
            "equal,one-of,range",
            "equal,range,missing",
            "one-of,missing",
        ];
        let operators: OperatorSet = rng.choice(OPERATOR_LISTS).unwrap().parse().unwrap();
        let columns =
            Vec::from_iter((0..rng.usize(1..=3)).map(|_| {
                rng.choice([Text, Closed, Taxonomy, Number, Number, Ordinal, IntegerRange]).unwrap()
            }));
        let mut case = Self { columns, operators, rows: Vec::new() };
        let (missing_rate, positive_rate) =
            (rng.choice([0.0, 0.0, 0.2]).unwrap(), rng.choice([0.0, 0.15, 0.3, 0.5]).unwrap());
        let avoids_collapse = rng.bool();
        for _ in 0..rng.usize(1..=12) {
            let cell = |column: &ColumnType| {
                if rng.f64() < missing_rate { MISSING_CELL } else { rng.u8(..column.count_values()) }
            };
            let cells = case.columns.iter().map(cell).collect();
            case.rows.push((cells, rng.f64() < positive_rate));
            if avoids_collapse && case.list_consistent(&[]).is_empty() && case.has_positive() {
                case.rows.pop();
            }
        }
        case
    }

    pub fn language(&self) -> Language {
        Language { kinds: Some(self.operators), ..Language::default() }
    }

    pub fn has_positive(&self) -> bool {
        self.rows.iter().any(|row| row.1)
    }

    pub fn can_constrain_open_column(&self) -> bool {
        let is_constrainable =
            |column_index| self.has_ranges(column_index) || self.operators.equal || self.operators.one_of;
        (0..self.columns.len())
            .any(|column_index| is_constrainable(column_index) && !self.columns[column_index].is_closed())
    }

    /// A random row that is valid under the background knowledge.
    pub fn generate_new_row(&self, rng: &mut Rng) -> Cells {
        let cell = |column_index: usize| match rng.u8(..6) {
            0 if self.find_distinguishable_cells(column_index, &[]) >> MISSING_CELL == 1
                || !self.columns[column_index].is_closed() =>
            {
                MISSING_CELL
            }
            1 | 2 => self.rows[rng.usize(..self.rows.len())].0[column_index],
            _ => rng.u8(..self.columns[column_index].count_values()
                + u8::from(!self.columns[column_index].is_closed())),
        };
        (0..self.columns.len()).map(cell).collect()
    }

    pub fn to_row(&self, cells: &[u8]) -> Row {
        self.columns
            .iter()
            .zip(cells)
            .enumerate()
            .map(|(column_index, (column, &cell))| (format!("c{column_index}"), column.decode_value(cell)))
            .collect()
    }

    pub fn build_raw_table(&self, rows: &[(Cells, bool)]) -> RawTable {
        let text = |cell: Option<Value>| cell.map_or(String::new(), |value| value.text().into_owned());
        let record = |(cells, label): &(Cells, bool)| {
            self.to_row(cells)
                .into_values()
                .map(text)
                .chain([if *label { "yes" } else { "no" }.into()])
                .collect()
        };
        let names = self.to_row(&self.rows[0].0).into_keys().chain(["label".into()]).collect();
        RawTable::from_records(names, rows.iter().map(record).collect())
    }

    pub fn build_examples(&self) -> Examples {
        let select_names = |predicate: fn(&ColumnType) -> bool| {
            Vec::from_iter(
                (0..self.columns.len())
                    .filter(|&column_index| predicate(&self.columns[column_index]))
                    .map(|column_index| format!("c{column_index}")),
            )
        };
        let declared =
            self.columns.iter().enumerate().filter(|(_, column)| !column.get_declaration().is_empty());
        let knowledge: String = declared
            .map(|(column_index, column)| {
                format!("[columns.c{column_index}]\n{}\n", column.get_declaration())
            })
            .collect();
        let options = TableOptions {
            positive: Some("yes".into()),
            keep: select_names(|_| true),
            numeric: select_names(|&column| column == ColumnType::Number),
            nominal: select_names(|&column| column == ColumnType::Text),
            knowledge: Knowledge::parse(&knowledge).unwrap(),
            ..TableOptions::default()
        };
        self.build_raw_table(&self.rows).examples(&options).unwrap()
    }

    fn has_ranges(&self, column_index: usize) -> bool {
        self.operators.range
            && matches!(
                self.columns[column_index],
                ColumnType::Number | ColumnType::Ordinal | ColumnType::IntegerRange
            )
    }

    /// The mask of the cells that are declared or occur in `self.rows` or `extra_rows`.
    fn find_known_cells(&self, column_index: usize, extra_rows: &[&Cells]) -> u8 {
        let column = self.columns[column_index];
        let declared = if column.get_declaration().is_empty() { 0 } else { (1 << column.count_values()) - 1 };
        self.rows
            .iter()
            .map(|row| &row.0)
            .chain(extra_rows.iter().copied())
            .fold(declared, |seen, cells| seen | 1 << cells[column_index])
    }

    /// The mask of the cells that distinguish hypotheses. Bit 7 stands for any unobserved, undeclared value.
    fn find_distinguishable_cells(&self, column_index: usize, extra_rows: &[&Cells]) -> u8 {
        let has_values = self.find_known_cells(column_index, extra_rows) != 1 << MISSING_CELL;
        let is_open =
            !(self.has_ranges(column_index) && has_values || self.columns[column_index].is_closed());
        self.find_known_cells(column_index, extra_rows) | if is_open { 1 << MISSING_CELL | 1 << 7 } else { 0 }
    }

    fn list_conditions(&self, column_index: usize, extra_rows: &[&Cells]) -> BTreeSet<u8> {
        let (all, values) = (
            self.find_distinguishable_cells(column_index, extra_rows),
            self.find_known_cells(column_index, extra_rows) & !(1 << MISSING_CELL),
        );
        let mut conditions = vec![all];
        if self.has_ranges(column_index) {
            conditions
                .extend((0..=UNSEEN_CELL).flat_map(|low| {
                    (low..=UNSEEN_CELL).map(move |high| ((2 << high) - (1 << low)) & values)
                }));
        } else if self.operators.one_of {
            conditions.extend((0..64).map(|set| set & values));
        } else if self.operators.equal {
            conditions.extend((0..=UNSEEN_CELL).map(|value| 1 << value & values));
            conditions
                .extend(GROUP_MASKS.iter().filter(|_| self.columns[column_index] == ColumnType::Taxonomy));
        }
        if self.operators.missing {
            conditions
                .extend([all & 1 << MISSING_CELL, if values == 0 { 0 } else { all & !(1 << MISSING_CELL) }]);
        }
        conditions.into_iter().filter(|&condition| condition != 0).collect()
    }

    /// Every hypothesis except `false` that is consistent with the rows at `row_indices`.
    pub fn list_consistent_with(&self, row_indices: &[usize], extra_rows: &[&Cells]) -> BTreeSet<Hypothesis> {
        let mut all = vec![Vec::new()];
        for column_index in 0..self.columns.len() {
            let conditions = self.list_conditions(column_index, extra_rows);
            all = all
                .iter()
                .flat_map(|prefix| {
                    conditions.iter().map(move |&condition| [&prefix[..], &[condition]].concat())
                })
                .collect();
            all.retain(|prefix| {
                row_indices.iter().all(|&row| !self.rows[row].1 || covers(prefix, &self.rows[row].0))
            });
        }
        all.into_iter()
            .filter(|hypothesis| {
                row_indices.iter().all(|&row| covers(hypothesis, &self.rows[row].0) == self.rows[row].1)
            })
            .collect()
    }

    pub fn list_consistent(&self, extra_rows: &[&Cells]) -> BTreeSet<Hypothesis> {
        self.list_consistent_with(&Vec::from_iter(0..self.rows.len()), extra_rows)
    }

    /// The cells that `rule` covers, according to `Rule::covers`.
    pub fn compute_extension(&self, rule: &Rule, schema: &Schema) -> Hypothesis {
        let covered_cells = |column_index: usize| {
            let name = format!("c{column_index}");
            let column_rule: Rule =
                rule.conditions.iter().filter(|condition| condition.column == name).cloned().collect();
            let is_covered = |&cell: &u8| {
                column_rule
                    .covers(
                        schema,
                        &Row::from([(name.clone(), self.columns[column_index].decode_value(cell))]),
                    )
                    .unwrap()
            };
            (0..8)
                .filter(|cell| self.find_distinguishable_cells(column_index, &[]) >> cell & 1 == 1)
                .filter(is_covered)
                .fold(0, |set, cell| set | 1 << cell)
        };
        assert!(rule.conditions.iter().all(|condition| self.operators.allows(&condition.test)), "{rule}");
        (0..self.columns.len()).map(covered_cells).collect()
    }
}

pub fn covers(hypothesis: &[u8], cells: &[u8]) -> bool {
    hypothesis.iter().zip(cells).all(|(covered_cells, cell)| covered_cells >> cell & 1 == 1)
}

/// The maximally general members of `hypotheses`.
pub fn find_most_general(hypotheses: &BTreeSet<Hypothesis>) -> BTreeSet<Hypothesis> {
    let mut most_general = BTreeSet::<Hypothesis>::new();
    // A superset sorts after its subsets.
    for hypothesis in hypotheses.iter().rev() {
        if !most_general.iter().any(|general| {
            hypothesis.iter().zip(general).all(|(hypothesis, general)| hypothesis & !general == 0)
        }) {
            most_general.insert(hypothesis.clone());
        }
    }
    most_general
}
