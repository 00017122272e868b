//! Tables: reading them, inferring and encoding their columns, and choosing the label.

mod apply_schema;
mod block_dictionary;
mod column;
mod column_view;
mod encode;
mod examples;
mod features;
mod fit;
mod identifiers;
mod infer;
mod intern;
mod keywords;
mod knowledge;
mod label;
mod limits;
mod non_data_rows;
mod notation;
mod options;
mod parallel;
mod parse;
mod prepare;
mod radix;
mod rank;
mod raw;
mod raw_column;
mod read;
mod sentences;
mod source_map;
mod standalone;
mod typed;
mod warnings;

pub use column::Column;
pub use examples::{Examples, IgnoredColumn, Summary};
pub use fit::{Coverage, Fit, Misclassification};
pub use knowledge::Knowledge;
pub use options::{ReadOptions, TableOptions};
pub use prepare::InferredSchema;
pub use raw::RawTable;
pub use standalone::{TargetChoice, choose_target, infer_attribute};
pub use typed::Table;

pub(crate) use column::{Codes, Levels, MISSING_CODE, with_codes};
pub(crate) use keywords::{ORDERED_MISSING_TOKENS, negate_boolean_word, split_column_name};
pub(crate) use label::LABEL_NAMES;
pub(crate) use raw_column::TextList;
pub(crate) use read::Dialect;
