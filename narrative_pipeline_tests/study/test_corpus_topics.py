import numpy as np
import polars as pl
import pytest

from narrative_pipeline.corpus.counts import count_words, stack_counts
from narrative_pipeline.errors import UserError
from narrative_pipeline.study.topics import Topics, fit_topics

# Three subjects, word for word in each language.
SUBJECTS = {
    "en": [
        "agriculture irrigation fertiliser wheat farmer harvest",
        "hospital vaccination epidemic nurse patient illness",
        "artillery invasion battalion soldier army battle",
    ],
    "fr": [
        "agriculture irrigation fertilisant blé paysan récolte",
        "hôpital vaccination épidémie infirmière patiente maladie",
        "artillerie invasion bataillon soldat armée combat",
    ],
    "zh": [
        "农业 灌溉 化肥 小麦 农民 丰收",
        "医院 疫苗 疫情 护士 病人 疾病",
        "炮兵 入侵 部队 士兵 军队 战斗",
    ],
    "ja": [
        "農業 水田 肥料 小麦 農家 収穫",
        "病院 ワクチン 感染 看護 患者 病気",
        "大砲 侵略 部隊 兵士 軍隊 戦闘",
    ],
}
JOINERS = {"en": " and the ", "fr": " et la ", "zh": "的", "ja": "の"}


class Dictionary:
    """An embedder to which translations are identical and all else is unrelated."""

    def embed(self, texts):
        lists = [" ".join(subjects).split() for subjects in SUBJECTS.values()]
        places = {word: place for words in lists for place, word in enumerate(words)}
        return np.eye(19)[[places.get(text, 18) for text in texts]]


def corpus(seed=0, **sizes):
    """Counts, languages and the subject of each document."""
    rng = np.random.default_rng(seed)
    parts, languages, subjects = [], [], []
    for language, size in sizes.items():
        own = [row % 3 for row in range(size)]
        drawn = (rng.choice(SUBJECTS[language][subject].split(), 25) for subject in own)
        parts.append(count_words(pl.Series(map(JOINERS[language].join, drawn)), language))
        languages += [language] * size
        subjects += own
    return stack_counts(parts), pl.Series(languages), np.array(subjects)


def assert_topics_are_the_subjects(topics, shares, subjects):
    pairs = set(zip(shares.argmax(axis=1).tolist(), subjects.tolist(), strict=True))
    assert len(pairs) == len(dict(pairs)) == 3
    for row in topics.table().iter_rows(named=True):
        expected = SUBJECTS[row["language"]][dict(pairs)[row["topic_id"]]].split()
        assert set(row["top_words"][:6]) == set(expected)


@pytest.mark.parametrize("language", SUBJECTS)
def test_thirty_texts_give_topics_of_real_words(language):
    counts, languages, subjects = corpus(**{language: 30})
    topics, shares = fit_topics(counts, languages)
    assert_topics_are_the_subjects(topics, shares, subjects)
    assert topics.converged
    assert topics.table()["npmi"].min() > 0.5


@pytest.mark.parametrize(
    ("sizes", "embedder"),
    [
        ({"en": 30, "fr": 30}, None),
        ({"en": 90, "fr": 9}, None),
        ({"en": 30, "zh": 30, "fr": 21}, Dictionary()),
    ],
)
def test_languages_share_topics(sizes, embedder):
    counts, languages, subjects = corpus(**sizes)
    topics, shares = fit_topics(counts, languages, 3, embedder=embedder)
    assert_topics_are_the_subjects(topics, shares, subjects)
    assert len(topics.table()) == 3 * len(sizes)
    assert not topics.notes


def test_a_language_that_cannot_be_linked_has_its_own_topics_and_a_note():
    topics, shares = fit_topics(*corpus(en=33, zh=30)[:2], 6)
    assert topics.table()["language"].to_list() == ["en"] * 3 + ["zh"] * 3
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
    assert "'zh'" in topics.notes[0]


def test_saved_topics_score_documents_as_the_fit_did(tmp_path):
    counts, languages, _ = corpus(en=60, fr=9)
    topics, shares = fit_topics(counts, languages, 3)
    topics.save(tmp_path / "topics")
    loaded = Topics.load(tmp_path / "topics")
    np.testing.assert_allclose(loaded.score(counts.take([65]), languages[[65]]), shares[[65]], 1e-5)
    assert loaded.table().equals(topics.table())


def test_documents_without_known_words_get_the_mean_shares():
    topics, _ = fit_topics(*corpus(en=30)[:2], 3)
    counts = count_words(pl.Series(["", "of the", "zeppelin", "wheat"]), "en")
    shares = topics.score(counts, pl.Series(["en", "en", "en", "sw"]))
    assert (shares == topics.mean_shares).all()


def test_ids_follow_an_earlier_fit():
    earlier, _ = fit_topics(*corpus(en=30)[:2], 3)
    counts, languages, _ = corpus(seed=1, en=62)
    for seed in range(3):
        _, shares = fit_topics(counts, languages, 3, seed, earlier=earlier)
        assert (shares.argmax(axis=1) == earlier.score(counts, languages).argmax(axis=1)).all()
    for count in (2, 5):
        later, _ = fit_topics(counts, languages, count, earlier=earlier)
        assert later.table()["topic_id"].to_list() == list(range(count))


@pytest.mark.parametrize("count", ["auto", 15])
@pytest.mark.parametrize(
    "texts", [["wheat"], ["wheat army"] * 40, ["", "of the", "wheat", "army nurse", "battle"] * 2]
)
def test_tiny_corpora(texts, count):
    languages = pl.Series(["en"] * len(texts))
    topics, shares = fit_topics(count_words(pl.Series(texts), "en"), languages, count)
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
    assert all(topics.table()["name"])
    assert bool(topics.notes) == (count == 15)


def test_a_corpus_of_stop_words_is_refused():
    with pytest.raises(UserError, match="only stop words"):
        fit_topics(count_words(pl.Series(["of the", "2003"]), "en"), pl.Series(["en", "en"]))
