#' Find relatives, and the axes of ancestry
#'
#' `find_relatives()` lists the pairs of samples related to the second degree, by KING's robust
#' estimator, which bears mixed ancestry. `genetic_pcs()` gives principal components for use as
#' covariates. They are learned on samples of whom no two are close relatives, so that no family
#' becomes a component, and everyone is then projected on them.
#'
#' Both choose their own markers: autosomal variants with a minor allele frequency of
#' 5% or more, called in 90% of the samples, spread over the genome and thinned to an r-squared of
#' 0.2. Dosages are rounded. Kinship takes up to 8,192 of them, in 2 kB for each sample, and the
#' components as many more as fit in 1 GB. Time grows with the square of the samples.
#'
#' Strangers share haplotypes, so one region is no evidence of kinship. `find_relatives()` needs
#' 250 markers, on ten autosomes or in 100 different megabases of three or more. A matrix has no
#' positions, and is taken to cover the genome. With few markers, a kinship must also exceed five
#' standard errors, or 5.5 among 500,000 samples. Inbred lines have no heterozygotes, which the
#' estimator needs: use [genetic_kernel()] for them.
#'
#' @inheritParams filter_genotypes
#' @param n The number of components, up to 100.
#' @return `find_relatives()` gives a data frame with a row for each pair: `ID1`, `ID2`, `Kinship`
#'   (a quarter for siblings), `IBS0` (the share of markers at which they are opposite homozygotes,
#'   near zero for a parent and child) and `Degree` (0 for duplicates and identical twins).
#'
#'   `genetic_pcs()` gives a data frame with a row for each sample: `IID`, and `PC1` onwards, each
#'   of unit variance.
#' @references Manichaikul, A., Mychaleckyj, J. C., Rich, S. S., Daly, K., Sale, M. and Chen, W.-M.
#'   (2010). Robust relationship inference in genome-wide association studies. *Bioinformatics* 26,
#'   2867-2873.
#' @seealso [null_fit()] takes the pairs as its `kinship`.
#' @examples
#' genotypes <- matrix(rbinom(50 * 3000, 2, 0.3), 50, dimnames = list(paste0("s", 1:50), NULL))
#' genotypes[2, ] <- genotypes[1, ]
#' find_relatives(genotypes)
#' head(genetic_pcs(genotypes, n = 2))
#' @export
find_relatives <- function(genotypes, threads = NULL) {
  call <- rlang::current_env()
  genotypes <- as_genotypes(genotypes)
  threads <- resolve_threads(threads)
  markers <- genome_markers(genotypes, threads, call) %||%
    abort_too_little_genome("genotypes", call)
  if (is_inbred(markers)) {
    abort("genotypes", c("The samples are inbred, and KING's estimator needs heterozygotes.",
                         i = "Use {.fn genetic_kernel}. A scan does so by itself."))
  }
  pairs <- close_pairs(genotypes, markers, seq_len(genotypes$n_samples), threads, call)
  ids <- genotypes$samples %||% seq_len(genotypes$n_samples)
  data.frame(ID1 = ids[pairs$first], ID2 = ids[pairs$second], Kinship = pairs$kinship,
             IBS0 = pairs$ibs0,
             Degree = 2L - findInterval(pairs$kinship, 2^c(-2.5, -1.5)))
}

#' @rdname find_relatives
#' @export
genetic_pcs <- function(genotypes, n = 10, threads = NULL) {
  call <- rlang::current_env()
  genotypes <- as_genotypes(genotypes)
  threads <- resolve_threads(threads)
  markers <- common_markers(genotypes, autosomal_variants(genotypes), threads, call)
  most <- min(n_independent(markers), genotypes$n_samples - 1)
  if (check_count(n, max = 100) > most) {
    abort("genotypes", "{genotypes$n_samples} sample{?s} and {n_independent(markers)} independent
                        common autosomal variant{?s} cannot give {n} component{?s}.")
  }
  rows <- seq_len(genotypes$n_samples)
  # Faint axes need all the markers that there are, as long as two copies fit in a gigabyte.
  sides <- list(spread_view(genotypes, markers, rows, call),
                spread_view(genotypes, markers, rows, call, max(2^31 / length(rows), most_markers)))
  arguments <- list(sides = sides, count = n, threads = threads,
                    least = beyond_chance(n_independent(markers), length(rows)))
  scores <- run_job(.Call(wrap__ancestry_components, arguments), "Finding components")
  colnames(scores) <- paste0("PC", seq_len(n))
  data.frame(IID = genotypes$samples %||% seq_len(genotypes$n_samples), scores)
}

least_markers <- 250
# These give a kinship to 0.01, and take 2 kB for each sample.
most_markers <- 8192

abort_too_little_genome <- function(arg, call) {
  abort("genotypes", c(
    "{.arg {arg}} spans too little of the genome to tell relatives from strangers.",
    i = "That takes {least_markers} independent common variants, on ten autosomes or in 100
         megabases of three."
  ), call)
}

# The `columns` on autosomes, by chromosome and position, with the `chr` of each as a factor.
autosomal_variants <- function(genotypes, among = NULL) {
  chr <- chromosomes(genotypes) %||% factor(rep("1", genotypes$n_variants))
  columns <- which(!(levels(chr) %in% c("X", "Y", "MT", "0"))[chr])
  if (!is.null(among)) columns <- intersect(columns, among)
  pos <- .subset2(genotypes$variants, "pos")[columns]
  columns <- columns[order(chr[columns], pos %||% columns, method = "radix")]
  list(columns = columns, chr = chr[columns])
}

common_markers <- function(genotypes, autosomal, threads, call) {
  arguments <- list(genotypes = genotype_source(genotypes, call), columns = autosomal$columns,
                    runs = tabulate(autosomal$chr), threads = threads)
  markers <- run_job(.Call(wrap__choose_markers, arguments), "Choosing markers", call)
  c(markers, list(chr = autosomal$chr[match(markers$columns, autosomal$columns)]))
}

n_independent <- function(markers) sum(as.logical(markers$independent))

# The markers to judge kinship by, or NULL if they are too few or too close together.
genome_markers <- function(genotypes, threads, call, among = NULL) {
  pos <- .subset2(genotypes$variants, "pos")
  spans_genome <- function(variants) {
    count <- sum(tabulate(variants$chr) > 0)
    megabases <- function() {
      length(unique(as.integer(variants$chr) * 1e4 + pos[variants$columns] %/% 1e6))
    }
    is.null(pos) || count >= 10 || count >= 3 && megabases() >= 100
  }
  if (!is.null(pos) && length(unique(chromosome_runs(genotypes)$names)) < 3) return(NULL)
  autosomal <- autosomal_variants(genotypes, among)
  markers <- if (spans_genome(autosomal)) common_markers(genotypes, autosomal, threads, call)
  if (n_independent(markers) >= least_markers && spans_genome(markers)) markers
}

# Mixing the continents' peoples takes a tenth of the expected heterozygotes; selfing takes most.
is_inbred <- function(markers) mean(markers$heterozygosity) < 0.5

# The `most` independent markers, in an order of which any first part is spread over the genome:
# multiples of the golden ratio fall evenly.
spread_markers <- function(markers, most = most_markers) {
  columns <- markers$columns[as.logical(markers$independent)]
  utils::head(columns[order((seq_along(columns) * (sqrt(5) - 1) / 2) %% 1)], most)
}

spread_view <- function(genotypes, markers, rows, call, most = most_markers) {
  genotype_view(genotype_source(genotypes, call), rows,
                variant_picks(spread_markers(markers, floor(most))), "rounded")
}

# Pairs of `rows`, by their places there.
close_pairs <- function(genotypes, markers, rows, threads, call,
                        least = beyond_chance(n_independent(markers), length(rows))) {
  related_pairs(list(spread_view(genotypes, markers, rows, call)), least, threads, call)
}

# Within one genotype_view() or between two, by their places among all the samples.
related_pairs <- function(sides, least, threads, call) {
  run_job(.Call(wrap__close_relatives, list(sides = sides, least = least, threads = threads)),
          "Looking for relatives", call)
}

# For each of `n` samples, the first of the family that the pairs join it to.
family_labels <- function(pairs, n) {
  if (length(pairs$first) == 0) return(seq_len(n))
  rust_value(.Call(wrap__family_labels, list(first = pairs$first, second = pairs$second, n = n)))
}

largest_of <- function(pairs, n) max(tabulate(family_labels(pairs, n)))

# The standard error of strangers' kinship on so many independent markers.
chance_kinship <- function(count) sqrt(3 / 4 / count)

# Five such errors, or as many as leave one of `n` people in a hundred with a false relative.
beyond_chance <- function(count, n) max(5, -stats::qnorm(0.01 / n)) * chance_kinship(count)

# The relationships in the first fam file's pedigree, by the handle's rows.
pedigree_pairs <- function(genotypes, call) {
  file <- Find(function(file) file$format %in% c("bed", "pgen"), genotypes$source$files)
  if (is.null(file) || is.null(genotypes$founders) && !is.null(genotypes$human)) return(NULL)
  check_unchanged(file, call)
  pairs <- run_job(.Call(wrap__pedigree_pairs, list(path = file$paths[3], threads = 1)),
                   "Reading the pedigree", call)
  pairs_among(pairs, file$rows %||% seq_len(file$n_samples))
}

# Relationships are pairs of rows, `first` and `second`, with `values` of a half for siblings.

# Those within `rows`, by their places there; NULL if there are none.
pairs_among <- function(pairs, rows) {
  if (length(pairs$first) == 0) return(NULL)
  places <- rep(NA_integer_, max(rows, pairs$first, pairs$second))
  renumbered_pairs(pairs, replace(places, rows, seq_along(rows)))
}

# `numbers` has each row's new number, or NA to leave it out.
renumbered_pairs <- function(pairs, numbers) {
  pairs <- list(first = numbers[pairs$first], second = numbers[pairs$second], values = pairs$values)
  kept <- !is.na(pairs$first + pairs$second)
  if (any(kept)) if (all(kept)) pairs else lapply(pairs, `[`, kept)
}
