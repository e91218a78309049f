target_of <- function(ids, families = NULL) {
  list(samples = ids, n_samples = length(ids), families = families)
}

rows_of <- function(data, target, ...) {
  quietly(match_samples(data_samples(data, ...), target))$data_rows
}

test_that("samples are matched by ID, and those left out are counted", {
  data <- data.frame(Id = c("d", "x", "b", "a", NA))
  expect_message(found <- match_samples(data_samples(data), target_of(letters[1:6]), c(1, 2, 4, 5)),
                 "Using 2 samples.*2 not in `genotypes`, 3 not in `data`, 1 with missing values",
                 class = "genokern_message")
  expect_identical(found, list(data_rows = c(4L, 1L), target_rows = c(1L, 4L)))
  expect_silent(match_samples(data_samples(data.frame(IID = c("b", "a"))), target_of(c("a", "b"))))
})

test_that("IDs come from `id`, then IID, then id, then real row names", {
  target <- target_of(c("a", "b"))
  data <- data.frame(id = c("a", "b"), iid = factor(c("b", "a")), who = c("a", "b"))
  expect_identical(rows_of(data, target), 2:1)
  expect_identical(rows_of(data, target, id = "who"), 1:2)
  expect_identical(rows_of(data.frame(y = 1:2, row.names = c("b", "a")), target), 2:1)
  expect_cause(rows_of(data, target, id = "whom"), "argument", "who")
  expect_cause(rows_of(data.frame(y = 1:2)[2:1, , drop = FALSE], target_of(c("1", "2"))), "samples",
               "has none")
})

test_that("position is used only without IDs, and then the counts must agree", {
  expect_identical(rows_of(data.frame(IID = c("b", "a")), as_genotypes(matrix(0, 2, 1))), 1:2)
  expect_cause(rows_of(data.frame(y = 1:3), as_genotypes(matrix(0, 2, 1))), "samples", "2 rows",
               "3")
})

test_that("duplicated and unshared IDs are errors", {
  expect_cause(data_samples(data.frame(IID = c("a", "b", "a"))), "samples", "duplicated", "1 and 3")
  expect_cause(rows_of(data.frame(IID = "a"), target_of(c("a", "a"))), "samples", "duplicated")
  expect_cause(rows_of(data.frame(IID = "x1"), target_of("y1")), "samples", "x1", "y1")
})

test_that("FID_IID matches a family and an ID on either side", {
  data <- data.frame(FID = c("g", "f"), IID = c("b", "a"))
  expect_identical(rows_of(data, target_of(c("f_a", "g_b"))), 2:1)
  expect_identical(rows_of(data.frame(IID = c("g_b", "f_a")), target_of(c("a", "b"), c("f", "g"))),
                   2:1)
  expect_identical(rows_of(data["IID"], target_of(c("a_a", "b_b"))), 2:1)
  expect_identical(rows_of(data["IID"], target_of(c("0_a", "0_b"))), 2:1)
  expect_identical(rows_of(data.frame(FID = "f", IID = c("b", "a")), target_of(c("f_a", "f_b"))),
                   2:1)
  expect_cause(rows_of(data["IID"], target_of(c("f_a", "g_b"))), "samples", "FID_IID")
})

test_that("IDs that repeat across families need their family", {
  counts <- matrix(0L, 4, 1, dimnames = list(c(1, 2, 1, 2), "v"))
  geno <- read_genotypes(plink_files(counts, families = c("f", "f", "g", "g")))
  data <- data.frame(FID = c("g", "f", "g", "f"), IID = c(2, 2, 1, 1))
  expect_identical(rows_of(data, geno), c(4L, 2L, 3L, 1L))
  expect_identical(quietly(match_samples(data_samples(data[c(1, 3), ]), geno))$target_rows, 3:4)
  expect_cause(rows_of(data["IID"], geno), "samples", "FID")
  expect_cause(rows_of(data[2:3, "IID", drop = FALSE], geno), "samples", "FID")
  expect_cause(rows_of(data, target_of(c("1", "2"))), "samples", "ambiguous")
  # The same ID in another family is another person.
  expect_identical(rows_of(data[c(2, 3), ], target_of(c("1", "2"), c("h", "f"))), 1L)
  expect_cause(rows_of(data.frame(FID = "g", IID = 1:2), target_of(c("1", "2"), c("f", "f"))),
               "samples", "g_1", "f_1")
})

test_that("IDs that R read as numbers match, or fail with the cause", {
  expect_identical(rows_of(data.frame(IID = c(7, 1e5)), target_of(c("100000", "7"))), 2:1)
  expect_identical(rows_of(data.frame(IID = c("7", "1e+05")), target_of(c("100000", "7"))), 2:1)
  expect_identical(rows_of(data.frame(IID = c(7, 1e5)), target_of(c("1e+05", "7"))), 2:1)
  expect_identical(rows_of(data.frame(IID = c("7", "007")), target_of(c("007", "7"))), 2:1)
  expect_cause(rows_of(data.frame(IID = c(7, 100)), target_of(c("007", "100"))), "samples", "007",
               "leading zeros")
  expect_cause(data_samples(data.frame(IID = 2^60)), "samples", "too long")
})

test_that("a family of 0, or equal to the ID, is none in that row", {
  g <- random_calls(6)
  geno <- read_genotypes(plink_files(g, families = rep(c("F", "0"), c(2, 4))))
  data <- data.frame(FID = c("F", "G", rownames(g)[3:6]), IID = rownames(g))
  expect_identical(data_row_of(data_samples(data), geno, "genotypes", NULL), c(1L, NA, 3:6))
})
