"""What holds for every question, on a seeded street whose vectors are made of the real encoder's texts."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tcam
from tcam.captioning.search_embeddings import SearchEmbedder, stored_vector
from tcam.config.settings import Settings
from tcam.models.encoders import load_encoder
from tcam.models.encoders.cache import embed_texts
from tcam.text.bank import built_in_bank, prompt_for

from support.scripted import Actor, add_camera

pytestmark = pytest.mark.needs("SigLIP")

SUBJECTS = st.sampled_from(["a car", "a van", "a dog", "a person", "a vehicle", "a red car", "a blorptangle"])
CONDITIONS = st.sampled_from(
    [
        "moving left",
        "that stops",
        "running",
        "that is not white",
        "that waits more than 4 s",
        "moving right and then up",
        "near a car",
        "on the left",
        "that never goes down",
    ]
)
SCOPES = st.sampled_from(["at the gate", "after 08:01", "on Monday"])
QUESTIONS = st.one_of(SUBJECTS, st.tuples(SUBJECTS, CONDITIONS).map(" ".join))


def random_actor(rng):
    label = str(rng.choice(["car", "van", "dog", "person"]))
    colour = str(rng.choice(["red", "white", "black"]))
    times_s = rng.uniform(0, 90) + np.cumsum(rng.uniform(2, 8, 4))
    places = 0.5 + 0.1 * np.cumsum(rng.integers(-1, 2, (4, 2)), axis=0)
    action = "running" if label in ("dog", "person") and rng.random() < 0.5 else None
    columns = {"colour": colour, "upper_colour": colour}
    return Actor(f"{colour} {label}", label, np.column_stack([times_s, places]), columns, action)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    rng = np.random.default_rng(0)
    encoder = load_encoder(Settings(), "cpu")
    embedder = SearchEmbedder(encoder, embed_texts(encoder, built_in_bank().prompts))

    def looks(actor):
        [text] = encoder.encode_texts([prompt_for(f"a {actor.name}")])
        # A picture's cosine with a text that fits it is about a tenth.
        noise = np.random.default_rng(int(actor.stops[0][0] * 1000)).normal(size=len(text)) / np.sqrt(len(text))
        return embedder.row(0.12 * text + noise) | {"own_vector": stored_vector(noise)["vector"]}

    folder = tmp_path_factory.mktemp("street")
    for camera in ("gate", "yard"):
        add_camera(folder, camera, [random_actor(rng) for _ in range(20)], files=2, looks=looks)
    return tcam.open_index(folder)


@pytest.fixture(scope="module")
def likely(index):
    return cache(lambda text: set(index.search(text, limit=1000).query("score > 0.5").entity_id))


def test_the_questions_have_hits_to_compare(likely):
    assert set() < likely("a car moving left") < likely("a car") < likely("a vehicle")
    assert likely("a dog running")


@given(QUESTIONS, QUESTIONS)
def test_a_or_b_finds_what_a_and_b_each_find(likely, first, second):
    assert likely(f"{first} or {second}") == likely(first) | likely(second)


@given(QUESTIONS, st.one_of(CONDITIONS.map("and {}".format), SCOPES))
def test_a_condition_never_adds_a_hit(likely, question, condition):
    assert likely(f"{question} {condition}") <= likely(question)


def test_an_example_finds_its_object_in_the_next_file_and_no_stranger(index):
    entities = index.table("entities")
    first, second = entities[entities.duplicated("object_id", keep=False)].sort_values("object_id").entity_id[:2]
    assert index.search_like(first).query("score > 0.5").entity_id.tolist() == [second]
    alone = entities.drop_duplicates("object_id", keep=False).entity_id.iloc[0]
    hits = index.search_like(alone, limit=1000)
    assert (hits.score.max() < 0.5, alone in set(hits.entity_id)) == (True, False)
