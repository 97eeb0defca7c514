//! Starting a server, and installing one.

use std::process::Command;

use serde_json::json;

use crate::{
    measure::*,
    support::{
        http::Server,
        plugin::{Plugin, fake_runtime, sha256, tarball},
        *,
    },
};

pub fn run() {
    let sandbox = Sandbox::new();
    let plugin = Plugin::new(&sandbox).with_build();
    plugin.run(&["install"]).ok();
    let to_tool_list = |command: &mut Command| {
        median(101, |_| {
            let mut server = None;
            once(|| drop(server.insert(Mcp::start(command)).tools()))
        })
    };
    let (baseline, direct) = (process_start(&sandbox), to_tool_list(sandbox.command(REMEM).arg("mcp")));
    row("Spawn to `tools/list`", direct, Some(2.5), baseline);
    row("The same through shim and launcher", to_tool_list(&mut plugin.shim()), Some(7.0), baseline);

    // The installed copy, which is what hosts run. The kernel maps a file that was just linked in larger pieces.
    let mut server = plugin.serve();
    let listed = server.request("tools/list", json!({}))["result"].to_string().len()
        + server.info["instructions"].as_str().unwrap().len();
    size_row("`tools/list` and instructions", listed as f64 / 1000.0, "KB", 5.0);
    size_row("Idle server", resident_megabytes(server.process.id()), "MB", 8.0);

    let noise = (0..25u64 << 20).flat_map(|number| xxhash_rust::xxh3::xxh3_64(&number.to_le_bytes()).to_le_bytes());
    let runtime: Vec<u8> = (fake_runtime("9.0.0", "") + "exit\n").bytes().chain(noise).collect();
    let release = tarball(&[("remem", &runtime), ("remem-runtime", b"#!/bin/sh\n")]);
    let large = Plugin::of_version(&sandbox, "9.0.0").released(&Server::of(release.clone()).url, &sha256(&release));
    size_row("Installing a 200 MB release", with_peak_memory(&mut large.launcher(&["install"])).1, "MB", 30.0);
}
