"""What only the source holds: attributes' docstrings, and signatures in their authors' spelling."""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

_WIDTH = 100


class Attribute(NamedTuple):
    type: str
    about: str


@cache
def _module(name: str) -> ast.Module:
    """A loaded module's syntax tree.

    Where a keyword argument's default is a constant that holds a number, the number takes its place, since a
    reader of the docs does not know the constant.
    """
    module = sys.modules[name]
    tree = ast.parse(inspect.getsource(module))
    for node in ast.walk(tree):
        defaults = node.kw_defaults if isinstance(node, ast.arguments) else []
        for index, default in enumerate(defaults):
            if isinstance(default, ast.Name) and isinstance(
                value := vars(module).get(default.id), int | float
            ):
                defaults[index] = ast.Constant(value)
    return tree


@cache
def definition(thing: Any) -> ast.ClassDef | ast.FunctionDef:
    """The syntax node of a class or function that is defined at the top level of its module."""
    return next(
        node
        for node in reversed(_module(thing.__module__).body)  # A function stands after its overloads.
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == thing.__name__
    )


def _bodies(cls: type) -> list[list[ast.stmt]]:
    """The bodies of a class and its ancestors in the library, with the farthest ancestor first."""
    return [definition(c).body for c in reversed(cls.__mro__) if c.__module__.startswith("cpln_components")]


def attributes(cls: type) -> dict[str, Attribute]:
    """The public annotated attributes, inherited ones included."""
    found = {}
    for body in _bodies(cls):
        for node, following in pairwise([*body, None]):
            if isinstance(node, ast.AnnAssign) and not (name := ast.unparse(node.target)).startswith("_"):
                text = following.value if isinstance(following, ast.Expr) else None
                about = str(text.value) if isinstance(text, ast.Constant) else ""
                found[name] = Attribute(annotation(node.annotation), about)
    return found


def functions(cls: type) -> dict[str, ast.FunctionDef]:
    """The constructor, and the public methods and properties, inherited ones included."""
    nodes = [node for body in _bodies(cls) for node in body if isinstance(node, ast.FunctionDef)]
    return {node.name: node for node in nodes if node.name == "__init__" or not node.name.startswith("_")}


def is_decorated(node: ast.FunctionDef, *names: str) -> bool:
    return any(ast.unparse(each) in names for each in node.decorator_list)


def annotation(node: ast.expr | None) -> str:
    text = "" if node is None else str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)
    return text.replace("pulumi.", "")


def signature(called: str, node: ast.FunctionDef) -> str:
    def parameter(argument: ast.arg, default: ast.expr | None) -> str:
        given = "" if default is None else f" = {ast.unparse(default)}"
        return f"{argument.arg}: {annotation(argument.annotation)}{given}"

    takes = node.args
    defaults = [None] * (len(takes.args) - len(takes.defaults)) + takes.defaults
    words = [
        parameter(a, d) for a, d in zip(takes.args, defaults, strict=True) if a.arg not in ("self", "cls")
    ]
    if takes.vararg:
        words.append(f"*{parameter(takes.vararg, None)}")
    elif takes.kwonlyargs:
        words.append("*")
    words += map(parameter, takes.kwonlyargs, takes.kw_defaults)
    if takes.kwarg:
        words.append(f"**{takes.kwarg.arg}")
    result = annotation(node.returns)
    end = ")" if result in ("None", "Self") else f") -> {result}"
    line = f"{called}({', '.join(words)}{end}"
    return line if len(line) <= _WIDTH else "\n".join([f"{called}(", *(f"    {w}," for w in words), end])


def aliases(*prefixes: str) -> dict[str, str]:
    """The type aliases of the loaded modules whose names start with one of `prefixes`."""
    found = {}
    for module in sorted(name for name in sys.modules if name.startswith(prefixes)):
        for node in _module(module).body:
            if isinstance(node, ast.AnnAssign) and annotation(node.annotation) == "TypeAlias":
                found[ast.unparse(node.target)] = annotation(node.value)
            elif isinstance(node, ast.Assign) and annotation(node.value).startswith("Literal["):
                found[ast.unparse(node.targets[0])] = annotation(node.value)
    return found
