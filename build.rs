//! Links the binaries for a quick start on Linux, which every hook and every server pays for.

fn main() {
    println!("cargo::rerun-if-changed=tools/hot-code.ld");
    let setting = |name: &str| std::env::var(format!("CARGO_{name}")).unwrap_or_default();
    if setting("CFG_TARGET_OS") != "linux"
        || setting("CFG_TARGET_ENV") != "gnu"
        || setting("CFG_TARGET_FEATURE").contains("crt-static")
    {
        return;
    }
    // A position-independent build applies 40,000 relocations at each start.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // The script adds ten seconds to a link, and not every linker that a user may have chosen reads one.
    let is_release = std::env::var("PROFILE").is_ok_and(|profile| profile == "release");
    if is_release && setting("ENCODED_RUSTFLAGS").is_empty() && std::env::var_os("RUSTC_LINKER").is_none() {
        println!("cargo::rustc-link-arg-bin=remem=-T{}/tools/hot-code.ld", setting("MANIFEST_DIR"));
    }
}
