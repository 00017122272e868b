//! `ruleout check`

use std::path::{Path, PathBuf};

use ruleout::check::{CheckOptions, check};
use ruleout::model::{Model, ModelCheckOptions};
use ruleout::{Error, Flag, Result, message};

use crate::Status;
use crate::output::warn_all;
use crate::shared::SharedArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Exits 1 if a row is wrong. With --against, it exits 1 if the meanings differ, whatever the labels say.

Examples:
  ruleout check members.csv 'age >= 65 or plan = gold and region in {north, \"south east\"}'
  ruleout check shapes.csv '∀x Q(x) ⇔ Color(x,Red) ∧ Shape(x,Circle)'
  ruleout check members.csv @new-policy.txt --against @old-policy.txt
  ruleout check members.csv @new-policy.txt --save policy.json
  ruleout check next-month.csv --model rule.json")]
pub struct Args {
    /// The table, or - for standard input
    table: PathBuf,
    /// The formula, or @FILE
    #[arg(allow_hyphen_values = true, required_unless_present = "model")]
    formula: Option<String>,
    /// Evaluate this saved model instead of a formula, with the model's own label and column types
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["formula", "against", "label_formula", "knowledge", "save"])]
    model: Option<PathBuf>,
    /// Compare it with this formula, by meaning over all possible rows
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true)]
    against: Option<String>,
    #[command(flatten)]
    shared: SharedArgs,
}

pub fn run(Args { table, formula, model, against, shared }: Args) -> Result<Status> {
    if let Some(model) = model {
        return check_model(&table, &model, &shared);
    }
    let formula = formula.expect("`formula` is required unless `model` is present");
    if Path::new(&formula).extension().is_some_and(|extension| extension == "json")
        && Model::is_model_file(Path::new(&formula))
    {
        let hint = message!["write ", Flag::new("model").with_text(&formula)];
        return Err(Error::input("this is a model, not a formula").at(formula).hint(hint));
    }
    let prepare = if shared.save.has_output_file() {
        CheckOptions::examples
    } else {
        CheckOptions::load_referenced_columns
    };
    let (formulas, examples) =
        shared.read_formulas_and_examples(&table, &formula, against.as_deref(), prepare)?;
    let checked = shared.time.run_search(|budget| check(&examples, &formulas, budget))?;
    warn_all(&checked.warnings);
    // The formula is the user's own, so it is saved even if it gets rows wrong.
    shared.emit_result(
        &checked,
        &examples,
        Some(Model::of_definition(&examples, &checked.fit.definition)),
    )?;
    Ok(Status::from_has_answer(checked.passed()))
}

fn check_model(table: &Path, model_path: &Path, shared: &SharedArgs) -> Result<Status> {
    shared.check_output_paths(&[table.to_owned(), model_path.to_owned()])?;
    let model = Model::read(model_path)?;
    let options = ModelCheckOptions::from_table_options(&shared.input.to_table_options()?)?;
    let examples = model.read_examples(shared.input.file.read(table)?, &options)?;
    if let Some(scorecard) = model.scorecard() {
        let checked = scorecard.check(&examples)?;
        shared.emit_result(&checked, &examples, Some(model))?;
        return Ok(Status::from_has_answer(checked.passed()));
    }
    let checked = model.check(&examples)?;
    shared.emit_result(&checked, &examples, Some(model))?;
    Ok(Status::from_has_answer(checked.passed()))
}
