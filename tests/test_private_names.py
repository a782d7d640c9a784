"""No private name crosses a package, or comes from scikit-learn."""

import ast
from pathlib import Path

import pytest

import firstevent

ROOT = Path(firstevent.__file__).parent


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def imported_names(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def defined_names(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.id if isinstance(node, ast.Name) else node.attr


@pytest.fixture(scope="module")
def packages():
    trees = {}
    for path in ROOT.rglob("*.py"):
        trees.setdefault(path.relative_to(ROOT).parts[0], []).append(ast.parse(path.read_bytes()))
    return trees


def test_no_private_name_is_imported_from_outside_its_package(packages):
    crossing = [
        (package, name)
        for package, trees in packages.items()
        for tree in trees
        for name in imported_names(tree)
        if any(map(is_private, name.split("."))) and not name.startswith(f"firstevent.{package}.")
    ]
    assert crossing == []


def test_each_private_attribute_is_defined_in_the_package_that_uses_it(packages):
    of_python = {"_asdict", "_fields", "_replace", "_exit"}  # documented, despite their names
    of_numba = {"_load_overload"}  # core/jit.py carries on without the cache if this goes
    of_python_docx = {"_inline", "_p", "_r", "_tbl", "_tc", "_tr"}  # its only way to a document's XML
    crossing = []
    for package, trees in packages.items():
        own = {name for tree in trees for name in defined_names(tree)} | of_python | of_numba | of_python_docx
        used = {node.attr for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        crossing += [(package, name) for name in sorted(used - own) if is_private(name)]
    assert crossing == []
