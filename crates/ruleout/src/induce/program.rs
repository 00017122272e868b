//! A learned program with the background rules that it needs: what is saved, applied and exported.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::datalog::{
    Clause, Database, DatabaseBuilder, Predicate, PredicateId, Relation, evaluate_program, find_dependencies,
    parse_source,
};
use super::task::{Source, Task};
use crate::search::Budget;
use crate::{Error, Result};

/// A Datalog program for one predicate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// The predicate that it defines, as `name/arity`.
    pub target: String,
    /// The learned rules, as Prolog clauses.
    pub rules: Vec<String>,
    /// The background rules that they use.
    pub background: Vec<String>,
}

/// The atoms that follow from some facts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Consequences {
    /// The atoms of the target, as Prolog text without a full stop.
    pub atoms: Vec<String>,
    /// One for each predicate that the program uses and the facts do not mention.
    pub warnings: Vec<String>,
}

/// A parsed [`Program`].
pub(crate) struct ParsedProgram {
    /// It has no facts. The learned rules are its first.
    pub database: Database,
    pub target: PredicateId,
    pub learned_count: usize,
}

impl Program {
    /// The program of `clauses`, and the task's database with the invented predicates added.
    pub(super) fn from_clauses(task: &Task, clauses: &[Clause]) -> (Self, Database) {
        let mut database = task.database.clone();
        let mut names = (1..)
            .map(|number| format!("inv{number}"))
            .filter(|name| task.database.predicates.iter().all(|known| known.name != *name));
        while let Some(clause) =
            clauses.iter().find(|clause| clause.head.predicate == database.predicates.len())
        {
            let arity = clause.head.arguments.len();
            database.predicates.push(Predicate { name: names.next().unwrap_or_default(), arity });
            database.relations.push(Arc::new(Relation::empty(arity)));
        }
        let used = find_dependencies(&[clauses, &database.rules].concat(), task.target);
        let background = database.rules.iter().filter(|rule| used.contains(&rule.head.predicate));
        let program = Self {
            target: database.predicates[task.target].to_string(),
            rules: clauses.iter().map(|clause| clause.format(&database)).collect(),
            background: background.map(|rule| rule.format(&database)).collect(),
        };
        (program, database)
    }

    fn parse_rules(&self) -> Result<(DatabaseBuilder, PredicateId, usize)> {
        let mut builder = DatabaseBuilder::default();
        parse_source("the model's rules", &self.rules.join("\n"), &mut builder)?;
        let learned_count = builder.rules.len();
        parse_source("the model's background", &self.background.join("\n"), &mut builder)?;
        let mut heads = builder.rules.iter().map(|rule| rule.head.predicate);
        let target = heads.find(|&head| builder.predicates[head].to_string() == self.target);
        Ok((
            builder,
            target.ok_or_else(|| Error::input(format!("the model has no rule for {}", self.target)))?,
            learned_count,
        ))
    }

    pub(crate) fn parse(&self) -> Result<ParsedProgram> {
        let (builder, target, learned_count) = self.parse_rules()?;
        Ok(ParsedProgram { database: builder.build(), target, learned_count })
    }

    /// The learned rules as Prolog text. Recursive predicates are tabled, so that every query terminates.
    pub fn format_rules(&self) -> String {
        let Ok(parsed) = self.parse() else { return format!(":- dynamic {}.\n", self.target) };
        let rules = &parsed.database.rules[..parsed.learned_count];
        let directives = parsed
            .list_recursive_predicates(rules)
            .into_iter()
            .map(|predicate| format!(":- table {predicate}."));
        directives.chain(self.rules.iter().cloned()).map(|line| line + "\n").collect()
    }

    /// The atoms of the target that follow from `sources`. Their own statements about it are ignored.
    pub fn predict(&self, sources: &[Source], budget: &Budget) -> Result<Consequences> {
        let (mut builder, target, learned_count) = self.parse_rules()?;
        let (model_rule_count, model_predicate_count) = (builder.rules.len(), builder.predicates.len());
        for source in sources.iter().filter(|source| !source.is_bias()) {
            parse_source(&source.name, &source.text, &mut builder)?;
        }
        let learned_heads: BTreeSet<PredicateId> =
            builder.rules[..learned_count].iter().map(|rule| rule.head.predicate).collect();
        learned_heads.iter().for_each(|&head| builder.statements[head].facts = Default::default());
        let mut warnings = Vec::new();
        for (predicate, statements) in
            builder.predicates.iter().zip(&mut builder.statements).take(model_predicate_count)
        {
            warnings.extend(
                (statements.facts.is_empty() && !statements.is_declared)
                    .then(|| format!("there are no facts of {predicate}, which the program uses")),
            );
            statements.is_declared = true;
        }
        builder.check_calls()?;
        let rules = std::mem::take(&mut builder.rules)
            .into_iter()
            .zip(std::mem::take(&mut builder.rule_locations))
            .enumerate();
        let rules = rules.filter(|(index, (rule, _))| {
            *index < model_rule_count || !learned_heads.contains(&rule.head.predicate)
        });
        let (rules, locations): (Vec<Clause>, Vec<String>) =
            rules.map(|(_, located_rule)| located_rule).unzip();
        let mut database = Database { rules, ..builder.build() };
        evaluate_program(&mut database, &locations, budget)?;
        let atoms =
            database.relations[target].rows().map(|tuple| database.format_fact(target, tuple)).collect();
        Ok(Consequences { atoms, warnings })
    }
}

impl ParsedProgram {
    /// The heads of `rules` that depend on themselves.
    pub fn list_recursive_predicates(&self, rules: &[Clause]) -> Vec<&Predicate> {
        let heads: BTreeSet<PredicateId> = rules.iter().map(|rule| rule.head.predicate).collect();
        let recursive = heads.into_iter().filter(|head| find_dependencies(rules, *head).contains(head));
        recursive.map(|head| &self.database.predicates[head]).collect()
    }
}
