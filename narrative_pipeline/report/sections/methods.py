"""What was done: the steps' counts, the settings, the models with their prompts, and the cost."""

from importlib.metadata import version

import polars as pl

from narrative_pipeline.report.section import Section
from narrative_pipeline.report.view import StudyView

MOST_REASONS = 10


def build(view: StudyView) -> Section:
    calls = view.table("calls")
    usage, prompts, rejected = pl.collect_all(
        [
            calls.group_by("model", "purpose")
            .agg(
                pl.col("input_tokens", "output_tokens").sum(),
                calls=pl.len(),
                cost=pl.when(pl.col("cost").count() > 0).then(pl.col("cost").sum()),
                first=pl.col("call_id").min(),
            )
            .sort("first"),
            calls.group_by("purpose")
            .agg(pl.col("instructions").get(pl.col("call_id").arg_max()))
            .sort("purpose"),
            view.table("rejected_documents")
            .group_by("reason")
            .len()
            .sort(-pl.col("len").cast(pl.Int64), "reason"),
        ]
    )
    context = {
        "usage": usage.to_dicts(),
        "prompts": prompts.to_dicts(),
        "rejected": rejected["len"].sum(),
        "reasons": rejected.head(MOST_REASONS).rows(),
        "version": version("narrative-pipeline"),
    }
    return Section("methods", "Methods", context)
