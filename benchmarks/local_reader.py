"""The local reader, as it is shipped, on subjects that it was not learned from.

python -m benchmarks.local_reader [stem_cells] [iraq] [cards] [twins] [speed] [--write]

With --write, these answers and the held-out ones of `benchmarks.local_learning` replace the
measurements that the package ships.
"""

import argparse
import json
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.common import RESULTS, data_path, record
from benchmarks.local_learning import MADE_UP
from benchmarks.local_scores import agreement, answer_rows, calibration, measured
from benchmarks.local_subjects import CACHE, LABELS
from narrative_pipeline.study.questions import NOT_ADDRESSED, Question, load_questions
from narrative_pipeline.study.readers.local_reader import LocalReader
from narrative_pipeline.study.readers.local_weights import LEARNED

STEM_CELLS = "Embryonic stem cell research"
# One question for each of the five claims of CARDS, with an option for each sub-claim.
CLAIMS = {
    "1_1": "Ice and snow are not melting.",
    "1_2": "Global cooling is coming.",
    "1_3": "The weather is cold.",
    "1_4": "Global warming has paused.",
    "1_6": "Sea-level rise is overstated.",
    "1_7": "Extreme weather is not increasing.",
    "2_1": "Climate change comes from natural cycles.",
    "2_3": "There is no evidence that carbon dioxide drives warming.",
    "3_1": "Climate sensitivity is low.",
    "3_2": "Species are not harmed by climate change.",
    "3_3": "CO2 is beneficial.",
    "4_1": "Climate policies do harm.",
    "4_2": "Climate policies are ineffective.",
    "4_4": "Clean energy does not work.",
    "4_5": "Fossil fuels are needed.",
    "5_1": "Climate science is unreliable.",
    "5_2": "The climate movement is alarmist or biased.",
}


def scored(
    kind: str,
    reader: LocalReader,
    documents: pl.DataFrame,
    questions: Sequence[Question],
    truth: pl.DataFrame,
) -> pl.DataFrame:
    """`truth` has each document's `id`, and a column for each question."""
    answers, known = reader.read(documents, questions).answers, truth.rows_by_key("id", named=True)
    truths = [known[answer.document_id][0][answer.question_id] for answer in answers]
    return pl.DataFrame(answer_rows(kind, kind, answers, truths), infer_schema_length=None)


def _in_english(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select("text", document_id="id", language=pl.lit("en"))


def _debate() -> tuple[pl.DataFrame, list[Question]]:
    speeches = pl.read_parquet(data_path("debates/speeches.parquet")).filter(debate="d204")
    return speeches, load_questions(data_path("debates/d204_questions.yaml"))


def stem_cells() -> pl.DataFrame:
    (speeches, questions), truth = _debate(), pl.read_csv(data_path("debates/d204_answers.csv"))
    documents = _in_english(speeches.join(truth, on="id", how="semi", maintain_order="left"))
    reader = LocalReader(None, CACHE, interest=STEM_CELLS)
    return scored("stem cells", reader, documents, questions, truth)


@cache
def iraq_study() -> tuple[LocalReader, pl.DataFrame, list[Question]]:
    """The 200 speeches of 2002-2007 that name Iraq most, read in the passages that are selected."""
    from benchmarks.selection import embedder_for, iraq_corpus, select

    corpus, mentions = iraq_corpus()[0], pl.col("text").str.count_matches("Iraq")
    passages = select("The Iraq War", corpus, embedder_for(corpus.documents)).passages
    documents = corpus.documents.sort(mentions, "document_id", descending=[True, False]).head(200)
    reader = LocalReader(None, CACHE, passages, "The Iraq War")
    return reader, documents, load_questions(data_path("iraq/questions.yaml"))


def iraq() -> pl.DataFrame:
    return scored("Iraq", *iraq_study(), pl.read_csv(data_path("iraq/answers.csv")))


def cards() -> pl.DataFrame:
    """150 paragraphs of the test split that make a claim."""
    questions = [
        Question(id=c, text=f"Claim {c}", options={k: s for k, s in CLAIMS.items() if k[0] == c})
        for c in "12345"
    ]
    claim = pl.col("subclaim")
    paragraphs = (
        pl.read_parquet(data_path("cards/paragraphs.parquet"))
        .filter(pl.col("split") == "test", claim != "0_0")
        .sample(150, seed=0)
    )
    answers = {
        q.id: pl.when(claim.is_in(list(q.options))).then(claim).otherwise(pl.lit(NOT_ADDRESSED))
        for q in questions
    }
    reader, truth = LocalReader(None, CACHE), paragraphs.select("id", **answers)
    return scored("CARDS", reader, _in_english(paragraphs), questions, truth)


def twins() -> pl.DataFrame:
    """The truth here is what the reader makes of the same speech in English."""
    filed = pl.read_parquet(data_path("languages/un_2024_fr_es_ar_ru.parquet"))
    filed = filed.filter(pl.col("language").is_in(["fr", "es"]))
    filed = filed.select("text", "language", document_id=pl.col("country") + "_79_2024")
    english = pl.scan_parquet(data_path("ungdc/speeches.parquet"))
    english = english.filter(pl.col("id").is_in(filed["document_id"].implode())).collect()
    reader, questions = LocalReader(None, CACHE), load_questions(LABELS / "twins.yaml")
    answers = pl.DataFrame(
        reader.read(_in_english(english), questions).answers, infer_schema_length=None
    )
    truth = answers.pivot("question_id", index="document_id", values="answer")
    return pl.concat(
        scored(f"twins, {language}", reader, part, questions, truth.rename({"document_id": "id"}))
        for (language,), part in filed.group_by("language", maintain_order=True)
    )


def speed(count: int = 20) -> None:
    """Whole speeches of the stem-cell debate, with empty caches, once the models have loaded."""
    speeches, questions = _debate()
    documents = _in_english(speeches.sample(count + 1, seed=0))
    with TemporaryDirectory() as folder:
        reader = LocalReader(None, Path(folder), interest=STEM_CELLS)
        times = [time.process_time()]
        for part in (documents[:1], documents[1:]):
            reader.read(part, questions)
            times.append(time.process_time())
    start_up, each = times[1] - times[0], (times[2] - times[1]) / count
    record("local_speed", [{"CPU seconds to start": start_up, "CPU seconds a speech": each}])


def main() -> None:
    sets = {read.__name__: read for read in (stem_cells, iraq, cards, twins)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*sets, "speed"])
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    for name in filter(sets.__contains__, arguments.parts):
        answers = sets[name]()
        answers.write_parquet(RESULTS / f"local_answers_{name}.parquet")
        record(f"local_{name}", agreement(answers))
    if "speed" in arguments.parts:
        speed()
    if arguments.write:
        answers = held_out_answers()
        record("local_calibration", calibration(answers))
        (LEARNED / "measured.json").write_text(json.dumps(measured(answers), indent=1) + "\n")


def held_out_answers() -> pl.DataFrame:
    """What the last runs of this benchmark and of `local_learning` gave for English."""
    names = ["held_out_english", "answers_cards", "answers_stem_cells", "answers_iraq"]
    answers = pl.concat(pl.read_parquet(RESULTS / f"local_{name}.parquet") for name in names)
    return answers.filter(
        ~pl.col("kind").is_in(["sides", "long statements", "few questions", *MADE_UP])
    )


if __name__ == "__main__":
    main()
