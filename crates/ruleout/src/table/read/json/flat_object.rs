//! A fast path for the usual line of JSON Lines: a flat object with no escapes. All else is left to `serde_json`.

/// Calls `add_entry` with each key and raw value of `line`, until it finds anything nested, escaped or invalid.
///
/// Returns `None` in that case.
#[inline(always)]
pub(super) fn scan_flat_object(line: &str, mut add_entry: impl FnMut(&str, &str)) -> Option<()> {
    let bytes = line.as_bytes();
    let skip_space = |offset: usize| offset + usize::from(bytes.get(offset) == Some(&b' '));
    let expect_byte =
        |offset: usize, byte: u8| (bytes.get(offset) == Some(&byte)).then(|| skip_space(offset + 1));
    let mut offset = expect_byte(0, b'{')?;
    loop {
        let key_end = find_string_end(bytes, offset)?;
        let value_start = expect_byte(key_end, b':')?;
        let value_end = match bytes[value_start..] {
            [b'"', ..] => find_string_end(bytes, value_start)?,
            [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => value_start + 4,
            [b'f', b'a', b'l', b's', b'e', ..] => value_start + 5,
            _ => find_number_end(bytes, value_start)?,
        };
        add_entry(&line[offset + 1..key_end - 1], &line[value_start..value_end]);
        if bytes[value_end..] == *b"}" {
            return Some(());
        }
        offset = expect_byte(value_end, b',')?;
    }
}

/// The offset after the string at `start`, if it has no escape or control character.
#[inline(always)]
fn find_string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let [b'"', content @ ..] = &bytes[start..] else { return None };
    let length = content.iter().position(|&byte| byte == b'"' || byte == b'\\' || byte < b' ')?;
    (content[length] == b'"').then_some(start + length + 2)
}

/// The offset after the number at `start`, in the grammar of RFC 8259.
#[inline(always)]
fn find_number_end(bytes: &[u8], start: usize) -> Option<usize> {
    let skip_any = |offset: usize, options: &[u8]| {
        offset + usize::from(bytes.get(offset).is_some_and(|byte| options.contains(byte)))
    };
    let skip_digits = |offset: usize| {
        let digit_count = bytes[offset..].iter().position(|byte| !byte.is_ascii_digit())?;
        (digit_count > 0).then_some(offset + digit_count)
    };
    let integer_start = skip_any(start, b"-");
    let mut end =
        if bytes.get(integer_start) == Some(&b'0') { integer_start + 1 } else { skip_digits(integer_start)? };
    if bytes.get(end) == Some(&b'.') {
        end = skip_digits(end + 1)?;
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        end = skip_digits(skip_any(end + 1, b"+-"))?;
    }
    Some(end)
}
