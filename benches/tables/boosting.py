"""The peers, CatBoost and LightGBM, on columns prepared as a careful user would prepare them."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import catboost
import lightgbm
import pandas as pd
from catalog import Table, Task
from protocol import Score, Split, error, targets
from sklearn.model_selection import train_test_split

PATIENCE = 100
SEED = 0

#: Features and targets.
Examples = tuple[pd.DataFrame, pd.Series]
#: Trains on the first examples, and stops early on the second.
Fit = Callable[[Task, Examples, Examples], Any]


def typed(cells: pd.Series) -> pd.Series:
    """Numbers with NaN for blanks, or else dates as days since the epoch, or else categories."""
    cells = cells.str.strip()
    present = cells.mask(cells == "")
    with suppress(ValueError):
        return pd.to_numeric(present)
    with suppress(ValueError):
        return (pd.to_datetime(present, format="%Y-%m-%d") - pd.Timestamp(0)).dt.days
    # CatBoost refuses NaN as a category, so a blank is a category of its own.
    return cells.astype("category")


def fit_catboost(task: Task, train: Examples, validation: Examples) -> Any:
    kind = catboost.CatBoostClassifier if task == "classify" else catboost.CatBoostRegressor
    categories = list(train[0].select_dtypes("category").columns)
    model = kind(cat_features=categories, random_seed=SEED, verbose=False, allow_writing_files=False)
    return model.fit(*train, eval_set=validation, early_stopping_rounds=PATIENCE, use_best_model=True)


def fit_lightgbm(task: Task, train: Examples, validation: Examples) -> Any:
    kind = lightgbm.LGBMClassifier if task == "classify" else lightgbm.LGBMRegressor
    model = kind(learning_rate=0.05, n_estimators=10_000, random_state=SEED, verbose=-1)
    stopping = lightgbm.early_stopping(PATIENCE, verbose=False)
    return model.fit(*train, eval_X=validation[0], eval_y=validation[1], callbacks=[stopping])


PEERS: dict[str, Fit] = {"catboost": fit_catboost, "lightgbm": fit_lightgbm}


def score_peer(fit: Fit, table: Table, rows: Split) -> Score:
    # Typed together, so that both splits code the categories alike.
    cells = pd.concat([rows.train, rows.test]).drop(columns=[table.target, *table.identifiers])
    features = cells.apply(typed)
    truth = targets(table, rows.train)
    if table.task == "classify":
        # LightGBM takes only numbers as validation labels.
        codes, classes = pd.factorize(truth, sort=True)
        truth = pd.Series(codes, index=truth.index)
    strata = truth if table.task == "classify" else None
    train, validation = train_test_split(truth, test_size=0.1, random_state=SEED, stratify=strata)

    start = time.perf_counter()
    model = fit(table.task, (features.loc[train.index], train), (features.loc[validation.index], validation))
    seconds = time.perf_counter() - start

    test = features.loc[rows.test.index]
    if table.task == "classify":
        predictions = pd.DataFrame(model.predict_proba(test), columns=classes)
    else:
        predictions = pd.Series(model.predict(test))
    return Score(error(table, rows.test, predictions), seconds)
