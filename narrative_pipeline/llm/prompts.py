"""Prompt templates. A project's own file of the same name takes the place of ours.

The line `{# user #}` divides a template. Above it are the instructions, which many calls share
and providers cache; below it is what differs from call to call.
"""

import json
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from narrative_pipeline.digest import digest
from narrative_pipeline.errors import UserError
from narrative_pipeline.layout import shipped

DIVIDER = "{# user #}"


def fence(text: str, label: str = "data") -> str:
    """Wrap text, unchanged, in tags that it cannot close: they carry its own hash."""
    tag = f"{label}-{sha256(text.encode()).hexdigest()[:12]}"
    return f"<{tag}>\n{text}\n</{tag}>"


_environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_environment.filters["data"] = fence
_environment.filters["json"] = lambda value: json.dumps(value, ensure_ascii=False)


def prompt_source(name: str, prompts_dir: Path | None) -> str:
    ours = (shipped("prompts") / f"{name}.jinja").read_text("utf-8")
    own = prompts_dir / f"{name}.jinja" if prompts_dir else None
    if own is None or not own.is_file():
        return ours
    try:
        source = own.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{own} is not UTF-8 text: save it as UTF-8") from error
    if DIVIDER in source:
        return source
    return f"{source}\n{DIVIDER}{ours.partition(DIVIDER)[2]}"


def prompt_digest(names: Iterable[str], prompts_dir: Path | None) -> str:
    return digest([prompt_source(name, prompts_dir) for name in names])


class Prompt:
    def __init__(self, name: str, prompts_dir: Path | None) -> None:
        self.name = name
        source = prompt_source(name, prompts_dir)
        self.digest = digest(source)
        system, _, user = source.partition(DIVIDER)
        try:
            self._parts: list[Template] = [_environment.from_string(s) for s in (system, user)]
        except TemplateError as error:
            raise self._broken(error) from error

    def render(self, variables: Mapping[str, Any]) -> tuple[str, str]:
        """The instructions and the message."""
        try:
            system, user = (part.render(variables).strip() for part in self._parts)
        except TemplateError as error:
            raise self._broken(error) from error
        return system, user

    def _broken(self, error: TemplateError) -> UserError:
        return UserError(f"prompts/{self.name}.jinja: {error.message}; mend the file or remove it")
