"""A design that stands alone: what goes around its core, and how fast that must be clocked."""

import math
import re
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
from amaranth.lib import data

from hdloom.boards.toolchain import Resources, Toolchain
from hdloom.cache import digest
from hdloom.data.tasks import UNKNOWN
from hdloom.golden.bits import Integers
from hdloom.golden.learner import PASSES
from hdloom.golden.listening import NOTHING, swings
from hdloom.hardware import area
from hdloom.hardware.design import Design
from hdloom.hardware.raw import RawStage
from hdloom.hardware.sensors import device_hz, sensor_area, sensor_block
from hdloom.models.sensors import Sensor
from hdloom.rtl.chain import Chain
from hdloom.rtl.family import GENERIC, Family
from hdloom.rtl.pipeline import ceil_div
from hdloom.rtl.ports.spi import MIN_PERIOD
from hdloom.rtl.ports.uart import MIN_CYCLES_PER_BIT
from hdloom.rtl.ram import COLUMN_BITS
from hdloom.rtl.raw.window import window_depth
from hdloom.rtl.standalone.announcer import Announcer
from hdloom.rtl.standalone.keeper import Keeper, KeeperShape, Run
from hdloom.rtl.standalone.listening import Listener, ListenerShape
from hdloom.rtl.standalone.top import NOTICES, Standalone, Teaching
from hdloom.rtl.standalone.tutor import Controls, Tutor
from hdloom.sim.words import Words, words

_SHINE_SECONDS, _BOUNCE_SECONDS, _ROW_SLACK = 0.2, 0.02, 4


@dataclass(frozen=True)
class StandaloneDesign:
    """A `design` whose request has a sensor."""

    design: Design

    @property
    def sensor(self) -> Sensor:
        assert self.design.request.sensor
        return self.design.request.sensor

    @property
    def raw(self) -> RawStage:
        stage = self.design.stages[-1]
        assert isinstance(stage, RawStage)
        return stage

    @cached_property
    def lines(self) -> list[bytes]:
        """What it says for each row. No label can end its line early, or pass for a notice."""
        model = self.design.model
        labels = [*model.schema.labels, *[UNKNOWN] * model.rejects]
        plain = (re.sub(r"^#|[\x00-\x1f\x7f-\x9f]", "_", str(label)) for label in labels)
        return [f"{label}\r\n".encode() for label in plain]

    @cached_property
    def listener(self) -> ListenerShape:
        rules, model = self.raw.path.listener, self.design.model
        hides_unknown = model.rejects and model.schema.target != "normal"  # Else that is the news.
        return ListenerShape(
            **asdict(rules),
            **{name: getattr(rules, name) for name in ("pause", "hold", "stuck", "settling")},
            channels=self.sensor.channels,
            rows=self.design.ports.result["row"].shape,
            unknown=len(self.lines) - 1 if hides_unknown else None,
        )

    def least_hz(self, baud: float = math.inf, family: Family = GENERIC) -> float:
        """The slowest clock that drops no reading: a hop is dealt with before the next has come."""
        hop, rate = self.raw.path.hop, self.sensor.rate
        seconds = hop / rate - 10 * max(map(len, self.lines)) / baud / self.listener.hold
        if seconds <= 0:
            return math.inf
        cycles = (self.design.latency(family) or 0) + self.listener.cycles + _ROW_SLACK * hop
        least_bit = MIN_CYCLES_PER_BIT * baud if baud < math.inf else 0
        return max(cycles / seconds, MIN_PERIOD * device_hz(self.sensor), least_bit)

    def keeper(self, flash_start: int) -> KeeperShape | None:
        """What it keeps in the flash, from `flash_start` on."""
        design, memories = self.design, self.design.memories
        fixed = tuple(Run(at, len(each)) for at, each in design.columns(design.spram_images()))
        cells = memories.get("cells")
        if not (fixed or cells):
            return None
        widest = max(ram.width for ram in memories.values() if ram.spram or ram is cells)
        return KeeperShape(
            start=flash_start,
            word_bytes=ceil_div(min(widest, COLUMN_BITS), 8),
            fixed=fixed,
            kept=cells and Run(cells.address(), cells.depth),
            key=int(digest(design.fingerprint)[:6], 16),
        )

    def flash_image(self) -> bytes:
        """What must be in the flash, from where its keeper starts."""
        keeper, columns = self.keeper(0), self.design.columns(self.design.spram_images())
        return b"".join(
            np.ascontiguousarray(each)[:, None].view(np.uint8)[:, : keeper.word_bytes].tobytes()
            for _, each in columns
            if keeper
        )

    def top(self, family: Family, *, hz: float, baud: float, flash_start: int) -> Standalone:
        raw, keeper, teaching = self.raw, self.keeper(flash_start), None
        core = raw.before[-1].core(family)
        if capacity := self.design.request.learns and self.design.request.capacity:
            classes, beats = len(self.lines), raw.before[0].inlet.words
            core = Tutor(
                core, beats=beats, classes=classes, rows=capacity[1], passes=PASSES, family=family
            )
            bounce = math.ceil(_BOUNCE_SECONDS * hz)
            controls = Controls(classes=classes, cycles_per_bit=hz / baud, bounce_cycles=bounce)
            teaching = Teaching(core, controls)
        levels = raw.block(family, data.StructLayout({"task": 1}))
        return Standalone(
            sensor=sensor_block(self.sensor, hz),
            gain=raw.gain(),
            core=Chain({"raw": levels, "core": core}, {"raw": "levels"}),
            listener=Listener(self.listener, family=family),
            announcer=Announcer([*NOTICES, *self.lines], cycles_per_bit=hz / baud, family=family),
            keeper=Keeper(keeper) if keeper else None,
            teaching=teaching,
            shine_cycles=math.ceil(_SHINE_SECONDS * hz),
        )

    def area(self, chip: Toolchain) -> Resources:
        """Of all but the core."""
        request, onward, listener = self.design.request, self.raw.before[0].inlet, self.listener
        tutor = area.memory(chip, onward.word_bits, onward.words).plus(area.logic(chip, paired=220))
        return sensor_area(self.sensor, chip).plus(
            area.logic(
                chip, luts=260 + 60 * listener.bursts, paired=290, ffs=32 * listener.channels
            ),
            area.memory(chip, 16, window_depth(listener.hops, 1)),
            area.memory(chip, 8, sum(len(text) + 1 for text in (*NOTICES, *self.lines))),
            area.logic(
                chip,
                paired=(230 + 110 * request.learns) * bool(self.design.spram or request.learns),
            ),
            *[tutor] * request.learns,
        )

    def reports(self, inputs: Integers, rows: Integers) -> Words:
        """What its stream `reports` must carry, if the core answers these `rows`."""
        path = self.raw.path
        reported, faults = path.listener.reports(
            swings(path.gained(inputs), path.hop), rows, self.listener.unknown
        )
        return words(event=reported != NOTHING, fault=faults)
