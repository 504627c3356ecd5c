"""Which stages a model's parts become."""

from typing import Any

from hdloom.golden.encoder import Encoder
from hdloom.golden.ngram import NGramEncoder
from hdloom.golden.wired import WiredEncoder, WiredMemory
from hdloom.hardware.bridge import BridgeStage
from hdloom.hardware.learner import LearnerStage
from hdloom.hardware.ngram import NGramStage
from hdloom.hardware.raw import RawStage
from hdloom.hardware.record import RecordStage
from hdloom.hardware.search import SearchStage
from hdloom.hardware.stage import Stage
from hdloom.hardware.stored import StoredEncoderStage
from hdloom.hardware.symbols import SymbolsStage
from hdloom.hardware.unknown import PrototypeStage, UnknownStage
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
        return [BridgeStage, SymbolsStage] if request.raw else [BridgeStage]
    kinds: list[type[Stage[Any]]] = [WiredClassifierStage]
    if not isinstance(model.memory, WiredMemory):
        encoder = _ENCODERS[type(model.encoder)]
        if encoder is WiredEncoderStage and request.raw and model.front_end:
            encoder = StoredEncoderStage
        kinds = [encoder, LearnerStage if request.learns else SearchStage]
    if model.unknown:
        kinds.append(PrototypeStage if len(model.unknown.prototypes) else UnknownStage)
    return [*kinds, RawStage] if request.raw else kinds
