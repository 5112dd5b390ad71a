"""The tables. docs/tables.md says what each column means, and docs/formats.md how to add one."""

from collections.abc import Sequence

import pyarrow as pa

_TEXT, _SECONDS, _INT, _ID, _REAL = pa.string(), pa.float64(), pa.int32(), pa.int64(), pa.float32()
BOX_COLUMNS = ("x0", "y0", "x1", "y1")
_BOX = dict.fromkeys(BOX_COLUMNS, _REAL)


def _schema(**columns: pa.DataType) -> pa.Schema:
    return pa.schema({"video_id": _TEXT} | columns)


SCHEMAS = {
    "videos": _schema(
        uri=_TEXT,
        path=_TEXT,
        status=_TEXT,
        error=_TEXT,
        duration_s=_SECONDS,
        n_frames=_ID,
        width=_INT,
        height=_INT,
        source=_TEXT,
        recorded_at=pa.timestamp("us", "UTC"),
        n_expressions=_ID,
        size_bytes=_ID,
        modified_at=pa.timestamp("us", "UTC"),
        archive=_TEXT,
        fingerprint=_TEXT,
        shard=_INT,
        annotation_id=_TEXT,
        movers_id=_TEXT,
        detector=_TEXT,
        warning=_TEXT,
        content_id=_TEXT,
        source_from=_TEXT,
        recorded_at_from=_TEXT,
        n_rows=pa.map_(_TEXT, _ID),
        links_id=_TEXT,
        stream=_INT,
        n_streams=_INT,
        time_tag=_TEXT,
        timecode_s=_SECONDS,
        alternative_at=pa.timestamp("us", "UTC"),
        overlap_s=_SECONDS,
        camera_moves=pa.bool_(),
        scene=pa.binary(),
    ),
    "clips": _schema(
        clip_id=_INT,
        shot=_INT,
        start_s=_SECONDS,
        end_s=_SECONDS,
        frames=pa.list_(_INT),
        times_s=pa.list_(_SECONDS),
        camera_motion=_TEXT,
        camera_pan_px_s=_REAL,
        camera_tilt_px_s=_REAL,
        camera_zoom_per_s=_REAL,
        camera_homographies=pa.list_(_REAL),
        detected_frames=pa.list_(_INT),
    ),
    "tracks": _schema(
        clip_id=_INT,
        track_id=_ID,
        frames=pa.list_(_INT),
        x=pa.list_(_REAL),
        y=pa.list_(_REAL),
        visible=pa.list_(pa.bool_()),
    ),
    "features": _schema(
        clip_id=_INT,
        frame=_INT,
        embedding=pa.list_(_REAL),
        patch_tokens=pa.binary(),
        patch_scales=pa.list_(_REAL),
        patch_rows=_INT,
        patch_columns=_INT,
    ),
    "previews": _schema(clip_id=_INT, h264=pa.binary()),
    "movers": _schema(
        clip_id=_INT,
        start_s=_SECONDS,
        track_rows=pa.list_(_INT),
        on_mover=pa.binary(),
        relevance=pa.list_(_REAL),
        descriptor=pa.list_(_REAL),
        confidence=pa.float64(),
        appearance=pa.list_(_REAL),
        positions=pa.list_(_INT),
        masks=pa.list_(_TEXT),
        first_box=_INT,
        boxes=pa.list_(pa.float64()),
        labels=pa.list_(_TEXT),
        label_scores=pa.list_(pa.float64()),
        moves=pa.bool_(),
        number=_INT,
        moving_probability=pa.float64(),
        last_s=_SECONDS,
        carried_by=_INT,
    ),
    "entities": _schema(
        entity_id=_TEXT,
        subject=_TEXT,
        category=_TEXT,
        colour=_TEXT,
        subject_score=_REAL,
        score=_REAL,
        shot=_INT,
        start_s=_SECONDS,
        end_s=_SECONDS,
        heading_deg=_REAL,
        speed_px_s=_REAL,
        displacement_px=_REAL,
        area_share=_REAL,
        first_x=_REAL,
        first_y=_REAL,
        last_x=_REAL,
        last_y=_REAL,
        annotation_id=_TEXT,
        label=_TEXT,
        caption=_TEXT,
        object_id=_TEXT,
        detected_as=_TEXT,
        moving_probability=_REAL,
        carried_by=_TEXT,
    ),
    "appearances": _schema(entity_id=_TEXT, vector=pa.binary(), scale=_REAL, baseline=_REAL),
    "expressions": _schema(
        uri=_TEXT,
        expression_id=_TEXT,
        entity_id=_TEXT,
        other_entity_ids=pa.list_(_TEXT),
        text=_TEXT,
        subject=_TEXT,
        motion=_TEXT,
        action=_TEXT,
        relation=_TEXT,
        direction=_TEXT,
        moving=pa.bool_(),
        score=_REAL,
        start_s=_SECONDS,
        end_s=_SECONDS,
        track_ids=pa.list_(_ID),
        relevance=pa.list_(_REAL),
        annotation_id=_TEXT,
        camera_motion=_TEXT,
    ),
    "regions": _schema(
        expression_id=_TEXT,
        frame=_INT,
        time_s=_SECONDS,
        **_BOX,
        mask=_TEXT,
        mask_height=_INT,
        mask_width=_INT,
        mask_source=_TEXT,
    ),
    "detections": _schema(clip_id=_INT, frame=_INT, time_s=_SECONDS, **_BOX, label=_TEXT, score=_REAL),
    "boxes": _schema(entity_id=_TEXT, frame=_INT, time_s=_SECONDS, **_BOX),
    "still_objects": _schema(
        uri=_TEXT,
        label=_TEXT,
        score=_REAL,
        start_s=_SECONDS,
        end_s=_SECONDS,
        **_BOX,
        vector=pa.binary(),
        scale=_REAL,
        baseline=_REAL,
        camera_motion=_TEXT,
        object_id=_TEXT,
        moving_probability=_REAL,
        times_s=pa.list_(_SECONDS),
        boxes=pa.list_(_REAL),
    ),
    "actions": _schema(
        entity_id=_TEXT,
        expression_id=_TEXT,
        start_s=_SECONDS,
        end_s=_SECONDS,
        actions=pa.list_(_TEXT),
        probabilities=pa.list_(_REAL),
        vector=pa.binary(),
        scale=_REAL,
        baseline=_REAL,
    ),
}

CLIP_TABLES = ("clips", "tracks", "features", "previews", "detections")
FINDING_TABLES = ("regions", "boxes", "still_objects", "actions", "appearances", "expressions", "entities")
ANNOTATION_TABLES = ("movers", *FINDING_TABLES)
# These hold nearly all of the bytes. With a file for each video, a change to one rewrites no other's.
PER_VIDEO_TABLES = ("tracks", "features", "previews", "movers")
# These grow with every second, so a long video has its own file of each.
LONG_VIDEO_TABLES = ("clips", "detections", "regions", "boxes")
FORMAT_1_TABLES = tuple(SCHEMAS)[:10]  # every index has these. A later table comes with the next run


def schema_of(table: str, columns: Sequence[str] | None = None) -> pa.Schema:
    return pa.schema(map(SCHEMAS[table].field, columns or SCHEMAS[table].names))
