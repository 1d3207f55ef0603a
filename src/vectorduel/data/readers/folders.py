"""The ways in which a folder holds labelled texts. Each layout is a function from its files to a table."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from vectorduel.data import names
from vectorduel.data.limits import MAX_TEXT, check_length, check_size
from vectorduel.data.readers.decoding import read_text
from vectorduel.data.readers.rounds import as_plain_table, export_kind, is_suggested
from vectorduel.data.readers.unpacking import is_visible, unpacked_name
from vectorduel.data.table import Part, Row, Table, listed, shared_start, stacked
from vectorduel.utils.errors import InputError

_TABLE_SUFFIXES = names.vocabulary(".csv .tsv .tab .jsonl .ndjson .json .parquet .arrow .feather .xlsx")
_NOT_DATA = names.vocabulary("readme license licence changelog citation")
_HUB_FILES = names.vocabulary("state.json dataset_info.json dataset_infos.json dataset_dict.json")
_OWN_OUTPUT = names.vocabulary(".vectorduel-results mlflow.db evaluation.json")  # These mark its folders.
_CLASS_LISTS = names.vocabulary("mapping classes categories labels names id2label label2id")
_UNLABELLED = names.vocabulary("unsup unsupervised unlabeled unlabelled unannotated no_label to_label")
_TEXTS = names.TEXT | names.vocabulary("docs documents sentences reviews tweets data x in input inputs src")
_LABELS = names.ANY_LABEL | {"gold"}

Opener = Callable[[Path], AbstractContextManager[Table]]


@dataclass(frozen=True)
class Folder:
    path: Path
    files: list[Path]
    """Relative to ``path``, sorted, and without hidden ones."""
    encoding: str | None
    labelled: bool
    """False when the texts are to be predicted, and none may be left out for having no label."""
    open_file: Opener
    decodings: list[str] = field(default_factory=list)
    """The notices of the files so far whose encoding was guessed."""

    @property
    def data(self) -> list[Path]:
        """The files that are not about the data, as a README is."""
        return [f for f in self.files if f.name not in _HUB_FILES and not _is_called(f, _NOT_DATA)]

    def text(self, file: Path, most: int = -1) -> str:
        return read_text(self.path / file, self.encoding, most, self.decodings)

    def lines(self, file: Path) -> list[str]:
        check_size((self.path / file).stat().st_size)
        return re.split(r"\r\n|\r|\n", self.text(file).removesuffix("\n").removesuffix("\r"))

    def with_notice(self, table: Table, used: Sequence[Path], notice: str) -> Table:
        """Say how the folder was read, and name each file that was not."""
        skipped = sorted({file for file in self.files if file.name not in _HUB_FILES} - set(used))
        table.notices.insert(0, f"{notice} Skipped {listed(skipped)}." if skipped else notice)
        return table


def tables_in(path: Path) -> list[Path]:
    """The tables in a folder and its subfolders, relative to it."""
    return [file for file in _visible_files(path) if _is_table(file) and file.name not in _HUB_FILES]


def _visible_files(path: Path) -> list[Path]:
    """Without hidden files, and without vectorduel's own output."""
    found = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
    files = sorted(found)
    marks = (mark for file in files for mark in (file, *file.parents) if mark.name in _OWN_OUTPUT)
    own = {mark.parent for mark in marks} - {Path()}
    return [
        file
        for file in files
        if is_visible(file) and own.isdisjoint(file.parents) and file.name != "mlflow.db"
    ]


def read_folder(path: Path, encoding: str | None, labelled: bool, open_file: Opener) -> Table:
    folder = Folder(path, _visible_files(path), encoding, labelled, open_file)
    has_its_opposite = any("supervised" in file.parts for file in folder.files)  # Then both are topics.
    unlabelled = {file for file in folder.files if labelled and not has_its_opposite and _is_unlabelled(file)}
    folder = replace(folder, files=[file for file in folder.files if file not in unlabelled])
    layouts = [] if _has_class_folders(folder) else LAYOUTS
    table = next(filter(None, (layout(folder) for layout in layouts)), None) or file_a_text(folder)
    if unlabelled:
        shown = sorted({file.parent if len(file.parts) > 1 else file for file in unlabelled})
        table.notices.append(f"Skipped the texts without labels in {listed(shown)}.")

    def rows() -> Iterator[Row]:
        yield from table.rows
        table.notices.extend(folder.decodings[:1])

    return replace(table, rows=rows())


def parallel_files(folder: Folder) -> Table | None:
    """``train_text.txt`` beside ``train_labels.txt``, line for line. ``mapping.txt`` may name the labels."""
    by_split: dict[str | None, list[Path]] = defaultdict(list)
    for file in folder.data:
        by_split[_split(file)] += [] if _is_table(file) else [file]
    pairs = {}
    for split, files in by_split.items():
        labels = [file for file in files if _is_called(file, _LABELS)]
        others = [file for file in files if file not in labels and not _is_called(file, _CLASS_LISTS)]
        texts = [file for file in others if _is_called(file, _TEXTS)] or others
        if len(texts) == 1 and len(labels) == 1 and _are_labels(folder.lines(labels[0])):
            pairs[split] = (texts[0], labels[0])
    if not pairs:
        return None
    used = [file for pair in pairs.values() for file in pair]
    lists = [file for file in folder.data if file not in used and _is_called(file, _CLASS_LISTS)]
    class_names = _class_names(folder.lines(lists[0])) if len(lists) == 1 else {}

    def parts() -> Iterator[Part]:
        for split in sorted(pairs, key=_training_first):
            texts, labels = map(folder.lines, pairs[split])
            while len(texts) != len(labels) and not (longer := max(texts, labels, key=len))[-1].strip():
                longer.pop()
            if len(texts) != len(labels):
                raise InputError(
                    f"{pairs[split][0]} has {len(texts):,} lines and {pairs[split][1]} has {len(labels):,}, "
                    "but they must match line for line."
                )
            labels = [class_names.get(label.strip(), label) for label in labels]
            rows = enumerate(map(list, zip(texts, labels, strict=True)), 1)
            yield str(pairs[split][0]), Table(["text", "label"], rows), {"split": split}

    notice = "Read texts and labels line for line from separate files."
    return folder.with_notice(stacked(parts()), [*used, *(lists if class_names else ())], notice)


def _are_labels(lines: list[str]) -> bool:
    """Or a file such as ``rating.txt`` holds the texts of one class."""
    return len(set(lines)) <= len(lines) / 2 or sum(len(line.split()) for line in lines) <= 2 * len(lines)


def _class_names(lines: list[str]) -> dict[str, str]:
    """From lines such as ``0<TAB>anger`` or ``anger,0``. A bare list could count from 0 or from 1."""
    lines = [line.strip() for line in lines if line.strip()]
    for pattern in (r"(?P<id>-?\d+)[\s,:=]+(?P<name>.+)", r"(?P<name>.+?)[\s,:=]+(?P<id>-?\d+)"):
        matches = [match for line in lines if (match := re.fullmatch(pattern, line))]
        if len(matches) == len(lines):
            return {match["id"]: match["name"] for match in matches}
    return {}


def tables(folder: Folder) -> Table | None:
    """A table for each split, shards of one table, or a table for each class."""
    files = _table_files(folder)
    if not files:
        return None
    headers = _headers(folder)
    rounds = [file for file, header in headers.items() if is_suggested(header) and not _split(file)]
    rounds = rounds if set(files) - set(rounds) else []  # They join any layout, as training rows.
    files = [file for file in files if file not in rounds]
    exports = {file: export_kind(headers.get(file, ())) for file in (*files, *rounds)}
    has_splits = any(_split(file) or "split" in map(names.plain, headers.get(file, ())) for file in files)
    differences = _differences(files)
    kinds = defaultdict(set)  # What tells the files of a split apart, beyond the number of a shard.
    for file, difference in zip(files, differences, strict=True):
        kinds[_split(file)].add(re.sub(r"[\d\W_]|of", "", difference))
    are_classes = any(len(kind) > 1 for kind in kinds.values())
    places = {(_split(file), file.parent) for file in files}
    stems = {(_split(file), unpacked_name(file).stem) for file in files}
    has_copies = len(places) > len(kinds) or len(stems) < len(files)
    if has_copies or len(set(map(len, kinds.values()))) > 1:
        raise InputError(
            f"It holds several data sets or copies of one ({listed(files)}). Name one file or folder."
        )

    def parts() -> Iterator[Part]:
        for file in [*sorted(files, key=lambda file: _training_first(_split(file))), *rounds]:
            with _inside(file), folder.open_file(folder.path / file) as table:
                check_size(0, (table.length or 0) if folder.labelled else 0)
                if (kind := exports[file]) and len(set(exports.values())) > 1:
                    table = as_plain_table(table, kind)
                added = {
                    "split": "train" if file in rounds and has_splits else _split(file),
                    names.FILE_NAME: differences[files.index(file)]
                    if are_classes and file in files
                    else None,
                }
                yield str(file), replace(table, rows=_rows_inside(file, table)), added

    return folder.with_notice(stacked(parts()), list(exports), f"Read {listed(list(exports))} as one table.")


def _headers(folder: Folder) -> dict[Path, list[str]]:
    """The first columns of each table that a person may have labelled, if there are several tables."""
    files, headers = list(filter(_is_table, folder.data)), {}
    for file in files if folder.labelled and len(files) > 1 else ():
        if unpacked_name(file).suffix.lower() in (".csv", ".tsv", ".xlsx", ".json"):
            with suppress(InputError), folder.open_file(folder.path / file) as table:  # Reading it says why.
                next(table.rows, None)  # The header of records comes with the first.
                headers[file] = list(table.header or ())
    return headers


def _table_files(folder: Folder) -> list[Path]:
    """The tables that have a split. Else all, if most files are tables. Else a text file for each split."""
    files = [file for file in folder.data if _is_table(file)]
    if in_splits := [file for file in files if _split(file)]:
        return in_splits
    if len(files) * 2 >= len(folder.data):
        return [file for file in files if not set(_words(file)) <= _CLASS_LISTS]
    files = [file for file in folder.data if names.split_in(file.name)]
    return files if len(set(map(_split, files))) == len(files) > 1 and not any(_differences(files)) else []


@contextmanager
def _inside(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In {file}: {error}") from error.__cause__


def _rows_inside(file: Path, table: Table) -> Iterator[Row]:
    with _inside(file):
        yield from table.rows


def file_a_class(folder: Folder) -> Table | None:
    """One text a line. The part of the files' names that differs is the class."""
    files = folder.data
    classes = _differences(files)
    if not folder.labelled or len(set(classes)) < 2 or not all(classes) or len(files) > 1_000:
        return None
    lines = [[(n, [line]) for n, line in enumerate(folder.lines(file), 1) if line.strip()] for file in files]
    are_numbered = len({re.sub(r"\d+", "", name) for name in classes}) < len(set(classes))
    if sum(map(len, lines)) < len(files) * (max(5, len(files)) if are_numbered else 2):
        return None  # Each file is more likely a text.
    has_splits = all(map(_split, files))
    parts: list[Part] = []
    for file, rows, name in zip(files, lines, classes, strict=True):
        added = {"label": name, "split": _split(file) if has_splits else None}
        parts.append((str(file), Table(["text"], iter(rows)), added))
    return folder.with_notice(stacked(parts), files, "Read each file as a class, with one text a line.")


def file_a_text(folder: Folder) -> Table:
    """``CLASS/FILE``, or ``train/CLASS/FILE`` beside ``test/CLASS/FILE``. Texts to predict need no class."""
    files = folder.files
    inside = [file for file in files if len(file.parts) > 1]
    is_split = any(len(file.parts) > 2 for file in inside) and all(
        file.parts[0].lower() in names.SPLITS for file in inside
    )
    notices = []
    if inside:
        loose = set() if folder.labelled else {file for file in folder.data if not _is_table(file)}
        files = [file for file in files if len(file.parts) > 1 + is_split or file in loose]
        if outside := sorted({*folder.files} - {*files}):
            notices.append(f"Skipped what is in no class's folder: {listed(outside)}.")
    if files and all(_is_table(file) and file.suffix.lower() != ".json" for file in files):
        raise InputError(f"It holds tables in several folders ({listed(files)}). Name one file or folder.")

    def rows() -> Iterator[Row]:
        for number, file in enumerate(files, 1):
            text = folder.text(file, MAX_TEXT + 1)
            check_length(len(text), str(file))
            yield number, [text, *reversed(file.parts[:-1][: 1 + is_split])]

    return Table(["text", "label", "split"][: 1 + bool(inside) + is_split], rows(), notices)


LAYOUTS = (parallel_files, tables, file_a_class)
"""Tried in this order, unless there is a subfolder for each class. Each gives None for another layout."""


def _has_class_folders(folder: Folder) -> bool:
    inside = [file for file in folder.files if len(file.parts) > 1 and file.name not in _HUB_FILES]
    documents = [file for file in inside if not (_is_table(file) and _split(file))]
    parents = {file.parent for file in documents}
    has_training = any(parent.name.lower() in names.TRAIN for parent in parents)
    return len(parents) > 1 and not (has_training and all(p.name.lower() in names.SPLITS for p in parents))


def _is_unlabelled(file: Path) -> bool:
    is_alone = len(file.parts) == 1 or _is_table(file)
    return any(names.plain(part) in _UNLABELLED for part in file.parts[:-1]) or (
        is_alone and _is_called(file, _UNLABELLED)
    )


def _is_table(file: Path) -> bool:
    return unpacked_name(file).suffix.lower() in _TABLE_SUFFIXES


def _is_called(file: Path, known: frozenset[str]) -> bool:
    return not known.isdisjoint(_words(file))


def _words(file: Path) -> list[str]:
    words = re.findall(r"[^\W_]+", file.name.lower())
    return [word for word in words if f".{word}" not in {".txt", *_TABLE_SUFFIXES}]


def _split(file: Path) -> str | None:
    """The split in a file's name, or else the folder that is named after one."""
    return names.split_in(file.name) or next(
        (p.lower() for p in file.parts if p.lower() in names.SPLITS), None
    )


def _training_first(split: str | None) -> tuple[bool, bool]:
    return split not in names.TRAIN, split in names.TEST


def _differences(files: list[Path]) -> list[str]:
    """Each name without its split and what all share: ``neg`` and ``pos`` for ``rt.neg`` and ``rt.pos``."""
    pieces = [re.findall(r"[^._ -]+|[._ -]", re.sub(r"-[0-9a-f]{16}\b", "", file.name)) for file in files]
    if all(map(_split, files)):
        pieces = [[piece for piece in name if not names.split_in(piece)] for name in pieces]
    start = shared_start(pieces)
    end = shared_start([name[start:][::-1] for name in pieces])
    return [
        re.sub(r"^[._ ]+|^-(?!\d)|[._ -]+$", "", "".join(name[start : len(name) - end])) for name in pieces
    ]
