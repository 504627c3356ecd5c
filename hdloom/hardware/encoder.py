"""What the stages that turn levels into a query have in common."""

from abc import abstractmethod
from typing import ClassVar

from hdloom.golden.bits import Integers, unpack
from hdloom.hardware.stage import Inlet, Stage, Trace
from hdloom.models.binary import BinaryModel
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ram import fold
from hdloom.sim.words import Words, words


class EncoderStage(Stage[BinaryModel]):
    """It takes `beat` levels in a word, and gives `dims` bits of the query in a word."""

    name, tap = "encoder", "query"
    shows: ClassVar = {"query": "encoder"}

    @property
    @abstractmethod
    def spare_cycles(self) -> int:
        """How long the search after it may take, and not hold it up."""

    @property
    def inlet(self) -> Inlet:
        count, levels = self.model.core_inputs, range(self.model.quantiser.levels)
        return Inlet("levels", levels, count, self.folding["beat"], count)

    def golden(self, trace: Trace, tasks: Integers) -> dict[str, Words]:
        trace["queries"] = queries = self.model.encoder(trace["inputs"])
        dim, dims = self.model.dim, self.folding["dims"]
        bits = fold(unpack(queries, dim), 1, dims)
        return {"query": words(bits=bits, task=tasks.repeat(ceil_div(dim, dims)))}
