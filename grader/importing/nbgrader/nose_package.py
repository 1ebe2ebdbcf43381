"""Stands in for the library `nose`, whose assertions this exercise uses."""

import importlib

tools = importlib.import_module(".tools", __name__)
