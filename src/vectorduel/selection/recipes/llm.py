"""The recipe ``llm:MODEL``: a hosted language model, with the classes and some examples in its prompt."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from vectorduel.engine.steps import Call, Step
from vectorduel.features.service import Service, address, present_address
from vectorduel.model.packing import saved_size
from vectorduel.model.prompted import ChatService, Prompted
from vectorduel.selection.recipes.base import Fit, Recipe
from vectorduel.selection.recipes.costs import Cost, CostByPhase
from vectorduel.selection.recipes.data import TrainingData, given
from vectorduel.selection.recipes.declaration import Declaration
from vectorduel.task.inputs import Cells
from vectorduel.task.splits import Split
from vectorduel.utils.errors import InputError

_SECONDS_A_REQUEST = 1.0
_MOST_EXAMPLES, _EXAMPLE_BYTES = 40, 1000


@dataclass(frozen=True)
class LLMSettings:
    """What may stand in the brackets of ``llm(...):MODEL``."""

    examples: int | None = None
    """Of each class. If left out, two, or fewer where that would make over 40."""
    temperature: float | None = ChatService.temperature
    max_tokens: int = ChatService.max_tokens
    max_bytes: int = ChatService.max_bytes
    concurrency: int = ChatService.concurrency
    timeout: float = ChatService.timeout

    def __post_init__(self) -> None:
        for name, value, least in (("examples", self.examples or 0, 0), ("max_tokens", self.max_tokens, 1)):
            if type(value) is not int or value < least:
                raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def language_model(declared: Declaration[LLMSettings, str]) -> "LanguageModel":
    """Build the recipe of ``llm:MODEL``."""
    settings = asdict(declared.settings)
    examples = settings.pop("examples")
    chat = ChatService(
        model=declared.argument,
        trained_at=present_address(),
        classes=(),
        descriptions=(),
        several=False,
        **settings,
    )
    return LanguageModel(declared.candidate, "prompt", declared.flat_settings, chat, examples)


@dataclass(frozen=True, eq=False)
class LanguageModel(Recipe):
    """Nothing is fitted: a split only chooses the examples, from its training rows."""

    chat: ChatService
    """Without the classes and examples."""
    examples: int | None

    @property
    def services(self) -> list[Service]:
        return [self.chat]

    @property
    def pays_for_each_split(self) -> bool:
        return self.examples != 0

    def as_teacher(self) -> Recipe:
        """Without examples, all folds share the answers, so each unlabelled text is paid for once."""
        return replace(self, examples=0)

    def obstacle(self, data: TrainingData) -> str | None:
        address()  # It raises Unavailable without the extra, or without a server.
        return None

    def cost(self, data: TrainingData, split: Split) -> CostByPhase:
        return {"fitting": Cost(wait_seconds=len(split.test) * _SECONDS_A_REQUEST / self.chat.concurrency)}

    def requests(self, data: TrainingData, split: Split) -> list[tuple[Service, list[str]]]:
        scorer = self._scorer(data, split)
        return [(scorer.chat, scorer.messages(data.cells(split.test).value))]

    def trial(self, data: TrainingData, split: Split, measure: bool) -> Step:
        problem, flags = data.problem, None
        if (split.test < len(problem.corpus)).all():
            flags = given(problem.target.flags(problem.y[split.test]))
        kind = "classify" if len(split.test) else "refit"
        label = f"{kind} {self.candidate}, {split.name}"
        return Step(kind, label, _ask, self._scorer(data, split), data.cells(split.test), flags)

    def scorer(self, data: TrainingData, split: Split, trial: Step) -> Call:
        return Call(getattr, trial, "kept")

    def _scorer(self, data: TrainingData, split: Split) -> Prompted:
        problem, target = data.problem, data.problem.target
        flags = target.flags(problem.y[split.train])
        chat = replace(
            self.chat,
            classes=target.classes,
            descriptions=tuple(problem.corpus.descriptions.get(name, "") for name in target.classes),
            several=not target.exclusive,
        )
        count = min(2, _MOST_EXAMPLES // len(target.classes)) if self.examples is None else self.examples
        if count:
            chosen = first_of_each_class(data.draws[split.train], flags, count)
            brief = Prompted(problem.inputs, replace(chat, max_bytes=min(chat.max_bytes, _EXAMPLE_BYTES)), ())
            messages = brief.messages(problem.cells(split.train[chosen]))
            answers = (chat.answer(np.array(target.classes)[own].tolist()) for own in flags[chosen])
            chat = replace(chat, examples=tuple(zip(messages, answers, strict=True)))
        return Prompted(problem.inputs, chat, tuple(flags.mean(axis=0).tolist()))


def first_of_each_class(draws: np.ndarray, flags: np.ndarray, count: int) -> np.ndarray:
    """The positions of each class's ``count`` different texts with the lowest ``draws``, in that order."""
    order = np.unique(draws, return_index=True)[1]
    return order[(flags[order] & (flags[order].cumsum(axis=0) <= count)).any(axis=1)]


def _ask(scorer: Prompted, cells: Cells, flags: np.ndarray | None) -> Fit:
    scores, invalid = scorer.answers(cells, flags)
    fit = Fit(scores, Cost(), latency_ms=0.0, request_ms=0.0, size_mb=saved_size(scorer) / 1e6, kept=scorer)
    usage = [scorer.chat.usage(scorer.messages(cells), len(scores))] if len(scores) else []
    return replace(fit, invalid=int(invalid.sum())).with_usage(usage)
