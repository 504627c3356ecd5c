"""From labelled data to a hyperdimensional model, to verified Verilog, to a bitstream."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hdloom.binary.learning import learn as learn
    from hdloom.binary.torchhd_import import from_fhrr as from_fhrr
    from hdloom.binary.torchhd_import import from_torchhd as from_torchhd
    from hdloom.binary.torchhd_import import to_fhrr as to_fhrr
    from hdloom.binary.training import train as train
    from hdloom.blocks import block as block
    from hdloom.bridge.imagining import fuse as fuse
    from hdloom.bridge.imagining import imagine as imagine
    from hdloom.bridge.training import distill as distill
    from hdloom.bridge.training import train_bridge as train_bridge
    from hdloom.building import build as build
    from hdloom.data.dataset import Dataset as Dataset
    from hdloom.data.source import read_data as read_data
    from hdloom.demonstration import demo as demo
    from hdloom.errors import CheckFailed as CheckFailed
    from hdloom.errors import InputError as InputError
    from hdloom.estimator import HDClassifier as HDClassifier
    from hdloom.explorer.sweep import explore as explore
    from hdloom.generating import generate as generate
    from hdloom.mapping import map_to_cells as map_to_cells
    from hdloom.model import Model as Model
    from hdloom.model import load as load
    from hdloom.reproducing import reproduce as reproduce
    from hdloom.running import run as run
    from hdloom.simulating import simulate as simulate

# Each name is imported on first use, so that the command line starts quickly.
_HOMES = {
    "CheckFailed": "errors",
    "Dataset": "data.dataset",
    "HDClassifier": "estimator",
    "InputError": "errors",
    "Model": "model",
    "block": "blocks",
    "build": "building",
    "demo": "demonstration",
    "distill": "bridge.training",
    "explore": "explorer.sweep",
    "from_fhrr": "binary.torchhd_import",
    "from_torchhd": "binary.torchhd_import",
    "fuse": "bridge.imagining",
    "imagine": "bridge.imagining",
    "train_bridge": "bridge.training",
    "generate": "generating",
    "learn": "binary.learning",
    "load": "model",
    "map_to_cells": "mapping",
    "read_data": "data.source",
    "reproduce": "reproducing",
    "run": "running",
    "simulate": "simulating",
    "to_fhrr": "binary.torchhd_import",
    "train": "binary.training",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'hdloom' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hdloom.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
