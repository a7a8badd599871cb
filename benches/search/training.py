"""Objectives that train real models, on data sets that come with scikit-learn. Both give a validation loss."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

from optuna.trial import BaseTrial
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

#: What a diverged network scores.
WORST_LOSS = 36.0


@cache
def split(name: str) -> Any:
    return train_test_split(*getattr(datasets, f"load_{name}")(return_X_y=True), test_size=0.4, random_state=0)


def network(trial: BaseTrial) -> float:
    train, val, train_labels, val_labels = split("digits")
    solver = trial.suggest_categorical("solver", ["adam", "sgd"])
    model = MLPClassifier(
        solver=solver,
        activation=trial.suggest_categorical("activation", ["relu", "tanh", "logistic"]),
        hidden_layer_sizes=[trial.suggest_int("width", 8, 128, log=True)] * trial.suggest_int("layers", 1, 3),
        learning_rate_init=trial.suggest_float("rate", 1e-4, 1, log=True),
        alpha=trial.suggest_float("decay", 1e-6, 1, log=True),
        batch_size=trial.suggest_int("batch_size", 32, 256, log=True),
        momentum=trial.suggest_float("momentum", 0, 0.99) if solver == "sgd" else 0.9,
        max_iter=5,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore"):
        try:
            return float(log_loss(val_labels, model.fit(train / 16, train_labels).predict_proba(val / 16)))
        except ValueError:
            return WORST_LOSS


def boosting(trial: BaseTrial) -> float:
    train, val, train_targets, val_targets = split("diabetes")
    model = HistGradientBoostingRegressor(
        loss=trial.suggest_categorical("loss", ["squared_error", "poisson", "gamma"]),
        learning_rate=trial.suggest_float("rate", 0.01, 1, log=True),
        max_leaf_nodes=trial.suggest_int("leaves", 2, 16, log=True),
        min_samples_leaf=trial.suggest_int("least_in_leaf", 2, 100, log=True),
        l2_regularization=trial.suggest_float("penalty", 1e-3, 100, log=True),
        max_features=trial.suggest_float("features", 0.1, 1),
        max_iter=30,
        random_state=0,
    )
    return float(root_mean_squared_error(val_targets, model.fit(train, train_targets).predict(val)))


TRAININGS: dict[str, Callable[[BaseTrial], float]] = {"network-on-digits": network, "boosting-on-diabetes": boosting}
