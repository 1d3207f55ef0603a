"""Formats that write a label beside each line of text: fastText's, ``text@label``, and Rasa's."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from vectorduel.data.cells import cell
from vectorduel.data.readers.header import known_names
from vectorduel.data.table import Row, Table, from_records
from vectorduel.utils.errors import InputError

_SPACED_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_SEPARATED_LABEL = re.compile(
    r'(?:(?<!\S)|(?<=[,;|]))"?__label__([^\s,;|"]+)"?\s*[,;|]|(?:[,;|]\s*|(?<!\S))"?__label__([^\s,;|"]+)"?(?!\S)'
)
_QUOTED = re.compile(r'"((?:[^"\\]|""|\\.)*+)"')
_OPENS_A_TEXT = re.compile(r'("?__label__[^\s,;|]+[\s,;|]+)*"')
_AT_LABEL = re.compile(r"([^\t]* [^\t]*)@([^\s@.,;]+(?: [^\s@.,;]+){0,2})\s*")
_RASA_ENTITY = re.compile(r"\[([^\]]+)\](\([^)]*\)|\{[^}]*\}|\[\s*\{[^\]]*\}\s*\])")
_RASA_KEY = re.compile(r"^nlu:[ \t]*(#.*)?\r?$", re.MULTILINE)
_NOT_RASA = (RecursionError, AttributeError, LookupError, TypeError, ValueError, OverflowError)


def is_fasttext(head: list[str]) -> bool:
    """Whether the first line has a label or, if it is not a header, most lines do."""
    lines = [line for line in _whole_records(head) if line.strip()] or [""]
    have_labels = [bool(re.search(r'(?<!\S)"?__label__|[,;|]__label__[^\s,;|]+\s*$', line)) for line in lines]
    is_header = known_names(re.split(r"[,;|\t]", lines[0]), ()) > 0
    return have_labels[0] or (sum(have_labels) > len(lines) / 2 and not is_header)


def _whole_records(lines: Iterable[str]) -> Iterator[str]:
    """Lines, with those of a quoted text joined. A quote that a second label follows was never closed."""
    record: list[str] = []
    quotes, has_label = 0, False
    for line in lines:
        if has_label and "__label__" in line:
            yield from record
            record, quotes, has_label = [], 0, False
        record.append(line)
        quotes, has_label = quotes + line.count('"'), has_label or "__label__" in line
        if quotes % 2 == 0 or not _OPENS_A_TEXT.match(record[0]):
            yield from ["".join(record)] if has_label else record
            record, quotes, has_label = [], 0, False
    yield from record


def read_fasttext(lines: Iterable[str]) -> Table:
    """The first lines show whether a comma or a space follows the labels, and whether texts are quoted."""
    rest = _whole_records(lines)
    head = list(islice(rest, 200))
    sample = [line.strip() for line in head if "__label__" in line]
    has_separator = r'("?__label__[^\s,;|]++ ?)*"?__label__[^\s,;|]+([,;|]| [,;|] )|.*[,;|]\s*"?__label__\S+$'
    is_separated = all(re.match(has_separator, line, re.DOTALL) for line in sample)
    pattern = _SEPARATED_LABEL if is_separated else _SPACED_LABEL

    def labels_and_text(line: str) -> tuple[list[str], str]:
        line = line.strip()
        if line.startswith('"__label__'):  # A CSV writer may have taken the line for one cell.
            line = _unquoted(line)
        line = re.sub(r"(?<=\S)[,;|]?(?=__label__)", " ", line) if line.count("__label__") > 1 else line
        labels = [label[label.lastindex or 1] for label in pattern.finditer(line)]
        return labels, pattern.sub("", line).strip()

    texts = [labels_and_text(line)[1] for line in sample]
    with_quotes = [text for text in texts if '"' in text]
    is_quoted = all(map(_QUOTED.fullmatch, with_quotes)) and (
        is_separated or len(with_quotes) > len(texts) / 2 or any('""' in text[1:-1] for text in with_quotes)
    )

    def rows() -> Iterator[Row]:
        for number, line in enumerate(chain(head, rest), 1):
            if line.strip():
                labels, text = labels_and_text(line)
                yield number, [cell(labels), _unquoted(text) if is_quoted or "\n" in text else text]

    return Table(["label", "text"], rows())


def _unquoted(text: str) -> str:
    return re.sub(r'["\\]"', '"', text[1:-1]) if _QUOTED.fullmatch(text) else text


def is_at_separated(head: list[str]) -> bool:
    """Whether each line is a sentence, then ``@`` and one of a few labels."""
    lines = [line for line in head if line.strip()]
    found = [
        match[2] for line in lines if "@" in line[-80:] and (match := _AT_LABEL.fullmatch(line[-2_000:]))
    ]
    are_mentions = all(re.search(r"\s@[^@]*$", line[-80:]) for line in lines)
    return len(found) >= len(lines) * 0.9 and 2 <= len(set(found)) <= len(found) / 2 and not are_mentions


def read_at_separated(lines: Iterable[str]) -> Table:
    parts = ((number, line.rstrip("\r\n").rsplit("@", 1)) for number, line in enumerate(lines, 1))
    rows = ((number, cells) for number, cells in parts if cells[0].strip() or cells[1:])
    return Table(["text", "label"], rows, ["The label is what follows the last '@' of each line."])


def is_rasa(head: list[str]) -> bool:
    return any(map(_RASA_KEY.match, head)) and any("intent:" in line for line in head)


def read_rasa(content: str) -> Table:
    """The examples of each intent, without entity markup. Synonyms and look-up tables are not intents."""
    import yaml

    if not _RASA_KEY.search(content):
        raise InputError(
            "It is YAML, and not Rasa's. Load it with PyYAML, and save its records with json.dump."
        )
    records = []
    try:
        for block in yaml.load(content, yaml.BaseLoader)["nlu"]:  # Every value stays a string.
            examples = block.get("examples", []) if "intent" in block else []
            if isinstance(examples, str):
                examples = [{"text": text} for text in re.findall(r"^\s*-(.*)", examples, re.MULTILINE)]
            for example in examples:
                text = _RASA_ENTITY.sub(r"\1", example["text"]).strip()
                records.append({"text": text, "label": block["intent"].strip()})
    except (yaml.YAMLError, *_NOT_RASA) as error:
        raise InputError(f"It is not valid Rasa YAML ({error}). Check it with: rasa data validate") from error
    return from_records(enumerate(records, 1), [])
