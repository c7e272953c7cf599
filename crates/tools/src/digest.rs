//! The hash algorithms that tools offer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::digest::DynDigest;

#[derive(Clone, Copy, Deserialize, JsonSchema, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha256,
    Sha512,
}

pub struct Hasher(Box<dyn DynDigest>);

impl Hasher {
    pub fn new(algorithm: Algorithm) -> Self {
        Self(match algorithm {
            Algorithm::Md5 => Box::new(md5::Md5::default()),
            Algorithm::Sha1 => Box::new(sha1::Sha1::default()),
            Algorithm::Sha256 => Box::new(sha2::Sha256::default()),
            Algorithm::Sha512 => Box::new(sha2::Sha512::default()),
        })
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn into_hex(self) -> String {
        base16ct::lower::encode_string(&self.0.finalize())
    }
}
