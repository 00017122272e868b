//! The syntax tree of a Datalog clause, and its Prolog text.

use super::{Database, PredicateId, Symbol};
use crate::bits::iter_ones;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Term {
    Variable(u8),
    Constant(Symbol),
    /// A learned threshold. It occurs only in numeric comparisons.
    Number(f64),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Atom {
    pub predicate: PredicateId,
    pub arguments: Vec<Term>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Identical,
    Distinct,
    Less,
    AtMost,
    Greater,
    AtLeast,
    NumericEqual,
    NumericUnequal,
}

impl Comparison {
    pub fn get_prolog_operator(self) -> &'static str {
        match self {
            Self::Identical => "==",
            Self::Distinct => "\\=",
            Self::Less => "<",
            Self::AtMost => "=<",
            Self::Greater => ">",
            Self::AtLeast => ">=",
            Self::NumericEqual => "=:=",
            Self::NumericUnequal => "=\\=",
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Goal {
    Positive(Atom),
    Negative(Atom),
    Compare(Term, Comparison, Term),
}

impl Goal {
    pub fn get_atom(&self) -> Option<&Atom> {
        match self {
            Self::Positive(atom) | Self::Negative(atom) => Some(atom),
            Self::Compare(..) => None,
        }
    }

    pub fn list_terms(&self) -> Vec<Term> {
        match self {
            Self::Positive(atom) | Self::Negative(atom) => atom.arguments.clone(),
            Self::Compare(left, _, right) => vec![*left, *right],
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Clause {
    pub head: Atom,
    pub body: Vec<Goal>,
}

/// The bit mask of the variables among `terms`.
pub(super) fn collect_variables(terms: &[Term]) -> u64 {
    terms.iter().fold(0, |mask, term| if let Term::Variable(index) = term { mask | 1 << index } else { mask })
}

/// `A` to `Z`, then `V26` and so on.
pub(crate) fn format_variable(index: u8) -> String {
    if index < 26 { char::from(b'A' + index).into() } else { format!("V{index}") }
}

/// Prolog text for `number`, which is an integer if the number is one.
pub(crate) fn format_number(number: f64) -> String {
    if number.fract() == 0.0 && number.abs() < 1e15 {
        format!("{}", number as i64)
    } else {
        format_float(number)
    }
}

/// A Prolog float needs a fraction before its exponent.
pub(super) fn format_float(number: f64) -> String {
    let text = format!("{number:?}");
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}

fn capitalize(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().map(|initial| initial.to_ascii_uppercase()).into_iter().chain(characters).collect()
}

impl Clause {
    /// The number of literals, including the head.
    pub fn size(&self) -> usize {
        1 + self.body.len()
    }

    pub fn body_atoms(&self) -> impl Iterator<Item = &Atom> {
        self.body.iter().filter_map(Goal::get_atom)
    }

    /// The terms of the head and then of each goal.
    pub fn list_terms(&self) -> Vec<Term> {
        self.head.arguments.iter().copied().chain(self.body.iter().flat_map(Goal::list_terms)).collect()
    }

    /// The variables that positive goals bind.
    pub fn collect_bound_variables(&self) -> u64 {
        let positive_goals = self.body.iter().filter(|goal| matches!(goal, Goal::Positive(_)));
        positive_goals.fold(0, |mask, goal| mask | collect_variables(&goal.list_terms()))
    }

    pub fn replace_terms(&mut self, mut replace: impl FnMut(Term) -> Term) {
        let mut update = |term: &mut Term| *term = replace(*term);
        self.head.arguments.iter_mut().for_each(&mut update);
        for goal in &mut self.body {
            match goal {
                Goal::Positive(atom) | Goal::Negative(atom) => {
                    atom.arguments.iter_mut().for_each(&mut update)
                }
                Goal::Compare(left, _, right) => [left, right].into_iter().for_each(&mut update),
            }
        }
    }

    /// Moves each test after the goals that bind its variables, so that Prolog gives the Datalog meaning,
    /// and numbers the variables by first occurrence.
    pub fn normalize(&mut self) {
        let bindable = self.collect_bound_variables();
        let (mut pending, mut bound) = (std::mem::take(&mut self.body), 0);
        while let Some(index) = pending.iter().position(|goal| {
            matches!(goal, Goal::Positive(_))
                || collect_variables(&goal.list_terms()) & bindable & !bound == 0
        }) {
            bound |= collect_variables(&pending[index].list_terms());
            self.body.push(pending.remove(index));
        }
        let mut variables: Vec<Term> = Vec::new();
        self.replace_terms(|term| {
            if !matches!(term, Term::Variable(_)) {
                return term;
            } else if !variables.contains(&term) {
                variables.push(term);
            }
            Term::Variable(variables.iter().take_while(|&&variable| variable != term).count() as u8)
        });
    }

    /// The Prolog text. A variable that occurs once is written `_`.
    pub fn format(&self, database: &Database) -> String {
        let terms = self.list_terms();
        let (head, goals) = self.format_literals(database, |index| {
            let is_singleton = terms.iter().filter(|&&term| term == Term::Variable(index)).count() == 1;
            if is_singleton { "_".to_owned() } else { format_variable(index) }
        });
        if goals.is_empty() { format!("{head}.") } else { format!("{head} :- {}.", goals.join(", ")) }
    }

    /// The first-order sentence, such as `∀a,b (∃c Parent(a,c) ∧ Parent(c,b)) ⇒ Grandparent(a,b)`.
    pub fn format_sentence(&self, database: &Database) -> String {
        let format_variable = |index: u8| format_variable(index).to_lowercase();
        let format_term = |term: &Term| match *term {
            Term::Variable(index) => format_variable(index),
            Term::Constant(symbol) => capitalize(database.symbols.get_text(symbol)),
            Term::Number(number) => format_number(number),
        };
        let format_atom = |atom: &Atom| {
            capitalize(
                &database.predicates[atom.predicate].format_atom(atom.arguments.iter().map(format_term)),
            )
        };
        let format_goal = |goal: &Goal| match goal {
            Goal::Positive(atom) => format_atom(atom),
            Goal::Negative(atom) => format!("¬{}", format_atom(atom)),
            Goal::Compare(left, comparison, right) => {
                let operator = match comparison {
                    Comparison::Identical | Comparison::NumericEqual => "=",
                    Comparison::Distinct | Comparison::NumericUnequal => "≠",
                    Comparison::AtMost => "≤",
                    Comparison::AtLeast => "≥",
                    Comparison::Less | Comparison::Greater => comparison.get_prolog_operator(),
                };
                format!("{} {operator} {}", format_term(left), format_term(right))
            }
        };
        let list_variables =
            |mask| Vec::from_iter(iter_ones(mask).map(|index| format_variable(index as u8))).join(",");
        let head_variables = collect_variables(&self.head.arguments);
        let mut body = Vec::from_iter(self.body.iter().map(format_goal)).join(" ∧ ");
        if let body_variables @ 1.. = collect_variables(&self.list_terms()) & !head_variables {
            body = format!("(∃{} {body})", list_variables(body_variables));
        }
        format!("∀{} {body} ⇒ {}", list_variables(head_variables), format_atom(&self.head))
    }

    /// The Prolog text of the head and of each goal, with `format_variable(index)` for each variable.
    pub fn format_literals(
        &self,
        database: &Database,
        format_variable: impl Fn(u8) -> String,
    ) -> (String, Vec<String>) {
        let format_term = |term: &Term| match *term {
            Term::Variable(index) => format_variable(index),
            Term::Constant(symbol) => database.symbols.get_text(symbol).to_owned(),
            Term::Number(number) => format_number(number),
        };
        let format_atom = |atom: &Atom| {
            database.predicates[atom.predicate].format_atom(atom.arguments.iter().map(format_term))
        };
        let format_goal = |goal: &Goal| match goal {
            Goal::Positive(atom) => format_atom(atom),
            Goal::Negative(atom) => format!("\\+ {}", format_atom(atom)),
            Goal::Compare(left, comparison, right) => {
                format!("{} {} {}", format_term(left), comparison.get_prolog_operator(), format_term(right))
            }
        };
        (format_atom(&self.head), self.body.iter().map(format_goal).collect())
    }
}
