"""The engine. All of its Cython modules are linked into one library, which is named after `store`;
this tells the import system to look there for any module that has no file of its own (PEP 489)."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location

_found = PathFinder.find_spec(f"{__name__}.store", __path__)
if _found is None:
    raise ImportError(f"{__path__[0]} is not built: run `pip install -e .`, or leave the checkout")
_LIBRARY = _found.origin


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec_from_file_location(name, _LIBRARY) if name.startswith(f"{__name__}.") else None


sys.meta_path.append(_Finder)
