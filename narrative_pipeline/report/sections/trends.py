"""The narratives over time."""

from statistics import median

import altair as alt
import polars as pl

from narrative_pipeline.report import charts, shares
from narrative_pipeline.report.charts import Figure
from narrative_pipeline.report.section import Section
from narrative_pipeline.report.shares import Grain
from narrative_pipeline.report.view import UNGROUPED, StudyView

MEASURES = {shares.ON_SUBJECT: "", "all documents": "_of_all"}
MOST_GROUPS = 12
MOST_TABLE_ROWS = 300
BAND_NOTE = "Shading is the 95% interval. A hollow dot rests on predictions alone."


def build(view: StudyView) -> Section | None:
    grains = shares.grains(view) if view.narratives else []
    if not grains:
        return None
    main, *finer = grains
    rows = shares.by_time(view, main)
    periods = rows.unique("start", keep="first", maintain_order=True)
    last, usual = periods.row(-1, named=True), median(periods["documents"].tail(6).head(-1))
    table = rows.join(periods.select("start").tail(MOST_TABLE_ROWS), on="start", how="semi")
    context = {
        "period": main.period,
        "stacked": _stacked(view, main),
        "trend": _trend(view, main) if len(view.narratives) > 1 else None,
        "finer": [(grain.period, _trend(view, grain)) for grain in finer],
        "counts": _counts(main, periods),
        "thin_end": last if last["documents"] < 0.7 * usual else None,
        "table": table.sort("start").rows_by_key("when", named=True, include_key=True),
        "left_out": max(0, main.count - MOST_TABLE_ROWS),
    }
    return Section("trends", "Over time", context)


def at_a_glance(view: StudyView) -> Figure | None:
    grains = shares.grains(view) if view.narratives else []
    return _stacked(view, grains[0], small=True) if grains else None


def _trend(view: StudyView, grain: Grain) -> Figure:
    rows = shares.over_time(view, "prevalence", grain.period)
    parts = [rows.filter(UNGROUPED).with_columns(group=pl.lit("all"))]
    for column in view.compare:
        values = shares.group_values(shares.by_group(view, column))[:MOST_GROUPS]
        group = pl.col("group_by") + ": " + pl.col("group_value")
        chosen = rows.filter(pl.col("group_value").is_in(values), group_by=column)
        parts.append(chosen.with_columns(group=group).sort("group", maintain_order=True))
    found = pl.concat(parts).rename({"group_by": "column", "group_value": "value"}).collect()
    found = charts.by_measure(charts.in_narrative_panels(view, charts.with_time(found)), MEASURES)
    return Figure(
        f"Each narrative’s share, by {grain.period}",
        BAND_NOTE if found["low"].count() else "These estimates have no intervals.",
        charts.trend_chart(grain),
        charts.drawn(found, "x", "measure", "group"),
        {"measure": "Share of", "group": "Group"},
    )


def _bars(grain: Grain) -> alt.Chart:
    """Bars that stand on their period's first day, a little narrower than the period."""
    return (
        alt.Chart(charts.ROWS)
        .transform_calculate(half="0.4 * (datum.x2 - datum.x)")
        .transform_calculate(x2="datum.x + datum.half", x="datum.x - datum.half")
        .mark_rect(cursor="pointer")
        .encode(x=charts.time_axis(grain, padding=4), x2="x2:T")
    )


def _stacked(view: StudyView, grain: Grain, small: bool = False) -> Figure:
    rows = charts.with_time(shares.by_time(view, grain))
    rows = charts.by_measure(rows, {"all documents": "_of_all"})
    legend = None if small else alt.Legend(title=None, columns=1)
    names = {n.id: f"{n.letter}. {n.name}" for n in view.narratives}
    rows = charts.in_narrative_panels(view, rows).with_columns(
        panel=pl.col("narrative").replace_strict(names)
    )
    colours = alt.Scale(domain=list(names.values()), range=[n.colour for n in view.narratives])
    chart = (
        _bars(grain)
        .transform_stack(["bottom", "top"], "share", ["when"], sort=[alt.SortField("order")])
        .transform_calculate(interval=charts.INTERVAL)
        .encode(
            y=alt.Y("top:Q", axis=charts.PERCENT),
            y2="bottom:Q",
            color=alt.Color("panel:N", scale=colours, legend=legend),
            tooltip=[
                alt.Tooltip("panel:N", title="Narrative"),
                *charts.share_tooltip("when", grain.period.capitalize()),
            ],
        )
    )
    return Figure(
        f"How much of the corpus is on the subject, and what it says, by {grain.period}",
        "Share of all documents, each weighted by how much it says on the subject.",
        chart.properties(height=108, background="transparent")
        if small
        else chart.properties(height=260),
        charts.drawn(rows, "x", "x2"),
    )


def _counts(grain: Grain, periods: pl.DataFrame) -> Figure:
    read = pl.col("documents_read")
    kinds = {"read": (read * 0, read), "predicted": (read, pl.col("documents"))}
    rows = pl.concat(
        charts.with_time(periods).select(
            *("x", "x2", "span", "when"),
            basis=pl.lit(kind),
            bottom=bottom,
            top=top,
            count=top - bottom,
        )
        for kind, (bottom, top) in kinds.items()
    )
    colours = alt.Scale(domain=list(kinds), range=["#3d444c", "#c9ccd0"])
    chart = _bars(grain).encode(
        y=alt.Y("top:Q", axis=alt.Axis(title=None, tickCount=3, tickMinStep=1)),
        y2="bottom:Q",
        color=alt.Color("basis:N", scale=colours, legend=alt.Legend(title=None)),
        tooltip=[
            alt.Tooltip("when:N", title=grain.period.capitalize()),
            alt.Tooltip("basis:N", title="Basis"),
            alt.Tooltip("count:Q", title="Documents", format=","),
        ],
    )
    return Figure(f"Documents behind each {grain.period}", "", chart.properties(height=90), rows)
