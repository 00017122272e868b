//! The hypothesis language: conditions, rules and rule sets over typed columns, and their semantics.

mod attribute;
mod column_format;
mod cube;
mod definition;
mod display;
mod expression;
mod first_order;
mod interval_set;
mod language;
mod notation;
mod semantics;
mod solver;
mod target;
mod time_kind;
mod value;

pub(crate) mod date;
pub(crate) mod dnf;
pub(crate) mod duration;
pub(crate) mod formula;
pub(crate) mod number;
pub(crate) mod prolog;
pub(crate) mod value_set;
pub(crate) mod version;

pub use attribute::{Attribute, DateResolution, Kind, Scale, Schema};
pub use definition::{Condition, Definition, Predicate, Rule};
pub use expression::{CalendarPart, ComparisonOperator, Expression, ExpressionKind, TextOperator, TimeUnit};
pub use language::{Language, OperatorSet};
pub use notation::Notation;
pub use semantics::{Comparison, Relation, compare};
pub use target::{LabelKind, Target};
pub use value::{Row, Value};

pub(crate) use attribute::find_by_name;
pub(crate) use column_format::{ColumnFormat, VersionEvidence};
pub(crate) use cube::{Constraint, Cube};
pub(crate) use display::QuotedName;
pub(crate) use expression::{ExpressionSyntax, OperandType, fold_text, subtract_keys};
pub(crate) use first_order::FirstOrderNotation;
pub(crate) use interval_set::IntervalSet;
pub(crate) use semantics::compare_until;
pub(crate) use solver::{PointPreference, Solver, SolverLimitExceeded};
pub(crate) use time_kind::TimeKind;
pub(crate) use value::{ValueKey, get_boolean_keywords, parse_boolean};
