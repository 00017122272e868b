//! The `ruleout` command.

fn main() -> std::process::ExitCode {
    ruleout_cli::run(std::env::args_os()).into()
}
