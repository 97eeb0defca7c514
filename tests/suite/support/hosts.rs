//! The real `codex` and `claude`, in a scratch home, against the scripted model.

use std::{
    ffi::OsStr,
    path::Path,
    process::Command,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use remem::system::{host::Host, process::on_path};
use serde_json::Value;

use super::{
    Run, SOURCE, Sandbox,
    http::{Server, respond},
    model::{self, Step},
};

pub struct Hosts<'a> {
    pub sandbox: &'a Sandbox,
    /// Hosts are heavy, and Codex's first turn waits only a second for a server.
    _alone: MutexGuard<'static, ()>,
}

impl<'a> Hosts<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        static ALONE: Mutex<()> = Mutex::new(());
        sandbox.folder(".codex");
        // The test's own downloads are from loopback, so it is the models that are switched off.
        super::write(sandbox.data().join("config.toml"), "semantic_search = false\n");
        Self { sandbox, _alone: ALONE.lock().unwrap_or_else(PoisonError::into_inner) }
    }

    /// A command that finds both hosts on its PATH, and whose requests to anywhere but loopback go nowhere.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        static DEAD_END: LazyLock<Server> = LazyLock::new(|| Server::start(|_, stream| respond(stream, 403, "", b"")));
        let (hosts, node) =
            (Path::new(SOURCE).join("tests/node_modules/.bin"), on_path("node").expect("node is on PATH"));
        assert!(hosts.join("codex").exists(), "the hosts are not installed; run scripts/test");
        let mut command = self.sandbox.command(program);
        command
            .env(
                "PATH",
                format!("{}:{}:/usr/local/bin:/usr/bin:/bin", hosts.display(), node.parent().unwrap().display()),
            )
            .env_remove("REMEM_OFFLINE");
        command
            .env("HTTPS_PROXY", &DEAD_END.url)
            .env("HTTP_PROXY", &DEAD_END.url)
            .env("NO_PROXY", "127.0.0.1,localhost");
        command
            .env("ANTHROPIC_API_KEY", "dummy")
            .env("MOCK_API_KEY", "dummy")
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        command
    }

    pub fn install_plugin(&self, host: Host, marketplace: &str) {
        self.command(host.to_string()).args(["plugin", "marketplace", "add", marketplace]).run().ok();
        self.command(host.to_string())
            .args(["plugin", if host == Host::Codex { "add" } else { "install" }, "remem@remem-local"])
            .run()
            .ok();
    }

    /// Runs one session in the shop, and returns the last request that the model got.
    pub fn session(&self, host: Host, prompt: &str, steps: Vec<Step>) -> String {
        self.session_with(host, &[], prompt, steps)
    }

    pub fn session_with(&self, host: Host, options: &[&str], prompt: &str, steps: Vec<Step>) -> String {
        let model = model::start(steps);
        let mut command = self.command(host.to_string());
        match host {
            Host::Codex => {
                let provider = format!(
                    r#"model_providers.mock={{name="mock",base_url="{}/v1",env_key="MOCK_API_KEY",wire_api="responses"}}"#,
                    model.url
                );
                command
                    .args(["exec", "-s", "workspace-write", "-c", "model_provider=mock", "-c", &provider])
                    .args(options)
                    .arg(prompt)
            }
            Host::Claude => {
                let allowed =
                    ["--allowedTools", "Bash", "Write", "mcp__plugin_remem_remem", "mcp__remem", "mcp__remem-team"];
                command.env("ANTHROPIC_BASE_URL", &model.url).args(["-p", prompt]).args(options).args(allowed)
            }
        };
        command.run().ok();
        let longest = model.requests().into_iter().max_by_key(|request| request.body.len());
        String::from_utf8(longest.expect("the host called the model").body).unwrap()
    }
}

/// A call to one of the plugin's tools.
pub fn tool(host: Host, name: &str, arguments: Value) -> Step {
    Step::Call(format!("mcp__{}__{name}", if host == Host::Codex { "remem" } else { "plugin_remem_remem" }), arguments)
}
