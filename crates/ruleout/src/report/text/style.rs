//! The colours and option syntax of a text report.

use std::fmt::Display;

use anstyle::AnsiColor;

use super::format_integer;
use crate::{Flag, Message, OptionSyntax};

/// Whether a text report uses colour, and the syntax in which it spells options.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Style {
    /// No escape codes.
    #[default]
    Plain,
    /// ANSI colours.
    Colour,
    /// No escape codes, and options spelt as Python keywords.
    Python,
    /// No escape codes, and options described in words, for report pages and pictures.
    Page,
}

impl Style {
    /// The syntax in which this style spells options and commands to run.
    pub fn option_syntax(self) -> OptionSyntax {
        match self {
            Self::Plain | Self::Colour | Self::Page => OptionSyntax::CommandLine,
            Self::Python => OptionSyntax::Python,
        }
    }

    /// Renders a [`Flag`] or a [`Message`] in this style's option syntax.
    pub fn render(self, message: impl Into<Message>) -> String {
        match self {
            Self::Page => message.into().render_as_prose(),
            _ => message.into().render(self.option_syntax()),
        }
    }

    /// The option that gives the complete result as JSON.
    pub(crate) fn render_json_option(self) -> String {
        self.render(Flag::new("json"))
    }

    /// The last line of a list from which `omitted_count` items were omitted, or `None` if it is 0.
    pub(super) fn format_omission_note(self, omitted_count: usize) -> Option<String> {
        (omitted_count > 0).then(|| {
            format!(
                "  and {} more; {} lists them all",
                format_integer(omitted_count),
                self.render_json_option()
            )
        })
    }

    fn paint(self, ansi_style: anstyle::Style, text: impl Display) -> String {
        match self {
            Self::Plain | Self::Python | Self::Page => text.to_string(),
            Self::Colour => format!("{ansi_style}{text}{ansi_style:#}"),
        }
    }

    /// Formats `text` in bold, for the main result.
    pub fn paint_bold(self, text: impl Display) -> String {
        self.paint(anstyle::Style::new().bold(), text)
    }

    /// Formats `text` dimmed, for a detail.
    pub fn paint_dimmed(self, text: impl Display) -> String {
        self.paint(anstyle::Style::new().dimmed(), text)
    }

    /// Formats `text` in green.
    pub fn paint_success(self, text: impl Display) -> String {
        self.paint(AnsiColor::Green.on_default(), text)
    }

    /// Formats `text` in yellow.
    pub fn paint_warning(self, text: impl Display) -> String {
        self.paint(AnsiColor::Yellow.on_default(), text)
    }

    /// Formats `text` in bold red.
    pub fn paint_error(self, text: impl Display) -> String {
        self.paint(AnsiColor::Red.on_default().bold(), text)
    }
}
