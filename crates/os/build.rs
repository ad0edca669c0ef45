fn main() {
    println!("cargo::rerun-if-changed=src/shim.c");
    cc::Build::new()
        .file("src/shim.c")
        .flag("-fvisibility=hidden")
        .compile("scopestats_shim");
}
