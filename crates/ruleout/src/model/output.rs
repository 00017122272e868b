//! A table with its predictions as new columns, and the file that it is saved in.

use std::path::Path;

use super::Predictions;
use super::csv_output::{FormulaCells, write_table};
use crate::files::{check_replaceable, replace_file};
use crate::space::Answer;
use crate::table::{Codes, RawTable};
use crate::{Error, Result};

impl Predictions {
    /// `table`, which these predictions are for, with the prediction columns appended.
    pub(super) fn append_to(&self, table: &RawTable) -> RawTable {
        let mut table = table.with_empty_rows().into_owned();
        if let Some(outputs) = &self.scorecard_outputs {
            outputs.append_columns(&mut table);
            return table;
        }
        let rule_count = self.rules.as_ref().map_or(0, Vec::len);
        let rule_codes = Codes::new(rule_count, self.iter_rule_indices().map(|rule| rule as u32));
        if let Some(outputs) = &self.outputs {
            let classes = outputs.predictions.iter().map(|&class| &outputs.classes[class]);
            table.append_text_column("prediction", classes.collect(), rule_codes.clone());
        } else {
            let codes = self.predictions.iter().map(|answer| match answer {
                Answer::Yes => 0,
                Answer::No => 1,
                Answer::Undecided => 2,
            });
            let words = [Answer::Yes, Answer::No, Answer::Undecided].map(|answer| answer.as_str());
            table.append_text_column("prediction", words.into_iter().collect(), Codes::new(2, codes));
        }
        if let Some(rules) = &self.rules {
            table.append_text_column(
                "rule",
                rules.iter().map(String::as_str).chain([""]).collect(),
                rule_codes.clone(),
            );
        }
        if let Some(disagree) = &self.rivals_disagree {
            let codes = Codes::new(1, disagree.iter().map(|&disagree| disagree.into()));
            table.append_text_column("rivals_disagree", ["no", "yes"].into_iter().collect(), codes);
        }
        if let Some(votes) = &self.votes {
            table.append_number_column("vote", votes.iter().map(|vote| vote.unwrap_or(f64::NAN)));
        }
        if let Some(outputs) = &self.outputs {
            let probabilities =
                Vec::from_iter((0..=rule_count).map(|rule| outputs.get_reported_probability(rule)));
            table.append_number_column(
                "probability",
                self.iter_rule_indices().map(|rule| probabilities[rule]),
            );
        }
        table
    }

    /// Writes `table` with the prediction columns to a `.parquet` or `.csv` file, atomically.
    ///
    /// An existing file is replaced only if it is Parquet that ruleout wrote, or CSV with the prediction columns.
    pub fn save(&self, table: &RawTable, path: &Path, formula_cells: FormulaCells) -> Result<()> {
        const DESCRIPTION: &str = "an earlier output of predict";
        let table = self.append_to(table);
        match path.extension().and_then(|extension| extension.to_str()).map(str::to_lowercase).as_deref() {
            #[cfg(feature = "parquet")]
            Some("parquet") => {
                check_replaceable(path, DESCRIPTION, || RawTable::is_own_parquet_file(path))?;
                replace_file(path, |file| table.write_parquet(file).map_err(std::io::Error::other))
            }
            Some("csv") => {
                let escape = formula_cells.compose(|cell| cell);
                check_replaceable(path, DESCRIPTION, || is_prediction_csv(path))?;
                replace_file(path, |file| write_table(&table, &escape, file))
            }
            _ => Err(Error::input(format!("cannot choose a format for {}", path.display()))
                .hint("end the name of the output with .parquet or .csv")),
        }
    }
}

/// Whether the header of the CSV file at `path` ends with `prediction` and then other prediction columns.
fn is_prediction_csv(path: &Path) -> bool {
    let Ok(header) = csv::Reader::from_path(path).and_then(|mut reader| reader.headers().cloned()) else {
        return false;
    };
    let names = Vec::from_iter(header.iter().map(|name| name.trim_start_matches("new_")));
    let Some(index) = names.iter().rposition(|&name| name == "prediction") else { return false };
    matches!(names[index + 1..], ["rule" | "rules", ..] | ["vote"])
}
