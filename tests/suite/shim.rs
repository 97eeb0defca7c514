//! The shell shim, on a machine that has no launcher yet.

use std::{thread, time::Duration};

use serde_json::json;

use crate::support::{
    http::{Server, respond},
    plugin::{Plugin, fake_release, real_release, sha256},
    *,
};

#[test]
fn with_nothing_to_run_the_handshake_still_works_and_names_the_fix() {
    let sandbox = Sandbox::named("a \"b\" \\c");
    let plugin = Plugin::new(&sandbox);
    for mut command in [plugin.shim(), plugin.launcher(&["exec", "--", "mcp"])] {
        let mut server = Mcp::start(&mut command);
        assert_has(
            &server.info["instructions"].as_str().unwrap()[..240],
            &["not running", "unreleased", "build from source"],
        );
        assert_has(&server.excuse(), &["scripts/setup", "REMEM_BINARY", "a \"b\" \\c"]);
        assert_has(&server.refusal("agent_capture", json!({ "text": "with \"id\": 3 inside" })), &["nothing is saved"]);
        server.send(
            r#"{"method": "server/discover", "params": {"_meta": {"callId": "x"}}, "jsonrpc": "2.0", "id": "probe-1"}"#,
        );
        assert_eq!(
            server.receive(),
            json!({ "jsonrpc": "2.0", "id": "probe-1", "error": { "code": -32601, "message": "method not found" } })
        );
    }
}

#[test]
fn remem_binary_works_without_a_launcher() {
    let sandbox = Sandbox::new();
    let (plugin, binary) = (Plugin::new(&sandbox), sandbox.home.join("alone/remem"));
    write_executable(&binary, plugin::fake_runtime("0.0.1", ""));
    assert_has(&Mcp::start(plugin.shim().env("REMEM_BINARY", &binary)).excuse(), &["is not a working remem"]);
    write_executable(&binary, std::fs::read(REMEM).unwrap());
    assert!(
        Mcp::start(plugin.shim().env("REMEM_BINARY", &binary))
            .call("agent_capture", json!({ "text": "x" }))
            .starts_with('#')
    );
}

#[test]
fn ten_first_starts_download_once() {
    let (sandbox, release) = (Sandbox::new(), Server::of(real_release()));
    let plugin = Plugin::new(&sandbox).released(&release.url, &sha256(real_release()));
    at_once(10, |number| plugin.serve().call("agent_capture", json!({ "text": format!("Start {number}") })));
    assert_eq!((release.requests().len(), sandbox.export().len()), (1, 10));
    assert_eq!(files_under(&sandbox.data().join("runtimes/downloads")), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_bad_download_runs_nothing_and_is_not_retried_at_once() {
    let marking = plugin::tarball(&[("remem-runtime", b"#!/bin/sh\n: >\"$HOME/ran\"\n")]);
    let missing = Server::start(|_, stream| respond(stream, 404, "", b""));
    let downgrading =
        Server::start(|_, stream| respond(stream, 302, "Location: http://127.0.0.1:1/remem.tar.gz\r\n", b""));
    for (server, checksum, cause) in [
        (Server::of(marking), sha256(b"other"), "checksum mismatch"),
        (missing, sha256(b""), "404"),
        (downgrading, sha256(b""), "http"),
        (Server::of(fake_release("0.0.1")), sha256(fake_release("0.0.1")), "no working launcher"),
    ] {
        let sandbox = Sandbox::new();
        let plugin = Plugin::new(&sandbox).released(&server.url, &checksum);
        (0..2).for_each(|_| assert_has(&plugin.serve().excuse(), &[cause]));
        assert_eq!(server.requests().len(), 1);
        assert!(!sandbox.home.join("ran").exists() && !sandbox.data().join("bin/remem-runtime").exists());
    }
}

#[test]
fn no_request_is_made_offline_or_without_a_checksum_or_a_build() {
    let (sandbox, release) = (Sandbox::new(), Server::of(Vec::new()));
    let plugin = Plugin::new(&sandbox).released(&release.url, &sha256(b""));
    assert_has(&Mcp::start(plugin.shim().env("REMEM_OFFLINE", "1")).excuse(), &["REMEM_OFFLINE"]);
    let plugin = plugin.released(&release.url, "none");
    assert_has(&plugin.serve().excuse(), &["no valid checksum"]);
    write(
        plugin.root.join("runtimes/remem-releases.txt"),
        format!("{VERSION} plan9-mips {} {}/x\n", sha256(b""), release.url),
    );
    assert_has(&plugin.serve().excuse(), &["no build for this platform"]);
    assert!(release.requests().is_empty());
}

#[test]
fn a_slow_download_leaves_the_handshake_alone_and_goes_on() {
    at_once(2, |has_launcher| {
        let sandbox = Sandbox::new();
        let gate = sandbox.home.join("go");
        let opened = gate.clone();
        let release = Server::start(move |_, stream| {
            use std::io::Write;
            let body = real_release();
            let mut parts = body.chunks(1000);
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            while !opened.exists() && stream.write_all(parts.next().unwrap()).is_ok() {
                thread::sleep(Duration::from_millis(200));
            }
            parts.for_each(|part| drop(stream.write_all(part)));
        });
        let plugin = Plugin::new(&sandbox).released(&release.url, &sha256(real_release()));
        if has_launcher == 1 {
            write_executable(sandbox.data().join("bin/remem-runtime"), std::fs::read(LAUNCHER).unwrap());
        }
        assert_has(&plugin.serve().excuse(), &["still downloading"]);
        write(gate, "");
        assert!(plugin.serve().call("agent_capture", json!({ "text": "x" })).starts_with('#'));
        assert_eq!(release.requests().len(), 1);
    });
}
