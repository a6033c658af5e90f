//! The `assent` command.

fn main() -> std::process::ExitCode {
    assent::cli::main()
}
