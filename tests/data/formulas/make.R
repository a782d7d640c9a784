# Writes people.csv and expected.json beside this script: Rscript tests/data/formulas/make.R
suppressPackageStartupMessages({
  library(rms)
  library(survival)
  library(glmnet)
})
folder <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
set.seed(1)
n <- 300
d <- data.frame(
  age = round(rnorm(n, 62, 10), 1), psa = round(rlnorm(n, 1.5), 2), nodes = rnbinom(n, 0.4, mu = 6),
  sex = sample(c("F", "M"), n, TRUE), stage = sample(c("I", "II", "III"), n, TRUE), centre = sample(4, n, TRUE),
  weight = round(runif(n, 0.5, 3), 2)
)
first <- 0.1 * exp(0.03 * (d$age - 62) + 0.3 * log(d$psa) + 0.5 * (d$stage == "III") + 0.1 * d$centre)
second <- 0.08 * exp(0.05 * (d$age - 62))
time <- rexp(n, first + second)
censoring <- runif(n, 1, 10)
d$duration <- round(pmin(time, censoring), 7)
d$event <- ifelse(censoring < time, 0, 1 + (runif(n) > first / (first + second)))
d$entry <- round(d$duration * runif(n, 0, 0.5) * (runif(n) < 0.5), 7)
write.csv(d, file.path(folder, "people.csv"), row.names = FALSE, quote = FALSE)

samples <- list(
  age = d$age, psa = d$psa, nodes = d$nodes, reversed = -d$nodes, few = d$age[1:60], few_nodes = d$nodes[1:90],
  clipped = pmin(pmax(d$age, 50), 75), decades = round(d$age / 10), capped = pmin(d$nodes, 4)
)
knots <- lapply(samples, function(x) {
  setNames(lapply(3:7, function(k) suppressWarnings(rcspline.eval(x, nk = k, knots.only = TRUE))), 3:7)
})

formulas <- c(
  "rcs(age, 4)*sex + log(psa) + strata(centre)", "rcs(nodes) + stage*sex", "age:stage + I((psa/10)^2)",
  "rcs(log(psa), c(0, 1, 3)) + factor(centre) + offset(0.03*age)", "age*strata(sex) + (nodes > 3)",
  "(age + sex + stage)^2 - age:sex", "sex/age + strata(stage, centre)"
)
cox <- lapply(setNames(nm = formulas), function(text) {
  fit <- coxph(as.formula(paste("Surv(duration, event == 1) ~", text)), d, eps = 1e-12, toler.chol = 1e-14)
  list(coef = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))))
})

# Columns that both languages can make: the covariates, then sin(j * row^2) for j = 1, 2, ...
columns <- function(p) cbind(d$age, log(d$psa), d$stage == "III", sin(outer((1:n)^2, seq_len(p - 3))))
control <- list(thresh = 1e-16, maxit = 1e7, epsnr = 1e-12, mxitnr = 200)
net <- function(x, y, penalty, alpha, total = n, ...) {
  lambda <- penalty / total * 2^(3:0)
  fit <- glmnet(x, y, "cox", alpha = alpha, lambda = lambda, cox.ties = "efron", control = control, ...)
  as.numeric(coef(fit)[, 4])
}
y <- Surv(d$duration, d$event == 1)
standardised <- scale(columns(12)) * sqrt(n / (n - 1))
long <- finegray(Surv(duration, factor(event)) ~ row, cbind(d, row = 1:n), etype = "1")
lasso <- list(
  lasso = net(columns(12), y, 6, 1), net = net(columns(12), y, 20, 0.3), wide = net(columns(400), y, 18, 1),
  ties = net(columns(12), Surv(ceiling(d$duration), d$event == 1), 6, 1), ridge = net(columns(12), y, 20, 0),
  weight = net(columns(12), y, 6, 1, weights = d$weight),
  entry = net(columns(12), Surv(d$entry, d$duration, d$event == 1), 6, 1),
  strata = net(columns(12), stratifySurv(y, d$centre), 6, 1), offset = net(columns(12), y, 6, 1, offset = d$nodes / 20),
  fine_gray = net(
    standardised[long$row, ], with(long, Surv(fgstart, fgstop, fgstatus)), 6, 1, sum(long$fgwt),
    weights = long$fgwt, standardize = FALSE
  ) / apply(columns(12), 2, sd) * sqrt(n / (n - 1))
)
versions <- sapply(c("survival", "rms", "Hmisc", "glmnet"), function(name) as.character(packageVersion(name)))
expected <- list(versions = as.list(versions), knots = knots, cox = cox, lasso = lasso)
jsonlite::write_json(expected, file.path(folder, "expected.json"), digits = I(12), auto_unbox = TRUE)
