fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has been started.
    unsafe {
        remem::meaning::keep_each_text_on_one_thread();
        remem::store::stop_counting_memory();
    }
    remem::cli::main()
}
