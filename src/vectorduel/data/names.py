"""The names of columns and files that say what they hold."""

import re


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


TEXT = vocabulary(
    """text texts body content review comment message tweet sentence document response description question
    abstract utterance query post article texto texte tekst"""
)
TITLE = vocabulary("title subject headline heading summary")
LABEL = vocabulary(
    """label labels class category target sentiment polarity intent topic emotion tag rating stars y
    classe categoria etiqueta kategorie"""
)
LABEL_LIST = vocabulary(
    """tags classes categories targets intents topics emotions genres themes cats choices annotation
    annotations"""
)
ANY_LABEL = LABEL | LABEL_LIST
PAIRS = {"sentence1": "sentence2", "question1": "question2", "premise": "hypothesis", "text_a": "text_b"}

FILE_NAME = "file name"
"""The column that a folder of tables adds, with what tells their names apart."""

ANNOTATOR = vocabulary("annotator annotators labeler labeller rater reviewer worker user username by")
_BOOKKEEPING = ANNOTATOR | vocabulary(
    "assignee agent session status state version hash at confidence familiarity"
)
_MODEL_OUTPUT = vocabulary("prediction predictions predicted pred suggestion suggestions suggested")

TRAIN = vocabulary("train training")
VALIDATION = vocabulary("validation valid val dev development")
TEST = vocabulary("test testing holdout")
SPLITS = TRAIN | VALIDATION | TEST


def plain(name: str) -> str:
    """``Text Pair``, ``text-pair`` and ``TEXT_PAIR`` are one name."""
    return re.sub(r"[\s_.\-\ufeff]+", "_", name.casefold()).strip("_")


def is_one_of(name: str, known: frozenset[str]) -> bool:
    """``ticket_text`` and ``Ticket Text`` are texts, and ``text_id`` is not."""
    words = plain(name).split("_")
    return len(words) <= 3 and words[-1] in known


def is_id(name: str) -> bool:
    """``id``, ``uuid``, ``Ticket ID`` and ``ticketId``, but not the id of an object inside a record."""
    words = plain(re.sub(r"(?<=[a-z])(?=I[dD]$)", "_", name)).split("_")
    return "." not in name and words[-1] in ("id", "uuid", "guid")


def is_bookkeeping(name: str) -> bool:
    """Whether a column says who labelled a text, when or how, or holds a model's guess."""
    ends = {plain(part).removesuffix("_id").split("_")[-1] for part in name.split(".")}
    return (
        name.startswith("_")
        or name == "multi_label"
        or bool(ends & _BOOKKEEPING or set(plain(name).split("_")) & _MODEL_OUTPUT)
    )


def split_in(name: str) -> str | None:
    """The split in a name such as ``oos_val``, ``trainSet`` or ``test-00000-of-00002``."""
    words = [re.sub("(set|data)$", "", word.lower()) for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)]
    found = next((word for word in reversed(words) if word in SPLITS or word == "eval"), None)
    return "validation" if found == "eval" else found
