"""The verbs that make, check and use hardware."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

import hdloom
from hdloom.cli import options as o
from hdloom.cli.asking import asks_for_hardware, chosen_pins, requested
from hdloom.cli.console import answer_lines, report, wiring_lines
from hdloom.cli.reading import open_for, reads_data, takes_blocks

if TYPE_CHECKING:
    from hdloom.flow.build import Built
    from hdloom.flow.cells import MappedCore
    from hdloom.flow.generate import Generated
    from hdloom.flow.simulate import Simulated


def _simulation_lines(result: Simulated, what: str = "Verilog") -> list[str]:
    lines = [
        f"{what}    {result.mismatches} mismatches with the golden model in {result.samples:,} samples"
    ]
    if result.accuracy is not None:
        lines.append(f"Accuracy   {result.accuracy:.2%}")
    period, latency = result.cycles_per_sample, result.latency_cycles
    return [*lines, f"Cycles     {period:,} per sample, {latency:,} from first word to result"]


def _memory_line(result: Built | Generated) -> str:
    training = (
        f", and {result.training_bits:,} of training counters" if result.training_bits else ""
    )
    return f"Memory     {result.model_bits:,} bits of model{training}"


def _build_lines(result: Built) -> list[str]:
    counts = {
        "LUTs": result.luts,
        "FFs": result.ffs,
        "block RAMs": result.brams,
        "SPRAMs": result.sprams,
        "DSPs": result.dsps,
    }
    answers = "events" if result.wiring else "samples"
    return [
        f"Area       {', '.join(f'{count:,} {unit}' for unit, count in counts.items() if count)}",
        _memory_line(result),
        f"Clock      {result.clock_mhz:g} MHz; timing is met up to {result.fmax_mhz:.1f} MHz",
        f"Core       {result.samples_per_second:,.0f} samples/s, {result.latency_us:.2f} µs latency",
        f"UART       at most {result.link_samples_per_second:,.0f} {answers}/s at {result.baud:,} baud",
        f"Bitstream  {result.bitstream}",
        *wiring_lines(result.wiring),
    ]


def _mapping_lines(result: MappedCore) -> list[str]:
    energy = []
    if spent := result.energy_nj:
        energy = [
            f"Energy     {spent.total:.3g} nJ a decision: {spent.switching:.3g} switching, "
            f"{spent.clocking:.3g} clocking registers, {spent.leakage:.3g} leaking",
            "           That leaves out the RAMs, wires, the clock tree and glitches",
        ]
    return [
        f"Folding    {result.folding}",
        f"Area       {result.area:,.0f} in the library's unit, for {result.cells:,} cells",
        f"Memory     {result.memory_bits:,} bits of RAM, which are not in that area",
        f"Clock      {result.clock_mhz:g} MHz, before placement and without the RAMs' delay",
        f"Core       {result.samples_per_second:,.0f} samples/s, {result.latency_us:.2f} µs latency",
        *energy,
        f"Netlist    {result.netlist}",
    ]


def demo(output: o.OutputFolder = Path("hdloom-demo"), as_json: o.Json = False) -> None:
    """Train five tasks, verify the Verilog, and build an iCEBreaker bitstream."""
    result = hdloom.demo(output)
    lines = [
        f"Model      five two-digit tasks in one memory: {result.model}",
        f"cocotb     {result.cocotb_tests} tests passed on {result.verilog}",
        *_simulation_lines(result.simulated),
        *_build_lines(result.built),
    ]
    fields = {
        "model": result.model,
        "verilog": [result.verilog],
        "cocotb_tests": result.cocotb_tests,
    }
    report(fields | asdict(result.simulated) | asdict(result.built), lines, as_json=as_json)


@asks_for_hardware
def generate(
    context: Context,
    model: o.ModelPath,
    output: o.OutputFolder,
    board: o.Board = None,
    family: o.Family = None,
    netlist: Annotated[
        bool, Option("--netlist", help="Also write it as the family's cells.")
    ] = False,
    bus: Annotated[str, Option(help="stream, axi, wishbone or uart.")] = "stream",
    name: Annotated[str, Option(help="The name of the Verilog module.")] = "hdloom_core",
    luts: o.Luts = None,
    folding: o.Folding = None,
    clock: o.Clock = None,
    baud: o.BuiltBaud = None,
    as_json: o.Json = False,
) -> None:
    """Write a model's core: Verilog, a test bench, a data sheet and a C driver."""
    result = hdloom.generate(
        requested(context, hdloom.load(model)),
        output,
        board=board,
        family=family,
        netlist=netlist,
        bus=bus,
        name=name,
        luts=luts,
        folding=folding,
        clock_mhz=clock,
        baud=baud,
    )
    lines = [
        f"Verilog    {result.verilog[0]}, module {result.top}",
        f"Data sheet {result.verilog[0].with_suffix('.md')}, which lists the other files",
        f"Folding    {result.folding}",
        f"Cycles     {result.cycles_per_sample:,} per sample",
        _memory_line(result),
    ]
    report(result, lines, as_json=as_json)


@reads_data
@takes_blocks
@asks_for_hardware
def simulate(
    context: Context,
    model: o.ModelPath,
    data: o.Data,
    board: o.Board = None,
    family: o.Family = None,
    limit: Annotated[int | None, Option(help="Use only this many samples.")] = None,
    waves: Annotated[
        bool, Option("--waves", help="Write waves to the model's path, ending in .fst.")
    ] = False,
    netlist: Annotated[
        bool, Option("--netlist", help="Run the cells that synthesis makes.")
    ] = False,
    task_id: o.TaskId = None,
    luts: o.Luts = None,
    folding: o.Folding = None,
    as_json: o.Json = False,
) -> None:
    """Run the Verilog on data, and compare it bit for bit with the golden model."""
    loaded, samples = open_for(context, labelled=True)
    result = hdloom.simulate(
        requested(context, loaded),
        samples,
        task=task_id,
        board=board,
        luts=luts,
        folding=folding,
        family=family,
        limit=limit,
        netlist=netlist,
        waves=model.with_name(f"{model.name}.fst") if waves else None,
    )
    lines = [
        *_simulation_lines(result, "Netlist" if netlist else "Verilog"),
        f"Folding    {result.folding}",
        *[f"Waves      {result.waves}"] * waves,
    ]
    report(result, lines, as_json=as_json)
    result.check()


@asks_for_hardware
def build(
    context: Context,
    model: o.ModelPath,
    output: o.OutputFolder,
    board: o.Board = None,
    liberty: Annotated[
        Path | None, Option(metavar="FILE", help="Map to these standard cells, not to a board.")
    ] = None,
    data: Annotated[
        str | None, Option(help="With --liberty, simulate these samples, and report the energy.")
    ] = None,
    task_id: o.TaskId = None,
    clock: o.Clock = None,
    baud: o.BuiltBaud = None,
    luts: o.Luts = None,
    folding: o.Folding = None,
    pins: o.Pins = None,
    uart: o.Uart = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="The placer's seed.")] = 1,
    program: Annotated[bool, Option("--program", help="Send the bitstream to the board.")] = False,
    flash: Annotated[
        bool, Option("--flash", help="The same, to its flash, so that it stays.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Build a bitstream, with a folding that fits and a clock that meets timing."""
    if (board is None) == (liberty is None) or (liberty and (program or flash or luts is not None)):
        raise hdloom.InputError("give --board, or else --liberty without --program or --luts")
    if data and not liberty:
        raise hdloom.InputError("--data is for the energy of standard cells, and needs --liberty")
    loaded = requested(context, hdloom.load(model))
    if liberty:
        mapped = hdloom.map_to_cells(
            loaded,
            output,
            liberty=liberty,
            clock_mhz=clock,
            folding=folding,
            data=data,
            task=task_id,
        )
        return report(mapped, _mapping_lines(mapped), as_json=as_json)
    result = hdloom.build(
        loaded,
        output,
        board=str(board),
        clock_mhz=clock,
        baud=baud,
        luts=luts,
        folding=folding,
        seed=seed,
        pins=chosen_pins(pins, uart),
        program=program,
        flash=flash,
    )
    report(result, [f"Folding    {result.folding}", *_build_lines(result)], as_json=as_json)


@reads_data
@takes_blocks
@asks_for_hardware
def run(
    context: Context,
    model: o.ModelPath,
    data: o.Data,
    port: Annotated[
        str, Option(help="A serial port; auto finds it, and sim is a simulated board.")
    ] = "auto",
    baud: o.FoundBaud = None,
    board: Annotated[
        str | None, Option(help="With --port sim, simulate the design for this board.")
    ] = None,
    task_id: o.TaskId = None,
    as_json: o.Json = False,
) -> None:
    """Classify on a board, and print one label per sample."""
    loaded, samples = open_for(context, labelled=False)
    subject = requested(context, loaded)
    answers = hdloom.run(subject, samples, port=port, task=task_id, baud=baud, board=board).tolist()
    report({"labels": answers}, answer_lines(loaded, answers), as_json=as_json)


def _size(help: str) -> Any:
    return Option(help=help, rich_help_panel="Sizes")


def block(
    context: Context,
    name: Annotated[
        str,
        Argument(
            help="hamming, task-key, memory, encoder, classifier, ngram, stats, bank, mel-bank, "
            "counts, bind, unbind, midpoint, bundler, similarity or codebook.",
            show_default=False,
        ),
    ],
    output: o.OutputFile,
    family: Annotated[str, Option(help=o.FAMILY_HELP)] = "generic",
    netlist: Annotated[bool, Option("--netlist", help="Write it as the family's cells.")] = False,
    top: Annotated[str | None, Option(help="The name of the Verilog module.")] = None,
    width: Annotated[int | None, _size("Lanes: elements per cycle.")] = None,
    dim: Annotated[int | None, _size("Elements in a vector.")] = None,
    features: Annotated[int | None, _size("Features in a sample, or of a channel.")] = None,
    channels: Annotated[int | None, _size("Readings in a row of a signal.")] = None,
    levels: Annotated[int | None, _size("Levels per feature.")] = None,
    classes: Annotated[int | None, _size("Rows in the memory.")] = None,
    tasks: Annotated[int | None, _size("Tasks in the memory.")] = None,
    dims: Annotated[int | None, _size("Dimensions encoded at once.")] = None,
    rows: Annotated[int | None, _size("Rows searched at once.")] = None,
    ngram: Annotated[int | None, _size("Steps in an n-gram.")] = None,
    steps: Annotated[int | None, _size("The most steps in a sequence, or rows in a frame.")] = None,
    inputs: Annotated[int | None, _size("Phases in a bundle.")] = None,
    bits: Annotated[int | None, _size("Bits in a phase.")] = None,
    table_bits: Annotated[int | None, _size("Bits in the sine table.")] = None,
    weight_bits: Annotated[int | None, _size("Bits in a weight; without it, all are 1.")] = None,
    seed: Annotated[int | None, _size("The LFSR seed of the IDs; 0 keeps them in RAM.")] = None,
    as_json: o.Json = False,
) -> None:
    """Write one block as Verilog."""
    sizes = {size: value for size, value in context.params.items() if type(value) is int}
    result = hdloom.block(name, output, family=family, netlist=netlist, top=top, **sizes)
    report(
        result,
        [f"{output}: module {result.top}, {result.latency_cycles} cycles of latency"],
        as_json=as_json,
    )
