"""A column's meaning is decided at training. Later rows are only parsed, and a misfit is named."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from vectorduel import InputError, compare, evaluate, load_model, read_corpus
from vectorduel.api.predicting import predict_file
from vectorduel.cli.app import app
from vectorduel.model.stored import write_model

CLASSES = ["billing", "login", "delivery"]
WORDS = {"billing": "refund invoice", "login": "password locked", "delivery": "parcel courier"}
SETS = [("billing",), ("billing", "login"), ("delivery",), ("delivery", "login"), ("login",), ()] * 10
FAST = {"candidates": ["tfidf"], "classifiers": ["ridge"], "folds": 3}


def texts(sets=SETS, start=0):
    return [" ".join([*map(WORDS.get, own), f"about case c{start + n}"]) for n, own in enumerate(sets)]


def flags(start=0):
    columns = {name: [int(name in own) for own in SETS] for name in CLASSES}
    return pd.DataFrame({"text": texts(start=start), **columns}).astype(object)


def table(**columns):
    rows = len(next(iter(columns.values())))
    return pd.DataFrame({"text": [f"this is text {n}" for n in range(rows)], **columns})


def saved(frame, name="a.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    frame.to_csv(name, index=False)
    return name


def notices(corpus):
    return " ".join(corpus.notices)


def test_amounts_on_the_lines_of_one_text_are_no_rows():
    frame = table(label=[0, 1] * 20)
    frame.loc[5, "text"] = "I paid $1,200\nyou refunded $1,050\nplease fix this"
    corpus = read_corpus(saved(frame))
    assert (corpus.texts, set(corpus.labels), corpus.notices) == (list(frame.text), {"0", "1"}, [])


# Columns of flags.


@pytest.mark.parametrize("label", ["billing,login,delivery", CLASSES, None])
@pytest.mark.parametrize(
    ("stray", "columns"), [("?", "login"), (-1, "login"), ("NA", "billing"), (-1, CLASSES), ("", CLASSES)]
)
def test_a_row_with_an_unknown_flag_is_left_out_in_training_and_in_a_test_file(label, stray, columns):
    frame = flags()
    frame.loc[[3, 7], columns] = stray
    kept = [own for row, own in enumerate(SETS) if row not in (3, 7)]
    corpus = read_corpus(saved(frame), label=label)
    assert corpus.labels == kept and "row 5, 9" in notices(corpus)
    corpus = read_corpus(flags(100), label=label, test="a.csv")
    assert corpus.labels == SETS + kept and "Test data: Left out 2 rows" in notices(corpus)


@pytest.mark.parametrize("stray", [2, "maybe", 0.5])
def test_a_flag_that_is_neither_yes_nor_no_is_named(stray):
    frame = flags()
    frame.loc[3, "login"] = stray
    for source, test in ((saved(frame), None), (flags(), "a.csv")):
        with pytest.raises(InputError, match=f"Row 5 has '{stray}' in column 'login'"):
            read_corpus(source, label=CLASSES, test=test)


def test_minus_one_says_no_where_nothing_else_does_and_counts_are_no_classes():
    frame = flags()
    frame[CLASSES] = frame[CLASSES] * 2 - 1
    assert read_corpus(frame, label=CLASSES).labels == SETS
    frame[CLASSES] = np.random.default_rng(0).integers(0, 4, (len(frame), 3))
    with pytest.raises(InputError, match="takes 1 or 0"):
        read_corpus(frame, label=CLASSES)


@pytest.fixture(scope="module")
def of_flags():
    return compare(flags().assign(paid=[1, 1, 0] * 20), label=CLASSES, **FAST).model


def test_a_class_whose_column_is_gone_renamed_or_added_is_named(of_flags):
    later = flags(100).assign(paid=1)
    found = evaluate(of_flags, later)
    assert found.metrics["macro_f1"].score == 1 and "paid" not in " ".join(found.notices)
    with pytest.raises(InputError, match="no column 'login'"):
        evaluate(of_flags, later.drop(columns="login"))
    with pytest.raises(InputError, match=r"no column 'login'.*'sign in'"):
        evaluate(of_flags, later.rename(columns={"login": "sign in"}))
    assert "'returns'" in " ".join(evaluate(of_flags, later.assign(returns=[0, 1] * 30)).notices)


def test_a_model_of_flags_is_scored_on_joined_labels_too(of_flags):
    later = pd.DataFrame({"text": texts(start=100), "label": map("|".join, SETS)})
    assert evaluate(of_flags, later).metrics["macro_f1"].score == 1


VECTORS = [[int(name in own) for name in CLASSES] for own in SETS]
POSITIONS = [tuple(str(at) for at, bit in enumerate(vector) if bit) for vector in VECTORS]


@pytest.mark.parametrize(
    "write",
    [
        *(lambda bits, j=joiner: j.join(map(str, bits)) for joiner in (",", ";", "|", " ", ", ")),
        lambda bits: " ".join(str(float(bit)) for bit in bits),
        lambda bits: ",".join(str(bool(bit)) for bit in bits),
        lambda bits: f"[{', '.join(f'np.int64({bit})' for bit in bits)}]",
        lambda bits: f"[{', '.join(f'np.float32({bit}.0)' for bit in bits)}]",
        lambda bits: f"[{', '.join(f'np.{bool(bit)}_' for bit in bits)}]",
        lambda bits: f"array({bits}, dtype=int8)",
        lambda bits: f"tensor({bits})",
        lambda bits: str(list(map(str, bits))),
    ],
)
def test_flags_in_one_cell_are_a_vector(write):
    source = saved(table(label=list(map(write, VECTORS))))
    assert read_corpus(source, test=table(label=[write([1, 0, 1])])).labels == [*POSITIONS, ("0", "2")]
    with pytest.raises(InputError, match=r"Row 1 has .* not 3 flags"):
        read_corpus(source, test=table(label=[write([1, 0, 1, 1])]))


def test_what_only_looks_like_a_vector():
    assert read_corpus(table(label=["0,1", "0", "1", "1,2", "2"])).labels[:2] == [("0", "1"), ("0",)]
    assert read_corpus(table(label=["1,0", "0,0"])).labels == ["1,0", "0,0"]
    assert read_corpus(table(label=["[np.str_('a'), np.str_('b')]", "['a']"])).labels == [("a", "b"), ("a",)]


@pytest.mark.parametrize(
    "raters",
    [("rater_1", "rater_2", "rater_3"), ("Annotator A", "Annotator B", "Annotator C"), ("jo", "al", "bo")],
)
def test_raters_are_no_classes(raters):
    votes = [[1, 1, 1], [0, 0, 0]] * 8 + [[1, 1, 0], [0, 1, 0], [1, None, 0]]
    source = saved(table(**dict(zip(raters, zip(*votes, strict=True), strict=True))))
    named = ",".join(raters)
    with pytest.raises(InputError, match=f"--label {named}:majority"):
        read_corpus(source)
    corpus = read_corpus(source, label=f"{named}:majority", test=source)
    assert list(map(float, corpus.labels)) == [1, 0] * 18
    assert len(read_corpus(source, multi_label=True).labels[0]) == 3


def test_named_raters_give_their_majority():
    frame = table(rater1=list("aabc"), rater2=list("Abbb"), rater3=list("bcab"))
    assert read_corpus(frame, label=["rater1", "rater2", "rater3"]).labels == ["A", "b", "b"]


# The spelling of classes.


@pytest.mark.parametrize(
    ("trained", "later"),
    [
        (["1.0", "2.0"], ["1", "2"]),
        (["1", "2"], ["1.0", "2.00"]),
        (["01", "02"], [1, 2]),
        (["0.5", "-1"], ["0.50", "-1.0"]),
        (["True", "False"], ["1", "0"]),
        (["1", "0"], ["TRUE", "FALSE"]),
        (["=1+1", "@home"], ["'=1+1", "'@home"]),
    ],
)
def test_later_labels_take_the_spelling_of_training(trained, later):
    assert read_corpus(saved(table(label=trained)), test=table(label=later)).labels == trained * 2


def test_equal_numbers_and_defused_formulas_are_one_class_in_training():
    corpus = read_corpus(saved(table(label=["1", "1.0", "1", "'=1+1", "'=1+1", "=1+1"])))
    assert corpus.labels == ["1"] * 3 + ["=1+1"] * 3


def test_numbers_that_are_codes_may_be_kept_apart():
    source = saved(table(label=["1.1", "1.10"]))
    assert read_corpus(source, label="label:verbatim", test=source).labels == ["1.1", "1.10"] * 2


def test_a_test_file_may_call_its_columns_otherwise_but_not_its_classes():
    later = pd.DataFrame({"review": ["some more words", "and the rest"], "bereich": ["B", "a"]})
    assert read_corpus(table(team=["a", "b"]), test=later).labels == ["a", "b", "b", "a"]
    with pytest.raises(InputError, match="none is a class"):
        read_corpus(table(label=["a", "b"]), test=table(label=[0, 1]))


def test_evaluation_reads_labels_as_training_did():
    sets = [own for own in SETS if len(own) == 1]
    numbers = [CLASSES.index(label) + 1 for (label,) in sets]
    model = compare(saved(pd.DataFrame({"text": texts(sets), "label": map(float, numbers)})), **FAST).model
    assert model.classes_.tolist() == ["1.0", "2.0", "3.0"]
    later = saved(pd.DataFrame({"text": texts(sets, 100), "label": numbers}))
    assert evaluate(model, later).metrics["accuracy"].score == 1

    spaced = [" ".join(own[:: (-1) ** (n // 6)]) for n, own in enumerate(SETS)]
    model = compare(pd.DataFrame({"text": texts(), "label": spaced}), multi_label=True, **FAST).model
    later = pd.DataFrame({"text": texts(start=100), "label": spaced})
    assert evaluate(model, later).metrics["accuracy"].score == 1


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        ([1, 2], "int"),
        (np.array([1, 2], np.int8), "int"),
        ([True, False], "bool"),
        ([0.5, 2], "float"),
        ([[1, 2], [np.int64(2)]], "int"),
        (["1", "2"], "str"),
        ([1, "a"], "str"),
    ],
)
def test_the_schema_keeps_the_type_of_labels_that_were_given_in_python(labels, kind):
    assert read_corpus(["one", "two"], label=labels).schema.labels.type == kind
    assert read_corpus(saved(table(label=labels))).schema.labels.type == "str"


@pytest.mark.parametrize("mark", ["nan", "NaN", "-1", "-1.0", "<NA>", "NULL", "#N/A", "#DIV/0!", "?"])
def test_a_missing_label_is_no_class_beside_names(mark):
    source = saved(table(label=["a", "b", mark, "None"]))
    corpus = read_corpus(source, test=source)
    assert corpus.labels == ["a", "b", "None"] * 2 and "--label label:verbatim" in notices(corpus)
    assert read_corpus(source, label="label:verbatim", test=source).labels == ["a", "b", mark, "None"] * 2


@pytest.mark.parametrize("joiner", ["|", ";", ", ", "#"])
def test_labels_in_either_order_are_several_though_one_never_stands_alone(joiner):
    cells = [
        ("earn", "grain"),
        ("grain", "earn"),
        ("earn", "wheat"),
        ("earn", "corn"),
        ("acq", "oil"),
        ("earn",),
    ]
    corpus = read_corpus(table(label=list(map(joiner.join, cells))))
    assert corpus.labels == [tuple(sorted(own)) for own in cells]
    with pytest.raises(InputError, match="--multi-label or --no-multi-label"):
        read_corpus(table(label=list(map(joiner.join, cells[2:]))))


def test_unfilled_suggestions_are_not_texts_without_a_label():
    saved(pd.DataFrame({"text": texts(), "label": map("|".join, SETS)}), "all/old.csv")
    saved(
        table(label=["login|billing", "", "[]"], prediction=["login", "", ""], confidence=0.5), "all/up.csv"
    )
    saved(table(note=["", ""]), "all/waiting.csv")
    assert read_corpus("all").labels == [*SETS, ("billing", "login"), ()]


def test_repeated_label_flags_name_several_columns():
    shown = CliRunner().invoke(
        app, ["inspect", saved(flags()), "--label", "billing", "--label", "login", "--json"]
    )
    assert json.loads(shown.stdout)["schema"]["labels"]["classes"] == ["billing", "login"]


# Which column is the label, and which rows are held out.


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("split", ["trn", "tst"]),
        ("Split", ["Training set", "Test set"]),
        ("split", ["tr", "te"]),
        ("set", ["train", "test"]),
        ("data_split", ["train", "eval"]),
    ],
)
def test_test_rows_are_held_out_however_they_are_marked(column, values):
    corpus = read_corpus(table(team=list("abab"), **{column: np.repeat(values, 2)}))
    assert corpus.held_out == [False, False, True, True]


@pytest.mark.parametrize("values", [["treino", "teste"], [0, 1], [True, False]])
def test_a_split_that_is_not_understood_is_refused(values):
    with pytest.raises(InputError, match=r"which rows to hold out.*--test"):
        read_corpus(table(label=list("abab"), split=np.repeat(values, 2)))


@pytest.mark.parametrize("suffix", ["csv", "json"])
@pytest.mark.parametrize("other", ["label", "mood"])
def test_a_flat_label_studio_export_does_not_show_which_column_was_answered(suffix, other):
    choices = [{"choices": ["x", "y"]}, "x", "y", "x"] if other == "mood" else list("xyyx")
    queue = [json.dumps(own) if suffix == "csv" and isinstance(own, dict) else own for own in choices]
    frame = table(
        id=range(4), annotation_id=range(4), annotator=[1, 1, 2, 2], queue=queue, **{other: list("abab")}
    )
    saved(frame)
    frame.to_json("a.json", orient="records")
    with pytest.raises(InputError, match=f"questions .*'{other}'.*--label"):
        read_corpus(f"a.{suffix}")
    assert read_corpus(f"a.{suffix}", label="queue").label_sets[1:] == [(own,) for own in choices[1:]]
    assert read_corpus(f"a.{suffix}", label=other).labels == list("abab")


@pytest.mark.parametrize(
    "line", ["__label__{label}\t{text}", "__label__{label},{text}", "{text}\t__label__{label}"]
)
def test_a_quoted_text_of_several_lines_after_a_fasttext_label_is_whole(line):
    written = ['first line\n\nsaid "no"\nlast line', "one line", "two\nlines"]
    quoted = ['"' + text.replace('"', '""') + '"' if "\n" in text else text for text in written]
    Path("a.txt").write_text(
        "".join(line.format(label=n % 2, text=text) + "\n" for n, text in enumerate(quoted))
    )
    corpus = read_corpus("a.txt")
    assert (corpus.texts, corpus.labels) == (written, ["0", "1", "0"])


def test_options_that_a_corpus_was_not_read_with_are_refused():
    corpus = read_corpus(
        pd.DataFrame({"text": texts(), "a": list("xy") * 30, "b": list("pq") * 30}), label="a"
    )
    for options in ({"label": "b"}, {"text": "b"}, {"feature": "b"}, {"multi_label": True}, {"id": "b"}):
        with pytest.raises(InputError, match=f"Give {next(iter(options))}= to read_corpus"):
            compare(corpus, **options, **FAST)
    assert compare(corpus, label="A", text="text", **FAST).verdict


def test_a_files_name_is_its_class_only_beside_nothing_but_texts():
    for month in ("january", "february"):
        saved(table(bereich=list("abab")), f"labelled/{month}.csv")
        saved(table(number=[f"{month}{n}" for n in range(4)]), f"plain/{month}.csv")
    assert read_corpus("labelled").label_column == "bereich"
    with pytest.raises(InputError, match="If each file is a class"):
        read_corpus("plain")
    assert set(read_corpus("plain", label="file name").labels) == {"january", "february"}


def test_a_folders_own_results_are_no_class():
    for name in (
        "a/1.txt",
        "b/2.txt",
        "results/.vectorduel-results/checksums",
        "results/report.html",
        "mlruns/mlflow.db",
    ):
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_text("some words")
    assert read_corpus(".").labels == ["a", "b"]


def test_the_notice_of_windows_1252_shows_words_as_they_were_read():
    Path("a.csv").write_bytes(
        "text,label\nle café est arrivé froid,a\nla boîte est ouverte,b\n".encode("cp1252")
    )
    assert "'café', 'arrivé', 'boîte'" in notices(read_corpus("a.csv"))


# Dates.

DAYS = [datetime(2024, 1, 1, 9, tzinfo=UTC) + timedelta(days=4 * n) for n in range(30)]


def times(dates, **options):
    return read_corpus(table(label=["a", "b"] * 15, when=dates), time="when", **options)


@pytest.mark.parametrize("order", ["%d/%m/%Y", "%m/%d/%Y"])
def test_dates_that_a_spreadsheet_half_swapped_are_refused(order):
    dates = [datetime(2024, day.day, day.month) if day.day <= 12 else day.strftime(order) for day in DAYS]
    table(label=["a", "b"] * 15, when=dates).to_excel("a.xlsx", index=False)
    for source in ("a.xlsx", saved(table(label=["a", "b"] * 15, when=dates))):
        with pytest.raises(InputError, match="swapped day and month"):
            read_corpus(source, time="when")


@pytest.mark.parametrize("mark", ["NA", "NULL", "nan", "NaT", "-", "n/a"])
def test_a_missing_date_leaves_its_row_out(mark):
    corpus = times([mark, *DAYS[1:]])
    assert corpus.times == [day.timestamp() for day in DAYS[1:]] and "no time: row 1" in notices(corpus)


@pytest.mark.parametrize(
    ("pattern", "hours", "given"),
    [
        ("%Y%m%d%H", 0, None),
        ("%Y%m%d%H.0", 0, None),
        ("%Y%m%d.0", -9, None),
        ("%Y-%m-%d %H:%M Asia/Tokyo", -9, None),
        ("%Y-%m-%dT%H:%M+09:00[Asia/Tokyo]", -9, None),
        ("%d%m%Y", -9, "%d%m%Y"),
        ("%y/%m/%d %Hh", 0, "%y/%m/%d %Hh"),
    ],
)
def test_dates_are_read_or_the_flag_is_named(pattern, hours, given):
    dates = [day.strftime(pattern) for day in DAYS]
    assert times(dates, time_format=given).times == [day.timestamp() + hours * 3600 for day in DAYS]
    if given:
        with pytest.raises(InputError, match="--time-format"):
            times(dates)


def test_the_flag_says_which_is_the_day():
    dates = ["01/02/1970", "02/01/1970"] * 15
    assert times(dates, time_format="day-first").times[:2] == [31 * 86_400, 86_400]
    assert times(dates, time_format="month-first").times[:2] == [86_400, 31 * 86_400]
    with pytest.raises(InputError, match=r"Row 1 has '2024013209'.*--time-format"):
        times(["2024013209", *(day.strftime("%Y%m%d%H") for day in DAYS[1:])])


# Features. The texts say nothing, so only the feature can give the label.


def by_feature(values, labels, feature="f"):
    frame = table(f=values, label=labels).assign(text=[f"note n{n}" for n in range(len(values))])
    result = compare(saved(frame), feature=feature, **FAST)
    return result.model, result.leaderboard["macro_f1"].iloc[0], " ".join(result.notices)


def answers(model, values):
    return model.predict({"text": ["note"] * len(values), "f": values}).tolist()


@pytest.mark.parametrize("share", [0.04, 0.06, 0.4])
def test_words_among_numbers_are_missing_numbers(share):
    draw = random.Random(0)
    numbers = [None if n < 300 * share else round(draw.uniform(0, 100), 2) for n in range(300)]
    labels = ["high" if number and number > 50 else "low" for number in numbers]
    model, score, said = by_feature([number or "unknown" for number in numbers], labels)
    assert score > 0.93 and "'unknown' as missing" in said
    assert answers(model, [90, "Unknown", "$9.50", None]) == ["high", "low", "low", "low"]
    with pytest.raises(InputError, match="Row 2 has 'lots' in column 'f', which is not a number"):
        answers(model, [90, "lots"])


def test_integer_codes_are_used_and_the_user_may_say_that_they_are_codes():
    codes = [10_000 + 37 * (n % 60) for n in range(720)]
    labels = ["odd" if code % 2 else "even" for code in codes]
    assert by_feature(codes, labels, "f:category")[1] > 0.95
    _, score, said = by_feature(codes, labels)
    assert score > 0.95 and "f:number or f:category" in said
    assert by_feature(codes, labels, "f:number")[1] < 0.7


def test_whole_numbers_along_which_the_labels_glide_are_no_codes():
    draw = np.random.default_rng(0)
    ages = draw.integers(18, 80, 600)
    model, _, _ = by_feature(ages, np.where(ages + draw.normal(0, 15, 600) > 50, "old", "young"))
    assert model.schema.features[0].role == "code" and model.scorer.columns[0].codes is None


def test_a_float_has_a_decimal_point_for_a_model_of_decimal_commas():
    numbers = np.geomspace(1, 100_000, 120)
    written = [f"{number:,.1f}".translate(str.maketrans(",.", ".,")) for number in numbers]
    model, _, _ = by_feature(written, np.where(numbers > 300, "high", "low"))
    write_model(model, Path("model"))
    for own in (model, load_model("model")):
        assert answers(own, [12.345, "12,345", "12.345", "12.5", 12345]) == [
            "low",
            "low",
            "high",
            "low",
            "high",
        ]
    Path("new.jsonl").write_text('{"text": "note", "f": 12.345}\n{"text": "note", "f": "12.345"}\n')
    predict_file("model", "new.jsonl", "out.csv")
    assert pd.read_csv("out.csv")["prediction"].tolist() == ["low", "high"]


@pytest.mark.parametrize("trained", [[True, False], [1, 0], ["yes", "no"]])
def test_a_yes_or_no_may_be_written_in_any_way(trained):
    model, _, _ = by_feature(trained * 20, ["a", "b"] * 20)
    assert answers(model, [True, False, 1, 0, "TRUE", "false", 1.0, "0.0", "Y", "n"]) == ["a", "b"] * 5


def test_a_code_is_known_whatever_type_a_table_gave_it():
    model, _, _ = by_feature(["01", "02", "A3"] * 15, ["a", "b", "c"] * 15)
    assert answers(model, ["01", 2, "a3", 1.0]) == ["a", "b", "c", "a"]


def test_a_feature_of_dates_is_a_quantity():
    days = [datetime(2023, 1, 1) + timedelta(days=3 * n) for n in range(120)]
    model, score, _ = by_feature([f"{day:%d/%m/%Y}" for day in days], ["early"] * 60 + ["late"] * 60)
    assert score > 0.93 and answers(model, ["02/11/2023", datetime(2023, 2, 11)]) == ["late", "early"]


@pytest.mark.parametrize(
    ("values", "role"),
    [
        ([1, 2, 3, "unknown"], "number"),
        ([0.5, 1.25, 7, "unknown", "pending"], "number"),
        ([*np.arange(60) / 7, *(f"ask {name}" for name in "abcdefghij")], "number"),
        ([1, 2, "3+"], "category"),
        ([1, 2, "studio", "loft"], "category"),
        ([*range(60), *(f"A{n}" for n in range(10))], "category"),
        (["1.2.10", "1.3.11"], "category"),
        (["m", "f"], "category"),
    ],
)
def test_the_kind_of_a_feature(values, role):
    corpus = read_corpus(saved(table(label=["a", "b"] * len(values), f=values * 2)), feature="f")
    assert corpus.schema.features[0].role == role


def test_a_feature_that_can_teach_nothing_is_named():
    corpus = read_corpus(table(label=["a", "b"] * 20, f=[f"K{n}x" for n in range(40)]), feature="f")
    assert "Few values of the feature 'f' occur twice" in notices(corpus)


# Ids, and numbers as texts.

IDS = [1234567890123456789 + n for n in range(60)]


@pytest.fixture(scope="module")
def with_ids(tmp_path_factory):
    labels = [own[0] if own else "other" for own in SETS]
    frame = pd.DataFrame(
        {"Ticket ID": IDS, "user_id": [1, 2] * 30, "text": [404, *texts()[1:]], "label": labels}
    )
    folder = tmp_path_factory.mktemp("ids")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return compare(frame, test=frame[:6].assign(text=texts(SETS[:6], 100)), **FAST).save(
            folder / "results"
        )


def test_ids_keep_every_digit_in_each_file_that_lists_rows(with_ids):
    for name, count in (("predictions.csv", 60), ("held_out_predictions.csv", 6)):
        assert sorted(pd.read_csv(with_ids / name, dtype=str)["id"]) == list(map(str, IDS[:count]))
    records = [
        {"ticket id": IDS[0], "text": "parcel courier", "label": "login"},
        {"ticket id": None, "text": 404},
    ]
    Path("new.json").write_text(json.dumps(records))
    predict_file(with_ids, "new.json", "out.csv")
    assert pd.read_csv("out.csv", dtype=str, keep_default_na=False)["ticket id"].tolist() == [str(IDS[0]), ""]
    assert evaluate(with_ids, "new.json").mistakes[0]["id"] == str(IDS[0])
    for rows in (records, pd.DataFrame(records, dtype=object).astype({"ticket id": "Int64"})):
        assert load_model(with_ids).predict_table(rows, keep="ticket id")["ticket id"].tolist() == [
            IDS[0],
            None,
        ]


def test_a_group_is_the_same_after_pandas_has_made_a_float_of_it():
    frame = pd.DataFrame({"text": texts(), "label": list("ab") * 30, "customer": np.arange(60) // 2})
    model = compare(frame, group="customer", **FAST).model
    later = frame[:4].assign(text=texts(SETS[:4], 100), customer=[7, 8, None, 99])
    assert evaluate(model, saved(later)).left_out["seen_group"] == 2


def test_an_id_is_found_only_where_it_is_plain():
    labels = list("abab")
    assert read_corpus(table(label=labels, id=["007", "8", "9", ""])).ids == ["007", "8", "9", ""]
    assert read_corpus(table(label=labels, customer_id=[1, 1, 2, 3])).ids is None
    assert read_corpus(table(label=labels, a_id=range(4), b_id=range(4))).ids is None
    assert read_corpus(table(label=labels, ref=list("wxyz")), id="ref").ids == list("wxyz")


def test_a_number_in_a_text_column_is_a_text(with_ids):
    model = load_model(with_ids)
    for given in ([404], np.array([404]), [404.0], pd.DataFrame({"text": [404]})):
        np.testing.assert_array_equal(model.scores(given), model.scores(["404"]))
