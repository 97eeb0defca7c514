fn main() -> std::process::ExitCode {
    remem::launcher::main()
}
