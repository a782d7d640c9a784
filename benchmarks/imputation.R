# R's side of imputation.py: Rscript imputation.R FILE M prints mice's seconds, then each incomplete column's mean.
suppressPackageStartupMessages(library(mice))
arguments <- commandArgs(trailingOnly = TRUE)
d <- read.csv(arguments[1], na.strings = "", stringsAsFactors = TRUE)
incomplete <- names(d)[colSums(is.na(d)) > 0]
seconds <- system.time({
  for (k in 1:2) {
    d[[paste0("event", k)]] <- as.numeric(d$event == k)
    d[[paste0("hazard", k)]] <- nelsonaalen(data.frame(time = d$duration, status = d$event == k), time, status)
  }
  imputed <- mice(d[setdiff(names(d), c("duration", "event"))], m = as.integer(arguments[2]), printFlag = FALSE, seed = 1)
})[["elapsed"]]
cat(seconds, sapply(complete(imputed, "long")[incomplete], function(x) mean(as.numeric(x) - is.factor(x))), "\n")
