//! Telling the formats of set files apart.

use crate::runtime::Monitor;
use crate::text::{Line, Piece, Separator, Text, quoted, whole_number};
use crate::{Error, Kind, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    SetId,
    Regenie,
    Saige,
    Plink,
    Bed,
    RefFlat,
    Gtf,
}

const NAMES: [(&str, Format); 7] = [
    ("setid", Format::SetId),
    ("regenie", Format::Regenie),
    ("saige", Format::Saige),
    ("plink", Format::Plink),
    ("bed", Format::Bed),
    ("refflat", Format::RefFlat),
    ("gtf", Format::Gtf),
];

impl Format {
    pub fn named(name: &str) -> Result<Self> {
        let found = NAMES.iter().find(|(known, _)| *known == name);
        let unknown = || Error::new(Kind::Argument, format!("Unknown format {}.", quoted(name)));
        found.map(|(_, format)| *format).ok_or_else(unknown)
    }

    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(_, format)| *format == self).expect("every format has a name").0
    }

    pub fn has_ranges(self) -> bool {
        !matches!(self, Self::SetId | Self::Regenie | Self::Saige)
    }

    fn fits(self, fields: &[&str]) -> bool {
        let number = |at: usize| fields.get(at).is_some_and(|field| whole_number(field).is_some());
        let strand = |at: usize| matches!(fields.get(at), Some(&("+" | "-" | ".")));
        match self {
            Self::Saige => fields.len() > 2 && fields[1] == "var",
            Self::Gtf => fields.len() >= 9 && number(3) && number(4) && strand(6),
            Self::RefFlat => fields.len() == 11 && strand(3) && number(4) && number(5),
            Self::Bed => fields.len() >= 6 && number(1) && number(2) && strand(5),
            Self::Plink => (4..=5).contains(&fields.len()) && number(1) && number(2),
            Self::Regenie => fields.len() == 4 && number(2) && !is_chromosome(fields[0]),
            Self::SetId => fields.len() == 2,
        }
    }
}

/// What a column's heading says that it holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Set,
    Variant,
    Chr,
    Start,
    BedStart,
    End,
    Weight,
}

/// A file of records with one separator, after any line of column names.
pub struct Layout<'a> {
    pub text: &'a Text,
    pub separator: Separator,
    first_line: usize,
    headings: Vec<Role>,
}

impl<'a> Layout<'a> {
    pub fn of(text: &'a Text) -> Result<Self> {
        let mut lines = text.lines().filter(|line| !line.text.starts_with('#') && !is_track(line));
        let first = lines.next().ok_or_else(|| text.error("it is empty."))?;
        let separator = separator_of(&first);
        let mut fields = Vec::new();
        first.split(separator, 2, &mut fields);
        let Some(headings) = fields.iter().map(|field| role_of(field)).collect() else {
            return Ok(Self { text, separator, first_line: first.number, headings: Vec::new() });
        };
        let second = lines.next().ok_or_else(|| text.error("it has only column names."))?;
        Ok(Self { text, separator, first_line: second.number, headings })
    }

    /// The columns of `roles`, if the headings name just those.
    pub fn columns<const N: usize>(&self, roles: [Role; N]) -> Option<[usize; N]> {
        let found = roles.map(|role| self.headings.iter().position(|&heading| heading == role));
        (self.headings.len() == N && !found.contains(&None))
            .then(|| found.map(|at| at.unwrap_or(0)))
    }

    /// The columns of the chromosome, start, end and name, where headings give their order.
    pub fn range_columns(&self) -> Option<[usize; 4]> {
        self.columns([Role::Chr, Role::Start, Role::End, Role::Set])
    }

    pub fn records(&self, monitor: &'a Monitor) -> impl Iterator<Item = Result<Line<'a>>> {
        self.records_in(self.text.whole(), monitor)
    }

    pub fn records_in(
        &self,
        piece: Piece<'a>,
        monitor: &'a Monitor,
    ) -> impl Iterator<Item = Result<Line<'a>>> {
        let first_line = self.first_line;
        let records = piece.records(monitor);
        records.skip_while(move |line| line.as_ref().is_ok_and(|line| line.number < first_line))
    }

    /// Goes by the first record, and for BED also by the file's name and its track line.
    pub fn format(&self) -> Result<Format> {
        let mut preamble = self.text.lines().take_while(|line| line.number < self.first_line);
        let name = self.text.path().to_string_lossy().to_lowercase();
        if name.trim_end_matches(".gz").ends_with(".bed") || preamble.any(|line| is_track(&line)) {
            return Ok(Format::Bed);
        }
        if self.headings.contains(&Role::BedStart) {
            return Ok(Format::Bed);
        }
        if self.range_columns().is_some() {
            return Ok(Format::Plink);
        }
        let line = self.text.lines().find(|line| line.number == self.first_line);
        let line = line.expect("the layout has a first line");
        let mut fields = Vec::new();
        for at_least in [2, usize::MAX] {
            line.split(self.separator, at_least, &mut fields);
            use Format::*;
            let order = [Saige, Gtf, RefFlat, Bed, Plink, Regenie, SetId];
            match order.into_iter().find(|format| format.fits(&fields)) {
                Some(Plink) if self.is_set_list() => return Ok(Regenie),
                Some(format) => return Ok(format),
                None => {}
            }
        }
        let (text, names) = (quoted(line.text), NAMES.map(|(name, _)| name).join(", "));
        Err(line
            .error(format!("fits no format of sets ({names}): {text}. Name one with `format`.")))
    }

    /// PLINK ranges (`7 100 200 CFTR`) and regenie's lists (`CFTR 7 100 rs1`) both have numbers
    /// in the middle. In a list, the second column is always a chromosome and the first is not.
    fn is_set_list(&self) -> bool {
        let (mut fields, mut named, mut listed) = (Vec::new(), true, false);
        for line in self.text.lines().filter(|line| line.number >= self.first_line).take(100) {
            line.split(self.separator, 4, &mut fields);
            if let [first, second, _, last, ..] = fields[..] {
                if !is_chromosome(second) {
                    return false;
                }
                named &= !is_chromosome(first);
                listed |= last.contains(',');
            }
        }
        named || listed
    }
}

fn is_chromosome(field: &str) -> bool {
    let name = field.to_uppercase();
    let name = name.trim_start_matches("CHR");
    whole_number(name).map_or(["X", "Y", "XY", "M", "MT"].contains(&name), |number| number < 100)
}

fn is_track(line: &Line<'_>) -> bool {
    line.text.starts_with("track ") && line.text.contains('=') || line.text.starts_with("browser ")
}

/// Commas and semicolons also occur within fields, so blanks come first.
fn separator_of(line: &Line<'_>) -> Separator {
    let mut fields = Vec::new();
    line.split(Separator::Blanks, 2, &mut fields);
    let found = [b';', b','].into_iter().find(|&byte| line.text.as_bytes().contains(&byte));
    match found {
        Some(byte) if fields.len() == 1 || fields[0].as_bytes().contains(&byte) => {
            Separator::Byte(byte)
        }
        _ => Separator::Blanks,
    }
}

fn role_of(heading: &str) -> Option<Role> {
    let name: String = heading.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
    Some(match name.as_str() {
        "set" | "setid" | "setname" | "gene" | "geneid" | "genename" | "group" | "name"
        | "symbol" => Role::Set,
        "id" | "snp" | "snpid" | "rsid" | "variant" | "variantid" | "marker" | "markerid" => {
            Role::Variant
        }
        "chr" | "chrom" | "chromosome" => Role::Chr,
        "start" => Role::Start,
        "chromstart" => Role::BedStart,
        "end" | "stop" | "chromend" => Role::End,
        "weight" | "weights" => Role::Weight,
        _ => return None,
    })
}
