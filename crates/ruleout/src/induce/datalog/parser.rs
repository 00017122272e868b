//! Parses the Datalog subset of Prolog: ground facts, `pos` and `neg` examples, and range-restricted rules.

use std::borrow::Cow;

use super::syntax::collect_variables;
use super::{
    Atom, Clause, Comparison, DatabaseBuilder, Goal, MAX_SLOT_COUNT, PredicateId, Scanner, Symbol, Term,
};
use crate::bits::iter_ones;
use crate::logic::prolog::format_atom;
use crate::{Error, Result};

const MAX_TERM_DEPTH: usize = 64;
const MAX_GOAL_COUNT: usize = 256;
/// Directives that do not change which facts follow.
const IGNORED_DIRECTIVES: [&str; 8] = [
    "discontiguous",
    "table",
    "multifile",
    "style_check",
    "set_prolog_flag",
    "use_module",
    "encoding",
    "module",
];
/// Longer operators precede their prefixes. `None` is unification.
const OPERATORS: [(&str, Option<Comparison>); 10] = [
    ("=:=", Some(Comparison::NumericEqual)),
    ("=\\=", Some(Comparison::NumericUnequal)),
    ("\\==", Some(Comparison::Distinct)),
    ("\\=", Some(Comparison::Distinct)),
    ("==", Some(Comparison::Identical)),
    ("=<", Some(Comparison::AtMost)),
    (">=", Some(Comparison::AtLeast)),
    ("<", Some(Comparison::Less)),
    (">", Some(Comparison::Greater)),
    ("=", None),
];

/// Adds the clauses of `text` to `builder`. Errors name `source_name` and the line.
pub(crate) fn parse_source(source_name: &str, text: &str, builder: &mut DatabaseBuilder) -> Result<()> {
    let scanner = Scanner { input: text };
    let mut parser =
        Parser { scanner, builder, variable_names: Vec::new(), terms: Vec::new(), tuple: Vec::new() };
    // Lines are counted only from one rule to the next, so that facts cost nothing.
    let (mut counted_text, mut line_offset) = (text, 0);
    while parser.scanner.peek().is_some() {
        let clause_start = parser.scanner;
        let rule = parser.parse_clause().map_err(|error| {
            // A syntax error is at the scanner. Any other is found at the end of its clause.
            let is_at_end = parser.scanner.input.is_empty()
                || text[..text.len() - parser.scanner.input.len()].ends_with('.');
            let position = if is_at_end { clause_start } else { parser.scanner };
            error.at(format!("{source_name}: line {}", position.compute_line_number(text)))
        })?;
        if let Some(rule) = rule {
            line_offset += clause_start.compute_line_number(counted_text) - 1;
            counted_text = clause_start.input;
            parser.builder.statements[rule.head.predicate].is_declared = true;
            parser.builder.rules.push(rule);
            parser.builder.rule_locations.push(format!("{source_name}: line {}", line_offset + 1));
        }
    }
    Ok(())
}

fn create_unsupported_error(construct: &str, hint: &str) -> Error {
    Error::input(format!("{construct} is Prolog beyond Datalog")).hint(hint)
}

struct Parser<'a, 'b> {
    scanner: Scanner<'a>,
    builder: &'b mut DatabaseBuilder,
    variable_names: Vec<&'a str>,
    /// The arguments of the latest atom.
    terms: Vec<Term>,
    tuple: Vec<Symbol>,
}

impl<'a> Parser<'a, '_> {
    /// Stores a fact or an example, or returns a rule.
    fn parse_clause(&mut self) -> Result<Option<Clause>> {
        self.variable_names.clear();
        if self.scanner.consume(":-") {
            return self.parse_directive().map(|()| None);
        }
        let name = self.scanner.scan_name("a fact such as parent(ann,bob).")?;
        let is_example = matches!(&*name, "pos" | "neg") && self.is_at_example();
        let predicate = if is_example {
            self.scanner.consume("(");
            let target_name = self.scanner.scan_name("an atom")?;
            let predicate = self.parse_arguments(&target_name)?;
            self.scanner.expect(")", "`)`: an example is pos(atom). or neg(atom).")?;
            predicate
        } else {
            self.parse_arguments(&name)?
        };
        if !self.scanner.consume(".") {
            if is_example || !self.scanner.consume(":-") {
                return Err(self.create_operator_error("a full stop"));
            }
            return self.parse_body(Atom { predicate, arguments: self.terms.clone() }).map(Some);
        }
        if let Some(variable) = self.variable_names.first() {
            let hint = format!("in Prolog a capital starts a variable; quote a constant, as in '{variable}'");
            return Err(Error::input(format!("the fact has the variable {variable}")).hint(hint));
        }
        self.tuple.clear();
        self.tuple.extend(self.terms.iter().filter_map(|term| match term {
            Term::Constant(symbol) => Some(symbol),
            _ => None,
        }));
        let statements = &mut self.builder.statements[predicate];
        match is_example {
            false => statements.facts.push(&self.tuple),
            true if name == "pos" => statements.positives.push(&self.tuple),
            true => statements.negatives.push(&self.tuple),
        }
        self.builder.count_fact().map(|()| None)
    }

    /// Whether the first argument is a compound term. `pos(3)` is an ordinary fact.
    fn is_at_example(&self) -> bool {
        let mut lookahead = self.scanner;
        lookahead.consume_adjacent("(") && lookahead.scan_name("").is_ok() && lookahead.consume_adjacent("(")
    }

    fn parse_directive(&mut self) -> Result<()> {
        let name = self.scanner.scan_name("a directive such as dynamic")?;
        if name == "dynamic" {
            return self.parse_dynamic_directive();
        } else if !IGNORED_DIRECTIVES.contains(&&*name) {
            let hint = "remove it, and give every file of facts as an input";
            return Err(create_unsupported_error(&format!("the directive {}", format_atom(&name)), hint));
        }
        self.scanner.skip_clause().map(drop)
    }

    /// Declares predicates, which may then have no facts.
    fn parse_dynamic_directive(&mut self) -> Result<()> {
        loop {
            while ["(", "[", ","].iter().any(|token| self.scanner.consume(token)) {}
            let Ok(name) = self.scanner.scan_name("") else { break };
            let arity = self.scanner.consume("/").then(|| (self.scanner.peek(), self.scanner.scan_word()).1);
            let Some(Ok(arity)) = arity.map(str::parse) else { break };
            let predicate = self.builder.intern_predicate(&name, arity)?;
            self.builder.statements[predicate].is_declared = true;
        }
        self.scanner.skip_clause().map(drop)
    }

    /// Parses the arguments that follow `name` into `self.terms`.
    fn parse_arguments(&mut self, name: &str) -> Result<PredicateId> {
        self.terms.clear();
        if self.scanner.consume_adjacent("(") {
            loop {
                let term = self.parse_term()?;
                self.terms.push(term);
                if self.scanner.consume(")") {
                    break;
                } else if !self.scanner.consume(",") {
                    return Err(self.create_operator_error("`,` or `)`"));
                }
            }
        }
        self.builder.intern_predicate(name, self.terms.len())
    }

    fn parse_term(&mut self) -> Result<Term> {
        if !self.scanner.peek().is_some_and(|initial| initial.is_uppercase() || initial == '_') {
            let text = self.parse_constant(0)?;
            return Ok(Term::Constant(self.builder.symbols.intern(&text)));
        }
        let name = self.scanner.scan_word();
        let known_index = self.variable_names.iter().position(|&known| known == name && name != "_");
        let index = known_index.unwrap_or(self.variable_names.len());
        if index == MAX_SLOT_COUNT {
            return Err(create_slot_error());
        }
        self.variable_names.extend(known_index.is_none().then_some(name));
        Ok(Term::Variable(index as u8))
    }

    /// Parses a ground term into its canonical text.
    fn parse_constant(&mut self, depth: usize) -> Result<Cow<'a, str>> {
        let name = match self.scanner.peek() {
            Some('0'..='9' | '-') => return self.scanner.scan_number(),
            Some('"') => return Ok(format_string(&self.scanner.scan_quoted_text()?).into()),
            Some('[') => {
                let hint = "state each element as a fact, such as item(list1,1,a).";
                return Err(create_unsupported_error("a list", hint));
            }
            Some(initial) if initial.is_uppercase() || initial == '_' => {
                let hint = "make its parts arguments of the predicate";
                return Err(create_unsupported_error("a compound term with a variable", hint));
            }
            _ => match self.scanner.scan_name("a constant or a variable")? {
                Cow::Borrowed(word) if word.is_ascii() => word.into(),
                name => Cow::from(format_atom(&name)),
            },
        };
        if !self.scanner.consume_adjacent("(") {
            return Ok(name);
        } else if depth == MAX_TERM_DEPTH {
            return Err(Error::limit(format!("a term is nested deeper than the limit of {MAX_TERM_DEPTH}")));
        }
        let mut arguments = vec![self.parse_constant(depth + 1)?];
        while self.scanner.consume(",") {
            arguments.push(self.parse_constant(depth + 1)?);
        }
        self.scanner.expect(")", "`,` or `)`")?;
        Ok(format!("{name}({})", arguments.join(",")).into())
    }

    /// The error for the token after a term, which names the construct if it is valid Prolog.
    fn create_operator_error(&self, expected: &str) -> Error {
        let mut lookahead = self.scanner;
        if lookahead.consume(";") || lookahead.consume("->") {
            create_unsupported_error("a disjunction or an if-then-else", "write one rule for each case")
        } else if ["+", "-", "*", "/", "is ", "mod "].iter().any(|operator| lookahead.consume(operator)) {
            create_unsupported_error(
                "arithmetic",
                "state the results as facts, or quote a name such as 'a-b'",
            )
        } else {
            self.scanner.create_error(expected)
        }
    }

    fn parse_body(&mut self, head: Atom) -> Result<Clause> {
        let (mut clause, mut unifications) = (Clause { head, body: Vec::new() }, Vec::new());
        loop {
            let (goal, is_unification) = self.parse_goal()?;
            unifications.extend(is_unification.then_some(clause.body.len()));
            clause.body.push(goal);
            if self.scanner.consume(".") {
                break;
            } else if !self.scanner.consume(",") {
                return Err(self.create_operator_error("`,` or a full stop"));
            } else if clause.body.len() == MAX_GOAL_COUNT {
                return Err(Error::limit(format!(
                    "the rule has more than the limit of {MAX_GOAL_COUNT} goals"
                )));
            }
        }
        for index in unifications {
            if let Goal::Compare(variable @ Term::Variable(_), _, value)
            | Goal::Compare(value, _, variable @ Term::Variable(_)) = clause.body[index]
            {
                clause.replace_terms(|term| if term == variable { value } else { term });
            }
        }
        clause.body.retain(
            |goal| !matches!(goal, Goal::Compare(left, Comparison::Identical, right) if left == right),
        );
        self.check_range_restriction(&clause)?;
        let constant_count =
            clause.list_terms().iter().filter(|term| matches!(term, Term::Constant(_))).count();
        if self.variable_names.len() + constant_count > MAX_SLOT_COUNT {
            return Err(create_slot_error());
        }
        clause.normalize();
        Ok(clause)
    }

    /// Returns the goal, and whether it is a unification.
    fn parse_goal(&mut self) -> Result<(Goal, bool)> {
        let mut lookahead = self.scanner;
        let has_not =
            lookahead.scan_name("").is_ok_and(|name| name == "not") && lookahead.input.starts_with('(');
        if !self.scanner.consume(if has_not { "not" } else { "\\+" }) {
            return self.parse_unnegated_goal();
        }
        let has_parenthesis = self.scanner.consume("(");
        let goal = match self.parse_unnegated_goal()?.0 {
            Goal::Positive(atom) => Goal::Negative(atom),
            Goal::Compare(left, Comparison::Identical, right) => {
                Goal::Compare(left, Comparison::Distinct, right)
            }
            _ => {
                return Err(create_unsupported_error(
                    "a negated comparison",
                    "write the opposite comparison",
                ));
            }
        };
        if has_parenthesis && !self.scanner.consume(")") {
            return Err(create_unsupported_error(
                "a negated conjunction",
                "give it a rule, and negate its head",
            ));
        }
        Ok((goal, false))
    }

    fn parse_unnegated_goal(&mut self) -> Result<(Goal, bool)> {
        if self.scanner.consume("!") {
            return Err(create_unsupported_error("a cut", "remove it; use \\+ to keep the cases apart"));
        } else if self.scanner.consume("(") {
            return Err(create_unsupported_error("a nested goal", "write one rule for each case"));
        }
        let start = self.scanner;
        if let Ok(name) = self.scanner.scan_name("")
            && !self.scanner.peek().is_some_and(|next| "=\\<>".contains(next))
        {
            let atom = Atom { predicate: self.parse_arguments(&name)?, arguments: self.terms.clone() };
            return Ok(match (&*name, &atom.arguments[..]) {
                ("dif", &[left, right]) => (Goal::Compare(left, Comparison::Distinct, right), false),
                _ => (Goal::Positive(atom), false),
            });
        }
        self.scanner = start;
        let left = self.parse_term()?;
        let Some(&(_, comparison)) = OPERATORS.iter().find(|(operator, _)| self.scanner.consume(operator))
        else {
            return Err(self.create_operator_error("a comparison such as `<`"));
        };
        Ok((
            Goal::Compare(left, comparison.unwrap_or(Comparison::Identical), self.parse_term()?),
            comparison.is_none(),
        ))
    }

    /// Every variable must occur in a positive goal, unless it occurs once, in a negated one.
    fn check_range_restriction(&self, clause: &Clause) -> Result<()> {
        let terms = clause.list_terms();
        let negated_goals = clause.body.iter().filter(|goal| matches!(goal, Goal::Negative(_)));
        let negated_variables = collect_variables(&Vec::from_iter(negated_goals.flat_map(Goal::list_terms)));
        let is_wildcard = |index: usize| {
            negated_variables >> index & 1 == 1
                && terms.iter().filter(|&&term| term == Term::Variable(index as u8)).count() == 1
        };
        let mut unbound = iter_ones(collect_variables(&terms) & !clause.collect_bound_variables());
        let Some(index) = unbound.find(|&index| !is_wildcard(index)) else { return Ok(()) };
        let name = self.variable_names[index];
        let error = Error::input(format!("no positive goal of the rule binds the variable {name}"));
        Err(error.hint(format!("add a goal that lists its values, such as person({name})")))
    }
}

fn create_slot_error() -> Error {
    Error::limit(format!("the clause has more than the limit of {MAX_SLOT_COUNT} variables and constants"))
}

/// A Prolog string, which differs from the atom with the same text.
fn format_string(text: &str) -> String {
    let quoted_atom = format_atom(&format!(" {text}"));
    format!("\"{}\"", quoted_atom[2..quoted_atom.len() - 1].replace('"', "\\\""))
}
