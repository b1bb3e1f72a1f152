import numpy as np
import polars as pl
import pytest
from scipy import sparse

from narrative_pipeline.local.embedder import load_embedder
from narrative_pipeline.methods.taxonomy import explaining
from narrative_pipeline.methods.taxonomy.entries import Taxonomy
from narrative_pipeline.methods.taxonomy.evaluation import bert_score, evaluate
from narrative_pipeline.methods.taxonomy.first_stage.classifier import Classifier, fit_classifier
from narrative_pipeline.methods.taxonomy.first_stage.decisions import UNTUNED_THRESHOLD, Decisions
from narrative_pipeline.methods.taxonomy.first_stage.encoder import FineTuning
from narrative_pipeline.methods.taxonomy.first_stage.learners import NeighbourLearner, VectorLearner
from narrative_pipeline.methods.taxonomy.first_stage.thorough import thorough
from narrative_pipeline.models.vectors import unit_rows
from narrative_pipeline_tests.rumours import NAMES, SAID, TAXONOMY, letters

SOLAR = {
    "bg": ("Вчера ядох супа.", "Слънчевите панели са скъпи и ненадеждни."),
    "en": ("I ate soup yesterday.", "Solar panels are costly and unreliable."),
    "hi": ("मैंने कल सूप पिया।", "सौर ऊर्जा महंगी है और भरोसेमंद नहीं है।"),
    "pt": ("Ontem comi sopa.", "Os painéis solares são caros e pouco fiáveis."),
    "ru": ("Вчера я ел суп.", "Солнечные панели дороги и ненадёжны."),
}


def texts_of(count, seed=0):
    documents, labels = letters(count, seed=seed)
    return documents.select("text", "language"), labels


def measured(classifier, embedder=None):
    texts, truth = texts_of(200, seed=1)
    scores, decisions = classifier.score(texts, embedder), classifier.decisions
    return evaluate(TAXONOMY, truth, decisions.labels(scores), decisions.shortlist(scores))


@pytest.mark.parametrize(("count", "least"), [(0, 0.8), (10, 0.8), (150, 0.97)])
def test_it_classifies_with_no_embedder_from_any_number_of_examples(count, least):
    texts, labels = texts_of(150)
    classifier, held_out = fit_classifier(TAXONOMY, texts, texts[:count], labels[:count], None)
    found = measured(classifier)["sub_narrative"]
    assert (held_out is None) == (count < 150)
    assert found["document_f1"] > least and found["shortlist_recall"] > 0.95
    assert found["candidates"] < (2 if count == 150 else 4)


def test_a_saved_classifier_scores_a_document_alone_as_it_does_among_others(tmp_path):
    texts, labels = texts_of(100)
    classifier, _ = fit_classifier(TAXONOMY, texts, texts, labels, None)
    classifier.save(tmp_path / "fit")
    odd = ["", "zzz qqq", "Nothing here. " * 200 + SAID["Dam: Waste", None]]
    texts = pl.concat([texts[:3], pl.DataFrame({"text": odd, "language": "en"})])
    loaded = Classifier.load(tmp_path / "fit")
    alone = np.vstack([loaded.score(texts[row], None) for row in range(len(texts))])
    np.testing.assert_allclose(alone, classifier.score(texts, None), atol=1e-3)
    assert not classifier.decisions.labels(alone[3:5]).any()


def test_none_stays_a_result_when_only_narratives_were_labelled():
    texts, labels = texts_of(150)
    told = labels.any(axis=1)
    classifier, _ = fit_classifier(TAXONOMY, texts, texts.filter(told), labels[told], None)
    assert classifier.decisions.labels(classifier.score(texts.filter(~told), None)).mean() < 0.02


def test_a_document_keeps_to_one_domain():
    scores = np.zeros((1, len(NAMES)))
    scores[0, [0, 3, 4]] = 0.7, 0.6, 0.65
    assert Decisions.untuned(TAXONOMY.domains).labels(scores).nonzero()[1].tolist() == [0, 3]


def test_held_out_scores_of_the_kernel_equal_those_of_a_fit_without_the_row():
    rng = np.random.default_rng(0)
    vectors, targets = unit_rows(rng.normal(size=(40, 8))).astype("f"), rng.random((40, 2)) < 0.4
    held_out = VectorLearner.fit(vectors, targets)[1]
    without = VectorLearner.fit(vectors[1:], targets[1:])[0].score(vectors[:1])
    np.testing.assert_allclose(held_out[:1], without, atol=0.01)


def test_the_measures_match_a_count_by_hand():
    truth, labels = np.zeros((2, 3, len(NAMES)), bool)
    truth[0, [0, 3]] = truth[1, 1] = labels[0, 0] = labels[1, 0] = True
    found = evaluate(TAXONOMY, truth, labels, labels)
    assert list(found["narrative"].values()) == pytest.approx([8 / 9, 2 / 3, 2 / 3, 2 / 3])
    assert list(found["sub_narrative"].values()) == pytest.approx([5 / 9, 5 / 12, 1 / 3, 2 / 3])


def test_an_english_taxonomy_labels_and_explains_five_languages(tmp_path):
    entries = [
        {"name": "Clean energy fails", "definition": "Solar power is expensive and unreliable."},
        {"name": "Ice is not melting", "definition": "Glaciers and sea ice are growing."},
    ]
    taxonomy = Taxonomy.model_validate({"narratives": entries})
    embedder = load_embedder(SOLAR, tmp_path, "multilingual")
    rows = [(text, language) for language, pair in SOLAR.items() for text in pair]
    texts = pl.DataFrame(rows, ["text", "language"], orient="row")
    classifier, _ = fit_classifier(taxonomy, texts, texts[:0], np.zeros((0, 2), bool), embedder)
    labels = classifier.decisions.labels(classifier.score(texts, embedder))
    assert labels.tolist() == [[False, False], [True, False]] * 5
    cases = [explaining.Case(code, " ".join(pair), code, [0]) for code, pair in SOLAR.items()]
    found = explaining.retrieve(cases, taxonomy, classifier.scorer, embedder)
    for case, spans in zip(cases, found, strict=True):
        assert case.text[slice(*spans[0])] == SOLAR[case.language][1]
    soup, solar = SOLAR["pt"]
    same, near, far = (bert_score([t], [solar], embedder) for t in (solar, SOLAR["en"][1], soup))
    assert same == pytest.approx(1, abs=1e-4) and same > near > far + 0.2


def test_entailment_lowers_a_denial_that_likeness_alone_takes_for_the_claim(tmp_path):
    entries = [{"name": "Solar fails", "definition": "Solar power is expensive and unreliable."}]
    taxonomy = Taxonomy.model_validate({"narratives": entries})
    said = [SOLAR["en"][1], "Solar power is no longer expensive or unreliable.", SOLAR["en"][0]]
    texts, small = pl.DataFrame({"text": said, "language": "en"}), load_embedder(["en"], tmp_path)

    def scores(embedder):
        fitted, _ = fit_classifier(taxonomy, texts, texts[:0], np.zeros((0, 1), bool), embedder)
        return fitted.score(texts, embedder)[:, 0]

    claim, denial, _ = scores(thorough(small, tmp_path))
    assert denial < UNTUNED_THRESHOLD < 0.99 < min(claim, scores(small)[1])


def test_the_encoder_learns_and_survives_saving(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    texts, labels = texts_of(160)
    words = sorted(set(" ".join(texts["text"]).lower().replace(".", " . ").split()))
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    transformers.BertTokenizer({w: n for n, w in enumerate(vocabulary)}).save_pretrained(tmp_path)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(vocabulary), num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(tmp_path)
    monkeypatch.setattr("narrative_pipeline.methods.taxonomy.first_stage.encoder.RATE", 2e-4)
    tuning = FineTuning(str(tmp_path), 15)
    classifier, held_out = fit_classifier(TAXONOMY, texts, texts, labels, None, tuning)
    classifier.save(tmp_path / "fit")
    loaded = Classifier.load(tmp_path / "fit")
    assert len(held_out.rows) == 32
    assert measured(loaded)["narrative"]["document_f1"] > 0.9
    unseen, truth = texts_of(200, seed=1)
    alone = loaded.scorer.second_opinion.encoder.score(unseen["text"].to_list())
    assert ((alone[:, : truth.shape[1]] > 0) == truth).all(axis=1).mean() > 0.7


def test_a_labelled_document_is_not_its_own_neighbour():
    rng = np.random.default_rng(0)
    vectors, targets = unit_rows(rng.normal(size=(50, 8))).astype("f"), rng.random((50, 2)) < 0.4
    terms = unit_rows(sparse.random_array((50, 40), density=0.1, format="csr", dtype="f", rng=rng))
    held_out = NeighbourLearner.fit(terms, vectors, targets)[1]
    without = NeighbourLearner.fit(terms[1:], vectors[1:], targets[1:])[0]
    np.testing.assert_allclose(held_out[:1], without.score(terms[:1], vectors[:1]), atol=1e-5)


def test_scores_are_lowered_for_a_corpus_in_which_narratives_are_rare():
    texts, labels = texts_of(150)
    corpus, truth = texts_of(600, seed=2)
    rare = corpus.filter(~truth.any(axis=1) | (np.arange(600) % 20 == 0))
    assert fit_classifier(TAXONOMY, corpus, texts, labels, None)[0].scorer.rarity == 1
    assert fit_classifier(TAXONOMY, rare, texts, labels, None)[0].scorer.rarity < 0.2
