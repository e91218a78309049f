//! Genotype files and sources.

use std::path::{Path, PathBuf};

use extendr_api::prelude::*;
use genokern_core::Result;
use genokern_core::geno::bed::{Bed, Encoding};
use genokern_core::geno::joined::Joined;
use genokern_core::geno::matrix::{Matrix, Storage};
use genokern_core::geno::store::Destination;
use genokern_core::geno::variants::{Contents, Variants};
use genokern_core::geno::{Rows, Source, Subset, plink, vcf};
use genokern_core::runtime::{Monitor, memory};

use crate::args::Args;
use crate::job::{Task, start, task};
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

fn open_files(spec: &Args) -> Result<Box<dyn Source>> {
    let parts = spec.each("files", open_file)?;
    let total = parts.iter().map(|part| part.n_variants()).sum();
    Ok(Box::new(Joined::new(parts, spec.maybe("columns", |spec, name| spec.offsets(name, total))?)))
}

fn open_file(file: &Args) -> Result<Box<dyn Source>> {
    let (path, n_samples) = (file.text("path")?, file.count("n_samples")?);
    let encoding = if file.flag("dosage")? { Encoding::Floats } else { Encoding::Calls };
    let source =
        Box::new(Bed::open(Path::new(&path), encoding, n_samples, file.count("n_variants")?)?);
    Ok(match file.maybe("rows", |file, name| file.offsets(name, n_samples))? {
        Some(rows) => Box::new(Subset { source, rows: Rows::new(rows, n_samples) }),
        None => source,
    })
}

fn destination(spec: &Args) -> Result<Destination> {
    Ok(Destination { path: spec.text("path")?.into(), partial: spec.text("partial")?.into() })
}

enum File {
    Plink(Vec<PathBuf>),
    Vcf { path: PathBuf, dosage: Option<bool>, copy: Destination },
}

impl File {
    fn new(spec: &Args) -> Result<Self> {
        let mut paths: Vec<_> = spec.texts("paths")?.into_iter().map(PathBuf::from).collect();
        if spec.choice("format", &[("bed", true), ("vcf", false)])? {
            return Ok(Self::Plink(paths));
        }
        let copy = destination(&spec.list("copy")?)?;
        Ok(Self::Vcf { path: paths.remove(0), dosage: spec.maybe("dosage", Args::flag)?, copy })
    }

    fn read(self, monitor: &Monitor) -> Result<Contents> {
        match self {
            Self::Plink(paths) => plink::read(&paths[0], &paths[1], &paths[2], monitor),
            Self::Vcf { path, dosage, copy } => vcf::convert(&path, dosage, copy, monitor),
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
    list!(
        samples = characters(&contents.samples),
        families = characters(&contents.families),
        n_variants = *n_variants as i32,
        dosage = contents.dosage
    )
}

fn variants_value(variants: Variants) -> List {
    list!(
        id = packed(&variants.id),
        chr = packed(&variants.chr),
        pos = variants.pos,
        allele1 = packed(&variants.allele1),
        allele2 = packed(&variants.allele2)
    )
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
