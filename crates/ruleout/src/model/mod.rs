//! Saved models, and predictions from them.

mod csv_output;
mod evaluate;
mod file;
mod output;
mod predict;
mod predictions;
mod program;
mod scorecard;

pub use crate::space::Answer;
pub use csv_output::FormulaCells;
pub use evaluate::{ModelCheck, ModelCheckOptions};
pub use predictions::{Predictions, RuleOutputs};
pub use scorecard::ScorecardOutputs;

use crate::learn::LearnResult;
use crate::logic::{Definition, Schema, Target};
use crate::rule_list::RuleList;
use crate::scorecard::Scorecard;
use crate::space::Space;
use crate::table::Examples;

/// A learned rule list or version space, with the target and schema needed to apply it to new rows.
///
/// ```
/// use ruleout::model::{Answer, Model};
/// use ruleout::table::{Examples, RawTable};
///
/// let examples = Examples::from_csv("sky,play\nsun,yes\nrain,no\n")?;
/// let tree = ruleout::tree::tree(&examples, &Default::default(), &Default::default())?;
/// let saved = Model::of_definition(&examples, &tree.fit.definition).to_json();
///
/// let new_rows = RawTable::from_csv("wind,sky\nweak,snow\nweak,Sun\n")?;
/// let predicted = Model::from_json(&saved)?.predict(&new_rows, &Default::default())?;
/// assert_eq!(predicted.predictions, [Answer::No, Answer::Yes]);
/// # Ok::<(), ruleout::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Model {
    /// The label column and its positive value.
    pub target: Target,
    /// The columns and background knowledge that it was learned with.
    pub schema: Schema,
    /// The definition or version space.
    pub content: Content,
}

/// The hypotheses in a model.
#[derive(Debug, Clone)]
#[allow(clippy::large_enum_variant, reason = "a model has only one")]
pub enum Content {
    /// A single rule set or rule list.
    Definition {
        /// The rules that predict yes. It is false if there are several classes.
        definition: Definition,
        /// Alternative rule sets that fitted the examples almost as well.
        rivals: Vec<Definition>,
        /// All the rules with their class counts: `definition`, then the segments and the default rule.
        /// It is `None` if the counts are unknown, as in a file from release 0.1.
        rule_list: Option<RuleList>,
    },
    /// A version space: every conjunction that is consistent with the examples.
    Space(Space),
    /// Weighted rules.
    Scorecard(Scorecard),
}

impl Model {
    /// The model of a version space.
    pub fn of_space(space: Space) -> Self {
        Self {
            target: space.summary().target.clone(),
            schema: space.schema().clone(),
            content: Content::Space(space),
        }
    }

    /// The model of `definition`, with the target, schema and class counts of `examples`.
    pub fn of_definition(examples: &Examples, definition: &Definition) -> Self {
        // A definition that does not fit the schema has no counts, and `predict` reports the cause.
        let rule_list = RuleList::from_definition(definition, examples).ok();
        Self::from_content(
            examples,
            Content::Definition { definition: definition.clone(), rivals: Vec::new(), rule_list },
        )
    }

    /// The model of `rule_list` and its `rivals`, with the target and schema of `examples`.
    pub fn of_rule_list(examples: &Examples, rule_list: RuleList, rivals: Vec<Definition>) -> Self {
        let definition = rule_list.to_definition();
        Self::from_content(examples, Content::Definition { definition, rivals, rule_list: Some(rule_list) })
    }

    /// The model that was `learned` from `examples`, with its rivals.
    pub fn of_learned(examples: &Examples, learned: &LearnResult) -> Self {
        let rivals = learned.rivals.iter().map(|rival| rival.definition.clone()).collect();
        Self::of_rule_list(examples, learned.rule_list.clone(), rivals)
    }

    fn from_content(examples: &Examples, content: Content) -> Self {
        let mut model =
            Self { target: examples.summary().target.clone(), schema: Schema::default(), content };
        let rivals = if let Content::Definition { rivals, .. } = &model.content { &rivals[..] } else { &[] };
        model.schema = examples.build_model_schema(rivals.iter().chain([&model.list_rules()]));
        model
    }

    /// The rules with their class counts, unless the model is a space or has no counts.
    pub fn rule_list(&self) -> Option<&RuleList> {
        match &self.content {
            Content::Definition { rule_list, .. } => rule_list.as_ref(),
            _ => None,
        }
    }

    /// The rules that predict yes. For a space that is its specific boundary S, and a scorecard has none.
    pub fn to_definition(&self) -> Definition {
        match &self.content {
            Content::Definition { definition, .. } => definition.clone(),
            Content::Space(space) => space.specific().into_iter().collect(),
            Content::Scorecard(_) => Definition::default(),
        }
    }

    /// Every rule with the order of evaluation, segments included, but not the default rule.
    pub fn list_rules(&self) -> Definition {
        if let Some(scorecard) = self.scorecard() {
            return scorecard.terms.iter().map(|term| term.conditions.clone()).collect();
        }
        self.rule_list().map_or_else(|| self.to_definition(), RuleList::list_conditions)
    }
}
