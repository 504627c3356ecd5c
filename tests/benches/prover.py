from hdloom.cache import cached
from hdloom.sim.tools import install


def find_abc():
    """YoWASP has no ABC of its own to call, and SymbiYosys needs Yosys's fork of it."""
    packages = ("yosys 0.69.*",)
    return cached("abc", packages, lambda f: install(f / "env", packages)) / "env/bin/yosys-abc"
