#!/usr/bin/env python3
"""Compares builds of the module, interpreted or AOT, with the Lua filter on one log. For use while tuning.

    bench/compare.py [--rounds 3] LOG [MODULE...]

It takes Fluent Bit from FLUENT_BIT or the PATH. It does not check the output; bench/run.py does.
"""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

import measure
from fluent_bit import MODULE, FluentBit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("log", type=Path, metavar="LOG", help="an audit log that is not compressed")
    parser.add_argument("modules", type=Path, nargs="*", metavar="MODULE", default=[MODULE])
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shipper, log = FluentBit(os.environ.get("FLUENT_BIT", "fluent-bit"), Path(folder, "run")), args.log.resolve()
        contenders = [partial(shipper.with_module, log, module.resolve()) for module in args.modules]
        lua, *costs = measure.side_by_side(args.rounds, partial(shipper.with_lua, log), *contenders)
    print(f"{lua.cpu_seconds:.2f} s        JSON parser and Lua")
    for module, cost in zip(args.modules, costs, strict=True):
        print(f"{cost.cpu_seconds:.2f} s  {cost.cpu_seconds / lua.cpu_seconds:.2f}× {module}")


if __name__ == "__main__":
    main()
