"""How far the reading and the predictions can be trusted."""

import altair as alt
import polars as pl

from narrative_pipeline.report import charts
from narrative_pipeline.report.charts import Figure
from narrative_pipeline.report.section import Section
from narrative_pipeline.report.view import StudyView

MOST_FAILURES = 20


def build(view: StudyView) -> Section | None:
    if not view.narratives and not view.checks:
        return None
    asked = view.table("questions").select("question_id", "text").unique(maintain_order=True)
    agreement = view.table("agreement").join(
        asked, on="question_id", how="left", maintain_order="left"
    )
    confusion = view.table("confusion").filter(pl.col("documents") > 0)
    failures = view.table("failed_answers").sort("document_id").collect()
    recall = view.table("selection_recall").collect().to_dicts()
    context = {
        "recall": recall[0] if recall else None,
        "calibration": _calibration(view),
        "agreement": agreement.collect().rows_by_key(["first", "second"], named=True),
        "confusion": confusion.collect().rows_by_key("question_id", named=True),
        "quotes": view.answers["quote_start"].count(),
        "unsupported": view.answers["unsupported"].sum(),
        "failures": failures.head(MOST_FAILURES).to_dicts(),
        "failed": failures.height,
    }
    return Section("quality", "Reliability", context)


def _calibration(view: StudyView) -> Figure | None:
    bands = view.table("calibration").filter(pl.col("answers") > 0).collect()
    if bands.is_empty():
        return None
    gap, answers = (pl.col("confidence") - pl.col("accuracy")).abs(), pl.col("answers")
    error = bands.select((gap * answers).sum() / answers.sum()).item()
    scale = alt.Scale(domain=[0, 1])
    x = alt.X(
        "confidence:Q", scale=scale, axis=alt.Axis(format="%", tickCount=5, title="Confidence")
    )
    y = alt.Y(
        "accuracy:Q", scale=scale, axis=alt.Axis(format="%", tickCount=5, title="How often right")
    )
    diagonal = alt.Chart(alt.InlineData([{"confidence": end, "accuracy": end} for end in (0, 1)]))
    dots = (
        alt.Chart(charts.ROWS)
        .mark_circle(color=charts.SLATE, opacity=0.85)
        .encode(
            size=alt.Size("answers:Q", scale=alt.Scale(type="sqrt", range=[15, 300]), legend=None),
            tooltip=[
                alt.Tooltip("confidence:Q", title="Confidence", format=".0%"),
                alt.Tooltip("accuracy:Q", title="Right", format=".0%"),
                alt.Tooltip("answers:Q", title="Answers", format=","),
            ],
        )
    )
    line = diagonal.mark_line(color=charts.MUTED, strokeDash=[4, 4], strokeWidth=1)
    return Figure(
        "Are predictions as sure as they should be?",
        f"Each read document was predicted as if unread. On the dashed line, confidence matches "
        f"how often the prediction is right; the mean gap is "
        f"{100 * error:.1f} points. Larger dots hold more answers.",
        alt.layer(line, dots).encode(x=x, y=y).properties(height=280),
        bands.select("confidence", "accuracy", "answers"),
    )
