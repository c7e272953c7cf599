use std::net::TcpListener;
use std::path::Path;

use paddock_core::Code;
use paddock_store::{Store, StoreError, every_installation_key, installation_key};

use crate::valkey::{PASSWORD, Valkey, eventually};

fn error_of(url: &str) -> String {
    let error = Store::new(url, Path::new("unused")).and_then(|store| store.check()).unwrap_err();
    format!("{error} {error:?}")
}

#[test]
fn a_malformed_address_is_not_repeated() {
    for url in
        ["redis://:sesame@", "redis://u:sesame/x@host", "sesame", "ftp://:sesame@host", "redis://:sesame@[/"]
    {
        let error = error_of(url);
        assert!(error.contains("BadAddress") && !error.contains("sesame"), "{error}");
    }
}

#[test]
fn a_store_that_hangs_is_given_up_on_and_not_dialled_by_every_caller() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let store =
        Store::new(&format!("redis://{}", silent.local_addr().unwrap()), Path::new("unused")).unwrap();
    assert!((0..20).all(|_| store.check().is_err()));
    silent.set_nonblocking(true).unwrap();
    assert!((1..5).contains(&silent.incoming().map_while(Result::ok).count()));
}

#[test]
fn it_refuses_while_the_store_is_down_and_then_recovers() {
    let Some(mut valkey) = Valkey::if_named() else { return };
    let store = valkey.store();
    store.key_values("ada").set("k", "kept", None).unwrap();
    valkey.kill();
    assert_eq!(store.key_values("ada").get("k").unwrap_err().code, Code::StoreUnavailable);
    assert!(!error_of(&valkey.url()).contains(PASSWORD));
    valkey.start();
    eventually(|| store.check().is_ok());
    assert_eq!(store.key_values("ada").get("k").unwrap().unwrap(), "kept");
}

#[test]
fn a_wrong_password_and_a_newer_format_are_refused() {
    let Some(valkey) = Valkey::if_named() else { return };
    let error = error_of(&format!("redis://:sesame@127.0.0.1:{}", valkey.port));
    assert!(error.to_lowercase().contains("password") && !error.contains("sesame"), "{error}");
    let mut connection = redis::Client::open(valkey.url()).unwrap().get_connection().unwrap();
    redis::cmd("SET").arg("paddock:format").arg(2).exec(&mut connection).unwrap();
    assert!(matches!(valkey.store().check(), Err(StoreError::OtherFormat(2))));
}

#[test]
fn a_full_store_takes_no_more_and_can_still_be_read_and_emptied() {
    let Some(valkey) = Valkey::if_named() else { return };
    valkey.store().key_values("ada").set("k", "kept", None).unwrap();
    let mut connection = redis::Client::open(valkey.url()).unwrap().get_connection().unwrap();
    redis::cmd("CONFIG").arg(&["SET", "maxmemory", "1"]).exec(&mut connection).unwrap();
    assert!(valkey.store().key_values("ada").set("k", "more", None).is_err());
    assert_eq!(valkey.store().key_values("ada").get("k").unwrap().unwrap(), "kept");
    assert_eq!(valkey.store().key_values("ada").delete("k"), Ok(true));
}

#[test]
fn a_store_that_would_evict_its_tables_is_refused() {
    let Some(valkey) = Valkey::if_named() else { return };
    let mut connection = redis::Client::open(valkey.url()).unwrap().get_connection().unwrap();
    for (bytes, policy, is_refused) in
        [("0", "allkeys-lru", false), ("1gb", "volatile-lru", false), ("1gb", "allkeys-lru", true)]
    {
        let settings = ["SET", "maxmemory", bytes, "maxmemory-policy", policy];
        redis::cmd("CONFIG").arg(&settings).exec(&mut connection).unwrap();
        assert_eq!(matches!(valkey.store().check(), Err(StoreError::Evicts)), is_refused, "{policy}");
    }
}

#[test]
fn a_folder_keeps_each_key_that_a_store_has_replaced() {
    let replica = tempfile::tempdir().unwrap();
    let mut keys = vec![installation_key(replica.path()).unwrap()];
    for _ in 0..2 {
        let (Some(valkey), first) = (Valkey::if_named(), tempfile::tempdir().unwrap()) else { return };
        let replaced =
            [&first, &replica].map(|folder| valkey.store().share_installation_key(folder.path()).unwrap());
        assert_eq!(replaced, [false, true]);
        keys.push(installation_key(first.path()).unwrap());
    }
    assert_eq!(every_installation_key(replica.path()), [keys[2], keys[0], keys[1]]);
}
