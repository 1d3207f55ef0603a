"""What it costs to schedule a step on Dask, and the speed-up to expect from that and the steps' own times.

    python benchmarks/scaling.py DATA [--preset standard] [--sample 1000]

The cost is the CPU time of each process, for a comparison of so few rows that its steps are nearly free. The
speed-up is an estimate: the real steps are dealt out to imaginary workers, and the network takes no time.
"""

import argparse
import heapq
import os
import tempfile
from graphlib import TopologicalSorter

import psutil

from vectorduel.flows.server import prefect_server

WORKERS = (8, 64)


def every_step(plan):
    from vectorduel.engine.steps import in_order

    return in_order(plan.step(*pair) for pair in every_trial(plan))


def every_trial(plan):
    return [(recipe, split) for split in plan.problem.splits for recipe in plan.recipes]


def own_seconds(plan):
    return {step.key: plan.store.get(step.key).seconds[step.key] for step in every_step(plan)}


def cpu_by_role():
    """The local cluster's scheduler runs inside the command's process."""
    command = psutil.Process()
    children = [child for child in command.children() if "resource_tracker" not in str(child.cmdline())]
    server, worker = sorted(children, key=psutil.Process.create_time)
    roles = {"command": command, "worker": worker, "Prefect": server}
    return {role: sum(process.cpu_times()[:2]) for role, process in roles.items()}


def scheduling_cost(corpus):
    """CPU-seconds a step, by process, beyond the step's own work."""
    from prefect import flow

    from vectorduel.flows.launch import run_flow
    from vectorduel.flows.runner import runner_on
    from vectorduel.selection.config import Config
    from vectorduel.selection.search.plan import make_plan

    @flow(persist_result=False)
    def measured():
        with runner_on("local") as runner, tempfile.TemporaryDirectory() as store:
            for seed, folds in enumerate((2, 5)):  # The first only loads the libraries.
                settings = {"candidates": ["tfidf", "bow", "ngrams"], "classifiers": ["svm", "naivebayes"]}
                config = Config(**settings, tune={}, sample=100, folds=folds, seed=seed, store=store)
                plan = make_plan(corpus, config, measure=False)
                before = cpu_by_role()
                plan.run(every_trial(plan), runner)
            spent = {role: seconds - before[role] for role, seconds in cpu_by_role().items()}
            own = own_seconds(plan)
        spent["worker"] -= sum(own.values())
        return {role: seconds / len(own) for role, seconds in spent.items()}

    return run_flow(measured)


def grown(steps, seconds, times):
    """Each step's time and inputs for ``times`` the rows: encoding gets more chunks, the rest take longer."""
    parts, graph = {}, {}
    for step in steps:
        count = times if step.label.startswith("encode texts") else 1
        parts[step.key] = [(step.key, number) for number in range(count)]
        needs = [part for need in step.inputs for part in parts[need.key]]
        graph |= dict.fromkeys(parts[step.key], (seconds[step.key] * times / count, needs))
    return graph


def finish_time(graph, workers, cost):
    """Each ready step, the earliest first, goes to a free worker. One process hands them all out."""
    position = {key: number for number, key in enumerate(graph)}
    order = TopologicalSorter({key: needs for key, (_, needs) in graph.items()})
    order.prepare()
    ready, running, now, handed_out = [], [], 0.0, 0.0
    while order.is_active():
        for key in order.get_ready():
            heapq.heappush(ready, (position[key], key))
        while ready and len(running) < workers:
            _, key = heapq.heappop(ready)
            handed_out = max(handed_out, now) + cost["command"]
            heapq.heappush(running, (handed_out + cost["worker"] + graph[key][0], key))
        now, key = heapq.heappop(running)
        order.done(key)
    return now


def print_estimates(corpus, cost, **settings):
    from vectorduel.engine.running import run_on_threads
    from vectorduel.selection.config import Config
    from vectorduel.selection.search.plan import make_plan

    with tempfile.TemporaryDirectory() as store:
        plan = make_plan(corpus, Config(**settings, store=store))
        plan.run(every_trial(plan), run_on_threads)
        steps, seconds = every_step(plan), own_seconds(plan)
    print(
        f"{len(steps)} steps, {sum(seconds.values()):.0f} s in all, the longest {max(seconds.values()):.1f} s"
    )
    for times in (1, 10, 100):
        graph, total = grown(steps, seconds, times), times * sum(seconds.values())
        gains = (f"{total / finish_time(graph, count, cost):.1f}x on {count}" for count in WORKERS)
        print(f"Estimate for {times} times the rows:", ", ".join(gains))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--preset", default="standard")
    parser.add_argument("--sample", type=int)
    arguments = parser.parse_args()
    with prefect_server():
        from vectorduel import read_corpus

        corpus = read_corpus(arguments.data)
        cost = scheduling_cost(corpus)
    print("Scheduling, in CPU-ms a step:", ", ".join(f"{role} {1000 * s:.0f}" for role, s in cost.items()))

    print_estimates(corpus, cost, preset=arguments.preset, sample=arguments.sample)


if __name__ == "__main__":
    os.environ["VECTORDUEL_THREADS"] = "1"
    main()
