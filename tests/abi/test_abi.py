"""The check refuses each kind of break, and lets additions through."""

import tempfile
import unittest
from pathlib import Path

import abi

HEADER = """
#include <stddef.h>
#define WEFT_FLAG 1
typedef unsigned long weft_handle;
typedef struct weft_lock { long opaque[2]; } weft_lock;
typedef struct weft_options { int size; long seed; } weft_options;
int weft_call(weft_handle handle);
"""
EXPORTS = {"symbol weft_call": "code"}


def facts(header: str) -> abi.Facts:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "weft.h")
        path.write_text(header)
        return abi.header_facts(path)


class Check(unittest.TestCase):
    old = facts(HEADER) | EXPORTS

    def test_breaks_are_named(self) -> None:
        for before, after, fault in [
            ("WEFT_FLAG 1", "WEFT_FLAG 2", "constant WEFT_FLAG was 1, and is 2"),
            ("#define WEFT_FLAG 1", "", "constant WEFT_FLAG is gone"),
            ("unsigned long", "int", "typedef weft_handle was unsigned long, and is int"),
            ("opaque[2];", "opaque[2], more;", "size weft_lock was 16, and is 24"),
            ("long seed;", "long first, seed;", "offset weft_options.seed was 8, and is 16"),
            ("int size;", "int size, flags;", "weft_options.flags is new, in bytes"),
            ("weft_handle handle", "void", "function weft_call was int (weft_handle), and is int (void)"),
            ("int weft_call", "int weft_other(void), weft_call", "weft_other is declared, but not exported"),
        ]:
            with self.subTest(fault):
                self.assertIn(
                    fault, "\n".join(abi.faults(self.old, facts(HEADER.replace(before, after)) | EXPORTS))
                )

    def test_exports_are_held_to_the_prefix_and_the_baseline(self) -> None:
        self.assertIn("symbol weft_call is gone", abi.faults(self.old, facts(HEADER)))
        leaky = self.old | {"symbol malloc": "code"}
        self.assertEqual(abi.faults(self.old, leaky), ["malloc is exported, but is not weft's"])

    def test_additions_pass(self) -> None:
        more = HEADER.replace("long seed;", "long seed, limit;") + "#define WEFT_NEW 2\nint weft_new(void);"
        self.assertEqual(abi.faults(self.old, facts(more) | EXPORTS | {"symbol weft_new": "code"}), [])
