//! Prolog's quoting and layout, and the mapping between column names and predicate names.

use crate::{Error, Result};

/// The predicate that lists the examples.
pub(crate) const EXAMPLE_PREDICATE: &str = "example";

/// Names that a table must not define: ISO built-ins with one or two arguments, operators, SWI-Prolog's
/// hooks, and what exported rules or everyday queries call.
const RESERVED_NAMES: &str = "abolish acyclic_term as assert asserta assertz at_end_of_stream atom atom_chars \
    atom_codes atom_length atomic call callable char_code char_conversion clause close compound consult \
    copy_term current_char_conversion current_input current_output current_predicate current_prolog_flag \
    discontiguous div divmod dynamic example expand_answer file_search_path float flush_output forall format \
    get_byte get_char get_code goal_expansion ground halt initialization integer is keysort length \
    library_directory maplist member memberchk message_property message_queue_create message_queue_destroy \
    message_queue_property meta_predicate mod module_transparent msort multifile mutex_create mutex_destroy \
    mutex_lock mutex_property mutex_trylock mutex_unlock nl nonvar not number number_chars number_codes once \
    peek_byte peek_char peek_code phrase portray predicate_property print prolog_file_type prolog_list_goal \
    prolog_load_file public put_byte put_char put_code rdiv read read_term rem resource retract retractall \
    set_input set_output set_prolog_flag set_stream_position sort stream_property subsumes_term table tdiv \
    term_expansion term_variables thread_detach thread_get_message thread_initialization thread_local \
    thread_peek_message thread_property thread_self thread_send_message thread_signal throw tnot \
    unify_with_occurs_check var volatile with_mutex write write_canonical write_term writeln writeq xor";

/// Whether the predicate for `name` needs a trailing underscore. A reserved name followed by underscores
/// needs one too, which keeps the mapping injective.
pub(crate) fn is_reserved(name: &str) -> bool {
    let stem = name.trim_end_matches('_');
    !stem.contains(char::is_alphanumeric)
        || stem.starts_with('$')
        || RESERVED_NAMES.split(' ').any(|word| word == stem)
}

/// The column name for `predicate`.
pub(crate) fn get_column_name(predicate: &str) -> &str {
    predicate.strip_suffix('_').filter(|name| is_reserved(name)).unwrap_or(predicate)
}

/// Whether Prolog and TPTP take the text without quotes.
pub(crate) fn is_bare_atom(text: &str) -> bool {
    text.starts_with(|character: char| character.is_ascii_lowercase())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(crate) fn format_atom(text: &str) -> String {
    if is_bare_atom(text) {
        return text.to_owned();
    }
    let escape_character = |character: char| match character {
        '\'' | '\\' => format!("\\{character}"),
        _ if character.is_control() => format!("\\x{:x}\\", u32::from(character)),
        _ => character.to_string(),
    };
    format!("'{}'", text.chars().map(escape_character).collect::<String>())
}

/// `input` after its leading whitespace and comments. A block comment that is never closed is not skipped.
pub(crate) fn skip_layout(mut input: &str) -> &str {
    loop {
        input = input.trim_start();
        input = match input.as_bytes() {
            [b'%', ..] => input.find(['\n', '\r']).map_or("", |end| &input[end..]),
            [b'/', b'*', ..] if let Some((_, remainder)) = input[2..].split_once("*/") => remainder,
            _ => return input,
        };
    }
}

/// Parses the quoted text at the start of `input`, and returns it with the remaining input.
pub(crate) fn parse_quoted_text(input: &str) -> Result<(String, &str)> {
    let (mut text, mut characters) = (String::new(), input.chars());
    let quote = characters.next().unwrap_or_default();
    loop {
        let unescaped = match characters.next() {
            Some(character) if character == quote && characters.as_str().starts_with(quote) => {
                characters.next()
            }
            Some(character) if character == quote => return Ok((text, characters.as_str())),
            Some('\\') => parse_escape_sequence(&mut characters),
            character => character,
        };
        text.push(
            unescaped
                .ok_or_else(|| Error::input("a quoted text is never closed, or has an unknown escape"))?,
        );
    }
}

/// The error for `input`, which should start with `expected`.
pub(crate) fn create_syntax_error(input: &str, expected: &str) -> Error {
    match input.chars().take_while(|&character| character != '\n').take(30).collect::<String>() {
        found if found.is_empty() => Error::input(format!("the file ends, but expected {expected}")),
        found => Error::input(format!("found {found:?}, but expected {expected}")),
    }
}

/// Parses the `characters` that follow a backslash. Returns `None` for an unknown escape sequence.
fn parse_escape_sequence(characters: &mut std::str::Chars) -> Option<char> {
    let escape_character = characters.next()?;
    let text = characters.as_str();
    let (hex_digits, remainder) = match escape_character {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        '\\' | '\'' | '"' | '`' => return Some(escape_character),
        'x' => text.split_once('\\')?,
        'u' => text.split_at_checked(4)?,
        'U' => text.split_at_checked(8)?,
        _ => return None,
    };
    *characters = remainder.chars();
    char::from_u32(u32::from_str_radix(hex_digits, 16).ok()?)
}
