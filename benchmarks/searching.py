"""Search speed against FAISS, a plain scan and the memory's own limit."""

import compileall
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import faiss
import numpy as np

import cisbop
from benchmarks import collections
from benchmarks.timing import Row, alternating, timed
from cisbop.cues import words
from cisbop.library.search import LibrarySearch
from cisbop.search import ranking, threads
from cisbop.search.terms import resolve

TOP = 100
QUERIES = 100

# Prints the peak of the memory that is the process's own, mapped files apart, in MB.
MEMORY = """
import sys, threading, time, psutil, cisbop
process, peak = psutil.Process(), 0
def watch():
    global peak
    while True:
        info = process.memory_info()
        peak = max(peak, info.rss - getattr(info, "shared", 0))
        time.sleep(0.001)
threading.Thread(target=watch, daemon=True).start()
with cisbop.Library(sys.argv[1]) as library:
    for entry in range(1, 40):
        library.search(entry, 100, cues=("thesis", "look", "fourier:frequency")[entry % 3])
print(round(peak / 1e6))
"""


def flat_indexes(library, terms):
    """One exact FAISS index a term, over the same vectors as float32. L1 is intersection's twin."""
    indexes = []
    with library.store.reading() as view:
        for term in terms:
            vectors = term.view(np.asarray(view.vectors(term.cue)))
            metric = faiss.METRIC_L1 if term.metric == "intersection" else faiss.METRIC_L2
            indexes.append(faiss.IndexFlat(vectors.shape[1], metric))
            indexes[-1].add(np.ascontiguousarray(vectors, dtype=np.float32))
    return indexes


def as_array(index):
    return faiss.rev_swig_ptr(index.get_xb(), index.ntotal * index.d).reshape(-1, index.d)


def plain_scan(terms, arrays, query):
    """What one would write in NumPy: float32 distances, z-values, and the best hundred."""
    total = 0
    for term, vectors in zip(terms, arrays, strict=True):
        seen = term.view(query[term.cue.name])
        chunks = np.array_split(vectors, len(vectors) // 1024)
        if term.metric == "intersection":
            distances = np.concatenate(
                [1 - np.minimum(chunk, seen).sum(axis=1) for chunk in chunks]
            )
        else:
            distances = np.concatenate([np.linalg.norm(chunk - seen, axis=1) for chunk in chunks])
        total += term.weight * (distances - distances[:1000].mean()) / distances[:1000].std()
    return np.argpartition(total, TOP)[:TOP]


def read_once(arrays):
    """Touch every byte on every core."""
    parts = [part for array in arrays for part in np.array_split(array.view("u4"), threads.cores())]
    with ThreadPoolExecutor(threads.cores()) as pool:
        return list(pool.map(np.max, parts))


def against_faiss(library, preset, queries):
    size, terms = len(library), resolve(preset)
    indexes = flat_indexes(library, terms)

    def ask_faiss(query):
        for term, index in zip(terms, indexes, strict=True):
            index.search(np.ascontiguousarray(term.view(query[term.cue.name]))[None], TOP)

    ask_ours = partial(library.search, n=TOP, cues=preset)
    ours, theirs = alternating([ask_ours, ask_faiss], queries, turn=20)
    yield Row(f"Top 100 of {size:,}, `{preset}`", ours, "FAISS flat", theirs)
    if preset == "thesis":
        arrays = [as_array(index) for index in indexes]
        scan = timed(lambda query: plain_scan(terms, arrays, query), queries[:10], warm_up=1)
        yield Row("The same", ours, "plain NumPy scan", scan)
        yield Row("The same", ours, "one read of FAISS's bytes", timed(read_once, [arrays] * 20))


def by_examples(examples, cues):
    return [cisbop.Query((example,), cues=cues) for example in examples]


def scored_share(library, queries, n):
    with library.store.reading() as view:
        scorers = [LibrarySearch(view, query).tiers[0][1] for query in queries]
        shares = [len(ranking.nearest(scorer, n).scored) / len(library) for scorer in scorers]
    return f"{np.median(shares):.2%} (95th percentile {np.percentile(shares, 95):.2%})"


def by_words(library, texts):
    (term,) = resolve("words")
    (index,) = flat_indexes(library, [term])
    sides = [
        lambda text: library.search(text=text, n=TOP),
        lambda text: index.search(words.describe_text(text)[None], TOP),
    ]
    ours, theirs = alternating(sides, texts, turn=20)
    return Row(f"Top 100 of {len(library):,}, by words", ours, "FAISS flat", theirs)


def with_models(notes):
    """The learned metric is that of the birds' votes."""
    queries = [cisbop.describe(picture, "best") for picture in collections.queries(QUERIES // 2)]
    texts, birds = collections.texts(QUERIES // 2), collections.DATA / "birds"
    if not (metric := collections.CACHE / "birds.metric").exists():
        cisbop.fit(birds / "pictures", birds / "triplets-train.csv", cues="best").save(metric)
    real = collections.with_models()
    for folder, kind in ((collections.blended(real), "blended"), (real, "unblended")):
        with cisbop.Library(folder) as library:
            for preset in ("best", "neural"):
                yield from against_faiss(library, preset, queries)
            yield by_words(library, texts)
            sides = [partial(library.search, n=TOP, cues=cues) for cues in (metric, "best")]
            learned, best = alternating(sides, queries, turn=20)
            yield Row(f"Top 100 of {len(library):,}, a learned metric", learned, "`best`", best)
            asked = {cues: by_examples(queries, cues) for cues in ("best", "neural", metric)}
            for name, each in (asked | {"words": [cisbop.Query(text=t) for t in texts]}).items():
                shares = "; for ten, ".join(scored_share(library, each, n) for n in (TOP, 10))
                notes.append(f"Scored exactly, of {len(library):,} {kind}, {name}: {shares}.")


def whole_process(folder, picture):
    query = collections.CACHE / "query.jpg"
    picture.save(query)
    # pip compiles what it installs, the baseline's packages included, but not an editable checkout.
    compileall.compile_dir(Path(cisbop.__file__).parent, quiet=1)
    command = Path(sys.executable).with_name("cisbop")
    commands = [
        [command, "search", query, "--library", folder],
        [command, "--help"],
        [sys.executable, "-c", "import numpy, PIL.Image, typer"],
    ]
    runs = [lambda _, c=c: subprocess.run(c, check=True, capture_output=True) for c in commands]
    searching, helping, theirs = alternating(runs, range(30))
    baseline = "importing NumPy, Pillow and Typer"
    yield Row("Whole `cisbop search` on 60,000", searching, baseline, theirs)
    yield Row("Whole `cisbop --help`", helping, baseline, theirs)


def rows(notes):
    """The table's rows. Other findings are added to `notes`."""
    pictures = collections.queries(QUERIES)
    queries = [cisbop.describe(picture) for picture in pictures]
    sixty_thousand = collections.sixty_thousand()
    million = collections.blended(sixty_thousand)
    for folder, kind in ((million, "blended"), (sixty_thousand, "unblended")):
        with cisbop.Library(folder) as library:
            size = len(library)
            for preset in ("thesis", "look"):
                yield from against_faiss(library, preset, queries)
                share = scored_share(library, by_examples(queries, preset), TOP)
                notes.append(f"Scored exactly, of {size:,} {kind} vectors, `{preset}`: {share}.")
            ours = timed(lambda picture: library.search(picture, TOP), pictures)
            yield Row(f"Top 100 of {size:,}, `look`, describing the query too", ours)
            for cues in ("fourier:high", "fourier:frequency"):
                ours = timed(
                    lambda q, c=cues: library.search(q, TOP, cues=c), queries[:10], warm_up=1
                )
                yield Row(f"Top 100 of {size:,}, no bound (`{cues}`)", ours)
            ours = timed(lambda index: library.rank(queries[index], 1 + index), range(20))
            yield Row(f"The rank of a random picture among {size:,}, `look`", ours)
    yield from with_models(notes)
    yield from whole_process(sixty_thousand, pictures[0])
    peak = subprocess.check_output([sys.executable, "-c", MEMORY, million], text=True).strip()
    notes.append(f"Searching a million peaks at {peak} MB beyond mapped files.")
