//! Links the binaries for a quick start on Linux, which every hook and every server pays for.

fn main() {
    println!("cargo::rerun-if-changed=cold-code.ld");
    let setting = |name: &str| std::env::var(format!("CARGO_{name}")).unwrap_or_default();
    if setting("CFG_TARGET_OS") != "linux"
        || setting("CFG_TARGET_ENV") != "gnu"
        || setting("CFG_TARGET_FEATURE").contains("crt-static")
    {
        return;
    }
    // A position-independent build applies 40,000 relocations at each start.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // Not every linker that a user may have chosen reads linker scripts.
    if setting("ENCODED_RUSTFLAGS").is_empty() && std::env::var_os("RUSTC_LINKER").is_none() {
        println!("cargo::rustc-link-arg-bin=remem=-T{}/cold-code.ld", setting("MANIFEST_DIR"));
    }
}
