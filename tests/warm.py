"""Importing this does the work that every run of the command starts with. See `forked.py`."""

import gc
import importlib

from trice.formats.catalog import documents

for module in ("cli", "runner.suite", "meter.server", "verify.experiment", "evidence.keys"):
    importlib.import_module(f"trice.{module}")
for module in ("scipy.special", "scipy.optimize"):
    importlib.import_module(module)
for module in ("pytest", "numpy", "jinja2", "junitparser", "genai_prices.data", "tomlkit"):
    importlib.import_module(module)
for document in documents().values():
    document.model_rebuild()
gc.freeze()
