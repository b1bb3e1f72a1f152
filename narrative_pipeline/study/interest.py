"""An interest as weighted words, each with the forms that it takes in the corpus."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl
import Stemmer
from scipy import sparse

from narrative_pipeline.corpus.counts import Counts
from narrative_pipeline.corpus.indexed import IndexedCorpus
from narrative_pipeline.corpus.stop_words import stop_words
from narrative_pipeline.corpus.words import words
from narrative_pipeline.local.embedder import Embedder
from narrative_pipeline.models.saving import Saveable

# "Tariffs and foreign trade" names two things, and a passage needs only one of them.
_ALTERNATIVES = re.compile(
    r"[,;&，、；\n]|\s(?:and|or|versus|vs|et|ou|y|und|oder|и|или)\s|以及|和(?![平谐解])|与", re.I
)
# Words for the study of a subject, which the documents themselves need not use.
_FRAMING = frozenset(
    [
        "attitude",
        "attitudes",
        "coverage",
        "debate",
        "debates",
        "depiction",
        "depictions",
        "describe",
        "discourse",
        "discourses",
        "discuss",
        "discussion",
        "discussions",
        "framing",
        "narrative",
        "narratives",
        "opinion",
        "opinions",
        "perception",
        "perceptions",
        "portray",
        "portrayal",
        "portrayals",
        "rhetoric",
        "stance",
        "stances",
        "talk",
        "view",
        "views",
    ]
)
_WORDS_PER_PHRASE = 3
_LONGEST_ALTERNATIVE = 5
_WORDS_PER_PASSAGE = 80
_SEARCHED_VOCABULARY = 40_000
_SHORTLIST = 30
_SAME_MEANING = 0.82
_TELLING_WEIGHT = 6.0  # that of a word which is rare and keeps to its own documents


@dataclass(eq=False)
class InterestWords(Saveable):
    vocabulary: list[str]
    forms: sparse.csr_array  # (vocabulary, terms): 1 where a word stands for the term
    phrases: np.ndarray  # (terms, phrases): a term's part in each way of naming the subject
    nearness: np.ndarray  # (vocabulary,): how near a word's meaning is to the interest's
    searched: tuple[str, ...]  # words that count although they are stop words
    unmatched: list[str]  # the interest's words that no document uses in any form

    def coverage(self, present: sparse.csr_array) -> np.ndarray:
        """(texts, phrases): how much of each phrase a text has, from 0 to 1."""
        return (present @ self.forms).sign() @ self.phrases


def find_interest(
    interest: str,
    terms: Mapping[str, Sequence[str]],
    corpus: IndexedCorpus,
    embedder: Embedder | None,
) -> InterestWords:
    languages = (
        corpus.documents["language"]
        .value_counts(sort=True)
        .sort("count", "language", descending=True)["language"]
        .to_list()
    )
    own = _phrases(interest, languages)
    suggested = [
        phrase
        for language, entries in sorted(terms.items())
        for entry in entries
        if (phrase := _kept(words(entry, language), stop_words(language)))
    ]
    listed = list(dict.fromkeys(word for phrase in own + suggested for word in phrase))
    own_words = list(dict.fromkeys(word for phrase in own for word in phrase))

    vocabulary = pl.Series(corpus.counts.vocabulary, dtype=pl.String)
    names = {word for word in listed if _is_name(word, interest, vocabulary, corpus)}
    forms = {
        word: _forms(word, word in names, vocabulary, languages, corpus.counts) for word in listed
    }
    nearness: dict[str, float] = {}
    meaning = dict.fromkeys(listed, 1.0)
    if embedder and own_words:
        target = embedder.embed([interest])[0]
        spelled = [word.title() if word in names else word for word in own_words]
        near = _shortlist(spelled, corpus, embedder, len(languages))
        vectors, own_vectors = embedder.embed(near), embedder.embed(spelled)
        nearness = dict(zip(near, np.maximum(vectors @ target - 0.4, 0).tolist(), strict=True))
        for word, vector in zip(own_words, own_vectors, strict=True):
            forms[word] |= {near[i] for i in np.flatnonzero(vectors @ vector >= _SAME_MEANING)}
            meaning[word] = max(float(vector @ target), 0.1) / 0.6

    cues = sorted(set(nearness).union(*forms.values()))
    places = {word: place for place, word in enumerate(cues)}
    membership = sparse.lil_array((len(cues), len(listed)), dtype=np.float32)
    for column, word in enumerate(listed):
        membership[[places[form] for form in forms[word]], column] = 1
    usage = corpus.counts.over(cues) @ membership.tocsr()
    rarity, burstiness = _specificity(usage, corpus.counts.matrix.sum())
    emphasis = np.array([meaning[word] * (2 if word in names else 1) for word in listed])
    weight_of = dict(zip(listed, rarity * (0.7 + burstiness) * emphasis, strict=True))
    # Of a sentence, only the two words most like a subject's are asked for. A word that the
    # corpus lacks is one of them only if it is a name.
    known = [bool(forms[word]) or word in names for word in listed]
    topical = dict(zip(listed, known * rarity * (0.1 + burstiness) * emphasis, strict=True))
    own, suggested = ([_core(phrase, topical) for phrase in kind] for kind in (own, suggested))
    stopped = frozenset.intersection(*map(stop_words, languages or ["en"]))
    return InterestWords(
        cues,
        membership.tocsr(),
        _phrase_table(own, suggested, weight_of),
        np.array([nearness.get(word, 0) for word in cues], np.float32),
        tuple(
            word
            for phrase in own
            for word in phrase
            if set(phrase) <= stopped or len(word) == 1 or word.isdigit()
        ),
        [word for word in own_words if not forms[word]],
    )


def _phrases(interest: str, languages: list[str]) -> list[list[str]]:
    language = "zh" if "zh" in languages else next(iter(languages), "en")
    parts = [words(part, language) for part in _ALTERNATIVES.split(interest)]
    found = [word for part in parts for word in part]
    if any(len(part) > _LONGEST_ALTERNATIVE for part in parts):
        parts = [found]
    # "War" is a stop word in German, so another language's list has to beat English clearly.
    stopped = max(
        ["en", *languages],
        key=lambda code: (
            sum(word in stop_words(code) for word in found)
            + (code == "en" and interest.isascii() and len(languages) > 1)
        ),
    )
    dropped = stop_words(stopped) | _FRAMING
    kept = [[word for word in part if word not in dropped] for part in parts]
    return [part for part in kept if part] or [part for part in [_kept(found, _FRAMING)] if part]


def _kept(found: list[str], dropped: frozenset[str]) -> list[str]:
    return [word for word in found if word not in dropped] or found


def _is_name(word: str, interest: str, vocabulary: pl.Series, corpus: IndexedCorpus) -> bool:
    """Whether the corpus gives the word a capital; the interest decides if the corpus lacks it."""
    texts = pl.Series([interest])
    if word in vocabulary:
        rows = corpus.counts.over([word]).nonzero()[0]
        texts = corpus.documents["text"].gather(rows[:: 1 + len(rows) // 100])
    uses = texts.str.extract_all(rf"(?i)\w,? {word}\b").explode().drop_nulls()
    capitals = uses.str.slice(-len(word)).str.contains(r"^\p{Lu}").sum()
    return capitals > 0.8 * len(uses)


def _forms(
    word: str, is_name: bool, vocabulary: pl.Series, languages: list[str], counts: Counts
) -> set[str]:
    """The word's inflections, and words spelled like it that keep to the same documents."""
    if re.search(r"[\u3400-\u9fff]", word):
        return set(vocabulary.filter(vocabulary.str.contains(word, literal=True)))
    alike = vocabulary.filter(vocabulary.str.starts_with(word[:3])).to_list()
    certain = {word, f"{word}s"} & set(alike)
    if is_name and len(word) >= 4:
        # No stemmer joins a name with its adjective: Iraq and Iraqi, China and Chinese.
        root = word.rstrip("aeiy") if len(word.rstrip("aeiy")) >= 4 else word
        certain |= set(
            filter(re.compile(rf"{root}([aeiy]{{0,2}}|i?an|ese|ish)s?").fullmatch, alike)
        )
    stemmed: set[str] = set()
    for language in languages:
        with suppress(KeyError):
            stem = Stemmer.Stemmer(language).stemWord
            stemmed |= {form for form in alike if stem(form) == stem(word)}
    users = counts.over(sorted(certain)).sum(axis=1) > 0
    if users.sum() < 10:
        return certain | stemmed

    # Spelling alone would join "warming" with "warm", and "AIDS" with "aid".
    start = word[: max(5, len(word) - 3)]
    doubtful = sorted(stemmed | {form for form in alike if form.startswith(start)})
    used = counts.over(doubtful).sign()
    together = (users @ used + users.mean()) / (used.sum(axis=0) + 1)
    lift = (together - users.mean()) / (1 - users.mean() + 1e-9)
    return certain | {
        form
        for form, gain in zip(doubtful, lift, strict=True)
        if gain > (0.05 if form in stemmed else 0.4) or (form in stemmed and users.mean() > 0.8)
    }


def _shortlist(
    spelled: list[str], corpus: IndexedCorpus, embedder: Embedder, n_languages: int
) -> list[str]:
    """Words of the corpus that may translate, or mean the same as, one of these."""
    totals = corpus.counts.matrix.sum(axis=0)
    common = np.argsort(-totals, kind="stable")[:_SEARCHED_VOCABULARY]
    known = [corpus.counts.vocabulary[column] for column in common if totals[column]]
    # The multilingual model knows names only by their capital, and other words without.
    queries = embedder.rough_vectors([*spelled, *(word.lower() for word in spelled)])
    rough = embedder.rough_vectors(known) @ queries.T
    best = np.argsort(-rough, axis=0, kind="stable")[: _SHORTLIST * min(n_languages, 3)]
    return [known[row] for row in np.unique(best)]


def _specificity(usage: sparse.csr_array, tokens: float) -> tuple[np.ndarray, np.ndarray]:
    """How rare each term is, and how apt a document that uses it is to use it again."""
    n_documents = usage.shape[0]
    uses, users = usage.sum(axis=0), (usage > 0).sum(axis=0)
    rarity = np.log1p((1 + tokens / _WORDS_PER_PASSAGE) / (uses + 1))
    users_by_chance = n_documents * -np.expm1(-uses / max(n_documents, 1))
    burstiness = np.log((users_by_chance + 2) / (users + 2))
    return np.minimum(rarity, 7), np.clip(np.where(uses, burstiness, 0.5), 0, 1)


def _core(phrase: list[str], topical: dict[str, float]) -> list[str]:
    ranked = sorted(dict.fromkeys(phrase), key=lambda word: -topical[word])
    return ranked if len(ranked) <= _WORDS_PER_PHRASE else ranked[:2]


def _phrase_table(
    own: list[list[str]], suggested: list[list[str]], weight_of: dict[str, float]
) -> np.ndarray:
    listed = list(weight_of)
    table = np.zeros((len(listed), max(1, len(own) + len(suggested))), np.float32)
    for column, phrase in enumerate(own + suggested):
        weights = np.array([weight_of[word] for word in phrase])
        # However telling one word is, the others still count: by most, where there are several.
        most = (weights.sum() - weights.max()) * {1: np.nan, 2: 2.5, 3: 1}[len(phrase)]
        table[[listed.index(word) for word in phrase], column] = np.fmin(weights, most)
    # A phrase of everyday words cannot make a passage relevant by itself.
    totals = np.maximum(table.sum(axis=0), 1e-9)
    needed = np.full(len(totals), _TELLING_WEIGHT)
    needed[: len(own)] = min(_TELLING_WEIGHT, totals[: len(own)].max(initial=0))
    table /= np.maximum(totals, needed)
    table[:, len(own) :] *= 0.75
    return table
