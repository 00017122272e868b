//! `ruleout._native`: the library as the Python package uses it. Options and results are passed as JSON.

mod ask;
mod examples;
mod hypotheses;
mod induce;
mod model;
mod result;
mod settings;
mod source;
mod space;
mod totals;
mod worker;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs a command line, and returns its exit status.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| ruleout_cli::run(arguments))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::{
        ask::ask,
        examples::{Examples, choose_classes},
        hypotheses::HypothesisIterator,
        induce::{Program, induce_program},
        model::{Model, Predictions},
        result::{MethodResult, write_file},
        run_command,
        settings::Settings,
        source::Source,
        space::{build_space, search_space},
        totals::summarize_folds,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
