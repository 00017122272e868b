//! What differs between pandas and Polars.

/// The source fragments for one data frame library.
pub(in crate::export) struct Library {
    pub(super) imports: &'static str,
    /// Functions from a column of any suitable type to its typed values. They raise on a cell that they cannot parse.
    pub(super) clear_missing_tokens: &'static str,
    pub(super) read_number: &'static str,
    pub(super) read_text: &'static str,
    pub(super) read_date: &'static str,
    /// Also reads a time of day, as the duration since midnight.
    pub(super) read_duration: &'static str,
    /// The returned series, given the variable `prediction`.
    pub(super) result: &'static str,
    pub(super) is_missing: &'static str,
    pub(super) is_known: &'static str,
    pub(super) is_in: &'static str,
    /// Each method's name, and its arguments after the pattern.
    pub(super) starts_with: (&'static str, &'static str),
    pub(super) ends_with: (&'static str, &'static str),
    pub(super) contains: (&'static str, &'static str),
    pub(super) to_lowercase: &'static str,
    pub(super) to_length: &'static str,
    pub(super) to_integer: &'static str,
    /// What follows the name of a calendar part.
    pub(super) accessor_suffix: &'static str,
    fill_missing_suffix: &'static str,
    /// A column in which every row has this value.
    pub(super) broadcast: fn(&str) -> String,
    pub(super) format_weekday: fn(&str) -> String,
    /// A timestamp literal, from its ISO text and its nanoseconds since 1970.
    pub(super) format_date: fn(&str, i128) -> String,
    /// The outcome of the first (mask, outcome) pair whose mask is true, else the default.
    pub(super) format_cases: fn(&[(String, String)], &str) -> String,
}

impl Library {
    pub(super) fn fill_missing(&self, mask: &str) -> String {
        format!("{mask}{}", self.fill_missing_suffix)
    }
}

pub(in crate::export) const PANDAS: Library = Library {
    imports: "import pandas as pd",
    clear_missing_tokens: r#"def clear_missing_tokens(column):
    text = column.astype("str").str.strip()
    return text.where(text.str.contains("[0-9]"))
"#,
    read_number: r#"def read_number(column):
    if column.dtype.kind == "f" and column.dtype.itemsize == 4:
        # As text, the 4-byte float 0.1 stays 0.1.
        column = column.astype("float32").astype("str")
    if column.dtype.kind not in "biuf":
        column = clear_missing_tokens(column)
    return column.astype("float64")
"#,
    read_text: r#"def read_text(column):
    text = column.astype("string[python]").str.strip().str.normalize("NFC")
    return text.astype(object).where(text.notna(), None)
"#,
    read_date: r#"def read_date(column):
    if column.dtype.kind != "M":
        column = clear_missing_tokens(column)
    return pd.Series(pd.DatetimeIndex(pd.to_datetime(column, format="ISO8601", utc=True)), column.index)
"#,
    read_duration: r#"def read_duration(column):
    if column.dtype.kind != "m":
        column = clear_missing_tokens(column).str.replace(r"^(-?\d+:\d\d)$", r"\1:00", regex=True)
    return pd.Series(pd.TimedeltaIndex(pd.to_timedelta(column)), column.index)
"#,
    result: "prediction.rename(None)",
    is_missing: "isna",
    is_known: "notna",
    is_in: "isin",
    starts_with: ("startswith", ", na=False"),
    ends_with: ("endswith", ", na=False"),
    contains: ("contains", ", regex=False, na=False"),
    to_lowercase: ".str.lower()",
    to_length: ".str.len()",
    to_integer: ".astype(\"int64\")",
    accessor_suffix: "",
    fill_missing_suffix: "",
    broadcast: |value| format!("pd.Series({value}, frame.index)"),
    format_weekday: |date| format!("({date}.dt.dayofweek + 1)"),
    format_date: |text, _| format!("pd.Timestamp(\"{text}\", tz=\"UTC\")"),
    format_cases: |cases, default| {
        let lines: String =
            cases.iter().map(|(mask, outcome)| format!("        ({mask}, {outcome}),\n")).collect();
        let column = (PANDAS.broadcast)(default);
        if cases.is_empty() { column } else { format!("{column}.case_when([\n{lines}    ])") }
    },
};

pub(in crate::export) const POLARS: Library = Library {
    imports: "import polars as pl",
    clear_missing_tokens: r#"def clear_missing_tokens(column):
    text = column.cast(pl.String).str.strip_chars()
    return pl.select(pl.when(text.str.contains("[0-9]")).then(text)).to_series()
"#,
    read_number: r#"def read_number(column):
    # As text, the 4-byte float 0.1 stays 0.1.
    if column.dtype != pl.Float64 and not column.dtype.is_integer():
        column = clear_missing_tokens(column)
    return pl.lit(column.cast(pl.Float64).fill_nan(None))
"#,
    read_text: r#"def read_text(column):
    if column.dtype.is_float():
        column = column.fill_nan(None)
    return pl.lit(column.cast(pl.String).str.strip_chars().str.normalize("NFC"))
"#,
    read_date: r#"def read_date(column):
    if column.dtype != pl.Datetime:
        # Add any absent time, seconds and offset, so that one format reads all of ISO 8601.
        text = clear_missing_tokens(column).str.replace("T", " ").str.replace(r"^.{10}$", "$0 00:00")
        text = text.str.replace(r"^(.{16})([^:]|$)", "${1}:00${2}").str.replace(r"^.{19}[.0-9]*$", "${0}Z")
        unit = "ns" if text.str.contains(r"\.[0-9]{7}").any() else "us"
        column = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit=unit)
    return pl.lit(column.dt.convert_time_zone("UTC").dt.replace_time_zone(None))
"#,
    read_duration: r#"def read_duration(column):
    if column.dtype != pl.Duration:
        text = column.dt.to_string("%T%.f") if column.dtype == pl.Time else column
        text = clear_missing_tokens(text).str.replace(r"^-?\d+:\d\d$", "${0}:00")
        hours = text.str.replace(":.*", "").cast(pl.Int64).abs()
        rest = text.str.replace(r"^-?\d+", "00").str.to_time("%H:%M:%S%.f").cast(pl.Int64)
        sign = 1 - 2 * text.str.starts_with("-").cast(pl.Int64)
        column = (sign * (hours * 3_600_000_000_000 + rest)).cast(pl.Duration("ns"))
    return pl.lit(column)
"#,
    result: "frame.with_columns(prediction=prediction)[\"prediction\"]",
    is_missing: "is_null",
    is_known: "is_not_null",
    is_in: "is_in",
    starts_with: ("starts_with", ""),
    ends_with: ("ends_with", ""),
    contains: ("contains", ", literal=True"),
    to_lowercase: ".str.to_lowercase()",
    to_length: ".str.len_chars()",
    to_integer: ".cast(pl.Int64)",
    accessor_suffix: "()",
    fill_missing_suffix: ".fill_null(False)",
    broadcast: |value| format!("pl.lit({value})"),
    format_weekday: |date| format!("{date}.dt.weekday()"),
    format_date: |text, nanoseconds| match nanoseconds % 1000 {
        0 => format!("datetime.fromisoformat(\"{text}\")"),
        _ => format!("pl.lit({nanoseconds}).cast(pl.Datetime(\"ns\"))"),
    },
    format_cases: |cases, default| {
        let lines =
            cases.iter().map(|(mask, outcome)| format!("        pl.when({mask}).then(pl.lit({outcome})),\n"));
        format!("pl.coalesce(\n{}        pl.lit({default}),\n    )", lines.collect::<String>())
    },
};
