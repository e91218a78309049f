# What tells a code or a slip from a measurement, in a file or in a data frame.

# PLINK's, and those of many questionnaires.
missing_codes <- c(-9, -99, -999, -9999)

stands_apart <- function(x, code) {
  others <- x[which(!x %in% missing_codes)]
  all(others >= 0) || isTRUE(min(others) - code > 2 * stats::sd(others))
}

# The codes that `x` holds, apart from its other values.
codes_apart <- function(x) {
  if (!is.numeric(x) || !any(x <= max(missing_codes), na.rm = TRUE)) return(numeric())
  Filter(function(code) code %in% x && stands_apart(x, code), missing_codes)
}

as_numbers <- function(x, dec = ".") {
  if (dec == ",") x <- chartr(",.", ".,", x)
  suppressWarnings(as.double(x))
}

# The first cell that is no number in a column that is half numbers or more, or NA. Numbers with
# a percent or currency sign, or with marks for thousands, count towards that half.
stray_cell <- function(x, dec = ".") {
  distinct <- unique(x[!is.na(x)])
  words <- distinct[is.na(as_numbers(sub("^\u2212", "-", distinct), dec))]
  dressed <- "^[-+(<>]?\\p{Sc}?\\h?-?[0-9]+([,.'\\h][0-9]{3})*([.,][0-9]+)?\\h?[%)\\p{Sc}]?$"
  plain_words <- sum(x %in% words[!grepl(dressed, words, perl = TRUE)])
  if (length(words) > 0 && 2 * plain_words <= sum(!is.na(x))) match(words[1], x) else NA
}
