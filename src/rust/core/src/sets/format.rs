//! Telling the formats of set files apart.

use crate::text::{Record, whole_number};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    SetId,
    Regenie,
    Saige,
    Plink,
    Magma,
    Bed,
    RefFlat,
    Gtf,
}

impl Format {
    /// An earlier one wins where as many rows fit both.
    pub const NAMED: [(&str, Self); 8] = [
        ("setid", Self::SetId),
        ("saige", Self::Saige),
        ("gtf", Self::Gtf),
        ("refflat", Self::RefFlat),
        ("magma", Self::Magma),
        ("bed", Self::Bed),
        ("regenie", Self::Regenie),
        ("plink", Self::Plink),
    ];

    pub fn has_ranges(self) -> bool {
        !matches!(self, Self::SetId | Self::Regenie | Self::Saige)
    }

    pub fn fits(self, row: &Record) -> bool {
        let number = |at: usize| whole_number(&row[at]).is_some();
        let strand = |at: usize| matches!(&row[at], "+" | "-" | "." | "?");
        // PLINK's `7 100 200 CFTR` and regenie's `CFTR 7 100 rs1` both have numbers in the middle.
        let named_first =
            is_chromosome(&row[1]) && (!is_chromosome(&row[0]) || row[3].contains(','));
        match self {
            Self::SetId => row.count() == 2,
            Self::Saige => matches!(&row[1], "var" | "anno" | "weight") || is_old_saige(row),
            Self::Gtf => row.count() >= 9 && number(3) && number(4) && strand(6),
            Self::RefFlat => row.count() == 11 && strand(3) && number(4) && number(5),
            Self::Magma => {
                is_chromosome(&row[1]) && number(2) && number(3) && (named_first || strand(4))
            }
            Self::Bed => row.count() >= 6 && number(1) && number(2) && strand(5),
            Self::Regenie => {
                row.count() >= 4
                    && number(2)
                    && !is_chromosome(&row[0])
                    && (named_first || !number(1))
            }
            Self::Plink => (4..=5).contains(&row.count()) && number(1) && number(2) && !named_first,
        }
    }
}

/// Before SAIGE 1.0, a line was a set and its variants, like `1:4_A/C`.
pub fn is_old_saige(row: &Record) -> bool {
    row.count() > 1 && row.iter().skip(1).all(|field| field.contains(':'))
}

fn is_chromosome(field: &str) -> bool {
    let name = field.to_uppercase();
    let name = name.trim_start_matches("CHR");
    whole_number(name).map_or(["X", "Y", "XY", "M", "MT"].contains(&name), |number| number < 100)
}
