fn main() -> std::process::ExitCode {
    remem::cli::main()
}
