//! The plugin in the real Codex and Claude Code.

use std::{path::Path, process::Command};

use remem::system::host::Host;
use serde_json::json;

use crate::support::{
    hosts::{Hosts, tool},
    http::{Server, respond},
    model::Step,
    plugin::{Plugin, real_release, sha256},
    *,
};

/// Saves in one host and finds it in a new session of the other.
fn assert_shared(hosts: &Hosts, from: Host, to: Host, fact: &str, question: &str) {
    let capture = tool(from, "agent_capture", json!({ "text": fact, "kind": "decision" }));
    assert_has(
        &hosts.session(from, "Remember this", vec![capture, Step::Say("Saved.")]),
        &["saved as a decision for shop"],
    );
    let search = tool(to, "agent_search", json!({ "query": question }));
    assert_has(&hosts.session(to, "Look it up", vec![search, Step::Say("Found.")]), &[fact]);
}

#[test]
fn setup_installs_in_both_hosts_and_they_share_one_memory() {
    let sandbox = Sandbox::new();
    let (hosts, plugin) = (Hosts::new(&sandbox), Plugin::new(&sandbox).with_build().committed());
    let setup = || hosts.command(plugin.root.join("scripts/setup")).arg("--no-build").run().ok();
    assert_has(&setup(), &["integer cents", "remem is in Codex and Claude Code"]);
    assert_has(&setup(), &["remem is in Codex and Claude Code"]);

    assert_shared(&hosts, Host::Codex, Host::Claude, "Money is kept as whole cents", "how do we keep money");
    assert_shared(&hosts, Host::Claude, Host::Codex, "Deploys happen on Tuesdays only", "when do we deploy");

    write(sandbox.shop.join("auth.py"), crate::code::AUTH);
    sandbox.commit(&sandbox.shop, "Add auth");
    sandbox.save(&["Tokens in auth.py are renewed lazily"]);
    for host in Host::ALL {
        let locate = tool(host, "code_locate", json!({ "query": "where do we refresh tokens?" }));
        assert_has(
            &hosts.session(host, "Find it", vec![locate]),
            &["In branch main, commit ", "auth.py:9-12", "renewed lazily"],
        );
    }

    let stored: Vec<_> =
        sandbox.export().iter().map(|record| json!([record["project"], record["host"], record["branch"]])).collect();
    assert_eq!(stored[..2], [json!(["shop", "codex", "main"]), json!(["shop", "claude", "main"])]);
    assert_has(
        &hosts.session(Host::Claude, "hi", vec![]),
        &["remem:remem-memory", "remem:researcher", "remem:reviewer"],
    );
    assert_has(&hosts.session(Host::Codex, "hi", vec![]), &["remem-memory"]);
    assert_eq!(sandbox.git(&sandbox.shop, &["status", "--porcelain"]), "");
    eventually("the servers have ended", || processes_with(&sandbox.data().to_string_lossy()).is_empty());
}

#[test]
fn setup_works_with_no_host() {
    let sandbox = Sandbox::new();
    let plugin = Plugin::new(&sandbox).with_build();
    let said =
        sandbox.command(plugin.root.join("scripts/setup")).arg("--no-build").env("PATH", "/usr/bin:/bin").run().ok();
    assert_has(&said, &["Neither codex nor claude", "export PATH"]);
    assert!(sandbox.data().join("bin/remem").exists() && !sandbox.data().join("memory.db").exists());
}

#[test]
fn each_host_finds_the_checkouts_build_without_setup() {
    for host in Host::ALL {
        let sandbox = Sandbox::named("dev");
        let (hosts, plugin) = (Hosts::new(&sandbox), Plugin::new(&sandbox).committed());
        hosts.install_plugin(host, plugin.root.to_str().unwrap());
        assert_has(
            &hosts.session(host, "hi", vec![tool(host, "remem_status", json!({}))]),
            &["remem is not running", "scripts/setup"],
        );

        let _built = plugin.with_build();
        hosts.session(host, "The first start copies the build", vec![]);
        assert_shared(&hosts, host, host, "Builds are found from the marketplace", "where are builds found");
    }
}

/// Serves a repository with git's own CGI program.
fn git_server(repository: &Path) -> Server {
    let repository = repository.join(".git");
    Server::start(move |request, stream| {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let mut backend = Command::new("git");
        backend
            .arg("http-backend")
            .env("GIT_PROJECT_ROOT", &repository)
            .env("GIT_HTTP_EXPORT_ALL", "1")
            .env("REQUEST_METHOD", &request.method);
        backend
            .env("PATH_INFO", path.trim_start_matches("/remem.git"))
            .env("QUERY_STRING", query)
            .env("CONTENT_TYPE", request.header("content-type"));
        let mut child =
            backend.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()).spawn().unwrap();
        std::io::Write::write_all(&mut child.stdin.take().unwrap(), &request.body).unwrap();
        let output = child.wait_with_output().unwrap().stdout;
        let end = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
        respond(stream, 200, str::from_utf8(&output[..end + 2]).unwrap(), &output[end + 4..]);
    })
}

#[test]
fn a_plugin_from_a_git_url_downloads_its_runtime_in_each_host() {
    for host in Host::ALL {
        let (sandbox, release) = (Sandbox::named("dev"), Server::of(real_release()));
        let (hosts, plugin) =
            (Hosts::new(&sandbox), Plugin::new(&sandbox).released(&release.url, &sha256(real_release())).committed());
        hosts.install_plugin(host, &format!("{}/remem.git", git_server(&plugin.root).url));

        hosts.session(host, "The first start downloads", vec![]);
        eventually("the launcher is installed", || sandbox.data().join("bin/remem-runtime").exists());
        hosts.session(host, "Codex does not wait for a late server", vec![]);
        assert_shared(&hosts, host, host, "Runtimes come from a release", "where do runtimes come from");
        assert_eq!(release.requests().len(), 1);
    }
}

#[test]
fn activated_hooks_carry_a_session_into_the_next_in_both_hosts() {
    for host in Host::ALL {
        let sandbox = Sandbox::new();
        let hosts = Hosts::new(&sandbox);
        sandbox.remem(&["install", "--target", &host.to_string()]).ok();
        if host == Host::Codex {
            hosts.session(host, "Untrusted hooks are skipped", vec![]);
            assert!(sandbox.export().is_empty());
            // What Codex writes when the user trusts the hooks. That they then run shows that doctor has the right hashes.
            let (config, installed) = (
                sandbox.home.join(".codex/config.toml"),
                remem::hosts::hooks::installed(&sandbox.home.join(".codex/hooks.json")).unwrap(),
            );
            let trust: String = installed
                .iter()
                .map(|hook| {
                    format!("\n[hooks.state.{}]\ntrusted_hash = {}\n", json!(hook.trust.0), json!(hook.trust.1))
                })
                .collect();
            write(&config, read(&config) + &trust);
        }
        let shell = match host {
            Host::Codex => Step::Call("exec_command".into(), json!({ "cmd": "exit 3" })),
            Host::Claude => Step::Call("Bash".into(), json!({ "command": "exit 3" })),
        };
        hosts.session(
            host,
            "Why does the invoice job crash?",
            vec![shell, Step::Say("The job needs the tzdata package.")],
        );
        assert_eq!(
            sandbox.messages()[..],
            [
                "user: Why does the invoice job crash?",
                "actions: $ exit 3 (exit 3)",
                "assistant: The job needs the tzdata package."
            ]
        );

        let note = json!({ "text": "Refunds go through the ledger service", "created_at": "2020-01-01" });
        sandbox.import((0..20).map(|number| json!({ "text": format!("Newer note {number}") })).chain([note])).ok();
        let search = Step::Call("mcp__remem__agent_search".into(), json!({ "query": "newer note 7" }));
        let request = hosts.session(host, "Add ledger refunds", vec![search, Step::Say("Added.")]);
        assert_has(
            &request,
            &["Ended with: The job needs the tzdata package", "Refunds go through the ledger service", "Newer note 7"],
        );
        assert_eq!(sandbox.messages().len(), 5);
        assert_has(&sandbox.remem(&["doctor"]).ok(), &["last capture"]);
        assert_eq!(sandbox.git(&sandbox.shop, &["status", "--porcelain"]), "");
    }
}
