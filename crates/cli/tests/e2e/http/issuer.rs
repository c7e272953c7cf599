//! `--oauth-issuer`, against an issuer that the test runs on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use super::{Site, eventually, json_of};
use crate::support::Project;

struct Issuer {
    url: String,
    /// The number of the one key that it publishes. Without one it answers 500.
    published: Arc<Mutex<Option<u8>>>,
}

fn key(number: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[number; 32]).unwrap()
}

impl Issuer {
    fn start(published: Option<u8>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/team", listener.local_addr().unwrap());
        let issuer = Self { url: url.clone(), published: Arc::new(published.into()) };
        let published = issuer.published.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let (status, body) = match (head[0].split(' ').nth(1).unwrap(), *published.lock().unwrap()) {
                    (_, None) => (500, Value::Null),
                    ("/team/.well-known/openid-configuration", _) => {
                        (200, json!({"issuer": url, "jwks_uri": format!("{url}/keys")}))
                    }
                    ("/team/keys", Some(number)) => {
                        let (id, x) = (number.to_string(), BASE64.encode(key(number).public_key()));
                        (200, json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": id, "x": x}]}))
                    }
                    _ => (404, Value::Null),
                };
                _ = write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}");
            }
        });
        issuer
    }

    fn token(&self, number: u8, audience: &str) -> String {
        let expiry = jiff::Timestamp::now().as_second() + 3600;
        let header = json!({"alg": "EdDSA", "kid": number.to_string()});
        let claims = json!({"iss": self.url, "sub": "ada", "aud": audience, "exp": expiry, "scope": "read"});
        let message = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        format!("{message}.{}", BASE64.encode(key(number).sign(message.as_bytes())))
    }
}

#[test]
fn the_issuers_keys_are_fetched_once_it_is_up_and_again_when_they_rotate() {
    let (project, issuer) = (Project::with(&[("a.txt", "the content")]), Issuer::start(None));
    let site = Site::new(&project, &["--oauth-issuer", &issuer.url]);
    let [old, new] = [1, 2].map(|number| issuer.token(number, &format!("{}/mcp", site.url)));
    assert_eq!(site.status_for(&old), 503);

    *issuer.published.lock().unwrap() = Some(1);
    eventually(|| (site.status_for(&old) == 200).then_some(()));
    assert!(site.call(&old, "read_file", json!({"path": "a.txt"})).contains("the content"));
    assert_eq!(
        [&new, &issuer.token(1, "https://other.example")].map(|token| site.status_for(token)),
        [401, 401]
    );

    *issuer.published.lock().unwrap() = Some(2);
    eventually(|| ([&new, &old].map(|token| site.status_for(token)) == [200, 401]).then_some(()));
}

#[test]
fn an_oauth_client_is_told_which_scopes_to_ask_for() {
    let (project, issuer) = (Project::new(), Issuer::start(Some(1)));
    let site = Site::new(&project, &["--oauth-issuer", &issuer.url, "--profile", "workspace_write"]);
    let call = |name: &str| {
        let params = json!({"name": name, "arguments": {"path": "a.txt", "content": "a"}});
        site.request(&issuer.token(1, &site.url), "tools/call", params)
    };
    let refused = call("write_file");
    let challenge = refused.header("www-authenticate").unwrap();
    assert!(
        challenge.contains(r#"error="insufficient_scope""#) && challenge.ends_with(r#"scope="edit read""#)
    );
    assert_eq!((refused.status, json_of(refused)["id"].take()), (403, json!(1)));
    assert!(!project.path("a.txt").exists());
    // No scope would help with a tool that the profile lacks.
    assert_eq!(call("run_command").status, 200);
}
