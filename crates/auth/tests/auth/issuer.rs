use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use jsonwebtoken::get_current_timestamp as now;
use paddock_auth::{Fetch, OutsideIssuer, Refusal, Settings};
use parking_lot::Mutex;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as P256, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};

use crate::support::{Server, settings, wait_a_second};

const ISSUER: &str = "https://id.example/team";
const METADATA: &str = "https://id.example/team/.well-known/openid-configuration";
const KEYS: &str = "https://id.example/keys";

#[derive(Default)]
struct Site {
    pages: Mutex<HashMap<&'static str, Value>>,
    fetches: AtomicUsize,
}

struct Key(&'static str, EcdsaKeyPair);

impl Fetch for Site {
    fn get(&self, url: &str) -> Result<Vec<u8>, String> {
        self.fetches.fetch_add(usize::from(url == KEYS), Ordering::Relaxed);
        self.pages.lock().get(url).map(|page| page.to_string().into_bytes()).ok_or("404".to_owned())
    }
}

impl Site {
    fn with(key: Value) -> Arc<Self> {
        let site = Arc::new(Self::default());
        site.pages.lock().insert(METADATA, json!({"issuer": ISSUER, "jwks_uri": KEYS}));
        site.publish(key);
        site
    }

    fn publish(&self, key: Value) {
        self.pages.lock().insert(KEYS, json!({"keys": [{"kty": "future"}, key]}));
    }

    fn server(self: &Arc<Self>, audience: Option<&str>) -> Server {
        let issuer = OutsideIssuer {
            url: ISSUER.to_owned(),
            audience: audience.map(str::to_owned),
            fetch: self.clone(),
        };
        Server::new(Settings { issuer: Some(issuer), ..settings() })
    }
}

impl Key {
    fn new(id: &'static str) -> Self {
        let random = SystemRandom::new();
        let document = EcdsaKeyPair::generate_pkcs8(&P256, &random).unwrap();
        Self(id, EcdsaKeyPair::from_pkcs8(&P256, document.as_ref(), &random).unwrap())
    }

    fn public(&self) -> Value {
        let (x, y) = self.1.public_key().as_ref()[1..].split_at(32);
        json!({"kty": "EC", "crv": "P-256", "kid": self.0, "x": BASE64.encode(x), "y": BASE64.encode(y)})
    }

    fn sign(&self, changes: Value) -> String {
        let header = json!({"alg": "ES256", "kid": self.0});
        jwt(header, changes, |message| self.1.sign(&SystemRandom::new(), message).unwrap().as_ref().to_vec())
    }
}

/// Good claims, with `changes` replaced, or removed where they are null.
fn jwt(header: Value, changes: Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    let mut claims = json!({"iss": ISSUER, "sub": "ada", "aud": "https://paddock.example/mcp", "exp": now() + 600, "scope": "openid read"});
    let members = claims.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    let message = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{message}.{}", BASE64.encode(sign(message.as_bytes())))
}

#[test]
fn the_issuer_takes_the_place_of_the_built_in_one() {
    let key = Key::new("one");
    let site = Site::with(key.public());
    let server = site.server(None);
    assert_eq!(server.who(&key.sign(json!({}))).unwrap(), "oauth:ada: read");
    assert_eq!(
        server.who(&key.sign(json!({"scope": null, "scp": ["git", "kv:read"]}))).unwrap(),
        "oauth:ada: git kv:read"
    );
    assert!(matches!(server.who(&key.sign(json!({"scope": "openid"}))), Err(Refusal::InsufficientScope(_))));
    assert_eq!(site.fetches.load(Ordering::Relaxed), 1);
    assert_eq!(
        server.get("/.well-known/oauth-protected-resource").json()["authorization_servers"],
        json!([ISSUER])
    );
    assert!(!server.auth.serves("/authorize") && server.auth.first_token().unwrap().is_none());
    let token = server.token("all");
    assert!(server.who(&token).is_ok());
    assert!(server.who(&server.beside(settings()).client().connect(&token)[0]).is_err());

    let named = site.server(Some("api://paddock"));
    assert!(
        named.who(&key.sign(json!({"aud": ["x", "api://paddock"]}))).is_ok()
            && named.who(&key.sign(json!({}))).is_err()
    );
}

#[test]
fn each_claim_and_the_signature_must_hold() {
    let key = Key::new("one");
    let server = Site::with(key.public()).server(None);
    let wrong = json!({"iss": "https://id.example/other", "aud": "https://other.example/mcp", "exp": now() - 120, "sub": "a\nb"});
    for (claim, value) in wrong.as_object().unwrap() {
        for value in [value, &Value::Null] {
            assert_eq!(
                server.who(&key.sign(json!({claim: value}))),
                Err(Refusal::InvalidToken),
                "{claim}: {value}"
            );
        }
    }
    for token in [
        key.sign(json!({"nbf": now() + 120})),
        Key::new("one").sign(json!({})),
        jwt(json!({"alg": "none"}), json!({}), |_| Vec::new()),
    ] {
        assert_eq!(server.who(&token), Err(Refusal::InvalidToken));
    }
}

#[test]
fn a_published_key_is_never_a_shared_secret() {
    let server = Site::with(json!({"kty": "oct", "k": BASE64.encode("public")})).server(None);
    let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, b"public");
    let token =
        jwt(json!({"alg": "HS256"}), json!({}), |message| ring::hmac::sign(&key, message).as_ref().to_vec());
    assert_eq!(server.who(&token), Err(Refusal::InvalidToken));
}

#[test]
fn an_rsa_signature_made_by_openssl_is_accepted() {
    let vector: Value = serde_json::from_str(include_str!("rsa.json")).unwrap();
    let server = Site::with(vector["key"].clone()).server(None);
    for (algorithm, signature) in vector["signatures"].as_object().unwrap() {
        let token = |scope| {
            let signature = BASE64.decode(signature.as_str().unwrap()).unwrap();
            jwt(json!({"alg": algorithm}), json!({"exp": 9_999_999_999_u64, "scope": scope}), |_| {
                signature.clone()
            })
        };
        assert_eq!(server.who(&token("read")).unwrap(), "oauth:ada: read");
        assert_eq!(server.who(&token("all")), Err(Refusal::InvalidToken));
    }
}

#[test]
fn rotation_is_followed_but_unknown_keys_cause_no_flood() {
    let (old, new) = (Key::new("old"), Key::new("new"));
    let site = Site::with(old.public());
    let server = site.server(None);
    assert!(server.who(&old.sign(json!({}))).is_ok());
    assert!((0..20).all(|_| server.who(&new.sign(json!({}))) == Err(Refusal::InvalidToken)));
    assert!(site.fetches.load(Ordering::Relaxed) < 5);
    site.publish(new.public());
    (0..2).for_each(|_| wait_a_second());
    assert!(server.who(&new.sign(json!({}))).is_ok());
    assert_eq!(server.who(&old.sign(json!({}))), Err(Refusal::InvalidToken));
}

#[test]
fn keys_are_taken_only_from_the_named_issuer_over_https() {
    let key = Key::new("one");
    for metadata in [
        json!({"issuer": "https://id.example", "jwks_uri": KEYS}),
        json!({"issuer": ISSUER, "jwks_uri": "http://id.example/keys"}),
        json!({}),
    ] {
        let site = Site::with(key.public());
        site.pages
            .lock()
            .extend([(METADATA, metadata), ("http://id.example/keys", json!({"keys": [key.public()]}))]);
        assert_eq!(site.server(None).who(&key.sign(json!({}))), Err(Refusal::Unavailable));
    }
}
