"""Faults that the user can mend."""

from importlib.util import find_spec


class UserError(Exception):
    """Shown as one line, with no traceback: the message names the cause and the fix."""


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Stop unless the modules that an optional extra installs are there."""
    if not all(find_spec(module) for module in modules):
        raise UserError(
            f"{purpose} needs the '{extra}' extra: in the narrative-pipeline folder, "
            f'run pip install ".[{extra}]"'
        )
