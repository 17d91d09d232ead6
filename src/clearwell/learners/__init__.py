"""What the default model learns with: lines, trees and support vectors, on clean arrays.

`clearwell.models` wraps them as scikit-learn estimators. Nothing here imports scikit-learn, which takes
longer to load than the rest of a short command takes to run.
"""

from typing import Protocol

from clearwell.arrays import Floats


class Predictor(Protocol):
    def predict(self, x: Floats, /) -> Floats: ...


class Learner(Protocol):
    def learn(self, x: Floats, y: Floats, /) -> Predictor:
        """The learner itself does not change."""
