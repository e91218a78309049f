# What identifies some variants of `genotypes`, so that they can be found in other genotypes.
variant_record <- function(genotypes, columns = seq_len(genotypes$n_variants)) {
  variants <- genotypes$variants
  list(id = variant_ids(genotypes, columns), chr = variants$chr[columns],
       pos = variants$pos[columns],
       allele1 = variants$allele1[columns], allele2 = variants$allele2[columns], columns = columns,
       n_variants = genotypes$n_variants)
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

# A matrix with the `alleles` that the user says it counts. A matrix does not know its own, so
# where the `known` variants have some, it is refused without them.
with_alleles <- function(genotypes, alleles, known, check, call = caller_env()) {
  is_matrix <- is.null(genotypes$source$files)
  if (!is.null(alleles)) {
    counted <- counted_alleles(alleles, genotypes$variants$id)
    if (!is_matrix || !rlang::is_character(counted, genotypes$n_variants) || anyNA(counted)) {
      abort("argument", "{.arg alleles} must name the counted allele of each column of a matrix.",
            call)
    }
    genotypes$variants[c("allele1", "allele2")] <- list(counted, rep(".", length(counted)))
  } else if (all(is_matrix, check, any(!is.na(known$allele1)))) {
    abort("variants", c(
      "{.arg genotypes} is a matrix, which does not say which alleles it counts.",
      i = "Give a handle from {.fn read_genotypes}; {.fn filter_genotypes} takes part of one.",
      i = "Or name each column's counted allele in {.arg alleles}, or set
           {.code check_alleles = FALSE} if they are those of the training genotypes."
    ), call)
  }
  genotypes
}

# From a variant_table(), or letters that are named by ID or in the columns' order.
counted_alleles <- function(alleles, ids) {
  if (is.data.frame(alleles)) alleles <- stats::setNames(alleles$allele1, alleles$id)
  unname(named_values(alleles, ids))
}

# The variant_picks() that read the `known` variants from `genotypes`, and a note on the rest.
# Those that are `lettered` are known to count the right allele.
align_variants <- function(known, genotypes, min_matched = 0.8, call = caller_env()) {
  new <- catalogue(genotypes)
  same_size <- known$n_variants == genotypes$n_variants
  if (is.null(known$id) || is.null(new$id)) {
    if (!same_size) abort_unnamed_variants(known, genotypes, call)
    known[c("id", "pos")] <- list(paste0("#", known$columns), NULL)
    new[c("id", "pos")] <- list(paste0("#", seq_len(known$n_variants)), NULL)
  }
  same_order <- same_size && identical(strings_at(new$id, known$columns), known$id)
  # Files that repeat one ID throughout can be matched only by order.
  if (same_order) {
    known$id <- strings_at(new$id <- paste0("#", seq_len(known$n_variants)), known$columns)
  }
  text <- function(x) if (is.character(x)) enc2utf8(replace(x, is.na(x), ".")) else x
  arguments <- list(known = lapply(known, text), new = lapply(new, text),
                    threads = resolve_threads(call = call))
  found <- run_job(.Call(wrap__align_variants, arguments), "Matching variants", call)
  report_unmatched(known, genotypes, found$lost, min_matched, call)
  c(variant_picks(found$columns, found$offsets, found$slopes), found["lettered"])
}

abort_unnamed_variants <- function(known, genotypes, call) {
  abort("variants", c(
    "{.arg genotypes} has {genotypes$n_variants} variant{?s} where the training genotypes had
     {known$n_variants}, and without IDs on both sides they cannot be matched.",
    i = "Give the same columns in the same order, or name the columns of both."
  ), call)
}

report_unmatched <- function(known, genotypes, lost, min_matched, call) {
  if (all(lost == 0)) return(invisible())
  total <- length(known$id)
  left <- total - sum(lost)
  names(lost) <- c("absent", "with other alleles", "with a repeated ID")
  matched <- "Matched {left} of {total} variant{?s} ({tally(lost)})."
  if (left == 0 || left < min_matched * total) {
    abort("variants", c(
      paste(matched, "That is too few."),
      i = if (lost[1] > 0) "The training genotypes have IDs like {.val {known$id[1]}};
           {.arg genotypes} has {.val {variant_ids(genotypes, 1)}}.",
      i = "Give both the same IDs and strand, or train on the variants that they share.
           {.fn predict} takes a lower {.arg min_matched}."
    ), call)
  }
  inform(paste(matched, "The others take their training means."))
}
