//! Finding variants by name.
//!
//! A name is first sought among the IDs as it stands. Failing that, it may be one of several IDs
//! joined by semicolons, or a locus: `chr:pos:ref:alt` with any spelling of the chromosome.

use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashMap, HashSet, HashTable};
use rayon::prelude::*;

use super::chromosome::Naming;
use crate::Result;
use crate::runtime::Monitor;
use crate::text::{Column, Strings};

const COLUMNS_AT_ONCE: usize = 1 << 14;
const NONE: u32 = u32::MAX;

/// The variants of the genotypes. A matrix has no loci.
pub struct Catalogue<'a> {
    pub id: &'a dyn Column,
    pub loci: Option<Loci<'a>>,
    /// The counted allele and the other.
    pub alleles: Option<[&'a dyn Column; 2]>,
}

impl<'a> Catalogue<'a> {
    /// Dots if they are not known.
    pub fn alleles(&self, at: usize) -> [&'a [u8]; 2] {
        self.alleles.map_or([b"."; 2], |alleles| alleles.map(|column| column.get(at)))
    }
}

#[derive(Clone, Copy)]
pub struct Loci<'a> {
    pub chr: &'a dyn Column,
    pub pos: &'a [i32],
    /// False if chromosomes 23 to 26 are known to be autosomes.
    pub human: bool,
}

/// The columns that each name stands for.
pub struct Matches {
    /// For each name, the first that is spelled alike. Only those have columns.
    original: Vec<u32>,
    column: Vec<u32>,
    several: HashMap<u32, Vec<u32>>,
}

impl Matches {
    pub fn columns(&self, name: usize) -> &[u32] {
        let name = self.original[name];
        match &self.column[name as usize] {
            &NONE => &[],
            column => self.several.get(&name).map_or(std::slice::from_ref(column), Vec::as_slice),
        }
    }

    pub fn original(&self, name: usize) -> usize {
        self.original[name] as usize
    }

    fn add(&mut self, name: u32, column: usize) {
        let (first, column) = (&mut self.column[name as usize], column as u32);
        if *first == NONE {
            *first = column;
        } else if *first != column {
            let all = self.several.entry(name).or_insert_with(|| vec![*first]);
            all.extend((all.last() != Some(&column)).then_some(column));
        }
    }

    fn unmatched(&self) -> impl Iterator<Item = usize> {
        (0..self.column.len()).filter(|&at| self.original(at) == at && self.column[at] == NONE)
    }
}

/// Indexes the names and passes over the variants, so memory grows with the names alone.
pub fn locate(names: &dyn Column, variants: &Catalogue<'_>, monitor: &Monitor) -> Result<Matches> {
    let hasher = DefaultHashBuilder::default();
    let name = |at: &u32| names.get(*at as usize);
    let mut table = HashTable::with_capacity(names.count());
    let mut original = Vec::with_capacity(names.count());
    for at in 0..names.count() as u32 {
        monitor.check()?;
        let wanted = name(&at);
        let same = |known: &u32| name(known) == wanted;
        original.push(
            match table.entry(hasher.hash_one(wanted), same, |at| hasher.hash_one(name(at))) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => *entry.insert(at).get(),
            },
        );
    }
    let mut matches =
        Matches { original, column: vec![NONE; names.count()], several: HashMap::new() };
    let find = |id: &[u8]| table.find(hasher.hash_one(id), |known| name(known) == id).copied();
    let found_in = |first: usize| {
        monitor.check()?;
        let mut found: Vec<(u32, usize)> = Vec::new();
        for column in
            (first..variants.id.count()).take(if table.is_empty() { 0 } else { COLUMNS_AT_ONCE })
        {
            let id = variants.id.get(column);
            let aliases = id.contains(&b';').then(|| id.split(|&byte| byte == b';'));
            // Names mostly come in the variants' order, which spares the search.
            let next = found.last().and_then(|last| matches.original.get(last.0 as usize + 1));
            let own = next.filter(|&next| name(next) == id).copied().or_else(|| find(id));
            let names = own.into_iter().chain(aliases.into_iter().flatten().filter_map(find));
            found.extend(names.map(|name| (name, column)));
        }
        Ok(found)
    };
    let firsts: Vec<usize> = (0..variants.id.count()).step_by(COLUMNS_AT_ONCE).collect();
    let found: Result<Vec<_>> = firsts.into_par_iter().map(found_in).collect();
    found?.into_iter().flatten().for_each(|(name, column)| matches.add(name, column));
    locate_loci(names, variants, &mut matches, monitor)?;
    Ok(matches)
}

/// A variant's place. `rest` holds whatever follows the position, usually two alleles.
#[derive(PartialEq, Eq, Hash)]
struct Locus {
    chr: Vec<u8>,
    pos: i32,
    rest: Vec<Vec<u8>>,
}

impl Locus {
    /// Either allele of a SNP may come first. For an indel, the order tells an insertion from
    /// a deletion.
    fn new<'a>(chr: Vec<u8>, mut pos: i32, rest: impl Iterator<Item = &'a [u8]>) -> Self {
        let parts = rest.flat_map(|part| part.split(is_separator));
        let mut rest: Vec<_> = parts.map(<[u8]>::to_ascii_uppercase).collect();
        if let [a, b] = &rest[..] {
            let (shift, alleles) = trimmed([a, b]);
            (pos, rest) = (pos.saturating_add(shift as i32), alleles.map(<[u8]>::to_vec).to_vec());
        }
        if matches!(&rest[..], [a, b] if a.len() == 1 && b.len() == 1) {
            rest.sort();
        }
        Self { chr, pos, rest }
    }

    fn mirrors(&self, other: &Self) -> bool {
        (&self.chr, self.pos) == (&other.chr, other.pos)
            && self.rest.iter().eq(other.rest.iter().rev())
    }
}

/// Two alleles without the bases that they share at either end, as one ALT of several has from
/// the others, and how far that moves them.
pub fn trimmed([mut a, mut b]: [&[u8]; 2]) -> (usize, [&[u8]; 2]) {
    let are_bases = a.iter().chain(b).all(|base| b"ACGTN".contains(&base.to_ascii_uppercase()));
    let (can_trim, mut shift) = (|a: &[u8], b: &[u8]| are_bases && a.len().min(b.len()) > 1, 0);
    while can_trim(a, b) && a.last() == b.last() {
        (a, b) = (&a[..a.len() - 1], &b[..b.len() - 1]);
    }
    while can_trim(a, b) && a[0] == b[0] {
        (a, b, shift) = (&a[1..], &b[1..], shift + 1);
    }
    (shift, [a, b])
}

fn is_separator(byte: &u8) -> bool {
    b":_/-".contains(byte)
}

/// The chromosome, position and further parts of a name such as `chr7:117:A:G` or `7_117_A_G`.
fn parse(name: &[u8]) -> Option<(&[u8], i32, impl Iterator<Item = &[u8]>)> {
    let mut parts = name.split(is_separator);
    let (chr, pos) = (parts.next()?, parts.next()?);
    let is_locus = name.contains(&b':') || parts.clone().count() == 2;
    Some((chr, str::from_utf8(pos).ok()?.parse().ok().filter(|_| is_locus)?, parts))
}

fn locate_loci(
    names: &dyn Column,
    variants: &Catalogue<'_>,
    matches: &mut Matches,
    monitor: &Monitor,
) -> Result<()> {
    let parsed = || matches.unmatched().filter_map(|at| Some((at, parse(names.get(at))?)));
    let mut chromosomes = Strings::default();
    parsed().try_for_each(|(_, (chr, ..))| chromosomes.push(chr))?;
    if chromosomes.count() == 0 {
        return Ok(());
    }
    let naming = Naming::of(
        &[&chromosomes, variants.loci.map_or(&chromosomes, |loci| loci.chr)],
        variants.loci.is_none_or(|loci| loci.human),
    );
    let mut wanted: HashMap<Locus, Vec<u32>> = HashMap::new();
    for (at, (chr, pos, rest)) in parsed() {
        monitor.check()?;
        wanted.entry(Locus::new(naming.canonical(chr), pos, rest)).or_default().push(at as u32);
    }
    // Most variants can be passed over by position, without building their locus.
    let as_given = parsed().map(|(_, (_, pos, _))| pos);
    let positions: HashSet<i32> = wanted.keys().map(|locus| locus.pos).chain(as_given).collect();
    for column in 0..variants.id.count() {
        monitor.check()?;
        let shift = trimmed(variants.alleles(column)).0 as i32;
        let is_wanted = |pos: i32| positions.contains(&pos.saturating_add(shift));
        let by_id = parse(variants.id.get(column)).filter(|(_, pos, _)| is_wanted(*pos));
        let by_id = by_id.map(|(chr, pos, rest)| Locus::new(naming.canonical(chr), pos, rest));
        let by_place = variants.loci.filter(|loci| is_wanted(loci.pos[column])).map(|loci| {
            let alleles = variants.alleles(column);
            Locus::new(
                naming.canonical(loci.chr.get(column)),
                loci.pos[column],
                alleles.into_iter().rev(),
            )
        });
        // An ID that spells out alleles keeps their order when PLINK swaps them in the bim file.
        let by_place = by_place.filter(|place| by_id.as_ref().is_none_or(|id| !id.mirrors(place)));
        for locus in by_id.iter().chain(&by_place) {
            wanted.get(locus).into_iter().flatten().for_each(|&name| matches.add(name, column));
        }
    }
    Ok(())
}
