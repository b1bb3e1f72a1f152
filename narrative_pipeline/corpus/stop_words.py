"""Words that say nothing of a document's subject."""

from functools import cache

import polars as pl
import stopwordsiso

from narrative_pipeline.corpus.words import letter_runs

# The Stopwords ISO lists were merged from many sources, some of them plain frequency lists and
# one a list of country domains. These entries can name a subject.
_CONTENT = {
    "en": """ai bill computer eu face fire free goods help home homepage index information interest
        interests invention member members microsoft mill mine netscape novel opposite order orders
        pm research right room rooms shell state states system test text tv uk un value web webpage
        website wells work working works world young""",
    "ru": """вода война голос город деньги дорога душа жена женщина жизнь земля книга люди мать
        машина мир мира москва народ отец правда работа работать ребенок россия русский свет сила
        советский страна товарищ улица человек""",
    "es": "acuerdo empleo estado estados pais poder trabajar trabajo valor verdad",
    "pt": """apoio conselho direita estado grupo maioria obra pessoas poder povo sistema trabalhar
        trabalho valor verdade viagem""",
    "fr": "état force naturel naturelle naturelles parole valeur",
    "de": "mann mensch menschen mittel ordnung recht rechte rechten rechter rechtes",
    "bg": "глас екип живот",
    "hi": "घर वर्ग",
}


@cache
def stop_words(language: str) -> frozenset[str]:
    """Spelled as they are counted; empty for a language that has no list."""
    listed = pl.Series(list(stopwordsiso.stopwords(language)), dtype=pl.String)
    # Entries are not segmented: the parts of a Chinese set phrase are often content words.
    spelled = letter_runs(listed)["word"]
    return frozenset(spelled) - set(_CONTENT.get(language, "").split())


def is_content(vocabulary: pl.Series, language: str) -> pl.Series:
    """Which words may describe a topic: not stop words, numbers, single letters or endings."""
    return (
        vocabulary.str.contains(r"\p{L}")
        & (vocabulary.str.len_chars() > 1)
        # Japanese writes its particles and inflections in hiragana.
        & ~vocabulary.str.contains(r"^\p{Hiragana}+$")
        & ~vocabulary.is_in(list(stop_words(language)))
    )
