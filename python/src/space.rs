//! Version spaces from tables and other spaces.

use pyo3::prelude::*;
use ruleout::Result;
use ruleout::space::{self as library, Space, SpaceInput, SpaceMethod, SpaceOptions};

use crate::model::Model;
use crate::result::{AnyResult, MethodResult};
use crate::settings::Settings;
use crate::source::Source;
use crate::worker::{Caller, run_on_worker};

#[derive(FromPyObject)]
pub enum SpaceArgument {
    Table(Source),
    Space(Model),
}

fn read_inputs(arguments: &[SpaceArgument], settings: &Settings, caller: &Caller) -> Result<Vec<SpaceInput>> {
    let read = |input: &SpaceArgument| match input {
        SpaceArgument::Table(source) => source.read(&settings.read_options, caller).map(SpaceInput::Table),
        SpaceArgument::Space(model) => model.get_space().cloned().map(SpaceInput::Saved),
    };
    let inputs = SpaceInput::encode_tables(
        arguments.iter().map(read).collect::<Result<_>>()?,
        &settings.table_options,
    )?;
    for input in &inputs {
        if let SpaceInput::Table(examples) = input {
            caller.warn(&examples.warnings())?;
        }
    }
    Ok(inputs)
}

/// The space of the inputs, with no search for G or the size.
#[pyfunction]
pub fn build_space(py: Python<'_>, arguments: Vec<SpaceArgument>, settings: Settings) -> PyResult<Model> {
    run_on_worker(py, settings.threads, move |caller| {
        let space = Space::from_inputs(&read_inputs(&arguments, &settings, caller)?, &settings.language)?;
        Ok(ruleout::model::Model::of_space(space).into())
    })
}

/// The space of the inputs, with its boundaries and size.
#[pyfunction]
pub fn search_space(
    py: Python<'_>,
    arguments: Vec<SpaceArgument>,
    settings: Settings,
    use_list_method: bool,
    trace: bool,
) -> PyResult<MethodResult> {
    let method = if use_list_method { SpaceMethod::List } else { SpaceMethod::Evidence };
    let options = SpaceOptions { language: settings.language, method, trace };
    run_on_worker(py, settings.threads, move |caller| {
        let inputs = read_inputs(&arguments, &settings, caller)?;
        let (space, result) = library::space(&inputs, &options, &settings.start_budget(caller))?;
        let model = ruleout::model::Model::of_space(space);
        Ok(settings.notation.apply(|| MethodResult::new(AnyResult::Space(result), inputs.into(), model)))
    })
}
