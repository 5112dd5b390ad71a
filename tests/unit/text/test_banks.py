import json

import numpy as np
import pandas as pd
import pytest

from pipelines.runs.banks import build_bank
from tcam.config.settings import Settings
from tcam.datasets.bank_sources import read_source
from tcam.errors import TcamError, UsageError
from tcam.io.storage import absolute
from tcam.models.encoders.cache import embed_texts
from tcam.text.bank import built_in_bank
from tcam.text.merging import with_embeddings
from tcam.text.sentence_bank import SentenceBank

CLEAN = ["a cat, asleep", "a dog runs left"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def build(*names, column=None, vary=False):
    build_bank(names[:-1], absolute(names[-1]), Settings(), column, vary, embeds=False)
    return read_source(names[-1])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "a dog runs left\na cat, asleep"),
        ("a.txt", '\ufeff  A Dog\truns  LEFT.\r\n\r\n"a cat, asleep"\r\na dog\u00a0runs left\r\n'),
        ("a.txt", "\x1b[32ma dog runs left\x1b[0m\na cat, asleep\0"),
        ("a.csv", 'id,caption\n1,a dog runs left\n2,"a cat, asleep"'),
        ("a.CSV", "\ufeffsep=;\r\n ID ; Caption \r\n1;a dog runs left\r\n;\r\n2;a cat, asleep\r\n3;\r\n"),
        ("a.csv", "Sentences\na dog runs left\na cat, asleep"),
        ("a.json", json.dumps({"v_1": {"duration": 5, "sentences": ["A dog runs left.", "  A cat, asleep."]}})),
    ],
)
def test_a_list_gives_the_same_bank_however_it_was_saved(folder, name, text):
    (folder / name).write_bytes(text.encode())
    assert read_source(name).texts == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("caption,text\na,b", "columns 'text' and 'caption'"),
        ("text,Text\na,b", "2 columns named 'text'"),
        ("english,german\na,b", "--column names another"),
        ("text\n\n", "has 0 sentences"),
        ("text\n" + "a" * 2000, "over 1000 characters"),
    ],
)
def test_an_ambiguous_or_empty_list_is_named(folder, text, message):
    (folder / "a.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_source("a.csv")


def test_sources_merge_once_each_and_a_column_can_be_named(folder):
    (folder / "a.csv").write_text("In English,German\nA dog runs left,x")
    (folder / "b.txt").write_text("\n".join(CLEAN))
    assert build("a.csv", "b.txt", "bank", column="in english").texts == CLEAN
    varied = build("bank", "bank", vary=True).texts
    assert varied == sorted([*CLEAN, "a dog runs right", "a dog moves left", "a dog moves right"])


def test_the_published_files_give_their_sentences(real_data):
    starts = {
        "a2d_sentences.csv": "the child is crawling up onto the sofa",
        "activitynet_val_sample.json": "a weight lifting tutorial is given",
        "mevis_expressions_sample.txt": "moving bike",
        "refytvos_valid_meta_expressions.json": "a dog with puppies all around",
        "vidstg_val_sample.json": "the child in red clothes and black pants is watching the ball",
    }
    for name, sentence in starts.items():
        texts = read_source(str(real_data / "text" / name)).texts
        assert sentence in texts
        assert "who is watching the ball?" not in texts


def test_a_species_list_becomes_a_factored_bank_and_merges_with_the_built_in_one(folder):
    (folder / "s.csv").write_bytes(
        "\ufeffSpecies;Category\r\nGrey  Heron;\r\nNo;Kelp\r\ngrey heron;\r\ndog;\r\n".encode()
    )
    own = build("subjects:s.csv", "own.yaml")
    assert {each.noun: each.category for each in own.nouns} == {"dog": "animal", "grey heron": "animal", "no": "kelp"}
    assert own.motions == built_in_bank().motions
    merged = build("built-in", "own.yaml", "all.yaml")
    assert set(merged.nouns) == set(built_in_bank().nouns) | set(own.nouns)


@pytest.mark.parametrize("name", ["b.txt", "edited.yaml", "data.parquet"])
def test_a_file_of_the_users_is_never_replaced(folder, name):
    (folder / "a.txt").write_text("a dog")
    (folder / name).write_bytes(before := pd.DataFrame({"a": [1]}).to_parquet() if "parquet" in name else b"mine")
    with pytest.raises(UsageError):
        build("a.txt", name)
    assert (folder / name).read_bytes() == before


def test_a_bank_is_replaced_only_until_someone_edits_it(folder):
    (folder / "s.csv").write_text("species\nheron\n")
    build("subjects:s.csv", "own.yaml")
    build("subjects:s.csv", "built-in", "own.yaml")
    edited = (folder / "own.yaml").read_text().replace("heron", "egret")
    (folder / "own.yaml").write_text(edited)
    with pytest.raises(UsageError, match=r"own\.yaml has been changed"):
        build("subjects:s.csv", "own.yaml")
    assert (folder / "own.yaml").read_text() == edited


def test_a_newer_bank_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("tcam.text.sentence_bank.BANK_FORMAT", 2)
        data = SentenceBank(CLEAN).dump()
    with pytest.raises(TcamError, match="newer TCAM"):
        SentenceBank.parse(data, "bank")


def test_no_sentence_is_embedded_twice(folder, monkeypatch):
    class Counting:
        revision = None

        def __init__(self):
            self.seen = []

        def fetch(self):
            return "version"

        def encode_texts(self, texts):
            self.seen += texts
            return np.array([[len(text)] for text in texts])

    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    embed_texts(encoder := Counting(), ["a", "bb"])
    sources = [SentenceBank(["ccc"], np.array([[3]]), "ours"), SentenceBank(["dddd"], np.array([[9]]), "another")]
    bank = with_embeddings(
        SentenceBank(["bb", "ccc", "dddd"]), sources, "ours", lambda texts: embed_texts(encoder, texts)
    )
    assert (encoder.seen, bank.embeddings.tolist()) == (["a", "bb", "dddd"], [[2], [3], [4]])


def test_a_factored_bank_has_composed_accents_and_plain_spaces(folder):
    text = "subjects: {animal: {common: {he\u0301ron: []}}}\nmotions:\xa0[{text: heading\xa0left}]"
    (folder / "bank.yaml").write_text(text, "utf-8")
    bank = read_source("bank.yaml")
    assert [subject.noun for subject in bank.nouns] == ["h\u00e9ron"]
    assert [motion.text for motion in bank.motions] == ["heading left"]
