"""The verdict in a few lines: what to use, what to expect, how sure that is, what it costs, and what next.

Each gap is the difference of the rounded scores beside it, so that the figures add up as they are written.
"""

from dataclasses import astuple

import numpy as np

from vectorduel.data.table import counted
from vectorduel.selection.statistics.evidence import Estimate
from vectorduel.selection.verdict.answers import ConfidenceLevel
from vectorduel.selection.verdict.choice import Choice, Shortage, small_classes
from vectorduel.selection.verdict.comparison import Pairing
from vectorduel.selection.verdict.formatting import amount, percent, shown_lead, some
from vectorduel.selection.verdict.thorough import what_thorough_adds

_SLOW_MS, _FAR_FASTER = 1.0, 10
_FEW_ROWS = 0.6
"""With the defaults, the folds' models learn from 0.8 of the rows, and the periods' from 0.7."""
_WORTHWHILE = 0.01
"""The gain, as a share of the metric's range, for which twice the labels are worth having."""


def explain(verdict: Choice) -> list[str]:
    """The verdict's sentences, to be read without headings."""
    topics = by_topic(verdict)
    if "Next" in topics:
        topics["Next"] = [f"Next: {step[0].lower()}{step[1:]}" for step in topics["Next"]]
    return [sentence for sentences in topics.values() for sentence in sentences]


def by_topic(verdict: Choice) -> dict[str, list[str]]:
    """The verdict's sentences under their headings. Doubts about the whole comparison stand first."""
    best, chosen = verdict.best, verdict.recommended
    if best is None:
        return {
            "Verdict": [
                "Nothing could be scored, so there is no model to recommend. See each pairing's cause."
            ]
        }
    topics = {
        "Warning": [_doubt(verdict, best)],
        "Verdict": [
            _recommendation(verdict, chosen) if chosen else _nothing_allowed(verdict),
            _why_not_the_top(verdict, best),
        ],
        "Score": [
            _expectation(verdict),
            _unscored_classes(verdict),
            _small_training_sets(verdict),
            _held_out(verdict),
            _held_out_differences(verdict),
            _nearness(verdict),
            *verdict.comparison.audit.caveats,
            _without_leaks(verdict),
            _corrections(verdict),
            _against_shuffled_folds(verdict),
        ],
        "Routing": [_routing(verdict)],
        "How sure": [_standing(verdict, best), _stopped(verdict, best)],
        "Cost": [_costs(chosen), _faster_alternative(verdict, chosen), what_thorough_adds(verdict)]
        if chosen
        else [],
        "Hosted": [_hosted(verdict)],
        "Labels": [_forecast(verdict)],
        "Next": [_next_step(verdict)],
        "Registry": [verdict.promotion.sentence] if verdict.promotion else [],
    }
    return {topic: said for topic, sentences in topics.items() if (said := list(filter(None, sentences)))}


def is_doubtful(verdict: Choice) -> bool:
    """Whether the verdict holds a warning."""
    if verdict.routing and verdict.routing.min_confidence is None:
        return True
    if verdict.promotion and not verdict.promotion.is_champion:
        return True
    is_sound = verdict.recommended and verdict.beats_guessing and not verdict.too_little_data
    return not is_sound or _fell(verdict) or bool(verdict.comparison.audit.leaking_features)


def _doubt(verdict: Choice, best: Pairing) -> str:
    top, show, said = verdict.estimate(best), verdict.scale.show, []
    if not verdict.beats_guessing and verdict.guessing is not None:
        said.append(
            f"Nothing clearly beats guessing: the top score is {show(top.score)}, and guessing gets about "
            f"{show(verdict.guessing)}."
        )
    if verdict.shortage:
        said.append(
            f"There is too little data to tell much: {_cause(verdict.shortage)}, so the top score could be "
            f"anywhere from {show(top.ci_low)} to {show(top.ci_high)}."
        )
    return " ".join(said)


def _cause(shortage: Shortage) -> str:
    if len(small := shortage.small_classes) == 1:
        ((name, texts),) = small.items()
        return f"the class {name!r} has only {counted(texts, 'text')}"
    if small:
        return f"{len(small)} classes have {counted(max(small.values()), 'text')} or fewer"
    if 2 * shortage.units <= shortage.texts:
        return f"the {shortage.texts:,} texts come from only {shortage.units:,} groups or different texts"
    return f"only {counted(shortage.texts, 'text')} could be scored"


def _recommendation(verdict: Choice, chosen: Pairing) -> str:
    use = f"{'Use' if verdict.beats_guessing else 'If you must pick one, take'} {chosen.name}."
    if (folds := len(chosen.fit_seconds)) < verdict.comparison.n_folds:
        use += f" The run ended when it had scored {folds} of the {verdict.comparison.n_folds} folds."
    if len(verdict.comparison.entries) == 1:
        return f"{use} It is the only one that was scored."
    if chosen is verdict.best:
        among = " of those that were not stopped" if _leading_when_stopped(verdict, chosen) else ""
        return f"{use} It has the top score{among}."
    return use


def _nothing_allowed(verdict: Choice) -> str:
    entries = verdict.comparison.entries
    return (
        f"No model is within your {_limits(verdict)}, so none is recommended. "
        f"The fastest takes {amount(min(entry.latency_ms for entry in entries))} ms a text, "
        f"and the smallest {amount(min(entry.size_mb for entry in entries))} MB."
    )


def _expectation(verdict: Choice) -> str:
    """The expected score, and the way to it from the leaderboard's."""
    if verdict.expected is None or verdict.recommended is None:
        return ""
    comparison, scale, score = verdict.comparison, verdict.scale, verdict.score(verdict.recommended)
    said = f"Expected {comparison.scoring.words} on new texts like these: {_span(verdict, verdict.expected)}."
    if verdict.refitted_rows:
        return (
            f"{said} That was cross-validated on the saved model's {verdict.refitted_rows:,} rows, and the "
            f"leaderboard's {scale.show(score)} on {len(comparison.problem.final.train):,}."
        )
    worse, better = ("less", "plus") if scale.sign > 0 else ("plus", "less")
    steps = []
    if bias := verdict.selection_bias:
        pairings = counted(len(comparison.entries), "pairing")
        steps.append(f"{worse} {scale.show_gap(bias)} for the selection bias of picking among {pairings}")
    if verdict.size_gain:
        gain = shown_lead(verdict.expected.score, score, scale) + bias
        steps.append(
            f"{better} {scale.show_gap(gain)} for the saved model's {len(comparison.problem.final.train):,} "
            f"rows, as the periods' models had about {_rows_in_the_folds(verdict):,.0f}"
        )
    return f"{said} That is its cross-validated {scale.show(score)}, {', '.join(steps)}." if steps else said


def _held_out(verdict: Choice) -> str:
    metric = verdict.comparison.scoring.words
    if verdict.expected is None:
        return ""
    if verdict.held_out:
        texts = counted(verdict.held_out_rows, "held-out text")
        model = "a model that had not seen them" if verdict.refitted_rows else "it"
        return f"On {texts} {model} scored {_span(verdict, verdict.held_out)}."
    if verdict.held_out_rows:
        return f"The held-out texts are all of one class, so they give no {metric}."
    if verdict.comparison.audit.held_out and not len(verdict.comparison.problem.final.test):
        return "None of the held-out texts can score it."
    return ""


def _nearness(verdict: Choice) -> str:
    """How near the answers come: in steps of a scale, or in levels of a tree."""
    comparison, answers = verdict.comparison, verdict.answers
    if answers is None or verdict.recommended is None:
        return ""
    if answers.levels:
        *upper, whole = map(percent, answers.levels[0].mean(axis=0))
        levels = ", ".join(f"{share} down to level {level}" for level, share in enumerate(upper, start=1))
        return f"In the folds, {whole} of its paths are wholly right, and {levels}."
    shares = comparison.target.distances(comparison.y[answers.rows], answers.decided)
    if len(shares) < 2:
        return ""
    further = f", and {percent(shares[2:].sum())} further" if len(shares) > 2 else ""
    exact, near = map(percent, shares[:2])
    return f"In the folds, {exact} of its answers are exactly right, {near} one step off{further}."


def _corrections(verdict: Choice) -> str:
    if verdict.correction is None:
        return ""
    before, relabelled, after = map(verdict.scale.show, astuple(verdict.correction))
    return (
        f"Without the corrections it scores {before}. Relabelling the scored rows alone makes that "
        f"{relabelled}, with no better model, and learning from the corrections {after}."
    )


def _without_leaks(verdict: Choice) -> str:
    if verdict.without_leaks is None:
        return ""
    features = " and ".join(map(repr, verdict.comparison.audit.leaking_features))
    return f"Trained without {features}, the same pairing scores {_span(verdict, verdict.without_leaks)}."


def _unscored_classes(verdict: Choice) -> str:
    if verdict.comparison.corpus.times is None or not verdict.unscored_classes:
        return ""
    names = some(list(map(repr, verdict.unscored_classes)))
    return f"The score leaves out {names}, of which no period scored a text."


def _small_training_sets(verdict: Choice) -> str:
    """Periods, large groups and coarse dates can leave the folds' models with few of the rows."""
    problem = verdict.comparison.problem
    if verdict.expected is None or verdict.refitted_rows or verdict.size_gain:
        return ""
    sizes = _rows_in_the_folds(verdict)
    if sizes >= _FEW_ROWS * len(problem.final.train):
        return ""
    return (
        f"The folds' models could learn from only about {sizes:,.0f} of the {len(problem.final.train):,} "
        "rows, so the saved model, which has them all, is likely to do better."
    )


def _rows_in_the_folds(verdict: Choice) -> float:
    problem = verdict.comparison.problem
    weights = [len(split.test) for split in problem.splits]
    return float(np.average(problem.training_sets.sizes, weights=weights))


def _routing(verdict: Choice) -> str:
    if not (routing := verdict.routing):
        return ""
    target = f"a precision of {100 * routing.target_precision:g}%"
    if routing.min_confidence is None:
        return (
            f"No threshold can promise {target} on this data, so the model declines every text. "
            "Label more texts, or lower --target-precision."
        )
    said = (
        f"For {target}, it decides from a confidence of {routing.min_confidence:g} up: that is "
        f"{percent(routing.coverage)} of the texts, of which {percent(routing.precision or 0)} are right."
    )
    if verdict.answers and verdict.answers.levels:
        whole = routing.decides(verdict.answers.confidence).mean()
        said += f" A whole path is given for {percent(whole)} of all texts, and upper levels for the rest."
    held_out = verdict.thresholds[routing.target_precision].held_out
    if held_out and held_out.precision is not None:
        said += (
            f" Held out, it decided {percent(held_out.coverage)}, with {percent(held_out.precision)} right."
        )
    return said


def _held_out_differences(verdict: Choice) -> str:
    """How the held-out rows differ from what the folds promised, if by more than chance."""
    said, same, (better, worse) = [], verdict.like_for_like, verdict.scale.directions
    if same and same.classes:
        scores = (
            f"{verdict.scale.show(same.held_out.score)}, against {verdict.scale.show(same.expected.score)}"
        )
        said.append(f"Over the classes that both sides have ({same.classes}), it is {scores} in the folds.")
    if _held_out_shift(verdict) < 0:
        said.append(f"That is clearly {worse}, so the held-out texts seem to differ from the others.")
    elif _held_out_shift(verdict) > 0:
        said.append(f"That is clearly {better}: the saved model learnt from more texts, or these are easier.")
    if broken := _broken_promise(verdict):
        assert broken.held_out is not None
        if broken.precision_shift < 0:
            got, promised = broken.held_out.precision or 0, broken.folds.precision or 0
            what = f"{percent(got)} of their predictions are right"
        else:
            got, promised = broken.held_out.coverage, broken.folds.coverage
            what = f"the model decides {percent(got)} of them"
        level = f"from {broken.min_confidence:g} up" if broken.min_confidence else "with no threshold"
        said.append(
            f"The confidence does not hold on the held-out texts: {level}, {what}, where the folds promised "
            f"{percent(promised)}."
        )
    return " ".join(said)


def _held_out_shift(verdict: Choice) -> int:
    """1 if the held-out score is better than expected, -1 if worse, or 0 by Newcombe's interval."""
    if verdict.like_for_like is None:
        return 0
    new, old = verdict.like_for_like.held_out, verdict.like_for_like.expected
    low, high = sorted((new, old), key=lambda estimate: estimate.score)
    reach = ((low.ci_high - low.score) ** 2 + (high.score - high.ci_low) ** 2) ** 0.5
    return 0 if high.score - low.score <= reach else verdict.scale.sign * (1 if high is new else -1)


def _broken_promise(verdict: Choice) -> ConfidenceLevel | None:
    """The highest level whose precision fell by more than chance, or else the lowest whose coverage did."""
    if verdict.held_out_answers is None:
        return None
    less_precise = [promise for promise in verdict.confidence_levels if promise.precision_shift < 0]
    fewer = [promise for promise in verdict.confidence_levels if promise.coverage_shift < 0]
    return less_precise[-1] if less_precise else fewer[0] if fewer else None


def _fell(verdict: Choice) -> bool:
    return _held_out_shift(verdict) < 0 or _broken_promise(verdict) is not None


def _against_shuffled_folds(verdict: Choice) -> str:
    """With times: what folds that mix past and future would have claimed."""
    if verdict.shuffled is None or verdict.recommended is None:
        return ""
    forward, scale = verdict.score(verdict.recommended), verdict.scale
    scores = f"{scale.show(verdict.shuffled)}, against {scale.show(forward)} when trained on the past only."
    if not verdict.shuffled_flatters:
        return f"No drift over time is shown: shuffled folds of the same size give {scores}"
    gain = scale.show_gap(abs(shown_lead(verdict.shuffled, forward, scale)))
    return f"The data drifts over time. Shuffled folds would have flattered it by {gain}: {scores}"


def _why_not_the_top(verdict: Choice, best: Pairing) -> str:
    chosen, rival = verdict.recommended, verdict.best_allowed
    if chosen is best:
        return ""
    scale = verdict.scale
    top = f"The top score is {scale.show(verdict.score(best))}, by {best.name}"
    if chosen is None or rival is None:
        return f"{top}."
    gap = shown_lead(verdict.score(best), verdict.score(chosen), scale)
    ahead = f"{scale.show_gap(gap) if gap > 0 else 'no'} {scale.directions[0]}"
    ahead += f" than this one's {scale.show(verdict.score(chosen))}"
    if rival is best and verdict.by_coverage:
        return f"{top}: {ahead}, but at your precision it decides fewer texts, or costs more."
    if rival is best:
        margin = verdict.scale.show_gap(verdict.margin)
        return f"{top}: {ahead}, within your margin of {margin}, and it takes {_cost(best)}."
    said = f"{top}: {ahead}, but its {_cost(best)} are over your {_limits(verdict)}."
    if rival is not chosen and not verdict.by_coverage:
        said += f" The best within that, {rival.name}, costs more and leads by no more than your margin."
    return said


def _standing(verdict: Choice, best: Pairing) -> str:
    """Whether the top pairing is surely the best, and how far a rival may beat the recommended one."""
    comparison, chosen = verdict.comparison, verdict.recommended or best
    if not (others := comparison.ranked[1:]):
        return ""
    close = [entry for entry in others if not verdict.is_clearly_worse(entry)]
    whose = "The win" if chosen is best else "The top score's lead"
    if not close:
        rest = "the other pairing is" if len(others) == 1 else f"the {len(others)} other pairings are"
        return f"{whose} is clear: {rest} worse by more than chance."
    how_many = "any" if close == others else len(close)
    rest = "the other pairing" if len(others) == 1 else f"{how_many} of the {len(others)} other pairings"
    said = f"{whose} is not certain: {rest} may be as good."
    bounds = comparison.evidence.largest_gaps(comparison.ranked.index(chosen))
    rivals = [entry for entry in (best, *close) if entry is not chosen]
    bound, rival = max(
        ((bounds[comparison.ranked.index(entry)], entry) for entry in rivals), key=lambda pair: pair[0]
    )
    if bound >= 0.0005:
        than = "" if chosen is best else f" than {chosen.name}"
        said += (
            f" By its 95% interval, {rival.name} could be up to {verdict.scale.show_gap(bound)} better{than}."
        )
    return said


def _stopped(verdict: Choice, best: Pairing) -> str:
    said = []
    if count := len(verdict.stopped):
        said.append(f"{count} {'was' if count == 1 else 'were'} stopped early.")
    if leader := _leading_when_stopped(verdict, best):
        said.append(f"That includes {leader.name}: {leader.stopped}" if count > 1 else str(leader.stopped))
    if count := sum(failure.status == "stopped" for failure in verdict.comparison.failures):
        said.append(f"{counted(count, 'further pairing')} never reached the folds.")
    return " ".join(said)


def _leading_when_stopped(verdict: Choice, best: Pairing) -> Pairing | None:
    """The stopped pairing whose estimated score is furthest beyond the top one, if any is."""
    leads = {
        one: shown_lead(verdict.score(one), verdict.score(best), verdict.scale) for one in verdict.stopped
    }
    return max((one for one in leads if leads[one] > 0), key=leads.__getitem__, default=None)


def _costs(chosen: Pairing) -> str:
    return f"It takes {_cost(chosen)}. Training took {amount(float(np.mean(chosen.fit_seconds)))} s a fold."


def _faster_alternative(verdict: Choice, chosen: Pairing) -> str:
    """The best of those that the margin ruled out, that are not clearly worse, and that are far faster."""
    if chosen.latency_ms < _SLOW_MS:
        return ""
    for entry in verdict.tied:
        fits = verdict.max_size is None or entry.size_mb <= verdict.max_size
        if fits and _FAR_FASTER * entry.latency_ms <= chosen.latency_ms:
            gap = shown_lead(verdict.score(chosen), verdict.score(entry), verdict.scale)
            standing = f"{verdict.scale.show_gap(gap)} worse" if gap > 0 else "no worse"
            return f"If speed matters, {entry.name} scores {standing}, and takes {_cost(entry)}."
    return ""


def _hosted(verdict: Choice) -> str:
    """What the best hosted model costs, and what it gains over the best local one."""
    comparison, scale = verdict.comparison, verdict.scale
    if not comparison.hosted:
        return ""
    hosted = comparison.hosted[0]
    bill = hosted.cost_per_1000 or 0
    price = "has no --price" if np.isnan(bill) else f"costs {amount(bill)} for 1,000 texts"
    said = (
        f"The best hosted model, {hosted.name}, {price}, and a request takes {amount(hosted.request_ms)} ms."
    )
    if (local := next((one for one in comparison.ranked if one not in comparison.hosted), None)) is None:
        return said
    own, other = comparison.ranked.index(hosted), comparison.ranked.index(local)
    low, high = -comparison.evidence.largest_gaps(own)[other], comparison.evidence.largest_gaps(other)[own]
    gain = shown_lead(verdict.score(hosted), verdict.score(local), scale)
    return (
        f"{said} Over the best local one, {local.name}, it gains {scale.show_gap(gain)} "
        f"(95% interval {scale.digits(low)} to {scale.digits(high)})."
    )


def _forecast(verdict: Choice) -> str:
    """Whether more labels would help, and the points of the learning curve that say so."""
    if not verdict.curves:
        return ""
    (curve, today), scale = verdict.curves_with_scores[0], verdict.scale
    if not (forecast := curve.forecast()):
        return "There are too few texts for a learning curve."
    now, twice = (curve.score_at(rows, today) or today for rows in (curve.labelled, forecast.rows))
    gain, worthwhile = shown_lead(twice, now, scale), _WORTHWHILE * scale.span
    if _labels_would_help(verdict):
        answer = f"{'Yes' if forecast.gain_low >= worthwhile else 'Probably yes'}, more labels would help."
    else:
        answer = (
            f"{'No' if forecast.gain_high < worthwhile else 'Probably no'}, more labels would hardly help."
        )
    low, high = min(forecast.gain_low, gain), max(forecast.gain_high, gain)
    return (
        f"{answer} Twice the labels would {'raise' if scale.sign > 0 else 'lower'} its "
        f"{verdict.comparison.scoring.words} by about {scale.show_gap(gain)} (from {scale.digits(low)} to "
        f"{scale.digits(high)}). The learning curve goes from {scale.show(today)} at the folds' "
        f"{curve.rows[np.isfinite(curve.means)][-1]:,.0f} rows to {scale.show(now)} at all "
        f"{curve.labelled:,}, and {scale.show(twice)} at {forecast.rows:,}."
    )


def _labels_would_help(verdict: Choice) -> bool:
    """By the learning curve, if there is one. Too few texts for a forecast are a yes."""
    if not verdict.curves:
        return False
    forecast = verdict.curves[0].forecast()
    return forecast is None or forecast.gain >= _WORTHWHILE * verdict.scale.span


def _next_step(verdict: Choice) -> str:
    """The one thing that would help most."""
    if not verdict.beats_guessing and not verdict.shortage:
        return "Check that the right text and label columns were read."
    if verdict.recommended is None:
        return "Raise the limit, or try a cheaper candidate."
    if _fell(verdict):
        return "Add texts like the held-out ones to the training data."
    if _labels_would_help(verdict):
        return "Label more texts. 'vectorduel suggest' picks them."
    if not verdict.curves and (small := small_classes(verdict.comparison)):
        named = [f"{name!r} (has {texts})" for name, texts in small.items()]
        return f"Label more texts of {some(named)}. 'vectorduel suggest --class' looks for them."
    if not verdict.curves and verdict.shortage:
        return "Label more texts, and different ones."
    if verdict.answers and verdict.answers.right.all():
        return "Check that the texts do not give their labels away, as it made no mistake."
    return "Check the report's most confident mistakes, which are often wrong labels."


def _limits(verdict: Choice) -> str:
    given = ((verdict.max_latency, "ms a text"), (verdict.max_size, "MB"))
    return "limit of " + " and ".join(f"{limit:g} {unit}" for limit, unit in given if limit is not None)


def _cost(entry: Pairing) -> str:
    return f"{amount(entry.latency_ms)} ms a text and {amount(entry.size_mb)} MB"


def _span(verdict: Choice, estimate: Estimate) -> str:
    show = verdict.scale.show
    return f"{show(estimate.score)} (95% interval {show(estimate.ci_low)} to {show(estimate.ci_high)})"
