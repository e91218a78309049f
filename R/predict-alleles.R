# Where no letters say which allele is counted, only frequencies can show a swap.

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
    i = "Nor do A/T and C/G variants say their strand. Put both files on one, or leave those out.",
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
