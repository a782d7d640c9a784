# R's values for the Cox and Fine-Gray models: Rscript make_model_reference.R writes models.json next to this file.
#
# With tied events R's absolute risks are biased, so those come from times whose ties are broken by the id.

suppressPackageStartupMessages({
  library(survival)
  library(prodlim)
  library(rms)
  library(riskRegression)
})
folder <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
control <- coxph.control(eps = 1e-11, iter.max = 100, timefix = FALSE)
untie <- function(d) transform(d, duration = duration + id / 1e4)
read <- function(name, part) read.csv(file.path(folder, name, paste0(part, ".csv")))
describe <- function(fit) list(coef = I(unname(coef(fit))), se = I(unname(sqrt(diag(vcov(fit))))), log_likelihood = fit$loglik[2])
zph <- function(fit, ...) I(unname(cox.zph(fit, ...)$table[, "chisq"]))
interval <- function(fit, new, cause, horizon) {
  p <- predict(fit, new, times = horizon, cause = cause, se = TRUE, product.limit = TRUE)
  list(risk = p$absRisk[, 1], se = p$absRisk.se[, 1], lower = p$absRisk.lower[, 1], upper = p$absRisk.upper[, 1])
}

# Every covariate as it stands; the risks of the first 25 people of the other half.
plain <- function(name, horizon) {
  d <- untie(read(name, "train"))
  new <- head(read(name, "valid"), 25)
  covariates <- setdiff(names(d), c("id", "duration", "event"))
  csc <- CSC(reformulate(covariates, "Hist(duration, event)"), data = d, control = control)
  list(horizon = horizon, causes = lapply(1:2, function(k) {
    fg <- cmprsk::crr(d$duration, d$event, as.matrix(d[covariates]), failcode = k, gtol = 1e-12, maxiter = 100)
    path <- predict(fg, as.matrix(new[covariates]))
    list(cox = interval(csc, new, k, horizon),
         from_half = predict(csc, new, times = horizon, cause = k, landmark = horizon / 2)$absRisk[, 1],
         fine_gray = list(risk = path[findInterval(horizon, path[, 1]), -1], log_likelihood = fg$loglik))
  }))
}

# The rest use the training half of mgus2, with its many ties unless they are broken.
d <- read("mgus2", "train")
d$centre <- d$id %% 4
d$entry <- floor(d$duration * (d$id %% 4) / 5)
d$weight <- 1 + d$id %% 3
new <- transform(head(read("mgus2", "valid"), 25), centre = id %% 4)

spline <- coxph(Surv(duration, event == 2) ~ rcs(age, 4) * male + hgb + offset(mspike / 10) + strata(centre), d, control = control)
harrell <- anova(cph(Surv(duration, event == 2) ~ rcs(age, 4) * male + hgb + strat(centre), d, eps = 1e-11))
late <- coxph(Surv(entry, duration, event == 2) ~ age + hgb + strata(male), d, control = control)
simple <- coxph(Surv(duration, event == 2) ~ age + hgb, untie(d), control = control)
by_cause <- CSC(list(Hist(duration, event) ~ mspike + strata(male), Hist(duration, event) ~ age + hgb + strata(centre)),
                data = untie(d), control = control)

d$state <- factor(d$event, 0:2)
rows <- finegray(Surv(duration, state) ~ age + hgb + male, d, etype = "2")
fine_gray <- coxph(Surv(fgstart, fgstop, fgstatus) ~ age + hgb + strata(male), rows, weights = fgwt, control = control)

# Start-stop rows, with a covariate that changes at month 24.
spells <- survSplit(Surv(duration, event == 2) ~ id + age + hgb, d, cut = 24, event = "dead", end = "duration")
spells$hgb <- spells$hgb - (spells$tstart > 0) * (spells$id %% 3)
changing <- coxph(Surv(tstart, duration, dead) ~ age + hgb, spells, cluster = id, control = control)

jsonlite::write_json(list(
  versions = sapply(c("survival", "rms", "riskRegression", "cmprsk"), packageDescription, fields = "Version", simplify = FALSE),
  plain = list(mgus2 = plain("mgus2", 121), rotterdam = plain("rotterdam", 1826.25), pbc = plain("pbc", 2922)),
  spline = c(describe(spline), list(zph = zph(spline))),
  anova = unname(harrell[grep("^(age|male|hgb) *(\\(|$)|^age \\* male", rownames(harrell)), 1:2]),
  late = c(describe(late), sapply(c("km", "rank", "identity", "log"), function(t) zph(late, transform = t), simplify = FALSE)),
  schoenfeld = unname(head(cox.zph(simple, terms = FALSE)$y, 20)),
  by_cause = interval(by_cause, new, 1, 100),
  fine_gray = describe(fine_gray)["coef"],
  changing = c(describe(changing), list(zph = zph(changing)))
), file.path(folder, "models.json"), digits = I(12), auto_unbox = TRUE, pretty = TRUE)
