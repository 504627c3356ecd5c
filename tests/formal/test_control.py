"""The learner, the link's dispatcher and the bus adapters keep their promises, whatever they are sent."""

import numpy as np
import pytest
from amaranth import Assert, Assume, Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from random_cores import wired_model

from hdloom.flow.buses import BUSES
from hdloom.flow.emit import bus_shape
from hdloom.hardware.planner import plan
from hdloom.rtl.associative_memory import SearchShape
from hdloom.rtl.learner import TICKET_BITS, Learner, LearnerShape, Operation
from hdloom.rtl.pipeline import Counter, delay
from hdloom.rtl.ports.link import Dispatcher

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("broken", [False, True])]


def holding(m, valid, ready, *payload):
    """Low only if a word that was offered, and not taken, has been withdrawn or changed."""
    word = Cat(*map(Value.cast, payload))
    stalled = delay(m, valid & ~ready, name="stalled", reset=True)
    return ~stalled | valid & (word == delay(m, word, name="before"))


def owed(m, asked, answered):
    """High from a request until its answer."""
    flag = Signal()
    m.d.sync += flag.eq(asked | flag & ~answered)
    return flag


def inputs_of(block):
    members = block.signature.flatten(block)
    values = (Value.cast(value) for _, member, value in members if member.flow == wiring.In)
    return [value for value in values if isinstance(value, Signal)]


def test_the_learner_writes_only_with_the_ticket_that_it_last_gave(holds, broken):
    """So a command that is sent twice is applied once. It also reports only when it is asked."""
    m, search = (
        Module(),
        SearchShape(dim=2, rows=2, tasks=2, beat=2, lanes=2, parallel=1, ragged=True),
    )
    m.submodules.learner = learner = Learner(LearnerShape(search), images={})
    report, command, offered = learner.report, learner.command, Signal.like(learner.command)
    ends, ticket = report.valid & report.ready & report.p.last, Signal(TICKET_BITS)
    busy = owed(m, learner.i.valid & learner.i.ready, ends)
    m.d.comb += learner.i.valid.eq((asking := Signal()) & ~busy)
    with m.If(~busy):
        m.d.sync += command.eq(offered)
    with m.If(ends):
        m.d.sync += ticket.eq(report.p.counter)
    may_write = (command.ticket == ticket) & (command.operation != Operation.READ)
    m.d.sync += [
        Assert(~learner.writes.valid | busy & may_write & (command.ticket != 1 if broken else 1)),
        Assert(~report.valid | busy),
    ]
    inputs = asking, offered.as_value(), learner.i.p, report.ready
    assert holds(m, *inputs, by="search" if broken else "pdr") != broken


def test_the_dispatcher_gives_whole_samples_and_holds_its_outputs(holds, broken):
    """It never loads during a sample, and no reply ends during one."""
    m, byte = Module(), data.StructLayout({"bits": 8})
    m.submodules.link = link = Dispatcher(beat=byte, beats=2, results={"o": byte}, identity=b"hd")
    beats, replies = link.beats, link.replies
    between = Counter(m, 2 + broken, beats.valid & beats.ready, name="beat").first
    m.d.sync += [
        Assume(holding(m, link.o.valid, link.o.ready, link.o.p)),
        Assert(holding(m, beats.valid, beats.ready, beats.p)),
        Assert(holding(m, replies.valid, replies.ready, replies.p)),
        Assert(between | ~link.load.valid & ~(replies.valid & replies.p.end)),
    ]
    assert holds(m, *inputs_of(link), by="search" if broken else "pdr") != broken


def adapter(m, bus):
    target = plan(wired_model(np.random.default_rng(0), 2, 2, 4, [2]))
    m.submodules.dut = BUSES[bus].adapter(target.design.core(target.family), bus_shape(target))
    return m.submodules.dut


def answers(m, asked, valid, ready, *payload, within):
    """Each request gets one answer, soon, which holds until it is taken. `asked` is its handshake."""
    waiting = owed(m, asked, valid & ready)
    m.d.sync += [
        Assert(holding(m, valid, ready, *payload)),
        Assert(~valid | waiting),
        Assert(~(asked & waiting)),
        Assert(valid | ~delay(m, asked, within, name="due", reset=True)),
    ]


def test_axi_answers_each_access_once_and_never_withdraws_a_result(holds, broken):
    """The registers that flush the core are among those that may be written."""
    dut = adapter(m := Module(), "axi")
    bus, out = dut.s_axil, dut.m_axis
    m.d.sync += [
        *(Assume(holding(m, bus.awvalid, bus.awready)), Assume(holding(m, bus.wvalid, bus.wready))),
        Assume(holding(m, bus.arvalid, bus.arready)),
        Assert(holding(m, out.tvalid, out.tready, out.tdata, out.tuser, out.tkeep)),
        Assert((bus.awvalid & bus.awready) == (bus.wvalid & bus.wready)),
    ]
    answers(m, bus.awvalid & bus.awready, bus.bvalid, bus.bready, bus.bresp, within=1 + broken)
    answers(m, bus.arvalid & bus.arready, bus.rvalid, bus.rready, bus.rdata, bus.rresp, within=1)
    assert holds(m, *inputs_of(dut), by="search" if broken else "pdr") != broken


def test_wishbone_ends_each_access_once_in_its_second_cycle(holds, broken):
    dut = adapter(m := Module(), "wishbone")
    asked, ended = dut.wb.cyc & dut.wb.stb, dut.wb.ack | dut.wb.err & (not broken)
    began = delay(m, asked & ~ended, name="began", reset=True)
    m.d.sync += [Assert(ended == (asked & began)), Assert(~(dut.wb.ack & dut.wb.err))]
    assert holds(m, *inputs_of(dut), by="search" if broken else "pdr") != broken
