"""The peer of `windrig train --features published`: scikit-learn on the same rows.

Usage: sklearn_models.py DATASET logistic|gmm. Prints, as JSON, the fitted numbers and the seconds
that reading and fitting took, without imports.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

FEATURES = ["zcr", "rms", "ssc_hz", "msc"]


def fit(dataset: Path, kind: str) -> dict[str, object]:
    rows = pd.read_parquet(dataset / "frames", columns=[*FEATURES, "label"], filters=[("split", "==", "train")])
    features = rows[FEATURES].to_numpy(np.float64)
    if kind == "logistic":
        model = LogisticRegression(C=1e4, tol=1e-6).fit(StandardScaler().fit_transform(features), rows.label)
        return {"numbers": [*model.intercept_, *model.coef_[0]]}
    mixture = GaussianMixture(2, covariance_type="diag", random_state=0).fit(features)
    wind_first = np.argsort(mixture.means_[:, FEATURES.index("ssc_hz")])
    numbers = np.column_stack([mixture.weights_, mixture.means_, mixture.covariances_])[wind_first]
    return {"numbers": numbers.ravel().tolist()}


if __name__ == "__main__":
    began = time.perf_counter()
    fitted = fit(Path(sys.argv[1]), sys.argv[2])
    print(json.dumps(fitted | {"seconds": time.perf_counter() - began}))
