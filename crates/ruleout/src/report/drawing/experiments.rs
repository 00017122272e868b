//! The timeline of `ask`: one column per run, with the number of undecided values, the outcome, and the
//! conditions of the answer that the run satisfies.

use super::canvas::find_max_length;
use super::{Drawing, GroupAttributes, TextStyle};
use crate::ask::{Outcome, Step};
use crate::logic::{Condition, Definition, Schema};
use crate::report::text::format_integer;

const MAX_CONDITION_COUNT: usize = 16;
const BAR_CHART_HEIGHT: f64 = 84.0;
const LINE_HEIGHT: f64 = 22.0;
const MIN_RUN_WIDTH: f64 = 17.0;
const MAX_RUN_WIDTH: f64 = 34.0;

struct Timeline<'a> {
    schema: Option<&'a Schema>,
    /// Each condition with the index of its rule.
    conditions: Vec<(usize, &'a Condition)>,
    /// The maximum number of undecided values after any run.
    max_undecided_count: u64,
    max_label_width: f64,
}

pub fn draw_timeline(steps: &[Step], answer: &Definition, schema: Option<&Schema>, width: f64) -> Drawing {
    let rules = answer.rules.iter().enumerate().filter(|_| schema.is_some());
    let conditions =
        rules.flat_map(|(index, rule)| rule.conditions.iter().map(move |condition| (index, condition)));
    let timeline = Timeline {
        schema,
        conditions: conditions.take(MAX_CONDITION_COUNT).collect(),
        max_undecided_count: steps
            .iter()
            .filter_map(|step| step.after.as_ref())
            .map(|after| after.open_values)
            .max()
            .unwrap_or(0),
        max_label_width: (0.42 * width).min(260.0),
    };
    let labels = timeline.draw_labels();
    let available_width = width - labels.width - 12.0;
    // Runs that exceed `available_width` wrap into horizontal bands of equal length.
    let band_count = (steps.len() as f64 / (available_width / MIN_RUN_WIDTH).floor()).ceil().max(1.0);
    let band_length = (steps.len() as f64 / band_count).ceil().max(1.0) as usize;
    let run_width = (available_width / band_length as f64).min(MAX_RUN_WIDTH);
    let draw_band = |(band_index, steps): (usize, &[Step])| {
        let runs = steps.iter().enumerate().map(|(index, step)| {
            let tag = GroupAttributes {
                class: "event",
                start_step: Some(band_index * band_length + index + 1),
                ..GroupAttributes::default()
            };
            timeline.draw_run(step, run_width).with_group(&tag)
        });
        Drawing::stack_horizontally([labels.clone(), Drawing::stack_horizontally(runs, 0.0)], 12.0)
    };
    Drawing::stack_vertically(
        steps.chunks(band_length).enumerate().map(draw_band).chain([timeline.draw_legend(steps, width)]),
        20.0,
    )
}

impl Timeline<'_> {
    fn bars_height(&self) -> f64 {
        if self.max_undecided_count > 0 { BAR_CHART_HEIGHT } else { 0.0 }
    }

    /// The vertical centre of the condition at `index`, with a gap of 8 pixels before each rule.
    fn compute_condition_y(&self, index: usize) -> f64 {
        self.bars_height() + (index as f64 + 2.5) * LINE_HEIGHT + 8.0 * (self.conditions[index].0 + 1) as f64
    }

    fn draw_labels(&self) -> Drawing {
        let (mut labels, bars_height) = (Drawing::default(), self.bars_height());
        if self.max_undecided_count > 0 {
            TextStyle::LABEL.draw_text_at(&mut labels, (0.0, bars_height - 9.0), "Values still open");
        }
        TextStyle::LABEL.draw_text_at(&mut labels, (0.0, bars_height + 0.5 * LINE_HEIGHT), "Row");
        TextStyle::LABEL.with_classes("strong").draw_text_at(
            &mut labels,
            (0.0, bars_height + 1.5 * LINE_HEIGHT),
            "Outcome",
        );
        let pen = if self.max_label_width > 200.0 { TextStyle::CODE } else { TextStyle::SMALL_CODE };
        for (index, &(rule, condition)) in self.conditions.iter().enumerate() {
            let keyword = match index.checked_sub(1).map(|previous| self.conditions[previous].0) {
                None => "if ",
                Some(previous) if previous == rule => "and",
                Some(_) => "or ",
            };
            pen.with_wrapping(self.max_label_width, 1).draw_text_at(
                &mut labels,
                (0.0, self.compute_condition_y(index)),
                format!("{keyword} {condition}"),
            );
        }
        labels
    }

    fn draw_run(&self, step: &Step, width: f64) -> Drawing {
        let (center_x, bars_height) = (width / 2.0, self.bars_height());
        let height = find_max_length((0..self.conditions.len()).map(|index| self.compute_condition_y(index)))
            .max(bars_height + 1.5 * LINE_HEIGHT)
            + LINE_HEIGHT / 2.0;
        let mut run = Drawing::new(width, height);
        run.draw_rectangle(
            if step.outcome == Outcome::Yes { "column positive-fill" } else { "column background" },
            (1.0, bars_height),
            (width - 2.0, height - bars_height),
        );
        run.draw_polyline("axis", &[(0.0, bars_height), (width, bars_height)]);
        // A number is drawn only if it fits its column with a margin of 3 pixels.
        let fits_column = |number: &str| TextStyle::SMALL_CODE.estimate_width(number) < width - 3.0;
        let draw_number = |run: &mut Drawing, y: f64, number: String| {
            if fits_column(&number) {
                TextStyle::SMALL_CODE.with_classes("secondary").align_centre().draw_text_at(
                    run,
                    (center_x, y),
                    number,
                );
            }
        };
        if let Some(undecided_count) =
            step.after.as_ref().map(|after| after.open_values).filter(|&undecided_count| undecided_count > 0)
        {
            let bar_height = (BAR_CHART_HEIGHT - 18.0) * (undecided_count as f64).ln_1p()
                / (self.max_undecided_count as f64).ln_1p();
            run.draw_rectangle("muted", (3.0, bars_height - bar_height), (width - 6.0, bar_height));
            draw_number(&mut run, bars_height - bar_height - 8.0, undecided_count.to_string());
        }
        let number = step.row.to_string();
        draw_number(
            &mut run,
            bars_height + 0.5 * LINE_HEIGHT,
            if fits_column(&number) { number } else { format!("{:02}", step.row % 100) },
        );
        draw_outcome(&mut run, step.outcome, (center_x, bars_height + 1.5 * LINE_HEIGHT));
        for (index, (_, condition)) in self.conditions.iter().enumerate() {
            let condition_y = self.compute_condition_y(index);
            match self
                .schema
                .is_some_and(|schema| condition.covers(schema, &step.configuration).unwrap_or(false))
            {
                true => run.draw_rectangle("solid", (center_x - 4.0, condition_y - 4.0), (8.0, 8.0)),
                false => run.draw_circle("muted", (center_x, condition_y), 1.2),
            }
        }
        run
    }

    fn draw_legend(&self, steps: &[Step], width: f64) -> Drawing {
        let outcomes = [(Outcome::Yes, "yes"), (Outcome::No, "no"), (Outcome::Skip, "skipped")];
        let present_outcomes =
            outcomes.into_iter().filter(|(outcome, _)| steps.iter().any(|step| step.outcome == *outcome));
        let marks = present_outcomes.map(|(outcome, label)| {
            let mut mark = Drawing::new(13.0, 16.0);
            draw_outcome(&mut mark, outcome, (6.5, 8.0));
            Drawing::stack_horizontally([mark, TextStyle::NOTE.draw_text(label)], 5.0)
        });
        let condition_swatch = (!self.conditions.is_empty())
            .then(|| super::labels::draw_legend_entry("solid", "meets the condition"));
        let scale = format!("log scale, up to {}", format_integer(self.max_undecided_count));
        let bar_swatch =
            (self.max_undecided_count > 0).then(|| super::labels::draw_legend_entry("muted", &scale));
        Drawing::stack_with_wrapping(marks.chain(condition_swatch).chain(bar_swatch), (18.0, 4.0), width)
    }
}

fn draw_outcome(drawing: &mut Drawing, outcome: Outcome, (x, y): (f64, f64)) {
    match outcome {
        Outcome::Yes => drawing.draw_circle("yes-solid", (x, y), 6.0),
        Outcome::No => drawing.draw_circle("no-hollow", (x, y), 5.5),
        Outcome::Skip => drawing.draw_polyline("marker-line", &[(x - 5.0, y), (x + 5.0, y)]),
    }
}
