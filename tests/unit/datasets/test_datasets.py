"""The readers, on files in each layout. Videos are not opened here, so any bytes stand for one."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tcam.datasets.catalogue import open_data_set
from tcam.datasets.drawn import HEIGHT, WIDTH
from tcam.errors import UsageError
from tcam.io.storage import write_bytes
from tcam.training.preparation import video_key

from support.labelled import TEXTS, write_mevis, write_picture


def read(kind, root, split):
    return open_data_set(f"{kind}:{root}").reader.videos(split)


def write_json(path, value):
    write_bytes(str(path), json.dumps(value).encode())


def edit_json(path, change):
    change(value := json.loads(path.read_text()))
    write_json(path, value)


@pytest.fixture
def mevis(tmp_path):
    write_mevis(f"{tmp_path}/train", videos=1)
    return tmp_path


def expression(meta):
    return meta["videos"]["video0"]["expressions"]["1"]


def test_mevis_numbers_frames_by_their_place_and_joins_objects(mevis):
    edit_json(
        mevis / "train/meta_expressions.json", lambda meta: expression(meta).update(anno_id=[0, 1], exp=" Two  Cars.")
    )
    edit_json(mevis / "train/mask_dict.json", lambda codes: codes["0"].__setitem__(3, None))
    [video] = read("mevis", mevis, "train")
    assert [(each.text, each.objects) for each in video.expressions] == [(TEXTS[0], ("0",)), ("two cars", ("0", "1"))]
    assert (list(video.expressions[0].frames), video.frame_names[3]) == (list(range(12)), "00012")
    assert [list(video.masks_on(frame, WIDTH, HEIGHT)[0]) for frame in (2, 3)] == [["0", "1"], ["1"]]
    with pytest.raises(UsageError, match="frame 2 of video0 has 480x270 pixels, but its video has 48x27"):
        video.masks_on(2, 48, 27)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda split: (split / "JPEGImages/video0/00008.jpg").unlink(), "video0/00008.jpg is missing"),
        (lambda split: shutil.rmtree(split / "JPEGImages"), "JPEGImages/video0 is missing"),
        (lambda split: (split / "mask_dict.json").unlink(), "mask_dict.json is missing"),
        (lambda split: edit_json(split / "mask_dict.json", lambda codes: codes.pop("1")), "0 masks for anno_id 1"),
        (lambda split: edit_json(split / "mask_dict.json", lambda codes: codes["1"].pop()), "11 masks for anno_id 1"),
        (lambda split: (split / "meta_expressions.json").write_text("{"), "meta_expressions.json is not valid JSON"),
        (lambda split: shutil.rmtree(split), "no split 'train'"),
    ],
)
def test_mevis_names_a_missing_file(mevis, damage, message):
    damage(mevis / "train")
    with pytest.raises(UsageError, match=message):
        read("mevis", mevis, "train")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda meta: expression(meta).pop("exp"), "videos.video0.expressions.1.exp: Field required"),
        (lambda meta: expression(meta).pop("anno_id"), "expression 1 of video0 has no anno_id"),
        (lambda meta: meta["videos"].update({"../up": meta["videos"]["video0"]}), "cannot be the name of a file"),
    ],
)
def test_mevis_names_a_bad_field(mevis, damage, message):
    edit_json(mevis / "train/meta_expressions.json", damage)
    with pytest.raises(UsageError, match=message):
        read("mevis", mevis, "train")


@pytest.mark.parametrize("kind", ["ref-youtube-vos", "ref-davis"])
def test_palettes_with_void_and_more_frames_than_labels(tmp_path, kind):
    def annotate(name, row):
        picture = Image.fromarray(np.array([row], np.uint8))
        picture.putpalette(np.random.default_rng(0).integers(256, size=768).tolist())
        write_picture(f"{tmp_path}/valid/Annotations/v/{name}.png", picture)

    for frame in range(6):
        write_picture(f"{tmp_path}/valid/JPEGImages/v/{frame:05d}.jpg", Image.new("RGB", (4, 1)))
    annotate("00000", [0, 1, 2, 255])
    video = {"frames": ["00000", "00005"], "expressions": {"0": {"exp": "a dog", "obj_id": "2"}}}
    write_json(tmp_path / "meta_expressions/valid/meta_expressions.json", {"videos": {"v": video, "tested": video}})
    write_json(tmp_path / "meta_expressions/test/meta_expressions.json", {"videos": {"tested": video}})
    with pytest.raises(UsageError, match=r"Annotations/v/00005\.png is missing"):
        read(kind, tmp_path, "valid")

    annotate("00005", [0, 0, 0, 0])
    [found] = read(kind, tmp_path, "valid")
    masks, void = found.masks_on(0, 4, 1)
    assert (found.expressions[0].frames, masks["2"].tolist(), void.tolist()) == ([0, 5], [[0, 0, 1, 0]], [[0, 0, 0, 1]])
    annotate("00005", [2, 2, 0, 0])
    assert video_key(read(kind, tmp_path, "valid")[0]) != video_key(found)

    if kind == "ref-davis":
        (tmp_path / "DAVIS/Annotations_unsupervised").mkdir(parents=True)
        with pytest.raises(UsageError, match="masks of DAVIS 2019"):
            read(kind, tmp_path, "valid")
        shutil.copytree(tmp_path / "valid/Annotations", tmp_path / "DAVIS/Annotations/480p")
        annotate("00000", [2, 0, 0, 0])
        assert read(kind, tmp_path, "valid")[0].masks_on(0, 4, 1)[0]["2"].tolist() == [[0, 0, 1, 0]]

    del video["expressions"]["0"]["obj_id"]
    write_json(tmp_path / "valid/meta_expressions.json", {"videos": {"v": video}})
    assert not read(kind, tmp_path, "valid")[0].expressions[0].has_truth


@pytest.mark.parametrize(
    ("kind", "file", "fields"),
    [
        ("hcstvg", "anno/train.json", {"caption": "He sits.", "width": 200, "height": 100}),
        ("hcstvg2", "train_v2.json", {"English": "He sits.", "img_size": [100, 200, 3]}),
    ],
)
def test_hcstvg_counts_from_one_and_gives_sizes(tmp_path, kind, file, fields):
    write_json(tmp_path / file, {"1_a.mp4": fields | {"st_frame": 3, "bbox": [[10, 20, 30, 40], [11, 20, 30, 40]]}})
    with pytest.raises(UsageError, match="the video 1_a is missing"):
        read(kind, tmp_path, "train")
    write_bytes(f"{tmp_path}/part/0/1_a.mkv", b"x")
    [video] = read(kind, tmp_path, "train")
    [expression] = video.expressions
    assert (expression.text, expression.frames) == ("he sits", range(2, 4))
    assert expression.tube.boxes_px(400, 100)[0].tolist() == [20, 20, 80, 60]


def test_vidstg_takes_its_boxes_from_vidor(tmp_path):
    relation = {
        "vid": "7",
        "width": 100,
        "height": 100,
        "used_segment": {"begin_fid": 1, "end_fid": 5},
        "temporal_gt": {"begin_fid": 2, "end_fid": 4},
        "captions": [{"description": "a child runs.", "target_id": 1}],
        "questions": [{"description": "what is chased?", "target_id": 0}],
    }
    write_json(tmp_path / "annotations/test_annotations.json", [relation])
    write_bytes(f"{tmp_path}/video/0001/7.mp4", b"x")
    with pytest.raises(UsageError, match=r"7\.json is missing"):
        read("vidstg", tmp_path, "test")
    box = {"tid": 1, "bbox": {"xmin": 1, "ymin": 2, "xmax": 3, "ymax": 4}}
    write_json(tmp_path / "validation/0001/7.json", {"trajectories": [[box], [box], [box], [], [box], [box]]})
    [expression] = read("vidstg", tmp_path, "test")[0].expressions
    assert (expression.frames, expression.tube.window) == (range(2, 4), range(1, 6))
    np.testing.assert_equal(expression.tube.boxes, [[1, 2, 3, 4], [np.nan] * 4])
    with pytest.raises(UsageError, match="no box of tid 0"):
        read("vidstg", tmp_path, "test_questions")


def test_the_published_annotation_files_are_read(real_data, tmp_path):
    shutil.copy(real_data / "text/hcstvg_v1_test_sample.json", tmp_path / "test.json")
    shutil.copy(real_data / "text/vidstg_val_sample.json", tmp_path / "val_annotations.json")
    write_bytes(
        f"{tmp_path}/valid/meta_expressions.json",
        (real_data / "text/refytvos_valid_meta_expressions.json").read_bytes(),
    )
    for name in json.loads((tmp_path / "test.json").read_text()):
        (tmp_path / name).write_text("x")
    assert [video.expressions[0].frames for video in read("hcstvg", tmp_path, "test")] == [
        range(156, 278),
        range(307, 400),
    ]
    assert open_data_set(f"vidstg:{tmp_path}").reader.sentences("val")[0].startswith("the child in red clothes")
    assert open_data_set(f"ref-youtube-vos:{tmp_path}").reader.sentences("valid")[1] == "a dog with puppies all around"


@pytest.mark.parametrize(
    "text",
    [
        "video,text,frame,x0,y0,x1,y1\na.mp4,a dog,2,0,0,10.5,10\na.mp4,a dog,4,2,0,12.5,10\n",
        "\ufeffMy labels\r\n\r\nVideo; Text ;Frame;X0;Y0;X1;Y1;\r\n"
        "a.mp4;A  dog.;4;2;0;12,5;10;\r\n;;\r\na.mp4;a dog;2.0;0;0;10,5;10;",
    ],
)
def test_own_boxes_are_interpolated_however_the_file_was_saved(tmp_path, text):
    (tmp_path / "a.mp4").write_text("x")
    (tmp_path / "train.csv").write_bytes(text.encode())
    [expression] = read("clips", tmp_path, "train")[0].expressions
    assert (expression.text, expression.frames) == ("a dog", range(2, 5))
    assert expression.tube.boxes[1].tolist() == [1, 0, 11.5, 10]


@pytest.mark.parametrize("number", ["1250.5", "1,250.5", "1.250,5", "1\u00a0250,5"])
def test_own_corners_may_group_their_thousands(tmp_path, number):
    (tmp_path / "a.mp4").write_text("x")
    (tmp_path / "train.csv").write_bytes(f"video;text;frame;x0;y0;x1;y1\na.mp4;a dog;0;0;0;{number};5".encode())
    assert read("clips", tmp_path, "train")[0].expressions[0].tube.boxes[0, 2] == 1250.5


def test_own_masks_share_objects_between_sentences(tmp_path):
    (tmp_path / "a.mp4").write_text("x")
    for name, row in (("dog", [255, 0]), ("cat", [0, 1])):
        write_picture(f"{tmp_path}/{name}.png", Image.fromarray(np.array([row], np.uint8)).convert("RGB"))
    rows = ["a dog,dog.png", "pets,dog.png", "pets,cat.png"]
    (tmp_path / "train.csv").write_text("\n".join(["video,frame,text,mask", *(f"a.mp4,7,{row}" for row in rows)]))
    [video] = read("clips", tmp_path, "train")
    assert [each.objects for each in video.expressions] == [("0",), ("0", "1")]
    assert {name: mask.tolist() for name, mask in video.masks_on(7, 2, 1)[0].items()} == {"0": [[1, 0]], "1": [[0, 1]]}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("b.mp4,a dog,1,0,0,5,5,", "b.mp4 is missing"),
        ("a.mp4,a dog,1,,,,,m.png", "m.png is missing"),
        ("a.mp4,,1,0,0,5,5,", "row 2, has no text"),
        ("a.mp4,a dog,1.5,0,0,5,5,", "not a whole number"),
        ("a.mp4,a dog,1.000,0,0,5,5,", "thousands or decimals"),
        ("a.mp4,a dog,1,0,0,5,,", "row 2, has no y1"),
        ("a.mp4,a dog,1,9,0,5,5,", "far corner"),
        ('a.mp4,a dog,1,0,0,"1,250",5,', "thousands or decimals"),
        ("a.mp4,a dog,1,0,0,5,5,\na.mp4,a dog,2,,,,,m.png", "boxes or masks"),
        ('a.mp4,"a dog,1,0,0,5,5,\na.mp4,a cat,1,0,0,5,5,', "never closed"),
    ],
)
def test_a_fault_in_own_labels_is_named(tmp_path, rows, message):
    (tmp_path / "a.mp4").write_text("x")
    (tmp_path / "train.csv").write_text(f"video,text,frame,x0,y0,x1,y1,mask\n{rows}")
    with pytest.raises(UsageError, match=message):
        read("clips", tmp_path, "train")


def test_the_rendered_objects_are_alike_and_the_splits_differ(tmp_path):
    reader = open_data_set("rendered:1", str(tmp_path)).reader
    [video] = reader.videos("test")
    areas = [mask.sum() for mask in video.masks_on(24, WIDTH, HEIGHT)[0].values()]
    assert max(areas) < 1.1 * min(areas)
    assert [each.text for each in video.expressions] == reader.sentences("test") != reader.sentences("train")[:3]
