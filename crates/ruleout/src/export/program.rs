//! A Datalog program as Prolog, as first-order sentences, and as a SQL query.

use std::collections::BTreeMap;

use super::Format;
use crate::induce::datalog::{
    Atom, Clause, Comparison, Database, Goal, Scanner, Term, format_number, stratify,
};
use crate::induce::{ParsedProgram, Program};
use crate::{Error, Result};

impl Program {
    /// The program and its background rules in `format`.
    ///
    /// SQL is a query for SQLite and DuckDB. It reads a table for each predicate, with columns `arg1`, `arg2`, ...
    pub fn export(&self, format: Format) -> Result<String> {
        let parsed = self.parse()?;
        let database = &parsed.database;
        let join_lines = |lines: Vec<String>| lines.join("\n") + "\n";
        match format {
            Format::Prolog => Ok(join_lines(list_prolog_lines(&parsed))),
            Format::Sql => format_query(&parsed),
            Format::Logic => {
                Ok(join_lines(database.rules.iter().map(|rule| rule.format_sentence(database)).collect()))
            }
            Format::Text => Ok(join_lines([&self.rules[..], &self.background].concat())),
            _ => Err(Error::input("a first-order program has no export to this format")
                .hint("choose prolog, sql, logic or text")),
        }
    }
}

fn list_prolog_lines(parsed: &ParsedProgram) -> Vec<String> {
    let Database { predicates, rules, .. } = &parsed.database;
    let mut lines = vec![":- encoding(utf8).".to_owned()];
    for (id, predicate) in predicates.iter().enumerate() {
        // The facts may be in another file, or absent.
        if rules[..parsed.learned_count].iter().all(|rule| rule.head.predicate != id) {
            lines.push(format!(":- multifile(({predicate})), discontiguous(({predicate}))."));
        }
    }
    lines.extend(
        parsed.list_recursive_predicates(rules).iter().map(|predicate| format!(":- table {predicate}.")),
    );
    lines.extend(rules.iter().map(|rule| rule.format(&parsed.database)));
    lines
}

fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

struct QueryWriter<'a> {
    parsed: &'a ParsedProgram,
}

impl QueryWriter<'_> {
    /// The name, followed by the arity if another predicate has the same name.
    fn format_table(&self, predicate: usize) -> String {
        let predicates = &self.parsed.database.predicates;
        let name = &predicates[predicate].name;
        let is_shared = predicates.iter().filter(|other| other.name.eq_ignore_ascii_case(name)).count() > 1;
        quote_identifier(&if is_shared {
            format!("{name}/{}", predicates[predicate].arity)
        } else {
            name.clone()
        })
    }

    fn format_term(&self, term: Term, columns: &BTreeMap<u8, String>) -> Option<String> {
        let text = match term {
            Term::Variable(index) => return columns.get(&index).cloned(),
            Term::Number(number) => return Some(format_number(number)),
            Term::Constant(symbol) if self.parsed.database.symbols.get_number(symbol).is_nan() => {
                self.parsed.database.symbols.get_text(symbol)
            }
            Term::Constant(symbol) => return Some(self.parsed.database.symbols.get_text(symbol).to_owned()),
        };
        let mut scanner = Scanner { input: text };
        let unquoted = text
            .starts_with(['\'', '"'])
            .then(|| scanner.scan_quoted_text().ok())
            .flatten()
            .filter(|_| scanner.input.is_empty());
        Some(format!("'{}'", unquoted.as_deref().unwrap_or(text).replace('\'', "''")))
    }

    /// The conditions under which the row `alias` matches `atom`. Its new variables are added to `columns`.
    fn match_atom(&self, atom: &Atom, alias: &str, columns: &mut BTreeMap<u8, String>) -> Vec<String> {
        let mut conditions = Vec::new();
        for (position, &term) in (1..).zip(&atom.arguments) {
            let column = format!("{alias}.arg{position}");
            match (self.format_term(term, columns), term) {
                (Some(value), _) => conditions.push(format!("{column} = {value}")),
                (None, Term::Variable(index)) => drop(columns.insert(index, column)),
                (None, _) => {}
            }
        }
        conditions
    }

    /// A SELECT for `rule`, whose tests follow the goals that bind their variables.
    fn format_select(&self, rule: &Clause) -> String {
        let (mut columns, mut tables, mut conditions) = (BTreeMap::new(), Vec::new(), Vec::new());
        let format_where = |conditions: Vec<String>| {
            if conditions.is_empty() { String::new() } else { format!(" WHERE {}", conditions.join(" AND ")) }
        };
        for (number, goal) in (1..).zip(&rule.body) {
            let alias = format!("t{number}");
            match goal {
                Goal::Positive(atom) => {
                    tables.push(format!("{} AS {alias}", self.format_table(atom.predicate)));
                    conditions.extend(self.match_atom(atom, &alias, &mut columns));
                }
                Goal::Negative(atom) => {
                    let filter = format_where(self.match_atom(atom, &alias, &mut columns.clone()));
                    conditions.push(format!(
                        "NOT EXISTS (SELECT 1 FROM {} AS {alias}{filter})",
                        self.format_table(atom.predicate)
                    ));
                }
                &Goal::Compare(left, comparison, right) => {
                    let operator = match comparison {
                        Comparison::Identical | Comparison::NumericEqual => "=",
                        Comparison::Distinct | Comparison::NumericUnequal => "<>",
                        Comparison::AtMost => "<=",
                        _ => comparison.get_prolog_operator(),
                    };
                    let [left, right] =
                        [left, right].map(|term| self.format_term(term, &columns).unwrap_or_default());
                    conditions.push(format!("{left} {operator} {right}"));
                }
            }
        }
        let outputs =
            Vec::from_iter(rule.head.arguments.iter().filter_map(|&term| self.format_term(term, &columns)));
        let source = if tables.is_empty() { String::new() } else { format!(" FROM {}", tables.join(", ")) };
        format!("SELECT {}{source}{}", outputs.join(", "), format_where(conditions))
    }

    /// A common table expression for the rules of one stratum.
    fn format_definition(&self, rules: &[&Clause]) -> Result<String> {
        let head = rules[0].head.predicate;
        let predicate = &self.parsed.database.predicates[head];
        let count_calls = |rule: &Clause| rule.body_atoms().filter(|atom| atom.predicate == head).count();
        let (mut base, mut recursive): (Vec<Clause>, Vec<Clause>) =
            rules.iter().map(|&rule| rule.clone()).partition(|rule| count_calls(rule) == 0);
        if let [rule] = &recursive[..]
            && is_transitivity(rule)
        {
            recursive = base.iter().filter_map(compose_with_head).collect();
            base.retain(|_| recursive.len() + 1 == rules.len());
        }
        if rules.iter().any(|rule| rule.head.predicate != head)
            || recursive.iter().any(|rule| count_calls(rule) > 1)
            || base.is_empty()
            || predicate.arity == 0
        {
            let error = Error::input(format!("SQL cannot express the rules for {predicate}"));
            return Err(
                error.hint("it needs arguments, a base case, and linear recursion; export to prolog instead")
            );
        }
        let columns =
            Vec::from_iter((1..=predicate.arity).map(|position| format!("arg{position}"))).join(", ");
        let mut selects: Vec<String> = base.iter().map(|rule| self.format_select(rule)).collect();
        match &recursive[..] {
            [] => {}
            [rule] => selects.push(self.format_select(rule)),
            // DuckDB repeats only the last SELECT, and SQLite lets none of them be nested, so repeating
            // several is not portable.
            _ => return self.format_merged_definition(head, &columns, selects, &recursive),
        }
        Ok(format!("{}({columns}) AS (\n  {}\n)", self.format_table(head), selects.join("\n  UNION ")))
    }

    /// One recursive SELECT that joins with the union of the steps, each a relation from a call to a head.
    fn format_merged_definition(
        &self,
        head: usize,
        columns: &str,
        base: Vec<String>,
        recursive: &[Clause],
    ) -> Result<String> {
        let arity = self.parsed.database.predicates[head].arity;
        let split_rule = |rule: &Clause| {
            let mut step = rule.clone();
            let index = step
                .body
                .iter()
                .position(|goal| goal.get_atom().is_some_and(|atom| atom.predicate == head))?;
            let call = step.body.remove(index).list_terms();
            let is_bound = |term: &Term| !matches!(term, Term::Variable(index) if step.collect_bound_variables() >> index & 1 == 0);
            // An argument that only the call binds must pass to the same position of the head.
            let is_passed = |position: usize| {
                call[position] == rule.head.arguments[position]
                    && rule.list_terms().iter().filter(|&&term| term == call[position]).count() == 2
            };
            let joined: Vec<usize> = (0..arity).filter(|&position| !is_passed(position)).collect();
            let outputs = Vec::from_iter(
                joined.iter().flat_map(|&position| [call[position], rule.head.arguments[position]]),
            );
            outputs.iter().all(is_bound).then_some(())?;
            step.head.arguments = outputs;
            step.normalize();
            Some((joined, self.format_select(&step)))
        };
        let steps = recursive.iter().map(split_rule).collect::<Option<Vec<_>>>();
        let Some(steps) =
            steps.filter(|steps| !steps[0].0.is_empty() && steps.iter().all(|step| step.0 == steps[0].0))
        else {
            let error = Error::input(format!(
                "one SQL query cannot express the recursive rules for {}",
                self.parsed.database.predicates[head]
            ));
            return Err(error.hint("export to prolog instead"));
        };
        let (table, joined) = (self.format_table(head), &steps[0].0);
        let step_table = quote_identifier(&format!("{} step", self.parsed.database.predicates[head]));
        let step_columns =
            Vec::from_iter(joined.iter().map(|position| format!("from{0}, to{0}", position + 1))).join(", ");
        let format_output = |position: usize| {
            format!("{}{}", if joined.contains(&position) { "s.to" } else { "r.arg" }, position + 1)
        };
        let outputs = Vec::from_iter((0..arity).map(format_output)).join(", ");
        let condition =
            Vec::from_iter(joined.iter().map(|position| format!("r.arg{0} = s.from{0}", position + 1)))
                .join(" AND ");
        let [steps, base] = [steps.iter().map(|step| step.1.clone()).collect(), base]
            .map(|selects| selects.join("\n  UNION "));
        Ok(format!(
            "{step_table}({step_columns}) AS (\n  {steps}\n),\n{table}({columns}) AS (\n  {base}\n  \
             UNION SELECT {outputs} FROM {table} AS r, {step_table} AS s WHERE {condition}\n)"
        ))
    }
}

/// Whether the normalised `rule` is `p(A,B) :- p(A,C), p(C,B).`, with its goals in either order.
fn is_transitivity(rule: &Clause) -> bool {
    let create_atom = |variables: [u8; 2]| Atom {
        predicate: rule.head.predicate,
        arguments: variables.map(Term::Variable).into(),
    };
    rule.head == create_atom([0, 1])
        && rule.body.len() == 2
        && [[0, 2], [2, 1]]
            .into_iter()
            .all(|variables| rule.body.contains(&Goal::Positive(create_atom(variables))))
}

/// Turns `p(A,C) :- Body.` into `p(A,B) :- Body, p(C,B).`: the linear form of a transitive closure.
fn compose_with_head(base: &Clause) -> Option<Clause> {
    let last = (0..=u8::MAX).map(Term::Variable).find(|variable| !base.list_terms().contains(variable))?;
    let mut rule = base.clone();
    let middle = std::mem::replace(rule.head.arguments.get_mut(1)?, last);
    rule.body.push(Goal::Positive(Atom { predicate: base.head.predicate, arguments: vec![middle, last] }));
    Some(rule)
}

fn format_query(parsed: &ParsedProgram) -> Result<String> {
    let writer = QueryWriter { parsed };
    let strata = stratify(&parsed.database.rules)
        .map_err(|_| Error::input("the model's negation is not stratified"))?;
    let definitions =
        strata.iter().map(|rules| writer.format_definition(rules)).collect::<Result<Vec<_>>>()?;
    let keyword = if parsed.list_recursive_predicates(&parsed.database.rules).is_empty() {
        "WITH"
    } else {
        "WITH RECURSIVE"
    };
    Ok(format!(
        "{keyword} {}\nSELECT DISTINCT * FROM {}\n",
        definitions.join(",\n"),
        writer.format_table(parsed.target)
    ))
}
