"""Builds the components of annotation from an index's model, bank and settings, each when it is first needed."""

from functools import cached_property
from typing import cast

import numpy as np

from tcam.association.search_embeddings import SearchEmbedder
from tcam.captioning.actions.evidence import EvidenceGatherer
from tcam.captioning.actions.recogniser import ActionRecogniser
from tcam.captioning.captioner import Captioner
from tcam.captioning.factored import FactoredCaptioner
from tcam.grounding.scorer import Sentences, SentenceScorer
from tcam.grounding.zero_shot import ZeroShotScorer
from tcam.instances import InstanceSource
from tcam.instances.classifier import ZeroShotClassifier
from tcam.instances.detected.source import DetectionSource
from tcam.instances.motion import MotionSource
from tcam.instances.motion_encoder import MotionEncoder
from tcam.models.encoders import load_encoder
from tcam.models.motion.bodies import ActionModel
from tcam.models.motion.network import MotionModel
from tcam.paper.combined import CombinedCaptioner
from tcam.paper.flat import FlatCaptioner
from tcam.paper.network import AlignedModel
from tcam.paper.scorer import TrainedScorer
from tcam.stages.annotation_config import AnnotationConfig
from tcam.stages.model_files import Network, load_model
from tcam.text.bank import Bank
from tcam.tracking.masks.refiners import MASK_REFINERS


class Components:
    def __init__(self, config: AnnotationConfig, device: str) -> None:
        self.config, self.settings, self.device = config, config.settings, device
        self.encoder = load_encoder(self.settings, device)
        self.refiner = MASK_REFINERS[self.settings.masks](self.settings, device)

    @cached_property
    def sources(self) -> list[InstanceSource]:
        """They use the built-in bank, so that no other changes the objects."""
        if not self.config.finds_objects:
            return []
        return [DetectionSource(MotionSource(self._motion, self._classifier(self.config.files.outlining)))]

    @property
    def scorers_sources(self) -> list[InstanceSource]:
        """A model that has learnt sentences takes a clip whole."""
        return [] if self.config.files.model_encoder else self.sources

    @cached_property
    def captioner(self) -> Captioner:
        if not self.config.uses_sentences:
            return self._factored
        flat = FlatCaptioner(self.scorer, self.sentences, self.config.read_lexicon(), self.settings)
        return CombinedCaptioner(self._factored, flat) if self.config.says_actions else flat

    @cached_property
    def recogniser(self) -> ActionRecogniser:
        name = self.config.files.actions
        assert name, "choose_annotation gives an action model to every index that says actions"
        model = cast(ActionModel, load_model(self.config.read_model(name)))
        bank, pictures, _ = self._actions
        return ActionRecogniser(EvidenceGatherer(model, self.encoder, self.device), bank, pictures)

    @cached_property
    def scorer(self) -> SentenceScorer:
        if isinstance(self._model, AlignedModel):
            return TrainedScorer(self._model, self.encoder, self.device)
        return ZeroShotScorer(self._motion, self._classifier(self.config.files.subjects), self.encoder)

    @cached_property
    def sentences(self) -> Sentences:
        """The bank, spelt out."""
        return self.scorer.sentences(*self.config.read_sentences())

    @cached_property
    def search_embedder(self) -> SearchEmbedder:
        config = self.config
        _, prompts = config.read_subjects(config.files.outlining) if config.finds_objects else config.read_sentences()
        return SearchEmbedder(self.encoder, prompts)

    @cached_property
    def _actions(self) -> tuple[Bank, np.ndarray, np.ndarray]:
        return self.config.read_actions()

    @cached_property
    def _model(self) -> Network:
        return load_model(self.config.read_model())

    @cached_property
    def _motion(self) -> MotionEncoder:
        name = self.config.files.objects
        return MotionEncoder(
            cast(MotionModel, load_model(self.config.read_model(name)) if name else self._model), self.device
        )

    @cached_property
    def _factored(self) -> FactoredCaptioner:
        classifier = ZeroShotClassifier(*self.config.read_subjects(), clothes=self._actions[2])
        return FactoredCaptioner(self._motion, classifier, self.recogniser, self.settings)

    def _classifier(self, bank: str) -> ZeroShotClassifier:
        return ZeroShotClassifier(*self.config.read_subjects(bank))
