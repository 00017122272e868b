//! The lowered form that SQL, pandas, Polars, Prolog and TPTP all render.
//!
//! It has no kinds, declared orders, whole days or inline expressions: only typed terms, tests on them, and
//! two-valued logic. A new construct is a variant of [`Term`] or [`Formula`], and the compiler then lists the
//! targets that must render or refuse it.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::logic::{CalendarPart, ComparisonOperator, Scale, Schema, TextOperator, TimeKind, Value};

/// A typed value.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Constant {
    Number(f64),
    /// In nanoseconds.
    Time(TimeKind, i128),
    /// In a test, it is trimmed, case-folded as its column requires, and in Unicode normal form C.
    Text(String),
}

impl Constant {
    /// The canonical text. That of a date or a time of day is ISO 8601, so it sorts as text.
    pub fn text(&self) -> String {
        match self {
            Self::Number(number) => Value::Number(*number).text().into(),
            Self::Time(kind, nanoseconds) => kind.format(kind.clamp(*nanoseconds)).unwrap_or_default(),
            Self::Text(text) => text.clone(),
        }
    }

    fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(left), Self::Number(right)) => left.partial_cmp(right),
            (Self::Time(_, left), Self::Time(_, right)) => Some(left.cmp(right)),
            (Self::Text(left), Self::Text(right)) => Some(left.cmp(right)),
            _ => None,
        }
    }
}

/// The type of a [`Term`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TermType {
    Number,
    Time(TimeKind),
    Text,
}

impl TermType {
    pub fn from_scale(scale: &Scale) -> Self {
        match TimeKind::from_scale(scale) {
            Some(kind) => Self::Time(kind),
            None if *scale == Scale::Number => Self::Number,
            None => Self::Text,
        }
    }
}

/// A value for each row. It is missing if a term in it is.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Term {
    Constant(Constant),
    /// The input column with this index. Text is trimmed and in Unicode normal form C.
    Column(usize),
    /// As `Column`, for text in lower case.
    LowercaseColumn(usize),
    /// The difference of two numbers, or the duration between two dates.
    Difference(Box<Term>, Box<Term>),
    Product(f64, Box<Term>),
    /// A part of a date in UTC. Monday is 1 and Sunday is 7.
    Calendar(CalendarPart, Box<Term>),
    /// The number of characters in a text.
    Length(Box<Term>),
    /// The number of the formulas that hold.
    Count(Vec<Formula>),
}

impl Term {
    pub fn get_type(&self, schema: &Schema) -> TermType {
        match self {
            Self::Constant(Constant::Time(kind, _)) => TermType::Time(*kind),
            Self::Constant(Constant::Text(_)) | Self::LowercaseColumn(_) => TermType::Text,
            Self::Column(column) => TermType::from_scale(&schema.columns[*column].scale),
            Self::Difference(left, _) if left.get_type(schema) != TermType::Number => {
                TermType::Time(TimeKind::Duration)
            }
            _ => TermType::Number,
        }
    }

    /// The index of the column, if the term is one.
    pub fn as_column(&self) -> Option<usize> {
        match self {
            Self::Column(column) | Self::LowercaseColumn(column) => Some(*column),
            _ => None,
        }
    }

    /// The columns whose missing value makes the term missing.
    pub fn list_operands(&self) -> Vec<usize> {
        match self {
            Self::Column(column) | Self::LowercaseColumn(column) => vec![*column],
            Self::Difference(left, right) => [left.list_operands(), right.list_operands()].concat(),
            Self::Product(_, term) | Self::Calendar(_, term) | Self::Length(term) => term.list_operands(),
            Self::Constant(_) | Self::Count(_) => Vec::new(),
        }
    }
}

/// A test on a term. A missing value passes only `Missing`.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Test {
    Missing,
    /// The value is in this non-empty list.
    In(Vec<Constant>),
    /// The value is neither missing nor in this list.
    NotIn(Vec<Constant>),
    /// A comparison with a term of the same type. Text has only `=` and `!=`.
    Compare(ComparisonOperator, Term),
    /// The text has this literal prefix, suffix or substring.
    Match(TextOperator, String),
}

impl Test {
    /// Whether `value` passes, or `None` if that depends on another column.
    pub fn accepts(&self, value: &Constant) -> Option<bool> {
        match self {
            Self::Missing => Some(false),
            Self::In(constants) => Some(constants.contains(value)),
            Self::NotIn(constants) => Some(!constants.contains(value)),
            Self::Compare(operator, Term::Constant(bound)) => Some(operator.accepts(value.compare(bound)?)),
            Self::Compare(..) => None,
            Self::Match(operator, pattern) => Some(operator.matches(&value.text(), pattern)),
        }
    }

    /// The constants that a value is compared with.
    pub fn get_constants(&self) -> &[Constant] {
        match self {
            Self::In(constants) | Self::NotIn(constants) => constants,
            Self::Compare(_, Term::Constant(constant)) => std::slice::from_ref(constant),
            Self::Missing | Self::Compare(..) | Self::Match(..) => &[],
        }
    }
}

/// A truth value for each row, which is never missing.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Formula {
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Not(Box<Formula>),
    Test(Term, Test),
    /// The defined term with this column index.
    Defined(usize),
}

impl Formula {
    pub const TRUE: Self = Self::And(Vec::new());
    pub const FALSE: Self = Self::Or(Vec::new());

    /// The flattened conjunction.
    pub fn all(operands: impl IntoIterator<Item = Self>) -> Self {
        let mut conjuncts = Vec::from_iter(operands.into_iter().flat_map(|operand| match operand {
            Self::And(nested) => nested,
            other => vec![other],
        }));
        match conjuncts.len() {
            _ if conjuncts.contains(&Self::FALSE) => Self::FALSE,
            1 => conjuncts.remove(0),
            _ => Self::And(conjuncts),
        }
    }

    /// The flattened disjunction.
    pub fn any(operands: impl IntoIterator<Item = Self>) -> Self {
        let mut disjuncts = Vec::from_iter(operands.into_iter().flat_map(|operand| match operand {
            Self::Or(nested) => nested,
            other => vec![other],
        }));
        match disjuncts.len() {
            _ if disjuncts.contains(&Self::TRUE) => Self::TRUE,
            1 => disjuncts.remove(0),
            _ => Self::Or(disjuncts),
        }
    }

    pub fn negate(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub fn get_conjuncts(&self) -> &[Self] {
        if let Self::And(conjuncts) = self { conjuncts } else { std::slice::from_ref(self) }
    }

    pub fn get_disjuncts(&self) -> &[Self] {
        if let Self::Or(disjuncts) = self { disjuncts } else { std::slice::from_ref(self) }
    }
}

/// What a model computes for each row.
pub(super) enum Output {
    /// Whether the prediction is yes.
    Boolean(Formula),
    /// The constant of the first formula that holds, else `default`.
    Cases { cases: Vec<(Formula, Constant)>, default: Constant },
    /// `function` of `intercept` plus the weight of each formula that holds.
    Sum { intercept: f64, terms: Vec<(Formula, f64)>, function: ScoreFunction },
}

/// What an export returns for a scorecard's score.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScoreFunction {
    Identity,
    IsPositive,
    Logistic,
}

pub(super) struct LoweredModel<'a> {
    pub schema: &'a Schema,
    pub output: Output,
    /// The defined terms in use, by column index, which is also dependency order.
    pub defined_terms: BTreeMap<usize, Formula>,
}

/// The ASCII symbol of `operator`, with these spellings of `=` and `!=`.
pub(super) fn format_operator(operator: ComparisonOperator, [equal, not_equal]: [&str; 2]) -> &str {
    match operator {
        ComparisonOperator::Equal => equal,
        ComparisonOperator::NotEqual => not_equal,
        ComparisonOperator::Below => "<",
        ComparisonOperator::AtMost => "<=",
        ComparisonOperator::Above => ">",
        ComparisonOperator::AtLeast => ">=",
    }
}

/// `operands` joined by an associative `operator`, or `None` if there are none. Long chains are grouped in
/// parentheses, because SQLite and Python limit the depth of an expression.
pub(super) fn join_operands(mut operands: Vec<String>, operator: &str) -> Option<String> {
    const MAX_OPERANDS_PER_GROUP: usize = 100;
    while operands.len() > MAX_OPERANDS_PER_GROUP {
        let format_group = |group: &[String]| format!("({})", group.join(operator));
        operands = operands.chunks(MAX_OPERANDS_PER_GROUP).map(format_group).collect();
    }
    (!operands.is_empty()).then(|| operands.join(operator))
}

/// `nanoseconds` as a count of the longest unit that divides it, or else of whole microseconds.
pub(super) fn split_duration(nanoseconds: i128) -> (i128, &'static str) {
    let units = [(86_400, "days"), (3600, "hours"), (60, "minutes"), (1, "seconds")];
    let mut units = units.into_iter().map(|(seconds, name)| (seconds * 1_000_000_000, name));
    let (length, name) =
        units.find(|(length, _)| nanoseconds % length == 0).unwrap_or((1000, "microseconds"));
    (nanoseconds / length, name)
}
