"""Which rows of the files are documents, and their years, ids and languages."""

import polars as pl

from narrative_pipeline.corpus.bulk import AT, Bulk
from narrative_pipeline.corpus.dates import parse_dates
from narrative_pipeline.corpus.files.cells import CAVEAT, FAULT, ROW
from narrative_pipeline.corpus.files.gathering import ABOUT_CORPUS, NO_DOCUMENTS, SOURCE
from narrative_pipeline.corpus.files.parsing import (
    FIRST_HASH,
    HASH,
    LEFT_BLANK,
    WITHDRAWN,
)
from narrative_pipeline.corpus.roles import DATE, ID, LANGUAGE, YEAR, role_names, within_years
from narrative_pipeline.corpus.settings import CorpusSettings
from narrative_pipeline.corpus.sources.source import DOWNLOADED_TWICE, NO_POST
from narrative_pipeline.corpus.text.language_codes import (
    GUESS,
    SURE,
    language_code,
    language_codes,
    settle_languages,
)
from narrative_pipeline.errors import UserError

_PLACE = pl.concat_str(SOURCE, pl.col(ROW).cast(pl.String), separator=", row ", ignore_nulls=True)
_REPEAT = "repeats the id '{}' and its text"
_IS_ROUTINE = pl.col(FAULT).is_in(
    [ABOUT_CORPUS, DOWNLOADED_TWICE, LEFT_BLANK, NO_DOCUMENTS, NO_POST, WITHDRAWN]
)
_IS_ROUTINE |= pl.col(FAULT).str.contains(f"^{_REPEAT.format('.*')}$")


class Sifting:
    """The rows still in play, with an account of those that are not.

    Ten million of them fit in memory, as each column is fetched from the bulk when it is needed.
    """

    def __init__(self, rows: pl.DataFrame, bulk: Bulk, settings: CorpusSettings) -> None:
        """The rows have AT, SOURCE, ROW, ID and FAULT."""
        self.rows, self.bulk, self.settings = rows, bulk, settings
        self.found = rows.group_by(SOURCE, maintain_order=True).len("rows")
        self._rejected: list[pl.DataFrame] = []
        self.notes: list[str] = []
        self.duplicate_ids = 0
        caveats = rows.select(SOURCE, ROW, self._fetched(CAVEAT)).drop_nulls(CAVEAT)
        for (caveat,), group in caveats.group_by(CAVEAT, maintain_order=True):
            self.notes.append(f"In {_some(group.select(_PLACE)[SOURCE])}, {caveat}.")

    @property
    def metadata(self) -> list[str]:
        return [name for name in self.bulk.schema if not name.startswith("_")]

    def column(self, name: str) -> pl.Series:
        return self.rows[name] if name in self.rows.columns else self._fetched(name)

    def _fetched(self, name: str) -> pl.Series:
        return self.bulk.column(name, self.rows[AT])

    def rejected(self) -> pl.DataFrame:
        return pl.concat(self._rejected).select(source=_PLACE, reason=FAULT)

    def set_aside(self, reason: pl.Expr) -> None:
        """Reject the rows for which `reason` is not null."""
        rows = self.rows.with_columns(reason.alias(FAULT))
        self._rejected.append(rows.select(SOURCE, ROW, FAULT).drop_nulls(FAULT))
        self.rows = rows.drop(FAULT)
        rejected = self._rejected[-1].select(source=_PLACE, reason=FAULT)
        if rejected.is_empty():
            return
        like = pl.col("reason").str.replace_all(r"'.*'|\d+", "").alias("kind")
        kinds = rejected.group_by(like).agg("source", pl.col("reason").first())
        kinds = kinds.sort(pl.col("source").list.len(), "kind", descending=True)
        if len(rejected) == len(rows):
            source, why = kinds["source"][0][0], kinds["reason"][0]
            raise UserError(f"The corpus has no usable document. {source}: {why}")
        for kind in kinds.head(5).iter_rows(named=True):
            self.notes.append(f"Set aside {_some(kind['source'])}: {kind['reason']}.")
        self.rows = self.rows.filter(rows[FAULT].is_null())

    def read_dates(self) -> None:
        parsed = {}
        for role in (YEAR, DATE):
            what = f"The corpus's '{role_names(self.settings)[role][0]}'"
            parsed[role], notes = parse_dates(self._fetched(role), self.settings.dates, what)
            self.notes += notes
        self.rows = self.rows.with_columns(
            parsed[YEAR]["year"].fill_null(parsed[DATE]["year"]).alias(YEAR),
            parsed[DATE]["date"].fill_null(parsed[YEAR]["date"]).alias(DATE),
        )

    def keep_years(self, undated: bool) -> None:
        """Other years were not asked for, and so are counted but not listed as rejected."""
        if not self.settings.years:
            return
        year = self.rows[YEAR]
        kept = self.rows.filter(within_years(pl.col(YEAR), self.settings).fill_null(True))
        if kept.is_empty():
            raise UserError(
                f"No document is within corpus.years: they date from {year.min()!s} to "
                f"{year.max()!s}, so change or remove that setting"
            )
        if outside := len(self.rows) - len(kept):
            spans = ", ".join(f"{a}-{b}" if a < b else f"{a}" for a, b in self.settings.years)
            self.notes.append(f"Outside corpus.years ({spans}), and left out: {outside:,}.")
        self.rows = kept
        if not undated:
            reason = "has no year, though corpus.years is set; give it one, or remove that setting"
            self.set_aside(pl.when(pl.col(YEAR).is_null()).then(pl.lit(reason)))

    def give_ids(self) -> None:
        """A row without an id takes one from its text and date, which no other row can change."""
        id_ = pl.col(ID)
        if self.rows[ID].has_nulls():
            when = pl.coalesce(pl.col(DATE).cast(pl.String), pl.col(YEAR).cast(pl.String))
            hashes = self.bulk.column(pl.coalesce(FIRST_HASH, HASH), self.rows[AT])
            made = pl.concat_str(when, hashes, separator="-", ignore_nulls=True)
            rows = self.rows.with_columns(_made=pl.when(id_.is_null()).then(made))
            repeat = pl.int_range(1, pl.len() + 1).over("_made")
            made = pl.concat_str(
                "_made", pl.when(repeat > 1).then(repeat), separator="-", ignore_nulls=True
            )
            self.rows = rows.with_columns(id_.fill_null(made)).drop("_made")
        self.rows = self.rows.with_columns(id_.str.normalize("NFC"))
        if self.rows[ID].n_unique() == len(self.rows):
            return
        self.rows = self.rows.with_columns(self.bulk.column(pl.col(HASH).hash(), self.rows[AT]))
        repeated, differs = ~id_.is_first_distinct(), pl.col(HASH) != pl.col(HASH).first().over(ID)
        self.duplicate_ids = self.rows.select(differs.sum()).item()
        clash = pl.format(
            "a different text has the id '{}' already; make ids distinct, or set columns.id to "
            "several columns or to `none`",
            id_,
        )
        again = pl.format(_REPEAT, id_)
        self.set_aside(pl.when(differs).then(clash).when(repeated).then(again))
        self.rows = self.rows.drop(HASH)

    def read_languages(self) -> None:
        self.rows = self.rows.with_columns(language_codes(self._fetched(LANGUAGE)))

    def give_languages(self) -> None:
        given = self.rows[LANGUAGE]
        if self.settings.language:
            given = given.fill_null(language_code(self.settings.language))
        languages = given
        if given.has_nulls():
            languages = settle_languages(given, pl.DataFrame([*map(self._fetched, (GUESS, SURE))]))
            counts = languages.filter(given.is_null()).value_counts()
            counts = counts.sort("count", LANGUAGE, descending=[True, False]).head(8)
            found = ", ".join(f"{code} {count:,}" for code, count in counts.rows())
            self.notes.append(f"Languages detected from the text: {found}.")
        self.rows = self.rows.with_columns(languages)

    def files(self) -> pl.DataFrame:
        rejected = (
            pl.concat(self._rejected)
            .group_by(SOURCE)
            .agg(
                set_aside=(~_IS_ROUTINE).sum(),
                routine=_IS_ROUTINE.sum(),
                reason=pl.col(FAULT).filter(~_IS_ROUTINE).mode().sort().first(),
                first_rows=pl.col(ROW).filter(~_IS_ROUTINE).drop_nulls().sort().head(5),
            )
        )
        files = self.found
        for counts in (self.rows.group_by(SOURCE).len("kept"), rejected):
            files = files.join(counts, SOURCE, "left", maintain_order="left")
        counted = ["kept", "set_aside", "routine"]
        files = files.with_columns(pl.col(counted).fill_null(0), pl.col("first_rows").fill_null([]))
        outside = pl.col("rows") - pl.sum_horizontal(counted)
        return files.with_columns(pl.col(SOURCE).cast(pl.String), outside=outside).rename(
            {SOURCE: "source"}
        )


def _some(sources: pl.Series | list[str]) -> str:
    return sources[0] if len(sources) == 1 else f"{sources[0]} and {len(sources) - 1:,} more"
