"""Text to counts against scikit-learn's CountVectorizer, on all the General Debate speeches."""

import polars as pl
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.common import data_path, record, timed
from narrative_pipeline.corpus.counts import count_words, stack_counts


def main() -> None:
    speeches = pl.read_parquet(data_path("ungdc/speeches.parquet"))
    texts = speeches["text"]
    years = [cell["text"] for cell in speeches.partition_by("year")]
    strings = texts.to_list()
    count_words(texts[:1], "en")  # loads the compiled kernel
    methods = {
        "CountVectorizer": lambda: CountVectorizer().fit_transform(strings),
        "count_words": lambda: count_words(texts, "en").matrix,
        "count_words by year, stacked": lambda: (
            stack_counts([count_words(year, "en") for year in years]).matrix
        ),
    }
    rows = []
    for method, count in methods.items():
        matrix, seconds = timed(count)
        rows.append({"method": method, "words": matrix.shape[1], "seconds": seconds})
        rows[-1]["times faster"] = rows[0]["seconds"] / seconds
    record("counts", rows)


if __name__ == "__main__":
    main()
