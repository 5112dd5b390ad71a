import csv

from hypothesis import given
from hypothesis import strategies as st

from tcam.io.spreadsheet import SEPARATORS, Sheet

CELLS = st.text('ab ,;|"\t\n', min_size=1, max_size=8).map(lambda text: f"x{text}x")
HEADERS = [["path"], ["path", "source"], ["Notes; a, b, c", "path"], ["path", "Two\nlines"]]


@given(
    separator=st.sampled_from(SEPARATORS),
    header=st.sampled_from(HEADERS),
    titles=st.sampled_from([[], [["Cameras, March; 2026"], []], [["Path"]]]),
    cells=st.lists(CELLS, min_size=1, max_size=3),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_table_comes_back_as_it_was_saved(tmp_path_factory, separator, header, titles, cells, quoting):
    file = tmp_path_factory.mktemp("sheet") / "a.csv"
    with file.open("w", newline="") as stream:
        rows = [[cell] * len(header) for cell in cells]
        csv.writer(stream, delimiter=separator, quoting=quoting).writerows([*titles, header, *rows])
    sheet = Sheet.at(str(file), ["path"], ["source"])
    assert [record["path"] for _, record in sheet.records()] == cells


def test_a_single_column_keeps_every_separator_in_its_text(tmp_path):
    (tmp_path / "a.csv").write_text("text\na, b; c\td | e\n")
    [(_, record)] = Sheet.at(str(tmp_path / "a.csv"), ["text"]).records()
    assert record == {"text": "a, b; c\td | e"}


def test_a_title_that_names_a_column_does_not_choose_the_separator(tmp_path):
    (tmp_path / "a.csv").write_text("Video, March\nnote;path\nnew;a.mp4\n")
    [(_, record)] = Sheet.at(str(tmp_path / "a.csv"), ["path", "video"]).records()
    assert record == {"note": "new", "path": "a.mp4"}
