"""Tries the check for import circles on small crates."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BASE = {
    "lib.rs": "mod a; mod b; mod c; pub use a::A;",
    "a.rs": "use crate::b::B; pub struct A;",
    "b.rs": "",
    "c.rs": "",
}
FOLDER = {"lib.rs": "mod report;", "report/a.rs": "use super::b::B; pub struct A;"}


def check(files: dict[str, str]) -> tuple[int, str]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        command = [sys.executable, str(Path(__file__).resolve().with_name("circles.py")), "lib.rs"]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    return done.returncode, done.stdout


class Circles(unittest.TestCase):
    def test_an_indirect_circle_fails_with_the_place_of_each_import(self) -> None:
        self.assertEqual(
            check(BASE | {"b.rs": "use crate::c::C;", "c.rs": "//! C.\n\nuse crate::a::A;"}),
            (1, "a.rs:1: a imports b\nb.rs:1: b imports c\nc.rs:3: c imports a\n\nImport circles: 1\n"),
        )

    def test_every_spelling_of_an_import_closes_a_circle(self) -> None:
        for code in [
            "use super::a::A;",
            "use crate::{c::C, a::{self as other, A}};",
            "use crate::a::*;",
            "pub use crate::a::A;",
            "use crate::A;",
            "use super::*; fn f(it: A) {}",
            "use super::*; fn f() { a::f() }",
            "fn f<'a>(it: &'a u8) { let quote = '\"'; crate::a::f::<u8>(\"\") }",
            "mod inner { use super::super::a::A; }",
            "#[cfg(test)] mod tests {} mod inner { use crate::a::A; }",
        ]:
            with self.subTest(code):
                self.assertIn("b.rs:1: b imports a", check(BASE | {"b.rs": code})[1])

    def test_what_only_looks_like_an_import_closes_none(self) -> None:
        for code in [
            "/// See [`crate::a::A`].\n/* crate::a */",
            'const TEXT: [&str; 2] = ["\\" crate::a::A", r#"" crate::a::A"#];',
            "#[cfg(test)] mod tests { use crate::a::A; }",
            "use anyhow::anyhow; use other::a; fn f() { a::f(anyhow::Ok) }",
            "use super::*; fn f(a: u8) {}",
        ]:
            with self.subTest(code):
                self.assertEqual(check(BASE | {"b.rs": code}), (0, "Import circles: 0\n"))

    def test_the_files_of_a_folder_are_siblings_too(self) -> None:
        for in_mod, in_b in [
            ("", "use crate::report::a::A;"),
            ("pub use a::A;", "use super::A;"),
            ("use self::a::A as Other;", "use crate::report::Other;"),
            ("pub use a::*;", "use super::A;"),
        ]:
            with self.subTest(in_b):
                said = check(FOLDER | {"report/mod.rs": f"mod a; mod b; {in_mod}", "report/b.rs": in_b})[1]
                self.assertIn("report/b.rs:1: report::b imports report::a", said)

    def test_a_folder_imports_what_its_files_import(self) -> None:
        self.assertIn("b/x.rs:1: b imports a", check(BASE | {"b.rs": "mod x;", "b/x.rs": "use crate::a::A;"})[1])
