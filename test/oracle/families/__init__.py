"""Each module here has a `family`, which is recorded in the file of the module's name."""

import importlib
import pkgutil

from ..family import Family


def all_families() -> dict[str, Family]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {name: importlib.import_module(f"{__name__}.{name}").family for name in names}
