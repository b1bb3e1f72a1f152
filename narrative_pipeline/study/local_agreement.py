"""How far the local reader can be trusted, to be shown wherever its results are."""

AGREEMENT_NOTE = (
    "The local reader is a small entailment model whose answers are often wrong: "
    "check its quotes, and validate it on a sample before you rely on it."
)
