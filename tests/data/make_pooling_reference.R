# Writes pooling.json: metafor's random-effects meta-analyses, and mice's pooling of scalars.
library(metafor)
set.seed(1)
meta <- lapply(list(c(2, 0.3), c(3, 0), c(5, 0.05), c(10, 0.3), c(40, 1)), function(design) {
  ses <- runif(design[1], 0.05, 0.4)
  values <- rnorm(design[1], 0.2, sqrt(ses^2 + design[2]^2))
  fit <- rma(values, sei = ses, method = "REML", test = "knha", control = list(threshold = 1e-13, maxiter = 10000))
  new <- predict(fit)
  list(values = values, ses = ses, expected = list(
    value = fit$b[1], se = fit$se, lower = fit$ci.lb, upper = fit$ci.ub, tau = sqrt(fit$tau2), i2 = fit$I2 / 100,
    prediction_lower = new$pi.lb, prediction_upper = new$pi.ub, p_value = fit$QEp
  ))
})
rubin <- lapply(list(c(3, 11), c(5, 200), c(20, 30)), function(design) {
  values <- rnorm(design[1], 1, 0.2)
  ses <- runif(design[1], 0.2, 0.3)
  fit <- mice::pool.scalar(values, ses^2, n = design[2] + 1, k = 1)
  list(values = values, ses = ses, complete_df = design[2], value = fit$qbar, se = sqrt(fit$t), df = fit$df, fmi = fit$fmi)
})
versions <- lapply(c(metafor = "metafor", mice = "mice"), function(name) as.character(packageVersion(name)))
jsonlite::write_json(list(meta = meta, rubin = rubin, versions = versions), "pooling.json", digits = NA, auto_unbox = TRUE)
