"""A small corpus in which some documents argue about a dam, with their true answers."""

import numpy as np
import polars as pl

from narrative_pipeline.corpus.counts import count_words, stack_counts
from narrative_pipeline.corpus.indexed import IndexedCorpus
from narrative_pipeline.study.questions import Question

QUESTIONS = [
    Question(
        id="verdict",
        text="Should the dam be built?",
        options={"build": "The dam brings cheap electricity.", "stop": "The dam drowns villages."},
    ),
    Question(
        id="money",
        text="What of the cost?",
        options={
            "bargain": "The loan is a bargain.",
            "ruin": "The debt will ruin taxpayers.",
            "unknown": "Nobody has seen the accounts.",
        },
    ),
]
N_ANSWERS = [3, 4]
VERDICTS = [
    "The Kariba dam will give cheap electricity from its turbines.",
    "The Kariba dam will drown villages under its reservoir.",
]
COSTS = ["The Kariba loan is a bargain.", "The Kariba debt will ruin taxpayers."]
ELSEWHERE = [
    "The school hired teachers for the autumn term.",
    "Our football team lost the final on penalties.",
    "The hospital opened a ward for children.",
    "Farmers sold their wheat at the market.",
    "The museum shows paintings from the last century.",
    "A war of words broke out over parking fees.",
    "The orchestra played in the town hall.",
    "Police closed the bridge after an accident.",
]


def index(texts: list[str], languages: list[str] | None = None) -> IndexedCorpus:
    """Documents of one language must stand together."""
    documents = pl.DataFrame(
        {
            "document_id": [f"d{row:04}" for row in range(len(texts))],
            "year": [2000 + row % 5 for row in range(len(texts))],
            "language": languages or ["en"] * len(texts),
            "text": texts,
        }
    )
    cells = documents.group_by("language", maintain_order=True)
    counts = stack_counts([count_words(cell["text"], language) for (language,), cell in cells])
    return IndexedCorpus(documents, counts, np.full((len(texts), 2), 0.5))


def planted(count: int = 240, filler: int = 2) -> tuple[IndexedCorpus, np.ndarray]:
    """A third of the documents take a side; `filler` sentences on other things come first."""
    rng = np.random.default_rng(0)
    texts, codes = [], np.zeros((count, 2), np.int8)
    for row in range(count):
        sentences = list(rng.choice(ELSEWHERE, filler))
        if row % 3 == 0:
            side = int(rng.integers(2))
            sentences.append(VERDICTS[side])
            codes[row, 0] = side + 1
            if rng.random() < 0.6:
                sentences.append(COSTS[side])
                codes[row, 1] = side + 1
        texts.append(" ".join(sentences))
    return index(texts), codes
