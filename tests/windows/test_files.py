"""Paths and outputs of ptec.exe, under Wine."""

import os
import subprocess
import tempfile
import time
import unittest
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
PTEC = [os.environ["PTEC_WINE"], ROOT / "build/windows/bin/ptec.exe"]
DIGITS = ROOT / "examples/digits"
ODD_NAME = "my modèle 模型 🙂"
# Its weights take far longer to compute than a test takes to kill it.
SLOW = "graph(%x: f32[512, 512]) {\n  %a0 = aten::full([512, 512], 0.002)\n"
SLOW += "".join(f"  %a{i + 1} = aten::mm(%a{i}, %a0)\n" for i in range(50_000))
SLOW += '  %y = aten::add.Tensor(%x, %a50000)\n  return %y as "y"\n}'


class Files(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix=ODD_NAME)))
        (self.folder / "model.pt2").write_bytes((DIGITS / "model.pt2").read_bytes())

    def ptec(self, *words, status=0):
        done = subprocess.run([*PTEC, *words], cwd=self.folder, capture_output=True, encoding="utf-8")
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def test_spaces_letters_backslashes_and_long_paths(self):
        self.ptec("convert", "model.pt2", "-o", "plain.pte")
        drive = "Z:" + str(self.folder).replace("/", "\\")
        for folder in (ODD_NAME, "/".join(["long " * 20 + "é"] * 4)):
            (self.folder / folder).mkdir(parents=True)
            for start in (drive, "."):
                output = f"{start}\\{folder}\\{ODD_NAME}.pte"
                self.assertIn(output, self.ptec("convert", f"{drive}\\model.pt2", "-o", output))
                self.assertEqual((self.folder / folder / f"{ODD_NAME}.pte").read_bytes(), self.contents()["plain.pte"])
                self.ptec("run", output, "--call", DIGITS / "call_0", "--output-dir", f"{start}\\{folder}\\ü\\out")
                (self.folder / folder / "ü/out/call_0/output_0.npy").unlink()
        self.assertIn(f"cannot read {ODD_NAME}.pt2: No such file", self.ptec("inspect", f"{ODD_NAME}.pt2", status=1))

    def test_an_output_is_replaced_only_by_a_whole_one(self):
        (self.folder / "a.pte").write_bytes(b"old")
        (self.folder / "cut.pt2").write_bytes((DIGITS / "model.pt2").read_bytes()[:30000])
        before = self.contents()
        self.ptec("convert", "cut.pt2", "-o", "a.pte", status=1)
        self.ptec("convert", "model.pt2", "-o", "a.pte", "--external-weights", "missing\\a.ptd", status=1)
        self.assertIn("Is a directory", self.ptec("convert", "model.pt2", "-o", ".", status=1))
        self.ptec("convert", "model.pt2", "-o", "NUL")
        self.assertEqual(self.contents(), before)
        self.ptec("convert", "model.pt2", "-o", "a.pte")
        self.ptec("verify", "model.pt2", "a.pte")
        self.assertEqual(self.contents().keys(), before.keys())

    def test_other_spellings_of_a_file_are_that_file(self):
        before = self.contents()
        for output in ("MODEL.PT2", ".\\model.pt2", "model.pt2."):
            self.assertIn("would replace the input", self.ptec("convert", "model.pt2", "-o", output, status=2))
        words = ["convert", "model.pt2", "-o", "é.pte", "--external-weights", "É.PTE"]
        self.assertIn("are one file", self.ptec(*words, status=2))
        self.assertEqual(self.contents(), before)

    def start_slow_conversion(self, model):
        """Returns once it has opened its model and its output."""
        count = len(self.contents())
        process = self.enterContext(subprocess.Popen([*PTEC, "convert", model, "-o", "a.pte"], cwd=self.folder))
        self.addCleanup(process.kill)
        while len(self.contents()) == count:
            self.assertIsNone(process.poll())
            time.sleep(0.05)
        return process

    def test_a_kill_leaves_the_old_output_and_nothing_else(self):
        (self.folder / "a.pte").write_bytes(b"old")
        (self.folder / "slow.ir").write_text(SLOW)
        before = self.contents()
        process = self.start_slow_conversion("slow.ir")
        process.kill()
        process.wait()
        for _ in range(20):  # Wine's server closes the file a moment later.
            self.ptec("--version")
            with suppress(FileNotFoundError):
                if self.contents() == before:
                    break
        self.assertEqual(self.contents(), before)

    def test_a_file_that_is_open_is_kept_and_so_are_its_weights(self):
        (self.folder / "slow.ir").write_text(SLOW)
        (self.folder / "b.ptd").write_bytes(b"old")
        self.start_slow_conversion("slow.ir")
        before = self.contents()
        words = ["convert", "model.pt2", "-o", "slow.ir", "--external-weights", "b.ptd"]
        self.assertIn("close any program that has it open", self.ptec(*words, status=1))
        for name in ("slow.ir", "b.ptd"):
            self.assertEqual(self.contents()[name], before[name])
