"""Agreement with people's judgments, and cue weights fitted to them."""

from cisbop.evaluation.agreement import evaluate, evaluate_dataset
from cisbop.evaluation.fitting import Fit, fit, fit_dataset
from cisbop.evaluation.judgments import Dataset, Labels, OddOnesOut, Pairs, Triplets
from cisbop.evaluation.loading import load_dataset
from cisbop.evaluation.results import Evaluation, Result

__all__ = [
    "Dataset",
    "Evaluation",
    "Fit",
    "Labels",
    "OddOnesOut",
    "Pairs",
    "Result",
    "Triplets",
    "evaluate",
    "evaluate_dataset",
    "fit",
    "fit_dataset",
    "load_dataset",
]
