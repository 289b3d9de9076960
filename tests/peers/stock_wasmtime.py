"""`stock_wasmtime.py PACKAGE SCOPE DATA...` calls a package without Pointsman, and prints its tags or `trap`."""

import sys

from wasmtime import Engine, Store, Trap, WasmtimeError
from wasmtime.component import Component, Linker

engine = Engine()
component = Component.from_file(engine, sys.argv[1])
for scope, data in zip(sys.argv[2::2], sys.argv[3::2], strict=True):
    store = Store(engine)
    evaluate = Linker(engine).instantiate(store, component).get_func(store, "evaluate")
    try:
        print(*evaluate(store, scope, data))
    except (Trap, WasmtimeError):
        print("trap")
