"""Optimisers. Each only proposes points; `minimize` owns the loop, the budget and the history."""

from clearwell.search.driver import METHODS, SearchResult, minimize
from clearwell.search.problems import PROBLEMS, Problem

__all__ = ["METHODS", "PROBLEMS", "Problem", "SearchResult", "minimize"]
