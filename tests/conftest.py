import ctypes
import os
import runpy
import sys
from pathlib import Path

from hypothesis import settings

os.environ["SCIPY_ARRAY_API"] = "1"  # without it, scikit-learn skips one of its estimator checks

if sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version"):
    os.environ["PYTHONPATH"] = str(Path(__file__).with_name("wine"))  # for the processes that tests start
    runpy.run_path(Path(os.environ["PYTHONPATH"], "sitecustomize.py"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")
