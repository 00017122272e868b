//! One file for each command: its arguments, and the library calls that answer it.

mod ask;
mod check;
mod export;
mod induce;
mod learn;
mod predict;
mod revise;
mod scorecard;
mod space;
mod tree;

use crate::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    /// What is the rule behind this column?
    Learn(learn::Args),
    /// Which rules each add to the odds, or to a number?
    Scorecard(scorecard::Args),
    /// Which conjunctions are still possible?
    Space(space::Args),
    /// Current-best search; with --from, the smallest repair of a rule
    Revise(revise::Args),
    /// The decision tree, and the same tree as a formula
    Tree(tree::Args),
    /// Which first-order rules define this relation?
    Induce(induce::Args),
    /// Which rows does this formula get wrong? Does it mean the same as that one?
    Check(check::Args),
    /// Yes, no or undecided for new rows
    Predict(predict::Args),
    /// What should I test next? With --run, test it and go on
    Ask(ask::Args),
    /// A model or a table as SQL, Prolog, TPTP, logic, LaTeX or text
    Export(export::Args),
}

impl Command {
    pub fn run(self) -> ruleout::Result<Status> {
        match self {
            Self::Learn(args) => learn::run(args),
            Self::Scorecard(args) => scorecard::run(args),
            Self::Space(args) => space::run(args),
            Self::Revise(args) => revise::run(args),
            Self::Tree(args) => tree::run(args),
            Self::Induce(args) => induce::run(args),
            Self::Check(args) => check::run(args),
            Self::Predict(args) => predict::run(args),
            Self::Ask(args) => ask::run(args),
            Self::Export(args) => export::run(args),
        }
    }
}
