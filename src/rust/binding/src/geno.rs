//! Genotype files and sources.

use std::path::PathBuf;

use extendr_api::prelude::*;
use genokern_core::geno::bed::{Bed, Encoding};
use genokern_core::geno::bgen::{self, Bgen};
use genokern_core::geno::joined::Joined;
use genokern_core::geno::matrix::{Matrix, Storage};
use genokern_core::geno::pgen::{self, Pgen};
use genokern_core::geno::ploidy::{Region, Sex};
use genokern_core::geno::store::Destination;
use genokern_core::geno::variants::{Contents, Splits, Variants};
use genokern_core::geno::{Rows, Source, Subset, plink, vcf};
use genokern_core::runtime::{Monitor, memory};
use genokern_core::text::Column;
use genokern_core::{Error, Kind, Result};

use crate::args::Args;
use crate::job::{Task, start, task};
use crate::reply::{from_one, unless_empty};
use crate::text::{characters, packed};

#[derive(Clone, Copy)]
enum Format {
    Files,
    Stored,
    Integer,
    Double,
    Sparse,
}

const FORMATS: [(&str, Format); 5] = [
    ("files", Format::Files),
    ("stored", Format::Stored),
    ("integer", Format::Integer),
    ("double", Format::Double),
    ("sparse", Format::Sparse),
];

/// Opens what `genotype_source()` or `store_genotypes()` describes.
pub fn open_source<'r>(spec: &Args<'r>) -> Result<Box<dyn Source + 'r>> {
    let storage = match spec.choice("format", &FORMATS)? {
        Format::Files => return open_files(spec),
        Format::Stored => Storage::Packed(spec.bytes("bytes")?),
        Format::Integer => Storage::Integers(spec.integers("values")?),
        Format::Double => Storage::Doubles(spec.doubles("values")?),
        Format::Sparse => Storage::Sparse {
            starts: spec.integers("starts")?,
            rows: spec.integers("rows")?,
            values: spec.doubles("values")?,
        },
    };
    Ok(Box::new(Matrix::new(storage, spec.count("n_samples")?, spec.count("n_variants")?)?))
}

fn open_files<'r>(spec: &Args<'r>) -> Result<Box<dyn Source + 'r>> {
    let parts = spec.each("files", open_file)?;
    let total = parts.iter().map(|part| part.n_variants()).sum();
    Ok(Box::new(Joined::new(parts, spec.maybe("columns", |spec, name| spec.offsets(name, total))?)))
}

#[derive(Clone, Copy)]
enum FileFormat {
    Bed,
    Pgen,
    Bgen,
    Vcf,
}

const FILE_FORMATS: [(&str, FileFormat); 4] = [
    ("bed", FileFormat::Bed),
    ("pgen", FileFormat::Pgen),
    ("bgen", FileFormat::Bgen),
    ("vcf", FileFormat::Vcf),
];

fn open_file<'r>(file: &Args<'r>) -> Result<Box<dyn Source + 'r>> {
    let (path, dosage) = (PathBuf::from(file.text("path")?), file.flag("dosage")?);
    let (n_samples, n_variants) = (file.count("n_samples")?, file.count("n_variants")?);
    let splits = || {
        let (mut splits, list) = (Splits::default(), file.list("splits")?);
        let records = list.offsets("firsts", n_variants)?.into_iter().zip(list.integers("counts")?);
        records.for_each(|(first, &count)| splits.add(first as usize, count as usize));
        Result::Ok(splits)
    };
    let source: Box<dyn Source + 'r> = match file.choice("format", &FILE_FORMATS)? {
        FileFormat::Pgen => {
            Box::new(Pgen::open(&path, (n_samples, n_variants), splits()?, dosage)?)
        }
        FileFormat::Bgen => {
            Box::new(Bgen::open(&path, n_variants, file.doubles("starts")?, splits()?)?)
        }
        FileFormat::Bed | FileFormat::Vcf => {
            let encoding = if dosage { Encoding::Floats } else { Encoding::Calls };
            Box::new(Bed::open(&path, encoding, n_samples, n_variants)?)
        }
    };
    Ok(match file.maybe("rows", |file, name| file.offsets(name, n_samples))? {
        Some(rows) => Box::new(Subset { source, rows: Rows::new(rows, n_samples) }),
        None => source,
    })
}

fn destination(spec: &Args) -> Result<Destination> {
    Ok(Destination { path: spec.text("path")?.into(), partial: spec.text("partial")?.into() })
}

struct File {
    format: FileFormat,
    paths: Vec<PathBuf>,
    dosage: Option<bool>,
    copy: Option<Destination>,
}

impl File {
    fn new(spec: &Args) -> Result<Self> {
        Ok(Self {
            format: spec.choice("format", &FILE_FORMATS)?,
            paths: spec.texts("paths")?.into_iter().map(PathBuf::from).collect(),
            dosage: spec.maybe("dosage", Args::flag)?,
            copy: spec.maybe("copy", |spec, name| destination(&spec.list(name)?))?,
        })
    }

    fn read(self, monitor: &Monitor) -> Result<Contents> {
        match (self.format, &self.paths[..], self.copy) {
            (FileFormat::Bed, [bed, bim, fam], _) => plink::read([bed, bim, fam], monitor),
            (FileFormat::Pgen, [pgen, pvar, psam], _) => {
                pgen::read([pgen, pvar, psam], self.dosage, monitor)
            }
            (FileFormat::Bgen, [path, sample @ ..], _) => {
                bgen::read(path, sample.first().map(|path| &**path), monitor)
            }
            (FileFormat::Vcf, [path], Some(copy)) => vcf::convert(path, self.dosage, copy, monitor),
            _ => Err(Error::new(Kind::Internal, "A genotype file lacks some of its paths.")),
        }
    }
}

/// The samples of each of the `files`, and the variants of all. Each VCF gets its packed copy.
#[extendr]
fn read_genotype_files(args: List) -> Robj {
    start(args, |args| {
        let files = args.each("files", File::new)?;
        let bytes = args.count("bytes")?;
        let work = move |monitor: &Monitor| {
            monitor.plan(bytes);
            let (mut all, mut described) = (Variants::default(), Vec::new());
            for file in files {
                let mut contents = file.read(monitor)?;
                let n_variants = contents.variants.pos.len();
                all.append(std::mem::take(&mut contents.variants))?;
                described.push((contents, n_variants));
            }
            Ok((described, all))
        };
        task(work, |(files, variants)| {
            list!(
                files = List::from_values(files.iter().map(file_value)),
                variants = variants_value(variants)
            )
        })
    })
}

fn file_value((contents, n_variants): &(Contents, usize)) -> List {
    let Contents { pedigree, splits, .. } = contents;
    let counts: Vec<i32> = splits.counts.iter().map(|&count| count as i32).collect();
    list!(
        samples = characters(&pedigree.samples),
        families = characters(&pedigree.families),
        sexes = pedigree.sexes.iter().map(|&sex| sex as i32).collect::<Vec<_>>(),
        founders =
            (0..pedigree.samples.count()).map(|at| pedigree.is_founder(at)).collect::<Vec<_>>(),
        n_variants = *n_variants as i32,
        dosage = contents.dosage,
        build = contents.builds.declared().unwrap_or(""),
        splits = list!(firsts = from_one(&splits.firsts), counts = counts),
        starts = unless_empty(&contents.starts)
    )
}

fn variants_value(variants: Variants) -> List {
    list!(
        id = packed(&variants.id),
        chr = packed(&variants.chr),
        pos = variants.pos,
        allele1 = packed(&variants.allele1),
        allele2 = packed(&variants.allele2),
        filter = if variants.filter.count() == 0 {
            Robj::from(())
        } else {
            packed(&variants.filter).into()
        },
        quality = unless_empty(&variants.quality)
    )
}

/// The sex of each sample, by PLINK's codes; empty if the argument is absent.
pub fn sexes(args: &Args) -> Result<Vec<Sex>> {
    args.or_empty("sexes", |args, name| args.codes(name, &Sex::ALL))
}

/// The same for each variant's region.
pub fn regions(args: &Args) -> Result<Vec<Region>> {
    args.or_empty("regions", |args, name| args.codes(name, &Region::ALL))
}

/// The calls at `rows` and `columns`, as doubles if `dosage` and else as integers.
#[extendr]
fn genotype_values(args: List) -> Robj {
    start(args, |args| {
        let source = open_source(&args.list("genotypes")?)?;
        let rows = args.offsets("rows", source.n_samples())?;
        let columns = args.offsets("columns", source.n_variants())?;
        if args.flag("dosage")? {
            let missing = Rfloat::na().0;
            extract(source, rows, columns, move |x| if x.is_nan() { missing } else { x })
        } else {
            extract(source, rows, columns, |x| if x.is_nan() { i32::MIN } else { x as i32 })
        }
    })
}

fn extract<'r, T: Copy + Send + 'r>(
    source: Box<dyn Source + 'r>,
    rows: Vec<u32>,
    columns: Vec<u32>,
    convert: impl Fn(f64) -> T + Send + 'r,
) -> Result<Task<'r>>
where
    Vec<T>: Into<Robj>,
{
    let work = move |monitor: &Monitor| {
        let mut values = memory::filled(rows.len() * columns.len(), convert(0.0))?;
        let (mut dosages, rows) = (vec![0.0; rows.len()], Rows::new(rows, source.n_samples()));
        let mut reader = rows.reader(&*source);
        for (out, &column) in values.chunks_mut(rows.count().max(1)).zip(&columns) {
            monitor.check()?;
            reader.read(column as usize)?.write(&mut dosages);
            out.iter_mut().zip(&dosages).for_each(|(out, &x)| *out = convert(x));
        }
        Ok(values)
    };
    task(work, |values| values)
}

extendr_module! {
    mod geno;
    fn read_genotype_files;
    fn genotype_values;
}
