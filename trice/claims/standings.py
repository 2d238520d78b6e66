"""Where a run that stops early stands, in a few lines for whoever is watching it."""

from trice.claims.figures import pass_change
from trice.claims.forecast import Forecast
from trice.claims.wording import about_dollars, counting, dollars, points_estimate, saving_estimate


def standing_lines(forecast: Forecast, spent: float) -> list[str]:
    """A line for each variant that has had a look, and one for the money."""
    width, lines = max(map(len, forecast.places)), []
    for name, grounds in forecast.grounds.items():
        place, standing = forecast.places[name], forecast.standings[name]
        assert standing
        pairs = standing.paired.pairs
        state = {
            "decided": f"{standing.decision}ed",
            "beaten": f"beaten by {place.beaten_by}",
            "no_more_tasks": "undecided",
            "unfinished": "open",
        }[place.reason]
        measure, less = ("bill", "less") if grounds.measure == "cost" else ("tokens", "fewer")
        passes = points_estimate(pass_change(pairs, standing.setup.method()))
        lines.append(
            f"  {name:{width}}  {state} after {counting(len(pairs), 'pair')}: "
            f"{measure} {saving_estimate(grounds.saving, less)}, passes {passes}"
        )
    if spent:
        rest = forecast.likely_rest
        more = f"; the rest will probably take {about_dollars(rest)}" if rest else ""
        lines.append(f"  {dollars(spent)} spent{more}.")
    return lines
