"""What reading the roles would take."""

from collections.abc import Iterator

from narrative_pipeline.engine.node import Node
from narrative_pipeline.llm.messages import Estimate
from narrative_pipeline.methods.actants.declarations import role_reader
from narrative_pipeline.methods.actants.steps.casting import open_caster
from narrative_pipeline.methods.actants.table_reader import TableCaster
from narrative_pipeline.study.forecast import Forecast, Work


def casting(forecast: Forecast, node: Node) -> Iterator[Work]:
    caster, spec = open_caster(forecast.context(node)), role_reader(node).spec
    if isinstance(caster, TableCaster):
        with forecast.whole_corpus() as corpus:
            covered = int(caster.covers(corpus.listed.documents["document_id"]).sum())
        yield Work(node.key, spec, min(covered, node.study.documents), Estimate())
    else:
        yield Work(node.key, spec, *forecast.reading(node, caster.estimate))
