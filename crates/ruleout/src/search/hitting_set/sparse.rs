//! Counting hitting sets when the sets overlap little: component caching, guided by a tree decomposition.
//!
//! A subproblem is a set of vertices of the incidence graph, which joins each set to its elements, so it is
//! cheap to split and to use as a cache key. Branching on an element adds the counts without and with it.
//! Branching on a set takes the count that ignores the set, minus the count that misses it.

use std::hash::BuildHasher;
use std::ops::{Add, Mul, Shl, Sub};
use std::sync::Mutex;

use foldhash::HashMap;
use num_bigint::BigUint;

use super::Mask;
use crate::bits::{iter_ones, vectorized};
use crate::search::{Budget, MonotoneCnf, StopReason, WorkMeter};

/// A cache shard is cleared when it exceeds its share of this size.
const MAX_CACHE_BYTES: usize = 400 << 20;
const CACHE_SHARD_COUNT: usize = 64;
const MAX_DECOMPOSITION_WIDTH: usize = 60;
/// The number of top levels of the search whose branches run in parallel.
const PARALLEL_DEPTH: usize = 10;

/// An integer type for counts: `u128` below 128 elements, and `BigUint` otherwise.
trait CountInteger:
    Clone
    + Send
    + From<u8>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Shl<usize, Output = Self>
{
}
impl CountInteger for u128 {}
impl CountInteger for BigUint {}

/// The number of solutions of `cnf`. `None` if its tree decomposition is too wide for this method.
pub(super) fn count_hitting_sets<const W: usize>(
    cnf: &MonotoneCnf,
    budget: &Budget,
) -> Option<Result<BigUint, StopReason>> {
    let (element_count, set_count) = (cnf.variables.len(), cnf.clauses.len());
    if let Err(reason) = budget.spend(4 * (element_count + set_count).pow(2) as u64) {
        return Some(Err(reason));
    }
    let mut neighbours = vec![Mask::<W>::EMPTY; element_count + set_count];
    for (clause, set) in cnf.clauses.iter().zip(element_count..) {
        for literal in clause {
            neighbours[set] = neighbours[set] | Mask::singleton(literal.variable);
            neighbours[literal.variable] = neighbours[literal.variable] | Mask::singleton(set);
        }
    }
    // Above `max_width`, measured on random tables, the dense counter or branching on clauses is faster.
    let width_percent = if element_count < 128 { 45 } else { 80 };
    let max_width = (width_percent * element_count / 100).min(4 * set_count / 5).min(MAX_DECOMPOSITION_WIDTH);
    let (width, elimination_ranks) = compute_tree_decomposition(&neighbours, max_width)?;
    // The wider the decomposition, the worse it predicts a good branching vertex, compared with the degree.
    let degree_weight = if width <= 24 { 4 } else { 30 };
    let graph = IncidenceGraph {
        elements: (0..element_count).collect(),
        neighbours,
        elimination_ranks,
        degree_weight,
    };
    Some(if element_count < 128 {
        graph.count_solutions::<u128>(budget).map(BigUint::from)
    } else {
        graph.count_solutions(budget)
    })
}

/// Eliminates vertices by the min-fill heuristic. Returns the width, and each vertex's position in the
/// elimination order as a percentage. `None` if the width exceeds `max_width`.
fn compute_tree_decomposition<const W: usize>(
    neighbours: &[Mask<W>],
    max_width: usize,
) -> Option<(usize, Vec<usize>)> {
    let mut adjacency = neighbours.to_vec();
    let count_fill_in = |adjacency: &[Mask<W>], vertex: usize| {
        vectorized!({
            let mut fill_in = 0;
            for neighbour in adjacency[vertex].iter() {
                fill_in += (adjacency[vertex] - adjacency[neighbour]).len();
            }
            fill_in
        })
    };
    let mut fill_ins: Vec<usize> =
        (0..adjacency.len()).map(|vertex| count_fill_in(&adjacency, vertex)).collect();
    let (mut remaining, mut order) = (Vec::from_iter(0..adjacency.len()), Vec::new());
    while let Some(index) = (0..remaining.len()).min_by_key(|&index| fill_ins[remaining[index]]) {
        let vertex = remaining.remove(index);
        let bag = Some(adjacency[vertex]).filter(|bag| bag.len() <= max_width)?;
        for neighbour in bag.iter() {
            adjacency[neighbour] =
                (adjacency[neighbour] | bag) - Mask::singleton(neighbour) - Mask::singleton(vertex);
        }
        bag.iter().for_each(|neighbour| fill_ins[neighbour] = count_fill_in(&adjacency, neighbour));
        order.push(vertex);
    }
    let mut ranks = vec![0; adjacency.len()];
    for (position, &vertex) in order.iter().enumerate() {
        ranks[vertex] = 100 * position / order.len();
    }
    Some((adjacency.iter().map(|bag| bag.len()).max()?, ranks))
}

struct IncidenceGraph<const W: usize> {
    /// The vertices that are elements. The others are sets.
    elements: Mask<W>,
    neighbours: Vec<Mask<W>>,
    /// From 0 to 100. A vertex with a higher rank is nearer to the root of the tree decomposition.
    elimination_ranks: Vec<usize>,
    /// The branching score of a vertex is `degree_weight * degree + elimination rank`.
    degree_weight: usize,
}

impl<const W: usize> IncidenceGraph<W> {
    fn count_solutions<N: CountInteger>(&self, budget: &Budget) -> Result<N, StopReason> {
        let cache_shards = Vec::from_iter((0..CACHE_SHARD_COUNT).map(|_| Mutex::default()));
        // Hits in a shared cache depend on thread timing, which would make a work limit nondeterministic.
        let parallel_depth =
            if budget.has_work_limit() || rayon::current_num_threads() == 1 { 0 } else { PARALLEL_DEPTH };
        let vertices = (0..self.neighbours.len()).collect();
        let counter = SparseCounter { graph: self, cache_shards };
        counter.count_subgraph(vertices, vertices, parallel_depth, &mut WorkMeter::new(budget))
    }

    /// Unit propagation: chooses each element that is the last one of a set in `changed_sets`. Returns the
    /// remaining `vertices`, or `None` if a set is empty.
    #[inline(always)]
    fn propagate_units(&self, mut vertices: Mask<W>, changed_sets: Mask<W>) -> Option<Mask<W>> {
        let mut forced = Mask::EMPTY;
        for set in ((changed_sets & vertices) - self.elements).iter() {
            let elements = self.neighbours[set] & vertices;
            match elements.len() {
                0 => return None,
                1 => forced = forced | elements,
                _ => {}
            }
        }
        for element in forced.iter() {
            vertices = vertices - self.neighbours[element];
        }
        Some(vertices - forced)
    }

    /// The connected component of `vertices` that contains `start`, and its vertex with the best branching score.
    #[inline(always)]
    fn find_component(&self, vertices: Mask<W>, start: usize) -> (Mask<W>, usize) {
        let (mut component, mut frontier) = (Mask::singleton(start), Mask::singleton(start));
        // The score above bit 16 and the vertex below it, for a branch-free maximum.
        let mut best = 0;
        while !frontier.is_empty() {
            let mut reached = Mask::EMPTY;
            for word in 0..W {
                for bit in iter_ones(frontier.0[word]) {
                    let vertex = 64 * word + bit;
                    let neighbours = self.neighbours[vertex] & vertices;
                    reached = reached | neighbours;
                    let score = self.degree_weight * neighbours.len() + self.elimination_ranks[vertex];
                    best = best.max(score << 16 | vertex);
                }
            }
            frontier = reached - component;
            component = component | reached;
        }
        (component, best % (1 << 16))
    }
}

struct SparseCounter<'a, const W: usize, N> {
    graph: &'a IncidenceGraph<W>,
    /// The count of each component solved so far, sharded by hash to reduce lock contention.
    cache_shards: Vec<Mutex<HashMap<Mask<W>, N>>>,
}

impl<const W: usize, N: CountInteger> SparseCounter<'_, W, N> {
    /// Counts the hitting sets of the subgraph on `vertices`. Only `changed_sets` can have lost elements.
    fn count_subgraph(
        &self,
        vertices: Mask<W>,
        changed_sets: Mask<W>,
        parallel_depth: usize,
        meter: &mut WorkMeter,
    ) -> Result<N, StopReason> {
        vectorized!({
            let graph = self.graph;
            let Some(mut vertices) = graph.propagate_units(vertices, changed_sets) else {
                return Ok(0.into());
            };
            meter.spend(150 + (2 + W / 2) * vertices.len())?;
            let mut count = N::from(1);
            while let Some(set) = (vertices - graph.elements).pop_min() {
                let (component, pivot) = graph.find_component(vertices, set);
                vertices = vertices - component;
                count = count * self.count_component(component, pivot, parallel_depth, meter)?;
            }
            Ok(count << vertices.len())
        })
    }

    /// Counts the hitting sets of `component`, by branching on the vertex `pivot`.
    #[inline(always)]
    fn count_component(
        &self,
        component: Mask<W>,
        pivot: usize,
        parallel_depth: usize,
        meter: &mut WorkMeter,
    ) -> Result<N, StopReason> {
        let graph = self.graph;
        if (component - graph.elements).len() == 1 {
            return Ok((N::from(1) << (component.len() - 1)) - 1.into());
        }
        let hash = foldhash::fast::FixedState::default().hash_one(component);
        let shard = &self.cache_shards[hash as usize % CACHE_SHARD_COUNT];
        let lock_shard = || shard.lock().expect("the cache mutex is not poisoned");
        if let Some(count) = lock_shard().get(&component) {
            return Ok(count.clone());
        }
        let (without_pivot, neighbours) =
            (component - Mask::singleton(pivot), graph.neighbours[pivot] & component);
        let is_element = graph.elements.contains(pivot);
        let mut changed_sets = [neighbours, Mask::EMPTY];
        if !is_element {
            neighbours
                .iter()
                .for_each(|element| changed_sets[1] = changed_sets[1] | graph.neighbours[element]);
        }
        let next_depth = parallel_depth.saturating_sub(1);
        let count_with_neighbours =
            |meter: &mut WorkMeter| self.count_subgraph(without_pivot, changed_sets[0], next_depth, meter);
        let count_without_neighbours = |meter: &mut WorkMeter| {
            self.count_subgraph(without_pivot - neighbours, changed_sets[1], next_depth, meter)
        };
        let (left, right) = if parallel_depth == 0 {
            (count_with_neighbours(meter)?, count_without_neighbours(meter)?)
        } else {
            let mut right_meter = WorkMeter::new(meter.budget());
            let (left, right) =
                rayon::join(|| count_with_neighbours(meter), || count_without_neighbours(&mut right_meter));
            (left?, right?)
        };
        let count = if is_element { left + right } else { left - right };
        let mut cache = lock_shard();
        if cache.len() * (16 * W + 64) > MAX_CACHE_BYTES / CACHE_SHARD_COUNT {
            cache.clear();
        }
        cache.insert(component, count.clone());
        Ok(count)
    }
}
