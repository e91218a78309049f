//! Genotype files and sources.

use std::path::{Path, PathBuf};

use extendr_api::prelude::*;
use genokern_core::Result;
use genokern_core::geno::joined::Joined;
use genokern_core::geno::matrix::{Matrix, Storage};
use genokern_core::geno::store::{self, Destination};
use genokern_core::geno::variants::{Contents, Variants};
use genokern_core::geno::{Source, plink, vcf};
use genokern_core::runtime::{Monitor, memory};

use crate::args::Args;
use crate::job;
use crate::reply::reply;
use crate::text::{characters, packed};

/// Opens what `genotype_source()` describes.
pub fn open_source(spec: &Args) -> Result<Box<dyn Source>> {
    let (n_samples, n_variants) = (spec.count("n_samples")?, spec.count("n_variants")?);
    let storage = match spec.text("format")?.as_str() {
        "files" => return open_files(spec, n_samples),
        "integer" => Storage::Integers(spec.integers("values")?),
        "double" => Storage::Doubles(spec.doubles("values")?),
        _ => Storage::Sparse {
            starts: spec.integers("starts")?,
            rows: spec.integers("rows")?,
            values: spec.doubles("values")?,
        },
    };
    Ok(Box::new(Matrix::new(storage, n_samples, n_variants)?))
}

fn open_files(spec: &Args, n_samples: usize) -> Result<Box<dyn Source>> {
    let open = |file| open_file(&file, n_samples);
    let mut parts = spec.lists("files")?.into_iter().map(open).collect::<Result<Vec<_>>>()?;
    if parts.len() == 1 && !spec.has("columns") {
        return Ok(parts.remove(0));
    }
    let total = parts.iter().map(|part| part.n_variants()).sum();
    let columns = spec.has("columns").then(|| spec.offsets("columns", total)).transpose()?;
    Ok(Box::new(Joined::new(parts, columns)))
}

fn open_file(file: &Args, n_samples: usize) -> Result<Box<dyn Source>> {
    store::open(
        Path::new(&file.text("path")?),
        file.flag("dosage")?,
        n_samples,
        file.count("n_variants")?,
    )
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
        if spec.text("format")? == "bed" {
            return Ok(Self::Plink(paths));
        }
        let copy = destination(&spec.list("copy")?)?;
        Ok(Self::Vcf { path: paths.remove(0), dosage: spec.flag("dosage").ok(), copy })
    }

    fn read(self, monitor: &Monitor) -> Result<Contents> {
        match self {
            Self::Plink(paths) => plink::read(&paths[0], &paths[1], &paths[2], monitor),
            Self::Vcf { path, dosage, copy } => vcf::convert(&path, dosage, copy, monitor),
        }
    }
}

/// Writes a packed copy of some `rows` of a file.
#[extendr]
fn copy_rows(args: List) -> Robj {
    reply(args, |args| {
        let (file, copy) = (args.list("file")?, destination(&args.list("copy")?)?);
        let (source, dosage) = (open_file(&file, args.count("n_samples")?)?, file.flag("dosage")?);
        let rows = args.offsets("rows", source.n_samples())?;
        let work =
            move |monitor: &Monitor| store::copy_rows(&*source, &rows, dosage, copy, monitor);
        job::spawn(args, work, |()| ())
    })
}

/// The samples of each of the `files`, and the variants of all. Each VCF gets its packed copy.
#[extendr]
fn read_genotype_files(args: List) -> Robj {
    reply(args, |args| {
        let files = args.lists("files")?.iter().map(File::new).collect::<Result<Vec<_>>>()?;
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
        job::spawn(args, work, |(files, variants)| {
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
    reply(args, |args| {
        let source = open_source(&args.list("genotypes")?)?;
        let rows = args.offsets("rows", source.n_samples())?;
        let columns = args.offsets("columns", source.n_variants())?;
        if args.flag("dosage")? {
            let missing = Rfloat::na().0;
            extract(args, source, rows, columns, move |x| if x.is_nan() { missing } else { x })
        } else {
            extract(args, source, rows, columns, |x| if x.is_nan() { i32::MIN } else { x as i32 })
        }
    })
}

fn extract<T: Copy + Send + 'static>(
    args: &Args,
    source: Box<dyn Source>,
    rows: Vec<u32>,
    columns: Vec<u32>,
    convert: impl Fn(f64) -> T + Send + 'static,
) -> Result<Robj>
where
    Vec<T>: Into<Robj>,
{
    let work = move |monitor: &Monitor| {
        let mut values = memory::filled(rows.len() * columns.len(), convert(0.0))?;
        let mut dosages = vec![0.0; rows.len()];
        for (out, &column) in values.chunks_mut(rows.len().max(1)).zip(&columns) {
            monitor.check()?;
            source.calls(column as usize).gather(&rows, &mut dosages);
            out.iter_mut().zip(&dosages).for_each(|(out, &x)| *out = convert(x));
        }
        Ok(values)
    };
    job::spawn(args, work, |values| values).map(Into::into)
}

extendr_module! {
    mod geno;
    fn read_genotype_files;
    fn copy_rows;
    fn genotype_values;
}
