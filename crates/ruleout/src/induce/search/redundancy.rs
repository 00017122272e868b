//! Detects a body whose every specialisation has a smaller equivalent.

use super::body::{Body, Literal, NEW_VARIABLE, are_inputs_required, collect_bound_variables};
use crate::bits::{BitSet, iter_ones};
use crate::index::TupleSet;
use crate::induce::bias::{ANY_TYPE, Language, Mode, TypeId};
use crate::induce::datalog::{
    Binding, Join, JoinMeter, MAX_SLOT_COUNT, STOP, Symbol, SymbolTable, collect_slots,
};

/// Bodies as queries about examples.
#[derive(Clone, Copy)]
pub(super) struct Prover<'a> {
    pub language: &'a Language,
    pub symbols: &'a SymbolTable,
}

/// A binding whose head variables are `example`.
#[inline(always)]
pub(super) fn bind_head(example: &[Symbol]) -> Binding {
    let mut binding = [0; MAX_SLOT_COUNT + 1];
    binding[..example.len()].copy_from_slice(example);
    binding
}

/// Makes the head variables of `binding` the `example`.
#[inline(always)]
pub(super) fn rebind_head<'a>(binding: &'a mut Binding, example: &[Symbol]) -> &'a mut Binding {
    binding.iter_mut().zip(example).for_each(|(slot, &symbol)| *slot = symbol);
    binding
}

/// The literals whose indices are in the bit mask `indices`.
pub(super) fn select_literals(literals: &[Literal], indices: u64) -> impl Iterator<Item = &Literal> {
    iter_ones(indices & ((1 << literals.len()) - 1)).map(|index| &literals[index])
}

/// The indices of the literals that are linked to the literal `start` through the variables `links`.
pub(super) fn find_component(literals: &[Literal], start: usize, links: u64) -> u64 {
    let (mut indices, mut variables) = (1 << start, collect_slots(literals[start].arguments()) & links);
    loop {
        let previous_indices = indices;
        for (index, literal) in literals.iter().enumerate() {
            let linked = collect_slots(literal.arguments()) & links;
            if linked & variables != 0 {
                (indices, variables) = (indices | 1 << index, variables | linked);
            }
        }
        if indices == previous_indices {
            return indices;
        }
    }
}

impl<'a> Prover<'a> {
    pub fn get_head_variables(self) -> u64 {
        (1 << self.language.head.types.len()) - 1
    }

    /// Plans the literals at `indices`, with the head's variables and `bound` given.
    pub fn plan<'b>(self, literals: &'b [Literal], indices: u64, bound: u64) -> Join<'b>
    where
        'a: 'b,
    {
        let mut goals = Vec::with_capacity(literals.len());
        goals
            .extend(select_literals(literals, indices).map(|literal| literal.build_join_goal(self.language)));
        Join::new(goals, bound | self.get_head_variables(), self.symbols)
    }

    /// The `examples` that the body `literals` covers.
    pub fn cover(self, literals: &[Literal], examples: &TupleSet, meter: &mut JoinMeter) -> BitSet {
        let (join, mut binding) = (self.plan(literals, u64::MAX, 0), bind_head(&[]));
        let covered = (0..examples.len())
            .filter(|&index| join.exists(rebind_head(&mut binding, examples.get(index)), meter));
        BitSet::from_indices(examples.len(), covered)
    }

    /// Whether the literals at `indices` reject some binding that the others have for a negative example.
    /// If not, dropping them adds no false positive to any specialisation. It is true if `meter` stops.
    pub fn is_discriminating<'e>(
        self,
        literals: &[Literal],
        indices: u64,
        mut negatives: impl Iterator<Item = &'e [Symbol]>,
        meter: &mut JoinMeter,
    ) -> bool {
        let context_variables =
            collect_bound_variables(select_literals(literals, !indices)) | self.get_head_variables();
        let tested_variables = select_literals(literals, indices)
            .fold(0, |mask, literal| mask | collect_slots(literal.arguments()));
        let (context, tested) =
            (self.plan(literals, !indices, 0), self.plan(literals, indices, context_variables));
        let shared_variables = tested_variables & context_variables;
        let mut on_match = |binding: &mut Binding, meter: &mut JoinMeter| {
            if tested.exists(binding, meter) { shared_variables } else { STOP }
        };
        let mut binding = bind_head(&[]);
        negatives.any(|example| context.run(rebind_head(&mut binding, example), meter, &mut on_match) == STOP)
    }
}

/// Properties of the language that make syntactic pruning sound.
pub(super) struct LanguageProperties {
    pub are_inputs_required: bool,
    /// Whether each canonical order respects the directions.
    has_valid_orders: bool,
    /// The types of which no fact has the same constant twice, so that two variables can be merged.
    mergeable_types: Vec<TypeId>,
}

impl LanguageProperties {
    pub fn new(language: &Language) -> Self {
        let are_inputs_required = are_inputs_required(language);
        let is_head_bound = language.head.inputs.count_ones() as usize == language.head.types.len();
        let has_valid_orders = !language.has_directions || are_inputs_required && is_head_bound;
        let mut mergeable_types: Vec<TypeId> =
            language.modes.iter().flat_map(|mode| mode.signature.types.clone()).collect();
        mergeable_types.sort_unstable();
        mergeable_types.dedup();
        if !has_valid_orders || mergeable_types.contains(&ANY_TYPE) || language.head.types.contains(&ANY_TYPE)
        {
            mergeable_types.clear();
        }
        for Mode { relation, signature, .. } in language.modes.iter().map(|mode| &**mode) {
            for (left, right) in
                (0..relation.arity()).flat_map(|right| (0..right).map(move |left| (left, right)))
            {
                if signature.types[left] == signature.types[right]
                    && relation.rows().any(|row| row[left] == row[right])
                {
                    mergeable_types.retain(|&type_id| type_id != signature.types[left]);
                }
            }
        }
        Self { are_inputs_required, has_valid_orders, mergeable_types }
    }

    /// Whether `extension` repeats a literal of `body` with the same key, by a functional dependency.
    pub fn is_determined(&self, body: &Body, extension: &Literal, language: &Language) -> bool {
        let Some(mode) = extension.get_mode_index().map(|index| &language.modes[index]) else { return false };
        let arguments = || extension.arguments().iter().enumerate();
        let has_same_key = |other: &Literal| {
            other.test == extension.test
                && arguments().all(|(position, &variable)| match variable {
                    NEW_VARIABLE => self.mergeable_types.contains(&mode.signature.types[position]),
                    _ => other.arguments()[position] == variable,
                })
        };
        let key_columns = arguments()
            .fold(0, |mask, (position, &variable)| mask | usize::from(variable != NEW_VARIABLE) << position);
        body.literals.iter().any(has_same_key) && mode.relation.get_index(key_columns).max_bucket_size() == 1
    }

    /// Whether a valid rule stays valid without the literals at `indices`, which are a filter or a closed part.
    pub fn can_remove(&self, literals: &[Literal], indices: u64, prover: Prover) -> bool {
        let removed = collect_bound_variables(select_literals(literals, indices));
        let kept = collect_bound_variables(select_literals(literals, !indices));
        let has_only_inputs = |literal: &Literal| {
            let count_inputs =
                |index: usize| prover.language.modes[index].signature.inputs.count_ones() as usize;
            literal.get_mode_index().is_none_or(|index| count_inputs(index) == literal.arguments().len())
        };
        removed & prover.get_head_variables() & !kept == 0
            && (self.has_valid_orders || select_literals(literals, indices).all(has_only_inputs))
    }
}

/// The parts of `body` that an extension anchored at `anchor` closes, as bit masks of literal indices.
/// In canonical order, no later literal has a variable between the anchor and the new ones.
pub(super) fn list_closed_parts(body: &Body, anchor: u8, prover: Prover) -> Vec<u64> {
    // With directions, a literal can wait for an `in` argument that is introduced later.
    if prover.language.has_directions {
        return Vec::new();
    }
    let closed_variables = !((2 << anchor) - 1) & !prover.get_head_variables();
    let mut parts: Vec<u64> = Vec::new();
    for (index, literal) in body.literals.iter().enumerate() {
        if collect_slots(literal.arguments()) & closed_variables != 0
            && parts.iter().all(|part| part >> index & 1 == 0)
        {
            parts.push(find_component(&body.literals, index, closed_variables));
        }
    }
    // A part that introduces an open variable also links that variable to the head.
    let introduces_open_variable = |part: u64| {
        body.extensions.iter().any(|&(index, extension)| {
            let mut arguments = extension.arguments().iter().zip(body.literals[index].arguments());
            part >> index & 1 == 1
                && arguments.any(|(&marker, &variable)| marker == NEW_VARIABLE && variable <= anchor)
        })
    };
    parts.retain(|&part| !introduces_open_variable(part));
    parts
}
