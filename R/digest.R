# A checksum that is the same in every session and version of R, as stored files need. Version 2
# of R's serialisation ignores how vectors are held; its first 14 bytes name the version of R.
digest <- function(x) {
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(serialize(x, NULL, version = 2)[-(1:14)], file)
  unname(tools::md5sum(file))
}
