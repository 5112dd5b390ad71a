"""Logistic regression in which each scene counts alike, with cross-validation by scene."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

FOLDS = 5
SIMULATED_SHARE = 0.25  # of the weight of all examples


def weights_of(examples: pd.DataFrame) -> np.ndarray:
    """A scene counts by the square root of its number of examples, so that a crowd does not decide everything."""
    weights = 1 / np.sqrt(examples.groupby("scene").scene.transform("size").to_numpy())
    is_simulated = (examples.set_name == "simulated").to_numpy()
    if 0 < is_simulated.mean() < 1:
        weights[is_simulated] *= SIMULATED_SHARE / weights[is_simulated].sum()
        weights[~is_simulated] *= (1 - SIMULATED_SHARE) / weights[~is_simulated].sum()
    return weights / weights.mean()


def fit(examples: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    """`examples` has the features, and the columns `scene`, `set_name` and `is_true`."""
    model = LogisticRegression(fit_intercept=False, max_iter=1000)
    features = _features(examples, names)
    model.fit(features, examples.is_true, sample_weight=weights_of(examples))
    return pd.Series(model.coef_[0], index=features.columns)


def unseen_logits(examples: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Returns each example's logit from a fit that has not seen its scene."""
    logits = np.zeros(len(examples))
    for seen, unseen in GroupKFold(FOLDS).split(examples, groups=examples.scene):
        logits[unseen] = _features(examples.iloc[unseen], names) @ fit(examples.iloc[seen], names)
    return logits


def _features(examples: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Simulated examples get a bias of their own, since they have no colours and another share of true ones."""
    return examples[list(names)].assign(simulated=(examples.set_name == "simulated").astype(float))


def errors(examples: pd.DataFrame, logits: np.ndarray) -> pd.DataFrame:
    """Returns the loss and the shares of misses and of false alarms, for real and for simulated examples."""
    is_true = examples.is_true.to_numpy()
    weights = weights_of(examples)
    losses = np.logaddexp(0, np.where(is_true, -logits, logits))
    is_wrong = (logits > 0) != is_true
    is_simulated = (examples.set_name == "simulated").to_numpy()
    rows = {}
    for name, chosen in {"real": ~is_simulated, "simulated": is_simulated}.items():
        if chosen.any():
            rows[name] = {
                "examples": chosen.sum(),
                "loss": np.average(losses, weights=weights * chosen),
                "missed": np.average(is_wrong, weights=weights * chosen * is_true),
                "false": np.average(is_wrong, weights=weights * chosen * ~is_true),
            }
    return pd.DataFrame.from_dict(rows, orient="index")
