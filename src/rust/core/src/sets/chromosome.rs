//! Which names mean the same chromosome.

use hashbrown::HashSet;

use crate::geno::ploidy::Region;
use crate::text::Column;

/// PLINK numbers the human X, Y, pseudo-autosomal region and mitochondrion 23 to 26. In cattle,
/// dogs and many other species those numbers are autosomes.
#[derive(Clone, Copy)]
pub struct Naming {
    pub human: bool,
}

impl Naming {
    /// Human if it `may` be, unless a side has both 23 and X, or a number beyond 26.
    pub fn of(sides: &[&dyn Column], may: bool) -> Self {
        let human = may
            && sides.iter().all(|side| {
                let names: HashSet<Vec<u8>> = side.runs().iter().map(|run| bare(run.0)).collect();
                let has = |name: &str| names.contains(name.as_bytes());
                !(has("23") && has("X") || (27..100).any(|number| has(&number.to_string())))
            });
        Self { human }
    }

    pub fn region(self, name: &[u8]) -> Region {
        match &self.canonical(name)[..] {
            b"X" if may_be_x(name) => Region::X,
            b"Y" => Region::Y,
            b"MT" => Region::Mitochondrion,
            _ => Region::Autosome,
        }
    }

    /// The one spelling of a chromosome.
    pub fn canonical(self, name: &[u8]) -> Vec<u8> {
        let name = bare(name);
        match (name.as_slice(), self.human) {
            // Pseudo-autosomal variants carry X's coordinates.
            (b"XY" | b"PAR1" | b"PAR2", _) | (b"23" | b"25", true) => b"X".to_vec(),
            (b"24", true) => b"Y".to_vec(),
            (b"M", _) | (b"26", true) => b"MT".to_vec(),
            _ => name,
        }
    }
}

/// Outside the pseudo-autosomal regions, if those have names of their own.
pub fn may_be_x(name: &[u8]) -> bool {
    matches!(&bare(name)[..], b"X" | b"23")
}

/// A number may come as `07`, or from a column of floats as `7.0`.
fn bare(name: &[u8]) -> Vec<u8> {
    let upper = name.to_ascii_uppercase();
    let name = upper.strip_prefix(b"CHR").unwrap_or(&upper);
    let number = str::from_utf8(name).ok().and_then(|name| name.parse::<f64>().ok());
    match number.filter(|&number| f64::from(number as u8) == number) {
        Some(number) => number.to_string().into_bytes(),
        None => name.to_vec(),
    }
}
