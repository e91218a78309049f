thirds <- list(a = 1:10, b = 11:20, c = 21:30)

test_that("a scan from files is the single tests of its sets", {
  e <- example_scan()
  null <- null_fit(y ~ age + sex, e$pheno)
  result <- scan_sets(e$geno, e$sets, null, all_tests)
  expect_named(result[1:7], c("SetID", "P.value", "N.Marker.All", "N.Marker.Test", "Test", "Q",
                              "Status"))
  expect_identical(summary(result, top = 1)$top$SetID[1:2], c("region07", "region21"))
  rows <- result[result$SetID == "region07", ]
  position <- variant_table(e$geno)$pos
  g <- e$geno[, position >= rows$Start[1] & position <= rows$End[1]]
  singles <- lapply(list(car_test, skat_test, burden_test, skato_test, ggrf_test, omnibus_test),
                    function(test) test(g, null))
  expect_identical(class(singles[[1]]), "data.frame")
  expect_identical(do.call(rbind, singles)$P.value, rows$P.value)
  minor <- ref_clean(g)
  expect_equal(c(rows$MAC[1], rows$Carriers[1]), c(sum(minor), sum(rowSums(minor) > 0)))
})

test_that("row order, variant order, allele coding, storage and threads change nothing", {
  s <- study(203)
  s$g[seq(1, length(s$g), 31)] <- NA
  scan <- function(g, data = s$data, ...) {
    sets <- lapply(thirds, function(set) sample(colnames(s$g)[set]))
    result <- scan_sets(g, sets, y ~ age + sex, all_tests, data = data, ...)
    result[!names(result) %in% c("Chr", "Start", "End")]
  }
  set.seed(1)
  first <- scan(s$g, threads = 1)
  flipped <- s$g
  flipped[, 1:15] <- 2L - flipped[, 1:15]
  expect_identical(scan(s$g, threads = 2), first)
  expect_identical(scan(s$g, s$data[sample(203), ]), first)
  expect_identical(scan(s$g[, sample(30)]), first)
  expect_identical(scan(flipped), first)
  expect_identical(scan(replace(s$g + 0, is.na(s$g), 9)), first)
  expect_identical(scan(Matrix::Matrix(s$g, sparse = TRUE)), first)
  expect_identical(scan(read_genotypes(plink_files(flipped))), first)
  expect_equal(scan(s$g[sample(203), ]), first, tolerance = 1e-7)
})

test_that("at a frequency of one half, files count the alphabetically first allele", {
  s <- study(200, 3)
  s$g[, 2] <- rep(c(0L, 1L, 1L, 2L), 50)
  burden <- function(g) burden_test(g, study_null(s), "uniform")$P.value
  expect_identical(burden(read_genotypes(plink_files(s$g))), burden(s$g))
  expect_identical(burden(read_genotypes(plink_files(2L - s$g, alleles = "G\tA"))), burden(s$g))
})

test_that("every set keeps its row, and its members their reasons", {
  s <- study(maf = rep(0.1, 6))
  s$g[, 1] <- 2L
  s$g[1:30, 2] <- NA
  s$g[, 3] <- rep(0:1, 100)
  sets <- list(empty = character(), absent = "rs1", dropped = c("v1", "v2"),
               `100% {odd}` = c("v3", "v4", "v5", "rs2"))
  null <- study_null(s)
  expect_message(result <- scan_sets(s$g, sets, null), "2 variants of 2 sets")
  expect_identical(result$Status, c("no variants", "no variants", "no usable variants", "ok"))
  expect_identical(is.na(result$P.value), c(TRUE, TRUE, TRUE, FALSE))
  expect_identical(result$N.Marker.Absent, c(0L, 1L, 0L, 1L))
  members <- set_variants(s$g, sets, null, max_maf = 0.2, condition = "v4")
  expect_identical(members$Variant, c("rs1", "v1", "v2", "v3", "v4", "v5", "rs2"))
  expect_identical(members$Status, c("not in genotypes", "no variation", "too many missing calls",
                                     "above max_maf", "conditioned on", "used", "not in genotypes"))
  expect_equal(members$Weight[6], dbeta(mean(s$g[, 5]) / 2, 1, 25))
})

test_that("a frequency ceiling and conditioning equal doing them by hand", {
  s <- study()
  rare <- colMeans(s$g) / 2 <= 0.05
  expect_identical(skat_test(s$g, study_null(s), max_maf = 0.05)$P.value,
                   skat_test(s$g[, rare], study_null(s))$P.value)
  lead <- which.max(colMeans(s$g))
  s$data$lead <- s$g[, lead]
  by_hand <- omnibus_test(s$g[, -lead], y ~ age + sex + lead, data = s$data)$P.value
  expect_equal(omnibus_test(s$g, study_null(s), condition = names(lead))$P.value, by_hand)
  expect_error(skat_test(s$g, study_null(s), condition = "rs429358"), "rs429358",
               class = "genokern_error_argument")
})

test_that("several traits in one scan equal a scan of each", {
  s <- study()
  s$data$gappy <- replace(s$data$y^2, 1:20, NA)
  nulls <- list(null_fit(y ~ age, s$data), null_fit(gappy ~ 1, s$data),
                sex = null_fit(y ~ sex, s$data))
  together <- quietly(scan_sets(s$g, thirds, nulls, c("car", "skat")))
  expect_identical(unique(together$Trait), c("y", "gappy", "sex"))
  for (k in 1:3) {
    alone <- quietly(scan_sets(s$g, thirds, nulls[k], c("car", "skat")))
    expect_equal(together[together$Trait == alone$Trait[1], ], alone, ignore_attr = TRUE)
  }
})

test_that("bad input gets an error that names the cause", {
  s <- study()
  null <- study_null(s)
  expect_error(car_test(replace(s$g, 205, 3L), null), "row 5, column 2 holds 3",
               class = "genokern_error_genotypes")
  expect_error(car_test(replace(s$g, 1, -0.5), null), "-0.5", class = "genokern_error_genotypes")
  expect_error(car_test(s$g[c(1, 1:199), ], null), "duplicated", class = "genokern_error_samples")
  expect_error(car_test(`rownames<-`(s$g, 1:200), null), "None of",
               class = "genokern_error_samples")
  expect_error(car_test(s$g, null, gamma = -1), "gamma", class = "genokern_error_argument")
  expect_error(scan_sets(s$g, thirds, null, "CAR"), "tests", class = "genokern_error_argument")
  expect_error(car_test(s$g, lm(y ~ 1, s$data)), "null_fit", class = "genokern_error_argument")
  wide <- Matrix::sparseMatrix(1, 1, x = 1, dims = c(200, 100001))
  expect_error(car_test(wide, null), "limit", class = "genokern_error_sets")
  withr::local_options(genokern.memory = 100)
  expect_identical(car_test(s$g, null)$Status, "too large for the memory budget")
})

test_that("a real region runs from files to table", {
  people <- read_phenotypes(real_data("kg_samples.tsv"))
  set.seed(1)
  people$y <- rlnorm(nrow(people))
  result <- scan_sets(read_genotypes(real_data("kg_chr7_CFTR.bed")),
                      read_sets(real_data("glist-hg19")), y ~ sex + ancestry, data = people)
  expect_gt(result$N.Marker.Test[result$SetID == "CFTR"], 4000)
  expect_identical(result$Status == "ok", result$N.Marker.Test > 0)
})

test_that("forked children can scan after the parent has", {
  skip_on_os("windows")
  s <- study()
  null <- study_null(s)
  scan <- function(threads) scan_sets(s$g, thirds, null, all_tests, threads = threads)
  parent <- scan(2)
  expect_identical(parallel::mclapply(list(NULL, 2), scan, mc.cores = 2), list(parent, parent))
})

test_that("an interrupt stops a scan and leaves R usable", {
  skip_on_os("windows")
  # Newer R goes on ignoring SIGINT if it was started so, as a shell's background jobs are.
  status <- if (file.exists("/proc/self/status")) readLines("/proc/self/status")
  skip_if(any(grepl("^SigIgn.*[2367abef]$", status)), "SIGINT is ignored")
  e <- example_scan()
  null <- null_fit(y ~ age, e$pheno)
  # Hours of work, so that only the interrupt can end it.
  endless <- rep(list(seq_len(ncol(e$geno))), 1000)
  names(endless) <- seq_along(endless)
  pid <- Sys.getpid()
  sender <- parallel::mcparallel({
    Sys.sleep(1)
    tools::pskill(pid, tools::SIGINT)
  })
  outcome <- tryCatch(scan_sets(e$geno, endless, rep(list(null), 100), "ggrf"),
                      interrupt = function(i) "interrupted")
  parallel::mccollect(sender)
  expect_identical(outcome, "interrupted")
  expect_identical(car_test(e$geno[, 1:50], null)$Status, "ok")
})

test_that("summaries adjust within each test, and plots show every tested set", {
  e <- example_scan()
  result <- scan_sets(e$geno, e$sets, y ~ age + sex, c("car", "skat"), data = e$pheno)
  skat <- sort(result$P.value[result$Test == "skat"])
  top <- summary(result, top = 25)$top
  expect_equal(top$FDR[top$Test == "skat"], p.adjust(skat, "BH"))
  expect_equal(top$P.Bonferroni[top$Test == "skat"], pmin(1, 25 * skat))
  expect_equal(genomic_inflation(result)$Lambda[2], median(qchisq(1 - skat, 1)) / 0.4549364,
               tolerance = 1e-6)
  expect_output(print(summary(result)), "region07")
  result$P.value[1] <- result$Log10P[1] <- NA
  points <- function(plot, layer) nrow(ggplot2::layer_data(plot, layer))
  expect_identical(points(plot(result), 3), 49L)
  expect_identical(points(plot(result, "manhattan"), 2), 49L)
  result$Chr <- rep(c("chr10", "X", "chr2", "chr2", "1"), each = 10)
  expect_identical(ggplot2::layer_scales(plot_manhattan(result))$x$labels,
                   c("1", "chr2", "chr10", "X"))
})
