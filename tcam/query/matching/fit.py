"""How well each finding meets a condition, and when."""

from dataclasses import dataclass, replace

import numpy as np

Times = np.ndarray | float


@dataclass(frozen=True)
class Fit:
    """The condition holds between `from_s` and `to_s` of each finding.

    It may also rest on what the object does outside that finding, which lies between `first_s` and `last_s`.
    """

    probabilities: np.ndarray
    from_s: Times = -np.inf
    to_s: Times = np.inf
    first_s: Times = np.inf
    last_s: Times = -np.inf

    def __and__(self, other: "Fit") -> "Fit":
        from_s = np.maximum(self.from_s, other.from_s)
        to_s = np.minimum(self.to_s, other.to_s)
        probabilities = self.probabilities * other.probabilities * (from_s <= to_s)
        first_s = np.minimum(self.first_s, other.first_s)
        return Fit(probabilities, from_s, to_s, first_s, np.maximum(self.last_s, other.last_s))

    def __or__(self, other: "Fit") -> "Fit":
        is_better = other.probabilities > self.probabilities
        return Fit(**{name: np.where(is_better, getattr(other, name), own) for name, own in vars(self).items()})

    def times(self, factors: np.ndarray) -> "Fit":
        return replace(self, probabilities=self.probabilities * factors)

    def covering(self, first_s: Times, last_s: Times) -> "Fit":
        return replace(self, first_s=np.minimum(self.first_s, first_s), last_s=np.maximum(self.last_s, last_s))
