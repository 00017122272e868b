//! Conjunctive queries, by index nested loops in a greedy order with conflict-directed backjumping.

use super::{Comparison, MAX_ARITY, Relation, Symbol, SymbolTable, Term};
use crate::index::KeyIndex;
use crate::search::{Budget, StopReason};

/// The maximum number of variables and constants in a query. One more bit distinguishes [`STOP`].
pub(crate) const MAX_SLOT_COUNT: usize = 63;
/// The conflict set that ends a join.
pub(crate) const STOP: u64 = u64::MAX;
const POLL_INTERVAL: u64 = 1 << 13;

/// The value in each slot.
pub(crate) type Binding = [Symbol; MAX_SLOT_COUNT + 1];

/// The bit mask of `slots`.
#[inline]
pub(crate) fn collect_slots(slots: &[u8]) -> u64 {
    slots.iter().fold(0, |mask, slot| mask | 1 << slot)
}

/// Counts the rows that joins visit, and charges them to a budget.
pub(crate) struct JoinMeter<'a> {
    budget: &'a Budget,
    pub step_count: u64,
    charged_count: u64,
    /// Joins stop when `step_count` passes this. That is no error.
    step_limit: u64,
    next_poll: u64,
    stop: Option<StopReason>,
}

impl<'a> JoinMeter<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { budget, step_count: 0, charged_count: 0, step_limit: u64::MAX, next_poll: 0, stop: None }
    }

    /// Counts `step_count` steps, and returns whether to continue.
    #[inline(always)]
    pub fn count(&mut self, step_count: usize) -> bool {
        self.step_count += step_count as u64;
        self.step_count < self.next_poll || self.poll()
    }

    #[cold]
    fn poll(&mut self) -> bool {
        self.stop = self.stop.or_else(|| self.budget.spend(self.step_count - self.charged_count).err());
        self.charged_count = self.step_count;
        self.next_poll =
            if self.stop.is_some() { 0 } else { self.step_limit.min(self.step_count + POLL_INTERVAL) };
        self.step_count < self.next_poll
    }

    /// Fails if the budget ended a join, whose result is then meaningless.
    pub fn check(&self) -> Result<(), StopReason> {
        self.stop.map_or(Ok(()), Err)
    }

    /// Runs `operation`, whose joins return [`STOP`] once they total `step_count` steps.
    pub fn with_step_limit<T>(&mut self, step_count: u64, operation: impl FnOnce(&mut Self) -> T) -> T {
        self.step_limit = self.step_count.saturating_add(step_count);
        self.next_poll = self.next_poll.min(self.step_limit);
        let result = operation(self);
        self.step_limit = u64::MAX;
        result
    }
}

#[derive(Clone, Copy)]
pub(crate) enum JoinGoal<'a> {
    Positive(&'a Relation, &'a [u8]),
    /// Slots that nothing binds are wildcards.
    Negative(&'a Relation, &'a [u8]),
    /// A variable's index is its slot.
    Compare(Term, Comparison, Term),
}

impl JoinGoal<'_> {
    pub fn collect_slots(&self) -> u64 {
        match *self {
            Self::Positive(_, slots) | Self::Negative(_, slots) => collect_slots(slots),
            Self::Compare(left, _, right) => super::syntax::collect_variables(&[left, right]),
        }
    }
}

/// A list of `(column, slot)`.
#[derive(Default)]
struct ColumnSlots {
    pairs: [(u8, u8); MAX_ARITY],
    length: u8,
}

impl ColumnSlots {
    fn push(&mut self, column: usize, slot: u8) {
        self.pairs[self.length as usize] = (column as u8, slot);
        self.length += 1;
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = (usize, usize)> {
        self.pairs[..self.length as usize]
            .iter()
            .map(|&(column, slot)| (column.into(), usize::from(slot & 63)))
    }
}

struct Lookup<'a> {
    relation: &'a Relation,
    index: &'a KeyIndex,
    key: ColumnSlots,
    assigned: ColumnSlots,
    /// Columns outside the key that must equal a slot.
    compared: ColumnSlots,
}

fn find_bound_columns(slots: &[u8], bound: u64) -> usize {
    slots
        .iter()
        .enumerate()
        .fold(0, |columns, (column, slot)| columns | (bound as usize >> slot & 1) << column)
}

impl<'a> Lookup<'a> {
    fn new(relation: &'a Relation, slots: &[u8], mut bound: u64) -> Self {
        let key_columns = relation.select_key_columns(find_bound_columns(slots, bound));
        let (mut key, mut assigned, mut compared) = <(ColumnSlots, ColumnSlots, ColumnSlots)>::default();
        for (column, &slot) in slots.iter().enumerate() {
            match (key_columns >> column & 1 == 1, bound >> slot & 1 == 1) {
                (true, _) => key.push(column, slot),
                (false, true) => compared.push(column, slot),
                (false, false) => assigned.push(column, slot),
            }
            bound |= 1 << slot;
        }
        Self { relation, index: relation.get_index(key_columns), key, assigned, compared }
    }

    #[inline(always)]
    fn find_rows(&self, binding: &Binding) -> &'a [u32] {
        let get_value = |part: usize| binding[usize::from(self.key.pairs[part].1 & 63)];
        match self.key.length {
            1 => self.index.find_rows(&[get_value(0)]),
            2 => self.index.find_rows(&[get_value(0), get_value(1)]),
            length => {
                self.index.find_rows(&std::array::from_fn::<_, MAX_ARITY, _>(get_value)[..length.into()])
            }
        }
    }

    /// Assigns the unbound slots from `row`, and returns whether the row matches the others.
    #[inline(always)]
    fn bind_row(&self, row: u32, binding: &mut Binding) -> bool {
        let tuple = self.relation.get_row(row as usize);
        self.assigned.iter().for_each(|(column, slot)| binding[slot] = tuple[column]);
        self.compared.iter().all(|(column, slot)| binding[slot] == tuple[column])
    }

    #[inline(always)]
    fn has_match(&self, binding: &mut Binding) -> bool {
        let rows = self.find_rows(binding);
        if self.compared.length == 0 {
            !rows.is_empty()
        } else {
            rows.iter().any(|&row| self.bind_row(row, binding))
        }
    }
}

enum Operation<'a> {
    Scan(Lookup<'a>),
    /// Succeeds if the presence of a match equals the flag.
    Test(Lookup<'a>, bool),
    Compare(Term, Comparison, Term),
}

struct Step<'a> {
    operation: Operation<'a>,
    inputs: u64,
    outputs: u64,
}

/// A query plan.
pub(crate) struct Join<'a> {
    steps: Vec<Step<'a>>,
    symbols: &'a SymbolTable,
}

impl<'a> Join<'a> {
    /// Plans `goals`, given values in the slots `bound`. Tests run as early as possible, and otherwise the
    /// goal with the lowest fan-out.
    pub fn new(mut goals: Vec<JoinGoal<'a>>, mut bound: u64, symbols: &'a SymbolTable) -> Self {
        let positive_goals = goals.iter().filter(|goal| matches!(goal, JoinGoal::Positive(..)));
        let bindable = positive_goals.fold(bound, |mask, goal| mask | goal.collect_slots());
        let mut steps = Vec::with_capacity(goals.len());
        while !goals.is_empty() {
            let estimate_cost = |goal: &JoinGoal| match *goal {
                _ if goal.collect_slots() & bindable & !bound == 0 => 0.0,
                JoinGoal::Positive(relation, slots) => {
                    relation.estimate_fanout(find_bound_columns(slots, bound))
                }
                _ => f64::INFINITY,
            };
            let costs = goals.iter().map(estimate_cost).enumerate();
            let best_index =
                costs.min_by(|left, right| left.1.total_cmp(&right.1)).map_or(0, |(index, _)| index);
            let goal = goals.remove(best_index);
            let (inputs, outputs) = (goal.collect_slots() & bound, goal.collect_slots() & bindable & !bound);
            let operation = match goal {
                JoinGoal::Positive(relation, slots) if outputs != 0 => {
                    Operation::Scan(Lookup::new(relation, slots, bound))
                }
                JoinGoal::Positive(relation, slots) => {
                    Operation::Test(Lookup::new(relation, slots, bound), true)
                }
                JoinGoal::Negative(relation, slots) => {
                    Operation::Test(Lookup::new(relation, slots, bound), false)
                }
                JoinGoal::Compare(left, comparison, right) => Operation::Compare(left, comparison, right),
            };
            steps.push(Step { operation, inputs, outputs });
            bound |= outputs;
        }
        Self { steps, symbols }
    }

    /// Whether the query has a solution, which is then in `binding`. It is also true if `meter` stops.
    #[inline]
    pub fn exists(&self, binding: &mut Binding, meter: &mut JoinMeter) -> bool {
        self.run(binding, meter, &mut |_, _| STOP) == STOP
    }

    /// Calls `on_match` with solutions. It returns [`STOP`], or the slots that it read: solutions that
    /// differ only in other slots may be skipped. The result is [`STOP`] if the join ended early.
    #[inline]
    pub fn run<F>(&self, binding: &mut Binding, meter: &mut JoinMeter, on_match: &mut F) -> u64
    where
        F: FnMut(&mut Binding, &mut JoinMeter) -> u64,
    {
        if meter.count(1) { self.run_steps(&self.steps, binding, meter, on_match) } else { STOP }
    }

    /// Returns the conflict set: the slots of which one must change before there can be another match.
    fn run_steps<F>(
        &self,
        mut steps: &[Step],
        binding: &mut Binding,
        meter: &mut JoinMeter,
        on_match: &mut F,
    ) -> u64
    where
        F: FnMut(&mut Binding, &mut JoinMeter) -> u64,
    {
        let (step, lookup) = loop {
            let Some(step) = steps.split_off_first() else { return on_match(binding, meter) };
            let is_satisfied = match &step.operation {
                Operation::Scan(lookup) => break (step, lookup),
                Operation::Test(lookup, expected) => lookup.has_match(binding) == *expected,
                &Operation::Compare(left, comparison, right) => {
                    self.compare(left, comparison, right, binding)
                }
            };
            if !is_satisfied {
                return step.inputs;
            }
        };
        let mut conflict = step.inputs;
        for &row in lookup.find_rows(binding) {
            if !meter.count(1) {
                return STOP;
            } else if lookup.bind_row(row, binding) {
                let later_conflict = self.run_steps(steps, binding, meter, on_match);
                if later_conflict == STOP || later_conflict & step.outputs == 0 {
                    return later_conflict;
                }
                conflict |= later_conflict & !step.outputs;
            }
        }
        conflict
    }

    fn compare(&self, left: Term, comparison: Comparison, right: Term, binding: &Binding) -> bool {
        let resolve = |term| match term {
            Term::Variable(slot) => Term::Constant(binding[usize::from(slot)]),
            _ => term,
        };
        let get_number = |term| match resolve(term) {
            Term::Constant(symbol) => self.symbols.get_number(symbol),
            Term::Number(number) => number,
            Term::Variable(_) => f64::NAN,
        };
        let get_order = || get_number(left).partial_cmp(&get_number(right));
        match comparison {
            Comparison::Identical => resolve(left) == resolve(right),
            Comparison::Distinct => resolve(left) != resolve(right),
            Comparison::Less => get_order().is_some_and(|order| order.is_lt()),
            Comparison::AtMost => get_order().is_some_and(|order| order.is_le()),
            Comparison::Greater => get_order().is_some_and(|order| order.is_gt()),
            Comparison::AtLeast => get_order().is_some_and(|order| order.is_ge()),
            Comparison::NumericEqual => get_order().is_some_and(|order| order.is_eq()),
            Comparison::NumericUnequal => get_order().is_some_and(|order| order.is_ne()),
        }
    }
}
