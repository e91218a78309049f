test_that("a null's plot compares observed shares with the model's", {
  withr::local_seed(1)
  data <- data.frame(IID = paste0("s", 1:600), smoker = rep(0:1, 300))
  latent <- data$smoker + rnorm(600)
  by_smoking <- function(happened) as.vector(tapply(happened, data$smoker, mean))
  shares <- function(y, ...) plot(quietly(null_fit(y ~ smoker, cbind(data, y = y), ...)))$data

  pairs <- data.frame(ID1 = data$IID[1:100], ID2 = data$IID[101:200], Kinship = 0.25)
  for (cases in list(shares(latent > 1, kinship = pairs), shares(latent > 1, robust = FALSE))) {
    expect_equal(cases$observed, by_smoking(latent > 1))
    expect_equal(cases$expected, cases$observed, tolerance = 0.02)
    interval <- binom.test(sum(latent[data$smoker == 0] > 1), 300)$conf.int
    expect_equal(c(cases$low[1], cases$high[1]), c(interval))
  }
  stages <- shares(ordered(findInterval(latent, 0:1)))
  expect_equal(stages$observed, c(by_smoking(latent > 0), by_smoking(latent > 1)))
  zeros <- shares(pmax(latent - 0.5, 0))
  expect_equal(zeros$observed[zeros$event == "Above 0"], by_smoking(latent > 0.5))
  expect_true(all(zeros$low < zeros$expected & zeros$expected < zeros$high))
})

test_that("a survival null's plot has the survival package's curves", {
  skip_if_not_installed("survival")
  withr::local_seed(2)
  data <- data.frame(smoker = rep(0:1, 100), event = rbinom(200, 1, 0.7))
  data$time <- round(rexp(200, 1 + data$smoker), 2) + 0.01
  formula <- survival::Surv(time, event) ~ smoker
  curves <- plot(null_fit(formula, data))$data
  cox <- survival::coxph(formula, data, ties = "breslow")
  expected <- list(`Kaplan-Meier` = survival::survfit(formula, data)[2],
                   Model = survival::survfit(cox, data.frame(smoker = 1)))
  for (curve in names(expected)) {
    shown <- curves[curves$risk == "Higher" & curves$curve == curve, ]
    expect_equal(shown$share, summary(expected[[curve]], shown$time)$surv, tolerance = 0.01)
  }
})

test_that("Manhattan labels overlap neither each other nor the panel's edge", {
  result <- data.frame(SetID = paste0("LONGGENE", 1:40), Trait = "y", Test = "skat", Chr = "1",
                       Log10P = c(20 - 1:8 / 100, rep(0.3, 32)), Start = c(1:8, 1:32 * 1e6))
  result <- transform(result, End = Start, P.value = 10^-Log10P, N.Marker.Test = 5)
  withr::local_pdf(NULL, width = 6, height = 4)
  print(plot_manhattan(result, label = 8))
  grid::grid.force()
  is_ours <- function(grob) inherits(grob, "text") && any(startsWith(paste(grob$label), "LONG"))
  text <- Find(is_ours, grid::grid.get("text", grep = TRUE, global = TRUE))
  expect_setequal(text$label, result$SetID[1:8])

  grid::pushViewport(grid::viewport(gp = grid::gpar(fontsize = 8)))
  width <- grid::convertWidth(grid::stringWidth("LONGGENE1"), "mm", valueOnly = TRUE)
  x <- as.numeric(text$x)
  expect_false(any(dist(x) < width & dist(as.numeric(text$y)) < 8 * 25.4 / 72))
  expect_gte(min(x), width / 2)
})
