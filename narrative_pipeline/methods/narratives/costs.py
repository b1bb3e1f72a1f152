"""What the steps of the narratives would ask of the reader and the analyst."""

from collections.abc import Iterator

import polars as pl

from narrative_pipeline.engine.node import Node
from narrative_pipeline.llm.messages import Estimate
from narrative_pipeline.llm.settings import is_in_process
from narrative_pipeline.methods.narratives.correcting import awaits_only_corrections
from narrative_pipeline.methods.narratives.declarations import question_file
from narrative_pipeline.methods.narratives.questions.design import WANTED
from narrative_pipeline.methods.narratives.settings import NarrativeStudy
from narrative_pipeline.study.declarations import designer
from narrative_pipeline.study.forecast import Forecast, Work
from narrative_pipeline.study.questions import Question, load_questions
from narrative_pipeline.study.readers.kinds import reader_kind
from narrative_pipeline.study.validation.coded import read_coded

USUAL_NARRATIVES = 3


def designing_questions(forecast: Forecast, node: Node) -> Iterator[Work]:
    if node.path(question_file(node)).exists():
        return
    if is_in_process(designer(node)):
        yield Work(node.key, designer(node), None, Estimate(3, 1400, 250))
    else:
        yield from forecast.analysis(node, 1, 9000, 150 * WANTED)


def answering(forecast: Forecast, node: Node) -> Iterator[Work]:
    path = node.path(question_file(node))
    questions = load_questions(path) if path.exists() else _usual_questions()
    reader, context = reader_kind(node.reader), forecast.context(node)
    reading = forecast.reading(node, lambda documents: reader.cost(context, documents, questions))
    yield Work(node.key, node.reader, *reading)


def summarising(forecast: Forecast, node: Node) -> Iterator[Work]:
    is_kept = forecast.context(node).before_upgrade
    if not (is_kept or awaits_only_corrections(node, forecast.manifest)):
        asked = node.study_as(NarrativeStudy).narratives
        count = USUAL_NARRATIVES if asked == "auto" else asked
        yield from forecast.analysis(node, count, 1400 * count, 250 * count)


def validating(forecast: Forecast, node: Node) -> Iterator[Work]:
    """The reader also answers the validated documents that were not drawn."""
    path, sheet = node.path(question_file(node)), node.study_as(NarrativeStudy).validation
    if not (sheet and path.exists()):
        return
    questions = load_questions(path)
    with forecast.whole_corpus() as corpus:
        listed = corpus.listed.documents
        coded = corpus.loaded(listed[read_coded(node.path(sheet), questions, listed).rows])
    is_chosen = pl.col("document_id").is_in(forecast.chosen(node).implode())
    others = coded.documents.filter(~is_chosen)
    reading = reader_kind(node.reader).cost(forecast.context(node), others, questions)
    yield Work(node.key, node.reader, *reading)


def _usual_questions() -> list[Question]:
    """Questions of the usual size, for a study whose own are yet to be designed."""
    options = {f"option_{number}": "word " * 16 for number in range(3)}
    return [
        Question(id=f"q{n}", text=f"{n} {'word ' * 14}", options=options) for n in range(WANTED)
    ]
