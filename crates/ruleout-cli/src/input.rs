//! The flags that say how to read a table.

use std::path::{Path, PathBuf};

use ruleout::Result;
use ruleout::table::{Examples, Knowledge, RawTable, ReadOptions, TableOptions};

use crate::output::warn_all;

/// How to turn a file into cells.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading the file")]
pub struct FileArgs {
    /// The kind of file [default: by its name and its first bytes]
    #[arg(long, value_name = "KIND", hide_short_help = true)]
    #[arg(value_parser = ["csv", "json", "jsonl", "arff", "xlsx", "parquet", "arrow", "logic", "pl"])]
    input_format: Option<String>,
    /// The text encoding, such as windows-1252 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    encoding: Option<String>,
    /// The character between cells, or tab or space
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter, hide_short_help = true)]
    delimiter: Option<char>,
    /// Skip this many lines above the table
    #[arg(long, value_name = "N", hide_short_help = true)]
    skip: Option<usize>,
    /// The first row holds the column names
    #[arg(long, conflicts_with = "no_header", hide_short_help = true)]
    header: bool,
    /// The first row is data; the columns are called column1, column2, ...
    #[arg(long, hide_short_help = true)]
    no_header: bool,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The cells of the sheet that hold the table, such as A2:E16
    #[arg(long, value_name = "CELLS", hide_short_help = true)]
    range: Option<String>,
    /// The decimal mark: . or ,
    #[arg(long, value_name = "MARK", hide_short_help = true)]
    decimal: Option<char>,
    /// 01/02/2024 is in February
    #[arg(long, conflicts_with = "month_first", hide_short_help = true)]
    day_first: bool,
    /// 01/02/2024 is in January
    #[arg(long, hide_short_help = true)]
    month_first: bool,
    /// A word that means a missing value, such as unknown or -999; may be given again
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    blank: Vec<String>,
    /// The maximum number of distinct values, summed over the columns [default: 30000000]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_values: Option<usize>,
}

fn parse_delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        "space" => Ok(' '),
        _ => text.parse().map_err(|_| "expected one character, or tab or space"),
    }
}

impl FileArgs {
    pub fn to_read_options(&self) -> ReadOptions {
        ReadOptions {
            format: self.input_format.clone(),
            encoding: self.encoding.clone(),
            delimiter: self.delimiter,
            skip: self.skip,
            header: (self.header || self.no_header).then_some(self.header),
            sheet: self.sheet.clone(),
            range: self.range.clone(),
            decimal: self.decimal,
            day_first: (self.day_first || self.month_first).then_some(self.day_first),
            blank: self.blank.clone(),
            max_values: self.max_values,
        }
    }

    pub fn read(&self, path: &Path) -> Result<RawTable> {
        let table = RawTable::read(path, &self.to_read_options())?;
        warn_all(table.warnings());
        Ok(table)
    }
}

/// How to turn a file into examples.
#[derive(clap::Args)]
#[command(next_help_heading = "Columns")]
pub struct TableArgs {
    /// The column to explain [default: one named class, label or target, else the last]
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    /// Its yes value [default: the one that means yes, else the rarer]
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    positive: Option<String>,
    /// Instead of a label column: yes where this holds, as in 'predicted != actual'. Its columns are left out
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, conflicts_with_all = ["label", "positive"])]
    label_formula: Option<String>,
    /// Each row counts as the number of rows in this column
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// Leave these columns out
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Keep these columns although they look like row identifiers
    #[arg(long = "use", value_name = "COL,...", value_delimiter = ',')]
    keep: Vec<String>,
    /// Treat the values of these columns as names
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    nominal: Vec<String>,
    /// Treat the values of these columns as numbers
    #[arg(long, value_name = "COL,...", value_delimiter = ',', hide_short_help = true)]
    numeric: Vec<String>,
    /// Treat the values of these columns as versions
    #[arg(long, value_name = "COL,...", value_delimiter = ',', hide_short_help = true)]
    versions: Vec<String>,
    /// Background knowledge: values, orders, kinds, defined terms (TOML)
    #[arg(long, value_name = "FILE")]
    pub knowledge: Option<PathBuf>,
    #[command(flatten)]
    pub file: FileArgs,
}

impl TableArgs {
    pub fn to_table_options(&self) -> Result<TableOptions> {
        Ok(TableOptions {
            label: self.label.clone(),
            positive: self.positive.clone(),
            label_formula: self.label_formula.clone(),
            weight: self.weight.clone(),
            ignore: self.ignore.clone(),
            keep: self.keep.clone(),
            nominal: self.nominal.clone(),
            numeric: self.numeric.clone(),
            versions: self.versions.clone(),
            knowledge: self.knowledge.as_deref().map(Knowledge::read).transpose()?.unwrap_or_default(),
        })
    }

    pub fn read_examples(&self, path: &Path) -> Result<Examples> {
        let options = self.to_table_options()?;
        let examples = self.file.read(path)?.examples(&options)?;
        warn_all(&examples.warnings());
        Ok(examples)
    }
}
