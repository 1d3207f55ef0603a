"""The README and the tutorial, run as they are written, on made-up tickets."""

import json
import random
import re
import runpy
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

import vectorduel
from vectorduel.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def export(tickets, count, first):
    """Tickets with a subject, a body, a channel and a date. Some have a second topic in their body."""
    draw, rows = random.Random(first), []
    for number in range(first, first + count):
        text, label = draw.choice(list(zip(tickets.texts, tickets.labels, strict=True)))
        body, tags = draw.choice(
            [("", {label}), ("thanks", {label}), ("my courier is late", {label, "delivery"})]
        )
        if draw.random() < 0.2:  # It gives no clue, so a person must tag it.
            text, body = "hello", ""
        created, channel = (
            pd.Timestamp("2026-01-01") + pd.Timedelta(hours=number),
            draw.choice(["email", "chat", ""]),
        )
        rows.append((f"T-{number}", created, f"{text} {number}", body, channel, "|".join(sorted(tags))))
    return pd.DataFrame(rows, columns=["id", "created", "subject", "body", "channel", "tags"])


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_readme_and_the_tutorial_run(reader, tickets, capsys):
    old, april, may = export(tickets, 400, 0), export(tickets, 600, 1000), export(tickets, 200, 2000)
    old.to_csv("export.csv", index=False)
    april.drop(columns="tags").to_csv("april.csv", index=False)
    may.to_csv("may.csv", index=False)
    run = reader.run

    def with_people(line):
        """They tag the declined and the audited tickets, before the month is evaluated."""
        if line.startswith("vectorduel evaluate models:/router"):
            routed = pd.read_csv("routed.csv")
            tagged = routed["declined"] | routed["audit"]
            april.assign(tags=april["tags"].where(tagged)).to_csv("april-tagged.csv", index=False)
            pd.concat([old, april[tagged]]).to_csv("all.csv", index=False)
        return run(line)

    reader.run = with_people
    reader.follow("README.md")
    assert "tfidf+vlac:word2vec" in capsys.readouterr().out
    assert Path("results/report.html").is_file()
    reader.follow("docs/tutorial.md")
    routed = pd.read_csv("routed.csv")
    assert 0.5 < 1 - routed["declined"].mean() < 0.95
    assert (routed["prediction"] == april["tags"])[~routed["declined"]].mean() > 0.89
    (answer,) = json.loads(reader.output_of("curl"))["predictions"]
    assert (answer["id"], answer["prediction"], answer["declined"]) == ("T-900", "billing", False)
    found = json.loads(Path("evaluation/evaluation.json").read_text())
    assert found["picked"] == "labels" and found["routing"]["holds"] and not found["promise"]["dropped"]
    assert json.loads(Path("results/verdict.json").read_text())["promotion"]["version"] == 2
    assert "has that version" in reader.output_of("vectorduel promote")


@pytest.mark.slow
def test_the_python_page_runs_and_has_every_name(reader, capsys):
    reader.follow(page := ROOT / "docs" / "python.md")
    assert "['delivery']" in capsys.readouterr().out
    assert [name for name in vectorduel.__all__ if name not in page.read_text()] == []


def test_the_options_page_and_the_editors_hints_are_current():
    for path, content in runpy.run_path(str(ROOT / "docs" / "write_options.py"))["FILES"].items():
        assert path.read_text(encoding="utf-8") == content(), "Run: make options"


def test_the_reference_has_every_command():
    page = (ROOT / "docs" / "reference.md").read_text()
    assert all(f"| `{command}" in page for command in get_command(app).commands)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]


def test_the_benchmarks_and_extras_that_are_named_exist():
    text = "".join(page.read_text() for page in PAGES)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {"".join(found) for found in re.findall(r'extra `(\w+)`|`(\w+)` extra|"\.\[(\w+)', text)} <= set(
        extras
    )
    assert [name for name in re.findall(r"benchmarks/\w+\.py", text) if not (ROOT / name).is_file()] == []
