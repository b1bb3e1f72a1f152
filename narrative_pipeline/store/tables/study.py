"""Tables of a study's way from relevance to narratives."""

from narrative_pipeline.store.tables import DOCUMENT, NARRATIVE, QUESTION, STUDY, Column, Table

ANSWER: Column = ("VARCHAR", "One of the question's options, or not_addressed")
RELEVANCE: Column = ("DOUBLE", "How likely the document is to be about the interest, from 0 to 1")
QUOTE: dict[str, Column] = {
    "quote": ("VARCHAR", "The evidence: documents.text[quote_start:quote_end], in Python's terms"),
    "quote_start": ("INTEGER", "The quote's first character, counted from 0"),
    "quote_end": ("INTEGER", "The character after the quote"),
}

DOCUMENT_RELEVANCE = Table(
    "document_relevance",
    "How relevant a document is to a study.",
    {"study": STUDY, "document_id": DOCUMENT, "relevance": RELEVANCE},
)
PASSAGES = Table(
    "passages",
    "A passage on a study's subject.",
    {
        "study": STUDY,
        "document_id": DOCUMENT,
        "start": ("INTEGER", "The passage's first character, counted from 0"),
        "end": ("INTEGER", "The character after the passage"),
        "score": ("FLOAT", "How near it is to the interest"),
    },
)
SELECTED_DOCUMENTS = Table(
    "selected_documents",
    "A document chosen for reading.",
    {
        "study": STUDY,
        "document_id": DOCUMENT,
        "relevance": RELEVANCE,
        "round": ("INTEGER", "The round that drew it, from 1"),
        "inclusion_probability": ("DOUBLE", "Its chance of being chosen in any round"),
    },
)
QUESTIONS = Table(
    "questions",
    "A possible answer to a question.",
    {
        "study": STUDY,
        "question_id": QUESTION,
        "text": ("VARCHAR", "The question"),
        "answer": ANSWER,
        "statement": ("VARCHAR", "What a document that gives this answer says"),
    },
)
ANSWERS = Table(
    "answers",
    "A read document's answer to a question.",
    {
        "study": STUDY,
        "document_id": DOCUMENT,
        "question_id": QUESTION,
        "answer": ANSWER,
        **QUOTE,
        "reader": ("VARCHAR", "Who answered"),
        "unsupported": ("BOOLEAN", "Whether the reader's quote could not be found in the text"),
        "reason": ("VARCHAR", "The reader's own account of the answer"),
        "confidence": ("DOUBLE", "The reader's probability for the answer, where it has one"),
    },
)
FAILED_ANSWERS = Table(
    "failed_answers",
    "A chosen document that could not be read.",
    {
        "study": STUDY,
        "document_id": DOCUMENT,
        "reason": ("VARCHAR", "What went wrong at the last attempt"),
        "attempts": ("INTEGER", "How often it was tried"),
    },
)
NARRATIVES = Table(
    "narratives",
    "A narrative: a way of answering the questions that many documents share.",
    {
        "study": STUDY,
        "narrative_id": NARRATIVE,
        "name": ("VARCHAR", "A short name"),
        "summary": ("VARCHAR", "What it says"),
        "coherence": ("DOUBLE", "The analyst's score from 0 to 5; empty without an analyst"),
        "stability": ("DOUBLE", "How well it comes back in resamples, from 0 to 1"),
        "related": ("VARCHAR[]", "The names of the narratives that the analyst finds related"),
    },
)
NARRATIVE_CLAIMS = Table(
    "narrative_claims",
    "A claim of a narrative's summary, and one answer behind it.",
    {
        "study": STUDY,
        "narrative_id": NARRATIVE,
        "claim": ("VARCHAR", "The claim"),
        "question_id": QUESTION,
        "answer": ANSWER,
    },
)
NARRATIVE_QUOTES = Table(
    "narrative_quotes",
    "A quote that shows a narrative well.",
    {
        "study": STUDY,
        "narrative_id": NARRATIVE,
        "rank": ("INTEGER", "1 for the best"),
        "document_id": DOCUMENT,
        "question_id": QUESTION,
        "answer": ANSWER,
        **QUOTE,
    },
)
NARRATIVE_ANSWERS = Table(
    "narrative_answers",
    "How likely a document that tells a narrative is to give an answer.",
    {
        "study": STUDY,
        "narrative_id": NARRATIVE,
        "question_id": QUESTION,
        "answer": ANSWER,
        "probability": ("DOUBLE", "Sums to 1 over a question's answers"),
    },
)
DOCUMENT_NARRATIVES = Table(
    "document_narratives",
    "A narrative's share of a document.",
    {
        "study": STUDY,
        "document_id": DOCUMENT,
        "narrative_id": NARRATIVE,
        "share": ("DOUBLE", "Sums to 1 over a document's narratives"),
        "salience": ("DOUBLE", "How far the document addresses the subject, from 0 to 1"),
        "is_read": ("BOOLEAN", "Whether it comes from the document's answers, or is predicted"),
    },
)
PREDICTIONS = Table(
    "predictions",
    "How likely an unread document is to give an answer.",
    {
        "study": STUDY,
        "document_id": DOCUMENT,
        "question_id": QUESTION,
        "answer": ANSWER,
        "probability": ("FLOAT", "Sums to 1 over a question's answers"),
    },
)
CALIBRATION = Table(
    "calibration",
    "Held-out predictions of read documents, in a band of confidence.",
    {
        "study": STUDY,
        "confidence": ("DOUBLE", "The mean probability of the likeliest answer"),
        "accuracy": ("DOUBLE", "How often that answer was the reader's"),
        "answers": ("BIGINT", "How many answers fall in the band"),
    },
)
