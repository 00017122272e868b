//! The model file. Every later release must still read formats 1 and 2.
//!
//! A model is written in the oldest format that holds it. The key `model` selects a [`ModelBody`], so a further
//! kind of model is a further variant of format 2.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Content, Model};
use crate::files::OutputKind;
use crate::induce::Program;
use crate::logic::{Attribute, Definition, LabelKind, Row, Scale, Schema, Target};
use crate::metrics::WeightedCount;
use crate::rule_list::{ListRuleRecord, RuleList};
use crate::scorecard::{Link, Scorecard};
use crate::space::Space;
use crate::table::Table;
use crate::{Error, Flag, Result, message};

const LATEST_FORMAT: u64 = 2;

/// The part of a model file that is the same in every format.
#[derive(Deserialize)]
struct FormatHeader {
    format: Option<serde_json::Value>,
}

#[derive(Serialize, Deserialize)]
struct ModelFile {
    format: u64,
    #[serde(flatten)]
    body: ModelBody,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "model", rename_all = "snake_case")]
pub(super) enum ModelBody {
    Definition {
        #[serde(flatten)]
        target: Target,
        definition: Definition,
        rivals: Vec<Definition>,
        /// The negative and positive training rows of each rule, then of no rule. Release 0.1 ignores them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        counts: Vec<[WeightedCount; 2]>,
        schema: Schema,
    },
    RuleList {
        #[serde(flatten)]
        target: Target,
        rule_list: Vec<ListRuleRecord>,
        rivals: Vec<Definition>,
        schema: Schema,
    },
    Space(Space),
    Scorecard {
        #[serde(flatten)]
        target: Target,
        #[serde(flatten)]
        scorecard: Scorecard,
        schema: Schema,
    },
    Program(Program),
}

impl Model {
    /// Whether the file is a model, valid or corrupt, and not a table.
    pub fn is_model_file(path: &Path) -> bool {
        OutputKind::detect_file(path) == Some(OutputKind::Model)
    }

    /// Reads a model file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, &cause))?;
        Self::from_json(bytes).map_err(|error| error.at(path.display()))
    }

    /// Writes a model file, atomically replacing any file at `path`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        crate::files::write_atomically(path.as_ref(), self.to_json().as_bytes())
    }

    /// Reads the contents of a model file.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self> {
        match parse_body(json.as_ref())? {
            ModelBody::Program(program) => Err(build_program_error(&program)),
            body => Self::from_body(body).map_err(|error| build_corrupt_model_error(error.message())),
        }
    }

    fn from_body(body: ModelBody) -> Result<Self> {
        let model = match body {
            ModelBody::Definition { target, definition, rivals, counts, schema } => {
                let rule_list = RuleList::from_definition_counts(&definition, &counts);
                Self { target, schema, content: Content::Definition { definition, rivals, rule_list } }
            }
            ModelBody::RuleList { target, rule_list, rivals, schema } => {
                let list = RuleList::from_records(target.list_class_names(), rule_list)?;
                let content =
                    Content::Definition { definition: list.to_definition(), rivals, rule_list: Some(list) };
                Self { target, schema, content }
            }
            ModelBody::Space(space) => Self::of_space(space),
            ModelBody::Scorecard { target, scorecard, schema } => {
                scorecard.check_term_count()?;
                Self { target, schema, content: Content::Scorecard(scorecard) }
            }
            ModelBody::Program(program) => return Err(build_program_error(&program)),
        };
        model.validate_target()?;
        model.validate_formulas()?;
        Ok(model)
    }

    /// Serialises the model in the model file format.
    pub fn to_json(&self) -> String {
        let (target, schema) = (self.target.clone(), self.schema.clone());
        let body = match self.content.clone() {
            Content::Definition { rule_list: Some(list), rivals, .. } if !list.is_plain_definition() => {
                ModelBody::RuleList { target, rule_list: list.to_records(), rivals, schema }
            }
            Content::Definition { definition, rivals, rule_list } => {
                let rules = rule_list.iter().flat_map(|list| &list.rules);
                let counts =
                    rules.map(|rule| [0, 1].map(|class| WeightedCount(rule.counts[class]))).collect();
                ModelBody::Definition { target, definition, rivals, counts, schema }
            }
            Content::Space(space) => ModelBody::Space(space),
            Content::Scorecard(scorecard) => ModelBody::Scorecard { target, scorecard, schema },
        };
        let is_format_1 = matches!(body, ModelBody::Definition { .. } | ModelBody::Space(_))
            && !self.target.is_formula
            && !self.schema.has_expressions()
            && !matches!(&body, ModelBody::Definition { definition, rivals, .. }
                if rivals.iter().chain([definition]).any(Definition::has_expressions))
            && self.schema.columns.iter().all(is_format_1_attribute);
        format_body(if is_format_1 { 1 } else { 2 }, body)
    }

    fn validate_target(&self) -> Result<()> {
        let is_multiclass = self.rule_list().is_some_and(|list| list.classes.len() > 2);
        let is_numeric = self.scorecard().is_some_and(|scorecard| scorecard.link == Link::Identity);
        match (self.target.kind(), is_multiclass, is_numeric) {
            (LabelKind::Binary, false, false)
            | (LabelKind::Multiclass, true, _)
            | (LabelKind::Numeric, _, true) => Ok(()),
            _ => Err(Error::input("it needs `positive`, or a rule list with three or more `classes`")),
        }
    }

    /// Evaluates every formula on an empty table, which detects unknown columns, wrong types and circular terms.
    fn validate_formulas(&self) -> Result<()> {
        let table = Table::from_rows(&self.schema, &[] as &[Row])?;
        table.evaluate_definition(&self.schema.impossible)?;
        let rivals = match &self.content {
            Content::Definition { rivals, .. } => &rivals[..],
            Content::Space(_) => return Ok(()),
            _ => &[],
        };
        rivals
            .iter()
            .chain([&self.list_rules()])
            .try_for_each(|definition| table.evaluate_definition(definition).map(drop))
    }
}

/// Whether format 1 has the type, the comparison rules and the defining expression of `attribute`.
fn is_format_1_attribute(attribute: &Attribute) -> bool {
    use Scale::{Date, Number, Ranked, Text, Version, YesNo};
    matches!(attribute.scale, Text | YesNo { .. } | Ranked | Number | Date { .. } | Version)
        && attribute.resolution.is_none()
        && !attribute.case_sensitive
        && attribute.defined_as.as_ref().is_none_or(|expression| expression.as_formula().is_some())
}

pub(super) fn parse_body(json: &[u8]) -> Result<ModelBody> {
    let header: FormatHeader = serde_json::from_slice(json).map_err(build_corrupt_model_error)?;
    match header.format.and_then(|format| format.as_u64()) {
        Some(1..=LATEST_FORMAT) => {}
        Some(format) if format > LATEST_FORMAT => {
            return Err(Error::input(format!(
                    "this model is in format {format}, newer than format {LATEST_FORMAT}, which this release reads"
                ))
                .hint("upgrade ruleout"));
        }
        _ => return Err(build_corrupt_model_error("it has no format number")),
    }
    let file: ModelFile = serde_json::from_slice(json).map_err(build_corrupt_model_error)?;
    Ok(file.body)
}

pub(super) fn format_body(format: u64, body: ModelBody) -> String {
    serde_json::to_string_pretty(&ModelFile { format, body }).expect("every map key in a model is a string")
        + "\n"
}

fn build_program_error(program: &Program) -> Error {
    Error::input(format!(
        "this model is a program for {}, which applies to facts and not to a table",
        program.target
    ))
}

fn build_corrupt_model_error(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("this is not a ruleout model, or it is damaged: {cause}"))
        .hint(message!["make a model with ", Flag::new("save")])
}
