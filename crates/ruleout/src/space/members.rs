//! Counting and listing the members of a space or of its general boundary.

use std::io::{self, Write};
use std::sync::Arc;

use super::decode::BoundStyle;
use super::general_boundary::MemberBuffer;
use super::lattice::HypothesisLattice;
use super::result::{HypothesisCount, State};
use super::version_space::Space;
use crate::logic::{Definition, Rule};
use crate::search::{Budget, OrdinalLiteral, SolutionIterator, StopReason};
use crate::table::Summary;

/// Which hypotheses to count or list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The general boundary, G.
    General,
    /// All consistent hypotheses.
    All,
}

/// The result of a count, in the form of its JSON output.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct CountResult {
    /// The label and the row counts.
    #[serde(flatten)]
    pub summary: Summary,
    /// Whether many, one or no hypotheses are consistent.
    pub state: State,
    /// Which hypotheses were counted.
    pub counted: Part,
    /// Their number.
    pub count: HypothesisCount,
}

impl Space {
    /// Combines a `count` from [`Self::count`] with the summary and the state.
    pub fn build_count_result(&self, counted: Part, count: HypothesisCount) -> CountResult {
        CountResult { summary: self.summary.clone(), state: self.state(), counted, count }
    }

    /// The exact number of hypotheses in `part`. Only `budget` limits the time.
    pub fn count(&self, part: Part, budget: &Budget) -> Result<HypothesisCount, StopReason> {
        let problem = self.build_problem();
        Ok(HypothesisCount(match part {
            Part::All => problem.count_consistent(budget)?,
            // With no positives, G is `{false}` if no other hypothesis is consistent.
            Part::General => {
                problem.count_general(budget)?.max(u8::from(!problem.lattice.has_positives).into())
            }
        }))
    }

    /// Iterates over the hypotheses in `part`, in bounded memory. A small G is sorted shortest first.
    pub fn members(&self, part: Part, budget: &Budget) -> Result<MemberIterator, StopReason> {
        let problem = self.build_problem();
        let (mut solutions, bound_style): (Box<dyn SolutionIterator>, _) = match part {
            Part::All => (Box::new(problem.list_consistent(budget)?), BoundStyle::TightNonRedundant),
            Part::General => (problem.list_general(budget)?, BoundStyle::Loose),
        };
        let mut buffer = MemberBuffer::default();
        if part == Part::General {
            buffer.fill_from(&mut *solutions)?;
        }
        let mut buffered = Vec::from_iter(buffer.members);
        problem.sort_shortest_first(&mut buffered);
        buffered.reverse();
        let is_false_pending = !problem.lattice.has_positives && buffered.is_empty();
        Ok(MemberIterator { lattice: problem.lattice, is_false_pending, buffered, solutions, bound_style })
    }
}

/// A lazy iterator over hypotheses. Each is a definition with one rule, or with none for `false`.
pub struct MemberIterator {
    lattice: Arc<HypothesisLattice>,
    /// Whether the hypothesis `false` is the next item.
    is_false_pending: bool,
    /// The members to yield before those of `solutions`, in reverse order.
    buffered: Vec<Vec<OrdinalLiteral>>,
    solutions: Box<dyn SolutionIterator>,
    bound_style: BoundStyle,
}

impl MemberIterator {
    /// Writes one formula per line, much faster than formatting each item. Returns why it ended early, if it did.
    pub fn write_to(mut self, writer: &mut impl Write) -> io::Result<Option<StopReason>> {
        const SEPARATOR: &str = " and ";
        if self.is_false_pending {
            writeln!(writer, "{}", Definition::default())?;
        }
        let (lattice, bound_style) = (self.lattice.clone(), self.bound_style);
        // For each variable, the most recent literals of one column that started with it, and their text.
        let mut text_cache = vec![(Vec::new(), String::new()); lattice.variables.len()];
        let mut write_member = |member: &[OrdinalLiteral]| {
            if member.is_empty() {
                write!(writer, "{}", Rule::default())?;
            }
            for (index, (column, literals)) in lattice.group_by_column(member).enumerate() {
                let (cached_literals, text) = &mut text_cache[literals[0].variable];
                if cached_literals != literals {
                    literals.clone_into(cached_literals);
                    let conditions = lattice.decode_conditions(column, literals, bound_style);
                    *text = format!("{SEPARATOR}{}", Rule { conditions });
                }
                writer.write_all(&text.as_bytes()[if index == 0 { SEPARATOR.len() } else { 0 }..])?;
            }
            writer.write_all(b"\n")
        };
        self.buffered.iter().rev().try_for_each(|member| write_member(member))?;
        loop {
            match self.solutions.next() {
                Ok(Some(member)) => write_member(member)?,
                result => return Ok(result.err()),
            }
        }
    }
}

impl Iterator for MemberIterator {
    type Item = Result<Definition, StopReason>;

    fn next(&mut self) -> Option<Self::Item> {
        if std::mem::take(&mut self.is_false_pending) {
            return Some(Ok(Definition::default()));
        }
        let buffered = self.buffered.pop();
        let member = buffered.as_deref().map(Ok).or_else(|| self.solutions.next().transpose())?;
        Some(member.map(|member| self.lattice.decode_rule(member, self.bound_style).into()))
    }
}
