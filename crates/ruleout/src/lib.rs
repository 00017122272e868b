//! Give it a table with a yes/no column, and it finds the rule behind that column.
//!
//! Every method takes [`Examples`](table::Examples), its options and a [`Budget`](search::Budget),
//! and returns a finding: plain data that serialises to the command line's JSON.
//!
//! ```
//! use ruleout::learn::learn;
//! use ruleout::logic::{Definition, Relation, compare};
//! use ruleout::model::{Answer, Model};
//! use ruleout::table::{Examples, RawTable};
//!
//! // The last column is the label, and the types of the others are worked out.
//! let builds = Examples::from_csv(
//!     "os,compiler,threads,failed
//!      mac,clang,8,yes
//!      mac,clang,2,yes
//!      mac,gcc,8,no
//!      linux,clang,8,no
//!      linux,gcc,2,no",
//! )?;
//! let learned = learn(&builds, &Default::default(), &Default::default())?;
//! assert_eq!(learned.fit.errors(), 0);
//!
//! // Formulas are compared by meaning, over all possible rows.
//! let guess = Definition::parse("compiler = clang and os = mac", builds.schema())?;
//! let comparison = compare(&learned.fit.definition, &guess, builds.schema())?;
//! assert_eq!(comparison.relation, Relation::Equivalent);
//!
//! // A model applies the rule to new rows, and can be saved or exported.
//! let model = Model::of_learned(&builds, &learned);
//! let planned = RawTable::from_csv("compiler,os\nclang,mac\nclang,windows")?;
//! assert_eq!(model.predict(&planned, &Default::default())?.predictions, [Answer::Yes, Answer::No]);
//! # Ok::<(), ruleout::Error>(())
//! ```
//!
//! Each flag of the command line is a field of some options, and a finding prints as the command does.
//!
//! ```
//! use std::time::Duration;
//!
//! use ruleout::learn::{LearnOptions, learn};
//! use ruleout::logic::Language;
//! use ruleout::report::text::{Style, Text};
//! use ruleout::search::Budget;
//! use ruleout::table::{RawTable, TableOptions};
//!
//! // `RawTable::read` takes a file in any format.
//! let table = RawTable::from_csv("plan,age,region\ngold,70,north\nbasic,66,south\nbasic,30,north")?;
//! let columns = TableOptions { label: Some("plan".into()), positive: Some("gold".into()), ..Default::default() };
//! let language = Language { max_conditions: Some(1), ..Default::default() };
//! let options = LearnOptions { exact: true, language, ..Default::default() };
//! let budget = Budget::default().with_time_limit(Duration::from_secs(60));
//!
//! let learned = learn(&table.examples(&columns)?, &options, &budget)?;
//! assert!(learned.smallest && learned.stopped.is_none());
//! assert!(learned.text(Style::Plain).contains("plan = gold  if   age"));
//! # Ok::<(), ruleout::Error>(())
//! ```
//!
//! | Question | Module |
//! | --- | --- |
//! | What is the rule? Is it the smallest? | [`learn`] |
//! | Which rules each add to the odds, or to a number? | [`scorecard`] |
//! | Which conjunctions are still possible? | [`space`] |
//! | How does current-best search go? How do I mend my rule? | [`revise`] |
//! | What is the decision tree? | [`tree`] |
//! | Which rows does this formula get wrong? | [`check`] |
//! | Which first-order rules define this relation? | [`induce`] |
//! | What should I test next? | [`ask`] |
//! | How do I read a table, or build and compare formulas? | [`table`], [`logic`] |
//! | How do I keep, apply or show the answer? | [`model`], [`export`], [`report`] |
//!
//! Work runs on the current [rayon](https://docs.rs/rayon) thread pool, and gives the same answer
//! on any number of threads. The default features `excel` and `parquet` add those readers.

pub mod bits;
mod error;
#[doc(hidden)]
pub mod files;
mod index;
mod message;

pub mod logic;
pub mod table;

pub mod metrics;
pub mod rule_list;
pub mod search;

pub mod ask;
pub mod check;
pub mod induce;
pub mod learn;
pub mod revise;
pub mod scorecard;
pub mod space;
pub mod tree;

pub mod export;
pub mod model;
pub mod report;

pub use error::{Error, ErrorKind, Result};
pub use message::{Flag, Message, OptionSyntax, quote_shell_word};
