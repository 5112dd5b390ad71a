import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tcam.archive.lists import Listed, read_list
from tcam.errors import UsageError
from tcam.io.text import parse_yaml, read_json, read_text
from tcam.io.times import TimeReader

DOUBLING = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
MERGING = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [{', '.join([f'*a{n}'] * 9)}]}}\n" for n in range(12)
)
CHAINED = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))


@given(st.text("aé€ñü\u2019 ,\n", max_size=12), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "windows-1252"]))
def test_text_reads_the_same_in_each_usual_encoding(tmp_path_factory, text, encoding):
    (file := tmp_path_factory.mktemp("text") / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(str(file)) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fps: 6\nmodel: {}\nfps: 12", "'fps' twice, on lines 1 and 3"),
        ("a: [{b: 1, 'b': 2}]", "'b' twice"),
        (DOUBLING, "over 500,000 values"),
        (MERGING, "over 500,000 values"),
        ("&a [*a]", "over 500,000 values"),
        (CHAINED, "30 deep"),
        ("[" * 5000, "30 deep"),
        ("#" * 3_000_000, "up to 2,000,000"),
        ("a: 2026-13-45", "not valid YAML"),
    ],
    ids=range(9),
)
def test_yaml_that_is_unclear_or_past_a_limit_is_refused(text, cause):
    with pytest.raises(UsageError, match=cause):
        parse_yaml(text, "the file")


def test_aliases_and_merges_within_the_limits_work():
    text = "a: &a {x: 1, y: [2]}\nb: {<<: *a, x: 3}\nc: *a"
    assert parse_yaml(text, "") == yaml.safe_load(text)


def test_json_that_nests_without_end_is_refused(tmp_path):
    (tmp_path / "a.json").write_text("[" * 100_000)
    with pytest.raises(UsageError, match="too deeply"):
        read_json(str(tmp_path / "a.json"))


def test_a_list_that_was_pasted_from_a_page_reads_as_a_clean_one(tmp_path):
    (tmp_path / "a.csv").write_text("```csv\npath,source\na.mp4,north\xa0gate\n```\n")
    assert read_list(str(tmp_path / "a.csv"), TimeReader()) == [Listed("a.mp4", "north gate")]


def test_text_in_another_encoding_is_refused_and_not_guessed(tmp_path):
    (tmp_path / "a.txt").write_bytes("東京の門、カメラ".encode("shift_jis"))
    with pytest.raises(UsageError, match="Save it as UTF-8"):
        read_text(str(tmp_path / "a.txt"))
