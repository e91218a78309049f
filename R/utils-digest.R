# A checksum that is the same under every version of R and of any package, as stored files need.
digest <- function(x) {
  path <- tempfile()
  on.exit(unlink(path))
  connection <- file(path, "w+b")
  # Version 2 ignores how R holds a vector. Its first 14 bytes name the version of R.
  serialize(x, connection, version = 2)
  seek(connection, 0, rw = "write")
  writeBin(raw(14), connection)
  close(connection)
  unname(tools::md5sum(path))
}
