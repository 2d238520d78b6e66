"""A task's environment: what its `setup_cmd` installed, built once and then only read."""

from trice.environments.building import SetupFailed
from trice.environments.environment import Environment
from trice.environments.sharing import environment_for

__all__ = ["Environment", "SetupFailed", "environment_for"]
