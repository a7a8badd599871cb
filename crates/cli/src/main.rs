//! The `gradkiln` command.

fn main() -> std::process::ExitCode {
    gradkiln_cli::main_with(gradkiln::Registry::builtin())
}
