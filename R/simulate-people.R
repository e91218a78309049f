# Who the simulated samples are: their families and ancestries.

# `fathers` holds each family's first row, and `trios` a column of child, father and mother.
nuclear_families <- function(n, families, children, call = caller_env()) {
  families <- check_count(families, min = 0, max = 1e7, call = call)
  counts <- is.numeric(children) && rlang::is_integerish(children, finite = TRUE)
  if (!counts || !length(children) %in% c(1, families) || any(children < 1)) {
    abort("argument", "{.arg children} must be one positive whole number, or one for each of the
                       {.arg families}.", call)
  }
  children <- rep_len(as.double(children), families)
  if (sum(children + 2) > n) {
    abort("argument", c("The families have {big(sum(children + 2))} people, but {.arg n} is {n}.",
                        i = "Raise {.arg n}, or lower {.arg families} or {.arg children}."), call)
  }
  fathers <- as.integer(cumsum(children + 2) - children - 1)
  father <- rep(fathers, children)
  list(fathers = fathers, trios = rbind(father + 1L + sequence(children), father, father + 1L))
}

# A family takes its father's ID. Only parents have a sex.
fam_lines <- function(samples, pedigree) {
  trios <- pedigree$trios
  fathers <- pedigree$fathers
  unknown <- rep("0", length(samples))
  of_children <- function(others, row) replace(others, trios[1, ], samples[trios[row, ]])
  family <- replace(of_children(samples, 2), fathers + 1, samples[fathers])
  sex <- replace(replace(unknown, fathers, "1"), fathers + 1, "2")
  paste(family, samples, of_children(unknown, 2), of_children(unknown, 3), sex, -9, sep = "\t")
}

ancestry_codes <- function(ancestry, n, call = caller_env()) {
  if (is.null(ancestry)) return(integer())
  if (!is.atomic(ancestry) || length(ancestry) != n || anyNA(ancestry)) {
    abort("argument", "{.arg ancestry} must have a label for each of the {n} samples.", call)
  }
  as.integer(as.factor(ancestry))
}
