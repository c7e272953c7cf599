//! Fake secrets, generated so that the repository holds nothing shaped like a real one.

use paddock_screen::Rule;

pub const ALPHANUMERIC: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
pub const BASE64: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
pub const BASE64URL: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
pub const BASE32: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
pub const HEX: &str = "0123456789abcdef";
const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// A seeded generator.
pub struct Fakes(pub u64);

impl Fakes {
    pub fn string(&mut self, alphabet: &str, length: usize) -> String {
        let pick = |_| {
            self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            char::from(alphabet.as_bytes()[(self.0 >> 33) as usize % alphabet.len()])
        };
        (0..length).map(pick).collect()
    }

    /// One token of each self-identifying kind.
    pub fn tokens(&mut self) -> Vec<(Rule, String)> {
        let jwt = format!("eyJ{}.eyJ{}.", self.string(BASE64URL, 33), self.string(BASE64URL, 60));
        [
            (Rule::AwsKeyId, "AKIA", BASE32, 16),
            (Rule::AwsKeyId, "ASIA", BASE32, 16),
            (Rule::GithubToken, "ghp_", ALPHANUMERIC, 36),
            (Rule::GithubToken, "ghs_", ALPHANUMERIC, 36),
            (Rule::GithubFineGrainedToken, "github_pat_", ALPHANUMERIC, 82),
            (Rule::GitlabToken, "glpat-", BASE64URL, 20),
            (Rule::SlackToken, "xoxb-1234-5678-", ALPHANUMERIC, 24),
            (Rule::StripeKey, "sk_live_", ALPHANUMERIC, 24),
            (Rule::StripeKey, "whsec_", ALPHANUMERIC, 32),
            (Rule::AnthropicKey, "sk-ant-api03-", BASE64URL, 95),
            (Rule::OpenaiKey, "sk-", ALPHANUMERIC, 48),
            (Rule::OpenaiKey, "sk-proj-", BASE64URL, 156),
            (Rule::GoogleKey, "AIza", BASE64URL, 35),
            (Rule::NpmToken, "npm_", ALPHANUMERIC, 36),
            (Rule::PypiToken, "pypi-AgE", BASE64URL, 150),
            (Rule::HuggingFaceToken, "hf_", LETTERS, 34),
            (Rule::PaddockToken, "pdk_", BASE64URL, 43),
            (Rule::PaddockToken, "pdk_rt_", BASE64URL, 43),
            (Rule::AgeKey, "AGE-SECRET-KEY-1", BASE32, 58),
            (Rule::DigitaloceanToken, "dop_v1_", HEX, 64),
            (Rule::DockerToken, "dckr_pat_", BASE64URL, 27),
            (Rule::GroqKey, "gsk_", ALPHANUMERIC, 52),
            (Rule::SendgridKey, "SG.", BASE64URL, 66),
            (Rule::ShopifyToken, "shpat_", HEX, 32),
            (Rule::VaultToken, "hvs.", BASE64URL, 90),
            (Rule::PrivateKey, "LS0tLS1CRUdJTiBQUklWQVRF", BASE64, 400),
            (Rule::Jwt, &jwt, BASE64URL, 43),
        ]
        .map(|(rule, prefix, alphabet, length)| (rule, prefix.to_owned() + &self.string(alphabet, length)))
        .into()
    }

    /// The lines of a key block with this many full lines of material.
    pub fn key_lines(&mut self, label: &str, full_lines: usize) -> Vec<String> {
        let mut lines = vec![boundary("BEGIN", label)];
        lines.extend((0..full_lines).map(|_| self.string(BASE64, 64)));
        lines.extend([self.string(BASE64, 10) + "==", boundary("END", label)]);
        lines
    }
}

pub fn boundary(word: &str, label: &str) -> String {
    format!("-----{word} {label}-----")
}
