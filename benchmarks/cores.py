"""Whole bitstreams: `python benchmarks/cores.py MODEL DATA BOARD [BOARD …]`.

For each board it checks a sample of DATA through the simulated UART pins, builds, and prints a row.
A Bridge model also gets the rate of its networks in PyTorch on one core.
"""

import sys
import tempfile
import time

import hdloom
from hdloom.models.bridge import BridgeModel

CHECKED = 20


def pytorch_rate(model: BridgeModel) -> float:
    """Symbols classified per second in floating point, at the best of a few batch sizes."""
    import torch

    from hdloom.bridge.channels import Channels

    torch.set_num_threads(1)
    channels, codes = Channels.restored(*model.weights, model.seed), torch.tensor(model.codes)
    symbols, rates = 0.5 * torch.randn(20_000, model.dim), []
    with torch.no_grad():
        for batch in (32, 128, 1024):
            start = time.perf_counter()
            for part in symbols.split(batch):
                channels.nearest(channels.translate(part, 0, -1), codes)
            rates.append(len(symbols) / (time.perf_counter() - start))
    return max(rates)


if __name__ == "__main__":
    path, data, *boards = sys.argv[1:]
    model = hdloom.load(path)
    print(f"Accuracy {model.evaluate(data).accuracy:.2%}")
    if isinstance(model, BridgeModel):
        print(f"PyTorch on one core: {pytorch_rate(model):,.0f} symbols/s")
    few = model.samples(data, labelled=True, part="test")[:CHECKED]

    print("| Board | LUTs | FFs | Block RAMs | SPRAMs | MHz | Samples/s | Latency, µs | By UART |")
    for board in boards:
        if (hdloom.run(model, few, port="sim", board=board) != model.predict(few)).any():
            sys.exit(f"the design for the {board} does not match the golden model")
        with tempfile.TemporaryDirectory() as folder:
            b = hdloom.build(model, folder, board=board)
        print(
            f"| {board} | {b.luts:,} | {b.ffs:,} | {b.brams} | {b.sprams} | {b.clock_mhz:g} "
            f"| {b.samples_per_second:,.0f} | {b.latency_us:.2f} | {b.link_samples_per_second:,.0f} |",
            flush=True,
        )
