"""Made-up rows to check an export with. They are random strings of the model's words, and awkward texts."""

import random
import unicodedata
from datetime import UTC, datetime

from vectorduel.data.cells import Number
from vectorduel.data.schema import Field
from vectorduel.features.columns import Categories, Column
from vectorduel.model.model import Model

_COMMON_WORDS = 2000
_PLAIN = (
    "the a of and to in is not it for you we my was very good bad new old price order late thanks please "
    "money people time work game food love hate problem question account report week today never"
)
_AWKWARD = (
    *("", " \t\n", "?!", "zzqx", "It's 3.5% of $1,200 - e-mail_me@example.org", "tab\tand\r\nline\u00a0ends"),
    *(
        "Größe, CAFÉ, cafe\u0301 and Việt",
        "ΟΔΟΣ Σ İstanbul",
        "Привет, мир",
        "订单还没到 ありがとう カード 주문",
    ),
    *("می\u200cخواهم مَرْحَبًا", "हिन्दी क़लम ภาษาไทย", "so good 😀👍🏽 👨\u200d👩\u200d👧 ❤\ufe0f 1\ufe0f\u20e3"),
)
_SPELLINGS = (str, str, str, str.upper, str.title, lambda text: unicodedata.normalize("NFD", text))


def made_up_rows(model: Model, count: int) -> list[list[str]]:
    """``count`` cells for each of the model's columns. The last text is long enough to be cut."""
    draw = random.Random(0)
    known = [
        word for method in model.scorer.methods() for word in method.words(_COMMON_WORDS)[:_COMMON_WORDS]
    ]
    words = [*known, *_PLAIN.split()]

    def text(length: int) -> str:
        parts = (word + draw.choice([" ", " ", " ", ", ", "! "]) for word in draw.choices(words, k=length))
        return draw.choice(_SPELLINGS)("".join(parts).strip())

    columns = []
    for number in range(model.inputs.n_texts):
        awkward = [*_AWKWARD, *(f"{text(3)} {odd} {text(2)}" for odd in _AWKWARD)]
        plain = [text(draw.randint(1, 20)) for _ in range(count - len(awkward) - 2)]
        texts = awkward + plain
        columns.append(["", *(draw.sample(texts, len(texts)) if number else texts), text(1100)])
    for field, column in zip(model.schema.features, getattr(model.scorer, "columns", ()), strict=True):
        values = _values(field, column, draw)
        columns.append(["", *draw.choices(values, k=count - 1)])
    return columns


def _values(field: Field, column: Column, draw: random.Random) -> list[str]:
    if isinstance(column, Categories):
        known = column.values.words.tolist()
        return ["", "N/A", "something new", *known, *(f" {value.upper()} " for value in known)]
    low, high = float(column.knots[0]), float(column.knots[-1])
    numbers = [low - 1, high + 1, *column.knots.tolist(), *(draw.uniform(low, high) for _ in range(10))]
    if field.role == "date":
        return ["", *(datetime.fromtimestamp(round(number), UTC).isoformat() for number in numbers)]
    codes = column.codes.values.words.tolist() if column.codes else []
    return ["", *(Number(number) for number in [*numbers, *codes])]
