//! Signing in, and the errors that the specifications ask for.

use std::collections::HashMap;

use remem::team::protocol::challenge_of;
use reqwest::blocking::Response;
use serde_json::{Value, json};
use url::Url;

use crate::support::{
    assert_has, at_once,
    team::{HTTP, PASSWORD, Remote, Team, consent, location, on_both, submit_password},
};

on_both!(
    discovery_leads_from_a_refusal_to_a_working_token,
    bad_requests_and_foreign_redirects_are_refused,
    a_code_works_once_and_only_for_its_client,
    refresh_tokens_rotate_and_can_be_revoked,
    tokens_expire_and_are_bound_to_this_server,
    consent_can_be_refused_or_narrowed,
    links_work_once_and_guessing_is_limited,
);

const REDIRECT: &str = "https://claude.ai/api/mcp/auth_callback";
const VERIFIER: &str = "a-verifier-that-is-at-least-forty-three-characters-long";

struct App {
    url: String,
    registration: Value,
}

fn query(url: &Url) -> HashMap<String, String> {
    url.query_pairs().into_owned().collect()
}

#[track_caller]
fn assert_error(response: Response, status: u16, error: &str) {
    assert_eq!(
        (response.status().as_u16(), response.json::<Value>().unwrap()["error"].as_str()),
        (status, Some(error))
    );
}

impl App {
    fn register(team: &Team, method: &str) -> Self {
        let asked = json!({ "client_name": "<b>Connector</b>", "redirect_uris": [REDIRECT, "http://localhost/callback"], "token_endpoint_auth_method": method });
        let response = HTTP.post(format!("{}/oauth/register", team.url)).json(&asked).send().unwrap();
        assert_eq!(response.status(), 201);
        Self { url: team.url.clone(), registration: response.json().unwrap() }
    }

    fn with_member(team: &Team) -> Self {
        team.invite("acme", "lead", "admin");
        Self::register(team, "none")
    }

    fn id(&self) -> &str {
        self.registration["client_id"].as_str().unwrap()
    }

    fn link(&self, changes: &[(&str, &str)]) -> String {
        let (challenge, resource) = (challenge_of(VERIFIER), format!("{}/mcp", self.url));
        let usual = [
            ("response_type", "code"),
            ("client_id", self.id()),
            ("redirect_uri", REDIRECT),
            ("scope", "remem.read remem.write offline_access"),
            ("state", "a b&c"),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("resource", &resource),
        ];
        let parameters: HashMap<_, _> = usual.iter().chain(changes).copied().collect();
        Url::parse_with_params(&format!("{}/oauth/authorize", self.url), parameters).unwrap().into()
    }

    fn code(&self) -> String {
        query(&consent(&self.link(&[]), "lead", &[])).remove("code").unwrap()
    }

    fn post(&self, endpoint: &str, usual: &[(&str, &str)], changes: &[(&str, &str)]) -> Response {
        let form: HashMap<_, _> = [("client_id", self.id())].iter().chain(usual).chain(changes).copied().collect();
        HTTP.post(format!("{}/oauth/{endpoint}", self.url)).form(&form).send().unwrap()
    }

    fn exchange(&self, code: &str, changes: &[(&str, &str)]) -> Response {
        self.post(
            "token",
            &[
                ("grant_type", "authorization_code"),
                ("code", code),
                ("code_verifier", VERIFIER),
                ("redirect_uri", REDIRECT),
            ],
            changes,
        )
    }

    fn refresh(&self, tokens: &Value) -> Response {
        self.post(
            "token",
            &[("grant_type", "refresh_token"), ("refresh_token", tokens["refresh_token"].as_str().unwrap())],
            &[],
        )
    }

    fn sign_in(&self) -> Value {
        self.exchange(&self.code(), &[]).json().unwrap()
    }

    fn using(&self, token: &Value) -> Remote {
        Remote { url: self.url.clone(), token: token.as_str().unwrap().to_owned() }
    }
}

fn discovery_leads_from_a_refusal_to_a_working_token(team: &mut Team) {
    let refusal = HTTP.post(format!("{}/mcp", team.url)).send().unwrap();
    assert_eq!(refusal.status(), 401);
    let get = |url: &str| HTTP.get(url).send().unwrap().json::<Value>().unwrap();
    let resource = get(refusal.headers()["www-authenticate"].to_str().unwrap().split('"').nth(1).unwrap());
    assert_eq!(resource["resource"], format!("{}/mcp", team.url));
    let server = get(&format!(
        "{}/.well-known/oauth-authorization-server",
        resource["authorization_servers"][0].as_str().unwrap()
    ));
    assert_eq!((&server["issuer"], &server["code_challenge_methods_supported"]), (&json!(team.url), &json!(["S256"])));

    let app = App::with_member(team);
    let page = submit_password(&app.link(&[]), " LEAD ", PASSWORD).text().unwrap();
    assert_has(&page, &["&lt;b&gt;Connector", "https://claude.ai", "acme", "Search and read", "Save, retire"]);
    let answer = query(&consent(&app.link(&[]), "lead", &[]));
    assert_eq!((&answer["state"][..], &answer["iss"]), ("a b&c", &team.url));
    let tokens: Value = app.exchange(&answer["code"], &[]).json().unwrap();
    assert_eq!(
        (&tokens["scope"], &tokens["expires_in"]),
        (&json!("remem.read remem.write offline_access"), &json!(3600))
    );
    app.using(&tokens["access_token"]).capture("Deploys go out on Tuesdays");

    assert!(team.sql("SELECT password FROM accounts")[0].starts_with("$argon2id$"));
    let stored = team.sql("SELECT hash || detail FROM tokens").concat() + &team.log();
    for secret in
        [tokens["access_token"].as_str().unwrap(), tokens["refresh_token"].as_str().unwrap(), &answer["code"], PASSWORD]
    {
        assert!(!stored.contains(secret) && !team.machine.holds(secret));
    }
}

fn bad_requests_and_foreign_redirects_are_refused(team: &mut Team) {
    let register = |body: Value| HTTP.post(format!("{}/oauth/register", team.url)).json(&body).send().unwrap();
    for uri in
        ["http://example.test/cb", "javascript:alert(1)", "https://example.test/#x", "http://localhost.example.test/"]
    {
        assert_error(register(json!({ "redirect_uris": [uri] })), 400, "invalid_redirect_uri");
    }
    assert_error(register(json!({ "redirect_uris": 7 })), 400, "invalid_client_metadata");
    assert_error(register(json!({ "client_name": "x".repeat(70_000) })), 413, "invalid_client_metadata");

    let app = App::with_member(team);
    let open = |change| HTTP.get(app.link(&[change])).send().unwrap();
    for change in [
        ("client_id", "other\0"),
        ("redirect_uri", "https://example.test/"),
        ("redirect_uri", "http://localhost:9/other"),
        ("redirect_uri", "https://claude.ai:8/api/mcp/auth_callback"),
    ] {
        assert_eq!((open(change).status().as_u16(), location(&open(change))), (400, None), "{change:?}");
    }
    assert_eq!(open(("redirect_uri", "http://localhost:4711/callback")).status(), 200);
    for (change, error) in [
        (("response_type", "token"), "unsupported_response_type"),
        (("code_challenge_method", "plain"), "invalid_request"),
        (("code_challenge", ""), "invalid_request"),
        (("scope", "remem.admin"), "invalid_scope"),
        (("resource", "https://example.test/mcp"), "invalid_target"),
    ] {
        let local = HTTP.get(app.link(&[change, ("redirect_uri", "http://localhost/callback")])).send().unwrap();
        assert_eq!(query(&location(&local).unwrap())["error"], error);
        assert_eq!(location(&open(change)), None);
        assert_has(&open(change).text().unwrap(), &[&format!("href=\"{REDIRECT}?error={error}")]);
    }
    assert_error(app.post("token", &[("grant_type", "password")], &[]), 400, "unsupported_grant_type");

    let agent = team.agent("acme", "ci", "write");
    for header in [("origin", "https://example.test"), ("origin", "null"), ("host", "example.test")] {
        assert_eq!(agent.post("tools/list", json!({})).header(header.0, header.1).send().unwrap().status(), 403);
    }
    assert_eq!(agent.post("tools/list", json!({ "pad": "x".repeat(4 << 20) })).send().unwrap().status(), 413);
    assert_error(
        HTTP.post(format!("{}/api/v1/push", team.url))
            .bearer_auth(&agent.token)
            .json(&"x".repeat(32 << 20))
            .send()
            .unwrap(),
        413,
        "invalid_request",
    );
}

fn a_code_works_once_and_only_for_its_client(team: &mut Team) {
    let (app, other) = (App::with_member(team), App::register(team, "client_secret_post"));
    for change in [("code_verifier", "wrong"), ("redirect_uri", "http://localhost/callback")] {
        let code = app.code();
        assert_error(app.exchange(&code, &[change]), 400, "invalid_grant");
        assert_error(app.exchange(&code, &[]), 400, "invalid_grant");
    }
    let (code, secret) = (app.code(), other.registration["client_secret"].as_str().unwrap());
    assert_error(other.exchange(&code, &[("client_secret", "wrong")]), 401, "invalid_client");
    assert_error(other.exchange(&code, &[("client_secret", secret)]), 400, "invalid_grant");
    assert_error(app.exchange(&code, &[("resource", "https://example.test/mcp")]), 400, "invalid_target");
    assert_eq!(app.using(&json!(code)).status(), 401);
    let agent = app.using(&app.exchange(&code, &[]).json::<Value>().unwrap()["access_token"]);
    assert_eq!(agent.status(), 200);
    assert_error(app.exchange(&code, &[]), 400, "invalid_grant");
    assert_eq!(agent.status(), 401, "a replay ends what the code gave");

    let code = app.code();
    assert_eq!(
        at_once(6, |_| app.exchange(&code, &[]).status()).iter().filter(|status| status.is_success()).count(),
        1
    );
    let form = [("grant_type", "authorization_code"), ("code", &other.code()), ("code_verifier", VERIFIER)];
    assert_eq!(
        HTTP.post(format!("{}/oauth/token", team.url))
            .basic_auth(other.id(), Some(secret))
            .form(&form)
            .send()
            .unwrap()
            .status(),
        200
    );
}

fn refresh_tokens_rotate_and_can_be_revoked(team: &mut Team) {
    let app = App::with_member(team);
    let first = app.sign_in();
    let second: Value = app.refresh(&first).json().unwrap();
    assert_eq!((app.using(&second["access_token"]).status(), app.using(&second["refresh_token"]).status()), (200, 401));
    assert_error(app.refresh(&first), 400, "invalid_grant");
    assert_error(app.refresh(&second), 400, "invalid_grant");
    assert_eq!(app.using(&second["access_token"]).status(), 401);

    let revoke = |tokens: &Value| {
        assert_eq!(app.post("revoke", &[("token", tokens["refresh_token"].as_str().unwrap())], &[]).status(), 200)
    };
    let ways: [&dyn Fn(&Value); 3] = [&revoke, &|_| drop(team.admin(&["revoke", "acme", "lead"]).ok()), &|_| {
        drop(team.admin(&["remove", "acme", "lead"]).ok())
    }];
    for end in ways {
        let tokens = app.sign_in();
        end(&tokens);
        assert_eq!(app.using(&tokens["access_token"]).status(), 401);
        assert_error(app.refresh(&tokens), 400, "invalid_grant");
    }
}

fn tokens_expire_and_are_bound_to_this_server(team: &mut Team) {
    let app = App::with_member(team);
    let (tokens, code) = (app.sign_in(), app.code());
    team.sql("UPDATE tokens SET expires_at = 1 WHERE kind != 'refresh'");
    let refusal = app.using(&tokens["access_token"]).post("tools/list", json!({})).send().unwrap();
    assert_has(
        refusal.headers()["www-authenticate"].to_str().unwrap(),
        &[r#"error="invalid_token""#, "resource_metadata="],
    );
    assert_error(app.exchange(&code, &[]), 400, "invalid_grant");

    let tokens: Value = app.refresh(&tokens).json().unwrap();
    assert_eq!(app.using(&tokens["access_token"]).status(), 200);
    team.stop();
    let address = std::mem::replace(&mut team.url, "https://memory.example.test".to_owned());
    let _renamed = team.replica(&address);
    assert_eq!(app.using(&tokens["access_token"]).status(), 401);
    assert_error(app.refresh(&tokens), 400, "invalid_grant");
}

fn consent_can_be_refused_or_narrowed(team: &mut Team) {
    let app = App::with_member(team);
    team.admin(&["create", "other"]).ok();
    let foreign = team.sql("SELECT id FROM workspaces WHERE name = 'other'").remove(0);
    for choice in [("decision", "deny"), ("workspace", &foreign)] {
        assert_eq!(query(&consent(&app.link(&[]), "lead", &[choice]))["error"], "access_denied");
    }
    for (scope, choice) in [("remem.read remem.write", ("write", "")), ("remem.read", ("write", "yes"))] {
        let code = &query(&consent(&app.link(&[("scope", scope)]), "lead", &[choice]))["code"];
        let tokens: Value = app.exchange(code, &[]).json().unwrap();
        assert_eq!((&tokens["scope"], &tokens["refresh_token"]), (&json!("remem.read"), &Value::Null));
        let agent = app.using(&tokens["access_token"]);
        assert_eq!(agent.tools(), ["agent_search", "agent_read", "agent_timeline", "code_locate"]);
        let write = agent.post(
            "tools/call",
            json!({ "name": "agent_capture", "arguments": { "project": "shop", "text": "Sneaked in" } }),
        );
        assert_error(write.send().unwrap(), 403, "insufficient_scope");
        assert_has(&agent.search("sneaked"), &["No results"]);
    }
}

fn links_work_once_and_guessing_is_limited(team: &mut Team) {
    let link = team.admin(&["invite", "acme", "lead"]).ok().trim().to_owned();
    assert_has(&HTTP.get(&link).send().unwrap().text().unwrap(), &["Join acme"]);
    assert_has(&submit_password(&link, "", "short").text().unwrap(), &["too short"]);
    assert_eq!([(); 2].map(|()| submit_password(&link, "", PASSWORD).status().as_u16()), [200, 404]);
    assert!(!team.log().contains(link.rsplit('/').next().unwrap()));

    team.admin(&["create", "other"]).ok();
    let second = team.admin(&["invite", "other", "lead"]).ok();
    assert_eq!(submit_password(second.trim(), "", "taking the account over").status(), 403);
    team.admin(&["remove", "other", "lead"]).ok();
    assert_eq!(submit_password(second.trim(), "", PASSWORD).status(), 404);

    let app = App::register(team, "none");
    let (agent, reset) = (app.using(&app.sign_in()["access_token"]), team.admin(&["reset", "lead"]).ok());
    assert_eq!((submit_password(reset.trim(), "", "a second password").status().as_u16(), agent.status()), (200, 401));
    let guesses = at_once(14, |_| submit_password(&app.link(&[]), "lead", PASSWORD).status().as_u16());
    assert_eq!([403, 429].map(|status| guesses.iter().filter(|&&got| got == status).count()), [10, 4]);
    assert_eq!(submit_password(&app.link(&[]), "lead", "a second password").status(), 429);
    team.sql("UPDATE attempts SET expires_at = 1");
    assert_eq!(submit_password(&app.link(&[]), "lead", "a second password").status(), 200);
}
