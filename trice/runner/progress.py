"""How a run tells whoever started it what is going on."""

import logging
from collections.abc import Sequence


class Progress:
    """Shows nothing, and logs warnings. The command line has one that draws a bar."""

    def stage(self, name: str, total: int) -> None:
        pass

    def advance(self) -> None:
        pass

    def look(self, lines: Sequence[str]) -> None:
        """Where a run that stops early stands, in the place of what was last said of that."""

    def warn(self, message: str) -> None:
        logging.getLogger("trice").warning(message)
