"""The options that give a filter and its parameters."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import skipstone as ss

from .._local_path import local_path
from .options import assignment


@dataclass(kw_only=True)
class Parameters:
    """The values of the $NAMEs in a filter or a query."""

    param: Annotated[
        list[str] | None,
        Option(
            "--param",
            "-p",
            metavar="NAME=TEXT",
            help="The value of $NAME, read as the type of what it is compared with.",
        ),
    ] = None
    param_json: Annotated[
        list[str] | None,
        Option(
            "--param-json",
            "-j",
            metavar="NAME=JSON",
            help="The value of $NAME as JSON, such as a list for IN. NAME=@FILE reads a file.",
        ),
    ] = None

    def params(self, as_text: Callable[[str], Any] = str) -> dict[str, Any]:
        """The values by name. `as_text` wraps those of --param, to tell them from JSON strings."""
        pairs: list[tuple[str, Any]] = []
        for given in self.param or []:
            name, text = assignment("--param", given)
            pairs.append((name, as_text(text)))
        for given in self.param_json or []:
            name, text = assignment("--param-json", given)
            pairs.append((name, _json_value(name, text)))
        params: dict[str, Any] = {}
        for name, value in pairs:
            if name in params:
                raise ss.ArgumentError(f"parameter ${name} is given twice")
            params[name] = value
        return params


@dataclass
class Filtering(Parameters):
    """A filter and its parameters."""

    where: Annotated[
        list[str] | None,
        Option("--where", "-w", metavar="FILTER", help="A SQL condition. If repeated, all apply."),
    ] = None

    def apply(self, scan: Callable[..., ss.Scan], **options: Any) -> ss.Scan:
        where, params = self.joined(scan)
        has_sql = where or options.get("order_by") or getattr(options.get("columns"), "computed", 0)
        if params and not has_sql:
            raise ss.ArgumentError("parameters need a --where that uses them")
        return scan(where, params=params, **options)

    def joined(self, scan: Callable[..., ss.Scan] | None) -> tuple[str | None, dict[str, Any]]:
        """One filter for all the --where, which `scan` checks, and its parameters."""
        filters = self.where or []
        if not all(text.strip() for text in filters):
            raise ss.ArgumentError("--where is empty; leave it out to match every row")
        # Each part must be a filter on its own, or its parentheses could reach into the next.
        params = self.params()
        if len(filters) > 1:
            if scan is not None:
                for text in filters:
                    scan(text, params=params)
            filters = [" AND ".join(f"({text}\n)" for text in filters)]
        return filters[0] if filters else None, params


def _json_value(name: str, text: str) -> Any:
    document = Path(local_path(text[1:])).read_bytes() if text.startswith("@") else text
    try:
        return json.loads(document, parse_float=Decimal)
    except (ValueError, RecursionError) as error:
        raise ss.ArgumentError(f"the value of ${name} is not JSON: {error}") from None
