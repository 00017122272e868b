//! The prefixes, suffixes and words of one text column.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::Proposal;
use super::residuals::{ResidualSum, Residuals};
use super::sample::Sample;
use crate::logic::{Attribute, Expression, Scale, TextOperator, fold_text};
use crate::table::{Column, Examples, Levels, MISSING_CODE};

/// With fewer distinct values, a set of them is as short as a pattern.
const MIN_DISTINCT_TEXTS: usize = 6;
/// A pattern must match this many distinct values, or it is a coincidence of their spelling.
const MIN_MATCHED_TEXTS: usize = 3;
/// With more distinct values, a word without digits or punctuation may be a code too.
const MAX_CATEGORY_COUNT: usize = 64;
/// The most characters of an affix that ends inside a token.
const MAX_PARTIAL_AFFIX_LENGTH: usize = 5;
/// The most tokens of an affix.
const MAX_AFFIX_TOKENS: usize = 3;
/// The most words that are read from one text.
const MAX_WORD_COUNT: usize = 256;
/// The most patterns proposed for one column, each for the rows that the earlier ones do not match.
const MAX_PATTERN_COUNT: usize = 4;

/// A source of text: a column of the table, or one of the examples' free-text columns.
#[derive(Debug, Clone, Copy)]
pub(super) enum TextSource {
    Feature(usize),
    FreeText(usize),
}

impl TextSource {
    pub fn get_name(self, examples: &Examples) -> &str {
        match self {
            Self::Feature(column) => &examples.schema().columns[column].name,
            Self::FreeText(index) => examples.get_free_text_name(index),
        }
    }
}

/// A distinct text, and the sum of its rows' residuals.
pub(super) struct TextEntry<'a> {
    pub text: Cow<'a, str>,
    pub folded: String,
    pub sum: ResidualSum,
}

/// What is known of one pattern.
pub(super) struct PatternStats<'a> {
    /// As the first text that has it spells it.
    pub spelling: &'a str,
    sum: ResidualSum,
    pub text_count: usize,
    /// Whether it is whole tokens, as `KX` in `KX-12` or `.rs` in `main.rs`.
    is_whole: bool,
    last_entry: usize,
}

pub(super) fn has_patterns(attribute: &Attribute, column: &Column) -> bool {
    attribute.scale == Scale::Text && column.distinct_count() >= MIN_DISTINCT_TEXTS
}

/// The distinct texts of `source` in the sample.
pub(super) fn list_text_entries<'a>(sample: &Sample<'a>, source: TextSource) -> Vec<TextEntry<'a>> {
    let build_entry = |text: Cow<'a, str>, sum| TextEntry { folded: fold_text(&text), text, sum };
    match source {
        TextSource::Feature(column) => {
            let Levels::Texts(texts) = &sample.get_column(column).levels else { return Vec::new() };
            let groups = sample.group_by_code(column, &sample.residuals.values).into_iter();
            let known = groups.filter(|&(code, _)| code != MISSING_CODE);
            known.map(|(code, sum)| build_entry(texts.get(code as usize - 1).trim().into(), sum)).collect()
        }
        TextSource::FreeText(index) => {
            let rows = sample.residuals.rows.iter().zip(&sample.residuals.values);
            rows.map(|(&row, &sum)| build_entry(sample.examples.get_free_text(index, row), sum)).collect()
        }
    }
}

/// The best patterns of `source`, by sequential covering.
pub(super) fn propose_patterns(sample: &Sample, source: TextSource, max_count: usize) -> Vec<Proposal> {
    let (residuals, mut entries) = (sample.residuals, list_text_entries(sample, source));
    let name = source.get_name(sample.examples);
    let operands = if let TextSource::Feature(column) = source { vec![column] } else { Vec::new() };
    let mut proposals = Vec::new();
    while proposals.len() < max_count.min(MAX_PATTERN_COUNT) {
        let Some((operator, pattern)) = find_best_pattern(residuals, &entries, source) else { break };
        let folded = fold_text(&pattern);
        let part = entries
            .extract_if(.., |entry| operator.matches(&entry.folded, &folded))
            .map(|entry| entry.sum)
            .sum();
        let expression = Expression::Text { column: name.to_owned(), operator, pattern };
        proposals.push(Proposal::new(expression, part, 0.0, operands.clone()));
    }
    proposals
}

/// The pattern that best splits the residuals of `entries` from each other.
fn find_best_pattern(
    residuals: &Residuals,
    entries: &[TextEntry],
    source: TextSource,
) -> Option<(TextOperator, String)> {
    let total: ResidualSum = entries.iter().map(|entry| entry.sum).sum();
    let rank_pattern = |operator: TextOperator, stats: &PatternStats| {
        let excess = stats.sum.sum - stats.sum.weight * total.sum / total.weight;
        let score = excess * excess
            / (stats.sum.weight * (total.weight - stats.sum.weight)).max(1e-9 * residuals.total.weight);
        // Of patterns that match the same rows, an affix of whole tokens reads best.
        (
            score as f32,
            stats.is_whole,
            operator != TextOperator::Contains,
            std::cmp::Reverse(stats.spelling.len()),
        )
    };
    let patterns = count_patterns(entries, source);
    let frequent = patterns.iter().filter(|(_, stats)| stats.text_count >= MIN_MATCHED_TEXTS);
    let ranked =
        frequent.map(|(&(operator, _), stats)| (rank_pattern(operator, stats), operator, stats.spelling));
    let (_, operator, spelling) = ranked
        .filter(|(rank, ..)| rank.0 > 0.0)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })?;
    Some((operator, spelling.to_owned()))
}

/// Every pattern in `entries`, by operator and folded text, in order of first occurrence.
pub(super) fn count_patterns<'e>(
    entries: &'e [TextEntry],
    source: TextSource,
) -> IndexMap<(TextOperator, &'e str), PatternStats<'e>, foldhash::fast::RandomState> {
    let mut patterns = IndexMap::default();
    for (index, entry) in entries.iter().enumerate() {
        for_each_pattern(&entry.folded, entries.len() > MAX_CATEGORY_COUNT, |operator, range, is_whole| {
            let pattern = &entry.folded[range.clone()];
            // The digits of an identifier follow the order of the rows, which does not generalise.
            if matches!(source, TextSource::FreeText(_)) && pattern.bytes().any(|byte| byte.is_ascii_digit())
            {
                return;
            }
            let stats = patterns.entry((operator, pattern)).or_insert_with(|| {
                let spelling = if operator != TextOperator::Contains && entry.text.is_ascii() {
                    &entry.text[range]
                } else {
                    pattern
                };
                PatternStats {
                    spelling,
                    sum: ResidualSum::default(),
                    text_count: 0,
                    is_whole,
                    last_entry: usize::MAX,
                }
            });
            if std::mem::replace(&mut stats.last_entry, index) != index {
                stats.sum += entry.sum;
                stats.text_count += 1;
            }
        });
    }
    patterns
}

/// Calls `visit` with the operator and byte range of each pattern in `text`, and whether it is whole tokens.
/// A token is a run of letters or of digits. In a code, an affix can also end inside one.
fn for_each_pattern(
    text: &str,
    may_be_code: bool,
    mut visit: impl FnMut(TextOperator, std::ops::Range<usize>, bool),
) {
    let mut tokens: Vec<std::ops::Range<usize>> = Vec::new();
    let mut previous_class = 0;
    for (offset, character) in text.char_indices() {
        let class = if character.is_numeric() { 1 } else { 2 * u8::from(character.is_alphabetic()) };
        match tokens.last_mut() {
            _ if class == 0 => {}
            Some(token) if class == previous_class => token.end = offset + character.len_utf8(),
            _ => tokens.push(offset..offset + character.len_utf8()),
        }
        previous_class = class;
        if tokens.len() > MAX_WORD_COUNT {
            break;
        }
    }
    for token in tokens.iter().take(MAX_AFFIX_TOKENS) {
        visit(TextOperator::StartsWith, 0..token.end, true);
    }
    for token in tokens.iter().rev().take(MAX_AFFIX_TOKENS).filter(|_| tokens.len() <= MAX_WORD_COUNT) {
        // A suffix includes the punctuation before it, as an extension or a domain does.
        let has_punctuation = token.start > 0 && text.as_bytes()[token.start - 1].is_ascii_punctuation();
        visit(TextOperator::EndsWith, token.start - usize::from(has_punctuation)..text.len(), true);
    }
    for token in tokens.iter().filter(|token| tokens.len() > 1 && token.len() > 1) {
        visit(TextOperator::Contains, token.clone(), true);
    }
    if !text.contains(' ') && (may_be_code || text.bytes().any(|byte| byte.is_ascii_digit())) {
        for (offset, _) in text.char_indices().skip(1).take(MAX_PARTIAL_AFFIX_LENGTH) {
            visit(TextOperator::StartsWith, 0..offset, false);
        }
        for (offset, _) in text.char_indices().rev().take(MAX_PARTIAL_AFFIX_LENGTH) {
            visit(TextOperator::EndsWith, offset..text.len(), false);
        }
    }
}
