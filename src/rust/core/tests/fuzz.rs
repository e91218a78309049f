//! Seeded mutation fuzzing of the parsers: any input gives a sound result or an error, and never
//! a panic. `GENOKERN_FUZZ_ROUNDS` lengthens the run.

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use genokern_core::geno::bed::{Bed, Encoding};
use genokern_core::geno::ploidy::{Region, Sex};
use genokern_core::geno::qc::Checked;
use genokern_core::geno::store::Destination;
use genokern_core::geno::{Source, bgen, pgen, plink, vcf};
use genokern_core::runtime::{self, Monitor, random};
use genokern_core::sets::locate::{Catalogue, Loci};
use genokern_core::sets::masks::{self, Mask};
use genokern_core::sets::resolve::{self, Duplicates, Listed, Spans};
use genokern_core::sets::{Layout, members, ranges};
use genokern_core::text::Column;
use genokern_core::{Kind, Result};
use rand::RngExt;

const TOKENS: &str = "\t~\n~\r~ ~,~;~:~.~|~/~\"~#~0~1~9~-1~é~\0~1e+05~2147483647~NaN~var~\x7f~\x11";

fn mutate(seed: &[u8], rng: &mut random::Stream) -> Vec<u8> {
    let tokens: Vec<_> = TOKENS.split('~').collect();
    let mut bytes = seed.to_vec();
    for _ in 0..rng.random_range(1..4) {
        let start = rng.random_range(0..=bytes.len());
        let end = bytes.len().min(start + rng.random_range(0..12));
        let next = end.min(start + 1);
        let token = tokens[rng.random_range(0..tokens.len())].as_bytes().to_vec();
        let (replaced, new) = match rng.random_range(0..8) {
            0 => (start..bytes.len(), vec![]),
            1 => (start..end, vec![]),
            2 => (start..start, bytes[start..end].to_vec()),
            3 | 4 => (start..next, vec![rng.random()]),
            5 => (start..next, token),
            _ => (start..end, token),
        };
        bytes.splice(replaced, new);
    }
    bytes
}

/// Runs `read` on each seed, which it must accept, and on mutations of it.
fn fuzz(name: &str, seeds: &[&[u8]], read: impl Fn(&Path, &Monitor) -> Result<()> + Sync) {
    let rounds = env::var("GENOKERN_FUZZ_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap());
    let folder = env::temp_dir().join(format!("genokern-fuzz-{}-{name}", process::id()));
    fs::create_dir_all(&folder).unwrap();
    let (path, monitor) = (folder.join(name), Monitor::default());
    let run = || {
        for (number, seed) in seeds.iter().enumerate() {
            fs::write(&path, seed).unwrap();
            read(&path, &monitor)?;
            for round in 0..rounds {
                fs::write(&path, mutate(seed, &mut random::stream(number as u64, round))).unwrap();
                if let Err(error) = read(&path, &monitor) {
                    let names_file = error.message.contains(folder.to_str().unwrap());
                    assert!(names_file || error.kind == Kind::Argument, "{error}");
                }
            }
        }
        Ok(())
    };
    runtime::with_threads(1, run).unwrap();
    fs::remove_dir_all(folder).unwrap();
}

/// Reads every variant, as if on each kind of chromosome in turn.
fn check_source(source: Box<dyn Source + '_>, monitor: &Monitor) -> Result<()> {
    let (n, regions) =
        (source.n_samples(), Region::ALL.into_iter().cycle().take(source.n_variants()).collect());
    let checked =
        Checked { source, regions, sexes: Sex::ALL.into_iter().cycle().take(n).collect() };
    for variant in checked.summarise(&vec![1; n], &vec![1; n], monitor)? {
        assert!(
            (0.0..=0.5).contains(&variant.maf) && (variant.hwe_p.is_nan() || variant.hwe_p <= 1.0)
        );
    }
    Ok(())
}

#[test]
fn pgen_pvar_and_psam() {
    let seeds: [[&[u8]; 3]; 2] = [
        [
            include_bytes!("seeds/calls.pgen"),
            include_bytes!("seeds/calls.pvar.zst"),
            include_bytes!("seeds/calls.psam"),
        ],
        [
            include_bytes!("seeds/alleles.pgen"),
            include_bytes!("seeds/alleles.pvar"),
            include_bytes!("seeds/alleles.psam"),
        ],
    ];
    for files in seeds {
        fuzz_each("pgen", files, |paths, monitor| {
            let found = pgen::read(paths, None, monitor)?;
            let size = (found.pedigree.samples.count(), found.variants.pos.len());
            check_source(
                Box::new(pgen::Pgen::open(paths[0], size, found.splits, found.dosage)?),
                monitor,
            )
        });
    }
}

#[test]
fn bgen() {
    let seeds: [&[u8]; 3] = [
        include_bytes!("seeds/plain.bgen"),
        include_bytes!("seeds/zlib.bgen"),
        include_bytes!("seeds/zstd.bgen"),
    ];
    fuzz("bgen", &seeds, |path, monitor| {
        let found = bgen::read(path, None, monitor)?;
        check_source(
            Box::new(bgen::Bgen::open(
                path,
                found.variants.pos.len(),
                &found.starts,
                found.splits,
            )?),
            monitor,
        )
    });
}

#[test]
fn vcf_and_bcf() {
    let seeds: [&[u8]; 3] = [
        include_bytes!("seeds/calls.vcf"),
        include_bytes!("seeds/calls.bcf"),
        include_bytes!("seeds/calls.vcf.gz"),
    ];
    fuzz("calls", &seeds, |path, monitor| {
        let copy = path.with_extension("packed");
        let read = |dosage| {
            let to = Destination { path: copy.clone(), partial: path.with_extension("partial") };
            let found = vcf::convert(path, dosage, to, monitor)?;
            let (n, m) = (found.pedigree.samples.count(), found.variants.pos.len());
            let encoding = if found.dosage { Encoding::Floats } else { Encoding::Calls };
            let source = Bed::open(&copy, encoding, n, m).expect("the copy is whole");
            check_source(Box::new(source), monitor).expect("the copy is sound");
            Ok(())
        };
        read(None).and(read(Some(false)))
    });
}

#[test]
fn bed_bim_and_fam() {
    let files: [&[u8]; 3] = [
        b"\x6c\x1b\x01\x0b\x02",
        b"1\tv1\t0\t10\tA\tG\nX . 0 20 AT A\n",
        b"f a 0 0 1 -9\ng b 0 0 2 1\n",
    ];
    fuzz_each("plink", files, |paths, monitor| {
        let found = plink::read(paths, monitor)?;
        assert_eq!(found.variants.id.count(), found.variants.pos.len());
        Ok(())
    });
}

/// Damages each of three files that belong together.
fn fuzz_each(
    name: &str,
    files: [&[u8]; 3],
    read: impl Fn([&Path; 3], &Monitor) -> Result<()> + Sync,
) {
    for damaged in 0..files.len() {
        fuzz(name, &[files[damaged]], |path, monitor| {
            let mut paths: [PathBuf; 3] =
                ["calls", "variants", "samples"].map(|x| path.with_extension(x));
            for (path, bytes) in paths.iter().zip(files).filter(|(path, _)| !path.exists()) {
                fs::write(path, bytes).unwrap();
            }
            paths[damaged] = path.to_owned();
            read(paths.each_ref().map(PathBuf::as_path), monitor)
        });
    }
}

#[test]
fn sets() {
    let seeds = [
        "SetID,SNP\nA,1:10:G:A\n\"B\",v2\nA,chr1_10_G_A\n",
        "A 1 10 v1,v2\nB X 20 23:20:AT:A\n",
        "A var v1 v2\nA anno lof x\nA weight 1 0.5\nB var v1\nB anno lof\nB weight 2\n",
        "1 10 20 A\nchr1 15 30 A\nX 1 2 A\n",
        "track name=x\nchr1\t0\t20\tA\t0\t+\nchr2\t5\t9\t.\t0\t-\n",
        "A NM_1 chr1 + 9 50 25 26 1 25, 26,\n",
        "#!x\n1\ts\tgene\t1\t50\t.\t+\t.\tgene_id \"E\"; gene_name \"A\";\n",
    ];
    fuzz("sets", &seeds.map(str::as_bytes), |path, monitor| {
        let mut layout = Layout::open(path, monitor)?;
        let format = layout.format()?;
        if format.has_ranges() {
            let sets = ranges::read(&mut layout, format)?;
            let spans = Spans { chr: &sets.chr, start: &sets.start, end: &sets.end };
            let found = resolve::by_range(
                &spans,
                Loci { chr: &sets.chr, pos: &sets.end, human: true },
                monitor,
            )?;
            assert_eq!(found.size.len(), sets.name.count());
            return Ok(());
        }
        let masks = [Mask { name: "m".into(), labels: vec!["lof".into()] }];
        let sets = members::read(&mut layout, format)?;
        let _ = masks::check(&masks, &masks::own_labels(&sets))
            .and_then(|_| masks::apply(&sets, &masks));
        let sets = masks::apply(&sets, &[])?;
        let listed = Listed {
            size: &sets.size,
            names: &sets.ids,
            weights: faer::MatRef::from_column_major_slice(&[], 0, 0),
        };
        let variants = Catalogue { id: &sets.gene, loci: None, alleles: None };
        let found = resolve::by_name(&listed, &variants, Duplicates::All, monitor)?;
        assert_eq!(found.size.iter().sum::<i32>() as usize, found.columns.len());
        Ok(())
    });
}

#[test]
fn weights_masks_and_annotations() {
    fuzz("weights", &[b"v1 0.5\nv2 2\n"], |path, monitor| {
        let masks = masks::read(&mut Layout::open(path, monitor)?);
        masks.and(members::read_weights(&mut Layout::open(path, monitor)?, &[])).map(drop)
    });
    fuzz("annotations", &[b"v1 A lof\nv2 A x\n"], |path, monitor| {
        let list = path.with_extension("list");
        fs::write(&list, "A 1 10 v1,v2,v3\n").unwrap();
        let mut list = Layout::open(&list, monitor)?;
        let format = list.format()?;
        let mut sets = members::read(&mut list, format)?;
        let labels = masks::annotate(&mut Layout::open(path, monitor)?, &mut sets)?;
        let masks = [Mask { name: "m".into(), labels: vec!["lof".into()] }];
        masks::check(&masks, &labels).and_then(|_| masks::apply(&sets, &masks)).map(drop)
    });
}
