"""The works that a report's Methods cite."""

REFERENCES = {
    "guide": "van Geloven N, Giardiello D, Bonneville EF, et al. Validation of prediction models in the presence of "
    "competing risks: a guide through modern methods. BMJ 2022;377:e069249.",
    "Aalen–Johansen": "Aalen OO, Johansen S. An empirical transition matrix for non-homogeneous Markov chains based on "
    "censored observations. Scand J Stat 1978;5:141–50.",
    "Kaplan–Meier": "Kaplan EL, Meier P. Nonparametric estimation from incomplete observations. J Am Stat Assoc "
    "1958;53:457–81.",
    "pseudo-values": "Gerds TA, Andersen PK, Kattan MW. Calibration plots for risk prediction models in the presence "
    "of competing risks. Stat Med 2014;33:3191–203.",
    "binomial": "Scheike TH, Zhang MJ, Gerds TA. Predicting cumulative incidence probability by direct binomial "
    "regression. Biometrika 2008;95:205–20.",
    "ici": "Austin PC, Steyerberg EW. The Integrated Calibration Index (ICI) and related metrics for quantifying the "
    "calibration of logistic regression models. Stat Med 2019;38:4051–65.",
    "auc": "Blanche P, Dartigues JF, Jacqmin-Gadda H. Estimating and comparing time-dependent areas under receiver "
    "operating characteristic curves for censored event times with competing risks. Stat Med 2013;32:5381–97.",
    "c_index": "Wolbers M, Blanche P, Koller MT, Witteman JCM, Gerds TA. Concordance for prognostic models with "
    "competing risks. Biostatistics 2014;15:526–39.",
    "brier": "Gerds TA, Schumacher M. Consistent estimation of the expected Brier score in general survival models "
    "with right-censored event times. Biom J 2006;48:1029–40.",
    "scaled_brier": "Kattan MW, Gerds TA. The index of prediction accuracy: an intuitive measure useful for evaluating "
    "risk prediction models. Diagn Progn Res 2018;2:7.",
    "net_benefit": "Vickers AJ, Cronin AM, Elkin EB, Gonen M. Extensions to decision curve analysis, a novel method "
    "for evaluating diagnostic tests, prediction models and molecular markers. BMC Med Inform Decis Mak 2008;8:53.",
    "optimism": "Harrell FE, Lee KL, Mark DB. Multivariable prognostic models: issues in developing models, evaluating "
    "assumptions and adequacy, and measuring and reducing errors. Stat Med 1996;15:361–87.",
    "meta-analysis": "Debray TPA, Damen JAAG, Snell KIE, et al. A guide to systematic review and meta-analysis of "
    "prediction model performance. BMJ 2017;356:i6460.",
    "rubin": "Rubin DB. Multiple Imputation for Nonresponse in Surveys. New York: Wiley, 1987.",
    "barnard-rubin": "Barnard J, Rubin DB. Small-sample degrees of freedom with multiple imputation. Biometrika "
    "1999;86:948–55.",
    "tripod": "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement: updated guidance for reporting clinical "
    "prediction models that use regression or machine learning methods. BMJ 2024;385:e078378.",
}


class Citations:
    """Numbers the works in the order in which they are first cited."""

    def __init__(self) -> None:
        self.cited: list[str] = []

    def __call__(self, name: str) -> str:
        """Such as " [3]"."""
        if REFERENCES[name] not in self.cited:
            self.cited.append(REFERENCES[name])
        return f"\N{NO-BREAK SPACE}[{self.cited.index(REFERENCES[name]) + 1}]"
