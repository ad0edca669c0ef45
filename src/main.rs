fn main() -> std::process::ExitCode {
    scopestats_cli::main()
}
