//! The conditions of current-best search, and the minimal changes that make one cover or exclude a row.

use std::cell::Cell;
use std::rc::Rc;

use crate::Result;
use crate::logic::value_set::ValueSet;
use crate::logic::{Condition, IntervalSet, OperatorSet, Predicate};
use crate::search::literal::{CodePredicate, Literal, build_condition, list_group_and_missing_literals};
use crate::table::{MISSING_CODE, Table};

/// The work of building a condition, in cells read.
const CONDITION_WORK: usize = 30;
/// The work of starting on another column, in cells read.
const COLUMN_WORK: usize = 4;
/// The work of testing a condition on the 64 rows of one word, in cells read.
const WORD_TEST_WORK: usize = 4;

/// A literal with its covered codes cached. An `Equal` literal with further codes is a value set.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct CachedLiteral {
    literal: Literal,
    code_set: Rc<IntervalSet<u32>>,
    /// The condition as the user wrote it, whose values need not be in the table.
    original: Option<Rc<Condition>>,
}

impl CachedLiteral {
    fn from_codes(column: usize, codes: Vec<u32>) -> Self {
        let code_set = IntervalSet::from_iter(codes);
        let predicate = CodePredicate::Equal(code_set.first().expect("`codes` is not empty"));
        Self { literal: Literal { column, predicate }, code_set: code_set.into(), original: None }
    }

    fn codes(&self) -> impl Iterator<Item = u32> {
        self.code_set.iter()
    }

    #[inline]
    fn covers_code(&self, code: u32) -> bool {
        self.code_set.contains(code)
    }

    pub fn size(&self) -> usize {
        if let Some(original) = &self.original {
            original.size()
        } else if matches!(self.literal.predicate, CodePredicate::Equal(_)) {
            self.code_set.count() as usize
        } else {
            1
        }
    }

    /// Whether this condition makes `earlier` redundant, given that some row satisfies both.
    pub fn subsumes(&self, earlier: &Self) -> bool {
        use CodePredicate::*;
        self.literal.column == earlier.literal.column
            && matches!(
                (self.literal.predicate, earlier.literal.predicate),
                (Above(_), Above(_))
                    | (Below(_), Below(_))
                    | (InGroup(_), InGroup(_))
                    | (Equal(_), _)
                    | (_, NotMissing | Above(MISSING_CODE))
            )
    }

    /// Conditions print in column order, with a lower bound before an upper bound.
    pub fn sort_key(&self) -> (usize, bool) {
        (self.literal.column, matches!(self.literal.predicate, CodePredicate::Below(_)))
    }
}

/// Generates and evaluates conditions on a table, and counts the work.
pub(super) struct ConditionGenerator<'a> {
    table: &'a Table,
    operators: OperatorSet,
    /// For each column, the conditions for its declared value groups, innermost first.
    group_conditions: Vec<Vec<CachedLiteral>>,
    /// The approximate number of cells read.
    pub work: Cell<u64>,
}

impl<'a> ConditionGenerator<'a> {
    pub fn new(table: &'a Table, operators: OperatorSet) -> Self {
        let list_groups = |column| {
            let literals = list_group_and_missing_literals(table, column, operators)
                .filter(|literal| matches!(literal.predicate, CodePredicate::InGroup(_)));
            literals
                .map(|literal| CachedLiteral {
                    literal,
                    code_set: literal.to_code_set(table).into(),
                    original: None,
                })
                .collect()
        };
        Self {
            table,
            operators,
            group_conditions: (0..table.columns().len()).map(list_groups).collect(),
            work: Cell::new(0),
        }
    }

    #[inline]
    pub fn add_work(&self, work: usize) {
        self.work.set(self.work.get() + work as u64);
    }

    fn cache_literal(&self, column: usize, predicate: CodePredicate) -> CachedLiteral {
        self.add_work(CONDITION_WORK);
        let literal = Literal { column, predicate };
        CachedLiteral { literal, code_set: literal.to_code_set(self.table).into(), original: None }
    }

    #[inline]
    fn read_code(&self, column: usize, row: usize) -> u32 {
        self.add_work(1);
        self.table.columns()[column].codes.get(row)
    }

    #[inline]
    pub fn covers_row(&self, condition: &CachedLiteral, row: usize) -> bool {
        condition.covers_code(self.read_code(condition.literal.column, row))
    }

    /// The number of `rows` that `condition` covers.
    pub fn count_covered(&self, condition: &CachedLiteral, rows: &[usize]) -> usize {
        rows.iter().filter(|&&row| self.covers_row(condition, row)).count()
    }

    /// Removes the rows that `condition` excludes from `words`, which start at word `first_word` of a
    /// bitset.
    pub fn retain_covered(&self, condition: &CachedLiteral, words: &mut [u64], first_word: usize) {
        let (column, row_word_count) =
            (&self.table.columns()[condition.literal.column], self.table.row_count() / 64);
        let full_words = words.iter().take(row_word_count.saturating_sub(first_word));
        self.add_work(WORD_TEST_WORK * full_words.filter(|&&word| word != 0).count());
        column.filter_row_words(words, first_word, &condition.code_set);
    }

    /// General conditions that cover every row in `positives` and exclude `negative`, in column order. A
    /// column yields one whenever any of its conditions separates them. Tests for missing values are the
    /// least informative, so they come last.
    pub fn generate_separating(
        &self,
        positives: Rc<[usize]>,
        negative: usize,
    ) -> impl Iterator<Item = CachedLiteral> {
        let columns = [false, true].into_iter().flat_map(|is_missing_pass| {
            (0..self.group_conditions.len()).map(move |column| (is_missing_pass, column))
        });
        columns.filter_map(move |(is_missing_pass, column)| {
            self.add_work(COLUMN_WORK);
            let condition = (!is_missing_pass || self.table.schema().columns[column].has_blanks)
                .then(|| self.find_separating(column, &positives, negative))??;
            (is_missing_pass
                == matches!(condition.literal.predicate, CodePredicate::Missing | CodePredicate::NotMissing))
            .then_some(condition)
        })
    }

    fn find_separating(&self, column: usize, positives: &[usize], negative: usize) -> Option<CachedLiteral> {
        let codes = || positives.iter().map(|&row| self.read_code(column, row));
        let (first_code, negative_code) = (codes().next()?, self.read_code(column, negative));
        let allows_thresholds = self.operators.range && self.table.schema().columns[column].is_ordered();
        let allows_value_groups =
            self.operators.not_equal || self.operators.one_of || !self.group_conditions[column].is_empty();
        // Early exit: most columns soon have a code that no threshold or `=` can separate from
        // `negative_code`.
        let is_inseparable = |code: u32| {
            if allows_thresholds {
                (code > negative_code) != (first_code > negative_code)
            } else {
                code != first_code && negative_code != MISSING_CODE
            }
        };
        if codes().any(|code| {
            code == negative_code
                || (code == MISSING_CODE) != (first_code == MISSING_CODE)
                || !allows_value_groups && is_inseparable(code)
        }) {
            return None;
        }
        let build = |predicate| self.cache_literal(column, predicate);
        if first_code == MISSING_CODE {
            return self.operators.missing.then(|| build(CodePredicate::Missing));
        }
        let separates = |condition: &CachedLiteral| {
            !condition.covers_code(negative_code) && codes().all(|code| condition.covers_code(code))
        };
        // A threshold goes to the middle of the gap, so that sorted rows move it only logarithmically often.
        let build_threshold = || match (negative_code, first_code > negative_code) {
            (MISSING_CODE, _) => Some(CodePredicate::Above(MISSING_CODE)),
            (_, true) => Some(CodePredicate::Above(find_midpoint(negative_code, codes().min()? - 1))),
            (_, false) => Some(CodePredicate::Below(find_midpoint(negative_code, codes().max()? + 1))),
        };
        // `!=` excludes a missing value whichever value it names, so it may name any that no positive
        // example has.
        let build_not_equal = || {
            let values = if negative_code == MISSING_CODE {
                1..=self.count_distinct(column)
            } else {
                negative_code..=negative_code
            };
            values.into_iter().find(|&value| codes().all(|code| code != value)).map(CodePredicate::NotEqual)
        };
        (allows_thresholds.then(build_threshold).flatten().map(build).filter(separates))
            .or_else(|| self.group_conditions[column].iter().rev().find(|group| separates(group)).cloned())
            .or_else(|| {
                self.operators.equal.then(|| build(CodePredicate::Equal(first_code))).filter(separates)
            })
            .or_else(|| {
                (self.operators.missing && negative_code == MISSING_CODE)
                    .then(|| build(CodePredicate::NotMissing))
            })
            .or_else(|| self.operators.not_equal.then(build_not_equal).flatten().map(build))
            .or_else(|| self.operators.one_of.then(|| CachedLiteral::from_codes(column, codes().collect())))
    }

    fn count_distinct(&self, column: usize) -> u32 {
        self.table.columns()[column].distinct_count() as u32
    }

    /// `condition` if it covers `row`, or else its minimal generalisation that does: a moved threshold, a
    /// wider value group or a larger set. `None` means that the condition must be dropped.
    pub fn generalise_to_cover(&self, condition: &CachedLiteral, row: usize) -> Option<CachedLiteral> {
        let Literal { column, predicate } = condition.literal;
        let code = self.read_code(column, row);
        let codes = || condition.codes().chain([code]);
        match predicate {
            _ if condition.covers_code(code) => Some(condition.clone()),
            _ if code == MISSING_CODE => None,
            CodePredicate::Above(_) => Some(self.cache_literal(column, CodePredicate::Above(code - 1))),
            CodePredicate::Below(_) => Some(self.cache_literal(column, CodePredicate::Below(code + 1))),
            CodePredicate::Equal(_)
                if self.operators.one_of && (condition.size() > 1 || !self.operators.equal) =>
            {
                self.add_work(CONDITION_WORK + condition.size());
                Some(CachedLiteral::from_codes(column, codes().collect()))
            }
            CodePredicate::Equal(_) | CodePredicate::InGroup(_) => self.group_conditions[column]
                .iter()
                .find(|group| codes().all(|code| group.covers_code(code)))
                .cloned(),
            CodePredicate::NotEqual(_) | CodePredicate::Missing | CodePredicate::NotMissing => None,
        }
    }

    /// Moves a threshold halfway to the nearest of `excluded_rows`. `None` if `condition` is no threshold.
    pub fn widen_to_margin(
        &self,
        condition: &CachedLiteral,
        excluded_rows: impl Iterator<Item = usize>,
    ) -> Option<CachedLiteral> {
        let column = condition.literal.column;
        let codes = excluded_rows.map(|row| self.read_code(column, row)).filter(|&code| code != MISSING_CODE);
        let predicate = match condition.literal.predicate {
            CodePredicate::Above(code) => {
                CodePredicate::Above(find_midpoint(codes.max().unwrap_or(MISSING_CODE), code))
            }
            CodePredicate::Below(code) => CodePredicate::Below(find_midpoint(
                codes.min().unwrap_or(self.count_distinct(column) + 1),
                code,
            )),
            _ => return None,
        };
        Some(self.cache_literal(column, predicate))
    }

    /// `condition` on the codes of the table, with the literal that is refined as it is.
    pub fn encode_condition(&self, condition: &Condition) -> Result<CachedLiteral> {
        let column = self.table.schema().find_column(&condition.column)?;
        let attribute = &self.table.schema().columns[column];
        let code_set = self.table.columns()[column]
            .find_codes(&ValueSet::from_predicate(&condition.test, attribute)?, attribute);
        let predicate = match &condition.test {
            Predicate::Equal(_) | Predicate::In(_) | Predicate::Is(_) => {
                CodePredicate::Equal(code_set.first().unwrap_or(MISSING_CODE))
            }
            Predicate::NotEqual(_) | Predicate::NotIn(_) => CodePredicate::NotEqual(MISSING_CODE),
            Predicate::Above(_) | Predicate::AtLeast(_) => {
                CodePredicate::Above(code_set.first().map_or(self.count_distinct(column), |code| code - 1))
            }
            Predicate::Below(_) | Predicate::AtMost(_) => {
                CodePredicate::Below(code_set.last().map_or(1, |code| code + 1))
            }
            Predicate::Missing => CodePredicate::Missing,
            Predicate::Known => CodePredicate::NotMissing,
        };
        Ok(CachedLiteral {
            literal: Literal { column, predicate },
            code_set: code_set.into(),
            original: Some(condition.clone().into()),
        })
    }

    pub fn decode_condition(&self, condition: &CachedLiteral) -> Condition {
        if let Some(original) = &condition.original {
            return Condition::clone(original);
        }
        if condition.size() == 1 {
            return condition.literal.to_condition(self.table, self.operators);
        }
        let literals = condition
            .codes()
            .map(|code| Literal { predicate: CodePredicate::Equal(code), ..condition.literal });
        build_condition(&Vec::from_iter(literals), self.table, self.operators)
    }
}

/// The code midway between `from` and `to`, rounded toward `from`.
fn find_midpoint(from: u32, to: u32) -> u32 {
    if from < to { from + (to - from) / 2 } else { from - (from - to) / 2 }
}
