"""The command line. Each verb is a thin layer over the Python function of the same name."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import typer

from hdloom.cli import boards, bridge, exploring, hardware, models
from hdloom.cli.console import complain, progress
from hdloom.errors import InputError

app = typer.Typer(
    help="From labelled data to a hyperdimensional model, to verified Verilog, to a bitstream.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for verb in (
    hardware.demo,
    models.train,
    models.learn,
    models.predict,
    models.evaluate,
    hardware.generate,
    hardware.simulate,
    hardware.build,
    hardware.run,
    boards.capture,
    boards.boards,
    hardware.block,
    exploring.explore,
    models.reproduce,
):
    app.command()(verb)
app.add_typer(bridge.app, name="bridge")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exit with 0 for success, 1 when a check fails, and 2 for bad input."""
    log = logging.getLogger("hdloom")
    log.setLevel(logging.INFO)
    log.addHandler(progress)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label may be outside the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        status = app(list(arguments) or ["--help"], prog_name="hdloom", standalone_mode=False) or 0
        sys.stdout.flush()
        if status == 130:  # Typer's answer to Ctrl-C.
            complain("interrupted")
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except (InputError, OSError) as error:
        complain(error)
        status = 2
    except typer.TyperException as error:
        complain(error.format_message())
        status = 2
    except MemoryError:
        complain("there is not enough memory for data or a model of this size")
        status = 2
    except RuntimeError as error:  # A failed check, or a failed tool.
        complain(error)
        status = 1
    finally:
        progress.flush()
        log.removeHandler(progress)
    sys.exit(status)
