"""What the steps' estimates of their own costs share. No model is called, and no step is run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from narrative_pipeline.corpus.loading import Corpus, OpenCorpus, open_corpus, preview_corpus
from narrative_pipeline.engine.graph import Graph
from narrative_pipeline.engine.node import Node
from narrative_pipeline.engine.rounds import is_settled
from narrative_pipeline.llm.messages import Estimate
from narrative_pipeline.store.tables.study import SELECTED_DOCUMENTS
from narrative_pipeline.study.context import StudyContext
from narrative_pipeline.study.sampling.rounds import predicts, standing_sample

SAMPLE = 1000
USUAL_TOPICS = 30
# The draw is not a plain random one, so its documents may be this much shorter or longer.
DRAWN_SIZE = (0.6, 1.6)


@dataclass(frozen=True)
class Work:
    """What one step would ask of one reader or analyst."""

    step: str
    model: str
    documents: int | None  # None for the analyst
    estimate: Estimate


class Forecast:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.manifest = graph, graph.store.manifest()

    @cached_property
    def preview(self) -> Corpus:
        """Read from the files, so that planning needs no step to have run."""
        store = self.graph.store
        if "corpus_files" not in self.manifest.results:
            return preview_corpus(self.graph.corpus, store.root, store.corpus_cache)
        # Once a run has chosen documents, they must be found; and it has left the files cached.
        with self.whole_corpus() as corpus:
            return corpus.preview(self._is_chosen_or_new)

    def _is_chosen_or_new(self) -> pl.Expr:
        id_, found = pl.col("document_id"), pl.lit(False)
        for node in map(self.graph.last_node, self.graph.studies):
            found |= id_.is_in(self.chosen(node).implode())
            if (known := self._known(node)) is not None:
                found |= ~id_.hash().is_in(known.hash().implode())
        return found

    def _known(self, node: Node) -> pl.Series | None:
        """The documents that the study's sample has had a look at, if it has one."""
        from narrative_pipeline.study.sampling.arrivals import waiting_ids

        if not (selection := standing_sample(node, self.manifest)):
            return None
        context = self.context(node)
        ids = context.index_of(selection).select("document_id").collect()["document_id"]
        return ids.filter(~ids.is_in(waiting_ids(context, selection).implode()))

    @contextmanager
    def whole_corpus(self) -> Iterator[OpenCorpus]:
        """For what a sample cannot tell."""
        store = self.graph.store
        with open_corpus(self.graph.corpus, store.root, store.corpus_cache) as corpus:
            yield corpus

    def context(self, node: Node) -> StudyContext:
        return StudyContext(node, self.manifest)

    def reading(
        self, node: Node, estimate: Callable[[pl.DataFrame], tuple[int, Estimate]]
    ) -> tuple[int, Estimate]:
        """Documents and cost: exact for those chosen already, from a sample for the rest."""
        is_chosen = pl.col("document_id").is_in(self.chosen(node).implode())
        chosen = self.preview.documents.filter(is_chosen)
        others = self.preview.documents.filter(~is_chosen, pl.col("copy_of").is_null())
        unchosen = round(len(others) * self.preview.scale)
        more = min(unchosen, node.study.documents - len(chosen))
        count, cost = estimate(chosen)
        has_ended = predicts(node) and is_settled(node, self.manifest)
        if len(chosen) and has_ended:
            more, others = self._arrivals(node, others)
            unchosen = len(others)
        if more > 0:
            sample = others.sample(min(len(others), SAMPLE), seed=0)
            unread, typical = estimate(sample)
            count += round(unread * more / len(sample))
            typical = typical.widened(*DRAWN_SIZE) if more < unchosen else typical
            cost = cost.plus(typical, more / len(sample))
        return count, cost

    def _arrivals(self, node: Node, unchosen: pl.DataFrame) -> tuple[int, pl.DataFrame]:
        """How many of the new documents a run would read, at most, and which it would draw from."""
        from narrative_pipeline.study.sampling.arrivals import allowance

        known = self._known(node)
        assert known is not None
        new = unchosen.filter(~pl.col("document_id").is_in(known.implode()))
        return min(len(new), allowance(node, len(new), len(known))), new

    def chosen(self, node: Node) -> pl.Series:
        selection = standing_sample(node, self.manifest)
        if selection is None:
            return pl.Series(dtype=pl.String)
        return self.context(node).table(SELECTED_DOCUMENTS, selection)["document_id"]

    def is_as_asked(self, node: Node) -> bool:
        """Whether a step has a result, and the user has changed nothing that it read."""
        earlier = self.manifest.results.get(node.key)
        if earlier is None or earlier.refits != node.refits(self.manifest):
            return False
        return node.holds(earlier.reads | earlier.side_reads)

    def analysis(self, node: Node, calls: int, read: int, written: int) -> Iterator[Work]:
        """The analyst's prompts hold results that do not exist yet, so sizes are usual ones."""
        if analyst := self.context(node).analyst:
            yield Work(node.key, analyst.spec, None, analyst.priced(calls, read, written))


def _topics(node: Node) -> int:
    return USUAL_TOPICS if node.project.topics.count == "auto" else node.project.topics.count


def naming_topics(forecast: Forecast, node: Node) -> Iterator[Work]:
    if not forecast.is_as_asked(node):
        count = _topics(node)
        yield from forecast.analysis(node, 2 + count // 16, 800 + 90 * count, 100 + 30 * count)


def focusing_interest(forecast: Forecast, node: Node) -> Iterator[Work]:
    if node.study.interest and not forecast.is_as_asked(node):
        yield from forecast.analysis(node, 2, 500 + 30 * _topics(node), 200)
