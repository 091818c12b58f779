"""Agreement with people's judgments, and weights and metrics fitted to them."""

from cisbop.evaluation.agreement import evaluate_dataset
from cisbop.evaluation.fitting import Fit, fit_dataset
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
    "evaluate_dataset",
    "fit_dataset",
    "load_dataset",
]
