# What identifies some variants of `genotypes`, so that they can be found in other genotypes.
variant_record <- function(genotypes, columns = seq_len(genotypes$n_variants)) {
  variants <- genotypes$variants
  alleles <- if (is.null(variants$allele1)) traced_alleles(genotypes, columns)
  c(list(id = variant_ids(genotypes, columns), chr = variants$chr[columns],
         pos = variants$pos[columns]),
    alleles %||% list(allele1 = variants$allele1[columns], allele2 = variants$allele2[columns]),
    list(columns = columns, n_variants = genotypes$n_variants))
}

# The columns of a handle that have the same ID, position and alleles as another. A file that
# repeats most of its variants has placeholders for names, and can be matched only by order.
twin_variants <- function(genotypes) {
  variants <- genotypes$variants
  if (is.null(variants$allele1)) return(integer())
  repeated <- function(x) x %in% x[duplicated(x)]
  at <- which(repeated(variants$pos))
  a <- variants$allele1[at]
  b <- variants$allele2[at]
  places <- paste(variant_ids(genotypes, at), variants$chr[at], variants$pos[at])
  twins <- at[repeated(paste(places, pmin(a, b), pmax(a, b)))]
  if (length(twins) < genotypes$n_variants / 2) twins else integer()
}

# The variant_picks() that read the `known` variants from `genotypes`, and a note on the rest.
# Those that are `lettered` are known to count the right allele.
align_variants <- function(known, genotypes, min_matched = 0.8, call = caller_env()) {
  new <- variant_record(genotypes)
  in_order <- function(lettered) {
    c(variant_picks(known$columns), list(lettered = rep_len(lettered, length(known$columns))))
  }
  if (is.null(known$id) || is.null(new$id)) {
    if (known$n_variants == new$n_variants) return(in_order(FALSE))
    abort("variants", c(
      "{.arg genotypes} has {new$n_variants} variant{?s} where the training genotypes had
       {known$n_variants}, and without IDs on both sides they cannot be matched.",
      i = "Give the same columns in the same order, or name the columns of both."
    ), call)
  }
  same_order <- known$n_variants == new$n_variants && identical(new$id[known$columns], known$id)
  if (same_order && identical(new$allele1[known$columns], known$allele1) &&
        identical(new$allele2[known$columns], known$allele2)) {
    return(in_order(!is.na(known$allele1 %||% NA)))
  }
  candidates <- namesakes(known, new)
  pairs <- cbind(candidates, allele_maps(known, new, candidates))
  same_place <- known$pos[pairs$known] == new$pos[pairs$new]
  pairs$rank <- 4 * pairs$exact + (if (length(same_place) > 0) 2 * same_place else 0) +
    (same_order & known$columns[pairs$known] == pairs$new)
  pairs <- pairs[!is.na(pairs$slope), ]
  best <- pairs[sole_best(pairs$known, pairs$rank) & sole_best(pairs$new, pairs$rank), ]
  stages <- list(candidates$known, pairs$known, best$known)
  report_unmatched(known, new, lengths(lapply(stages, unique)), min_matched, call)
  at <- match(seq_along(known$id), best$known)
  c(variant_picks(best$new[at], best$offset[at], best$slope[at]),
    list(lettered = !best$lettered[at] %in% FALSE))
}

# Every pair of positions with the same ID. A variant with no ID goes by its place.
namesakes <- function(known, new) {
  key <- function(record) {
    blank <- if (!is.null(record$pos)) which(record$id == ".")
    replace(record$id, blank, paste(sub("^chr", "", record$chr[blank]), record$pos[blank]))
  }
  ids <- key(known)
  group <- match(key(new), ids, incomparables = NA)
  sizes <- tabulate(group, length(ids))
  own <- match(ids, ids)
  # An ID shared by hundreds identifies nothing, and its pairs would not fit in memory.
  counts <- ifelse(sizes[own] > 100, 0L, sizes[own])
  list2DF(list(known = rep(seq_along(ids), counts),
               new = order(group)[sequence(counts, cumsum(sizes)[own] - sizes[own] + 1L)]))
}

# For each pair, the `offset` and `slope` that turn the new count into the known allele's (NA if
# the alleles differ), and whether the alleles agree `exact`ly. Letters decide, never strands.
allele_maps <- function(known, new, pairs) {
  n <- nrow(pairs)
  if (is.null(known$allele1) || is.null(new$allele1)) {
    return(list(offset = numeric(n), slope = rep(1, n), exact = logical(n), lettered = logical(n)))
  }
  a1 <- toupper(known$allele1[pairs$known])
  a2 <- toupper(known$allele2[pairs$known])
  b1 <- toupper(new$allele1[pairs$new])
  b2 <- toupper(new$allele2[pairs$new])
  # PLINK writes 0, and VCF a dot, for an allele that nobody in the file has.
  unseen <- function(allele) allele %in% c("0", ".")
  half <- function(a, b, c, d) a == b & !unseen(a) & (unseen(c) | unseen(d))
  case <- data.table::fcase(
    a1 == b1 & a2 == b2, 1L, a1 == b2 & a2 == b1, 2L,
    half(a1, b1, a2, b2) | half(a2, b2, a1, b1), 3L,
    half(a1, b2, a2, b1) | half(a2, b1, a1, b2), 4L,
    b1 == b2 & b1 == a1 & !unseen(b1), 5L, b1 == b2 & b1 == a2 & !unseen(b1), 6L
  )
  lettered <- !is.na(case)
  # A matrix is taken to count the same allele unless its letters say otherwise.
  if (isTRUE(known$traced) || isTRUE(new$traced)) case[!lettered] <- 3L
  list(offset = c(0, 2, 0, 2, 2, 0)[case], slope = c(1, -1, 1, -1, 0, 0)[case], exact = case <= 2,
       lettered = lettered)
}

# Whether each entry outranks all others of its group.
sole_best <- function(group, rank) {
  order <- order(group, -rank)
  group <- group[order]
  rank <- rank[order]
  tied <- c(group[-1], 0) == group & c(rank[-1], -1) == rank
  replace(logical(length(order)), order, !duplicated(group) & !tied)
}

# `left` counts the known variants that found an ID, then its alleles, then a single match.
report_unmatched <- function(known, new, left, min_matched, call) {
  total <- length(known$id)
  if (left[3] == total) return(invisible())
  lost <- -diff(c(total, left))
  names(lost) <- c("absent", "with other alleles", "with a repeated ID")
  matched <- "Matched {left[3]} of {total} variant{?s} ({tally(lost)})."
  if (left[3] == 0 || left[3] < min_matched * total) {
    abort("variants", c(
      paste(matched, "That is too few."),
      i = "The training genotypes have IDs like {.val {known$id[1]}}; {.arg genotypes} has
           {.val {new$id[1]}}.",
      i = "Give both the same IDs and strand, or train on the variants that they share.
           {.fn predict} takes a lower {.arg min_matched}."
    ), call)
  }
  inform(paste(matched, "The others take their training means."))
}

# Named counts as text, like "2 absent, 1 with other alleles".
tally <- function(counts) toString(paste(counts, names(counts))[counts > 0])
