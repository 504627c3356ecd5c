"""A Bridge network with three blocks: the top of a digit, its bottom, and its label.

Any block can then be predicted from any others, through the fused symbol.
"""

import numpy as np

import hdloom

train, test = hdloom.read_data("digits:train"), hdloom.read_data("digits:test")
tops = hdloom.Dataset.from_arrays(train.x[:, :32], train.labels)
model = hdloom.train_bridge(tops, blocks={"bottom": train.x[:, 32:]}, dim=256, hidden=64, epochs=60)

top, bottom = test.x[:, :32], test.x[:, 32:]
for present in ({"input": top}, {"bottom": bottom}, {"input": top, "bottom": bottom}):
    print(
        f"label from {' and '.join(present)}: {np.mean(model.predict(present) == test.labels):.2f}"
    )

error = np.mean((hdloom.translate(model, {"input": top}, "bottom") - bottom) ** 2)
print(f"variance of bottom explained by top: {1 - error / bottom.var(axis=0).mean():.2f}")
