//! The patterns that samples' calls make over a few neighbouring variants. Where alleles are rare
//! or linked, dozens of variants make so few patterns that one byte names a sample's.

use std::ops::Range;

use rayon::prelude::*;

use super::planes::{GENOTYPES, Planes};
use crate::linalg::tiled::pieces;
use crate::linalg::vectorised;

/// A byte names so many.
pub const MOST_PATTERNS: usize = 256;
/// The groups whose patterns lie together for each sample.
pub const GROUPS: usize = 8;
/// The variants that one thread groups in a row.
const STRETCH: usize = 2048;
/// A step costs two look-ups, and is shared by at most the samples on one side of a tile.
const SHARING: usize = 2048;

/// Pattern `to` is pattern `from` with this variant's usual code changed.
pub struct Step {
    pub to: u8,
    pub from: u8,
    pub code: u8,
}

pub struct Variant {
    pub index: usize,
    /// The code nearest to its mean, which a group's first pattern has throughout.
    pub usual: usize,
    pub steps: Vec<Step>,
}

pub struct Bundle {
    pub groups: Vec<Vec<Variant>>,
    /// Each sample's pattern in each group.
    pub patterns: Vec<[u8; GROUPS]>,
}

pub fn find(planes: &Planes, means: &[f64]) -> Vec<Bundle> {
    let stretches: Vec<_> = pieces(0..means.len(), STRETCH).collect();
    stretches.into_par_iter().flat_map_iter(|variants| bundles(planes, means, variants)).collect()
}

fn bundles(planes: &Planes, means: &[f64], mut variants: Range<usize>) -> Vec<Bundle> {
    let (n, mut bundles) = (planes.homozygotes.len(), Vec::new());
    while !variants.is_empty() {
        let mut bundle = Bundle { groups: Vec::new(), patterns: vec![[0; GROUPS]; n] };
        for at in 0..GROUPS {
            let (group, patterns) = group(planes, means, variants.clone());
            bundle.patterns.iter_mut().zip(patterns).for_each(|(all, own)| all[at] = own);
            variants.start += group.len();
            bundle.groups.push(group);
        }
        bundles.push(bundle);
    }
    bundles
}

/// Takes variants from the first while each makes the group cheaper for its length.
fn group(planes: &Planes, means: &[f64], variants: Range<usize>) -> (Vec<Variant>, Vec<u8>) {
    let n = planes.homozygotes.len();
    let (mut group, mut patterns, mut keys) = (Vec::new(), vec![0_u8; n], vec![0_u16; n]);
    let (mut count, mut cost) = (1, n.min(SHARING) / 2);
    for index in variants {
        vectorised(
            #[inline(always)]
            || {
                let calls = planes.word(index / 64, 0..n).iter().zip(&patterns);
                for (key, ((homozygous, sign), &pattern)) in keys.iter_mut().zip(calls) {
                    let code = homozygous >> (index % 64) & 1 | (sign >> (index % 64) & 1) << 1;
                    *key = 4 * u16::from(pattern) + code as u16;
                }
            },
        );
        let mut seen = [[false; 4]; MOST_PATTERNS];
        keys.iter().for_each(|&key| seen.as_flattened_mut()[usize::from(key)] = true);
        let usual = GENOTYPES.iter().position(|&call| call == means[index].round()).unwrap_or(0);
        let Some((steps, next)) = split(&seen, usual, &mut count) else { break };
        if steps.len() * group.len() > cost {
            break;
        }
        let next = next.as_flattened();
        patterns
            .iter_mut()
            .zip(&keys)
            .for_each(|(pattern, &key)| *pattern = next[usize::from(key)]);
        cost += steps.len();
        group.push(Variant { index, usual, steps });
    }
    (group, patterns)
}

/// The steps for the codes `seen` with each pattern, and what each pair then becomes. `None` if
/// the patterns would be too many.
fn split(
    seen: &[[bool; 4]; MOST_PATTERNS],
    usual: usize,
    count: &mut usize,
) -> Option<(Vec<Step>, [[u8; 4]; MOST_PATTERNS])> {
    let (mut steps, mut next) = (Vec::new(), [[0; 4]; MOST_PATTERNS]);
    for (from, seen) in seen.iter().enumerate().take(*count) {
        // The last code keeps the pattern's name, so its step must come last.
        let mut codes = (1..=4).map(|at| (usual + at) % 4).filter(|&code| seen[code]).peekable();
        while let Some(code) = codes.next() {
            let is_new = codes.peek().is_some();
            let to = u8::try_from(if is_new { *count } else { from }).ok()?;
            *count += usize::from(is_new);
            next[from][code] = to;
            steps.extend((code != usual).then_some(Step {
                to,
                from: from as u8,
                code: code as u8,
            }));
        }
    }
    Some((steps, next))
}
