# Which allele a matrix counts. Indexing a handle gives a plain matrix, since an attribute would be
# lost by subsetting and outlive a recount. The session remembers the handle instead, and knows its
# calls when it meets them again. Failing that, only frequencies can show a swap.

remembered_handles <- 32

remember_slice <- function(handle, columns) {
  slices <- process$slices
  at <- Position(function(slice) identical(slice$handle, handle), slices, nomatch = 0)
  slice <- if (at > 0) slices[[at]] else rlang::env(emptyenv(), handle = handle,
                                                    taken = raw(handle$n_variants))
  slice$taken[columns] <- as.raw(1)
  process$slices <- utils::head(c(slice, slices[seq_along(slices) != at]), remembered_handles)
}

# The `allele1` that each of a matrix's `columns` counts and its `allele2`, NA where it is from no
# remembered handle. NULL if none is.
traced_alleles <- function(genotypes, columns) {
  if (length(genotypes$samples) == 0 || is.null(genotypes$variants$id)) return(NULL)
  alleles <- matrix(NA_character_, length(columns), 2)
  for (slice in process$slices) {
    open <- which(is.na(alleles[, 1]))
    if (length(open) == 0) break
    # The files may have gone since.
    found <- tryCatch(slice_alleles(slice, genotypes, columns[open]),
                      genokern_error = function(e) NULL)
    if (!is.null(found)) alleles[open, ] <- found
  }
  if (!all(is.na(alleles))) list(allele1 = alleles[, 1], allele2 = alleles[, 2], traced = TRUE)
}

slice_alleles <- function(slice, genotypes, columns) {
  handle <- slice$handle
  rows <- match(genotypes$samples, handle$samples)
  if (anyNA(rows)) return(NULL)
  at <- slice_columns(slice, variant_ids(genotypes, columns))
  named <- which(!is.na(at))
  if (length(named) == 0) return(NULL)
  some <- unique(round(seq(1, length(rows), length.out = 32)))
  ours <- read_values(genotypes, some, columns[named])
  theirs <- read_values(handle, rows[some], at[named])
  equal_to <- function(calls) colSums(abs(ours - calls) > 1e-4, na.rm = TRUE) == 0
  same <- equal_to(theirs)
  agree <- same | equal_to(2 - theirs)
  # Other genotypes under the same names agree at some variants by chance.
  if (mean(agree) < 0.95) return(NULL)
  first <- handle$variants$allele1[at[named]]
  second <- handle$variants$allele2[at[named]]
  alleles <- matrix(NA_character_, length(columns), 2)
  alleles[named, ] <- c(ifelse(same, first, second), ifelse(same, second, first))
  alleles[named[!agree | colSums(!is.na(ours - theirs)) == 0], ] <- NA
  alleles
}

# The handle's columns for some IDs. One that several variants share is known only by its place.
slice_columns <- function(slice, ids) {
  taken <- which(as.logical(slice$taken))
  known <- variant_ids(slice$handle, taken)
  if (identical(ids, known)) return(taken)
  taken[match(ids, known, incomparables = c(NA, known[duplicated(known)]))]
}

# Compares two genotype_view()s of the same variants, at those whose `picks` no letters vouch for.
check_counted_alleles <- function(old, new, threads, call = caller_env()) {
  sizes <- lengths(list(old$rows, new$rows))
  if (all(new$lettered) || any(sizes == 0)) return(invisible())
  frequencies <- function(view) variant_moments(view, threads, call)$means[!new$lettered] / 2
  found <- reversals(frequencies(old), frequencies(new), sizes)
  if (found$verdict == "none") return(invisible())
  message <- c(
    "{.arg genotypes} seems to count the other allele: the frequency is reversed at
     {found$reversed} of the {found$telling} variants with a clear minor allele.",
    i = "A matrix does not say which allele it counts. Use handles from {.fn read_genotypes} on both
         sides, and {.fn filter_genotypes} to take part of one; or recount the matrix.",
    i = "If both sides do count the same alleles, set {.code check_alleles = FALSE}."
  )
  if (found$verdict == "certain") abort("variants", message, call)
  cli::cli_warn(message, class = "genokern_warning")
}

# Populations reverse a few variants in a hundred, or more in one region, and a few people more
# still; but none reverses most variants, and none mirrors some while agreeing on the rest.
reversals <- function(old, new, sizes) {
  few <- min(sizes) < 20
  telling <- which(abs(old - 0.5) > 0.2 & !is.na(new))
  reversed <- sum(abs(new - old)[telling] > if (few) 0.5 else 0.45)
  mirrored <- count_mirrored(old, new, sizes)
  verdict <- if (reversed > max(if (few) 10 else 2, length(telling) / 2) || mirrored > 2) {
    "certain"
  } else if (!few && reversed > max(2, length(telling) / 10)) {
    "possible"
  } else {
    "none"
  }
  list(verdict = verdict, reversed = max(reversed, mirrored), telling = length(telling))
}

# The variants whose frequency is far from the old one and close to its complement, in units of how
# much the two sides differ otherwise. On this scale, sampling error is alike at any frequency.
count_mirrored <- function(old, new, sizes) {
  angle <- function(frequency) asin(sqrt(pmin(pmax(frequency, 0), 1)))
  direct <- abs(angle(new) - angle(old))
  mirror <- abs(angle(new) - angle(1 - old))
  # Rare variants are rare in every population, so their agreement says nothing.
  common <- which(pmin(abs(old - 0.5), abs(new - 0.5)) < 0.45)
  spread <- if (length(common) >= 20) mean(pmin(direct, mirror)[common]^2, na.rm = TRUE) else 0.01
  noise <- sqrt(max(sum(1 / (8 * sizes)), spread))
  sum(direct > 10 * noise & mirror < 3 * noise & abs(old - 0.5) > 0.2, na.rm = TRUE)
}
