//! The launcher's download, and all that can go wrong with it.

use std::{
    io::Write,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use remem::launcher::platform;
use serde_json::json;

use crate::support::{
    http::{Server, respond},
    plugin::{Plugin, archive, fake_release, fake_runtime, header, sha256, tarball},
    *,
};

/// Tries to upgrade from a working 1.0.0 to whatever `server` has, and checks that nothing but the message came of it.
#[track_caller]
fn assert_refused(server: &Server, checksum: &str, cause: &str) {
    let sandbox = Sandbox::new();
    let old = Plugin::of_version(&sandbox, "1.0.0")
        .released(&Server::of(fake_release("1.0.0")).url, &sha256(fake_release("1.0.0")));
    old.run(&["install"]).ok();
    Plugin::of_version(&sandbox, "2.0.0").released(&server.url, checksum).run(&["update"]).fails(1, cause);
    assert_eq!(
        (old.runs(), sandbox.command(sandbox.data().join("bin/remem")).run().ok()),
        ("1.0.0".to_owned(), "1.0.0\n".to_owned())
    );
    let left = files_under(&sandbox.data().join("runtimes/downloads"));
    assert!(left.iter().all(|file| file.ends_with("2.0.0.failed")) && !sandbox.home.join("ran").exists(), "{left:?}");
}

#[test]
fn bad_servers_are_refused() {
    let checksum = sha256(fake_release("2.0.0"));
    let raw = |response: &'static [u8]| Server::start(move |_, stream| drop(stream.write_all(response)));
    let marking = Server::of(tarball(&[("remem", b"#!/bin/sh\n: >\"$HOME/ran\"\n"), ("remem-runtime", b"")]));
    assert_refused(&marking, &checksum, "checksum mismatch");
    assert_refused(&marking, "", "no valid SHA-256 checksum");
    assert_eq!(marking.requests().len(), 1);
    assert_refused(&raw(b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\nshort"), &checksum, "cut off");
    assert_refused(&raw(b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n"), &checksum, "larger than the limit");
    assert_refused(
        &raw(b"HTTP/1.1 302 Found\r\nLocation: http://releases.invalid/x\r\nContent-Length: 0\r\n\r\n"),
        &checksum,
        "without HTTPS",
    );
    for (status, attempts) in [(404, 1), (500, 3)] {
        let server = Server::start(move |_, stream| respond(stream, status, "", b""));
        assert_refused(&server, &checksum, &format!("answered {status}"));
        assert_eq!(server.requests().len(), attempts);
    }
}

#[test]
fn an_endless_body_is_cut_off() {
    let endless = Server::start(|_, stream| {
        let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
        while stream.write_all(&[0; 1 << 16]).is_ok() {}
    });
    assert_refused(&endless, &sha256(b""), "larger than the limit");
}

#[test]
fn a_stalled_body_is_given_up_and_tried_again() {
    static HAS_STALLED: AtomicBool = AtomicBool::new(false);
    let release = Server::start(|_, stream| match HAS_STALLED.swap(true, Ordering::Relaxed) {
        false => drop((
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\nx"),
            thread::sleep(Duration::from_secs(600)),
        )),
        true => respond(stream, 200, "", &fake_release("2.0.0")),
    });
    let sandbox = Sandbox::new();
    assert_eq!(
        Plugin::of_version(&sandbox, "2.0.0").released(&release.url, &sha256(fake_release("2.0.0"))).runs(),
        "2.0.0"
    );
}

#[test]
fn bad_archives_are_refused() {
    let runtime = fake_runtime("2.0.0", "");
    let link = |header: &mut tar::Header| {
        (header.set_entry_type(tar::EntryType::Symlink), header.set_link_name("/bin/sh").unwrap()).1
    };
    for (bytes, cause) in [
        (tarball(&[("../../ran", b"x"), ("remem", runtime.as_bytes())]), "leads outside"),
        (archive(|builder| builder.append(&header("remem", 0, link), &b""[..]).unwrap()), "is a link"),
        (
            archive(|builder| builder.append(&header("remem", 8 << 30, |_| ()), &b""[..]).unwrap()),
            "expands to more than",
        ),
        (tarball(&[("remem", runtime.as_bytes())]), "no file remem-runtime"),
        (b"not an archive".to_vec(), "cannot unpack"),
        (fake_release("1.9.0"), "holds version 1.9.0, not 2.0.0"),
    ] {
        assert_refused(&Server::of(bytes.clone()), &sha256(&bytes), cause);
    }
}

#[test]
fn the_manifest_decides_whether_any_request_is_made() {
    let sandbox = Sandbox::new();
    let (plugin, good) = (Plugin::of_version(&sandbox, "2.0.0"), sha256(fake_release("2.0.0")));
    let manifest = |state: &str, url: &str, assets| {
        json!({ "versions": { "2.0.0": { "state": state, "base_url": url, "assets": assets } } }).to_string()
    };
    let asset = |platform: &str, sha256: &str| json!({ platform: { "file": "remem.tar.gz", "sha256": sha256 } });
    let hosted = manifest("released", "https://ignored.invalid", asset(&platform(), &good));
    let server = Server::start(move |request, stream| {
        respond(
            stream,
            200,
            "",
            &if request.path.ends_with(".json") { hosted.clone().into() } else { fake_release("2.0.0") },
        )
    });
    let install =
        |text: String| (write(plugin.root.join("runtimes/remem-releases.json"), text), plugin.run(&["install"])).1;
    let paths = || server.requests().into_iter().map(|request| request.path).collect::<Vec<_>>();

    install(manifest("unreleased", &server.url, asset(&platform(), &good))).fails(1, "or set REMEM_BINARY");
    install("{\"versions\":".into()).fails(1, "is malformed");
    install(manifest("released", "http://releases.invalid", asset(&platform(), &good))).fails(1, "must use HTTPS");
    install(manifest("released", &Server::of(b"{\"versions\":{}}".to_vec()).url, json!({})))
        .fails(1, "no build for this platform");
    plugin.launcher(&["install"]).env("REMEM_OFFLINE", "1").run().fails(1, "REMEM_OFFLINE");
    assert!(paths().is_empty());

    install(manifest("released", &server.url, asset(&platform(), &sha256(b"checked in"))))
        .fails(1, "checksum mismatch");
    assert_eq!(paths(), ["/remem.tar.gz"]);
    install(manifest("released", &server.url, asset("plan9-mips", &good))).ok();
    assert_eq!(paths()[1..], ["/remem-releases.json", "/remem.tar.gz"]);
    assert_eq!((plugin.runs().as_str(), paths().len()), ("2.0.0", 3));
}

#[test]
fn https_goes_through_the_proxy() {
    let (sandbox, proxy) = (Sandbox::new(), Server::start(|_, stream| respond(stream, 403, "", b"")));
    let plugin = Plugin::new(&sandbox).released("https://releases.invalid", &sha256(b""));
    plugin.launcher(&["install"]).env("HTTPS_PROXY", &proxy.url).run().fails(1, "cannot download");
    assert_eq!(
        (proxy.requests()[0].method.as_str(), proxy.requests()[0].path.as_str()),
        ("CONNECT", "releases.invalid:443")
    );
}

#[test]
fn many_starts_download_once_and_a_failure_is_not_retried_by_each() {
    let (sandbox, release, missing) =
        (Sandbox::new(), Server::of(fake_release("2.0.0")), Server::start(|_, stream| respond(stream, 404, "", b"")));
    let plugin = Plugin::of_version(&sandbox, "2.0.0").released(&missing.url, &sha256(b""));
    at_once(10, |_| {
        assert_has(
            &Mcp::start(&mut plugin.launcher(&["exec", "--", "mcp"])).excuse(),
            &["404", "remem-runtime install"],
        )
    });
    assert_eq!(missing.requests().len(), 1);

    let plugin = Plugin::of_version(&sandbox, "2.0.0").released(&release.url, &sha256(fake_release("2.0.0")));
    at_once(10, |_| plugin.run(&["install"]).ok());
    assert_eq!((plugin.runs().as_str(), release.requests().len()), ("2.0.0", 1));
}

#[test]
fn a_full_disk_or_a_kill_at_any_moment_leaves_a_working_runtime() {
    let padded = |version: &str| {
        tarball(&[
            ("remem", (fake_runtime(version, version) + "exit\n" + &"#".repeat(20 << 20)).as_bytes()),
            ("remem-runtime", b"#!/bin/sh\n"),
        ])
    };
    let sandbox = Sandbox::new();
    let [old, new] = ["1.0.0", "2.0.0"].map(|version| {
        Plugin::of_version(&sandbox, version).released(&Server::of(padded(version)).url, &sha256(padded(version)))
    });
    old.run(&["install"]).ok();
    let mut cramped = sandbox.command("sh");
    cramped
        .args(["-c", r#"trap '' XFSZ; ulimit -f 2000; exec "$0" install"#, LAUNCHER])
        .env("PLUGIN_ROOT", &new.root)
        .env_remove("REMEM_OFFLINE");
    cramped.run().fails(1, "cannot write remem");

    for moment in 0..25 {
        let mut install = new.launcher(&["install", "--force"]).stdout(std::process::Stdio::null()).spawn().unwrap();
        thread::sleep(Duration::from_millis(moment * moment));
        install.kill().unwrap();
        install.wait().unwrap();
        assert_eq!(old.runs(), "1.0.0");
        assert_has(&sandbox.command(sandbox.data().join("bin/remem")).run().ok(), &[".0.0"]);
    }
    new.run(&["install", "--force"]).ok();
    assert_eq!(new.runs(), "2.0.0");
    let litter: Vec<_> =
        files_under(&sandbox.home).into_iter().filter(|file| file.to_string_lossy().contains("staging")).collect();
    assert!(litter.is_empty(), "{litter:?}");
}
