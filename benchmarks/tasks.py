"""An accuracy task: its table, its split and the rows that are scored.

A data folder holds `tasks.toml`, `tables/*.csv` and `peers.csv`, as docs/accuracy.md describes.
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Task:
    name: str
    frame: pd.DataFrame  # indexed by time, or by row number where the table has no times
    target: str
    inputs: list[str]
    delay: str | None
    horizon: str | None
    scored: tuple[float, float]  # the shares of the results at which scoring starts and ends

    @property
    def lag(self) -> pd.Timedelta | None:
        """The age of the newest result that a prediction may use."""
        text = self.delay or self.horizon
        return pd.Timedelta(text.replace("d", "D")) if text else None

    @property
    def train(self) -> pd.DataFrame:
        index, split = self.frame.index, self._results.index[0]
        return self.frame[index <= split - self.lag if self.lag else index < split]

    @property
    def actual(self) -> pd.Series:
        """The measured values that are scored. A forecast needs a measured value at its origin."""
        results, measured = self._results, self.frame[self.target].dropna()
        return results[(results.index - self.lag).isin(measured.index)] if self.horizon else results

    def errors(self, predicted: object) -> np.ndarray:
        """The RMSE and MAE of predictions aligned with `actual`."""
        error = np.asarray(predicted, float) - self.actual.to_numpy()
        return np.array([np.sqrt(np.mean(error**2)), np.mean(np.abs(error))])

    @property
    def _results(self) -> pd.Series:
        measured = self.frame[self.target].dropna()
        start, end = (int(len(measured) * share) for share in self.scored)
        return measured.iloc[start:end]


def load_tasks(folder: Path, scored: tuple[float, float] = (0.7, 1.0)) -> list[Task]:
    tasks = []
    for name, spec in tomllib.loads((folder / "tasks.toml").read_text(encoding="utf-8")).items():
        frame = pd.read_csv(folder / "tables" / f"{spec['table']}.csv")
        if "time" in frame:
            frame = frame.set_index(pd.to_datetime(frame.pop("time")))
        target, inputs = spec["target"], spec["inputs"]
        frame = frame[[*inputs, target]].astype(float)
        tasks.append(Task(name, frame, target, inputs, spec.get("delay"), spec.get("horizon"), scored))
    return tasks
