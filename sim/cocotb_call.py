"""One call of cocotb's runner, in a process of its own, since it reads that process's environment.

Its arguments are the simulator, `build` or `test`, and that method's keywords in JSON.
"""

import json
import sys

from cocotb_tools.runner import get_runner

if __name__ == "__main__":
    _, simulator, method, keywords = sys.argv
    getattr(get_runner(simulator), method)(**json.loads(keywords))
