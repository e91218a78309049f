# Which chromosome each variant is on, and how many copies of it people have.

# Where each build's pseudo-autosomal regions end and begin again, on X.
non_par <- list(NCBI36 = c(2709521, 154584238), GRCh37 = c(2699520, 154931044),
                GRCh38 = c(2781479, 155701383), CHM13 = c(2394410, 153925835))

chromosome_runs <- function(genotypes, human = genotypes$human %||% TRUE) {
  chr <- .subset2(genotypes$variants, "chr")
  if (!is.null(chr)) rust_value(.Call(wrap__chromosome_runs, list(chr = chr, human = human)))
}

# Each variant's chromosome in its one spelling, as a factor; NULL for a matrix.
chromosomes <- function(genotypes, runs = chromosome_runs(genotypes)) {
  if (!is.null(runs)) rep(factor(runs$names, unique(runs$names)), runs$lengths)
}

# For each variant, 0 on an autosome or a pseudo-autosomal region, and 1 to 3 on X, Y and the
# mitochondrion. NULL if all are 0.
regions <- function(genotypes) {
  runs <- chromosome_runs(genotypes)
  if (all(runs$regions == 0)) return(NULL)
  regions <- rep(runs$regions, runs$lengths)
  ends <- non_par[[genotypes$build %||% "unknown"]] %||% c(-Inf, Inf)
  pos <- .subset2(genotypes$variants, "pos")
  replace(regions, regions == 1 & (pos <= ends[1] | pos >= ends[2]), 0L)
}

# What the binding's `Variants` takes.
catalogue <- function(genotypes) c(unclass(genotypes$variants), human = genotypes$human)

# PLINK numbers the human X, Y and mitochondrion 23, 24 and 26, which in other species are
# autosomes. They are those if the haploid calls are half as often heterozygous as diploid ones.
seems_human <- function(genotypes, call) {
  runs <- chromosome_runs(genotypes, human = FALSE)
  if (!any(runs$names %in% 23:100)) return(TRUE)
  chr <- chromosomes(genotypes, runs)
  some <- function(at, most) at[evenly(length(at), most)]
  is_diploid <- function(columns, rows) {
    counts <- read_values(genotypes, some(rows, 500), some(columns, 200), call)
    frequency <- colMeans(counts, na.rm = TRUE) / 2
    expected <- sum(colSums(!is.na(counts)) * 2 * frequency * (1 - frequency), na.rm = TRUE)
    sum(abs(counts - 1) < 0.1, na.rm = TRUE) > max(expected / 2, 10)
  }
  chromosome_runs(genotypes, human = TRUE)$human &&
    !is_diploid(which(chr %in% c(24, 26)), seq_len(genotypes$n_samples)) &&
    !is_diploid(which(chr == 23), which(genotypes$sexes == 1))
}

check_builds <- function(builds, where, call) {
  if (length(unique(builds)) > 1) {
    abort("sets", c(
      "{where} are on different builds of the genome: {unique(builds)}.",
      i = "Use files of one build. If a file's header or name is wrong, give its {.arg build}."
    ), call)
  }
}

# A `build` that the user gives outranks the one `declared`. NA, and so NULL, is none.
chosen_build <- function(build, declared, where, call) {
  if (identical(is.na(build), TRUE)) return(NULL)
  if (!is.null(build)) return(check_choice(build, names(non_par), call = call))
  declared <- unique(declared[nzchar(declared)])
  check_builds(declared, where, call)
  if (length(declared) > 0) declared
}
