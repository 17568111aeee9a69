mod diff;
mod edit;
mod page;
mod patch;

use proptest::test_runner::{Config, RngSeed};

const MAX_BYTES: usize = 1 << 24;

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
}
