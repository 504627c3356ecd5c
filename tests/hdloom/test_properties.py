"""Seeded properties of saving and loading, and fuzzing of the parsers that are our own."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_cores import random_design

import hdloom
from hdloom.hardware.protocol import frame, unframe
from hdloom.models import file as model_file

SPECIAL_BYTES = st.lists(st.sampled_from(b"\xc0\xdb\xdc\xdd\x00a"), min_size=1).map(bytes)
ANY_JSON = st.sampled_from(
    [None, True, -1, 0, 1, 3, 2**40, 0.5, "", "x", [], [0], [2**40, 1], [[]], {}]
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "model"


def some_samples(model, rng):
    if front := getattr(model, "front_end", None):
        return rng.normal(0, 3000, (2, front.steps, front.channels))
    table = model.schema.table
    return ["abc", "the cat"] if table and table.is_text else rng.random((2, model.features))


@given(st.integers(0, 10**6))
def test_any_model_comes_back_whole(path, seed):
    rng = np.random.default_rng(seed)
    model = random_design(rng)[1].model
    model.save(path)
    loaded, x = hdloom.load(path), some_samples(model, rng)
    assert loaded.to_bytes() == model.to_bytes()
    assert loaded.predict(x, task=0).tolist() == model.predict(x, task=0).tolist()


def places(node, route=()):
    yield route
    children = (
        node.items()
        if isinstance(node, dict)
        else enumerate(node)
        if isinstance(node, list)
        else ()
    )
    for key, child in children:
        yield from places(child, (*route, key))


@settings(max_examples=400)
@given(st.integers(0, 30), st.data())
def test_a_model_with_wrong_metadata_is_refused_or_works(path, seed, data):
    """The checksum is made afresh, as by a program that writes the format badly."""
    rng = np.random.default_rng(seed)
    model = random_design(rng)[1].model
    model.save(path)
    kind, stored = model_file.read(path)
    arrays = {name: value for name, value in stored.items() if isinstance(value, np.ndarray)}
    description = {name: value for name, value in stored.items() if name not in arrays}
    if data.draw(st.booleans()):
        *route, last = data.draw(st.sampled_from(list(places(description))[1:]))
        node = description
        for key in route:
            node = node[key]
        node[last] = data.draw(ANY_JSON)
    else:
        name = data.draw(st.sampled_from(sorted(arrays)))
        arrays[name] = data.draw(
            st.sampled_from([arrays[name][:0], arrays[name][..., 1:], arrays[name][None]])
        )
    path.write_bytes(model_file.dumps(kind, json.loads(json.dumps(description)) | arrays))
    with suppress(hdloom.InputError):
        assert len(hdloom.load(path).predict(some_samples(model, rng), task=0)) <= 2


@given(SPECIAL_BYTES | st.binary(min_size=1))
def test_a_frame_has_one_delimiter_and_comes_back(content):
    sent = frame(content)
    assert sent.index(0xC0) == len(sent) - 1
    assert unframe(sent[:-1]) == content


@settings(max_examples=300)
@given(SPECIAL_BYTES, st.integers(0, 99), st.binary(max_size=3) | SPECIAL_BYTES, st.integers(0, 3))
def test_a_damaged_frame_is_never_read_as_another(content, at, inserted, removed):
    sent = frame(content)[:-1]
    at %= len(sent)
    assert unframe(sent[:at] + inserted + sent[at + removed :]) in (None, content)
