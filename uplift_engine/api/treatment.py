"""A treatment is named by `arm` and `control`, or by `dose`, and never by both."""

from uplift_engine.errors import UpliftError


def named_arm(arm: str | None, control: object) -> str:
    if arm is None or control is None:
        raise UpliftError("Name the treatment with `arm` and `control` or, if it is an amount, with `dose`.")
    return arm


def refuse_arms(**arguments: object) -> None:
    if given := [name for name, value in arguments.items() if value is not None]:
        raise UpliftError(f"`{given[0]}` is for arms, and `dose` takes their place. Give only one of the two.")
