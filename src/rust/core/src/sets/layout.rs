//! Where the rows of a set or weight file start, and what its headings say.

use std::ops::RangeInclusive;
use std::path::Path;

use super::Format;
use crate::Result;
use crate::geno::build::Builds;
use crate::runtime::Monitor;
use crate::text::{Dialect, Record, Table};

/// What a column holds.
#[derive(Clone, Copy)]
pub enum Role {
    Set,
    Variant,
    Chr,
    /// Counted from 1.
    Start,
    /// Counted from 0.
    Offset,
    End,
    Weight,
}

impl Role {
    /// Its usual headings, best first, without their case and punctuation.
    fn headings(self) -> impl Iterator<Item = &'static str> {
        let all = match self {
            Self::Set => {
                "set setid setname gene genename genesymbol symbol hgncsymbol externalgenename \
                 name2 name group geneid genestableid ensemblgeneid"
            }
            Self::Variant => "snp snpid rsid variant variantid variantname marker markerid id",
            Self::Chr => "chr chrom chromosome seqnames chromosomename chromosomescaffoldname",
            Self::Start => "start startposition genestart genestartbp",
            Self::Offset => "chromstart txstart",
            Self::End => "end stop chromend txend endposition geneend geneendbp",
            Self::Weight => "weight weights",
        };
        all.split_whitespace()
    }

    fn columns(self, headings: &[String]) -> impl Iterator<Item = usize> {
        let plain =
            |heading: &str| heading.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        self.headings()
            .filter_map(move |wanted| headings.iter().position(|heading| plain(heading) == wanted))
    }
}

pub struct Layout<'a> {
    table: Table<'a>,
    /// The first rows below any headings, as PLINK would split them.
    rows: Vec<Record<'a>>,
    has_track_line: bool,
    /// Empty if there are none.
    pub headings: Vec<String>,
    /// What the user should know of the lines that were passed over.
    pub notes: Vec<String>,
    pub builds: Builds,
}

impl<'a> Layout<'a> {
    pub fn open(path: &'a Path, monitor: &'a Monitor) -> Result<Self> {
        let mut table = Table::open(path, Dialect::GENETIC, monitor)?;
        let mut rows = table.head();
        let mut builds = Builds::default();
        builds.read_words(&path.file_name().unwrap_or_default().to_string_lossy());
        rows.iter().for_each(|row| builds.read_line(&row.iter().collect::<Vec<_>>().join(" ")));
        let has_track_line = rows.iter().any(is_track);
        let heading = rows.iter().position(is_heading).map(|at| rows.remove(at));
        rows.retain(|row| !row.marked && !is_track(row));
        let mut layout =
            Self { table, rows, has_track_line, headings: Vec::new(), notes: Vec::new(), builds };
        if let Some(heading) = heading {
            layout.skip_to(heading.line);
            // write.table() gives its column of row names no heading.
            let unnamed = layout.rows.first().is_some_and(|row| row.width() == heading.width() + 1);
            let names = unnamed
                .then_some("")
                .into_iter()
                .chain(heading.iter().skip(usize::from(&heading[0] == "#")));
            layout.headings = names.map(String::from).collect();
        }
        let problem =
            if layout.headings.is_empty() { "it is empty." } else { "it has only column names." };
        let first = layout.rows.first().ok_or_else(|| layout.table.error(problem))?.line;
        layout.skip_to(first);
        Ok(layout)
    }

    fn skip_to(&mut self, line: usize) {
        for title in self.rows.extract_if(.., |row| row.line < line) {
            let (path, text) = (self.table.path().display(), title.shown());
            self.notes
                .push(format!("Passed over line {} of '{path}', a title: {text}.", title.line));
        }
        self.table.skip_to(line);
    }

    /// Passes over the lines above the first that `fits`, unless they are as wide as it.
    pub fn skip_titles(&mut self, fits: impl Fn(&Record) -> bool) {
        let Some(good) = self.rows.iter().map(|row| loosened(row, &fits)).find(|row| fits(row))
        else {
            return;
        };
        let first =
            self.rows.iter().find(|row| row.line == good.line || row.width() == good.width());
        self.skip_to(first.map_or(0, |row| row.line));
    }

    pub fn error(&self, problem: impl std::fmt::Display) -> crate::Error {
        self.table.error(problem)
    }

    /// The columns that the headings give a role, best first.
    pub fn columns(&self, role: Role) -> impl Iterator<Item = usize> {
        role.columns(&self.headings)
    }

    pub fn column(&self, role: Role) -> Option<usize> {
        self.columns(role).next()
    }

    /// Goes by the headings, else by the file's name or track line, else by its first rows.
    pub fn format(&mut self) -> Result<Format> {
        let name = self.table.path().to_string_lossy().to_lowercase();
        let is_bed = name.trim_end_matches(".gz").ends_with(".bed") || self.has_track_line;
        let has = |role| self.column(role).is_some();
        if is_bed || has(Role::Offset) {
            return Ok(Format::Bed);
        } else if has(Role::Start) && has(Role::End) {
            return Ok(Format::Plink);
        } else if has(Role::Set) && has(Role::Variant) {
            return Ok(Format::SetId);
        }
        // The most rows, and then the earliest: a title is only ever above the table.
        let fitting = |format: Format| {
            let fits = |row: &Record| format.fits(&loosened(row, |row| format.fits(row)));
            (self.rows.iter().filter(|row| fits(row)).count(), fits(&self.rows[0]))
        };
        let formats = Format::NAMED.into_iter().rev().map(|(_, format)| format);
        let best = formats.max_by_key(|&format| fitting(format));
        let best = best.filter(|&format| fitting(format).0 > 0).ok_or_else(|| {
            let (row, names) = (&self.rows[0], Format::NAMED.map(|(name, _)| name).join(", "));
            row.error(format!(
                "fits no format of sets ({names}): {}. Name one with `format`.",
                row.shown()
            ))
        })?;
        self.skip_titles(|row| best.fits(row));
        Ok(best)
    }

    /// Gives `visit` each row. It must be as wide as the headings or, without any, have `count`
    /// fields, as `described`.
    pub fn for_each(
        &mut self,
        (count, described): (RangeInclusive<usize>, &str),
        mut visit: impl FnMut(&mut Record<'a>) -> Result<()>,
    ) -> Result<()> {
        let (width, mut commented, first) = (self.headings.len(), 0, self.rows[0].width());
        let by_headings = format!("the headings name {width} columns");
        self.table.for_each(|row| {
            if row.marked {
                commented += usize::from(
                    row.width() == first && &row[0] != "#" && !row[0].starts_with("##"),
                );
                return Ok(());
            }
            match width {
                0 => row.expect(count.clone(), described)?,
                _ if (row.width()..=row.count()).contains(&width) => {}
                _ => row.expect(width..=width, &by_headings)?,
            }
            visit(row)
        })?;
        let path = self.table.path().display();
        self.notes.extend(
            (commented > 0).then(|| {
                format!("Passed over {commented} full rows of '{path}' that start with #.")
            }),
        );
        let cut = format!(
            "'{path}' has no line break at its end. If it was cut short, so is what it lists."
        );
        self.notes.extend((!self.table.is_terminated()).then_some(cut));
        Ok(())
    }
}

/// The row without empty fields, and split at spaces too unless it `fits` without.
fn loosened<'a>(row: &Record<'a>, fits: impl Fn(&Record) -> bool) -> Record<'a> {
    let mut row = row.clone();
    row.loosen(0);
    if !fits(&row) {
        row.loosen(usize::MAX);
    }
    row
}

fn is_heading(row: &Record) -> bool {
    let headings: Vec<String> = row.iter().map(String::from).collect();
    let has = |role: Role| role.columns(&headings).next().is_some();
    let of_ranges = has(Role::Chr) && has(Role::End) && (has(Role::Start) || has(Role::Offset));
    // A list of weights may give them any names.
    let of_variants = has(Role::Variant)
        && headings.len() > 1
        && (!row.marked || has(Role::Set) || has(Role::Weight));
    (of_ranges || of_variants) && row.iter().all(|field| field.parse::<f64>().is_err())
}

fn is_track(row: &Record) -> bool {
    let first = row[0].split(' ').next();
    first == Some("browser")
        || first == Some("track") && row.iter().any(|field| field.contains('='))
}
