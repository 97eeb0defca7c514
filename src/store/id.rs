//! Ids: 13 characters of Crockford's base 32, which is 65 bits.

use xxhash_rust::xxh3::xxh3_128;

pub fn random() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    encode(u128::from_le_bytes(bytes))
}

/// 260 random bits, for a token.
pub fn secret() -> String {
    [random(), random(), random(), random()].concat()
}

/// The same id each time for the same source, so that reading it again adds nothing and a tombstone keeps it out.
pub fn derived(source: &[&str]) -> String {
    encode(xxh3_128(source.join("\0").as_bytes()))
}

fn encode(bits: u128) -> String {
    (0..13).map(|digit| char::from(b"0123456789abcdefghjkmnpqrstvwxyz"[(bits >> (5 * digit)) as usize & 31])).collect()
}

pub fn is_valid(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
