//! Enumeration of the minimal solutions of a [`MonotoneCnf`]: Murakami and Uno's MMCS algorithm for minimal
//! hitting sets, extended to ordinal variables.
//!
//! A solution is minimal if each of its literals has a *critical clause*: one that contains exactly that
//! literal and that no other chosen literal satisfies.

use super::{
    Budget, CompatibilityCheck, MonotoneCnf, OrdinalLiteral, SolutionIterator, StopReason, WorkMeter,
};
use crate::bits::words::{build_prefix_mask, get_bit, iter_set_bits, set_bit};

/// The maximum length of `MinimalSolutions::satisfied_by_node`, in 64-bit words.
const MAX_PRECOMPUTED_WORDS: usize = 1 << 22;
/// The number of unsatisfied clauses that are compared to select the branching clause.
const MAX_BRANCHING_CANDIDATES: usize = 24;

/// A literal in the implication forest, where each literal implies its ancestors. Nodes are in preorder.
struct LiteralNode {
    literal: OrdinalLiteral,
    /// The strongest literal that this one implies.
    parent: Option<usize>,
    /// One past the index of the last descendant.
    subtree_end: usize,
    /// The indices of the clauses that contain exactly this literal.
    clauses: Vec<u32>,
}

/// One level of the search. Its branches are `branches[start..]`, and those from `next` on are untried.
struct BranchFrame {
    start: usize,
    next: usize,
}

#[derive(Clone, Copy)]
struct ChosenLiteral {
    node: usize,
    critical_clause: u32,
}

/// The minimal solutions, in depth-first order.
pub(crate) struct MinimalSolutions {
    nodes: Vec<LiteralNode>,
    /// Each clause as node indices.
    clauses: Vec<Vec<usize>>,
    is_compatible: Option<CompatibilityCheck>,
    /// The literals that unit clauses force. The values in `nodes` are offsets from these.
    forced_literals: Vec<OrdinalLiteral>,
    /// The number of words in a bitset over clauses.
    word_count: usize,
    /// For each node, the bitset of the clauses that it satisfies. Empty if that would be too large.
    satisfied_by_node: Vec<u64>,
    /// For each depth, two bitsets: the unsatisfied clauses, then the clauses satisfied exactly once.
    clause_states: Vec<u64>,
    /// For each node, whether it may be chosen in the current subtree.
    is_candidate: Vec<bool>,
    /// The node indices to branch on, for all frames.
    branches: Vec<usize>,
    frames: Vec<BranchFrame>,
    /// One entry for each frame.
    chosen: Vec<ChosenLiteral>,
    solution: Vec<OrdinalLiteral>,
    has_started: bool,
    max_depth: usize,
    has_reached_max_depth: bool,
    meter: WorkMeter,
}

impl MinimalSolutions {
    pub fn new(cnf: &MonotoneCnf, is_compatible: Option<CompatibilityCheck>, budget: &Budget) -> Self {
        // Propagated literals would bypass `is_compatible`, so with that check they are left to the search.
        let domains = if is_compatible.is_none() { cnf.propagate_unit_clauses() } else { cnf.list_domains() };
        let forced_literals = domains
            .iter()
            .enumerate()
            .map(|(variable, domain)| OrdinalLiteral { variable, min_value: domain.start })
            .filter(|literal| literal.min_value > 0)
            .collect();
        let (nodes, clauses) = build_implication_forest(&cnf.restrict_domains(domains));
        let word_count = clauses.len().div_ceil(64);
        let mut satisfied_by_node = Vec::new();
        if nodes.len() * word_count <= MAX_PRECOMPUTED_WORDS {
            satisfied_by_node.resize(nodes.len() * word_count, 0);
            for (index, node) in nodes.iter().enumerate() {
                if let Some(parent) = node.parent {
                    satisfied_by_node
                        .copy_within(parent * word_count..(parent + 1) * word_count, index * word_count);
                }
                set_clause_bits(&mut satisfied_by_node[index * word_count..], &node.clauses);
            }
        }
        Self {
            is_candidate: vec![true; nodes.len()],
            clause_states: build_prefix_mask(clauses.len(), 2 * word_count),
            nodes,
            clauses,
            is_compatible,
            forced_literals,
            word_count,
            satisfied_by_node,
            branches: Vec::new(),
            frames: Vec::new(),
            chosen: Vec::new(),
            solution: Vec::new(),
            has_started: false,
            max_depth: usize::MAX,
            has_reached_max_depth: false,
            meter: WorkMeter::new(budget),
        }
    }

    /// Restarts the search, for the solutions with at most `max_depth` literals besides the forced ones.
    pub fn restart_with_max_depth(&mut self, max_depth: usize) {
        self.is_candidate.fill(true);
        self.branches.clear();
        self.frames.clear();
        self.chosen.clear();
        (self.has_started, self.has_reached_max_depth, self.max_depth) = (false, false, max_depth);
    }

    /// Charges all further work to `budget`.
    pub fn set_budget(&mut self, budget: &Budget) {
        self.meter = WorkMeter::new(budget);
    }

    /// Whether the depth limit has pruned a branch, so that longer solutions may exist.
    pub fn has_reached_max_depth(&self) -> bool {
        self.has_reached_max_depth
    }

    /// The number of remaining solutions.
    pub fn count(mut self) -> Result<u64, StopReason> {
        let mut count = 0;
        while self.find_next_solution()? {
            count += 1;
        }
        Ok(count)
    }

    /// Leaves the next solution in `chosen`. Returns false if there is none.
    fn find_next_solution(&mut self) -> Result<bool, StopReason> {
        if !std::mem::replace(&mut self.has_started, true) && self.check_solved_or_branch()? {
            return Ok(true);
        }
        while let Some(depth) = self.frames.len().checked_sub(1) {
            let frame = &mut self.frames[depth];
            self.chosen.truncate(depth);
            // A branch is a candidate only under its later siblings, so each solution is found once.
            if frame.next > frame.start {
                self.is_candidate[self.branches[frame.next - 1]] = true;
            }
            let Some(&node) = self.branches.get(frame.next) else {
                self.branches.truncate(frame.start);
                self.frames.pop();
                continue;
            };
            frame.next += 1;
            if self.try_choose_node(node)? && self.check_solved_or_branch()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds `node` to `chosen`, unless it is incompatible or leaves a literal without a critical clause.
    fn try_choose_node(&mut self, node: usize) -> Result<bool, StopReason> {
        let (depth, word_count) = (self.chosen.len(), self.word_count);
        let mut work = 16 + 3 * word_count + 2 * depth;
        self.clause_states.resize(self.clause_states.len().max(2 * word_count * (depth + 2)), 0);
        let (old_state, new_state) =
            self.clause_states[2 * word_count * depth..].split_at_mut(2 * word_count);
        let (unsatisfied, satisfied_once) = new_state[..2 * word_count].split_at_mut(word_count);
        let mut find_clause = |clause_set: &[u64], node: usize| {
            let clauses = self.nodes[node].clauses.iter().copied();
            clauses.inspect(|_| work += 1).find(|&clause| get_bit(clause_set, clause as usize))
        };
        let Some(critical_clause) = find_clause(old_state, node) else {
            return self.meter.spend(4).map(|()| false);
        };
        // `unsatisfied` first serves as a buffer for the clauses that `node` satisfies.
        let mut marking_work = 0;
        if self.satisfied_by_node.is_empty() {
            unsatisfied.fill(0);
            for implied in std::iter::successors(Some(node), |&node| self.nodes[node].parent) {
                set_clause_bits(unsatisfied, &self.nodes[implied].clauses);
                marking_work += 8 + self.nodes[implied].clauses.len();
            }
        } else {
            unsatisfied.copy_from_slice(&self.satisfied_by_node[node * word_count..][..word_count]);
        }
        for word in 0..word_count {
            let satisfied = unsatisfied[word];
            satisfied_once[word] = old_state[word_count + word] & !satisfied | old_state[word] & satisfied;
            unsatisfied[word] = old_state[word] & !satisfied;
        }
        // A replacement critical clause stays valid after `node` is removed, so backtracking need not undo it.
        let mut is_accepted = self.chosen.iter_mut().all(|chosen| {
            get_bit(satisfied_once, chosen.critical_clause as usize)
                || find_clause(satisfied_once, chosen.node)
                    .map(|clause| chosen.critical_clause = clause)
                    .is_some()
        });
        if let Some(is_compatible) = self.is_compatible.as_ref().filter(|_| is_accepted) {
            self.solution.clear();
            self.solution.extend(self.chosen.iter().map(|chosen| self.nodes[chosen.node].literal));
            is_accepted = is_compatible(&self.solution, self.nodes[node].literal);
        }
        self.chosen.extend(is_accepted.then_some(ChosenLiteral { node, critical_clause }));
        self.meter.spend(work + marking_work).map(|()| is_accepted)
    }

    /// Returns whether every clause is satisfied. If not, pushes a frame for a clause with few candidates.
    fn check_solved_or_branch(&mut self) -> Result<bool, StopReason> {
        let unsatisfied = &self.clause_states[2 * self.word_count * self.chosen.len()..][..self.word_count];
        if unsatisfied.iter().all(|&word| word == 0) {
            return Ok(true);
        }
        if self.chosen.len() == self.max_depth {
            self.has_reached_max_depth = true;
            return Ok(false);
        }
        let (mut min_branch_count, mut branching_clause, mut work) = (usize::MAX, 0, self.word_count);
        for clause in iter_set_bits(unsatisfied).take(MAX_BRANCHING_CANDIDATES) {
            let count_branches = |&node: &usize| {
                usize::from(self.is_candidate[node]) + self.nodes[node].subtree_end - node - 1
            };
            let branch_count = self.clauses[clause].iter().map(count_branches).sum();
            (min_branch_count, branching_clause) =
                (min_branch_count, branching_clause).min((branch_count, clause));
            work += self.clauses[clause].len();
            if min_branch_count <= 1 {
                break;
            }
        }
        let start = self.branches.len();
        for &root in &self.clauses[branching_clause] {
            let subtree = root..self.nodes[root].subtree_end;
            work += subtree.len();
            self.branches.extend(subtree.filter(|&node| std::mem::take(&mut self.is_candidate[node])));
        }
        self.frames.push(BranchFrame { start, next: start });
        self.meter.spend(work).map(|()| false)
    }
}

impl SolutionIterator for MinimalSolutions {
    /// The solution may omit the parent of a variable, which is implied.
    fn next(&mut self) -> Result<Option<&[OrdinalLiteral]>, StopReason> {
        if !self.find_next_solution()? {
            return Ok(None);
        }
        self.solution.clone_from(&self.forced_literals);
        for chosen in &self.chosen {
            let literal = self.nodes[chosen.node].literal;
            match self.forced_literals.binary_search_by_key(&literal.variable, |forced| forced.variable) {
                Ok(index) => self.solution[index].min_value += literal.min_value,
                Err(_) => self.solution.push(literal),
            }
        }
        self.solution.sort_unstable();
        self.meter.spend(4 * self.solution.len())?;
        Ok(Some(&self.solution))
    }
}

fn set_clause_bits(words: &mut [u64], clauses: &[u32]) {
    clauses.iter().for_each(|&clause| set_bit(words, clause as usize));
}

/// Returns the distinct literals of `cnf` as a forest, and each clause as a list of node indices.
fn build_implication_forest(cnf: &MonotoneCnf) -> (Vec<LiteralNode>, Vec<Vec<usize>>) {
    // For each variable, its `(min_value, clause index)` pairs.
    let mut occurrences_by_variable = vec![Vec::new(); cnf.variables.len()];
    for (clause, index) in cnf.clauses.iter().zip(0u32..) {
        for literal in clause {
            occurrences_by_variable[literal.variable].push((literal.min_value, index));
        }
    }
    let mut nodes: Vec<LiteralNode> = Vec::new();
    let mut clauses = vec![Vec::new(); cnf.clauses.len()];
    // For each variable, its strongest node or, if it has none, that of its nearest ancestor.
    let mut strongest_nodes: Vec<Option<usize>> = Vec::new();
    for (variable, mut occurrences) in occurrences_by_variable.into_iter().enumerate() {
        occurrences.sort_unstable();
        let mut parent = cnf.variables[variable].parent.and_then(|parent| strongest_nodes[parent]);
        for group in occurrences.chunk_by(|left, right| left.0 == right.0) {
            let index = nodes.len();
            group.iter().for_each(|&(_, clause)| clauses[clause as usize].push(index));
            nodes.push(LiteralNode {
                literal: OrdinalLiteral { variable, min_value: group[0].0 },
                parent,
                subtree_end: index + 1,
                clauses: group.iter().map(|&(_, clause)| clause).collect(),
            });
            parent = Some(index);
        }
        strongest_nodes.push(parent);
    }
    for index in (0..nodes.len()).rev() {
        if let Some(parent) = nodes[index].parent {
            nodes[parent].subtree_end = nodes[parent].subtree_end.max(nodes[index].subtree_end);
        }
    }
    (nodes, clauses)
}
