#!/usr/bin/env python3
"""Fails if sibling modules of a crate import each other, directly or not. Arguments are the crates' lib.rs.

Siblings are compared at every level, and a folder imports whatever its files import. A name that an
enclosing module re-exports counts for the module that defines it. Modules under #[cfg(test)] are left out.
"""

from __future__ import annotations

import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

Names = tuple[str, ...]
Imports = dict[Names, dict[Names, str]]
"""For each module, the siblings that it imports, each with one place where it does."""

TOKEN = re.compile(
    r"""
    //[^\n]* | /\*.*?\*/
    | \b[bc]?r(?P<fence>\#*)".*?"(?P=fence) | "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])'
    | (?P<code>\#\[cfg\(test\)\] | \w+ | :: | \S)
    """,
    re.VERBOSE | re.DOTALL,
)
DEFINING = ("const", "enum", "fn", "static", "struct", "trait", "type")


@dataclass
class Token:
    text: str
    place: str


@dataclass
class Module:
    path: Names
    parent: Module | None
    children: dict[str, Module] = field(default_factory=dict)
    imported: dict[str, Names] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)
    globs: list[Names] = field(default_factory=list)
    mentions: list[tuple[Names, str]] = field(default_factory=list)

    def encloses(self, other: Module) -> bool:
        return other.path[: len(self.path)] == self.path

    def with_descendants(self) -> Iterator[Module]:
        yield self
        for child in self.children.values():
            yield from child.with_descendants()


def tokens_of(file: Path) -> deque[Token]:
    """The code without its comments and literals, and an empty token for its end."""
    text, line, position = file.read_text(), 1, 0
    tokens: deque[Token] = deque()
    for match in TOKEN.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        if match["code"]:
            tokens.append(Token(match["code"], f"{file}:{line}"))
    tokens.append(Token("", str(file)))
    return tokens


def take(tokens: deque[Token], text: str) -> bool:
    found = tokens[0].text == text
    if found:
        tokens.popleft()
    return found


def read_use(tokens: deque[Token], module: Module, names: Names = ()) -> None:
    take(tokens, "::")
    if take(tokens, "{"):
        while not take(tokens, "}"):
            read_use(tokens, module, names)
            take(tokens, ",")
        return
    token = tokens.popleft()
    if token.text == "*":
        module.globs.append(names)
    elif not (names and token.text == "self"):
        names += (token.text,)
    if tokens[0].text == "::":
        return read_use(tokens, module, names)
    if token.text != "*":
        module.imported[tokens.popleft().text if take(tokens, "as") else names[-1]] = names
    module.mentions.append((names, token.place))


def read_body(tokens: deque[Token], module: Module, folder: Path) -> None:
    """Reads to the end of the file, or to the brace that closes an inline module."""
    depth, is_for_tests = 0, False
    while depth >= 0 and tokens[0].text:
        token = tokens.popleft()
        if token.text == "mod":
            child = Module((*module.path, name := tokens.popleft().text), module)
            if take(tokens, "{"):
                read_body(tokens, child, folder / name)
            else:
                file = folder / f"{name}.rs"
                read_body(tokens_of(file if file.exists() else folder / name / "mod.rs"), child, folder / name)
            if not is_for_tests:
                module.children[name] = child
        elif token.text == "use" and tokens[0].text != "<":
            read_use(tokens, module)
        elif token.text in DEFINING and depth == 0:
            module.defined.add(tokens[0].text)
        elif token.text.isidentifier():
            names: Names = (token.text,)
            while take(tokens, "::") and tokens[0].text.isidentifier():
                names += (tokens.popleft().text,)
            # A word alone is a variable or a field, unless a glob brought it in.
            if len(names) > 1 or (module.globs and token.text not in ("crate", "super")):
                module.mentions.append((names, token.place))
        depth += (token.text == "{") - (token.text == "}")
        is_for_tests = token.text == "#[cfg(test)]" or (is_for_tests and token.text not in ("mod", ";", "{"))


def resolve(scope: Module, names: Names, user: Module, seen: frozenset[tuple[Names, Names]] = frozenset()) -> Module:
    """The module that `names` lead to from `scope`. A path into another crate stays in `scope`."""
    if not names or not scope.encloses(user) or (scope.path, names) in seen:
        return scope
    first, rest, seen = names[0], names[1:], seen | {(scope.path, names)}
    if first == "self":
        return resolve(scope, rest, user, seen)
    if first in ("crate", "super") and scope.parent:
        return resolve(scope.parent, names if first == "crate" else rest, user, seen)
    if first == "crate":
        return resolve(scope, rest, user, seen)
    if first in scope.children and (rest or first not in scope.imported):
        return resolve(scope.children[first], rest, user, seen)
    if first in scope.imported:
        source = resolve(scope, scope.imported[first], user, seen)
        return scope if source is scope else resolve(source, rest, user, seen)
    for glob in scope.globs:
        source = resolve(scope, glob, user, seen)
        if first in source.imported or (rest and first in source.children) or first in source.defined:
            return resolve(source, names, user, seen)
    return scope


def imports_of(root_file: Path) -> Imports:
    root = Module((), None)
    read_body(tokens_of(root_file), root, root_file.parent)
    imports: Imports = defaultdict(dict)
    for user in root.with_descendants():
        for names, place in user.mentions:
            used = resolve(user, names, user)
            if not used.encloses(user) and not user.encloses(used):
                # `resolve` stops at the first module that does not enclose the user, so this is its sibling.
                imports[user.path[: len(used.path)]].setdefault(used.path, place)
    return dict(imports)


def shortest_circle(imports: Imports, start: Names) -> list[Names]:
    ways, reached = deque([[start]]), set()
    while ways:
        way = ways.popleft()
        for step in imports.get(way[-1], {}):
            if step == start:
                return way
            if step not in reached:
                reached.add(step)
                ways.append([*way, step])
    return []


def circles_in(root_file: Path) -> list[str]:
    """One circle for each module that is in any, with the place of each import."""
    imports = imports_of(root_file)
    circles = {
        frozenset(way): way for start in sorted(imports, reverse=True) if (way := shortest_circle(imports, start))
    }
    return [
        "\n".join(
            f"{imports[user][used]}: {'::'.join(user)} imports {'::'.join(used)}"
            for user, used in zip(way, way[1:] + way[:1], strict=True)
        )
        for way in sorted(circles.values())
    ]


def main(root_files: list[str]) -> int:
    if not root_files:
        sys.exit(__doc__)
    circles = [circle for file in root_files for circle in circles_in(Path(file))]
    print(*circles, f"Import circles: {len(circles)}", sep="\n\n")
    return 1 if circles else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
