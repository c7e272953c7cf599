use http::HeaderMap;
use http::header::AUTHORIZATION;
use paddock_auth::Settings;
use serde_json::json;

use crate::support::{ADDRESS, REDIRECT, Server, scopes, settings};

#[test]
fn a_clients_words_stay_text_on_a_page_that_cannot_be_framed() {
    let server = Server::new(settings());
    let metadata =
        json!({"client_name": "<script>alert(\"1\")</script>\u{202e}\u{1b}&", "redirect_uris": [REDIRECT]});
    let client = server.known_client(&server.register(metadata).field("client_id"));
    let page = client.open(&[("scope", "\"><i> git"), ("state", "\"><i>")]);
    page.assert_stops(200, "<bdi>&lt;script&gt;alert(&quot;1&quot;)&lt;/script&gt;&amp;</bdi>");
    page.assert_stops(200, "<dd>client.example</dd>");
    assert!(page.text().contains("value=\"git\" checked") && page.text().contains("value=\"read\">"));
    assert!(!page.text().contains("<i>"));
    assert!(page.header("content-security-policy").starts_with("default-src 'none'"));
    assert!(page.header("content-security-policy").contains("frame-ancestors 'none'"));
    assert_eq!((page.header("x-frame-options"), page.header("access-control-allow-origin")), ("DENY", ""));
}

#[test]
fn a_wrong_client_or_redirect_gets_no_way_back() {
    let server = Server::new(settings());
    let client = server.client();
    client.open(&[("client_id", "nobody")]).assert_stops(400, "not registered");
    for uri in [
        "https://evil.example/back?app=1",
        "https://client.example/back",
        "https://client.example:8443/back?app=1",
        &format!("{REDIRECT}&x"),
    ] {
        let page = client.open(&[("redirect_uri", uri)]);
        page.assert_stops(400, "redirect_uri");
        assert!(!page.text().contains("href"));
    }
}

#[test]
fn any_other_fault_is_shown_with_a_link_back() {
    let server = Server::new(settings());
    let client = server.client();
    for (change, error) in [
        (("code_challenge", ""), "invalid_request"),
        (("code_challenge", "short"), "invalid_request"),
        (("code_challenge_method", "plain"), "invalid_request"),
        (("code_challenge_method", ""), "invalid_request"),
        (("response_type", "token"), "unsupported_response_type"),
        (("resource", "https://paddock.example.evil.example/mcp"), "invalid_target"),
        (("resource", "https://paddock.example/other"), "invalid_target"),
    ] {
        let page = client.open(&[change]);
        page.assert_stops(400, &format!("href=\"{REDIRECT}&amp;error={error}&amp;"));
        page.assert_stops(400, "iss=https%3A%2F%2Fpaddock.example");
    }
}

#[test]
fn denying_needs_no_token_and_gives_no_code() {
    let server = Server::new(settings());
    let back = server.client().submit(&[("decision", "deny")]).returned();
    assert_eq!((&*back["error"], &*back["iss"], back.get("code")), ("access_denied", ADDRESS, None));
}

#[test]
fn the_grant_stays_within_the_owners_token_and_what_is_offered() {
    let server = Server::new(settings());
    let client = server.client();
    let token = server.token("read:read_file git exec");
    let back = client
        .submit(&[("token", &token), ("scope", "read"), ("scope", "edit"), ("scope", "exec")])
        .returned();
    let [access, _] = client.redeem(&back["code"], &[]).tokens();
    assert_eq!(server.who(&access).unwrap(), "ada: read:read_file");
    client.submit(&[("token", &token), ("scope", "edit")]).assert_stops(400, "at least one permission");
    client.submit(&[("token", &access)]).assert_stops(403, "not a token");
}

#[test]
fn a_form_from_elsewhere_is_refused() {
    let server = Server::new(settings());
    let (client, token) = (server.client(), server.token("all"));
    let (page, anothers, link) = (client.open(&[]), client.open(&[]), client.link(&[]));
    let post = |link: &str, cookie, origin, check: &str| {
        let form = format!("check={check}&decision=allow&scope=read&token={token}");
        server.send("POST", link, &[("cookie", cookie), ("origin", origin)], &form)
    };
    let check = page.check();
    for refused in [
        post(&link, "", ADDRESS, &check),
        post(&link, anothers.cookie(), ADDRESS, &check),
        post(&link, page.cookie(), "https://evil.example", &check),
        post(&link, page.cookie(), ADDRESS, ""),
        post(&link, page.cookie(), ADDRESS, &format!("9{check}")),
        post(&server.client().link(&[]), page.cookie(), ADDRESS, &check),
    ] {
        refused.assert_stops(403, "another site");
    }
    assert!(post(&link, page.cookie(), ADDRESS, &check).returned().contains_key("code"));
}

#[test]
fn guessing_is_cut_off_without_locking_the_owner_out() {
    let supplied = "a-token-that-a-person-chose";
    let server = Server::new(Settings { supplied_token: Some(supplied.to_owned()), ..settings() });
    let client = server.client();
    for _ in 0..10 {
        let page = client.submit(&[("token", "my-guess")]);
        page.assert_stops(403, "not a token");
        assert!(!page.text().contains("my-guess"));
    }
    let page = client.submit(&[("token", supplied)]);
    page.assert_stops(429, "too many");
    assert_ne!(page.header("retry-after"), "");
    assert!(client.submit(&[("token", &server.token("all"))]).returned().contains_key("code"));
}

#[test]
fn the_host_header_matters_only_between_names_for_loopback() {
    let issuer = |address: &str, host| {
        let server = Server::new(Settings { address: address.to_owned(), ..settings() });
        server.send("GET", "/.well-known/oauth-authorization-server", &[("host", host)], "").field("issuer")
    };
    assert_eq!(issuer("http://127.0.0.1:3000", "localhost:3000"), "http://localhost:3000");
    assert_eq!(issuer("http://127.0.0.1:3000", "evil.example:3000"), "http://127.0.0.1:3000");
    assert_eq!(issuer("https://paddock.example/team/mcp/", "localhost"), "https://paddock.example/team");
}

#[test]
fn nobody_is_asked_for_a_token_over_plain_http() {
    let server = Server::new(Settings { address: "http://paddock.example".to_owned(), ..settings() });
    assert!(
        !server.auth.serves("/authorize") && !server.auth.serves("/.well-known/oauth-protected-resource")
    );
    assert!(server.who(&server.token("all")).is_ok());
}

#[test]
fn only_scopes_that_read_are_ticked_for_the_owner() {
    let offered = scopes("read git edit manage tasks exec network utility diagnostics admin benchmark");
    let server = Server::new(Settings { offered, ..settings() });
    for (asked, ticked) in [
        ("", &["read", "git", "diagnostics"][..]),
        ("all", &["read", "git", "diagnostics"]),
        ("git exec edit:undo", &["git"]),
    ] {
        let page = server.client().open(&[("scope", asked)]);
        let boxes = page.text().split("name=\"scope\" value=\"").skip(1);
        let found: Vec<_> =
            boxes.filter_map(|rest| rest.split('>').next()?.strip_suffix("\" checked")).collect();
        assert_eq!(found, ticked, "{asked}");
    }
}

#[test]
fn only_an_oauth_client_is_told_to_ask_for_more() {
    let server = Server::new(settings());
    let token = server.token("all");
    let challenge = |token: &str| {
        let headers = HeaderMap::from_iter([(AUTHORIZATION, format!("Bearer {token}").parse().unwrap())]);
        server.auth.step_up(&scopes("edit"), &"/mcp".parse().unwrap(), &headers)
    };
    assert!(challenge(&token).is_none() && challenge(&server.client().connect(&token)[0]).is_some());
}
