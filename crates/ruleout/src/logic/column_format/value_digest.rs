//! A compact record of which text values a column had, which does not store the values.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A column with more distinct values has no digest: new values are normal there.
const MAX_HASH_COUNT: usize = 200;

/// The 16-bit hashes of normalised values. It has no false negatives, and at most 0.3 % false positives.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct ValueDigest(BTreeSet<u16>);

impl ValueDigest {
    /// The digest with `values` added, or `None` if there are too many.
    pub fn with_values(&self, values: impl Iterator<Item = String>) -> Option<Self> {
        Self::from_hashes(self.0.iter().copied().chain(values.map(|value| compute_hash(&value))))
    }

    fn from_hashes(hashes: impl Iterator<Item = u16>) -> Option<Self> {
        let mut distinct_hashes = BTreeSet::new();
        for hash in hashes {
            distinct_hashes.insert(hash);
            if distinct_hashes.len() > MAX_HASH_COUNT {
                return None;
            }
        }
        Some(Self(distinct_hashes))
    }

    /// The digest of the values of both, or `None` if either is absent or there are too many.
    pub fn merge(first: Option<&Self>, second: Option<&Self>) -> Option<Self> {
        Self::from_hashes(first?.0.union(&second?.0).copied())
    }

    pub fn may_contain(&self, value: &str) -> bool {
        self.0.contains(&compute_hash(value))
    }
}

/// 32-bit FNV-1a, XOR-folded to 16 bits. Model files store it, so it must not change.
fn compute_hash(value: &str) -> u16 {
    let hash =
        value.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (hash ^ hash >> 16) as u16
}

impl From<ValueDigest> for String {
    fn from(digest: ValueDigest) -> Self {
        Vec::from_iter(digest.0.iter().map(|hash| format!("{hash:04x}"))).join(" ")
    }
}

impl TryFrom<String> for ValueDigest {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.split_whitespace().map(|hash| u16::from_str_radix(hash, 16)).collect::<Result<_, _>>().map(Self)
    }
}
