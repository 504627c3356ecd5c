"""From labelled data to a hyperdimensional model, to verified Verilog, to a bitstream."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hdloom.binary.estimator import HDClassifier as HDClassifier
    from hdloom.binary.learning import learn as learn
    from hdloom.binary.sklearn_import import from_sklearn as from_sklearn
    from hdloom.binary.torchhd_import import from_fhrr as from_fhrr
    from hdloom.binary.torchhd_import import from_torchhd as from_torchhd
    from hdloom.binary.torchhd_import import to_fhrr as to_fhrr
    from hdloom.binary.training import train as train
    from hdloom.bridge.imagining import fuse as fuse
    from hdloom.bridge.imagining import imagine as imagine
    from hdloom.bridge.imagining import translate as translate
    from hdloom.bridge.training import distill as distill
    from hdloom.bridge.training import train_bridge as train_bridge
    from hdloom.data.dataset import Dataset as Dataset
    from hdloom.data.source import read_data as read_data
    from hdloom.errors import CheckFailed as CheckFailed
    from hdloom.errors import InputError as InputError
    from hdloom.flow.blocks import block as block
    from hdloom.flow.build import build as build
    from hdloom.flow.cells import map_to_cells as map_to_cells
    from hdloom.flow.emit import component as component
    from hdloom.flow.generate import generate as generate
    from hdloom.flow.simulate import simulate as simulate
    from hdloom.models.asking import request as request
    from hdloom.models.loading import load as load
    from hdloom.models.model import Model as Model
    from hdloom.running import run as run
    from hdloom.running.capturing import capture as capture
    from hdloom.studies.demo import demo as demo
    from hdloom.studies.explorer.sweep import explore as explore
    from hdloom.studies.reproduce import reproduce as reproduce

# Each name is imported on first use, so that the command line starts quickly.
_HOMES = {
    "CheckFailed": "errors",
    "Dataset": "data.dataset",
    "HDClassifier": "binary.estimator",
    "InputError": "errors",
    "Model": "models.model",
    "block": "flow.blocks",
    "build": "flow.build",
    "capture": "running.capturing",
    "component": "flow.emit",
    "demo": "studies.demo",
    "distill": "bridge.training",
    "explore": "studies.explorer.sweep",
    "from_fhrr": "binary.torchhd_import",
    "from_sklearn": "binary.sklearn_import",
    "from_torchhd": "binary.torchhd_import",
    "fuse": "bridge.imagining",
    "generate": "flow.generate",
    "imagine": "bridge.imagining",
    "learn": "binary.learning",
    "load": "models.loading",
    "map_to_cells": "flow.cells",
    "read_data": "data.source",
    "reproduce": "studies.reproduce",
    "request": "models.asking",
    "run": "running",
    "simulate": "flow.simulate",
    "to_fhrr": "binary.torchhd_import",
    "train": "binary.training",
    "train_bridge": "bridge.training",
    "translate": "bridge.imagining",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'hdloom' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hdloom.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
