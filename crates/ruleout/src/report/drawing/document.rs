//! Wraps a drawing as an inline `svg` element or as a standalone SVG file.

use maud::{Html, ToHtml, html, html_lazy};

use super::canvas::{Drawing, round_coordinate};
use super::{DESKTOP_WIDTH, TextStyle};
use crate::report::strings::sanitize_text;

/// The CSS of drawings. It refers to `PALETTE` through custom properties.
pub const STYLESHEET: &str = include_str!("style.css");
/// The text around a narrower drawing still wraps at this width.
pub const MIN_PICTURE_TEXT_WIDTH: f64 = 560.0;

/// Each colour's name, then its value in the light and the dark scheme.
///
/// Positive is blue and negative is amber, which stay distinct with colour-vision deficiency.
const PALETTE: [(&str, [&str; 2]); 13] = [
    ("background", ["#ffffff", "#14171c"]),
    ("surface", ["#f6f5f1", "#1d2128"]),
    ("foreground", ["#1c2026", "#e7e9ec"]),
    ("secondary", ["#5c6470", "#9fa7b3"]),
    ("stroke", ["#8b929c", "#727b88"]),
    ("divider", ["#dfddd7", "#323842"]),
    ("positive", ["#1b5fb0", "#7db4f7"]),
    ("positive-tint", ["#e6effa", "#1a2c44"]),
    ("negative", ["#9c5209", "#efab68"]),
    ("negative-tint", ["#fcf0e0", "#362818"]),
    ("error", ["#b3261e", "#ff9188"]),
    ("error-tint", ["#fcebe9", "#3d1f1f"]),
    ("highlight", ["#fff3bf", "#453c14"]),
];
const DARK_SCHEME_QUERY: &str = "@media screen and (prefers-color-scheme: dark)";
const FILE_MARGIN: f64 = 28.0;

/// Renders `PALETTE` as CSS custom properties.
pub fn render_palette() -> Html {
    let [light, dark] =
        [0, 1].map(|scheme| PALETTE.map(|(name, values)| format!("--{name}:{};", values[scheme])).concat());
    // XSS-SAFETY: the CSS is built from constants.
    Html::from_already_escaped(format!(":root{{{light}}}{DARK_SCHEME_QUERY}{{:root{{{dark}}}}}"))
}

/// Returns `STYLESHEET` with literal colours, because presentation programs do not support custom properties.
fn resolve_stylesheet_colours() -> String {
    let [light, dark] = [0, 1].map(|scheme| {
        PALETTE.iter().fold(STYLESHEET.to_owned(), |stylesheet, (name, values)| {
            stylesheet.replace(&format!("var(--{name})"), values[scheme])
        })
    });
    format!("{light}{DARK_SCHEME_QUERY}{{{dark}}}")
}

impl Drawing {
    /// An `svg` element for a page, with a 3-pixel margin so that strokes on the edges are not clipped.
    pub fn to_inline_svg(&self, class: &str, description: &str) -> impl ToHtml {
        let (width, height) = (round_coordinate(self.width + 6.0), round_coordinate(self.height + 6.0));
        html_lazy! {
            svg class=(class) width=(width) height=(height) viewBox={ "-3 -3 " (width) " " (height) }
                role="group" aria-label=(description) { (self) }
        }
    }

    /// A standalone SVG file, with `title` above the drawing, `footnotes` below it, and an opaque background.
    pub fn into_svg_file(self, title: &str, footnotes: &[String]) -> String {
        let text_width = self.width.clamp(MIN_PICTURE_TEXT_WIDTH, DESKTOP_WIDTH);
        let heading = TextStyle::TITLE.with_wrapping(text_width, 2).draw_text(title);
        let footnotes = footnotes
            .iter()
            .map(|note| TextStyle::NOTE.with_wrapping(text_width, 3).draw_spans(note.split(' ')));
        let content = Self::stack_vertically([heading, self, Self::stack_vertically(footnotes, 3.0)], 22.0);
        let picture = content.with_box("background", (FILE_MARGIN, FILE_MARGIN - 4.0));
        let (width, height) = (round_coordinate(picture.width), round_coordinate(picture.height));
        let document = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
                viewBox={ "0 0 " (width) " " (height) } role="img" {
                title { (sanitize_text(title)) }
                style { (resolve_stylesheet_colours()) }
                (picture)
            }
        };
        document.into_string() + "\n"
    }
}
