//! SVG drawings. Each is laid out for a given width, so that a phone gets its own layout and not a scaled one.
//!
//! Lengths are in CSS pixels, and `y` increases downwards.

mod axis;
pub(super) mod boundaries;
mod canvas;
pub(super) mod coverage;
pub(super) mod decision_tree;
pub(super) mod diff;
mod document;
pub(super) mod effects;
pub(super) mod experiments;
pub(super) mod frontier;
pub(super) mod labels;
pub(super) mod lattice;
pub(super) mod rates;
pub(super) mod rectangles;
pub(super) mod search_tree;
mod text_style;
pub(super) mod threshold;
mod tree_layout;

pub(super) use canvas::{Drawing, GroupAttributes};
pub(super) use document::{MIN_PICTURE_TEXT_WIDTH, STYLESHEET, render_palette};
pub(super) use text_style::TextStyle;

/// Width of a page's content on a desktop screen.
pub(super) const DESKTOP_WIDTH: f64 = 1000.0;
/// Width of a page's content on a phone.
pub(super) const MOBILE_WIDTH: f64 = 350.0;
/// Above this width, a drawing uses its desktop layout.
const DESKTOP_BREAKPOINT: f64 = 600.0;
