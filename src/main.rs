fn main() -> std::process::ExitCode {
    scopestats::cli_main()
}
