"""`python -m benchmarks`, with Clearwell and its peers held to AVX2 on a processor that has AVX-512.

Two peers have no setting for it. JAX's larger matrix products (YNNPACK) go on using AVX-512, which favours
JAX. oneDAL, under scikit-learn-intelex, keeps to AVX2 on AMD's processors but may not on Intel's.
"""

import os
import subprocess
import sys

# Each library reads its setting as it loads, hence the second process.
SETTINGS = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}

if __name__ == "__main__":
    sys.exit(subprocess.call([sys.executable, "-m", "benchmarks", *sys.argv[1:]], env=os.environ | SETTINGS))
