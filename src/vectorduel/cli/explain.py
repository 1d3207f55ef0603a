"""``vectorduel explain``"""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vectorduel.cli.options import ModelArgument
from vectorduel.utils.errors import InputError
from vectorduel.utils.escaping import for_terminal

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

    from vectorduel.model.explanations import Explanation
    from vectorduel.model.model import Model

_WORDS = 12
_CONCEPTS = 30
_BAR = 20


def explain(
    model: ModelArgument,
    text: Annotated[
        str | None,
        typer.Argument(
            metavar="TEXT", help="Or a JSON object of columns. Leave it out to see what the model has learnt."
        ),
    ] = None,
    text_pair: Annotated[
        str | None, typer.Argument(metavar="TEXT_PAIR", help="The second text, for a model of pairs.")
    ] = None,
) -> None:
    """Show the words that pushed a prediction, or the words and concepts that matter to each class."""
    from rich.console import Console

    from vectorduel.api.models import load_model
    from vectorduel.model.overview import class_words, describe_concepts

    console = Console(markup=False, highlight=False, emoji=False)
    working = Console(stderr=True).status("Working out the reasons")
    loaded, row = load_model(model), [given for given in (text, text_pair) if given is not None]
    if not row:
        with working:
            words, concepts = class_words(loaded), describe_concepts(loaded)
        console.print(for_terminal(f"{loaded.candidate} with {loaded.classifier}\n"))
        _print_overview(console, words, concepts)
    else:
        with working:
            explanation = loaded.explain(_as_row(loaded, row))
        _print_explanation(console, explanation)


def _as_row(model: "Model", texts: list[str]) -> Any:
    """A model of several columns takes them as a JSON object. Plain texts fill its first text columns."""
    inputs = model.inputs
    if len(inputs.names) > 1 and len(texts) == 1 and texts[0].lstrip().startswith("{"):
        try:
            return json.loads(texts[0])
        except ValueError as error:
            raise InputError(f"That is not a JSON object of {inputs.description} ({error}).") from error
    if len(texts) > inputs.n_texts:
        raise InputError("This model takes one text. Put it in quotes.")
    if len(texts) == 1 and model.schema.is_pair:
        raise InputError("This model takes pairs. Give two texts, each in quotes.")
    return [*texts, *[""] * (len(inputs.names) - len(texts))]


def _print_explanation(console: "Console", explanation: "Explanation") -> None:
    from rich.text import Text

    winner, rival = for_terminal(explanation.prediction), for_terminal(explanation.runner_up)
    place = "ahead of" if explanation.lead >= 0 else "behind"  # A label may be under its threshold.
    console.print(f"{winner} (confidence {explanation.confidence:.2f}), {place} {rival}\n", style="bold")
    shown = [(word, weight) for word, weight in explanation.words[:_WORDS] if abs(weight) >= 0.0005]
    if not shown:
        console.print("No word of this text moves the scores, so this is the model's default answer.")
        return
    table = _table("word", "push", "towards", "")
    for word, weight in shown:
        length = max(1, round(_BAR * abs(weight / shown[0][1])))
        bar = Text("#" * length, style="green" if weight > 0 else "red")
        table.add_row(for_terminal(word), f"{weight:+.3f}", winner if weight > 0 else rival, bar)
    console.print(table)
    if explanation.exact:
        rest = explanation.lead - sum(weight for _, weight in shown)
        others = "the other words and " if len(explanation.words) > len(shown) else ""
        note = f"Exact. With {rest:+.3f} from {others}the intercept, the lead is {explanation.lead:.3f}."
    else:
        note = f"Estimated by leaving words out, as LIME does. The lead is {explanation.lead:.3f}."
    console.print(f"\n{note}", style="dim")


def _print_overview(
    console: "Console", words: Mapping[str, Sequence[str]], concepts: Sequence[Mapping[str, Any]]
) -> None:
    if not words:
        console.print("This model keeps no list of words. Give it a text, to see what counts there.")
        return
    table = _table("class", "words that speak for it")
    for name, strongest in words.items():
        table.add_row(for_terminal(name), for_terminal(", ".join(strongest)))
    console.print(table)
    if concepts:
        table = _table("concept", "nearest words", "speaks for")
        for concept in concepts[:_CONCEPTS]:
            lists = (for_terminal(", ".join(concept[key])) for key in ("words", "classes"))
            table.add_row(str(concept["concept"]), *lists)
        console.print()
        console.print(table)
    if len(concepts) > _CONCEPTS:
        console.print(
            f"\nThese are the {_CONCEPTS} of {len(concepts)} concepts that matter most.", style="dim"
        )


def _table(*headers: str) -> "Table":
    from rich.table import Column, Table

    return Table(*(Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)
