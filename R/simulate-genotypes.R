#' Simulate genotypes from real haplotypes
#'
#' Builds each simulated haplotype as a mosaic of real ones, so that allele frequencies, rare
#' variants and linkage disequilibrium look like those of a sequencing study.
#'
#' Variants follow the panel in order. When it runs out, it is used again further along the
#' chromosome, unlinked to the earlier copy. Resampling makes no new alleles: the rarest have a
#' frequency of one panel haplotype, so a small sample lacks some of them, and a sample far larger
#' than the panel has no singletons.
#'
#' @section Families and ancestries:
#' Families come first, each as a father, a mother and their children; everyone else is unrelated.
#' Children inherit with one crossover in 100 Mb, and freely between chromosomes and copies of the
#' panel. The fam file holds the pedigree. Kinship is near its expected value only over many such
#' stretches, so ask for 22 `chromosomes`.
#'
#' Each ancestry copies a few haplotypes of its own more often than the rest. That gives population
#' structure to adjust for, but it does not resemble any real population. Ancestries are told apart
#' by their order as factor levels, so two cohorts with the same levels share them.
#'
#' @param n The number of samples.
#' @param n_variants The number of variants.
#' @param min_maf Use only the variants with at least this minor allele frequency in the panel.
#' @param chromosomes The number of chromosomes, up to 22, that share the variants equally.
#' @param missing The share of calls that are missing at random.
#' @param file A path ending in `.bed`, to write PLINK files there in place of returning a matrix.
#'   A matrix is limited to 2^31 - 1 calls; files are written a variant at a time.
#' @param overwrite Whether to replace existing files.
#' @param haplotypes Your own panel: a matrix of 0 and 1 with a row for each haplotype.
#' @param positions The increasing base-pair positions of the columns of `haplotypes`.
#' @param segment The mean length, in base pairs, of a stretch copied from one haplotype.
#'   `Inf` resamples whole haplotypes.
#' @param families The number of families among the `n` samples.
#' @param children The number of children in every family, or in each.
#' @param ancestry A label for each sample's ancestry. Children take after their parents, whatever
#'   their own label.
#' @param fst How far each ancestry's allele frequencies drift from the panel's, up to 0.25.
#' @return An integer matrix of allele counts with samples in rows, or with `file` the handle from
#'   [read_genotypes()]. Samples are named `s1`, `s2`, ..., and variants `chromosome:position`.
#'   The same seed gives the same genotypes either way.
#' @source The default panel holds 1,004 haplotypes of Europeans, at the single-nucleotide variants
#'   from 1 to 3 Mb of chromosome 20 (GRCh37). They are from the 1000 Genomes Project, by way of the
#'   examples of SHAPEIT4 (Olivier Delaneau, University of Lausanne; MIT licence).
#' @seealso [simulate_phenotype()]
#' @examples
#' set.seed(1)
#' genotypes <- simulate_genotypes(200, 500)
#' mean(colMeans(genotypes) / 2 < 0.01)
#'
#' simulate_genotypes(200, 5000, chromosomes = 4, file = tempfile(fileext = ".bed"))$n_variants
#'
#' # Two parents, their two children, and a stranger.
#' round(cor(t(simulate_genotypes(5, 5000, 0.3, chromosomes = 22, families = 1))), 1)
#' @export
simulate_genotypes <- function(n, n_variants, min_maf = 0, chromosomes = 1, missing = 0,
                               file = NULL, overwrite = FALSE, haplotypes = NULL,
                               positions = NULL, segment = 2e5, families = 0, children = 2,
                               ancestry = NULL, fst = 0.05) {
  n <- check_count(n, max = 1e7)
  n_variants <- check_count(n_variants, max = 1e7)
  chromosomes <- check_count(chromosomes, max = min(22, n_variants))
  if (!identical(segment, Inf)) check_number(segment, min = 1)
  check_flag(overwrite)
  pedigree <- nuclear_families(n, families, children)
  panel <- haplotype_panel(haplotypes, positions)
  variants <- mosaic_variants(panel, n_variants, check_number(min_maf, 0, 0.5), chromosomes)
  per <- function(distance) ifelse(is.na(variants$gap), Inf, variants$gap / distance)
  mosaic <- list(
    panel = panel$alleles, n_haplotypes = nrow(panel$alleles), variants = variants$source,
    switches = per(segment), morgans = per(1e8), n_samples = n, trios = pedigree$trios,
    ancestries = ancestry_codes(ancestry, n), fst = check_number(fst, 0, 0.25),
    missing_rate = check_number(missing, 0, 1), seed = draw_seed(), threads = 1L
  )
  samples <- paste0("s", seq_len(n))
  if (!is.null(file)) {
    return(write_mosaic(mosaic, fam_lines(samples, pedigree), variants, file, overwrite))
  }
  if (as.double(n) * n_variants > .Machine$integer.max) {
    abort("argument", "{n} by {n_variants} calls are too many for a matrix: give a {.arg file}.")
  }
  check_memory(5 * n * as.double(n_variants), "This matrix", "Give a `file` to write to.")
  counts <- run_job(.Call(wrap__simulate_mosaic, mosaic), "Simulating genotypes")
  attributes(counts) <- list(dim = c(n, n_variants), dimnames = list(samples, variants$id))
  counts
}

haplotype_panel <- function(haplotypes, positions, call = caller_env()) {
  if (is.null(haplotypes) && is.null(positions)) {
    process$panel <- process$panel %||% bundled_panel()
    return(process$panel)
  }
  binary <- is.numeric(haplotypes) && isTRUE(all(haplotypes == 0 | haplotypes == 1))
  if (!is.matrix(haplotypes) || length(haplotypes) == 0 || !binary) {
    abort("argument", "{.arg haplotypes} must be a matrix of 0 and 1, with no gaps.", call)
  }
  m <- ncol(haplotypes)
  check_positions(positions, m, call)
  new_panel(haplotypes, positions, rep("A", m), rep("G", m))
}

check_positions <- function(positions, m, call) {
  whole <- rlang::is_integerish(positions, n = m, finite = TRUE) && is.numeric(positions)
  if (!whole || any(diff(c(0, positions)) <= 0)) {
    abort("argument", "{.arg positions} must be {m} positive, increasing whole numbers.", call)
  }
}

bundled_panel <- function() {
  stored <- readRDS(system.file("extdata", "haplotypes.rds", package = "genokern"))
  haplotypes <- matrix(as.integer(rawToBits(stored$bits)), ncol = length(stored$pos), byrow = TRUE)
  new_panel(haplotypes, stored$pos, stored$allele1, stored$allele2)
}

new_panel <- function(haplotypes, pos, allele1, allele2) {
  carriers <- colSums(haplotypes)
  list(
    alleles = matrix(as.raw(haplotypes), nrow(haplotypes)), pos = as.double(pos),
    maf = pmin(carriers, nrow(haplotypes) - carriers) / nrow(haplotypes),
    allele1 = allele1, allele2 = allele2
  )
}

# Lays copies of the panel end to end. `source` is the panel's variant, and `gap` the distance
# from the previous variant, NA where the two are unlinked.
mosaic_variants <- function(panel, n_variants, min_maf, chromosomes, call = caller_env()) {
  usable <- which(panel$maf >= min_maf)
  if (length(usable) == 0) {
    abort("argument", "No variant of the panel reaches {.arg min_maf} = {min_maf}.", call)
  }
  index <- seq_len(n_variants) - 1
  source <- usable[index %% length(usable) + 1]
  copy <- index %/% length(usable)
  chr <- as.integer((index * chromosomes) %/% n_variants + 1)
  pos <- panel$pos[source] + (copy - copy[match(chr, chr)]) * (diff(range(panel$pos)) + 1)
  if (max(pos) >= .Machine$integer.max) {
    abort("argument", c("Positions would pass 2^31 - 2, the most that PLINK allows.",
                        i = "Use more {.arg chromosomes} or a lower {.arg min_maf}."), call)
  }
  pos <- as.integer(pos)
  gap <- c(NA, ifelse(diff(copy) == 0 & diff(chr) == 0, diff(pos), NA))
  list(source = source, gap = gap, chr = chr, pos = pos, id = paste0(chr, ":", pos),
       allele1 = panel$allele1[source], allele2 = panel$allele2[source])
}

# Writes beside the destination and then renames, so that a failure leaves earlier files whole.
write_mosaic <- function(mosaic, fam, variants, file, overwrite, call = caller_env()) {
  paths <- plink_destination(file, overwrite, call)
  drafts <- tempfile(rep("simulating", 3), dirname(paths[1]))
  on.exit(unlink(drafts, expand = FALSE))
  run_job(.Call(wrap__simulate_mosaic, c(mosaic, path = drafts[1])), "Simulating genotypes", call)
  bim <- c(variants[c("chr", "id")], 0, variants[c("pos", "allele1", "allele2")])
  writeLines(do.call(paste, c(bim, sep = "\t")), drafts[2])
  writeLines(fam, drafts[3])
  if (!all(file.rename(drafts, paths))) abort("file", "Cannot write {.file {paths}}.", call)
  read_genotypes(paths[1])
}

plink_destination <- function(file, overwrite, call) {
  if (!rlang::is_string(file) || !endsWith(file, ".bed")) {
    abort("argument", "{.arg file} must be one path ending in {.file .bed}.", call)
  }
  if (!dir.exists(dirname(file))) abort("file", "There is no folder {.file {dirname(file)}}.", call)
  paths <- paste0(sub("bed$", "", path.expand(file)), c("bed", "bim", "fam"))
  existing <- paths[file.exists(paths)]
  if (length(existing) > 0 && !overwrite) {
    abort("file", c("{.file {existing}} already exist{?s/}.",
                    i = "Choose another {.arg file}, or set {.code overwrite = TRUE}."), call)
  }
  paths
}
