//! A Hasse diagram of a small version space, with the most general hypotheses at the top.

use foldhash::HashMap;

use super::canvas::{find_max_length, resolve_overlaps};
use super::labels::draw_boundary_badge;
use super::{DESKTOP_BREAKPOINT, Drawing, GroupAttributes, TextStyle};
use crate::logic::{Condition, Predicate, Rule, parse_boolean};
use crate::report::conditions::{format_condition_groups, group_conditions};
use crate::report::strings::format_row_name;
use crate::report::strings::sanitize_text;
use crate::space::{LatticeNode, SpaceHistory};

const MIN_CARD_GAP: f64 = 9.0;
const MAX_LINES_PER_CARD: usize = 7;
const MAX_TOOLTIP_BYTES: usize = 400;
/// A diagram with more nodes than this uses abbreviated conditions and thin edges.
pub const MAX_SMALL_DIAGRAM_NODES: usize = 16;

/// The hypotheses of one snapshot. Every index here is an index into `members`.
pub struct HasseDiagram<'a> {
    members: &'a [LatticeNode],
    drawn_indices: Vec<usize>,
    /// The stepper step at which the diagram appears.
    start_step: usize,
}

impl<'a> HasseDiagram<'a> {
    /// Returns `None` if the hypotheses were not yet enumerated at `snapshot_index`, or fewer than two remain.
    pub fn from_snapshot(history: &'a SpaceHistory, snapshot_index: usize) -> Option<Self> {
        let members = &history.lattice_nodes;
        let is_remaining = |&index: &usize| {
            members[index]
                .counterexample
                .as_ref()
                .is_none_or(|elimination| elimination.snapshot_index > snapshot_index)
        };
        let drawn_indices: Vec<usize> = (0..members.len()).filter(is_remaining).collect();
        let is_drawable = snapshot_index >= history.lattice_snapshot_index && drawn_indices.len() > 1;
        is_drawable.then_some(Self { members, drawn_indices, start_step: snapshot_index + 1 })
    }

    pub fn len(&self) -> usize {
        self.drawn_indices.len()
    }

    pub fn is_small(&self) -> bool {
        self.len() <= MAX_SMALL_DIAGRAM_NODES
    }

    fn iter_rules(&self) -> impl Iterator<Item = &Rule> {
        self.drawn_indices.iter().map(|&index| &self.members[index].rule)
    }

    fn iter_conditions(&self) -> impl Iterator<Item = &Condition> {
        self.iter_rules().flat_map(|rule| &rule.conditions)
    }

    /// The drawn hypotheses that are immediately more general than the one at `index`.
    fn iter_parents(&self, index: usize) -> impl Iterator<Item = usize> {
        self.members[index].parents.iter().copied().filter(|parent| self.drawn_indices.contains(parent))
    }

    fn get_elimination_step(&self, index: usize) -> Option<usize> {
        self.members[index].counterexample.as_ref().map(|elimination| elimination.snapshot_index + 1)
    }

    /// The conditions common to all hypotheses, if there are more than 2. Cards show them as an ellipsis.
    fn find_common_conditions(&self) -> Rule {
        let candidates = self.iter_rules().take(1).flat_map(|rule| &rule.conditions);
        let is_common =
            |condition: &&Condition| self.iter_rules().all(|rule| rule.conditions.contains(condition));
        let common: Rule = candidates.filter(is_common).cloned().collect();
        if common.conditions.len() > 2 { common } else { Rule::default() }
    }

    pub fn draw(&self, width: f64) -> Drawing {
        let common = self.find_common_conditions();
        let cards: HashMap<usize, Drawing> =
            self.drawn_indices.iter().map(|&index| (index, self.draw_card(index, &common, width))).collect();
        let positions = self.compute_positions(&cards, width);
        let mut diagram = Drawing::default();
        let edge_class = if self.is_small() { "lattice-edge" } else { "lattice-edge thin" };
        for &index in &self.drawn_indices {
            for parent in self.iter_parents(index) {
                let ((parent_x, parent_y), (x, y)) = (positions[&parent], positions[&index]);
                let start = (parent_x + cards[&parent].width / 2.0, parent_y + cards[&parent].height);
                let end = (x + cards[&index].width / 2.0, y);
                let end_step =
                    [index, parent].into_iter().filter_map(|node| self.get_elimination_step(node)).min();
                diagram.draw_group(&self.build_attributes(end_step), |group| {
                    group.draw_polyline(edge_class, &[start, end])
                });
            }
        }
        for &index in &self.drawn_indices {
            self.draw_node(&mut diagram, index, &cards[&index], positions[&index]);
        }
        let mut children = vec![diagram];
        if !common.conditions.is_empty() {
            let style = TextStyle::SMALL_CODE
                .with_classes("secondary")
                .align_centre()
                .with_wrapping(width.min(700.0), 6);
            children.push(style.draw_rule("… stands for ", &common));
        }
        if self
            .iter_conditions()
            .any(|condition| condition.test.is_lower_bound() || condition.test.is_upper_bound())
        {
            let note = "Each range is written with the outermost values of the table that it admits.";
            children.push(TextStyle::NOTE.align_centre().with_wrapping(width, 2).draw_text(note));
        }
        Drawing::stack_centred(children, 16.0)
    }

    fn build_attributes(&self, end_step: Option<usize>) -> GroupAttributes {
        GroupAttributes {
            class: "hypothesis",
            start_step: Some(self.start_step),
            end_step,
            ..GroupAttributes::default()
        }
    }

    /// Draws `card` at `(x, y)`, with the row that eliminates its hypothesis and its S and G badges.
    fn draw_node(&self, diagram: &mut Drawing, index: usize, card: &Drawing, (x, y): (f64, f64)) {
        let (member, end_step) = (&self.members[index], self.get_elimination_step(index));
        let formula = sanitize_text(&member.rule.to_string());
        let tooltip = (formula.len() < MAX_TOOLTIP_BYTES).then_some(formula);
        diagram.draw_group(&GroupAttributes { tooltip, ..self.build_attributes(end_step) }, |group| {
            group.insert_at((x, y), card)
        });
        if let Some(elimination) = &member.counterexample {
            let style =
                TextStyle::SMALL_CODE.with_classes("error").with_wrapping(card.width + MIN_CARD_GAP - 2.0, 1);
            let row_name = format_row_name(elimination.row_number, elimination.name.as_deref());
            let label = style.draw_text(format!("× {row_name}")).with_box("background", (1.0, -2.0));
            let position = (x + (card.width - label.width) / 2.0, y + card.height - 2.0);
            let attributes = GroupAttributes::from_step_range(elimination.snapshot_index + 1, None);
            diagram.draw_group(&attributes, |group| group.insert_at(position, &label));
        }
        // A hypothesis is in G once all its parents are eliminated, and in S once all its children are.
        let children =
            self.drawn_indices.iter().copied().filter(|&child| self.members[child].parents.contains(&index));
        let boundaries = [
            ("G", Vec::from_iter(self.iter_parents(index)), x - 3.0),
            ("S", children.collect(), x + card.width - 14.0),
        ];
        for (letter, neighbours, left) in boundaries {
            let start_step = neighbours.into_iter().try_fold(self.start_step, |step, neighbour| {
                Some(step.max(self.get_elimination_step(neighbour)?))
            });
            if let Some(start_step) = start_step
                && end_step.is_none_or(|end_step| start_step < end_step)
            {
                diagram.draw_group(&GroupAttributes::from_step_range(start_step, end_step), |group| {
                    group.insert_at((left, y - 12.0), &draw_boundary_badge(letter))
                });
            }
        }
    }

    /// Whether `condition` is an equality whose value identifies its column: a non-Boolean word in no other column.
    fn can_omit_column(&self, condition: &Condition) -> bool {
        let Predicate::Equal(value) = &condition.test else { return false };
        let text = value.text();
        text.chars().filter(|character| character.is_alphabetic()).count() > 2
            && parse_boolean(&text).is_none()
            && self
                .iter_conditions()
                .all(|other| other.column == condition.column || other.test != condition.test)
    }

    /// Draws the conditions of the hypothesis at `index` that are not in `common`, one group per line.
    fn draw_card(&self, index: usize, common: &Rule, width: f64) -> Drawing {
        let is_compact = !self.is_small() || width <= DESKTOP_BREAKPOINT;
        let (style, (min_padding_x, padding_y)) = match is_compact {
            true => (TextStyle::SMALL_CODE.with_wrapping(140.0, 2).align_centre(), (5.0, 6.0)),
            false => (TextStyle::CODE.with_wrapping(230.0, 2).align_centre(), (11.0, 8.0)),
        };
        let conditions = self.members[index].rule.conditions.iter();
        let remainder: Rule =
            conditions.filter(|condition| !common.conditions.contains(condition)).cloned().collect();
        let format_line = |(group, text): (&[Condition], String)| match group {
            [condition] if !self.is_small() && self.can_omit_column(condition) => {
                condition.test.values()[0].text().into_owned()
            }
            _ if is_compact => text.replacen(" = ", "=", 1),
            _ => text,
        };
        let mut lines: Vec<String> =
            group_conditions(&remainder).zip(format_condition_groups(&remainder)).map(format_line).collect();
        if !common.conditions.is_empty() {
            lines.insert(0, "…".to_owned());
        } else if lines.is_empty() {
            lines.push("true".to_owned());
        }
        if lines.len() > MAX_LINES_PER_CARD {
            let omitted_count = lines.split_off(MAX_LINES_PER_CARD - 1).len();
            lines.push(format!("and {omitted_count} more"));
        }
        let text = Drawing::stack_centred(lines.iter().map(|line| style.draw_text(line)), 0.0);
        let padding_x = ((54.0 - text.width) / 2.0).max(min_padding_x);
        text.with_box("active-card", (padding_x, padding_y))
    }

    /// Returns the layers from top to bottom, by longest-path layering: a node is one layer above its highest child.
    fn assign_layers(&self) -> Vec<Vec<usize>> {
        let mut heights = vec![0; self.members.len()];
        for &index in self.drawn_indices.iter().rev() {
            self.iter_parents(index)
                .for_each(|parent| heights[parent] = heights[parent].max(heights[index] + 1));
        }
        let list_layer = |height| {
            Vec::from_iter(self.drawn_indices.iter().copied().filter(|&index| heights[index] == height))
        };
        (0..=heights.iter().copied().max().unwrap_or(0)).rev().map(list_layer).collect()
    }

    /// Returns the top left corner of each card.
    ///
    /// Each layer is ordered by the barycentre heuristic, and distributed round-robin over as many lines as `width` requires.
    fn compute_positions(&self, cards: &HashMap<usize, Drawing>, width: f64) -> HashMap<usize, (f64, f64)> {
        let (mut positions, mut top) = (HashMap::<usize, (f64, f64)>::default(), 12.0);
        // The badges overhang a card by 3 pixels on each side.
        let max_line_width = width - 6.0;
        let compute_line_width = |line: &[usize]| {
            line.iter().map(|index| cards[index].width + MIN_CARD_GAP).sum::<f64>() - MIN_CARD_GAP
        };
        for mut layer in self.assign_layers() {
            let compute_barycentre = |index: usize| {
                let get_centre = |parent| positions[&parent].0 + cards[&parent].width / 2.0;
                let centres: Vec<f64> = self.iter_parents(index).map(get_centre).collect();
                if centres.is_empty() {
                    width / 2.0
                } else {
                    centres.iter().sum::<f64>() / centres.len() as f64
                }
            };
            let barycentres: HashMap<usize, f64> =
                layer.iter().map(|&index| (index, compute_barycentre(index))).collect();
            layer.reverse();
            layer.sort_by(|first, second| barycentres[first].total_cmp(&barycentres[second]));
            let split_layer = |line_count: usize| {
                let list_line =
                    |offset| Vec::from_iter(layer.iter().copied().skip(offset).step_by(line_count));
                Vec::from_iter((0..line_count).map(list_line))
            };
            let lines = (1..=layer.len())
                .map(split_layer)
                .find(|lines| lines.iter().all(|line| compute_line_width(line) <= max_line_width));
            for line in lines.unwrap_or_else(|| split_layer(layer.len())) {
                let spare_width = (max_line_width - compute_line_width(&line)) / line.len() as f64;
                let boxes: Vec<(f64, f64)> =
                    line.iter().map(|index| (barycentres[index], cards[index].width)).collect();
                let lefts =
                    resolve_overlaps(&boxes, MIN_CARD_GAP + spare_width.clamp(0.0, 24.0), max_line_width);
                positions.extend(line.iter().zip(lefts).map(|(&index, left)| (index, (left, top))));
                top += find_max_length(line.iter().map(|index| cards[index].height)) + 24.0;
            }
            top += 18.0;
        }
        let min_left = positions.values().map(|position| position.0).fold(width, f64::min);
        positions.values_mut().for_each(|position| position.0 += 3.0 - min_left);
        positions
    }
}
