use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use paddock_auth::{RateLimit, Refusal};
use serde_json::json;

use crate::support::{REDIRECT, Server, settings, wait_a_second};

fn limit(server: &Server, per_second: u32) -> RateLimit {
    RateLimit::new(server.store.clone(), NonZeroU32::new(per_second).unwrap())
}

fn admit(limit: &RateLimit, principal: &str, calls: u32) -> Result<(), Refusal> {
    limit.try_admit(principal, calls).unwrap_or_else(|| limit.admit(principal, calls))
}

#[test]
fn servers_share_each_principals_limit() {
    let server = Server::new(settings());
    server.store.check().unwrap();
    let limits = [limit(&server, 100), limit(&server.beside(settings()), 100)];
    let began = Instant::now();
    let verdicts: Vec<_> = (0..1000).map(|turn| admit(&limits[turn % 2], "ada", 1)).collect();
    let admitted = verdicts.iter().filter(|verdict| verdict.is_ok()).count() as u64;
    assert!((100..=100 * (began.elapsed().as_secs() + 1)).contains(&admitted), "{admitted}");
    let is_told_to_wait = |refusal: &Refusal| matches!(refusal, Refusal::RateLimited { retry_after } if *retry_after <= Duration::from_secs(1));
    assert!(verdicts.iter().filter_map(|verdict| verdict.as_ref().err()).all(is_told_to_wait));
    assert_eq!(admit(&limits[0], "bob", 60), Ok(()));
    assert!(admit(&limits[0], "eve", 101).is_err(), "a batch counts in full");
    wait_a_second();
    assert_eq!(admit(&limits[1], "ada", 1), Ok(()));
}

#[test]
fn most_calls_are_admitted_without_the_store() {
    let server = Server::new(settings());
    let limit = limit(&server, 1_000_000);
    let slow = (0..1000).filter(|_| limit.try_admit("ada", 1).is_none() && limit.admit("ada", 1).is_ok());
    assert!((1..10).contains(&slow.count()));
}

#[test]
fn with_the_store_down_nothing_is_let_through() {
    let (token, server) = (Server::new(settings()).token("all"), Server::new(settings()));
    std::fs::create_dir(server.folder.path().join("store.sqlite")).unwrap();
    assert_eq!(server.who(&token), Err(Refusal::Unavailable));
    assert_eq!(admit(&limit(&server, 100), "ada", 1), Err(Refusal::Unavailable));
    assert_eq!(server.register(json!({"redirect_uris": [REDIRECT]})).error(), "503 temporarily_unavailable");
    std::fs::remove_dir(server.folder.path().join("store.sqlite")).unwrap();
    assert!(server.who(&server.token("all")).is_ok());
}
