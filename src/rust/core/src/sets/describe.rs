//! What the variants' places and alleles say about each set.

use super::locate::{Catalogue, Loci};

/// The columns of a set with the least and the greatest position, on its first chromosome.
pub fn span(columns: &[u32], loci: &Loci<'_>) -> Option<[u32; 2]> {
    let first = *columns.first()?;
    let position = |column: u32| loci.pos[column as usize];
    let beside = |column: u32| loci.chr.get(column as usize) == loci.chr.get(first as usize);
    // Columns mostly ascend, so each search starts at its own end, and seldom asks for a chromosome.
    let earlier =
        |best, &new: &u32| if position(new) < position(best) && beside(new) { new } else { best };
    let later =
        |best, &new: &u32| if position(new) > position(best) && beside(new) { new } else { best };
    Some([columns.iter().fold(first, earlier), columns.iter().rfold(first, later)])
}

/// Whether a variant's second allele comes first in the alphabet.
pub fn second_allele_first(column: u32, variants: &Catalogue) -> bool {
    let [first, second] = variants.alleles(column as usize);
    second.iter().lt(first)
}
