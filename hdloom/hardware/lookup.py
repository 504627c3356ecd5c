"""Which stages a model's parts become."""

from typing import Any

from hdloom.golden.encoder import Encoder
from hdloom.golden.ngram import NGramEncoder
from hdloom.golden.wired import WiredEncoder, WiredMemory
from hdloom.hardware.bridge import BridgeStage
from hdloom.hardware.learner import LearnerStage
from hdloom.hardware.ngram import NGramStage
from hdloom.hardware.record import RecordStage
from hdloom.hardware.search import SearchStage
from hdloom.hardware.stage import Stage
from hdloom.hardware.wired import WiredClassifierStage, WiredEncoderStage
from hdloom.models.binary import BinaryModel
from hdloom.models.request import Request

_ENCODERS: dict[type, type[Stage[Any]]] = {
    Encoder: RecordStage,
    NGramEncoder: NGramStage,
    WiredEncoder: WiredEncoderStage,
}


def stage_kinds(request: Request[Any]) -> list[type[Stage[Any]]]:
    """The chain of stages that does what a request asks."""
    if not isinstance(model := request.model, BinaryModel):
        return [BridgeStage]
    if isinstance(model.memory, WiredMemory):
        return [WiredClassifierStage]
    return [_ENCODERS[type(model.encoder)], LearnerStage if request.capacity else SearchStage]
