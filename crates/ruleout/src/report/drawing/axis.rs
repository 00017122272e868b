//! Linear axes with round tick values, and the frame of a two-dimensional plot.

use super::canvas::find_max_length;
use super::{Drawing, TextStyle};
use crate::logic::{Attribute, Scale, Value, ValueKey, date};
use crate::report::strings::format_value;
use crate::table::Column;

const SECONDS_PER_DAY: f64 = 86_400.0;
/// Approximate number of distinct values that `ColumnScale::is_integral` examines.
const INTEGRALITY_SAMPLE_SIZE: usize = 200;

/// A range of data coordinates, with a `(coordinate, label)` pair for each tick.
pub struct Axis {
    pub min: f64,
    pub max: f64,
    pub ticks: Vec<(f64, String)>,
}

/// Rounds `step` up to 1, 2 or 5 times a power of ten. Returns 1 if that is not a normal float.
pub fn round_up_step(step: f64) -> f64 {
    let power_of_ten = 10f64.powf(step.log10().floor());
    let candidates = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * power_of_ten);
    let rounded = candidates.into_iter().find(|&candidate| candidate >= step * 0.999);
    rounded.filter(|rounded| rounded.is_normal()).unwrap_or(1.0)
}

/// Formats `number` to 14 significant digits, which hides floating-point rounding error.
fn format_numeric_tick(number: f64) -> String {
    format_value(&Value::Number(format!("{number:.13e}").parse().unwrap_or(number)))
}

impl Axis {
    /// An axis with about `tick_count` ticks, at least `min_step` apart.
    pub fn new(
        min: f64,
        max: f64,
        tick_count: f64,
        min_step: f64,
        format_tick: impl Fn(f64) -> String,
    ) -> Self {
        let step = round_up_step((max / tick_count - min / tick_count).max(min_step));
        let ticks = (0..=tick_count as usize + 1)
            .map(|index| ((min / step).ceil() + index as f64) * step)
            .filter(|&coordinate| coordinate <= max)
            .map(|coordinate| (coordinate, format_tick(coordinate)));
        Self { min, max, ticks: ticks.collect() }
    }

    /// An axis with integer ticks, from 0 to 6% above `max_count`.
    pub fn from_max_count(max_count: usize, tick_count: f64) -> Self {
        Self::new(0.0, max_count.max(1) as f64 * 1.06, tick_count, 1.0, format_numeric_tick)
    }

    /// Maps `min..=max` to `0..=1`, clamping. The terms are halved so that `max - min` cannot overflow.
    pub fn to_fraction(&self, coordinate: f64) -> f64 {
        ((coordinate / 2.0 - self.min / 2.0) / (self.max / 2.0 - self.min / 2.0)).clamp(0.0, 1.0)
    }

    /// Draws the ticks below the line from `left` to `right` at `y`. A label that would overlap another is omitted.
    pub fn draw_horizontal_ticks(&self, drawing: &mut Drawing, (left, right): (f64, f64), y: f64) {
        let (style, mut min_label_left) = (TextStyle::NOTE.align_centre().with_wrapping(130.0, 1), 0.0);
        for (coordinate, label) in &self.ticks {
            let x = left + self.to_fraction(*coordinate) * (right - left);
            let half_width = style.draw_text(label).width / 2.0;
            drawing.draw_polyline("axis", &[(x, y), (x, y + 4.0)]);
            if x - half_width >= min_label_left && x + half_width <= right + 14.0 {
                style.draw_text_at(drawing, (x, y + 14.0), label);
                min_label_left = x + half_width + 8.0;
            }
        }
    }
}

/// Maps the values of an ordered column to data coordinates: a number to itself, a date to days, others to their rank.
pub struct ColumnScale<'a> {
    pub attribute: &'a Attribute,
    pub column: &'a Column,
}

impl ColumnScale<'_> {
    /// The coordinate of the value with dictionary code `code`.
    pub fn locate_code(&self, code: u32) -> f64 {
        self.to_number(&self.column.value(code)).unwrap_or(f64::from(code))
    }

    /// The coordinate of `value`. A ranked value that is not in the column lies midway between its neighbours.
    pub fn locate_value(&self, value: &Value) -> f64 {
        self.to_number(value).unwrap_or_else(|| {
            let to_sort_key = |value: &Value| self.attribute.compute_key(value).ok();
            let key = to_sort_key(value);
            let less_count = self.count_codes_while(|code| to_sort_key(&self.column.value(code)) < key);
            let at_most_count = self.count_codes_while(|code| to_sort_key(&self.column.value(code)) <= key);
            f64::from(less_count + at_most_count + 1) / 2.0
        })
    }

    /// Counts by binary search the codes, from 1, that satisfy `predicate`, which must hold for a prefix of them.
    pub fn count_codes_while(&self, predicate: impl Fn(u32) -> bool) -> u32 {
        let (mut last_true, mut first_false) = (0, self.column.distinct_count() as u32 + 1);
        while last_true + 1 < first_false {
            let middle = last_true.midpoint(first_false);
            *(if predicate(middle) { &mut last_true } else { &mut first_false }) = middle;
        }
        last_true
    }

    /// The coordinate of a number or a date, or `None` for a ranked value.
    fn to_number(&self, value: &Value) -> Option<f64> {
        match (&self.attribute.scale, self.attribute.compute_key(value).ok()?) {
            (Scale::Number, ValueKey::Number(number)) => Some(number),
            (_, ValueKey::Date(nanoseconds)) => Some(nanoseconds as f64 / 1e9 / SECONDS_PER_DAY),
            _ => None,
        }
    }

    /// Whether the coordinates of an evenly spaced sample of the values are all integers.
    pub fn is_integral(&self) -> bool {
        let codes = 1..=self.column.distinct_count() as u32;
        let stride = 1 + self.column.distinct_count() / INTEGRALITY_SAMPLE_SIZE;
        codes.step_by(stride).all(|code| self.locate_code(code).fract() == 0.0)
    }

    /// Builds an axis whose tick labels are values of the column's type.
    pub fn build_axis(&self, min: f64, max: f64, tick_count: f64) -> Axis {
        let format_tick = |coordinate: f64| match self.attribute.scale {
            Scale::Number => format_numeric_tick(coordinate),
            Scale::Date { .. } => {
                date::format_iso((coordinate * SECONDS_PER_DAY).round() as i128 * 1_000_000_000)
                    .unwrap_or_default()
            }
            _ if (1.0..=self.column.distinct_count() as f64).contains(&coordinate) => {
                format_value(&self.column.value(coordinate as u32))
            }
            _ => String::new(),
        };
        Axis::new(min, max, tick_count, if self.is_integral() { 1.0 } else { 0.0 }, format_tick)
    }
}

/// A drawing with two titled axes and horizontal grid lines.
pub struct Plot {
    pub drawing: Drawing,
    x_axis: Axis,
    y_axis: Axis,
    /// The bottom left corner of the data area, in pixels.
    origin: (f64, f64),
    data_area_size: (f64, f64),
}

impl Plot {
    pub fn new(
        (width, height): (f64, f64),
        (x_axis, x_title): (Axis, &str),
        (y_axis, y_title): (Axis, &str),
    ) -> Self {
        let tick_style = TextStyle::NOTE.align_right().with_wrapping(110.0, 1);
        let left =
            8.0 + find_max_length(y_axis.ticks.iter().map(|(_, label)| tick_style.draw_text(label).width));
        let (top, right, bottom) = (30.0, width - 14.0, height - 44.0);
        let mut drawing = Drawing::new(width, height);
        drawing.insert_at((0.0, 0.0), &TextStyle::LABEL.with_wrapping(width, 1).draw_text(y_title));
        for (coordinate, label) in &y_axis.ticks {
            let y = bottom - y_axis.to_fraction(*coordinate) * (bottom - top);
            drawing.draw_polyline("grid", &[(left, y), (right, y)]);
            tick_style.draw_text_at(&mut drawing, (left - 8.0, y), label);
        }
        drawing.draw_polyline("axis", &[(left, bottom), (right, bottom)]);
        x_axis.draw_horizontal_ticks(&mut drawing, (left, right), bottom);
        let title_style = TextStyle::LABEL.align_centre().with_wrapping(right - left, 1);
        title_style.draw_text_at(&mut drawing, ((left + right) / 2.0, height - 9.0), x_title);
        Self { drawing, x_axis, y_axis, origin: (left, bottom), data_area_size: (right - left, bottom - top) }
    }

    /// Converts data coordinates to pixels, clamped to the data area.
    pub fn to_pixels(&self, x: f64, y: f64) -> (f64, f64) {
        let ((left, bottom), (width, height)) = (self.origin, self.data_area_size);
        (left + self.x_axis.to_fraction(x) * width, bottom - self.y_axis.to_fraction(y) * height)
    }
}
