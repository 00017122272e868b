//! Keywords that type inference recognises in cells and column names.

const BOOLEAN_PAIRS: [(&str, &str); 8] = [
    ("yes", "no"),
    ("y", "n"),
    ("true", "false"),
    ("t", "f"),
    ("+", "-"),
    ("positive", "negative"),
    ("pos", "neg"),
    ("on", "off"),
];

/// [`str::trim`], with a fast path for a cell that starts and ends with a graphic ASCII character.
#[inline(always)]
pub(super) fn trim_cell(cell: &str) -> &str {
    let is_graphic = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
    if is_graphic(cell.as_bytes().first()) && is_graphic(cell.as_bytes().last()) { cell } else { cell.trim() }
}

/// Whether `cell` is a missing value in a column of any type.
#[inline]
pub(super) fn is_missing_cell(cell: &str) -> bool {
    matches!(trim_cell(cell).as_bytes(), [] | [b'?'])
}

/// Tokens that are missing values in a column of any type but text.
pub(crate) const ORDERED_MISSING_TOKENS: &[&str] = &["NA", "N/A", "NaN", "null", "#N/A", "<NA>", "NaT"];

/// Whether `cell` is a missing value in a column of any type but text.
#[inline]
pub(super) fn is_missing_ordered_cell(cell: &str) -> bool {
    !cell.starts_with(|first: char| first.is_ascii_digit())
        && (is_missing_cell(cell)
            || ORDERED_MISSING_TOKENS.iter().any(|token| token.eq_ignore_ascii_case(trim_cell(cell))))
}

/// The negation of a Boolean keyword in the same letter case, such as `Off` for `On`.
pub(crate) fn negate_boolean_word(word: &str) -> Option<String> {
    let mut pairs = BOOLEAN_PAIRS.iter().flat_map(|&(yes, no)| [(yes, no), (no, yes)]);
    let (_, negation) = pairs.find(|(keyword, _)| keyword.eq_ignore_ascii_case(word))?;
    Some(match (word.starts_with(char::is_uppercase), word.ends_with(char::is_uppercase)) {
        (true, true) => negation.to_uppercase(),
        (true, false) => negation[..1].to_uppercase() + &negation[1..],
        _ => negation.to_owned(),
    })
}

/// The words of a column name in lower case: `memberID` and `member_id` both give `member`, `id`.
pub(crate) fn split_column_name(name: &str) -> Vec<String> {
    let (mut spaced_name, mut follows_lowercase) = (String::new(), false);
    for character in name.chars() {
        spaced_name.extend((follows_lowercase && character.is_uppercase()).then_some(' '));
        spaced_name.push(if character.is_alphanumeric() || character == '#' { character } else { ' ' });
        follows_lowercase = character.is_lowercase();
    }
    spaced_name.split_whitespace().map(str::to_lowercase).collect()
}

/// Whether `name` is what pandas or Dask calls an unnamed index in Arrow and Parquet.
pub(super) fn is_frame_index(name: &str) -> bool {
    name.starts_with("__index_level_") || name == "__null_dask_index__"
}

/// Whether the column name suggests version numbers.
pub(super) fn is_version_name(name: &str) -> bool {
    const SUFFIXES: [&str; 3] = ["version", "ver", "firmware"];
    // A CI test matrix names the column after the tool alone.
    const TOOLS: [&str; 11] =
        ["python", "go", "golang", "ruby", "php", "perl", "node", "rust", "gcc", "clang", "kernel"];
    match &split_column_name(name)[..] {
        [word] if word == "release" || TOOLS.contains(&word.as_str()) => true,
        words => words.last().is_some_and(|word| SUFFIXES.contains(&word.as_str())),
    }
}

/// Whether the column name suggests codes, in which leading zeros and exact digits matter.
pub(super) fn is_code_name(name: &str) -> bool {
    const SUFFIXES: [&str; 4] = ["code", "zip", "plz", "phone"];
    const WORDS: [&str; 11] =
        ["id", "no", "nr", "number", "postal", "fips", "sku", "isbn", "pin", "account", "#"];
    split_column_name(name).last().is_some_and(|word| {
        WORDS.contains(&word.as_str()) || SUFFIXES.iter().any(|suffix| word.ends_with(suffix))
    })
}

/// Whether the column name suggests money, in which 3.10 beside 3.9 is a decimal and not a version.
pub(super) fn is_monetary_name(name: &str) -> bool {
    const KEYWORDS: [&str; 10] =
        ["price", "cost", "amount", "fee", "fare", "total", "tax", "usd", "eur", "gbp"];
    split_column_name(name).iter().any(|word| KEYWORDS.contains(&word.as_str()))
}
