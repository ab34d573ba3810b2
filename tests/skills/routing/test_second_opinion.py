"""Close calls, with the real models that the default names."""

from dataclasses import replace

import pytest

from stretto.compose.catalog import SkillInfo
from stretto.ops.evaluation.dataset import Dataset
from stretto.ops.evaluation.router import evaluate
from stretto.skills.routing import classifier, models
from stretto.skills.routing.corpus import Profile
from stretto.skills.routing.feedback import teach
from stretto.skills.routing.index import index_of
from tests.skills.routing.catalog import CLOSE_CALL, MODEL, SKILLS, TWINS, Model, Store, route
from tests.support.shared import shared

pytestmark = pytest.mark.heavy

ENGLISH, MULTILINGUAL = models.cascades_in(models.DEFAULT)
_, LARGER, CROSS_ENCODER = ENGLISH
BOTH, ALL = f"{MODEL} + {LARGER}", f"{MODEL} + {LARGER} + {CROSS_ENCODER}"
#: The first model alone takes it for a request to translate.
WORDY = "this is too wordy"


@pytest.fixture
def read(monkeypatch):
    """The texts that the larger model embeds, starting with none remembered."""
    larger, texts = models.embedder(LARGER), []
    embed = larger.embed
    monkeypatch.setattr(larger, "_known", {})
    monkeypatch.setattr(larger, "embed", lambda new: texts.extend(new) or embed(new))
    return texts


def test_the_larger_model_corrects_a_close_call_and_spares_the_language_model():
    alone = route(WORDY, embed_model=MODEL)
    assert (alone.skill, alone.escalated) == ("translate", True)
    model = Model(None)
    decision = route(WORDY, embed_model=None, ask=model)
    assert (decision.skill, decision.method, model.questions) == ("summarize", BOTH, [])


def test_a_call_that_stays_close_goes_on_to_the_language_model():
    model = Model(None)
    assert route(CLOSE_CALL, TWINS, embed_model=None, ask=model).method == ALL
    assert len(model.questions) == 1


def test_later_models_matter_only_to_a_call_that_needs_them(tmp_path):
    assert route("undo my payment", embed_model=f"{MODEL} + {tmp_path}").method == MODEL
    with pytest.raises(models.EmbeddingUnavailable, match=f"embedding model {tmp_path}"):
        route(WORDY, embed_model=f"{MODEL} + {tmp_path}")
    assert route(WORDY, embed_model=f"{BOTH} + {tmp_path}").method == BOTH
    with pytest.raises(models.EmbeddingUnavailable, match=f"cross-encoder {tmp_path}"):
        route(CLOSE_CALL, TWINS, embed_model=f"{BOTH} + {tmp_path}")


def test_a_model_that_cannot_read_the_text_gives_no_opinion():
    twins = [replace(skill, description="소포를 보내줘") for skill in TWINS]
    setting = f"{MULTILINGUAL.first} + {LARGER} + {CROSS_ENCODER}"
    decision = route("소포를 보내줘", twins, embed_model=setting)
    assert (decision.method, decision.escalated) == (MULTILINGUAL.first, True)


def test_it_reorders_the_leaders_and_keeps_the_best_score_and_the_rest():
    chores = ["proofread", "rhyme", "dictate", "print text", "count words", "define a word"]
    profiles = [Profile.of(skill) for skill in (*SKILLS, *map(SkillInfo, chores))]
    before, after = (index_of(profiles, one).rank(WORDY, 20) for one in (MODEL, BOTH))
    old, new = ([one.skill for one in ranking.candidates] for ranking in (before, after))
    assert old[:5] != new[:5] and set(old[:5]) == set(new[:5]) and old[5:] == new[5:] != []
    scores = [one.score for one in after.candidates]
    assert scores == sorted(scores, reverse=True) and scores[0] == before.candidates[0].score
    assert index_of(profiles, BOTH).rank(WORDY, 1).candidates == after.candidates[:1]


def test_the_larger_model_reads_only_the_nearest_texts_of_the_leaders_and_each_once(
    read, monkeypatch
):
    monkeypatch.setattr(classifier, "_NEAREST", 2)
    examples = ["bake a cake", "send a parcel today", "walk the dog", "send the parcel"]
    catalog = [SkillInfo(f"errand_{letter}", examples=examples) for letter in "abcde"]
    catalog.append(SkillInfo("weather", examples=["will it rain"]))
    for _ in range(2):
        route(CLOSE_CALL, catalog, embed_model=BOTH)
    assert read == ["send the parcel", "send a parcel today", CLOSE_CALL, CLOSE_CALL]


def test_feedback_reaches_the_larger_model_and_keeps_the_cross_encoder_out(read):
    store = Store()
    teach(store, "send a letter", "mail_a")
    teach(store, "send a letter now", "mail_b")
    decision = route(CLOSE_CALL, TWINS, embed_model=None, store=store)
    assert (decision.method, decision.escalated) == (BOTH, True)
    assert "send a letter" in read


def test_the_cross_encoder_changes_places_but_not_scores_or_confidence(monkeypatch):
    before = route(CLOSE_CALL, TWINS, embed_model=BOTH)
    monkeypatch.setattr(models.reranker(CROSS_ENCODER), "relevance", lambda *_: [-5.0, 5.0])
    after = route(CLOSE_CALL, TWINS, embed_model=ALL)
    assert (after.skill, after.confidence) == (before.candidates[1].skill, before.confidence)
    assert [one.score for one in after.candidates] == [one.score for one in before.candidates]


def test_the_cross_encoder_gives_the_logits_of_pytorch():
    texts = ["Rain is likely tomorrow.", "Translate text into another language."]
    logits = models.reranker(CROSS_ENCODER).relevance("will it rain tomorrow", texts)
    assert logits == pytest.approx([8.72, -11.32], abs=0.15)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (f"{MODEL} + none + {MODEL}", "gives vectors, and not a score"),
        (f"{MODEL}+{LARGER}", "Put spaces around"),
        (f"{ALL} + {MODEL}", "Between its commas"),
        (f"none + {MODEL}", "Between its commas"),
    ],
)
def test_a_bad_setting_is_explained(setting, message):
    with pytest.raises(models.EmbeddingUnavailable, match=message):
        route(CLOSE_CALL, TWINS, embed_model=setting)


def every_third_query(name):
    data = Dataset.read(shared(f"routing/{name}"))
    return Dataset(data.skills, data.queries[::3])


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("name", "settings"), [("clinc150", [MODEL, ALL]), ("toole", [MODEL, BOTH, ALL])]
)
def test_each_further_model_is_right_more_often_on_a_public_set(name, settings):
    data = every_third_query(name)
    reports = [evaluate(data, "hybrid", embed_model=setting) for setting in settings]
    accuracies = [report.accuracy for report in reports]
    assert accuracies == sorted(set(accuracies))
    assert reports[-1].methods[MODEL] > len(data.queries) / 2
    assert reports[-1].escalated < reports[0].escalated


@pytest.mark.timeout(900)
def test_the_default_routes_korean_by_meaning():
    report = evaluate(every_third_query("parakqc"), "hybrid")
    assert report.methods.keys() == {MULTILINGUAL.first} and report.accuracy > 0.99
