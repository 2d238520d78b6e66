"""What every form of the report says, beside the summary's own sentences."""

from trice.formats.summary import Summary

REHEARSAL = "A rehearsal: this is no model's result. A scripted stand-in took the model's place."
KINDS = {"history": "real fixes from the repository's past", "mutation": "bugs put in on purpose"}
BY_KIND = "The decision is about all the tasks together. These parts have no intervals."
_LONGEST_TEXT = 1000


def shared_notes(summary: Summary) -> list[str]:
    """Return the notes that are about no one variant."""
    own = {note for found in summary.comparisons.values() for note in found.notes}
    return [note for note in summary.notes if note not in own]


def terms(summary: Summary) -> list[tuple[str, str]]:
    """Return the words that the decision uses, each with its meaning."""
    worth, margin = f"{summary.min_saving * 100:g}%", f"{summary.margin * 100:g} points"
    found = [
        ("Baseline", "The set-up that all the others are compared with."),
        ("Variant", "The baseline with a change that is being tried."),
        (
            "Trial, pair",
            "A trial is one go at a task. A pair is one of each side on the same task.",
        ),
        ("Token", "A piece of a word. Models charge for each that they read (input) or write."),
        ("95% interval", "The range in which the true figure very probably lies."),
        ("Points", "From 80% of tasks passed to 70% is a loss of 10 points."),
        ("Adopt", f"The bill surely fell, and the pass rate surely lost no more than {margin}."),
        ("Reject", f"It surely saves less than {worth}, or surely loses more than {margin}."),
        ("Undecided", "This run shows neither. That does not mean that there is no difference."),
    ]
    if any(each.stop for each in summary.comparisons.values()):
        found.append(("Beaten", "Another variant is clearly cheaper, so this one was not run on."))
    return found


def one_line(text: str) -> str:
    """Cut a user's or an agent's text, and turn whatever can't be printed into spaces."""
    cut = text[:_LONGEST_TEXT].replace("\n", " ")
    return cut if cut.isprintable() else "".join(c if c.isprintable() else " " for c in cut)
