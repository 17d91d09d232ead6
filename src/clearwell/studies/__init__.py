"""Comparisons of models on the same rows, and the papers' experiments, which are made of them."""

from clearwell.studies.comparing import compare
from clearwell.studies.entry import Entry, sweep
from clearwell.studies.feature_table import features
from clearwell.studies.figure import Figure
from clearwell.studies.reproducing import reproduce
from clearwell.studies.study import Study

__all__ = ["Entry", "Figure", "Study", "compare", "features", "reproduce", "sweep"]
