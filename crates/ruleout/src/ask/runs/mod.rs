//! The table of runs: its label column, and its outcomes counted by configuration.

mod labels;
mod observation;
mod outcome_keywords;

pub(super) use labels::{LabelColumn, find_label_column};
pub(super) use observation::{Observation, OutcomeCounts, collect_configurations, count_outcomes};
pub(super) use outcome_keywords::eq_ignore_case;
