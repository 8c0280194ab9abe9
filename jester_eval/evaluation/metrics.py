"""Rating errors."""

import numpy as np

from jester_eval.common.arrays import Bools, Floats


def rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors * errors)))


def error_metrics(errors: Floats, fallback: Bools, scale: tuple[float, float]) -> dict[str, float]:
    """`rmse_covered` leaves out the cells where the model had no answer; it is NaN if that is all of them."""
    root, mae = rmse(errors), float(np.mean(np.abs(errors)))
    covered = errors[~fallback] if fallback.any() else errors
    return {
        "rmse": root,
        "mse": root**2,
        "mae": mae,
        "nmae": mae / (scale[1] - scale[0]) if mae else 0.0,
        "coverage": len(covered) / len(errors),
        "rmse_covered": root if covered is errors else rmse(covered) if len(covered) else np.nan,
    }
