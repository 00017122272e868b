//! The body of a rule under construction, and the canonical order in which its literals are added.
//!
//! An *extension* is a literal that introduces variables, and a *filter* is any other. A body is a sequence
//! of groups: the filters on the head's variables, and then each extension with the filters that it makes
//! possible. Of all such orders of a rule only the least is generated, as in gSpan's minimum DFS code.

use std::cmp::{Ordering, Reverse};

use crate::induce::bias::{ANY_TYPE, Language, Signature, TypeId};
use crate::induce::datalog::{
    Atom, Clause, Comparison, Goal, JoinGoal, MAX_ARITY, PredicateId, Term, collect_slots,
};

/// The argument of an extension that stands for a new variable.
pub(super) const NEW_VARIABLE: u8 = u8::MAX;
/// More than any body has, including the variables of a rejected extension.
const VARIABLE_CAPACITY: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::induce) enum Test {
    /// An index into the language's modes.
    Mode(u32),
    Distinct,
    /// It holds the bits of the threshold.
    AtLeast(u64),
    AtMost(u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::induce) struct Literal {
    pub test: Test,
    arity: u8,
    arguments: [u8; MAX_ARITY],
}

impl Literal {
    pub fn new(test: Test, variables: &[u8]) -> Self {
        let mut arguments = [0; MAX_ARITY];
        arguments[..variables.len()].copy_from_slice(variables);
        Self { test, arity: variables.len() as u8, arguments }
    }

    #[inline]
    pub fn arguments(&self) -> &[u8] {
        &self.arguments[..self.arity.into()]
    }

    pub fn get_mode_index(&self) -> Option<usize> {
        if let Test::Mode(index) = self.test { Some(index as usize) } else { None }
    }

    pub fn is_extension(&self) -> bool {
        self.arguments().contains(&NEW_VARIABLE)
    }

    fn map_arguments(mut self, mut map: impl FnMut(u8) -> u8) -> Self {
        self.arguments[..self.arity.into()].iter_mut().for_each(|argument| *argument = map(*argument));
        self
    }

    /// The newest existing variable of an extension.
    pub fn find_anchor(&self) -> Option<u8> {
        self.arguments().iter().copied().filter(|&argument| argument != NEW_VARIABLE).max()
    }

    /// The order of extensions. Newer anchors come first, so variables are introduced depth first.
    pub fn get_extension_key(&self) -> (Reverse<Option<u8>>, Self) {
        (Reverse(self.find_anchor()), *self)
    }

    #[inline]
    pub fn build_join_goal<'a>(&'a self, language: &'a Language) -> JoinGoal<'a> {
        let compare =
            |comparison, right| JoinGoal::Compare(Term::Variable(self.arguments[0]), comparison, right);
        match self.test {
            Test::Mode(index) => {
                JoinGoal::Positive(&language.modes[index as usize].relation, self.arguments())
            }
            Test::Distinct => compare(Comparison::Distinct, Term::Variable(self.arguments[1])),
            Test::AtLeast(bits) => compare(Comparison::AtLeast, Term::Number(f64::from_bits(bits))),
            Test::AtMost(bits) => compare(Comparison::AtMost, Term::Number(f64::from_bits(bits))),
        }
    }

    fn to_goal(self, language: &Language) -> Goal {
        if let JoinGoal::Compare(left, comparison, right) = self.build_join_goal(language) {
            return Goal::Compare(left, comparison, right);
        }
        let mode = &language.modes[self.get_mode_index().unwrap_or_default()];
        let mut variables = self.arguments().iter().map(|&index| Term::Variable(index));
        let arguments = mode
            .constants
            .iter()
            .filter_map(|constant| constant.map(Term::Constant).or_else(|| variables.next()));
        Goal::Positive(Atom { predicate: mode.predicate, arguments: arguments.collect() })
    }

    /// The variables that must be bound before the literal is called.
    fn collect_inputs(&self, language: &Language) -> u64 {
        let inputs = self.get_mode_index().map_or(u32::MAX, |index| language.modes[index].signature.inputs);
        let arguments = self.arguments().iter().enumerate();
        arguments.fold(0, |mask, (position, variable)| mask | u64::from(inputs >> position & 1) << variable)
    }
}

/// The variables that the relational `literals` bind.
pub(super) fn collect_bound_variables<'a>(literals: impl IntoIterator<Item = &'a Literal>) -> u64 {
    let relational = literals.into_iter().filter(|literal| literal.get_mode_index().is_some());
    relational.fold(0, |mask, literal| mask | collect_slots(literal.arguments()))
}

/// Orders `literals` so that each `in` argument is bound. The result lacks those for which that is impossible.
fn order_by_directions(literals: &[Literal], language: &Language) -> Vec<Literal> {
    let (mut pending, mut ordered, mut bound) =
        (literals.to_vec(), Vec::new(), u64::from(language.head.inputs));
    while let Some(index) = pending.iter().position(|literal| literal.collect_inputs(language) & !bound == 0)
    {
        bound |= collect_slots(pending[index].arguments());
        ordered.push(pending.remove(index));
    }
    ordered
}

/// Orders `literals` as a path from the head's first variable, which is how people write a rule.
fn order_for_reading(literals: &[Literal]) -> Vec<Literal> {
    let (mut pending, mut ordered, mut reached) = (literals.to_vec(), Vec::new(), 1);
    while let Some(index) = (0..pending.len()).min_by_key(|&index| {
        let variables = collect_slots(pending[index].arguments());
        (variables & reached == 0, variables & !reached != 0)
    }) {
        reached |= collect_slots(pending[index].arguments());
        ordered.push(pending.remove(index));
    }
    ordered
}

/// The clause for `head` with the body `literals`. Its head has the first variables.
pub(in crate::induce) fn build_clause(
    head: PredicateId,
    literals: &[Literal],
    language: &Language,
) -> Clause {
    let arguments = (0..language.head.types.len() as u8).map(Term::Variable).collect();
    let ordered = if language.has_directions {
        order_by_directions(literals, language)
    } else {
        order_for_reading(literals)
    };
    let body = ordered.iter().map(|literal| literal.to_goal(language)).collect();
    let mut clause = Clause { head: Atom { predicate: head, arguments }, body };
    clause.normalize();
    clause
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub type_id: TypeId,
    pub is_measure: bool,
}

#[derive(Clone)]
pub(super) struct Body {
    pub literals: Vec<Literal>,
    pub variables: Vec<Variable>,
    /// Each extension, with its index in `literals`.
    pub extensions: Vec<(usize, Literal)>,
}

fn get_variable(signature: &Signature, position: usize) -> Variable {
    Variable { type_id: signature.types[position], is_measure: signature.measures >> position & 1 == 1 }
}

impl Body {
    pub fn new(head: &Signature) -> Self {
        let variables = (0..head.types.len()).map(|position| get_variable(head, position)).collect();
        Self { literals: Vec::new(), variables, extensions: Vec::new() }
    }

    /// The size of the rule, including its head.
    pub fn size(&self) -> usize {
        1 + self.literals.len()
    }

    /// Makes `self` the `parent` with `literal` appended, and returns whether the language allows that.
    pub fn assign_child(&mut self, parent: &Self, literal: Literal, language: &Language) -> bool {
        self.literals.clone_from(&parent.literals);
        self.variables.clone_from(&parent.variables);
        self.extensions.clone_from(&parent.extensions);
        let Some(mode_index) = literal.get_mode_index() else {
            self.literals.push(literal);
            return true;
        };
        if literal.is_extension() {
            self.extensions.push((self.literals.len(), literal));
        }
        let (signature, mut instance) = (&language.modes[mode_index].signature, literal);
        for (position, argument) in instance.arguments[..literal.arity.into()].iter_mut().enumerate() {
            let declared = get_variable(signature, position);
            if *argument == NEW_VARIABLE {
                *argument = self.variables.len() as u8;
                self.variables.push(declared);
            }
            let type_id = &mut self.variables[usize::from(*argument)].type_id;
            if *type_id == ANY_TYPE {
                *type_id = declared.type_id;
            }
            let is_body_variable = usize::from(*argument) >= language.head.types.len();
            if ![*type_id, ANY_TYPE].contains(&declared.type_id)
                || is_body_variable && language.unique_types.contains(type_id)
            {
                return false;
            }
        }
        self.literals.push(instance);
        self.variables.len() <= language.bounds.max_vars
    }

    /// Whether the body binds every head variable and respects the directions.
    pub fn is_complete(&self, language: &Language) -> bool {
        collect_bound_variables(&self.literals).trailing_ones() as usize >= language.head.types.len()
            && (!language.has_directions
                || order_by_directions(&self.literals, language).len() == self.literals.len())
    }

    /// False if another order of the literals is less, which then holds for every descendant too.
    /// If `are_inputs_required`, an extension's `in` arguments are existing variables.
    pub fn is_canonical(&self, language: &Language, are_inputs_required: bool) -> bool {
        let head_arity = language.head.types.len();
        let mut renaming = [NEW_VARIABLE; VARIABLE_CAPACITY];
        (0..head_arity).for_each(|index| renaming[index] = index as u8);
        !self.has_lesser_order(0, &renaming, (1 << head_arity) - 1, are_inputs_required.then_some(language))
    }

    /// Tries each literal as the extension of `group`, given the `renaming` of the `bound` variables.
    fn has_lesser_order(
        &self,
        group: usize,
        renaming: &[u8; VARIABLE_CAPACITY],
        bound: u64,
        directions: Option<&Language>,
    ) -> bool {
        let Some(&(start, extension)) = self.extensions.get(group) else { return false };
        let own_key = extension.get_extension_key();
        self.literals.iter().any(|literal| {
            let variables = collect_slots(literal.arguments());
            if variables & bound == 0
                || variables & !bound == 0
                || literal.get_mode_index().is_none()
                || directions.is_some_and(|language| literal.collect_inputs(language) & !bound != 0)
            {
                return false;
            }
            let key = literal.map_arguments(|variable| renaming[usize::from(variable)]).get_extension_key();
            // The last group can still gain filters, so it is not compared.
            let (Ordering::Equal, Some(&(end, _))) = (key.cmp(&own_key), self.extensions.get(group + 1))
            else {
                return key < own_key;
            };
            let mut renaming = *renaming;
            let new_variables = literal.arguments().iter().filter(|&variable| bound >> variable & 1 == 0);
            (bound.count_ones() as u8..)
                .zip(new_variables)
                .for_each(|(name, &variable)| renaming[usize::from(variable)] = name);
            let new_bound = bound | variables;
            let is_renamed = (0..self.variables.len())
                .any(|index| new_bound >> index & 1 == 1 && renaming[index] != index as u8);
            let order = if is_renamed || *literal != self.literals[start] {
                let is_in_group = |other: &&Literal| {
                    let variables = collect_slots(other.arguments());
                    variables & !new_bound == 0 && variables & !bound != 0
                };
                let rename =
                    |other: &Literal| other.map_arguments(|variable| renaming[usize::from(variable)]);
                compare_groups(
                    self.literals.iter().filter(is_in_group).map(rename).collect(),
                    self.literals[start..end].to_vec(),
                )
            } else {
                Ordering::Equal
            };
            order.is_lt()
                || order.is_eq() && self.has_lesser_order(group + 1, &renaming, new_bound, directions)
        })
    }

    /// The filters and extensions that have a variable from `first_variable` on. Thresholds are not included.
    pub fn list_refinements(
        &self,
        first_variable: usize,
        language: &Language,
        are_inputs_required: bool,
    ) -> Vec<Literal> {
        let mut literals = Vec::new();
        for (index, mode) in language.modes.iter().enumerate() {
            let inputs = if are_inputs_required { mode.signature.inputs } else { 0 };
            let free_count = language.bounds.max_vars.saturating_sub(self.variables.len());
            let mut emit = |arguments: &[u8]| {
                let literal = Literal::new(Test::Mode(index as u32), arguments);
                if literal.find_anchor().is_some_and(|anchor| usize::from(anchor) >= first_variable)
                    && self.literals.last() != Some(&literal)
                {
                    literals.push(literal);
                }
            };
            self.enumerate_arguments(
                &mode.signature.types,
                inputs,
                free_count,
                &mut [0; MAX_ARITY],
                0,
                &mut emit,
            );
        }
        if language.bounds.inferred && first_variable == 0 {
            let types = &language.head.types;
            let pairs = (0..types.len()).flat_map(|right| (0..right).map(move |left| (left, right)));
            let pairs = pairs.filter(|&(left, right)| types[left] == types[right]);
            literals
                .extend(pairs.map(|(left, right)| Literal::new(Test::Distinct, &[left as u8, right as u8])));
        }
        literals
    }

    /// Emits each completion of `arguments[..position]` by distinct variables of matching types, at most
    /// `free_count` of them new.
    fn enumerate_arguments(
        &self,
        types: &[TypeId],
        inputs: u32,
        free_count: usize,
        arguments: &mut [u8; MAX_ARITY],
        position: usize,
        emit: &mut impl FnMut(&[u8]),
    ) {
        let Some(&declared_type) = types.get(position) else { return emit(&arguments[..position]) };
        for (index, variable) in (0..).zip(&self.variables) {
            let is_match =
                variable.type_id == declared_type || [variable.type_id, declared_type].contains(&ANY_TYPE);
            if is_match && !arguments[..position].contains(&index) {
                arguments[position] = index;
                self.enumerate_arguments(types, inputs, free_count, arguments, position + 1, emit);
            }
        }
        if free_count > 0 && inputs >> position & 1 == 0 {
            arguments[position] = NEW_VARIABLE;
            self.enumerate_arguments(types, inputs, free_count - 1, arguments, position + 1, emit);
        }
    }
}

/// Compares sets of literals lexicographically, with a superset less than its subsets.
fn compare_groups(mut left: Vec<Literal>, mut right: Vec<Literal>) -> Ordering {
    left.sort_unstable();
    right.sort_unstable();
    let common_length = left.len().min(right.len());
    left[..common_length].cmp(&right[..common_length]).then(right.len().cmp(&left.len()))
}

/// Whether every valid order of a body is connected, so that an extension needs existing `in` arguments.
pub(super) fn are_inputs_required(language: &Language) -> bool {
    language.has_directions && language.modes.iter().all(|mode| mode.signature.inputs != 0)
}
