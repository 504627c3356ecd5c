"""A Bridge network with three blocks: the top of a digit, its bottom, and its label.

Any block can then be predicted from any other, through the fused symbol.
"""

import numpy as np

import hdloom

train, test = hdloom.read_data("digits:train"), hdloom.read_data("digits:test")
tops = hdloom.Dataset.from_arrays(train.x[:, :32], train.labels)
model = hdloom.train_bridge(tops, blocks={"bottom": train.x[:, 32:]}, dim=256, hidden=64, epochs=60)

top, bottom = test.x[:, :32], test.x[:, 32:]
print(f"label from top: {np.mean(model.translate(top, 'input', 'label') == test.labels):.2f}")
print(
    f"label from bottom: {np.mean(model.translate(bottom, 'bottom', 'label') == test.labels):.2f}"
)

error = np.mean((model.translate(top, "input", "bottom") - bottom) ** 2)
print(f"variance of bottom explained by top: {1 - error / bottom.var(axis=0).mean():.2f}")
