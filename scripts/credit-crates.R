# Writes inst/COPYRIGHTS: every crate that some platform builds, with its authors and licence.
# With --check, fails if that file is out of date.
targets <- c(outer(c("x86_64", "aarch64"), c("-unknown-linux-gnu", "-apple-darwin"), paste0),
             "x86_64-pc-windows-gnu", "aarch64-pc-windows-gnullvm")

cargo <- function(...) {
  output <- system2("cargo", c(..., "--locked --manifest-path src/rust/Cargo.toml"), stdout = TRUE)
  stopifnot(is.null(attr(output, "status")))
  output
}

built <- cargo("tree --package genokern --edges normal,build --prefix none",
               paste("--target", targets))
crates <- jsonlite::fromJSON(cargo("metadata --format-version 1"))$packages
wanted <- paste0(crates$name, " v", crates$version) %in% sub(" [(].*", "", built)
crates <- crates[wanted & !is.na(crates$source), ]
crates <- crates[order(crates$name, crates$version, method = "radix"), ]

authors <- vapply(crates$authors, function(names) toString(sub(" *<.*", "", names)), "")
authors[!nzchar(authors)] <- "the contributors to its repository"
lines <- c(
  "genokern is built with these Rust crates, whose copyright is their authors'. In a release,",
  "src/rust/vendor.tar.xz holds their sources with their licence texts.",
  sprintf("\nCrate: %s-%s\nAuthors: %s\nLicence: %s%s", crates$name, crates$version, authors,
          crates$license, ifelse(is.na(crates$repository), "",
                                 paste("\nRepository:", crates$repository)))
)
text <- paste0(enc2utf8(lines), "\n", collapse = "")

if (!"--check" %in% commandArgs(TRUE)) {
  writeBin(charToRaw(text), "inst/COPYRIGHTS")
} else if (!identical(readBin("inst/COPYRIGHTS", "raw", 1e6), charToRaw(text))) {
  stop("inst/COPYRIGHTS is out of date: run Rscript scripts/credit-crates.R", call. = FALSE)
}
