"""The earlier names of `trice.audit.regressions`, which `trice.runner.divergences` imports."""

from trice.audit.regressions import Graded
from trice.audit.regressions import divergences_of as partings

__all__ = ["Graded", "partings"]
