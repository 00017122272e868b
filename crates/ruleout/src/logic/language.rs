//! The language bias: which definitions a search may consider.

use std::str::FromStr;

use super::{Attribute, Condition, Definition, ExpressionKind, Predicate, Scale};
use crate::{Error, Result};

/// The operators that conditions may use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct OperatorSet {
    /// `=`, and `is` for a declared kind.
    pub equal: bool,
    /// `!=`
    pub not_equal: bool,
    /// `in`, and with `not_equal` also `not in`.
    pub one_of: bool,
    /// `<`, `<=`, `>` and `>=`
    pub range: bool,
    /// `is missing` and `is known`
    pub missing: bool,
    /// Comparisons and differences of two columns.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub compare: bool,
    /// Parts of dates.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub calendar: bool,
    /// `starts with`, `ends with` and `contains`
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub text: bool,
    /// `count(...)`
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub count: bool,
}

impl OperatorSet {
    /// Every operator and every kind of expression.
    pub const ALL: Self = Self { compare: true, calendar: true, text: true, count: true, ..Self::PLAIN };
    /// Every operator that compares one column with constants.
    pub const PLAIN: Self = Self { not_equal: true, one_of: true, missing: true, ..Self::POSITIVE };
    /// The textbook's positive conjunctions.
    pub const POSITIVE: Self = Self {
        equal: true,
        not_equal: false,
        one_of: false,
        range: true,
        missing: false,
        compare: false,
        calendar: false,
        text: false,
        count: false,
    };

    /// Whether it has any kind of expression.
    pub fn has_expressions(&self) -> bool {
        self.compare || self.calendar || self.text || self.count
    }

    /// The operators for conditions on `attribute`. Those of an inline expression are its own.
    pub(crate) fn for_attribute(self, attribute: &Attribute) -> Self {
        let Some(expression) = attribute.get_inline_expression() else { return self };
        let is_calendar = expression.get_kind() == Some(ExpressionKind::Calendar);
        // Weekdays read better as a set than as a range.
        Self {
            equal: true,
            not_equal: is_calendar,
            one_of: is_calendar,
            range: attribute.scale == Scale::Number,
            missing: false,
            ..self
        }
    }

    /// Whether expressions of `kind` are in the set.
    pub fn allows_kind(&self, kind: ExpressionKind) -> bool {
        match kind {
            ExpressionKind::Compare => self.compare,
            ExpressionKind::Calendar => self.calendar,
            ExpressionKind::Text => self.text,
            ExpressionKind::Count => self.count,
        }
    }

    /// Whether the set has the kind of the expression in `condition`, or else its operator.
    pub fn allows_condition(&self, condition: &Condition) -> bool {
        match condition.expression.as_ref().and_then(|expression| expression.get_kind()) {
            Some(kind) => self.allows_kind(kind),
            None => self.allows(&condition.test),
        }
    }

    /// The set with whatever else it needs to allow `condition`.
    pub(crate) fn with_condition(mut self, condition: &Condition) -> Self {
        match (condition.expression.as_ref().and_then(|expression| expression.get_kind()), &condition.test) {
            (Some(ExpressionKind::Compare), _) => self.compare = true,
            (Some(ExpressionKind::Calendar), _) => self.calendar = true,
            (Some(ExpressionKind::Text), _) => self.text = true,
            (Some(ExpressionKind::Count), _) => self.count = true,
            (None, Predicate::Equal(_) | Predicate::Is(_)) => self.equal = true,
            (None, Predicate::NotEqual(_)) => self.not_equal = true,
            (None, Predicate::In(_)) => self.one_of = true,
            (None, Predicate::NotIn(_)) => (self.one_of, self.not_equal) = (true, true),
            (None, Predicate::Missing | Predicate::Known) => self.missing = true,
            (None, _) => self.range = true,
        }
        self
    }

    /// Whether the operator of `predicate` is in the set.
    pub fn allows(&self, predicate: &Predicate) -> bool {
        match predicate {
            Predicate::Equal(_) | Predicate::Is(_) => self.equal,
            Predicate::NotEqual(_) => self.not_equal,
            Predicate::In(_) => self.one_of,
            Predicate::NotIn(_) => self.one_of && self.not_equal,
            Predicate::Below(_) | Predicate::AtMost(_) | Predicate::Above(_) | Predicate::AtLeast(_) => {
                self.range
            }
            Predicate::Missing | Predicate::Known => self.missing,
        }
    }
}

impl FromStr for OperatorSet {
    type Err = Error;

    /// Parses a comma-separated list such as `equal,range`.
    fn from_str(list: &str) -> Result<Self> {
        const NAMES: [&str; 9] =
            ["equal", "not-equal", "one-of", "range", "missing", "compare", "calendar", "text", "count"];
        let mut is_listed = [false; NAMES.len()];
        for name in list.split(',') {
            is_listed[super::find_by_name(&NAMES, name, |name| name, "kind of condition")?] = true;
        }
        let [equal, not_equal, one_of, range, missing, compare, calendar, text, count] = is_listed;
        Ok(Self { equal, not_equal, one_of, range, missing, compare, calendar, text, count })
    }
}

/// The language bias: limits that every stage of a search respects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Language {
    /// The allowed operators, or `None` for the method's default.
    pub kinds: Option<OperatorSet>,
    /// The maximum number of rules in a definition.
    pub max_rules: Option<usize>,
    /// The maximum number of conditions in a rule.
    pub max_conditions: Option<usize>,
}

impl Language {
    /// Whether `definition` is within the limits.
    pub fn allows(&self, definition: &Definition) -> bool {
        let is_within = |count: usize, limit: Option<usize>| limit.is_none_or(|limit| count <= limit);
        is_within(definition.rules.len(), self.max_rules)
            && definition.rules.iter().all(|rule| is_within(rule.size(), self.max_conditions))
            && self.kinds.is_none_or(|kinds| {
                definition.conditions().all(|condition| kinds.allows_condition(condition))
            })
    }
}
