test_that("one cohort's file gives that cohort's scan, with masks, cut-offs and missing calls", {
  s <- with_effects(study(300, 40), "shared", 0.3)
  s$g[withr::with_seed(1, sample(length(s$g), 150))] <- NA
  s$g[1:60, 3] <- NA
  s$g[, 5] <- s$g[, 6]
  geno <- read_genotypes(plink_files(s$g))
  lines <- c(paste("A var", paste0("v", 1:40, collapse = " ")),
             paste("A anno", paste(rep(c("lof", "missense"), 20), collapse = " ")))
  sets <- read_sets(text_file(lines), masks = list(M1 = "lof", M2 = c("lof", "missense")))
  cuts <- c(0.02, 0.5)
  for (weights in list(NULL, "wss")) {
    scan <- scan_sets(geno, sets, study_null(s), meta_tests, weights, max_maf = cuts)
    path <- saved(s, sets, geno, car = list(max_maf = cuts, weights = weights %||% "beta"))
    meta <- meta_sets(path, meta_tests, weights, max_maf = cuts)
    expect_ratio(meta$P.value, scan$P.value, 1e-4)
    same <- setdiff(names(scan), c("SE", "Carriers", "P.Error"))
    expect_equal(meta[same], scan[same], tolerance = 1e-4)
    expect_equal(meta$Carriers, ifelse(scan$Max.MAF == 0.5, scan$Carriers, NA))
  }
})

test_that("relatives are allowed for, and the published standard error is lm()'s", {
  s <- sibships()
  null <- null_fit(y ~ age, s$data, kinship = s$kinship, robust = FALSE)
  meta <- meta_sets(save_scores(s$g, thirds(30), null, new_path("a")), meta_tests)
  scan <- scan_sets(s$g, thirds(30), null, meta_tests)
  expect_ratio(meta$P.value, scan$P.value, 1e-4)
  expect_equal(meta[c("Effect", "SE", "Relatives")], scan[c("Effect", "SE", "Relatives")],
               tolerance = 1e-5)
})

test_that("other kinds of trait keep their statistics, and nearly their tails", {
  s <- with_effects(study(1500, 24, maf = 0.05 / (1:24)), "burden", 0.25)
  s$data <- transform(s$data, case = y > quantile(y, 0.97), stage = ordered(round(y)),
                      time = rank(-y), event = y > quantile(y, 0.8))
  for (trait in c("case", "stage", "round(y)", "survival::Surv(time, event)")) {
    null <- quietly(null_fit(reformulate("age", trait), s$data))
    meta <- meta_sets(save_scores(s$g, thirds(), null, new_path("a")), meta_tests)
    scan <- scan_sets(s$g, thirds(), null, meta_tests)
    exact <- scan$Test %in% c("skat", "burden", "car")
    expect_equal(meta$Q[exact], scan$Q[exact])
    # Recombination is frequent here, which is the worst case for the groups of carriers.
    expect_lt(max(abs(meta$Log10P - scan$Log10P) / pmax(scan$Log10P, 1)), 0.15)
  }
})

test_that("with few cases the burden's tail is near the binomial's, where the normal's is not", {
  # Two cohorts of 2% cases, each with 15 singletons, of which 2 and 3 are in cases.
  paths <- vapply(2:3, function(hits) {
    ids <- paste0("c", hits, "s", 1:5000)
    g <- outer(1:5000, 100 - hits + 1:15, "==") + 0L
    dimnames(g) <- list(ids, paste0("c", hits, "v", 1:15))
    null <- quietly(null_fit(y ~ 1, data.frame(IID = ids, y = 1:5000 <= 100)))
    save_scores(g, list(A = colnames(g)), null, new_path("a"))
  }, "")
  found <- meta_sets(paths, "burden")$P.value
  # A saddlepoint approximates the middle of the lattice's step.
  expect_gt(found, pbinom(5, 30, 0.02, FALSE))
  expect_lt(found, pbinom(4, 30, 0.02, FALSE))
  expect_lt(2 * pnorm(-(5 - 0.6) / sqrt(0.6 * 0.98)), found / 1000)
})

test_that("carriers who are all cases get about the product of their risks", {
  s <- as_cases(study(2000, 1), 0.03)
  s$data$age <- s$data$age + 8 * s$data$y
  risk <- fitted(glm(y ~ age + sex, binomial, s$data))
  for (count in c(2, 4, 8)) {
    carriers <- which(s$data$y == 1)[seq_len(count)]
    s$g[, 1] <- as.integer(1:2000 %in% carriers)
    found <- meta_sets(saved(s, whole(s$g)), c("burden", "skat"))$P.value
    expect_lt(max(abs(log10(found / prod(risk[carriers])))), 1)
  }
})

test_that("three cohorts match the dense formula, at each cut-off on the pooled frequency", {
  studies <- meta_studies()
  paths <- vapply(studies, saved, "", robust = FALSE)
  for (max_maf in c(0.5, 0.03)) {
    expected <- unlist(lapply(thirds(), ref_meta, studies = studies, max_maf = max_maf))
    expect_ratio(meta_sets(paths, c("skat", "burden"), max_maf = max_maf)$P.value, expected, 1e-4)
  }
  result <- meta_sets(paths, meta_tests, threads = 1)
  expect_equal(unique(result$N), 620)
  expect_identical(meta_sets(paths, meta_tests, threads = 2), result)
  expect_ratio(meta_sets(rev(paths), meta_tests)$P.value, result$P.value, 1e-6)
})

test_that("three cohorts match MetaSKAT", {
  # From MetaSKAT 0.90's MetaSKAT_wZ(), by set: its default, r.corr = 1, and method = "optimal".
  recorded <- matrix(c(0.00724677, 0.0395149, 0.00882329, 0.0101717, 0.520412, 0.0144935,
                       0.0129703, 0.0119467, 0.0139613), 3)
  paths <- vapply(meta_studies(), saved, "", robust = FALSE)
  found <- matrix(meta_sets(paths, c("skat", "burden", "skato"))$P.value, 3)
  expect_ratio(found[1:2, ], recorded[1:2, ], 2e-3)
  # The two search different grids of blends, and integrate differently.
  expect_ratio(found[3, ], recorded[3, ], 0.1)
})

test_that("the meta-analysis is close to a scan of everyone, adjusted for cohort", {
  studies <- meta_studies(c(900, 600, 300), 240)
  sets <- split(paste0("v", 1:240), rep(1:30, each = 8))
  data <- do.call(rbind, Map(cbind, lapply(studies, `[[`, "data"), cohort = letters[1:3]))
  g <- do.call(rbind, lapply(studies, `[[`, "g"))
  tests <- c("skat", "burden", "skato", "acatv", "omnibus")
  pooled <- scan_sets(g, sets, null_fit(y ~ cohort * (age + sex), data), tests)
  meta <- meta_sets(vapply(studies, saved, "", sets), tests)
  for (test in tests) {
    expect_gt(cor(meta$Log10P[meta$Test == test], pooled$Log10P[meta$Test == test]), 0.98)
  }
})

test_that("directions, effects and heterogeneity are those of the cohorts' burdens", {
  studies <- meta_studies()
  studies[[2]]$data$y <- -studies[[2]]$data$y
  studies[[3]]$g[, thirds()$C] <- 0L
  result <- meta_sets(vapply(studies, saved, "", robust = FALSE), "burden")
  for (k in 1:3) {
    z <- ref_pooled_columns(studies, thirds()[[k]])
    parts <- ref_cohort_scores(studies, z)
    u <- vapply(parts, function(part) sum(part$u), 0)
    v <- vapply(parts, function(part) sum(part$v), 0)
    expect_equal(result$Direction[k], paste(c("-", "?", "+")[sign(u) + 2], collapse = ""))
    q <- sum((u^2 / v)[v > 0]) - sum(u)^2 / sum(v)
    expect_ratio(result$P.Het[k], pchisq(q, sum(v > 0) - 1, lower.tail = FALSE), 1e-4)
    mean_weight <- sum(unlist(z)) / result$MAC[k]
    expect_ratio(result$Effect[k], sum(u) / sum(v) * mean_weight, 1e-4)
  }
})

test_that("CAR sums the cohorts' normal scores by their information, where it was saved", {
  studies <- meta_studies()
  paths <- vapply(studies, saved, "")
  parts <- vapply(studies, function(s) {
    g <- ref_clean(s$g[, thirds()$A])
    omega <- ref_omega(g, "beta")
    degrees <- rowSums(ref_ibs(g, omega)) - 1
    c(z = qnorm(car_test(g, study_null(s))$P.value, lower.tail = FALSE),
      information = sum((mean(degrees) / degrees - 1)^2) * sum(omega)^2)
  }, c(0, 0))
  z <- sum(parts[1, ] * sqrt(parts[2, ])) / sqrt(sum(parts[2, ]))
  expect_ratio(meta_sets(paths, "car")$P.value[1], pnorm(-z), 1e-4)

  rare <- meta_sets(paths, c("skat", "burden", "acatv", "car", "omnibus"), "beta", 0.05)[1:5, ]
  expect_match(rare$Status[4], "not saved")
  expect_ratio(rare$P.value[5], cauchy_p(rep(rare$P.value[1:3], c(8, 10, 5))), 1e-8)
  expect_match(meta_sets(paths, "car", "uniform")$Status, "not saved")
  expect_match(meta_sets(saved(studies[[1]], car = FALSE), "car")$Status, "not saved")
})

test_that("alleles may be swapped, absent, unseen, or minor in only one cohort", {
  studies <- meta_studies()
  withr::local_seed(1)
  studies[[1]]$g[, 1] <- rbinom(300, 2, 0.15)
  studies[[2]]$g[, 1] <- rbinom(200, 2, 0.3)
  studies[[3]]$g[, 1] <- rbinom(120, 2, 0.7)
  studies[[1]]$g[, 2] <- studies[[2]]$g[, 3:4] <- 0L
  g <- lapply(studies, `[[`, "g")
  swapped <- 2L - g[[3]][, 24:1]
  colnames(swapped) <- paste0("rs", 24:1)
  files <- list(
    plink_files(g[[1]], alleles = replace(rep("A\tG", 24), 2, "0\tG")),
    plink_files(g[[2]][, -(3:4)], pos = 10L * (1:24)[-(3:4)]),
    plink_files(swapped, "chr1", 10L * 24:1, "G\tA")
  )
  sets <- read_sets(text_file(c("1 10 80 A", "1 90 160 B", "1 170 240 C")), "plink")
  paths <- unlist(Map(saved, studies, list(sets), lapply(files, read_genotypes), robust = FALSE))
  expected <- unlist(lapply(thirds(), ref_meta, studies = studies))
  for (order in list(1:3, 3:1)) {
    result <- meta_sets(paths[order], c("skat", "burden"))
    expect_ratio(result$P.value, expected, 1e-4)
    expect_equal(unique(result$N.Marker.All), 8)
  }
  # Equal weights let the common variant count.
  parts <- ref_cohort_scores(studies, lapply(g, function(g) as.matrix(rowSums(g[, 1:8]))))
  total <- function(name) sum(vapply(parts, `[[`, 0, name))
  expect_ratio(meta_sets(paths, "burden", "uniform")$P.value[1],
               pchisq(total("u")^2 / total("v"), 1, lower.tail = FALSE), 1e-4)
})

test_that("other alleles at a position, and an insertion's deletion, are other variants", {
  studies <- meta_studies(c(200, 200), 3)
  count <- function(alleles, swap = FALSE) {
    g <- list(studies[[1]]$g, if (swap) 2L - studies[[2]]$g else studies[[2]]$g)
    genos <- Map(function(g, own) read_genotypes(plink_files(g, alleles = own)), g, alleles)
    meta_sets(unlist(Map(saved, studies, list(list(A = 1:3)), genos)), "skat")$N.Marker.All
  }
  expect_equal(count(c("A\tG", "T\tG")), 6)
  expect_equal(count(c("AT\tA", "A\tAT")), 6)
  expect_equal(count(c("AT\tA", "A\tAT"), swap = TRUE), 3)
  expect_equal(count(c("AT\tA", "ATC\tAC")), 3)
})

test_that("cohorts may save different genes, in any order", {
  studies <- meta_studies()[1:2]
  paths <- c(saved(studies[[1]], thirds()[1:2], robust = FALSE),
             saved(studies[[2]], c(thirds()[3:2], D = "none"), robust = FALSE))
  result <- meta_sets(paths, "burden")
  expect_equal(result$SetID, c("A", "B", "C", "D"))
  expect_equal(result$N, c(300, 500, 200, 200))
  expected <- mapply(function(at, ids) ref_meta(studies[at], ids)[2], list(1, 1:2, 2), thirds())
  expect_ratio(result$P.value[1:3], expected, 1e-4)
  expect_equal(result$Status[4], "no variants")
  expect_equal(is.na(result$P.Het), c(TRUE, FALSE, TRUE, TRUE))
})

test_that("masks and numeric weights are chosen after saving", {
  studies <- meta_studies()
  paths <- vapply(studies, saved, "", robust = FALSE)
  masks <- list(B = c("v9", "chr1:110:G:A", "v14", "v1"), A = thirds()$A, Z = "v2")
  result <- meta_sets(paths, c("skat", "burden", "car"), sets = masks)
  expect_ratio(result$P.value[1:2], ref_meta(studies, c("v9", "v11", "v14")), 1e-4)
  expect_equal(result$N.Marker.Absent[c(1, 4, 7)], c(1, 0, 1))
  expect_equal(result$Status[c(3, 6, 9)] == "ok", c(FALSE, TRUE, FALSE))

  weights <- data.frame(ID = paste0("v", 24:1), one = 24:1, other = c(-1, 2))
  s <- studies[[1]]
  meta <- meta_sets(paths[1], "skat", weights, sets = thirds())
  scan <- scan_sets(s$g, thirds(), study_null(s, FALSE), "skat", weights)
  expect_ratio(meta$P.value, scan$P.value, 1e-4)
  expect_equal(meta$Weights, scan$Weights)
  expect_cause(meta_sets(paths, weights = weights), "weights", "need `sets`")
  expect_cause(meta_sets(paths, weights = weights[-1, ], sets = thirds()), "weights", "v24")
  expect_cause(meta_sets(paths, sets = list(Z = "v1")), "sets", "No gene")
  expect_cause(meta_sets(paths, sets = list(A = 1:3)), "sets", "by ID or locus")
  expect_cause(meta_sets(paths, "ggrf"), "argument", "tests")
})

test_that("the table has a scan's methods", {
  result <- meta_sets(vapply(meta_studies(), saved, ""), max_maf = c(0.05, 0.5))
  expect_ratio(combine_sets(result)$P.value[1], gene_p(result$P.value[1:2]), 1e-8)
  expect_equal(summary(result)$tests$Tested, 3)
  expect_equal(nrow(plot_qq(result)$data), 3)
  expect_equal(sort(plot_manhattan(result)$data$at), c(45, 125, 205) / 1e6)
})

test_that("a cohort whose trait is tied joins one whose trait is not", {
  studies <- meta_studies()
  plain <- meta_sets(vapply(studies, saved, ""), "burden")
  studies[[1]]$data$y <- round(studies[[1]]$data$y)
  tied <- meta_sets(vapply(studies, saved, ""), "burden")
  expect_equal(tied$Method, rep("saddlepoint", 3))
  expect_lt(max(abs(tied$Effect - plain$Effect) / plain$SE), 0.5)
  expect_lt(max(abs(qnorm(tied$P.value / 2) - qnorm(plain$P.value / 2))), 0.5)
})

test_that("a set that the covariates explain says so", {
  s <- meta_studies()[[1]]
  s$g[, 1] <- s$data$sex
  result <- meta_sets(saved(s, list(A = 1)), setdiff(meta_tests, "car"))
  expect_equal(unique(result$Status), "explained by the covariates")
})
