"""The compiled part of the package. It loads and runs models, and holds no compiler."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

# Name, type and shape.
_Port = tuple[str, str, list[int | str | None]]

class Model:
    """A loaded library. It borrows `operators`, which must outlive its last run."""

    def __init__(
        self,
        path: Path,
        threads: int,
        seed: int | None,
        operators: Mapping[str, Callable[..., Any]],
    ) -> None: ...
    @property
    def inputs(self) -> list[_Port]: ...
    @property
    def defaults(self) -> list[_Port]: ...
    @property
    def outputs(self) -> list[_Port]: ...

class Session:
    """Runs the preferred model if it has all the inputs fed, or else `_specialize(feeds)`."""

    def __init__(self) -> None: ...
    def _prefer(self, model: Model, /) -> None: ...
    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
    ) -> list[Any]: ...
