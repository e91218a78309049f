clean_table <- function() {
  data.frame(IID = c("007", "7", "1e5", "NA"), age = c(61L, NA, 70L, 58L),
             site = c("north side", "south", NA, "south"), y = c(0.25, -1.5, 1234.5, 3))
}

table_lines_with <- function(sep, dec = ".", quote = FALSE, na = "NA", ...) {
  utils::capture.output(
    utils::write.table(clean_table(), sep = sep, dec = dec, quote = quote, na = na, ...)
  )
}

phenotypes_from <- function(lines, ..., name = "pheno.txt") {
  quietly(read_phenotypes(text_file(lines, name), ...))
}

test_that("a table reads the same however it was saved", {
  saved <- function(...) table_lines_with(..., row.names = FALSE)
  csv <- saved(",")
  versions <- list(
    csv, saved("\t"), saved("|"), saved(", "), saved(";", ","), saved("\t", ",", na = ""),
    saved(",", quote = TRUE, na = ""), saved(" ", quote = TRUE), saved(" ", ",", quote = TRUE),
    paste0(" ", saved(" \t ", quote = TRUE)), c("Phenotypes of the study", csv),
    c("Visit 2, 2024,,,", ",,,", csv), c("sep=;", saved(";", ",")),
    c(csv[1:2], "", ",,,", csv[-(1:2)]),
    paste0(csv, ","), c(csv[1], paste0(csv[-1], ",,")), paste0(saved("\t"), "\t"),
    paste0(c("\ufeff", "", "", "", ""), csv, "\r"), c("## comment", paste0("#", csv[1]), csv[-1]),
    table_lines_with(",", quote = TRUE, col.names = NA), table_lines_with(" ", quote = TRUE)
  )
  for (lines in versions) expect_identical(phenotypes_from(lines), clean_table(), info = lines[1])
  expect_identical(phenotypes_from(csv, name = "PHENO.CSV.GZ"), clean_table())
  expect_identical(phenotypes_from(csv, columns = "y"), clean_table()[c("IID", "y")])
  expect_identical(phenotypes_from(c("IID,note,y", "a,\"two", "lines\",1"))$note, "two\nlines")
})

test_that("other encodings are named or refused", {
  path <- new_path("pheno.csv")
  writeBin(iconv("IID,y\nRen\u00e9,1\n", "UTF-8", "latin1", toRaw = TRUE)[[1]], path)
  expect_cause(read_phenotypes(path), "file", "line 2", "UTF-8")
  expect_identical(read_phenotypes(path, encoding = "latin1")$IID, "Ren\u00e9")
  writeBin(iconv("\ufeffIID,y\nRen\u00e9,1\n", "UTF-8", "UTF-16LE", toRaw = TRUE)[[1]], path)
  expect_identical(read_phenotypes(path)$IID, "Ren\u00e9")
})

test_that("PLINK's files are read with or without a header", {
  expected <- data.frame(FID = c("01", "02"), IID = c("1", "1"), PHENO1 = c(0.5, 2))
  expect_identical(phenotypes_from(c("#FID\tIID\tPHENO1", "01\t1\t0.5", "02\t1\t2")), expected)
  expect_identical(phenotypes_from(c("01 1\t0.5", "02  1 2")), expected)
  fam <- phenotypes_from(c("f a 0 0 1 2", "f b 0 0 0 1", "f c a b 2 0", "f d 0 0 2 -9"),
                         name = "x.FAM")
  expect_identical(fam[-(1:2)], data.frame(PAT = c("0", "0", "a", "0"), MAT = c("0", "0", "b", "0"),
                                           SEX = c(1L, NA, 2L, 2L), PHENO1 = c(2L, 1L, NA, NA)))
})

test_that("IDs under other names stay text", {
  lines <- c("subject,month,y", "007,01,1", "12,01,2")
  expect_identical(phenotypes_from(lines),
                   data.frame(subject = c("007", "12"), month = 1L, y = 1:2))
  expect_identical(phenotypes_from(c("who,y", "1,1", "2,2"), id = "who")$who, c("1", "2"))
  expect_identical(phenotypes_from(c("y x", "a 1 2", "b 3 4"))$IID, c("a", "b"))
})

test_that("-9 is missing where it stands apart, and a question where it does not", {
  lines <- c("IID age change", "a 70 -9", "b -9 -12", "c 64 3")
  expect_message(data <- read_phenotypes(text_file(lines), columns = "age"),
                 "-9 as missing.*1 in age")
  expect_identical(data$age, c(70L, NA, 64L))
  expect_identical(phenotypes_from(c("IID y", paste(1:5, c(-1.2, -9, 0.4, 2, 0))))$y[2], NA_real_)
  expect_cause(phenotypes_from(lines), "data", "Line 2", "change", "minus_nine")
  data <- phenotypes_from(lines, minus_nine = c(change = "value"))
  expect_identical(data[-1], data.frame(age = c(70L, NA, 64L), change = c(-9L, -12L, 3L)))
  expect_identical(phenotypes_from(lines, minus_nine = "missing")$change, c(NA, -12L, 3L))
  expect_length(model_rows(change ~ age, phenotypes_from(lines, minus_nine = "value"))$rows, 3)
})

test_that("a fit refuses a -9 that stands apart, and a stray word", {
  data <- data.frame(y = c(-9, 1:29), change = -15:14, age = c(50:78, -9))
  expect_cause(model_rows(y ~ change, data), "data", "`y` is -9")
  expect_cause(model_rows(change ~ log(age + 10), data), "data", "`age` is -9")
  expect_cause(model_rows(change ~ ., data[-1]), "data", "`age` is -9")
  expect_identical(model_design(model_rows(I(y) ~ change, data)$frame)$y, data$y)
  data$age <- c(50:78, "unknown")
  expect_cause(model_rows(change ~ age, data), "data", "row 30", "unknown")
})

test_that("one stray word in a numeric column is an error naming the cell", {
  lines <- c("IID,y", paste0("s", 1:500, ",", replace(1:500 / 7, 321, "pending")))
  expect_cause(phenotypes_from(lines), "file", "pheno.txt", "Line 322", "pending", "`y`")
  expect_equal(phenotypes_from(lines, na = "pending")$y, replace(1:500 / 7, 321, NA))
  expect_type(phenotypes_from(lines, text = "y")$y, "character")
  expect_cause(phenotypes_from(c("IID;y", "a;12%", "b;7%")), "file", "12%")
})

test_that("an ambiguous or broken table names the cause", {
  thousands <- c("IID\ty", "a\t1,234", "b\t12")
  expect_cause(phenotypes_from(thousands), "file", "1,234", "dec")
  expect_identical(phenotypes_from(thousands, dec = ",")$y, c(1.234, 12))
  expect_cause(phenotypes_from(c("IID;x;y", "a;0,5;1.234", "b;1,5;12")), "file", "1.234",
               "decimal commas")
  expect_cause(phenotypes_from(c("IID,x,y", "a,1,2", "b,1", "c,1,2")), "file", "line 3", "2 fields")
  expect_cause(phenotypes_from(c("IID,y", "a,1", "b,1,5", "c,2")), "file", "line 3", "3 fields")
  expect_cause(phenotypes_from(c("IID,y", "1,1,5", "2,2,5")), "file", "line 2", "3 fields")
  expect_cause(phenotypes_from(c("IID,y", "a,1", "\"b,2", "c,3")), "file", "line 3", "quote")
  expect_cause(phenotypes_from(c("IID,y,y", "a,1,2")), "file", "two columns")
  expect_cause(phenotypes_from(c("IID,y", "a,1", ",2")), "file", "Line 3", "no sample ID")
  expect_cause(phenotypes_from(c("a,1,2", "b,3,4")), "file", "header")
  expect_cause(phenotypes_from("IID,y"), "file", "no rows")
})

test_that("files are joined by ID", {
  traits <- text_file(c("FID IID sex y", "f 1 1 0.5", "g 1 2 1.5", "h 2 1 2.5"))
  covariates <- text_file(c("fid,iid,sex,age", "k,9,2,90", "g,1,2,71", "f,1,1,70"))
  expect_message(data <- read_phenotypes(c(traits, covariates)), "lacks 1 .* adds 1")
  expect_identical(data, data.frame(FID = c("f", "g", "h", "k"), IID = c("1", "1", "2", "9"),
                                    sex = c(1L, 2L, 1L, 2L), y = c(0.5, 1.5, 2.5, NA),
                                    age = c(70L, 71L, NA, 90L)))
  expect_cause(read_phenotypes(c(traits, text_file(c("FID IID sex", "f 1 2", "g 1 2")))), "data",
               "sex")
  expect_cause(read_phenotypes(c(traits, text_file(c("IID x", "1 2")))), "samples", "Cannot join")
  headless <- c(text_file(c("a a 1", "b b 2")), text_file(c("b b 4", "a a 3")))
  expect_identical(quietly(read_phenotypes(headless))$PHENO2, 3:4)
})
