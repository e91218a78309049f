//! Random streams that do not depend on threads or chunking.

use rand::SeedableRng;
pub use rand_pcg::Pcg64Mcg as Stream;

/// The stream of one unit of work.
pub fn stream(seed: u64, unit: u64) -> Stream {
    Stream::seed_from_u64(mix(mix(seed) ^ unit))
}

/// A bijection that scatters nearby integers (the SplitMix64 finaliser).
pub fn mix(value: u64) -> u64 {
    let z = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}
