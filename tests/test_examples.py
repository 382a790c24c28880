"""Each example gives the answer that plain Python gives, and each command in a docstring works as shown."""

import csv
import json
import math
import os
import re
import runpy
import shlex
import subprocess
import sys
import sysconfig
from collections import Counter
from datetime import date
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
DATA = EXAMPLES / "data"
TEXTS = {path: path.read_text() for path in sorted((DATA / "text").iterdir())}
LINES = [line for text in TEXTS.values() for line in text.splitlines()]
PAGES = [json.loads(line) for line in (DATA / "pages.jsonl").read_text().splitlines()]
LINKS = {page: targets for page, *targets in map(str.split, (DATA / "links.txt").read_text().splitlines())}
LOG = [fields for fields in map(str.split, (DATA / "access.log").read_text().splitlines()) if len(fields) == 10]


def load(example):
    return runpy.run_path(str(EXAMPLES / f"{example}.py"))


def run(example, inputs, output=None, **parameters):
    job = load(example)["job"]
    return (job(**parameters) if parameters else job).run(DATA / inputs, output, workers=0)


def run_shown_command(example, folder):
    """Run the last line of an example's docstring in `folder`, and return what it prints."""
    program, *arguments = shlex.split(load(example)["__doc__"].strip().splitlines()[-1])
    if not (folder / "examples").exists():
        (folder / "examples").symlink_to(EXAMPLES)
    program = sys.executable if program == "python" else os.path.join(sysconfig.get_path("scripts"), program)
    done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows(tsv):
    return list(csv.reader(tsv.splitlines(), "excel-tab"))


def tokens(text):
    return "".join(char if char.isalnum() else " " for char in text).split()


def runs_of(length):
    return Counter(tuple(w[n - length : n]) for w in map(str.split, LINES) for n in range(length, len(w) + 1))


def tf_idf(word, path):
    documents = {other: tokens(text.lower()) for other, text in TEXTS.items()}
    holders = sum(word in words for words in documents.values())
    return documents[path].count(word) / len(documents[path]) * math.log(len(documents) / holders)


@pytest.mark.parametrize("example", ["wordcount", "batched_wordcount"])
def test_word_counts_split_at_every_kind_of_whitespace_and_nowhere_else(example, tmp_path):
    spaces = [char for char in map(chr, range(sys.maxunicode + 1)) if char.isspace()]
    lookalikes = ["\u200b", "\u180e", "\u2060", "\ufeff", "\0"]
    text = "".join(f"{gap}é{gap}{gap}word{n}{gap}\n\n" for n, gap in enumerate(spaces + lookalikes))
    (tmp_path / "spaces.txt").write_bytes(text.encode())
    assert list(run(example, tmp_path / "spaces.txt")) == sorted(Counter(text.split()).items())


def test_bigrams_are_counted_within_lines():
    assert dict(run("bigrams", "text")) == runs_of(2)


def test_five_grams_are_kept_from_four_occurrences():
    expected = {" ".join(gram): count for gram, count in runs_of(5).items() if count >= 4}
    assert dict(run("five_grams", "text", at_least=4)) == expected != {}


def test_inverted_index_names_the_files_of_each_word():
    expected = {
        word: ",".join(path.name for path, text in TEXTS.items() if word in tokens(text))
        for word in tokens(" ".join(LINES))
    }
    assert dict(run("inverted_index", "text")) == expected


@pytest.mark.parametrize("example", ["grep", "batched_grep"])
def test_grep_gives_the_matching_lines_in_input_order(example):
    expected = [(str(path), line) for path, text in TEXTS.items() for line in text.splitlines() if "pears" in line]
    assert list(run(example, "text", pattern="pe.rs")) == expected


@pytest.mark.parametrize("example", ["sort_records", "batched_sort"])
def test_sort_is_stable_and_keeps_every_byte(example, tmp_path):
    rng = np.random.default_rng(0)
    keys = [rng.bytes(10) for _ in range(50)]
    records = [keys[n] + rng.bytes(90) for n in rng.integers(50, size=500)]
    (tmp_path / "records").write_bytes(b"".join(records))
    run(example, tmp_path / "records", tmp_path / "sorted.txt")
    assert (tmp_path / "sorted.txt").read_bytes() == b"".join(sorted(records, key=lambda record: record[:10]))


def test_access_log_totals_each_page_and_counts_unreadable_lines():
    expected = {}
    for *_, page, _, status, size in LOG:
        requests, errors, sent = expected.get(page, (0, 0, 0))
        expected[page] = requests + 1, errors + (int(status) >= 400), sent + int(size.replace("-", "0"))
    result = run("access_log", "access.log")
    assert dict(result) == expected
    assert result.counters["unreadable lines"] == 1


def test_reversed_links_hold_the_same_edges():
    edges = {(source, target) for target, sources in run("reverse_links", "links.txt") for source in sources.split()}
    assert edges == {(source, target) for source, targets in LINKS.items() for target in targets}


def test_term_vectors_hold_the_most_frequent_terms_of_each_host():
    terms = {}
    for page in PAGES:
        terms.setdefault(page["url"].split("/")[2], []).extend(t for t in tokens(page["text"].lower()) if len(t) > 3)
    expected = {host: dict(Counter(sorted(found)).most_common(3)) for host, found in terms.items()}
    assert dict(run("term_vectors", "pages.jsonl", top=3)) == expected


def test_query_frequency_lists_the_days_of_each_query_in_order():
    _, *queries = csv.reader((DATA / "queries.csv").read_text().splitlines())
    expected = Counter((query.lower(), date.fromisoformat(time[:10])) for time, query, _ in queries)
    assert list(run("query_frequency", "queries.csv")) == sorted(expected.items())


def test_side_join_keeps_pages_of_unknown_hosts():
    topics = ["travel", "food", "travel", "unknown", "food"]
    expected = [(page["url"], (topic, page["text"].count(" ") + 1)) for page, topic in zip(PAGES, topics, strict=True)]
    assert list(run("side_join", "pages.jsonl", hosts=str(DATA / "hosts.csv"))) == expected


def test_sessions_end_at_long_pauses_though_the_log_is_out_of_order():
    expected = []
    for visitor, clock in sorted((fields[0], fields[3][-8:]) for fields in LOG):
        second = np.dot([int(part) for part in clock.split(":")], [3600, 60, 1])
        if not expected or expected[-1][0] != visitor or second - expected[-1][-1][0] > 1800:
            expected.append([visitor])
        expected[-1].append((second, clock))
    sessions = run("sessions", "access.log", pause_minutes=30)
    assert [(visitor, f"{start:%T}", f"{end:%T}", n) for visitor, (start, end, n) in sessions] == [
        (visitor, times[0][1], times[-1][1], len(times)) for visitor, *times in expected
    ]


def test_positional_index_places_and_weighs_every_word():
    rebuilt = {path: {} for path in TEXTS}
    for word, postings in run("positional_index", "text", documents=len(TEXTS)):
        for posting in postings:
            path = Path(posting["path"])
            assert posting["weight"] == pytest.approx(tf_idf(word, path))
            rebuilt[path].update(dict.fromkeys(posting["positions"], word))
    assert rebuilt == {path: dict(enumerate(tokens(text.lower()))) for path, text in TEXTS.items()}


@pytest.mark.parametrize("phrase", ["the river", "the wheel the wheel", "pears", "river far", "the harbour"])
def test_search_ranks_the_files_that_hold_the_whole_phrase(phrase, tmp_path):
    run("positional_index", "text", tmp_path / "index.jsonl", documents=len(TEXTS))
    holders = [path for path, text in TEXTS.items() if re.search(phrase.replace(" ", r"\W+"), text.lower())]
    scores = {str(path): sum(tf_idf(word, path) for word in phrase.split()) for path in holders}
    found = dict(run("search", tmp_path / "index.jsonl", phrase=phrase))
    assert found == pytest.approx(scores)
    assert list(found) == sorted(scores, key=scores.get, reverse=True)


def test_wordcount_command_prints_sorted_counts(tmp_path):
    expected = [[word, str(count)] for (word,), count in sorted(runs_of(1).items())]
    assert rows(run_shown_command("wordcount", tmp_path)) == expected


def test_sort_command_writes_the_sorted_records(tmp_path):
    run_shown_command("sort_records", tmp_path)
    assert (tmp_path / "sorted.txt").read_text().splitlines() == sorted((DATA / "records.txt").read_text().splitlines())


def test_search_command_reads_what_the_index_command_wrote(tmp_path):
    run_shown_command("positional_index", tmp_path)
    found = {Path(path).name for path, _ in rows(run_shown_command("search", tmp_path))}
    assert found == {path.name for path, text in TEXTS.items() if "the river" in text}


def test_join_script_matches_orders_with_products(tmp_path):
    names = dict(csv.reader((DATA / "products.csv").read_text().splitlines()))
    orders = map(json.loads, (DATA / "orders.jsonl").read_text().splitlines())
    expected = [[o["sku"], names[o["sku"]], str(o["order"]), str(o["quantity"])] for o in orders if o["sku"] in names]
    assert "'orders of unknown products': 1" in run_shown_command("join", tmp_path)
    assert rows((tmp_path / "joined.tsv").read_text()) == sorted(expected)


def test_pagerank_script_converges_to_the_solution_of_the_linear_system(tmp_path):
    pages = sorted(set(LINKS).union(*LINKS.values()))
    moves = np.array([[target in LINKS.get(source, pages) for source in pages] for target in pages], float)
    moves /= moves.sum(axis=0)
    exact = np.linalg.solve(np.eye(len(pages)) - 0.85 * moves, np.full(len(pages), 0.15 / len(pages)))
    ranks = {page: float(rank) for page, rank in rows(run_shown_command("pagerank", tmp_path))}
    assert ranks == pytest.approx(dict(zip(pages, exact, strict=True)), abs=1e-4)


def test_kmeans_script_ends_with_each_centre_at_the_mean_of_its_points(tmp_path):
    points = np.loadtxt(DATA / "points.csv", delimiter=",", skiprows=1)
    centres = np.array(rows(run_shown_command("kmeans", tmp_path)), float)
    nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    assert centres == pytest.approx(np.array([points[nearest == n].mean(axis=0) for n in range(3)]), abs=1e-3)
