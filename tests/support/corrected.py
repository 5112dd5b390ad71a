"""Made-up traffic that can be corrected, and then tracked anew."""

import shutil

from tcam import open_index

from support.traffic import add_file

MIDDLE = {"middle": [0.5, 0, 0.5, 1]}


def film(folder, paths, start_s=0, **more):
    """Adds a file whose entities have the ends of their tracks, by which a correction knows an unchanged one."""
    columns = more.pop("entity_columns", {})
    for number, (_, points) in enumerate(paths):
        ends = dict(zip(["first_x", "first_y", "last_x", "last_y"], [*points[0, 1:], *points[-1, 1:]], strict=True))
        columns[number] = ends | columns.get(number, {})
    return add_file(folder, paths, start_s, entity_columns=columns, **more)


def tracked_anew(index, folder, paths, **more):
    """Returns an index with the same corrections, in which another tracker has found these paths."""
    new = film(folder, paths, annotation_id="new", **more)
    shutil.copytree(f"{index.root}/corrections", f"{new.root}/corrections", dirs_exist_ok=True)
    return new


def crossings(index, lines=MIDDLE, **asked):
    events = open_index(index.root).count(lines=lines, events=True, **asked)
    return [(row.label, row.direction, round(row.time_s, 1)) for row in events.itertuples()]
