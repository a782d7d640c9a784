"""Model formulas and the arithmetic that they share with equations."""

from firstevent.models.formula.by_cause import fills_missing, learn_terms, used_columns
from firstevent.models.formula.syntax import formula_columns
from firstevent.models.formula.terms import Predictors, Terms

__all__ = ["Predictors", "Terms", "fills_missing", "formula_columns", "learn_terms", "used_columns"]
