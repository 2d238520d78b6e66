"""Why a run wasted money or failed, and where two runs diverge. Offline and deterministic."""
