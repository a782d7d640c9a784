"""Figures of finished results. Each takes a result, or several by name, and returns Matplotlib axes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
