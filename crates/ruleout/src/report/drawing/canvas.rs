//! SVG shapes, and the layout operations that combine drawings.

use maud::{Html, Output, ToHtml, html};

/// An SVG fragment and the size of its bounding box, whose top left corner is the origin.
#[derive(Debug, Clone, Default)]
pub struct Drawing {
    pub width: f64,
    pub height: f64,
    markup: String,
}

impl ToHtml for Drawing {
    fn append_html_to(&self, output: &mut Output) {
        // XSS-SAFETY: `markup` holds only the output of `html!` and groups with numeric attributes.
        output.push_already_escaped(&self.markup);
    }
}

/// The attributes of an SVG `g` element, which the stylesheet and `script.js` read.
#[derive(Debug, Clone, Default)]
pub struct GroupAttributes {
    pub class: &'static str,
    /// The 1-based step of the page's stepper at which the group appears.
    pub start_step: Option<usize>,
    /// The step at which the group is hidden or struck out.
    pub end_step: Option<usize>,
    /// The 1-based numbers of the rules that highlight the group.
    pub rule_numbers: Vec<usize>,
    pub tooltip: Option<String>,
}

/// The class of a group that is hidden outside its range of steps.
const TRANSIENT_CLASS: &str = "transient";

impl GroupAttributes {
    /// A group that is visible only from `start_step` up to, but excluding, `end_step`.
    pub fn from_step_range(start_step: usize, end_step: Option<usize>) -> Self {
        Self { class: TRANSIENT_CLASS, start_step: Some(start_step), end_step, ..Self::default() }
    }
}

/// Rounds `coordinate` to 0.1 pixel. NaN and infinities become 0.
pub fn round_coordinate(coordinate: f64) -> f64 {
    if coordinate.is_finite() { (coordinate * 10.0).round() / 10.0 } else { 0.0 }
}

impl Drawing {
    pub fn new(width: f64, height: f64) -> Self {
        Self { width, height, markup: String::new() }
    }

    /// Appends `element` without changing the bounding box.
    pub fn append_element(&mut self, element: Html) {
        self.markup += &element.into_string();
    }

    pub fn draw_rectangle(&mut self, class: &str, (x, y): (f64, f64), (width, height): (f64, f64)) {
        let [x, y, width, height] = [x, y, width, height].map(round_coordinate);
        self.append_element(html! { rect class=(class) x=(x) y=(y) width=(width) height=(height) {} });
    }

    pub fn draw_circle(&mut self, class: &str, (x, y): (f64, f64), radius: f64) {
        let [x, y] = [x, y].map(round_coordinate);
        self.append_element(html! { circle class=(class) cx=(x) cy=(y) r=(radius) {} });
    }

    pub fn draw_polyline(&mut self, class: &str, points: &[(f64, f64)]) {
        self.append_element(html! { path class=(class) d={ "M" (format_points(points)) } {} });
    }

    /// Draws a cubic Bézier curve with these four control points.
    pub fn draw_curve(&mut self, class: &str, [start, rest @ ..]: [(f64, f64); 4]) {
        let path_data = format!("M{}C{}", format_points(&[start]), format_points(&rest));
        self.append_element(html! { path class=(class) d=(path_data) {} });
    }

    /// Inserts `child` with its origin at `(x, y)`, and extends the bounding box to contain it.
    pub fn insert_at(&mut self, (x, y): (f64, f64), child: &Self) {
        self.width = self.width.max(x + child.width);
        self.height = self.height.max(y + child.height);
        // The tags are written directly, as `html!` would copy the child once more at each level of nesting.
        match [x, y].map(round_coordinate) {
            [0.0, 0.0] => self.markup += &child.markup,
            [x, y] => self.markup.extend([
                &format!(r#"<g transform="translate({x} {y})">"#),
                &*child.markup,
                "</g>",
            ]),
        }
    }

    /// Adds a group with `attributes`, whose content `draw_content` draws in this drawing's coordinates.
    pub fn draw_group(&mut self, attributes: &GroupAttributes, draw_content: impl FnOnce(&mut Self)) {
        let mut group = Self::default();
        draw_content(&mut group);
        self.insert_at((0.0, 0.0), &group.with_group(attributes));
    }

    /// Wraps the drawing in a group. The markup shows the state at the last step, for readers without JavaScript.
    pub fn with_group(self, attributes: &GroupAttributes) -> Self {
        let GroupAttributes { class, start_step, end_step, rule_numbers, tooltip } = attributes;
        let rule_numbers = Vec::from_iter(rule_numbers.iter().map(usize::to_string)).join(" ");
        let group = html! {
            g class={ (class) @if end_step.is_some() { " ended" } }
                display=[(*class == TRANSIENT_CLASS && end_step.is_some()).then_some("none")]
                data-start-step=[start_step] data-end-step=[end_step]
                data-rules=[(!rule_numbers.is_empty()).then_some(rule_numbers)] {
                @if let Some(tooltip) = tooltip { title { (tooltip) } }
                (self)
            }
        };
        Self { markup: group.into_string(), ..self }
    }

    /// Wraps the drawing in a link to the element with `target_id`.
    pub fn with_link(self, target_id: &str) -> Self {
        Self { markup: html! { a href={ "#" (target_id) } { (self) } }.into_string(), ..self }
    }

    /// Puts a rounded rectangle of `class` behind the drawing.
    pub fn with_box(self, class: &str, (padding_x, padding_y): (f64, f64)) -> Self {
        let mut card = Self::new(self.width + 2.0 * padding_x, self.height + 2.0 * padding_y);
        let [width, height] = [card.width, card.height].map(round_coordinate);
        card.append_element(html! { rect class=(class) width=(width) height=(height) rx="5" {} });
        card.insert_at((padding_x, padding_y), &self);
        card
    }

    /// Stacks `children` vertically, left-aligned and `gap` apart.
    pub fn stack_vertically(children: impl IntoIterator<Item = Self>, gap: f64) -> Self {
        Self::stack_aligned(children, gap, 0.0)
    }

    /// Stacks `children` vertically, centred and `gap` apart.
    pub fn stack_centred(children: impl IntoIterator<Item = Self>, gap: f64) -> Self {
        Self::stack_aligned(children, gap, 0.5)
    }

    /// `alignment` is the fraction of each child's unused width that goes to its left.
    fn stack_aligned(children: impl IntoIterator<Item = Self>, gap: f64, alignment: f64) -> Self {
        let children: Vec<Self> = children.into_iter().filter(|child| child.height > 0.0).collect();
        let mut stack = Self::new(find_max_length(children.iter().map(|child| child.width)), 0.0);
        for child in &children {
            let top = if stack.height > 0.0 { stack.height + gap } else { 0.0 };
            stack.insert_at(((stack.width - child.width) * alignment, top), child);
        }
        stack
    }

    /// Arranges `children` from left to right, starting a new line wherever `max_width` would be exceeded.
    pub fn stack_with_wrapping(
        children: impl IntoIterator<Item = Self>,
        (gap_x, gap_y): (f64, f64),
        max_width: f64,
    ) -> Self {
        let (mut container, mut left, mut top) = (Self::default(), 0.0, 0.0);
        for child in children {
            if left > 0.0 && left + child.width > max_width {
                (left, top) = (0.0, container.height + gap_y);
            }
            container.insert_at((left, top), &child);
            left += child.width + gap_x;
        }
        container
    }

    /// Arranges `children` on one line, top-aligned and `gap` apart.
    pub fn stack_horizontally(children: impl IntoIterator<Item = Self>, gap: f64) -> Self {
        Self::stack_with_wrapping(children, (gap, 0.0), f64::INFINITY)
    }
}

fn format_points(points: &[(f64, f64)]) -> String {
    let format_point = |&(x, y): &(f64, f64)| format!("{} {}", round_coordinate(x), round_coordinate(y));
    Vec::from_iter(points.iter().map(format_point)).join(" ")
}

/// The maximum of `lengths`, or 0 if there are none.
pub fn find_max_length(lengths: impl IntoIterator<Item = f64>) -> f64 {
    lengths.into_iter().fold(0.0, f64::max)
}

/// Returns the left edges of `boxes`, each `(preferred centre, width)`: in order, `gap` apart and within `max_width`.
///
/// This is isotonic regression by the pool adjacent violators algorithm: boxes that would overlap
/// are merged into one block, whose shift is the mean of their preferred shifts.
pub fn resolve_overlaps(boxes: &[(f64, f64)], gap: f64, max_width: f64) -> Vec<f64> {
    // Each block is `(shift, box count)`. A shift is measured from the tightly packed position.
    let (mut blocks, mut packed_lefts, mut packed_width) = (Vec::<(f64, usize)>::new(), Vec::new(), 0.0);
    for &(centre, width) in boxes {
        let (mut shift, mut box_count) = (centre - width / 2.0 - packed_width, 1);
        while let Some((previous_shift, previous_count)) = blocks.pop_if(|previous| previous.0 > shift) {
            let shift_sum = previous_shift * previous_count as f64 + shift * box_count as f64;
            box_count += previous_count;
            shift = shift_sum / box_count as f64;
        }
        blocks.push((shift, box_count));
        packed_lefts.push(packed_width);
        packed_width += width + gap;
    }
    let max_shift = (max_width - packed_width + gap).max(0.0);
    let shifts = blocks
        .into_iter()
        .flat_map(|(shift, box_count)| std::iter::repeat_n(shift.clamp(0.0, max_shift), box_count));
    shifts.zip(packed_lefts).map(|(shift, packed_left)| shift + packed_left).collect()
}

#[cfg(test)]
mod tests {
    use super::resolve_overlaps;

    #[test]
    fn resolved_boxes_are_disjoint_and_within_max_width() {
        assert_eq!(resolve_overlaps(&[(50.0, 20.0), (50.0, 20.0)], 10.0, 100.0), [25.0, 55.0]);
        assert_eq!(
            resolve_overlaps(&[(0.0, 20.0), (5.0, 20.0), (200.0, 20.0)], 10.0, 100.0),
            [0.0, 30.0, 80.0]
        );
    }
}
