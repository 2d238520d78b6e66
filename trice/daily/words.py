"""Wording that the terminal and the live page share."""


def against_no_policy(cost: float, without: float) -> str:
    """The estimate is for the same replies, so it is never called a saving."""
    change = cost / without - 1
    if abs(change) < 0.0005:
        return "about the same without the policy"
    effect = f"{'lowered' if change < 0 else 'RAISED'} the bill by about {abs(change):.1%}"
    return f"an estimated ${without:,.4f} without the policy, which {effect}"
