fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // A position-independent build applies 40,000 relocations at every start, which each hook and idle server would pay for.
    let target = |key: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
