//! First-order sentences as LaTeX mathematics, which compiles in any engine without a package.

use unicode_normalization::UnicodeNormalization;

use crate::logic::{FirstOrderNotation, Value};

pub(super) const NOTATION: FirstOrderNotation = FirstOrderNotation {
    format_symbol,
    format_name: |name| format!("\\textit{{{}}}", escape_text(name)),
    format_value,
};

/// Starts a conditional that is true in XeLaTeX and LuaLaTeX.
const IF_UNICODE_ENGINE: &str = "\\ifdefined\\Umathcode ";

/// Each of `sentences` as a paragraph of mathematics.
pub(super) fn format_paragraphs(sentences: &[String]) -> String {
    let text = Vec::from_iter(sentences.iter().map(|sentence| format!("\\( {sentence} \\)"))).join("\n\n");
    if !text.contains(IF_UNICODE_ENGINE) {
        return text;
    }
    format!(
        "% Some characters need XeLaTeX or LuaLaTeX, with the fontspec package and a font that has them.\n\
         % pdfLaTeX prints their code points.\n{text}"
    )
}

fn format_symbol(unicode: &'static str) -> &'static str {
    match unicode {
        "∀x " => "\\forall x\\; ",
        " ⇔ " => " \\Leftrightarrow ",
        " ∨ " => " \\lor ",
        " ∧ " => " \\land ",
        "¬" => "\\neg ",
        " ≠ " => " \\neq ",
        " ≤ " => " \\leq ",
        " ≥ " => " \\geq ",
        " ∈ " => " \\in ",
        " ∉ " => " \\notin ",
        "{" => "\\{",
        "}" => "\\}",
        "true" => "\\top",
        "false" => "\\bot",
        " is " => " \\textrm{ is }",
        " is missing" => " \\textrm{ is missing}",
        " is known" => " \\textrm{ is known}",
        " contains " => " \\textrm{ contains }",
        " starts with " => " \\textrm{ starts with }",
        " ends with " => " \\textrm{ ends with }",
        " does not contain " => " \\textrm{ does not contain }",
        " does not start with " => " \\textrm{ does not start with }",
        " does not end with " => " \\textrm{ does not end with }",
        " * " => " \\cdot ",
        " " => "\\,",
        unchanged => unchanged,
    }
}

fn format_value(value: &Value) -> String {
    let text = value.text();
    match (value, text.split_once('e')) {
        (Value::Number(_), Some((mantissa, exponent))) => format!("{mantissa} \\times 10^{{{exponent}}}"),
        (Value::Number(_), None) => text.into(),
        (Value::Text(_), _) => format!("\\textrm{{{}}}", escape_text(&text)),
    }
}

fn escape_text(text: &str) -> String {
    let escape_character = |character: char| match character {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{character}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        _ if character.is_control() || character.is_whitespace() => " ".to_owned(),
        _ if character.is_ascii() => character.to_string(),
        _ => format_latin_letter(character).unwrap_or_else(|| {
            format!("{{{IF_UNICODE_ENGINE}{character}\\else[U+{:04X}]\\fi}}", u32::from(character))
        }),
    };
    text.nfc().map(escape_character).collect()
}

/// The command for a letter that LaTeX's default font encoding has, or composes with one accent.
fn format_latin_letter(letter: char) -> Option<String> {
    const ACCENTS: &str = "\u{300}`\u{301}'\u{302}^\u{303}~\u{304}=\u{306}u\u{307}.\u{308}\"\u{30a}r\u{30b}H\u{30c}v\u{323}d\u{327}c";
    if "ßæÆœŒøØłŁı".contains(letter) {
        return Some(letter.into());
    }
    let [base, accent] = Vec::from_iter(std::iter::once(letter).nfd())[..] else { return None };
    let command = ACCENTS
        .split_once(accent)
        .filter(|_| base.is_ascii_alphabetic() && !accent.is_ascii())?
        .1
        .chars()
        .next()?;
    Some(format!("\\{command}{{{base}}}"))
}
