"""Figures: a Vega-Lite chart, its rows, and the choices that filter them in static/figures.js."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import altair as alt
import polars as pl
from rich.cells import cell_len

from narrative_pipeline.report.packing import columns, pack
from narrative_pipeline.report.shares import Grain
from narrative_pipeline.report.view import StudyView
from narrative_pipeline.report.wording import wrapped

INK, MUTED, RULE, SLATE = "#1c1f23", "#5c636b", "#e4e2dc", "#34506b"
THEME = {
    "font": "Inter, 'Helvetica Neue', 'Segoe UI', Arial, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        **{"labelColor": MUTED, "titleColor": MUTED, "labelFontSize": 12, "titleFontSize": 12},
        **{"gridColor": RULE, "domainColor": MUTED, "tickColor": MUTED, "titleFontWeight": 400},
    },
    "axisY": {"domain": False, "ticks": False, "labelPadding": 8},
    "legend": {"labelFontSize": 12, "labelColor": INK, "labelLimit": 600, "orient": "top"},
    "title": {"anchor": "start", "fontSize": 17, "subtitleColor": MUTED, "offset": 18},
    "facet": {"spacing": 32},
}
FEW_GROUPS = 6
ROWS = alt.NamedData("rows")
COLOUR = alt.Color("colour:N", scale=None)
PERCENT = alt.Axis(format="%", tickCount=4, title=None)
# What a click hands to the list of documents, and what the tooltip tells.
LINKS = ("narrative", "question", "answer", "span", "when", "column", "value")
DRAWN = ("panel", "order", "colour", "share", "low", "high", "documents", "documents_read")
INTERVAL = (
    "isValid(datum.low) ? format(datum.low, '.1%') + ' to ' + format(datum.high, '.1%') : 'none'"
)


@dataclass(frozen=True)
class Figure:
    title: str
    note: str
    chart: alt.TopLevelMixin  # on ROWS; scripts fit its width to the page
    rows: pl.DataFrame
    choices: Mapping[str, str] = field(default_factory=dict)  # label, by column of the rows

    def options(self, column: str) -> list[str]:
        return self.rows[column].unique(maintain_order=True).to_list()

    @property
    def spec(self) -> dict[str, Any]:
        return {**self.chart.to_dict(validate=False), "config": THEME}

    @property
    def packed(self) -> str:
        return pack({"spec": self.spec, "rows": columns(self.rows)})


def panel_titles(titles: Sequence[str]) -> list[str]:
    """Titles in lines of a panel's width, padded so that they all start level."""
    lines = [wrapped(title, 36, 3) for title in titles]
    height = max(map(len, lines), default=0)
    return ["\n".join(title + ["\u00a0"] * (height - len(title))) for title in lines]


def in_narrative_panels(view: StudyView, rows: pl.DataFrame) -> pl.DataFrame:
    panels = pl.DataFrame(
        {
            "narrative": [n.id for n in view.narratives],
            "panel": panel_titles([f"{n.letter}. {n.name}" for n in view.narratives]),
            "colour": [n.colour for n in view.narratives],
        }
    ).with_row_index("order")
    narrative = pl.col("narrative_id").cast(pl.Int64)
    return rows.with_columns(narrative=narrative).join(
        panels, on="narrative", maintain_order="left"
    )


def by_measure(rows: pl.DataFrame, measures: Mapping[str, str]) -> pl.DataFrame:
    """A row for each denominator, given as its label and the suffix of its columns."""
    return pl.concat(
        rows.with_columns(
            *(pl.col(f"{name}{suffix}").alias(name) for name in ("share", "low", "high")),
            measure=pl.lit(label),
        )
        for label, suffix in measures.items()
    )


def drawn(rows: pl.DataFrame, *others: str) -> pl.DataFrame:
    """Only the columns that a figure of shares uses."""
    wanted = dict.fromkeys((*LINKS, *DRAWN, *others))
    return rows.select(name for name in wanted if name in rows.columns)


def with_time(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the period's ends as milliseconds, which no time zone shifts."""
    return rows.with_columns(x=pl.col("start").dt.epoch("ms"), x2=pl.col("end").dt.epoch("ms"))


def time_axis(grain: Grain, padding: int = 16) -> alt.X:
    yearly = grain.period in ("decade", "year")
    axis = alt.Axis(title=None, grid=False, labelFlush=False, labelSeparation=10, tickCount=6)
    if yearly and grain.count <= 8:
        axis.tickCount = {"interval": "year", "step": 10 if grain.period == "decade" else 1}
    axis.format = "%Y" if yearly else "%b %Y" if grain.period == "month" else "%-d %b %Y"
    return alt.X("x:T", scale=alt.Scale(type="utc", padding=padding, nice=False), axis=axis)


def share_tooltip(field: str, title: str) -> list[alt.Tooltip]:
    return [
        alt.Tooltip(f"{field}:N", title=title),
        alt.Tooltip("share:Q", title="Share", format=".1%"),
        alt.Tooltip("interval:N", title="95% interval"),
        alt.Tooltip("documents:Q", title="Documents", format=","),
        alt.Tooltip("documents_read:Q", title="Read", format=","),
    ]


def _dots(base: alt.Chart, size: int) -> alt.Chart:
    """Hollow where no document was read, so that the share is a prediction alone."""
    return (
        base.transform_calculate(
            interval=INTERVAL, fill="datum.documents_read > 0 ? datum.colour : 'white'"
        )
        .mark_point(size=size, opacity=1, strokeWidth=1.3, cursor="pointer")
        .encode(fill=alt.Fill("fill:N", scale=None), stroke=alt.Stroke("colour:N", scale=None))
    )


def _panels(layers: Sequence[alt.Chart], height: Any) -> alt.FacetChart:
    header = alt.Header(
        title=None,
        labelExpr="split(datum.value, '\\n')",
        labelAnchor="start",
        labelAlign="left",
        labelBaseline="top",
        labelFontSize=12.5,
        labelFontWeight=600,
        labelLineHeight=16,
        labelColor=INK,
    )
    facet = alt.Facet("panel:N", sort=alt.EncodingSortField("order", op="min"), header=header)
    chart = alt.layer(*layers, data=ROWS).properties(width=280, height=height)
    return chart.facet(facet=facet, columns=3).resolve_axis(x="independent")


def trend_chart(grain: Grain) -> alt.FacetChart:
    """A panel for each narrative or answer, with its share over time and the interval's band."""
    base = alt.Chart().encode(x=time_axis(grain))
    share = alt.Y("share:Q", axis=PERCENT, scale=alt.Scale(domainMin=0))
    band = {"y": alt.Y("low:Q", axis=PERCENT), "y2": "high:Q", "color": COLOUR}
    tooltip = share_tooltip("when", grain.period.capitalize())
    if grain.crowded:
        dots = _dots(base, 9).encode(y=share, tooltip=tooltip)
        return _panels([base.mark_rule(opacity=0.15).encode(**band), dots], 170)
    line = base.mark_line(strokeWidth=2).encode(y=share, color=COLOUR)
    dots = _dots(base, 42 if grain.count < 15 else 20).encode(y=share, tooltip=tooltip)
    return _panels([base.mark_area(opacity=0.18).encode(**band), line, dots], 170)


def group_chart(labels: pl.Series) -> alt.FacetChart:
    """A panel for each narrative or answer, with a dot and an interval for each `group`."""
    axis = alt.Axis(title=None, labelColor=INK, labelLimit=130, labelPadding=12)
    place = alt.EncodingSortField("place", op="min")
    base = alt.Chart().encode(y=alt.Y("group:N", sort=place, axis=axis))
    share = alt.X("share:Q", axis=PERCENT, scale=alt.Scale(domainMin=0))
    layers = [
        base.mark_rule(strokeWidth=5, opacity=0.3).encode(
            x=alt.X("low:Q", axis=PERCENT), x2="high:Q", color=COLOUR
        ),
        _dots(base, 70).encode(x=share, tooltip=share_tooltip("group", "Group")),
    ]
    if few := labels.n_unique() <= FEW_GROUPS:
        figures = base.mark_text(dy=-13, fontSize=11.5, fontWeight=600, color=INK)
        layers.append(figures.encode(x=share, text=alt.Text("share:Q", format=".0%")))
    chart = _panels(layers, alt.Step(42 if few else 21))
    longest = max(map(cell_len, labels.unique()), default=0)
    return chart.properties(usermeta={"labelWidth": min(155, 30 + 6.5 * longest)})
