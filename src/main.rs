//! The `windrig` program.

fn main() -> std::process::ExitCode {
    windrig::cli::main()
}
