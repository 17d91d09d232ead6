"""One module for each paper. The figures that they quote are the papers' own."""

from clearwell.studies.papers import bagged_rbf, ga_svr, lxsawoa_mbp, qwmgu, wavelet

PAPERS = {
    "lxsawoa-mbp": lxsawoa_mbp.PAPER,
    "bagged-rbf": bagged_rbf.PAPER,
    "wavelet": wavelet.PAPER,
    "qwmgu": qwmgu.PAPER,
    "ga-svr": ga_svr.PAPER,
}
