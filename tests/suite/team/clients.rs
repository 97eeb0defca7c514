//! Other people's clients: both real hosts, and rmcp's OAuth.

use remem::system::host::Host;
use rmcp::{
    ServiceExt,
    model::CallToolRequestParams,
    transport::{
        StreamableHttpClientTransport,
        auth::{AuthClient, AuthorizationRequest, OAuthState},
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::json;

use crate::support::{
    Run, Sandbox, assert_has,
    hosts::Hosts,
    model::Step,
    team::{Team, consent, on_both, through_browser},
};

on_both!(a_decision_from_codex_is_found_in_a_colleagues_claude_code, rmcp_signs_in_refreshes_and_calls);

fn a_decision_from_codex_is_found_in_a_colleagues_claude_code(team: &mut Team) {
    let (sandbox, endpoint) = (Sandbox::new(), format!("{}/mcp", team.url));
    let hosts = Hosts::new(&sandbox);
    ["writer", "peer"].iter().for_each(|name| team.invite("acme", name, "member"));
    let host = |name: &str, arguments: &[&str]| {
        let mut command = hosts.command(name);
        command.env("BROWSER", "true").args(arguments);
        command
    };
    // Codex starts a sign-in as soon as it sees that the server has one.
    through_browser(&mut host("codex", &["mcp", "add", "remem-team", "--url", &endpoint]), "writer");
    through_browser(
        &mut host("codex", &["mcp", "login", "remem-team", "--scopes", "remem.read,remem.write,offline_access"]),
        "writer",
    );
    team.sql("UPDATE tokens SET expires_at = 1 WHERE kind = 'access'");
    let capture = json!({ "project": "shop", "kind": "decision", "text": "Refunds go through the ledger service" });
    assert_has(
        &hosts.session(Host::Codex, "Save it", vec![Step::Call("mcp__remem_team__agent_capture".into(), capture)]),
        &["saved as a decision for shop"],
    );

    host("claude", &["mcp", "add", "--transport", "http", "remem-team", &endpoint]).run().ok();
    through_browser(&mut host("claude", &["mcp", "login", "remem-team"]), "peer");
    let search = Step::Call(
        "mcp__remem-team__agent_search".into(),
        json!({ "project": "shop", "query": "how do refunds work" }),
    );
    assert_has(&hosts.session(Host::Claude, "Look it up", vec![search]), &["by writer", "through the ledger service"]);
}

fn rmcp_signs_in_refreshes_and_calls(team: &mut Team) {
    team.invite("acme", "writer", "member");
    let (endpoint, runtime) = (format!("{}/mcp", team.url), tokio::runtime::Runtime::new().unwrap());
    let mut oauth = runtime.block_on(OAuthState::new(&endpoint, None)).unwrap();
    runtime
        .block_on(
            oauth
                .start_authorization(AuthorizationRequest::new("http://127.0.0.1:9/callback").with_client_name("rmcp")),
        )
        .unwrap();
    let answer = consent(&runtime.block_on(oauth.get_authorization_url()).unwrap(), "writer", &[]);
    let receipt = runtime.block_on(async {
        oauth.handle_callback_url(answer.as_str()).await.unwrap();
        oauth.refresh_token().await.unwrap();
        let http = AuthClient::new(
            reqwest::Client::builder().no_proxy().build().unwrap(),
            oauth.into_authorization_manager().unwrap(),
        );
        let client = ()
            .serve(StreamableHttpClientTransport::with_client(
                http,
                StreamableHttpClientTransportConfig::with_uri(endpoint),
            ))
            .await
            .unwrap();
        let arguments = json!({ "project": "shop", "text": "Saved through rmcp" }).as_object().cloned().unwrap();
        client.call_tool(CallToolRequestParams::new("agent_capture").with_arguments(arguments)).await.unwrap()
    });
    assert_has(&json!(receipt).to_string(), &["saved as a note"]);
    assert_has(&team.agent("acme", "ci", "read").search("rmcp"), &["by writer"]);
}
