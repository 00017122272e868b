//! The options for reading a table and turning it into examples.

use serde::Deserialize;

use super::Knowledge;

/// How to parse a file into cells. An unset option is detected from the file.
///
/// It deserialises from a map of keywords, any of which may be absent.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// The file format, as its usual extension: `csv`, `jsonl`, `arff`, `xlsx`, `parquet`, `logic` or `pl`.
    pub format: Option<String>,
    /// The text encoding of a file that has no byte-order mark, if not UTF-8.
    pub encoding: Option<String>,
    /// The field delimiter. A space matches any run of spaces.
    pub delimiter: Option<char>,
    /// The number of lines above the table.
    pub skip: Option<usize>,
    /// Whether the first row holds the column names.
    pub header: Option<bool>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The cells of the sheet that hold the table, such as `A2:E16`.
    pub range: Option<String>,
    /// The decimal mark: `.` or `,`.
    pub decimal: Option<char>,
    /// Whether 01/02/2024 is in February.
    pub day_first: Option<bool>,
    /// Additional tokens that are missing values.
    pub blank: Vec<String>,
    /// The maximum number of distinct values, summed over the columns.
    pub max_values: Option<usize>,
}

/// How to turn cells into examples.
///
/// All but `knowledge` deserialises from a map of keywords, any of which may be absent.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TableOptions {
    /// The name of the label column.
    pub label: Option<String>,
    /// The label's positive value.
    pub positive: Option<String>,
    /// A formula that holds in the positive rows, instead of a label column. The columns that it names are excluded.
    pub label_formula: Option<String>,
    /// The column with the number of rows that each row counts as.
    pub weight: Option<String>,
    /// Columns to exclude.
    pub ignore: Vec<String>,
    /// Columns to keep although they look like row identifiers.
    #[serde(alias = "use")]
    pub keep: Vec<String>,
    /// Columns to read as nominal (unordered text), whatever their values look like.
    pub nominal: Vec<String>,
    /// Columns of numbers, although they look like codes or versions.
    pub numeric: Vec<String>,
    /// Columns of versions, although they look like numbers.
    pub versions: Vec<String>,
    /// Background knowledge.
    #[serde(skip)]
    pub knowledge: Knowledge,
}
