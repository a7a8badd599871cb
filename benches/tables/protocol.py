"""The split and the error, which are the same for every side."""

from dataclasses import dataclass

import pandas as pd
from catalog import Table
from sklearn.metrics import log_loss, root_mean_squared_error


@dataclass(frozen=True)
class Split:
    train: pd.DataFrame
    test: pd.DataFrame


@dataclass(frozen=True)
class Score:
    #: Log loss or RMSE on the test split.
    error: float
    #: The wall time of training.
    seconds: float


def split(rows: pd.DataFrame) -> Split:
    """Every fifth row is a test row."""
    is_test = pd.RangeIndex(len(rows)) % 5 == 4
    return Split(train=rows[~is_test], test=rows[is_test])


def targets(table: Table, rows: pd.DataFrame) -> pd.Series:
    cells = rows[table.target].str.strip()
    return cells if table.task == "classify" else cells.astype(float)


def error(table: Table, test: pd.DataFrame, predictions: pd.DataFrame | pd.Series) -> float:
    """A classifier's predictions are probabilities, in a column for each class."""
    truth = targets(table, test)
    if table.task == "regress":
        return root_mean_squared_error(truth, predictions)
    # scikit-learn takes the columns to be in the sorted order of their classes.
    classes = sorted(predictions.columns)
    probabilities = predictions[classes].astype(float)
    return log_loss(truth, probabilities.div(probabilities.sum(axis=1), axis=0), labels=classes)
