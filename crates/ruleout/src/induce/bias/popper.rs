//! Reads Popper's `bias.pl`, which is written in answer set programming (ASP) syntax.

use indexmap::IndexSet;

use super::{ANY_TYPE, Bounds, Language, Mode, Signature, TypeId};
use crate::induce::datalog::{Database, Predicate, Scanner};
use crate::{Error, Message, Result};

const DEFAULT_MAX_VARS: usize = 6;
const DEFAULT_MAX_BODY: usize = 10;
const DEFAULT_MAX_CLAUSES: usize = 2;
const MAX_TERM_DEPTH: usize = 8;
const SETTING_NAMES: [&str; 10] = [
    "head_pred",
    "body_pred",
    "type",
    "direction",
    "unique_type",
    "max_vars",
    "max_body",
    "max_clauses",
    "enable_recursion",
    "enable_pi",
];

/// A term. A tuple has an empty name.
#[derive(Clone)]
struct AspTerm {
    name: String,
    arguments: Vec<AspTerm>,
    is_variable: bool,
}

impl AspTerm {
    fn parse(scanner: &mut Scanner, depth: usize) -> Result<Self> {
        let initial = scanner.peek().unwrap_or_default();
        let is_variable = initial.is_uppercase() || initial == '_';
        let name = match initial {
            '(' if depth < MAX_TERM_DEPTH => "".into(),
            '0'..='9' | '-' => scanner.scan_number()?,
            _ if is_variable => scanner.scan_word().into(),
            _ => scanner.scan_name("a setting such as body_pred(parent,2).")?,
        };
        let mut arguments = Vec::new();
        if depth < MAX_TERM_DEPTH && scanner.consume("(") {
            while !scanner.consume(")") {
                arguments.push(Self::parse(scanner, depth + 1)?);
                if scanner.peek() != Some(')') {
                    scanner.expect(",", "`,` or `)`")?;
                }
            }
        }
        Ok(Self { name: name.into_owned(), arguments, is_variable })
    }

    /// The elements of a tuple. Any other term is a tuple of one.
    fn get_elements(&self) -> &[Self] {
        if self.name.is_empty() { &self.arguments } else { std::slice::from_ref(self) }
    }

    /// Replaces each variable that is an argument of `pattern` with the argument of `fact` at its position.
    fn substitute(&self, pattern: &Self, fact: &Self) -> Self {
        match pattern.arguments.iter().position(|argument| self.is_variable && argument.name == self.name) {
            Some(index) => fact.arguments[index].clone(),
            None => {
                let arguments =
                    self.arguments.iter().map(|argument| argument.substitute(pattern, fact)).collect();
                Self { arguments, ..self.clone() }
            }
        }
    }

    fn matches(&self, fact: &Self) -> bool {
        let is_match = |(pattern, value): (&Self, &Self)| pattern.is_variable || pattern.name == value.name;
        (&self.name, self.arguments.len()) == (&fact.name, fact.arguments.len())
            && self.arguments.iter().zip(&fact.arguments).all(is_match)
    }

    fn parse_count(&self) -> Result<usize> {
        self.name
            .parse()
            .map_err(|_| Error::input(format!("found {:?}, but expected a whole number", self.name)))
    }
}

/// The settings of a bias file.
#[derive(Default)]
pub(in crate::induce) struct PopperBias {
    pub head: Option<Predicate>,
    pub warnings: Vec<Message>,
    body: IndexSet<Predicate>,
    type_names: IndexSet<String>,
    types: Vec<(Predicate, Vec<TypeId>)>,
    inputs: Vec<(Predicate, u32)>,
    unique_types: Vec<TypeId>,
    max_vars: Option<usize>,
    max_body: Option<usize>,
    max_clauses: Option<usize>,
    recursion: bool,
    invention: bool,
}

impl PopperBias {
    pub fn parse(source_name: &str, text: &str) -> Result<Self> {
        let (mut bias, mut scanner) = (Self::default(), Scanner { input: text });
        let format_location =
            |start: Scanner| format!("{source_name}: line {}", start.compute_line_number(text));
        let (mut facts, mut rules) = (Vec::new(), Vec::new());
        while scanner.peek().is_some() {
            let (start, mut clause) = (scanner, scanner);
            let clause_text = scanner.skip_clause().map_err(|error| error.at(format_location(start)))?;
            if !clause_text.contains(":-") && !clause_text.starts_with('#') {
                let fact = AspTerm::parse(&mut clause, 0)
                    .and_then(|fact| clause.expect(".", "a full stop").map(|()| fact));
                facts.push((fact.map_err(|error| error.at(format_location(start)))?, start));
            } else if let Some((head, pattern)) = parse_simple_rule(&mut clause) {
                rules.push((head, pattern, start));
            } else if let Some(type_name) = match_unique_type_constraint(clause_text) {
                let type_id = bias.intern_type(&type_name);
                bias.unique_types.push(type_id);
            } else {
                let location = format_location(start);
                bias.warnings
                    .push(format!("{location}: this ASP rule is not applied to the language").into());
            }
        }
        for (head, pattern, start) in &rules {
            let matching = facts.iter().filter(|(fact, _)| pattern.matches(fact));
            let instances =
                Vec::from_iter(matching.map(|(fact, _)| (head.substitute(pattern, fact), *start)));
            facts.extend(instances);
        }
        for (fact, start) in &facts {
            if SETTING_NAMES.contains(&&*fact.name) {
                bias.apply_setting(fact).map_err(|error| error.at(format_location(*start)))?;
            } else if !rules.iter().any(|(_, pattern, _)| pattern.matches(fact)) {
                let location = format_location(*start);
                bias.warnings.push(format!("{location}: the setting {} is not supported", fact.name).into());
            }
        }
        Ok(bias)
    }

    fn intern_type(&mut self, name: &str) -> TypeId {
        self.type_names.insert_full(name.to_owned()).0 as TypeId
    }

    fn apply_setting(&mut self, setting: &AspTerm) -> Result<()> {
        let create_predicate = |name: &AspTerm, arity| Predicate { name: name.name.clone(), arity };
        match (&*setting.name, &setting.arguments[..]) {
            ("head_pred", [name, arity]) => {
                let head = create_predicate(name, arity.parse_count()?);
                if self.head.replace(head.clone()).is_some_and(|previous| previous != head) {
                    return Err(Error::input("there is more than one head_pred"));
                }
            }
            ("body_pred", [name, arity]) => {
                _ = self.body.insert(create_predicate(name, arity.parse_count()?))
            }
            ("type", [name, tuple]) => {
                let types = Vec::from_iter(
                    tuple.get_elements().iter().map(|element| self.intern_type(&element.name)),
                );
                self.types.push((create_predicate(name, types.len()), types));
            }
            ("direction", [name, tuple]) => {
                let inputs =
                    tuple.get_elements().iter().rev().try_fold(0, |mask, element| match &*element.name {
                        "in" | "out" => Ok(mask << 1 | u32::from(element.name == "in")),
                        other => Err(Error::input(format!(
                            "found the direction {other:?}, but expected in or out"
                        ))),
                    })?;
                self.inputs.push((create_predicate(name, tuple.get_elements().len()), inputs));
            }
            ("unique_type", [name]) => {
                let type_id = self.intern_type(&name.name);
                self.unique_types.push(type_id);
            }
            ("max_vars", [count]) => self.max_vars = Some(count.parse_count()?),
            ("max_body", [count]) => self.max_body = Some(count.parse_count()?),
            ("max_clauses", [count]) => self.max_clauses = Some(count.parse_count()?),
            ("enable_recursion", []) => self.recursion = true,
            ("enable_pi", []) => self.invention = true,
            (name, arguments) => {
                return Err(Error::input(format!("{name} does not take {} arguments", arguments.len())));
            }
        }
        Ok(())
    }

    fn get_signature(&self, predicate: &Predicate) -> Signature {
        let default_type = if self.types.is_empty() { 0 } else { ANY_TYPE };
        let types = self.types.iter().find(|(typed, _)| typed == predicate);
        Signature {
            types: types.map_or(vec![default_type; predicate.arity], |(_, types)| types.clone()),
            inputs: self
                .inputs
                .iter()
                .find(|(directed, _)| directed == predicate)
                .map_or(0, |&(_, inputs)| inputs),
            measures: 0,
        }
    }

    /// The body predicates that `database` never mentions.
    pub fn list_undefined_predicates(&self, database: &Database) -> Vec<&Predicate> {
        self.body.iter().filter(|predicate| database.find_predicate(predicate).is_none()).collect()
    }

    pub fn build_language(&self, database: &Database, target: &Predicate) -> Language {
        let modes = self.body.iter().filter(|predicate| predicate.arity > 0).filter_map(|predicate| {
            let id =
                database.find_predicate(predicate).filter(|&id| database.relations[id].row_count() > 0)?;
            Some(Mode::new(id, database.relations[id].clone(), self.get_signature(predicate)))
        });
        let max_body = self.max_body.unwrap_or(DEFAULT_MAX_BODY);
        Language {
            head: self.get_signature(target),
            modes: modes.collect(),
            unique_types: if self.types.is_empty() { Vec::new() } else { self.unique_types.clone() },
            has_directions: !self.inputs.is_empty(),
            bounds: Bounds {
                inferred: false,
                max_vars: self.max_vars.unwrap_or(DEFAULT_MAX_VARS),
                max_body,
                recursion: self.recursion,
                invention: self.invention,
                max_clauses: self.max_clauses.unwrap_or(DEFAULT_MAX_CLAUSES),
                max_recursive_body: max_body,
            },
        }
    }
}

/// Parses a rule with one goal, such as `body_pred(P,1) :- constant(P,_).`
fn parse_simple_rule(scanner: &mut Scanner) -> Option<(AspTerm, AspTerm)> {
    let head = AspTerm::parse(scanner, 0).ok()?;
    let pattern = scanner.consume(":-").then(|| AspTerm::parse(scanner, 0))?.ok()?;
    scanner.consume(".").then_some((head, pattern))
}

/// The type in `:- clause(C), #count{V : var_type(C,V,TYPE)} != 1.`, which is how Popper 4 says `unique_type`.
fn match_unique_type_constraint(clause_text: &str) -> Option<String> {
    let text: String = clause_text.split_whitespace().collect();
    let type_name = text.strip_prefix(":-clause(C),#count{V:var_type(C,V,")?.strip_suffix(")}!=1.")?;
    Some(type_name.to_owned())
}
