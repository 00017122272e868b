//! Keywords that classify a label, or the name of the label column, as a failure or a pass.

use crate::table::{negate_boolean_word, split_column_name};

/// `(failure keyword, pass keyword)` antonyms.
const KEYWORD_PAIRS: [(&str, &str); 7] = [
    ("fail", "pass"),
    ("fails", "passes"),
    ("failed", "passed"),
    ("failure", "success"),
    ("bad", "good"),
    ("error", "ok"),
    ("broken", "works"),
];
const UNPAIRED_FAILURE_KEYWORDS: &str =
    "failing breaks broke errors crash crashes crashed hang hangs hung timeout bug buggy";
const UNPAIRED_PASS_KEYWORDS: &str =
    "passing okay worked working succeeds succeeded successful compiles compiled builds built";

/// Text with one of these, such as `error_free`, is not classified.
const NEGATION_KEYWORDS: [&str; 6] = ["no", "not", "non", "never", "without", "free"];

/// `Some(true)` if `text` denotes a failure, `Some(false)` if it denotes a pass, and `None` if it is ambiguous.
pub(super) fn classify_as_failure(text: &str) -> Option<bool> {
    let words = split_column_name(text);
    let has_keyword = |keyword: &str| words.iter().any(|word| word == keyword);
    let is_failure =
        KEYWORD_PAIRS.iter().map(|pair| pair.0).chain(UNPAIRED_FAILURE_KEYWORDS.split(' ')).any(has_keyword);
    let is_pass =
        KEYWORD_PAIRS.iter().map(|pair| pair.1).chain(UNPAIRED_PASS_KEYWORDS.split(' ')).any(has_keyword);
    (is_failure != is_pass && !NEGATION_KEYWORDS.into_iter().any(has_keyword)).then_some(is_failure)
}

/// The label for the opposite outcome, in upper case if `label` is.
pub(super) fn find_antonym(label: &str) -> Option<String> {
    let mut pairs = KEYWORD_PAIRS
        .into_iter()
        .chain([("1", "0")])
        .flat_map(|(failure, pass)| [(failure, pass), (pass, failure)]);
    let is_uppercase = label.ends_with(char::is_uppercase);
    (pairs.find(|(keyword, _)| eq_ignore_case(keyword, label)))
        .map(|(_, antonym)| if is_uppercase { antonym.to_uppercase() } else { antonym.to_owned() })
        .or_else(|| negate_boolean_word(label))
}

/// Whether two names or labels are equal, ignoring case and surrounding whitespace.
pub(in crate::ask) fn eq_ignore_case(left: &str, right: &str) -> bool {
    left.trim().to_lowercase() == right.trim().to_lowercase()
}
