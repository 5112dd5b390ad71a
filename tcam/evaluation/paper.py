"""The rows of the paper's tables that are about TCAM: the settings behind each, and the figures its authors report."""

from dataclasses import dataclass

TIME = "time"
SIZE = "bank_sentences"


@dataclass(frozen=True)
class Row:
    name: str
    reported: tuple[float, ...]
    setting: str | None = None  # what differs from the full model
    suffix: str = ""  # added to the keys of its figures
    more_sources: int = 0  # how many sources the bank has beyond the training split
    varied: bool = False  # whether the bank also has reworded and mirrored sentences

    @property
    def training(self) -> str | None:
        """The row's setting if it needs a model of its own to be trained, and else None."""
        return self.setting if self.setting and self.setting.startswith(("model.", "train.")) else None


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]  # keys of an evaluation
    rows: tuple[Row, ...]
    baseline: int = -1  # the row that time is measured against
    reported_on: str = "mevis"


_NO_MFA = "model.motion=false"
_NO_SPATIAL = "train.spatial_weight=0"
_ONE_HEAD = "model.grounding=single_head"

TABLES = {
    "1": Table(
        "Retrieval and grounding",
        ("V2T_R@1", "T2V_R@1", "J", "F"),
        (
            Row("without MFA", (51.7, 49.2, 59.9, 64.8), _NO_MFA),
            Row("without spatial loss", (54.1, 51.8, 58.4, 63.2), _NO_SPATIAL),
            Row("full", (58.4, 55.6, 62.3, 67.5)),
        ),
    ),
    "2": Table(
        "Discovery with no query",
        ("coverage", "precision", "diversity", "count"),
        (
            Row("random", (32.5, 48.3, 1.2, 2.8), "discovery.strategy=random"),
            Row("top-k", (41.7, 62.5, 1.8, 3.2), "discovery.strategy=top_k"),
            Row("percentile", (58.2, 76.9, 3.4, 4.1), "discovery.strategy=percentile"),
            Row("threshold", (64.3, 81.2, 4.2, 4.4), "discovery.strategy=threshold"),
            Row("adaptive", (68.5, 84.7, 4.6, 4.8), "discovery.strategy=adaptive"),
        ),
    ),
    "3": Table("Grounding by masks", ("J", "F", "JF"), (Row("full", (62.3, 67.5, 64.9)),)),
    "4": Table(
        "Discovery of several expressions",
        ("count", "precision", "coverage"),
        (Row("single head", (3.8, 81.4, 61.8), _ONE_HEAD), Row("multi-head", (4.6, 84.7, 68.5))),
    ),
    "5": Table(
        "Components",
        ("JF", "coverage", "V2T_R@1", TIME),
        (
            Row("without MFA", (59.9, 62.4, 51.7, 0.82), _NO_MFA),
            Row("without temporal encoder", (57.3, 58.9, 48.2, 0.75), "model.temporal_layers=0"),
            Row("without velocity", (61.2, 65.7, 53.6, 0.91), "model.velocity=false"),
            Row("without multi-positive loss", (60.7, 68.3, 54.3, 1.0), "train.multi_positive=false"),
            Row("without spatial loss", (62.9, 72.1, 56.8, 1.0), _NO_SPATIAL),
            Row("spatial loss only", (58.1, 63.5, 49.7, 1.0), "train.spatial_weight=1"),
            Row("without cross-attention", (56.8, 60.2, 46.9, 0.88), "model.grounding=cosine"),
            Row("single head", (61.5, 69.4, 55.1, 0.94), _ONE_HEAD),
            Row("full", (64.9, 75.8, 58.4, 1.0)),
        ),
    ),
    "6": Table(
        "Alignment losses",
        ("J", "F", "JF"),
        (
            Row("BCE", (62.3, 67.5, 64.9), "train.alignment=bce"),
            Row("weighted BCE", (63.1, 68.2, 65.7), "train.alignment=weighted_bce"),
            Row("focal", (63.8, 68.9, 66.4), "train.alignment=focal"),
            Row("ranking", (64.5, 69.7, 67.1), "train.alignment=ranking"),
        ),
    ),
    "7": Table(
        "Banks",
        (SIZE, "coverage", "precision", TIME),
        (
            Row("training split", (28_000, 52.3, 71.8, 1.0)),
            Row("+ Ref-YouTube-VOS", (43_000, 58.7, 76.4, 1.5), more_sources=1),
            Row("+ ActivityNet", (100_000, 64.2, 81.3, 3.6), more_sources=2),
            Row("+ variations", (150_000, 68.5, 84.7, 5.4), more_sources=2, varied=True),
        ),
        baseline=0,
    ),
    "8": Table(
        "Retrieval",
        ("T2V_R@1", "T2V_R@5", "T2V_R@10", "V2T_R@1", "V2T_R@5", "V2T_R@10"),
        (
            Row("with query", (56.8, 83.5, 90.4, 59.2, 85.7, 92.6), suffix="_with_query"),
            Row("query-free", (55.6, 82.1, 89.8, 58.4, 84.2, 91.7)),
        ),
    ),
}
# Table 3, for a data set of boxes.
TUBES = Table(
    "Grounding by tubes", ("m_vIoU", "m_tIoU", "vIoU@0.5"), (Row("full", (42.3, 52.8, 38.7)),), reported_on="hcstvg"
)
