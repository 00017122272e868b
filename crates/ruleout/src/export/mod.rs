//! Export of definitions and examples to other languages, preserving their semantics.

mod latex;
mod lower;
mod lowered;
mod program;
mod prolog;
mod python;
mod sentences;
mod sql;
mod subject;
mod symbols;
mod tptp;

use std::str::FromStr;

use crate::logic::{Definition, FirstOrderNotation, Schema, Target, find_by_name};
use crate::model::{Content, Model};
use crate::search::Budget;
use crate::table::{Examples, Table};
use crate::{Error, Flag, Result, message};
use lower::{Input, lower_model};
pub use sentences::Sentences;
pub use sql::Dialect;
use subject::Subject;

/// A language to export to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// One SQL expression that is never NULL.
    Sql,
    /// A Python function `predict(frame)` for a pandas data frame.
    Pandas,
    /// The same for Polars.
    Polars,
    /// Prolog clauses or facts.
    Prolog,
    /// First-order TPTP, for theorem provers.
    Tptp,
    /// First-order sentences that ruleout reads back.
    Logic,
    /// The same as LaTeX mathematics.
    Latex,
    /// The plain formula.
    Text,
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        const NAMES: [(&str, Format); 8] = [
            ("sql", Format::Sql),
            ("pandas", Format::Pandas),
            ("polars", Format::Polars),
            ("prolog", Format::Prolog),
            ("tptp", Format::Tptp),
            ("logic", Format::Logic),
            ("latex", Format::Latex),
            ("text", Format::Text),
        ];
        find_by_name(&NAMES, name, |(name, _)| name, "format").map(|index| NAMES[index].1)
    }
}

/// How to export a model. [`Options::from`] gives the defaults for a format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The language.
    pub format: Format,
    /// The database, for [`Format::Sql`] only.
    pub dialect: Dialect,
    /// Whether to compute the probability of yes instead of the prediction.
    pub probability: bool,
    /// For a version space, whether to export its general boundary G, which is false exactly where `predict`
    /// returns no, instead of S.
    pub general: bool,
}

impl From<Format> for Options {
    fn from(format: Format) -> Self {
        Self { format, dialect: Dialect::default(), probability: false, general: false }
    }
}

/// `definition` in another language, ending in a newline. Fails if the language cannot express it.
///
/// ```
/// use ruleout::export::{self, Format};
/// use ruleout::logic::Definition;
/// use ruleout::table::Examples;
///
/// let examples = Examples::from_csv("age,retired\n70,yes\n40,no\n")?;
/// let (target, schema) = (&examples.summary().target, examples.schema());
/// let rule = Definition::parse("age >= 65", schema)?;
/// assert_eq!(export::definition(&rule, target, schema, Format::Logic)?, "∀x retired(x) ⇔ age(x) ≥ 65\n");
/// assert!(export::definition(&rule, target, schema, Format::Sql)?.contains(">= 65 THEN TRUE"));
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn definition(
    definition: &Definition,
    target: &Target,
    schema: &Schema,
    format: Format,
) -> Result<String> {
    format_subject(&Subject::Definition(definition), target, schema, format.into())
}

/// What `model` predicts: whether a row is yes or, with several classes, its class. A version space exports its
/// specific boundary S, which is true exactly where `predict` returns yes.
pub fn model(model: &Model, format: Format) -> Result<String> {
    model_with_options(model, format.into(), &Budget::default())
}

/// As [`model`], with a dialect, for the probability, or for G, whose enumeration `budget` limits.
///
/// ```
/// use ruleout::export::{self, Dialect, Format, Options};
/// use ruleout::{logic::Definition, model::Model, table::Examples};
///
/// let examples = Examples::from_csv("age,retired\n70,yes\n40,no\n")?;
/// let model = Model::of_definition(&examples, &Definition::parse("age < 65", examples.schema())?);
/// let mut options = Options::from(Format::Sql);
/// options.dialect = Dialect::DuckDb;
/// assert_eq!(
///     export::model_with_options(&model, options, &Default::default())?,
///     "CASE\n  WHEN CAST(\"age\" AS DOUBLE) < 65 THEN TRUE\n  ELSE FALSE\nEND\n"
/// );
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn model_with_options(model: &Model, options: Options, budget: &Budget) -> Result<String> {
    let definition =
        if options.general { enumerate_general_boundary(model, budget)? } else { model.to_definition() };
    let subject = match model.scorecard() {
        Some(scorecard) => Subject::from_scorecard(scorecard, options)?,
        None => Subject::new(&definition, model.rule_list(), options.probability)?,
    };
    format_subject(&subject, &model.target, &model.schema, options)
}

fn format_subject(subject: &Subject, target: &Target, schema: &Schema, options: Options) -> Result<String> {
    if options.format != Format::Sql && options.dialect != Dialect::default() {
        return Err(Error::input(message![Flag::new("dialect"), " applies only to the format sql"]));
    }
    let lower = |language, input| lower_model(subject, schema, language, input);
    let format_python = |language, library| -> Result<String> {
        Ok(python::format_module(&lower(language, Input::Cells)?, &subject.describe(target), library))
    };
    let text = match options.format {
        Format::Sql => sql::format_expression(&lower("SQL", Input::Cells)?, options.dialect)?,
        Format::Pandas => format_python("pandas", &python::PANDAS)?,
        Format::Polars => format_python("Polars", &python::POLARS)?,
        Format::Prolog => {
            prolog::format_clauses(&lower("Prolog", Input::Facts)?, target, subject.get_suffix())?
        }
        Format::Tptp => tptp::format_axioms(&lower("TPTP", Input::Facts)?, target, subject.get_suffix())?,
        Format::Logic => subject.format_sentences(&FirstOrderNotation::UNICODE, target, schema).join("\n"),
        Format::Latex => {
            latex::format_paragraphs(&subject.format_sentences(&latex::NOTATION, target, schema))
        }
        Format::Text => subject.to_string(),
    };
    Ok(text + "\n")
}

fn enumerate_general_boundary(model: &Model, budget: &Budget) -> Result<Definition> {
    let Content::Space(space) = &model.content else {
        return Err(Error::input("this model is one definition, so it has no general boundary")
            .hint("save a space with `ruleout space TABLE --save MODEL`"));
    };
    if space.summary().positives == 0 {
        return Err(Error::input(
            "until a row is yes, G has a member for each value not yet seen, so it is no formula",
        )
        .hint("`ruleout predict` can still classify new rows"));
    }
    let description = space.describe(budget);
    if !description.general_complete {
        return Err(Error::limit("G has too many members to be one formula").hint(
            "`ruleout space MODEL --list general` streams them, and `ruleout predict` does without them",
        ));
    }
    Ok(description.general.into_iter().collect())
}

/// Each example's description and classification, as Prolog, TPTP or logic sentences.
pub fn examples(examples: &Examples, format: Format) -> Result<Sentences<'_>> {
    examples.require_two_classes()?;
    Sentences::new(examples.table(), &examples.summary().target, Some(examples), format)
}

/// The description of each row without its label, which the exported model of `target` can derive.
pub fn descriptions<'a>(table: &'a Table, target: &'a Target, format: Format) -> Result<Sentences<'a>> {
    Sentences::new(table, target, None, format)
}
