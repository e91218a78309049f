//! Finding a model's variants in other genotypes, counted by the same alleles.

use hashbrown::{HashMap, HashSet};

use super::locate::{Catalogue, Loci, locate, trimmed};
use crate::Result;
use crate::runtime::Monitor;
use crate::text::Strings;

/// An ID shared by more variants than this identifies nothing.
const MOST_NAMESAKES: usize = 100;

/// How to count a known variant's allele: `offset + slope * count` at `column`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recount {
    pub column: u32,
    pub offset: f64,
    pub slope: f64,
    /// Whether letters vouch for it.
    pub lettered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unmatched {
    Absent,
    OtherAlleles,
    Repeated,
}

/// What two pairs of alleles say of each other, from the weakest evidence to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    NoLetters,
    OneAllele,
    BothAlleles,
}

/// PLINK writes 0, and VCF a dot, for an allele that nobody in the file has.
pub fn is_unseen(allele: &[u8]) -> bool {
    matches!(allele, b"0" | b".")
}

/// The offset and slope that turn a count of `new[0]` into one of `known[0]`. Letters decide,
/// never strands.
fn relate(known: [&[u8]; 2], new: [&[u8]; 2]) -> Option<(Evidence, [f64; 2])> {
    const SAME: [f64; 2] = [0.0, 1.0];
    const SWAPPED: [f64; 2] = [2.0, -1.0];
    let equal = |a: usize, b: usize| !is_unseen(known[a]) && known[a].eq_ignore_ascii_case(new[b]);
    let agree_at =
        |a: usize, b: usize| equal(a, b) && (is_unseen(known[1 - a]) || is_unseen(new[1 - b]));
    match () {
        () if known.into_iter().all(is_unseen) || new.into_iter().all(is_unseen) => {
            Some((Evidence::NoLetters, SAME))
        }
        () if equal(0, 0) && equal(1, 1) => Some((Evidence::BothAlleles, SAME)),
        () if equal(0, 1) && equal(1, 0) => Some((Evidence::BothAlleles, SWAPPED)),
        () if agree_at(0, 0) || agree_at(1, 1) => Some((Evidence::OneAllele, SAME)),
        () if agree_at(0, 1) || agree_at(1, 0) => Some((Evidence::OneAllele, SWAPPED)),
        // A variant that lists one allele twice has only homozygotes for it.
        () if equal(0, 0) && equal(0, 1) => Some((Evidence::OneAllele, [2.0, 0.0])),
        () if equal(1, 0) && equal(1, 1) => Some((Evidence::OneAllele, [0.0, 0.0])),
        () => None,
    }
}

/// Each known variant goes by its ID, or failing that by its place and alleles. Among namesakes
/// the alleles decide, and then the position. Each column serves one variant.
pub fn align(
    known: &Catalogue,
    new: &Catalogue,
    monitor: &Monitor,
) -> Result<Vec<std::result::Result<Recount, Unmatched>>> {
    let (by_id, count) = (locate(known.id, new, monitor)?, known.id.count());
    let unnamed: Vec<usize> =
        (0..count).filter(|&at| known.loci.is_some() && by_id.columns(at).is_empty()).collect();
    let by_place = locate(&places(known, &unnamed)?, new, monitor)?;
    let namesakes = |at| by_id.columns(at).iter().copied().take(MOST_NAMESAKES + 1);
    let named: HashSet<u32> = (0..count).flat_map(namesakes).collect();
    let best_of = |at: usize| {
        let columns: Vec<u32> = match unnamed.binary_search(&at) {
            Ok(place) => by_place
                .columns(place)
                .iter()
                .copied()
                .filter(|column| !named.contains(column))
                .collect(),
            Err(_) => namesakes(at).collect(),
        };
        let ranked = |&column: &u32| {
            let (evidence, [offset, slope]) =
                relate(trimmed(known.alleles(at)).1, trimmed(new.alleles(column as usize)).1)?;
            let position = |loci: Option<Loci>, at: usize| loci.map(|loci| loci.pos[at]);
            let rank = (evidence, position(known.loci, at) == position(new.loci, column as usize));
            Some((
                rank,
                Recount {
                    column,
                    offset,
                    slope,
                    lettered: evidence != Evidence::NoLetters && !is_palindrome(known.alleles(at)),
                },
            ))
        };
        let mut candidates: Vec<_> = columns.iter().filter_map(ranked).collect();
        candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.0));
        match candidates[..] {
            _ if columns.is_empty() => Err(Unmatched::Absent),
            _ if columns.len() > MOST_NAMESAKES => Err(Unmatched::Repeated),
            [] => Err(Unmatched::OtherAlleles),
            [first, second, ..] if first.0 == second.0 => Err(Unmatched::Repeated),
            [first, ..] => Ok(first),
        }
    };
    let best: Vec<_> = (0..count).map(best_of).collect();
    let mut claims = HashMap::new();
    for (rank, recount) in best.iter().flatten() {
        let (top, holders) = claims.entry(recount.column).or_insert((*rank, 0));
        (*top, *holders) =
            if *rank > *top { (*rank, 1) } else { (*top, *holders + usize::from(rank == top)) };
    }
    let sole = |(rank, recount): (_, Recount)| {
        (claims[&recount.column] == (rank, 1)).then_some(recount).ok_or(Unmatched::Repeated)
    };
    Ok(best.into_iter().map(|found| found.and_then(sole)).collect())
}

/// A/T and C/G read the same from the other strand, with their counts swapped.
fn is_palindrome(alleles: [&[u8]; 2]) -> bool {
    matches!(&alleles.concat().to_ascii_uppercase()[..], b"AT" | b"TA" | b"CG" | b"GC")
}

/// Names like `chr:pos:ref:alt`.
fn places(known: &Catalogue, variants: &[usize]) -> Result<Strings> {
    let mut names = Strings::default();
    for (loci, &at) in variants.iter().filter_map(|at| Some((known.loci?, at))) {
        let (pos, [alt, reference]) = (loci.pos[at].to_string(), known.alleles(at));
        names.push([loci.chr.get(at), pos.as_bytes(), reference, alt].join(&b':'))?;
    }
    Ok(names)
}
