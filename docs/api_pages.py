"""An MkDocs hook that fills the API pages from the docstrings of the public names."""

import re

import firstevent as fe


def on_page_markdown(markdown, **_):
    """Put the names that come from the packages P and Q in place of ``<!-- names of P Q -->``."""

    def entries(match):
        things = [getattr(module, name) for module in (fe, fe.datasets, fe.plots) for name in module.__all__]
        homes = [(thing.__module__, thing.__name__) for thing in things if callable(thing)]
        chosen = sorted((name.lower(), home, name) for home, name in homes if home.split(".")[1] in match[1].split())
        return "\n\n".join(f"::: {home}.{name}" for _, home, name in chosen)

    return re.sub(r"<!-- names of (.*?) -->", entries, markdown)
