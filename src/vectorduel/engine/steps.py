"""A step: a function call that has not been made yet, named by all that its result depends on."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from vectorduel.engine.keys import describe
from vectorduel.utils.source import digest

KINDS = ("preprocess", "encode", "embed", "concepts", "vectorize", "measure", "classify", "refit")


class Call:
    """A deferred call that is cheaper to repeat than to store, such as picking rows.

    Arguments may be other calls, also in tuples.
    These are plain classes because Prefect walks through the fields of a dataclass, at every task.
    """

    kind = "call"
    share = 1.0
    """The share of its time that is charged to the steps that use it."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments
        described = describe((function, replace_calls(arguments, lambda call: call.key)))
        self.key = f"{self.kind}-{digest(described)}"

    @property
    def inputs(self) -> list["Step"]:
        """The nearest steps that it waits for."""
        return list({call.key: call for call in self._nearest() if isinstance(call, Step)}.values())

    @property
    def given(self) -> list["Given"]:
        return [call for call in self._nearest() if isinstance(call, Given)]

    @property
    def shared(self) -> list["Shared"]:
        return [call for call in self._nearest() if isinstance(call, Shared)]

    def _nearest(self) -> Iterator["Call"]:
        """The calls that it rests on, down to the first steps."""
        calls: list[Call] = []
        replace_calls(self.arguments, calls.append)
        for call in calls:
            yield call
            if not isinstance(call, Step):
                yield from call._nearest()


class Shared(Call):
    """A call whose result is too large to store and too slow to repeat. Steps share it in memory."""

    kind = "shared"


class Step(Call):
    """A call whose result is stored, and which a runner sees as one task."""

    memory = 0
    """The bytes that it is expected to need, if that is much."""

    def __init__(self, kind: str, label: str, function: Callable[..., Any], *arguments: Any) -> None:
        self.kind, self.label = kind, label
        super().__init__(function, *arguments)

    def __repr__(self) -> str:
        return f"<Step {self.label}>"


class Given(Call):
    """Data, named by its content. It reaches other processes through the store, never inside a task."""

    kind = "given"

    def __init__(self, value: Any, content_digest: str) -> None:
        self.value, self.arguments, self.key = value, (), f"given-{content_digest}"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "value": None}


def replace_calls(argument: Any, replacement: Callable[[Call], Any]) -> Any:
    if isinstance(argument, tuple):
        return tuple(replace_calls(item, replacement) for item in argument)
    return replacement(argument) if isinstance(argument, Call) else argument


def in_order(targets: Iterable[Step], wanted: Callable[[Step], bool] = lambda step: True) -> list[Step]:
    """The ``wanted`` targets and what they need, each after its inputs. An unwanted step needs nothing."""
    ordered: dict[str, Step] = {}

    def visit(step: Step) -> None:
        if step.key not in ordered and wanted(step):
            for source in step.inputs:
                visit(source)
            ordered[step.key] = step

    for target in targets:
        visit(target)
    return list(ordered.values())
