use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use paddock_auth::Settings;
use serde_json::json;

use crate::support::{REDIRECT, Server, settings};

#[test]
fn a_registration_is_checked_and_bounded() {
    let server = Server::new(settings());
    let long = format!("https://client.example/{}", "x".repeat(512));
    for uri in [
        "javascript:alert(1)",
        "http://client.example/",
        "https://client.example/#x",
        "https://good.example@evil.example/",
        "http://localhost.evil.example/",
        "https://a.example/\r\nb",
        "/back",
        &long,
    ] {
        assert_eq!(
            server.register(json!({"redirect_uris": [uri]})).error(),
            "400 invalid_redirect_uri",
            "{uri}"
        );
    }
    assert_eq!(
        server.register(json!({"redirect_uris": vec![REDIRECT; 11]})).error(),
        "400 invalid_redirect_uri"
    );
    assert_eq!(server.register(json!({"redirect_uris": REDIRECT})).error(), "400 invalid_client_metadata");
    assert_eq!(server.register(json!({"redirect_uris": [REDIRECT], "x": "x".repeat(20_000)})).status(), 413);
    assert_eq!(
        (server.get("/register").status(), server.send("OPTIONS", "/register", &[], "").status()),
        (405, 204)
    );

    let mixed = json!({"redirect_uris": ["editor://back", REDIRECT], "client_name": "n".repeat(500)});
    let registered = server.register(mixed.clone());
    assert_eq!(
        (&registered.json()["redirect_uris"], registered.field("client_name").len()),
        (&json!([REDIRECT]), 80)
    );
    assert_eq!((1..100).find(|_| server.register(mixed.clone()).status() == 429), Some(60));
}

#[test]
fn a_flood_of_registrations_displaces_no_approved_client() {
    let server = Server::new(settings());
    let (approved, oldest) = (server.client(), server.client());
    let [_, refresh] = approved.connect(&server.token("all"));
    let table = server.store.table("new-clients");
    for number in 2..1000 {
        table.put(&number.to_string(), &(), Some(Duration::from_secs(1 << 22))).unwrap();
    }
    let newest = [server.client(), server.client()];
    assert_eq!(table.keys().unwrap().len(), 1000);
    assert_eq!((oldest.open(&[]).status(), newest[1].open(&[]).status()), (400, 200));
    assert_eq!(approved.refresh(&refresh, &[]).status(), 200);
}

#[test]
fn a_client_with_a_secret_must_show_it() {
    let server = Server::new(settings());
    let registered = server
        .register(json!({"redirect_uris": [REDIRECT], "token_endpoint_auth_method": "client_secret_post"}));
    let (client, secret) =
        (server.known_client(&registered.field("client_id")), registered.field("client_secret"));
    let code = client.code(&server.token("all"));
    for wrong in ["", "wrong"] {
        assert_eq!(client.redeem(&code, &[("client_secret", wrong)]).error(), "401 invalid_client");
    }
    let [_, refresh] = client.redeem(&code, &[("client_secret", &secret)]).tokens();
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{secret}", client.id)));
    let form = format!("grant_type=refresh_token&refresh_token={refresh}");
    assert_eq!(server.send("POST", "/token", &[("authorization", &basic)], &form).status(), 200);
}

#[test]
fn on_loopback_only_the_port_may_differ() {
    let server = Server::new(settings());
    let client = server.known_client(
        &server.register(json!({"redirect_uris": ["http://127.0.0.1/back"]})).field("client_id"),
    );
    client
        .open(&[("redirect_uri", "http://127.0.0.1:49152/back")])
        .assert_stops(200, "a program on this computer");
    for uri in [
        "http://127.0.0.1:49152/other",
        "http://localhost/back",
        "http://127.0.0.1:1@evil.example/back",
        "http://127.0.0.11/back",
    ] {
        client.open(&[("redirect_uri", uri)]).assert_stops(400, "redirect_uri");
    }
}

#[test]
fn a_client_may_be_known_by_a_document_that_names_itself() {
    let id = "https://app.example/client.json";
    let fetch = move |url: &str| {
        assert!(url.starts_with("https://app.example/") && url.ends_with(".json"), "{url}");
        let document = match url.ends_with("nameless.json") {
            true => json!({"client_id": url, "redirect_uris": [REDIRECT]}),
            false => json!({"client_id": id, "client_name": "App", "redirect_uris": [REDIRECT]}),
        };
        Ok(document.to_string().into_bytes())
    };
    let server = Server::new(Settings { client_documents: Some(Arc::new(fetch)), ..settings() });
    let client = server.known_client(id);
    client.open(&[]).assert_stops(200, "<dt>Published by</dt><dd>app.example</dd>");
    assert!(server.who(&client.connect(&server.token("all"))[0]).is_ok());
    client.open(&[("redirect_uri", "https://app.example/other")]).assert_stops(400, "redirect_uri");
    server.known_client("https://app.example/copy.json").open(&[]).assert_stops(400, "not its own");
    server.known_client("https://app.example/nameless.json").open(&[]).assert_stops(400, "has no name");
    for unfit in
        ["http://app.example/client.json", "https://app.example/", "https://app.example/a/../client.json"]
    {
        server.known_client(unfit).open(&[]).assert_stops(400, "not registered");
    }
}
