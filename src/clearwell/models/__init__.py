"""scikit-learn regressors, which know nothing of plants or time.

Their defaults are the papers' settings, but where a class's docstring gives a reason to depart.
"""

from clearwell.models.bp import BPNetwork, SearchedBPNetwork
from clearwell.models.linear import LinearModel
from clearwell.models.rbf import BaggedRBF, RBFNetwork
from clearwell.models.recurrent import RecurrentNetwork
from clearwell.models.searched_svr import GASVR, SearchedSVR
from clearwell.models.svr import SVR, ScaledSVR
from clearwell.models.trees import BoostedTrees, ExtraTrees
from clearwell.models.wavelet import WaveletNetwork

__all__ = [
    "GASVR",
    "SVR",
    "BPNetwork",
    "BaggedRBF",
    "BoostedTrees",
    "ExtraTrees",
    "LinearModel",
    "RBFNetwork",
    "RecurrentNetwork",
    "ScaledSVR",
    "SearchedBPNetwork",
    "SearchedSVR",
    "WaveletNetwork",
]
