"""Matplotlib figures. Each function takes an `Axes`, or makes one, and returns it."""

import lazy_loader

# Each function is imported when it is first used, so that drawing cells loads no solver of flows.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
