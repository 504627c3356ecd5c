"""Putting the columns of a data set that was read by itself where a model has them."""

from dataclasses import replace
from typing import Any

import numpy as np

from hdloom.data import names
from hdloom.data.dataset import Dataset, Table, is_missing
from hdloom.errors import InputError


def from_columns(x: Any, like: Table | None) -> Dataset:
    """An array as samples; or of a DataFrame, the columns that are features of the table `like`."""
    present = list(getattr(x, "columns", ()))
    if not (like and like.named and present and all(isinstance(name, str) for name in present)):
        return Dataset.from_arrays(x)
    places, parts, unknown = names.find_columns([c.name for c in like.features], present), [], {}
    for column, place in zip(like.features, places, strict=True):
        if place is None:
            raise InputError(
                f"the model needs a column {column.name!r}, or an array in its own order"
            )
        values = np.asarray(x[present[place]])
        if column.text:
            return Dataset.from_arrays(values.tolist())
        if column.categories:
            found = names.find(texts := values.astype(str), column.categories, exact=column.exact)
            unknown[column.name] = np.unique(
                texts[(found < 0) & ~is_missing(values.astype(object))]
            ).tolist()
            parts.append(np.equal.outer(found, range(len(column.categories))))
        else:
            parts.append(Dataset.from_arrays(values[:, None]).x)
    samples, strangers = np.hstack(parts, dtype=np.float64), {k: v for k, v in unknown.items() if v}
    table = like.model_copy(update={"signal": True})
    return Dataset(samples, sample_shape=samples.shape[1:], table=table, unknown=strangers)


def rearranged(data: Dataset, like: Table) -> Dataset:
    """`data` with the features of the table `like`, if both have named columns."""
    table = data.table
    if not (table and table.named and like.named) or data.is_text or like.is_text:
        return data
    if [(c.name, c.categories) for c in table.features] == [
        (c.name, c.categories) for c in like.features
    ]:
        return data

    ends = np.cumsum([len(column.categories or [0]) for column in table.features])
    present, parts, unknown = np.split(data.x, ends[:-1], axis=1), [], dict(data.unknown)
    places = names.find_columns([c.name for c in like.features], [c.name for c in table.features])
    for column, place in zip(like.features, places, strict=True):
        if place is None or bool(column.categories) != bool(table.features[place].categories):
            raise InputError(
                f"the model needs a column {column.name!r}; read a file with `model.read_data`, "
                "or give an array in the model's order"
            )
        part = present[place]
        if column.categories:
            theirs = np.array(table.features[place].categories)
            found = names.find(theirs, column.categories, exact=column.exact)
            if strangers := theirs[(found < 0) & part.any(axis=0)].tolist():
                unknown[column.name] = strangers
            part = part @ np.equal.outer(found, range(len(column.categories)))
        parts.append(part)
    x, table = np.hstack(parts), like.model_copy(update={"signal": table.signal})
    return replace(data, x=x, sample_shape=x.shape[1:], table=table, unknown=unknown)
