# Reference values for competing-risks validation, computed with established R packages.
#
#   Rscript make_reference.R     rebuilds every case next to this file
#   source("make_reference.R")   only defines make_case() and its building blocks
#
# README.md describes the output.

suppressPackageStartupMessages({
  library(survival)
  library(prodlim)
  library(riskRegression)
})
data.table::setDTthreads(1)
PACKAGES <- c("survival", "prodlim", "riskRegression", "cmprsk", "pec", "geepack")

# Building blocks: `d` has columns duration and event, `k` is a cause, `h` a horizon ----

cloglog <- function(p) log(-log1p(-p))

# Moves each censoring just past the events and horizons at its time, so that every R function
# follows one tie rule, whatever its own.
events_first <- function(d, h = NULL) {
  gap <- min(diff(sort(unique(c(d$duration, h)))))
  d$duration <- d$duration + (d$event == 0) * gap / 2
  d
}

# Past the last observation the estimate is carried forward, and n_risk is 0.
aalen_johansen <- function(d, k, h) {
  d$state <- factor(d$event, 0:max(d$event, k, 2))
  fit <- survfit(Surv(duration, state) ~ 1, data = d, timefix = FALSE)
  s <- summary(fit, times = h, extend = TRUE)
  j <- match(as.character(k), fit$states)
  list(estimate = s$pstate[, j], se = s$std.err[, j], n_risk = sum(d$duration >= h))
}

grouped_calibration <- function(d, risk, k, h, g) {
  group <- cut(risk, unique(quantile(risk, 0:g / g)), include.lowest = TRUE, labels = FALSE)
  lapply(unname(split(seq_along(risk), group)), function(i) {
    aj <- aalen_johansen(d[i, ], k, h)
    list(n = length(i), mean_predicted = mean(risk[i]), observed = aj$estimate, se = aj$se,
         n_risk = aj$n_risk)
  })
}

pseudo_values <- function(fit, d, k, h) {
  pseudo <- unname(jackknife(fit, times = h, cause = k)[, 1])
  n <- nrow(d)
  rows <- c(1, n, match(unique(d$event), d$event), head(which(d$duration == h), 4))
  left_out <- sapply(rows, function(i) aalen_johansen(d[-i, ], k, h)$estimate)
  stopifnot(abs(n * aalen_johansen(d, k, h)$estimate - (n - 1) * left_out - pseudo[rows]) < 1e-9)
  pseudo
}

weak_calibration <- function(pseudo, risk) {
  d <- data.frame(y = pseudo, x = cloglog(risk), row = seq_along(risk))
  gee <- function(formula, start) {
    fit <- geepack::geese(formula, id = row, data = d, b = start, mean.link = "cloglog",
                          variance = "gaussian", scale.fix = TRUE,
                          control = geepack::geese.control(epsilon = 1e-12, maxit = 500))
    stopifnot(fit$error == 0)
    Map(function(b, v) list(estimate = b, se = sqrt(v)), unname(fit$beta), diag(fit$vbeta))
  }
  free <- gee(y ~ x, c(0, 1))
  list(intercept = gee(y ~ offset(x), 0)[[1]], slope = free[[2]], slope_intercept = free[[1]])
}

fine_gray <- function(d, x, k) {
  d <- events_first(d)
  fit <- cmprsk::crr(d$duration, d$event, x, failcode = k, gtol = 1e-12, maxiter = 100)
  stopifnot(max(abs(solve(fit$inf, fit$score))) < 1e-7) # what one more Newton step would add
  fit
}

fine_gray_risk <- function(fit, x, h) {
  path <- predict(fit, x)
  path[findInterval(h, path[, 1]), -1]
}

smooth_calibration <- function(d, risk, k, h) {
  knots <- unname(quantile(cloglog(risk), c(0.1, 0.5, 0.9)))
  basis <- splines::ns(cloglog(risk), knots = knots[2], Boundary.knots = knots[-2])[, ]
  gap <- abs(fine_gray_risk(fine_gray(d, basis, k), basis, h) - risk)
  list(knots = knots, ici = mean(gap), e50 = median(gap), e90 = quantile(gap, 0.9, names = FALSE),
       emax = max(gap))
}

net_benefit <- function(d, risk, k, h) {
  benefit <- function(treated, p) {
    if (!any(treated)) return(0)
    f <- aalen_johansen(d[treated, ], k, h)$estimate
    mean(treated) * (f - (1 - f) * p / (1 - p))
  }
  lapply(1:10 / 20, function(p) list(
    threshold = p, n_treated = sum(risk > p), n_risk = sum(risk > p & d$duration >= h),
    model = benefit(risk > p, p), treat_all = benefit(rep(TRUE, nrow(d)), p)))
}

# `risks` is list(csc = , fg = ); `censoring` names the covariates of a Cox censoring model.
scores <- function(d, risks, k, h, censoring = NULL) {
  d <- events_first(d, h)
  # Score() gets the AUC's standard error right only for cause 1 of two, so recode to that.
  d$event <- ifelse(d$event == k, 1, 2 * (d$event > 0))
  run <- function(conservative) Score(
    lapply(risks, as.matrix), reformulate(c("1", censoring), "Hist(duration, event)"), data = d,
    times = h, cause = 1, summary = "ipa", conservative = conservative, verbose = 0,
    cens.model = if (is.null(censoring)) "km" else "cox")
  full <- run(FALSE)
  fixed <- run(TRUE)
  pick <- function(table, name) table[as.character(table$model) == name, ]
  one_model <- function(m) list(
    brier = pick(full$Brier$score, m)$Brier, brier_se = pick(full$Brier$score, m)$se,
    brier_se_conservative = pick(fixed$Brier$score, m)$se, ipa = pick(full$Brier$score, m)$IPA,
    auc = pick(full$AUC$score, m)$AUC, auc_se = pick(full$AUC$score, m)$se,
    auc_se_conservative = pick(fixed$AUC$score, m)$se)
  contrast <- function(metric) {
    rows <- pick(full[[metric]]$contrasts, "fg")
    row <- rows[as.character(rows$reference) == "csc", ]
    list(delta = row[[paste0("delta.", metric)]], se = row$se, p = row$p)
  }
  null <- pick(full$Brier$score, "Null model")
  list(null = list(brier = null$Brier, brier_se = null$se), csc = one_model("csc"),
       fg = one_model("fg"), fg_minus_csc = list(brier = contrast("Brier"), auc = contrast("AUC")))
}

c_index <- function(d, risks, k, h) {
  d <- events_first(d, h)
  pec::cindex(lapply(risks, as.matrix), Hist(duration, event) ~ 1, data = d, eval.times = h,
              cause = k, cens.model = "marginal", verbose = FALSE)$AppCindex
}

validate <- function(d, covariates, k, h) {
  columns <- list(csc = risk_column("csc", k, h), fg = risk_column("fg", k, h))
  risks <- lapply(columns, function(name) d[[name]])
  risk <- risks$csc
  aj <- aalen_johansen(d, k, h)
  fit <- prodlim(Hist(duration, event) ~ 1, data = d)
  pseudo <- pseudo_values(fit, d, k, h)
  ratio <- aj$estimate / mean(risk)
  margin <- exp(qnorm(0.975) * aj$se / aj$estimate)
  list(
    cause = k, horizon = h, columns = columns,
    n_events_at_horizon = sum(d$duration == h & d$event > 0),
    n_censored_at_horizon = sum(d$duration == h & d$event == 0),
    aalen_johansen = c(aj, se_prodlim = fit$se.cuminc[[as.character(k)]][findInterval(h, fit$time)]),
    grouped_calibration = lapply(c("5" = 5, "10" = 10), grouped_calibration, d = d, risk = risk,
                                 k = k, h = h),
    oe = list(expected = mean(risk), ratio = ratio, lower = ratio / margin, upper = ratio * margin),
    weak_calibration = weak_calibration(pseudo, risk),
    smooth_calibration = smooth_calibration(d, risk, k, h),
    score_km = scores(d, risks, k, h), score_cox = scores(d, risks, k, h, covariates),
    c_index = c_index(d, risks, k, h), net_benefit = net_benefit(d, risk, k, h),
    pseudo_values = pseudo)
}

# Cases ----

risk_column <- function(model, k, h) paste("risk", model, k, h, sep = "_")

# 15 digits where they identify the double, 17 otherwise.
write_exact <- function(d, path) {
  d[] <- lapply(d, function(x) {
    x <- as.numeric(x)
    ifelse(as.numeric(sprintf("%.15g", x)) == x, sprintf("%.15g", x), sprintf("%.17g", x))
  })
  write.csv(d, path, row.names = FALSE, quote = FALSE)
}

# Drops incomplete rows and marks a random half as training data.
split_half <- function(d, seed) {
  d <- na.omit(d)
  set.seed(seed)
  d$train <- seq_len(nrow(d)) %in% sample(nrow(d), nrow(d) %/% 2)
  d
}

# The validation time closest to `near` at which an event and a censoring coincide.
tied_time <- function(d, near) {
  tied <- with(d[!d$train, ], sort(intersect(duration[event > 0], duration[event == 0])))
  if (length(tied)) tied[which.min(abs(tied - near))] else near
}

# `data` has id, duration, event, the covariates and a logical column `train`.
# Gray's test uses the first 0/1 covariate. `transform` is applied to every predicted risk.
make_case <- function(name, data, covariates, horizons, out, transform = identity) {
  keep <- c("id", "duration", "event", covariates)
  train <- data[data$train, keep]
  valid <- data[!data$train, keep]
  causes <- seq_len(max(data$event))
  horizons <- sort(horizons)
  stopifnot(!anyNA(data[keep]), horizons == signif(horizons, 15))

  formula <- reformulate(covariates, "Hist(duration, event)")
  csc <- CSC(formula, data = train, ties = "efron",
             control = coxph.control(eps = 1e-11, iter.max = 100, timefix = FALSE))
  fg <- lapply(causes, fine_gray, d = train, x = as.matrix(train[covariates]))
  for (k in causes) for (h in horizons) {
    valid[[risk_column("csc", k, h)]] <-
      transform(predictRisk(csc, valid[keep], times = h, cause = k, product.limit = TRUE)[, 1])
    valid[[risk_column("fg", k, h)]] <-
      transform(fine_gray_risk(fg[[k]], as.matrix(valid[covariates]), h))
  }
  folder <- file.path(out, name)
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  write_exact(train, file.path(folder, "train.csv"))
  write_exact(valid, file.path(folder, "valid.csv"))

  binary <- Find(function(x) all(train[[x]] %in% 0:1), covariates)
  gray <- cmprsk::cuminc(train$duration, train$event, train[[binary]])$Tests
  coefficients <- function(b, v) list(coef = I(unname(b)), se = I(unname(sqrt(diag(v)))))
  expected <- list(
    case = name, n_train = nrow(train), n_valid = nrow(valid), covariates = I(covariates),
    causes = I(causes), horizons = I(horizons),
    versions = c(R = as.character(getRversion()),
                 sapply(PACKAGES, packageDescription, fields = "Version", simplify = FALSE)),
    settings = list(cox_ties = "efron", product_limit = TRUE),
    train = lapply(causes, function(k) list(
      cause = k, cox = coefficients(coef(csc$models[[k]]), vcov(csc$models[[k]])),
      fine_gray = coefficients(fg[[k]]$coef, fg[[k]]$var),
      gray_test = list(covariate = binary, statistic = gray[k, "stat"], df = gray[k, "df"],
                       p = gray[k, "pv"]))),
    valid = Map(function(k, h) validate(valid, covariates, k, h),
                rep(causes, each = length(horizons)), horizons),
    published = NULL)
  jsonlite::write_json(expected, file.path(folder, "expected.json"), digits = I(15),
                       auto_unbox = TRUE, pretty = TRUE, null = "null", na = "null")
  invisible(expected)
}

make_public_cases <- function(out) {
  d <- split_half(seed = 1, with(survival::mgus2, data.frame(
    id, duration = ifelse(pstat == 1, ptime, futime), event = ifelse(pstat == 1, 1, 2 * death),
    age, male = as.numeric(sex == "M"), hgb, mspike)))
  make_case("mgus2", d, c("age", "male", "hgb", "mspike"), c(tied_time(d, 120), 60.5), out)

  d <- split_half(seed = 2, with(survival::rotterdam, data.frame(
    id = pid, duration = ifelse(recur == 0 & death == 1, dtime, rtime),
    event = ifelse(recur == 1, 1, 2 * death), age, grade3 = as.numeric(grade == 3),
    size_20_50 = as.numeric(size == "20-50"), size_over_50 = as.numeric(size == ">50"),
    log1p_nodes = round(log1p(nodes), 6), hormon)))
  make_case("rotterdam", d, c("age", "grade3", "size_20_50", "size_over_50", "log1p_nodes", "hormon"),
            c(1826.25, tied_time(d, 3652)), out)

  d <- split_half(seed = 3, with(survival::pbc, data.frame(
    id, duration = time, event = status, age = round(age, 2), female = as.numeric(sex == "f"),
    log_bili = round(log(bili), 6), albumin)))
  make_case("pbc", d, c("age", "female", "log_bili", "albumin"), c(tied_time(d, 1461), 2922), out)
}

if (sys.nframe() == 0) {
  make_public_cases(dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))))
}
