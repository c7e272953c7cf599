//! The pure policy. Nothing here has a network at all.

use std::net::{IpAddr, Ipv4Addr};

use paddock_core::Code::{self, *};
use paddock_net::{HostPattern, Policy, is_public};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use url::Url;

use crate::mock::lists;

fn verdict(policy: &Policy, url: &str) -> Option<Code> {
    policy.check_url(&Url::parse(url).unwrap()).err().map(|failure| failure.code)
}

#[test]
fn each_special_block_is_refused_to_its_edges_and_no_further() {
    let special = "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.100.100.200 100.127.255.255 \
        127.0.0.1 127.255.255.255 168.63.129.16 169.254.0.0 169.254.169.254 169.254.255.255 172.16.0.0 \
        172.31.255.255 192.0.0.0 192.0.0.192 192.0.0.255 192.0.2.0 192.0.2.255 192.88.99.1 192.168.0.0 \
        192.168.255.255 198.18.0.0 198.19.255.255 198.51.100.0 198.51.100.255 203.0.113.0 203.0.113.255 224.0.0.0 \
        239.255.255.255 240.0.0.0 255.255.255.255 \
        :: ::1 ::8.8.8.8 ::ffff:10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::8.8.8.8 100::1 100:0:0:1::1 \
        1fff:ffff:: 2001::1 2001:2::1 2001:1ff:ffff:: 2001:db8::1 2002:a00:1:: 3fff::1 3fff:fff:ffff:: 4000:: 5f00::1 \
        fc00:: fd00:ec2::254 fe80::1 fec0::1 ff02::1 2606:4700::5efe:10.0.0.1 2606:4700::200:5efe:127.0.0.1";
    let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 \
        169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 192.0.3.0 192.88.98.255 192.88.100.0 \
        192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 198.51.99.255 198.51.101.0 203.0.112.255 203.0.114.0 \
        223.255.255.255 ::ffff:8.8.8.8 64:ff9b::8.8.8.8 2001:200::1 2001:db7:ffff:: 2001:db9:: 2003::1 2606:4700::1111";
    for (addresses, expected) in [(special, false), (public, true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[test]
fn no_spelling_of_a_local_host_passes() {
    let hosts = "127.1 2130706433 0x7f000001 0177.0.0.1 0x7f.1 127.0.0.1. %31%32%37.0.0.1 ①②⑦。０。０。１ 0 \
        [::1] [0:0:0:0:0:0:0:1] [::ffff:7f00:1] [::FFFF:169.254.169.254] [64:ff9b::a9fe:a9fe] 0251.0376.43518 \
        localhost LOCALHOST. a.localhost metadata instance-data metadata.google.internal Metadata.Goog. \
        printer.local router.home.arpa a.test a.invalid";
    for host in hosts.split_whitespace() {
        assert_eq!(
            verdict(&Policy::default(), &format!("http://{host}/")),
            Some(BlockedDestination),
            "{host}"
        );
    }
}

#[test]
fn schemes_ports_and_credentials() {
    for (url, expected) in [
        ("http://example.com", None),
        ("https://example.com:8443/a?b#c", None),
        ("http://example.com:8080", None),
        ("http://example.com:443", None),
        ("https://bücher.example.com", None),
        ("http://8.8.8.8", None),
        ("http://example.com:22", Some(BlockedDestination)),
        ("https://example.com:0", Some(BlockedDestination)),
        ("ftp://example.com:80", Some(BlockedDestination)),
        ("file:///etc/hostname", Some(BlockedDestination)),
        ("https://ada@example.com", Some(BlockedDestination)),
        ("https://:word@example.com", Some(BlockedDestination)),
        ("http://example.com..", Some(InvalidArgument)),
    ] {
        assert_eq!(verdict(&Policy::default(), url), expected, "{url}");
    }
    let https_only = Policy { https_only: true, ..Policy::default() };
    assert_eq!(verdict(&https_only, "http://example.com:443"), Some(HttpsRequired));
    assert_eq!(verdict(&https_only, "https://example.com"), None);
}

#[test]
fn the_lists_only_narrow() {
    let allow = ["Docs.rs.", "*.example.com", "bücher.de", "10.0.0.1", "localhost"];
    let policy = lists(Some(&allow), &["bad.example.com", "*.ads.example.com", "8.8.8.8"]);
    for (host, expected) in [
        ("docs.rs", None),
        ("DOCS.RS.", None),
        ("xn--bcher-kva.de", None),
        ("a.b.example.com", None),
        ("ads.example.com", None),
        ("a.docs.rs", Some(HostNotAllowed)),
        ("example.com", Some(HostNotAllowed)),
        ("notexample.com", Some(HostNotAllowed)),
        ("a.example.com.evil.org", Some(HostNotAllowed)),
        ("BAD.example.com.", Some(HostDenied)),
        ("x.ads.example.com", Some(HostDenied)),
        ("0x08080808", Some(HostDenied)),
        ("[::ffff:8.8.8.8]", Some(HostDenied)),
        ("10.0.0.1", Some(BlockedDestination)),
        ("localhost", Some(BlockedDestination)),
    ] {
        assert_eq!(verdict(&policy, &format!("https://{host}/")), expected, "{host}");
    }
    assert_eq!(verdict(&lists(Some(&[]), &[]), "https://example.com"), Some(HostNotAllowed));
}

#[test]
fn an_entry_that_would_match_nothing_is_an_error() {
    for entry in [
        "",
        "*",
        "*.",
        "a.*.com",
        "*example.com",
        ".example.com",
        "https://a.com",
        "a.com:443",
        "a.com/x",
        "*.8.8.8.8",
    ] {
        assert!(entry.parse::<HostPattern>().is_err(), "{entry}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_spelling_of_an_address_gets_the_same_verdict(
        first in prop::sample::select(vec![0u32, 8, 10, 100, 127, 169, 172, 192, 198, 203, 230]),
        rest in 0..1u32 << 24,
    ) {
        let bits = first << 24 | rest;
        let address = Ipv4Addr::from_bits(bits);
        let expected = is_public(IpAddr::V4(address));
        prop_assert!(!(expected && (address.is_private() || address.is_loopback() || address.is_multicast())));
        for host in [
            format!("{bits}"),
            format!("{bits:#x}"),
            format!("0{bits:o}"),
            format!("{first}.{rest}"),
            format!("[::ffff:{address}]"),
            format!("[64:ff9b::{address}]"),
        ] {
            prop_assert_eq!(verdict(&Policy::default(), &format!("http://{host}/")).is_none(), expected, "{}", host);
        }
    }
}
