"""Drawing the map of casts, and placing later documents on it."""

import numpy as np
import polars as pl

from narrative_pipeline.engine.rows import Rows
from narrative_pipeline.engine.step import Output
from narrative_pipeline.methods.actants.atlas import LISTED_NEIGHBOURS, Atlas, neighbour_table
from narrative_pipeline.methods.actants.clusters import name_clusters, typical_casts
from narrative_pipeline.methods.actants.declarations import PLACED_SHARE, actant_settings
from narrative_pipeline.methods.actants.passages import telling_passages
from narrative_pipeline.methods.actants.tables import (
    ACTANT_CASTS,
    ACTANT_CLUSTERS,
    ACTANT_MAP,
    ACTANT_NEIGHBOURS,
    ACTANTS,
)
from narrative_pipeline.methods.actants.vectors import Embed, by_spelling
from narrative_pipeline.models.neighbours import nearest_neighbours
from narrative_pipeline.store.manifest import Result
from narrative_pipeline.store.tables.study import PASSAGES
from narrative_pipeline.study.context import StudyContext


def actant_map(context: StudyContext) -> Output:
    node, casts, kept = context.node, context.frame("actants", "casts"), context.kept
    embed = context.embedder.embed if context.embedder else by_spelling
    if kept:
        atlas = context.load(kept, "atlas", Atlas)
        vectors, positions = _carried_over(context, kept, atlas, casts, embed)
        neighbours = nearest_neighbours(vectors, LISTED_NEIGHBOURS)
    else:
        atlas, neighbours = Atlas.fit(
            _told(context, casts), embed, actant_settings(node), node.study.seed
        )
        vectors, positions = atlas.vectors, atlas.positions
    located = casts.hstack(atlas.locate(vectors, positions))
    sizes = located.group_by("cluster").len("documents")
    actors = dict(context.scan(ACTANTS).select("mention", "actor").unique().collect().rows())
    clusters = name_clusters(located, actors).join(sizes, on="cluster", maintain_order="left")
    placed = max(0, len(casts) - len(atlas.vectors))
    return Output(
        {
            ACTANT_MAP: located,
            ACTANT_NEIGHBOURS: neighbour_table(casts["document_id"], neighbours),
            ACTANT_CLUSTERS: clusters,
            ACTANT_CASTS: typical_casts(located),
        },
        {"atlas": atlas, "vectors": Rows(vectors)},
        facts={
            "documents_in": len(casts),
            "documents_out": len(casts),
            "representation": actant_settings(node).representation,
            "embedder": context.embedder.name if context.embedder else "none (spelling only)",
            "dimensions": atlas.space.width,
            "clusters": len(clusters),
            "silhouette": atlas.silhouette,
            "placed_later": placed,
        },
        measures={PLACED_SHARE: placed / len(casts)},
    )


def _told(context: StudyContext, casts: pl.DataFrame) -> pl.DataFrame:
    if actant_settings(context.node).representation == "published":
        return casts
    documents = context.documents_named(casts["document_id"])
    theirs = context.scan(PASSAGES).filter(
        pl.col("document_id").is_in(documents["document_id"].implode())
    )
    on_subject = theirs.collect() if context.node.study.interest else None
    return casts.with_columns(telling_passages(documents, on_subject))


def _carried_over(
    context: StudyContext, kept: Result, atlas: Atlas, casts: pl.DataFrame, embed: Embed
) -> tuple[np.ndarray, np.ndarray]:
    """Vectors and positions: as they were for earlier documents, and by the atlas for the rest."""
    earlier = context.update_of(kept).unchanged(context.table(ACTANT_MAP, kept).with_row_index())
    found = casts.select("document_id").join(
        earlier, on="document_id", how="left", maintain_order="left"
    )
    vectors = context.load(kept, "vectors", Rows).values[found["index"].fill_null(0).to_numpy()]
    positions = found.select("x", "y").to_numpy(writable=True)
    if (is_new := found["index"].is_null()).any():
        rows = is_new.to_numpy()
        vectors[rows] = atlas.space.transform(_told(context, casts.filter(is_new)), embed)
        positions[rows] = atlas.place(vectors[rows])
    return vectors, positions
