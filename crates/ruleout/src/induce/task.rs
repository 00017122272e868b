//! A learning task: background knowledge, examples and a language, read from Prolog sources.

use std::path::{Path, PathBuf};

use super::bias::{ColumnTypes, Language, PopperBias, infer_language};
use super::datalog::{
    Database, DatabaseBuilder, Predicate, PredicateId, Relation, Symbol, evaluate_program, parse_source,
};
use crate::search::Budget;
use crate::{Error, Flag, Message, Result, message};

const BIAS_FILE_NAME: &str = "bias.pl";
const MAX_LISTED_PREDICATES: usize = 8;

/// The text of a Prolog file.
#[derive(Debug, Clone)]
pub struct Source {
    /// What errors call it. A source whose name ends in `bias.pl` is a Popper bias.
    pub name: String,
    /// The clauses.
    pub text: String,
}

impl Source {
    /// A source that is not a file.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// The files that `inputs` stand for. A directory stands for its `bk.pl`, `exs.pl` and `bias.pl`.
    pub fn list_files(inputs: &[impl AsRef<Path>]) -> Vec<PathBuf> {
        let expand = |input: &Path| {
            if !input.is_dir() {
                return vec![input.to_owned()];
            }
            let bias = Some(input.join(BIAS_FILE_NAME)).filter(|path| path.exists());
            [input.join("bk.pl"), input.join("exs.pl")].into_iter().chain(bias).collect()
        };
        inputs.iter().flat_map(|input| expand(input.as_ref())).collect()
    }

    /// Reads [`Self::list_files`] of `inputs`. `-` is standard input.
    pub fn read_all(inputs: &[impl AsRef<Path>]) -> Result<Vec<Self>> {
        Self::list_files(inputs).iter().map(|path| Self::read(path)).collect()
    }

    fn read(path: &Path) -> Result<Self> {
        let (name, bytes) = if path == Path::new("-") {
            let mut bytes = Vec::new();
            ("standard input".to_owned(), std::io::copy(&mut std::io::stdin(), &mut bytes).map(|_| bytes))
        } else {
            (path.display().to_string(), std::fs::read(path))
        };
        let bytes = bytes.map_err(|cause| Error::io("read", path, &cause))?;
        let text = match encoding_rs::Encoding::for_bom(&bytes) {
            Some((encoding, length)) => encoding
                .decode_without_bom_handling_and_without_replacement(&bytes[length..])
                .map(String::from),
            None => String::from_utf8(bytes).ok(),
        };
        let text =
            text.ok_or_else(|| Error::input("the text is not UTF-8").hint("save it as UTF-8").at(&name))?;
        Ok(Self { name, text })
    }

    pub(super) fn is_bias(&self) -> bool {
        self.name.ends_with(BIAS_FILE_NAME)
    }
}

pub(super) enum Negatives {
    Listed(Relation),
    /// Every tuple that is not positive. It holds the constants of each argument's type, for sampling.
    ClosedWorld(Vec<Vec<Symbol>>),
}

/// Background knowledge, examples of a target predicate, and the language to search.
pub struct Task {
    /// Its relations include what the background rules derive. The target's is empty.
    pub(super) database: Database,
    pub(super) target: PredicateId,
    pub(super) positives: Relation,
    pub(super) negatives: Negatives,
    pub(super) language: Language,
    warnings: Vec<Message>,
}

impl Task {
    /// Parses `sources` and evaluates their rules.
    ///
    /// `target` is `name/arity` or a name. It is needed unless there are `pos(...)` examples.
    pub fn new(sources: &[Source], target: Option<&str>, budget: &Budget) -> Result<Self> {
        let (mut builder, mut bias) = (DatabaseBuilder::default(), None);
        for source in sources {
            if !source.is_bias() {
                parse_source(&source.name, &source.text, &mut builder)?;
            } else if bias.replace(PopperBias::parse(&source.name, &source.text)?).is_some() {
                return Err(Error::input("there is more than one bias file").at(&source.name));
            }
        }
        let bias_head = bias.as_ref().and_then(|bias| bias.head.as_ref());
        let target = select_target(&builder, target, bias_head)?;
        let predicate = builder.predicates[target].clone();
        check_rules(&builder, target)?;

        let mut statements = std::mem::take(&mut builder.statements[target]);
        let has_labels = !statements.positives.is_empty();
        statements.positives.append(statements.facts);
        if statements.positives.is_empty() || predicate.arity == 0 {
            let error = Error::input(format!("there is no positive example of {predicate} with an argument"));
            return Err(error.hint("state its facts, or examples such as pos(grandparent(ann,cy))."));
        }
        let rule_locations = std::mem::take(&mut builder.rule_locations);
        let (mut database, [positives, negatives]) = rayon::join(
            || builder.build(),
            || [statements.positives, statements.negatives].map(|rows| rows.into_relation(predicate.arity)),
        );
        evaluate_program(&mut database, &rule_locations, budget)?;

        let examples = [&positives, &negatives];
        let types = ColumnTypes::new(&database, target, &examples);
        let is_closed_world = negatives.row_count() == 0 && !(has_labels && bias.is_some());
        let (language, warnings) = match bias {
            None => (infer_language(&database, target, &examples, &types), Vec::new()),
            Some(mut bias) => {
                let undefined = bias.list_undefined_predicates(&database);
                let warning = (!undefined.is_empty()).then(|| {
                    format!("the bias names predicates that have no facts: {}", join_names(undefined))
                });
                bias.warnings.extend(warning.map(Message::from));
                (bias.build_language(&database, &predicate), bias.warnings)
            }
        };
        let list_domain = |column| types.list_constants(types.get_type(target, column));
        let negatives = match is_closed_world {
            true => Negatives::ClosedWorld((0..predicate.arity).map(list_domain).collect()),
            false => Negatives::Listed(negatives),
        };
        Ok(Self { database, target, positives, negatives, language, warnings })
    }

    /// What was ignored in the sources.
    pub fn warnings(&self) -> &[Message] {
        &self.warnings
    }

    pub(super) fn format_example(&self, tuple: &[Symbol]) -> String {
        self.database.format_fact(self.target, tuple)
    }
}

fn join_names(predicates: Vec<&Predicate>) -> String {
    let names = predicates.iter().take(MAX_LISTED_PREDICATES).map(ToString::to_string);
    let ellipsis = (predicates.len() > MAX_LISTED_PREDICATES).then(|| "...".to_owned());
    Vec::from_iter(names.chain(ellipsis)).join(", ")
}

fn select_target(
    builder: &DatabaseBuilder,
    requested: Option<&str>,
    bias_head: Option<&Predicate>,
) -> Result<PredicateId> {
    let predicates = &builder.predicates;
    let bias_name = bias_head.map(ToString::to_string);
    let is_selected = |&id: &PredicateId| match requested.or(bias_name.as_deref()) {
        Some(name) => {
            let Predicate { name: known_name, arity } = &predicates[id];
            [known_name, &predicates[id].to_string(), &format!("{known_name}/{arity}")]
                .iter()
                .any(|known| *known == name)
        }
        None => !builder.statements[id].positives.is_empty() || !builder.statements[id].negatives.is_empty(),
    };
    let selected: Vec<PredicateId> = (0..predicates.len()).filter(is_selected).collect();
    let create_hint = |id: PredicateId| {
        message![
            "name the predicate to learn, as in ",
            Flag::new("target").with_text(predicates[id].to_string())
        ]
    };
    match (&selected[..], requested.or(bias_name.as_deref())) {
        (&[id], _) => match bias_head.filter(|&head| *head != predicates[id]) {
            Some(head) => {
                Err(Error::input(format!("the target is {}, but the bias is for {head}", predicates[id])))
            }
            None => Ok(id),
        },
        ([], Some(name)) => {
            let names: Vec<String> = predicates.iter().map(ToString::to_string).collect();
            Err(Error::unknown("predicate", name, names.iter().map(String::as_str)))
        }
        ([], None) if predicates.is_empty() => Err(Error::input("the input has no facts")),
        ([], None) => {
            Err(Error::input("there are no pos(...) examples").hint(create_hint(predicates.len() - 1)))
        }
        (&[first, ..], _) => {
            let names = join_names(selected.iter().map(|&id| &predicates[id]).collect());
            Err(Error::input(format!("the target could be any of {names}")).hint(create_hint(first)))
        }
    }
}

/// Background rules must not mention the target, nor call a predicate that nothing defines.
fn check_rules(builder: &DatabaseBuilder, target: PredicateId) -> Result<()> {
    for (rule, location) in builder.rules.iter().zip(&builder.rule_locations) {
        if rule.body_atoms().chain([&rule.head]).any(|atom| atom.predicate == target) {
            let error = Error::input(format!("the rule mentions the target, {}", builder.predicates[target]));
            return Err(error.hint("remove it, and give the target as facts or examples").at(location));
        }
    }
    builder.check_calls()
}
