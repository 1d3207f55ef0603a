"""Renaming and merging the classes of a corpus."""

from collections.abc import Mapping
from dataclasses import replace

from vectorduel.data.cells import plain_value
from vectorduel.data.corpus import Corpus, label_counts
from vectorduel.data.paths import nodes, renamed_path
from vectorduel.data.table import listed
from vectorduel.utils.errors import InputError


def renamed(corpus: Corpus, renames: Mapping[str, str]) -> Corpus:
    """Give each class in ``renames`` its new name. Names match in any case or spacing."""
    classes = list(label_counts(corpus.label_sets))
    if corpus.schema.labels.path_separator:
        renames = _for_each_path(classes, renames)
    new_names = {plain_value(old): new for old, new in renames.items()}
    staying = [name for name in classes if plain_value(name) not in new_names]
    spellings = {plain_value(name): name for name in (*renames.values(), *staying)}
    becomes = {name: name for name in staying}
    for name in set(classes) - set(staying):
        becomes[name] = spellings[plain_value(new_names[plain_value(name)])]
    if len(set(becomes.values())) < 2:
        raise InputError("--rename would leave a single class. A classifier needs two or more.")
    notices = list(corpus.notices)
    if unused := [repr(old) for old in renames if plain_value(old) not in map(plain_value, classes)]:
        notices.append(f"--rename names {listed(unused)}, which no row has as its label.")
    sets = [tuple(sorted({becomes[name] for name in own})) for own in corpus.label_sets]
    return replace(corpus, labels=sets if corpus.multi_label else [name for (name,) in sets], notices=notices)


def _for_each_path(classes: list[str], renames: Mapping[str, str]) -> dict[str, str]:
    """In a tree, a renamed node takes its children along. A name that is no node stays, to be reported."""
    spellings = {plain_value(node): node for path in classes for node in nodes(path)}
    new_names = {plain_value(old): renamed_path(new, spellings) for old, new in renames.items()}
    moved = {path: new for path in classes if (new := renamed_path(path, new_names)) != path}
    return moved | {old: new for old, new in renames.items() if plain_value(old) not in spellings}
