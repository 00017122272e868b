//! Renders results as terminal text, HTML pages and SVG drawings.

mod conditions;
mod drawing;
mod page;
mod strings;
pub mod text;

pub use page::Page;
