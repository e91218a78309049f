//! What the variants' places and alleles say about each set.

use super::locate::{Catalogue, Loci};

/// The columns of a set with the least and the greatest position, on its first chromosome.
pub fn span(columns: &[u32], loci: &Loci<'_>) -> Option<[u32; 2]> {
    let chromosome = loci.chr.get(*columns.first()? as usize);
    let position = |column: u32| loci.pos[column as usize];
    let mut span = [columns[0]; 2];
    for &column in columns {
        let outside = [position(column) < position(span[0]), position(column) > position(span[1])];
        if let Some(end) = outside.iter().position(|&outside| outside)
            && loci.chr.get(column as usize).iter().eq(chromosome)
        {
            span[end] = column;
        }
    }
    Some(span)
}

/// Whether a variant's second allele comes first in the alphabet.
pub fn second_allele_first(column: u32, variants: &Catalogue) -> bool {
    let [first, second] = variants.alleles(column as usize);
    second.iter().lt(first)
}
