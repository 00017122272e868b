//! Models, and their predictions.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};
use ruleout::logic::{Attribute, Definition, Scale, Schema, Target};
use ruleout::model::{self, Answer, Content, FormulaCells, ModelCheckOptions};
use ruleout::space::{Part, Space};
use ruleout::{Error, Result};

use crate::examples::Examples;
use crate::hypotheses::{HypothesisIterator, parse_part, serialize_rule};
use crate::settings::{Settings, from_json, to_json};
use crate::source::Source;
use crate::worker::{Caller, run_on_worker, to_python_exception};

/// A definition or a space, as a model file holds it.
#[pyclass(frozen, from_py_object, module = "ruleout._native")]
#[derive(Clone)]
pub struct Model(pub Arc<model::Model>);

impl From<model::Model> for Model {
    fn from(model: model::Model) -> Self {
        Self(Arc::new(model))
    }
}

impl Model {
    pub fn get_space(&self) -> Result<&Space> {
        match &self.0.content {
            Content::Space(space) => Ok(space),
            _ => Err(Error::input("this model is a definition, not a space")),
        }
    }

    fn run_task<T: Send + 'static>(
        &self,
        py: Python<'_>,
        threads: usize,
        work: impl FnOnce(&Self, &Caller) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let model = self.clone();
        run_on_worker(py, threads, move |caller| work(&model, caller))
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, json: String) -> PyResult<Self> {
        run_on_worker(py, 0, move |_| model::Model::from_json(json).map(Self::from))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(String,)> {
        Ok((self.to_json(py)?,))
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        run_on_worker(py, 0, move |_| model::Model::read(path).map(Self::from))
    }

    #[staticmethod]
    fn is_model_file(py: Python<'_>, path: PathBuf) -> bool {
        py.detach(|| model::Model::is_model_file(&path))
    }

    /// The model of a definition over columns of numbers, simplified.
    #[staticmethod]
    fn from_definition(
        py: Python<'_>,
        definition: String,
        columns: Vec<String>,
        label: String,
        positive: String,
    ) -> PyResult<Self> {
        run_on_worker(py, 0, move |_| {
            let columns = columns.into_iter().map(|name| Attribute::new(name, Scale::Number)).collect();
            let schema = Schema { columns, ..Schema::default() };
            let definition = from_json::<Definition>(&definition)?.simplified(&schema)?;
            let content = Content::Definition { definition, rivals: Vec::new(), rule_list: None };
            Ok(model::Model { target: Target::new(label, positive), schema, content }.into())
        })
    }

    #[getter]
    fn is_space(&self) -> bool {
        self.get_space().is_ok()
    }

    #[getter]
    fn is_scorecard(&self) -> bool {
        self.0.scorecard().is_some()
    }

    fn serialize_target(&self) -> String {
        to_json(&self.0.target)
    }

    /// The rule list or the scorecard as text, unless the definition is the whole model.
    fn format_rule_list(&self) -> Option<String> {
        if let Some(scorecard) = self.0.scorecard() {
            return Some(scorecard.to_string());
        }
        self.0.rule_list().filter(|list| !list.is_plain_definition()).map(ToString::to_string)
    }

    fn list_input_columns(&self) -> Vec<String> {
        self.0.list_input_columns()
    }

    /// The labelled rows of a table, with this model's target and column types.
    fn read_examples(&self, py: Python<'_>, source: Source, settings: Settings) -> PyResult<Examples> {
        self.run_task(py, settings.threads, move |model, caller| {
            let options = ModelCheckOptions::from_table_options(&settings.table_options)?;
            let rows = model.0.read_examples(source.read(&settings.read_options, caller)?, &options)?;
            Ok(Examples::from_examples(rows, settings))
        })
    }

    /// The formula and, for each of its rules, the text and the JSON. For a space that is S.
    fn get_definition(&self, py: Python<'_>) -> PyResult<(String, Vec<(String, String)>)> {
        self.run_task(py, 0, |model, _| {
            let (formula, definition) = match model.0.rule_list().filter(|list| !list.is_binary()) {
                Some(list) => (list.to_string(), list.list_conditions()),
                None if let Some(scorecard) = model.0.scorecard() => {
                    (scorecard.to_string(), model.0.list_rules())
                }
                None => (model.0.to_definition().to_string(), model.0.to_definition()),
            };
            Ok((formula, definition.rules.iter().map(serialize_rule).collect()))
        })
    }

    fn to_json(&self, py: Python<'_>) -> PyResult<String> {
        self.run_task(py, 0, |model, _| Ok(model.0.to_json()))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.run_task(py, 0, move |model, _| model.0.save(path))
    }

    fn export(
        &self,
        py: Python<'_>,
        format: String,
        dialect: Option<String>,
        probability: bool,
        general: bool,
    ) -> PyResult<String> {
        self.run_task(py, 0, move |model, caller| {
            let mut options = ruleout::export::Options::from(format.parse::<ruleout::export::Format>()?);
            options.dialect = dialect.map(|name| name.parse()).transpose()?.unwrap_or_default();
            (options.probability, options.general) = (probability, general);
            ruleout::export::model_with_options(&model.0, options, &caller.budget)
        })
    }

    /// The rows of a table with this model's columns, and without their labels.
    fn export_descriptions(
        &self,
        py: Python<'_>,
        source: Source,
        settings: Settings,
        format: String,
    ) -> PyResult<String> {
        self.run_task(py, settings.threads, move |model, caller| {
            let table = source.read(&settings.read_options, caller)?.apply_schema(&model.0.schema)?;
            Ok(ruleout::export::descriptions(&table, &model.0.target, format.parse()?)?.to_string())
        })
    }

    /// Also writes the table with its predictions to `output`, if that is given.
    #[pyo3(signature = (source, settings, output = None, verbatim = false))]
    fn predict(
        &self,
        py: Python<'_>,
        source: Source,
        settings: Settings,
        output: Option<PathBuf>,
        verbatim: bool,
    ) -> PyResult<Predictions> {
        self.run_task(py, settings.threads, move |model, caller| {
            let table = source.read(&settings.read_options, caller)?;
            let predictions = model.0.predict(&table, &settings.start_budget(caller))?;
            caller.warn(&predictions.warnings)?;
            if let Some(path) = output {
                predictions.save(
                    &table,
                    &path,
                    if verbatim { FormulaCells::Verbatim } else { FormulaCells::Escaped },
                )?;
            }
            Ok(Predictions(predictions))
        })
    }

    /// The number of a space's hypotheses as big-endian bytes, unless a limit stopped the count.
    fn count_hypotheses(&self, py: Python<'_>, part: &str, settings: Settings) -> PyResult<Option<Vec<u8>>> {
        let part: Part = parse_part(part).map_err(|error| to_python_exception(&error))?;
        self.run_task(py, settings.threads, move |model, caller| {
            Ok(model
                .get_space()?
                .count(part, &settings.start_budget(caller))
                .ok()
                .map(|count| count.0.to_bytes_be()))
        })
    }

    fn iterate_hypotheses(
        &self,
        py: Python<'_>,
        part: &str,
        settings: Settings,
    ) -> PyResult<HypothesisIterator> {
        let space = self.get_space().and_then(|space| Ok((space.clone(), parse_part(part)?)));
        let (space, part) = space.map_err(|error| to_python_exception(&error))?;
        HypothesisIterator::new(py, space, part, settings.threads)
    }
}

/// A model's answers for a table.
#[pyclass(frozen, module = "ruleout._native")]
pub struct Predictions(model::Predictions);

#[pymethods]
impl Predictions {
    fn get_answers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        if let Some(outputs) = self.0.scorecard_outputs.as_ref().filter(|_| self.0.predictions.is_empty()) {
            return PyList::new(py, Vec::from_iter(outputs.iter_values()));
        }
        if let Some(outputs) = &self.0.outputs {
            let names = Vec::from_iter(
                outputs.predictions.iter().map(|&class| PyString::new(py, &outputs.classes[class])),
            );
            return PyList::new(py, Vec::from_iter(self.0.iter_rule_indices().map(|rule| &names[rule])));
        }
        let [yes, no, undecided] =
            [Answer::Yes, Answer::No, Answer::Undecided].map(|answer| PyString::intern(py, answer.as_str()));
        let word = |answer: &Answer| match answer {
            Answer::Yes => &yes,
            Answer::No => &no,
            Answer::Undecided => &undecided,
        };
        PyList::new(py, self.0.predictions.iter().map(word))
    }

    /// For each row the index of the first rule that covers it, or -1, as 32-bit integers.
    fn get_fired_rules<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        let rules = self.0.fired.iter().flatten().flat_map(|rule| rule.unwrap_or(u32::MAX).to_ne_bytes());
        PyBytes::new(py, &Vec::from_iter(rules))
    }

    /// For a scorecard, each row's probability of yes or predicted number, as 64-bit floats.
    fn get_values<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        let values = self.0.scorecard_outputs.iter().flat_map(|outputs| outputs.iter_values());
        PyBytes::new(py, &Vec::from_iter(values.flat_map(f64::to_ne_bytes)))
    }

    /// The predicted class and the class probabilities of each rule, with the default rule last.
    fn get_rule_outputs(&self) -> (Vec<usize>, Vec<Vec<f64>>) {
        self.0.outputs.clone().map(|outputs| (outputs.predictions, outputs.probabilities)).unwrap_or_default()
    }

    fn to_json(&self, py: Python<'_>) -> String {
        py.detach(|| to_json(&self.0))
    }
}
