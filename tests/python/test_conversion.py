import io
import pickle
import subprocess
import sys
from contextlib import redirect_stderr
from unittest import mock

import numpy as np
import torch
from support import DIGITS, DIGITS_EXPECTED, DIGITS_INPUT, NATIVE, ROOT, Case, Counter, Function, exported

import ptec


class Conversion(Case):
    def native_bytes(self, *options):
        subprocess.run(
            [NATIVE, "convert", DIGITS, "-o", self.folder / "n.pte", *options], check=True, stdout=subprocess.DEVNULL
        )
        return (self.folder / "n.pte").read_bytes()

    def test_each_way_gives_the_command_lines_bytes(self):
        expected = self.native_bytes()
        for model in (DIGITS, str(DIGITS), DIGITS.read_bytes(), bytearray(DIGITS.read_bytes())):
            self.assertEqual(ptec.convert(model), expected)
        conversion = ptec.convert(DIGITS, self.folder / "a.pte")
        self.assertEqual((self.folder / "a.pte").read_bytes(), expected)
        self.assertEqual(conversion, ptec.convert(DIGITS).conversion)
        self.assertEqual(conversion.program_bytes, len(expected))

    def test_options(self):
        calls = ROOT / "examples/digits/call_0"
        self.assertEqual(
            ptec.convert(DIGITS, quantize="int8", calibration=([DIGITS_INPUT] for _ in range(1))),
            self.native_bytes("--quantize", "int8", "--calibration", calls),
        )
        self.assertEqual(
            ptec.convert(DIGITS, backend="nnapi", nnapi_feature_level=np.int64(4), quantize=None),
            self.native_bytes("--backend", "nnapi", "--nnapi-feature-level", "4"),
        )
        with self.assertRaisesRegex(ptec.UsageError, "no option quantise; did you mean quantize"):
            ptec.convert(DIGITS, quantise="int4")
        with self.assertRaisesRegex(ptec.UsageError, "max_context takes a whole number"):
            ptec.convert(DIGITS, max_context="many")
        with self.assertRaisesRegex(ptec.UsageError, "calibration takes a list"):
            ptec.convert(DIGITS, quantize="int8", calibration=calls)
        with self.assertRaisesRegex(ptec.PtecError, "nodes=3.* with limits"):
            ptec.convert(DIGITS, limits={"nodes": 3})

    def test_advice_is_in_python_and_works(self):
        model = exported(Function(torch.sin), torch.ones(4), dynamic_shapes=[{0: torch.export.Dim("n")}])
        with self.assertRaisesRegex(ptec.UnsupportedError, 'max_dim={"x:0": N}'):
            ptec.convert(model)
        for max_dim in (9, {"x:0": 9}):
            self.assertEqual(ptec.load(ptec.convert(model, max_dim=max_dim)).run(np.ones(9))[0].shape, (9,))

    def test_several_methods_and_external_weights(self):
        weights = self.folder / "a.ptd"
        data = ptec.convert({"read": DIGITS, "count": exported(Counter(), torch.ones(3))}, external_weights=weights)
        program = ptec.load(data, data=weights)
        self.assertEqual(list(program.methods), ["read", "count"])
        self.assert_same(program.run(DIGITS_INPUT, method="read")[0], DIGITS_EXPECTED)

    def test_an_error_has_the_source_line(self):
        with self.assertRaises(ptec.UnsupportedError) as caught:
            ptec.convert(exported(Function(lambda x: torch.linalg.eigvals(x).real), torch.eye(2)))
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertIn("eig", error.location.op)
        self.assertRegex(str(error), rf"\({error.location.file}:{error.location.line}\)")
        self.assertTrue(error.location.file.endswith(".py") and error.location.line > 0)

    def test_a_failure_loses_nothing(self):
        output = self.folder / "model.pt2"
        output.write_bytes(DIGITS.read_bytes())
        for kind, cause, model in [
            (ptec.UsageError, "would replace the input", output),
            (ptec.FormatError, "cut short", DIGITS.read_bytes()[:30000]),
            (OSError, "cannot read .*missing", self.folder / "missing.pt2"),
            (ptec.UsageError, "zero byte", f"{DIGITS}\0x"),
            (ptec.UsageError, "torch.export.export", torch.nn.ReLU()),
            (ptec.UsageError, "must be a path", 7),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(kind, cause):
                ptec.convert(model, output)
        with self.assertRaises(ZeroDivisionError):
            ptec.convert(DIGITS, output, on_progress=lambda stage, done, total: stage == "write" and 1 / 0)
        self.assertEqual(list(self.folder.iterdir()), [output])
        self.assertEqual(output.read_bytes(), DIGITS.read_bytes())

    def test_ctrl_c_stops_the_folding_of_constants_and_leaves_no_file(self):
        products = "".join(f"%a{i + 1} = aten::mm(%a{i}, %a0)\n" for i in range(5000))
        slow = f"graph(%x: f32[512, 512]) {{\n%a0 = aten::full([512, 512], 0.002)\n{products}"
        slow += "%y = aten::add.Tensor(%x, %a5000)\nreturn %y\n}"
        with self.pressing_ctrl_c():
            ptec.convert(slow.encode(), self.folder / "a.pte")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_progress_shows_only_on_a_terminal(self):
        for is_terminal in (True, False):
            stream = io.StringIO()
            stream.isatty = lambda answer=is_terminal: answer
            with redirect_stderr(stream), mock.patch("ptec._progress._QUIET_SECONDS", 0):
                ptec.convert(DIGITS)
            self.assertRegex(stream.getvalue(), r"writing weights, 100% *\r +\r$" if is_terminal else "^$")

    def test_inspect(self):
        for file in (DIGITS, ptec.convert(DIGITS)):
            self.assertEqual(ptec.inspect(file)["methods"][0]["inputs"][0]["shape"], [1, 1, 8, 8])

    def test_the_command_line(self):
        command = [sys.executable, "-m", "ptec", "convert"]
        subprocess.run([*command, DIGITS, "-o", self.folder / "a.pte"], check=True, stdout=subprocess.DEVNULL)
        self.assertEqual((self.folder / "a.pte").read_bytes(), self.native_bytes())
        refused = subprocess.run([*command, DIGITS], capture_output=True, text=True)
        self.assertEqual((refused.returncode, refused.stderr.split("\n")[0]), (2, "error: -o is missing"))

    def test_the_types_of_the_options_are_current(self):
        sys.path.append(str(ROOT / "native/python"))
        import write_option_types

        self.assertEqual(
            write_option_types.PATH.read_text(), write_option_types.module_text(), "run tools/write-options"
        )


class Nested(torch.nn.Module):
    def forward(self, pair, mode, *, scale, unused=None):
        return {"sum": pair["a"] + pair["b"] * scale, "none": None, "more": [pair["a"].sum() if mode == "sum" else 0]}


class Verification(Case):
    def test_on_the_example_and_on_given_answers(self):
        program = ptec.convert(DIGITS)
        self.assertRegex(str(ptec.verify(DIGITS, program)), "the original graph(.|\n)*Passed")
        report = ptec.verify(DIGITS, program, [DIGITS_INPUT], expected=[DIGITS_EXPECTED])
        self.assertEqual((report.passed, report.outputs[0]["reference"]), (True, "expected"))
        with self.assertRaises(ptec.MismatchError) as caught:
            ptec.verify(DIGITS, program, [DIGITS_INPUT], expected=[DIGITS_EXPECTED + 1])
        self.assertAlmostEqual(caught.exception.verification.outputs[0]["largest_error"], 1, places=4)
        with self.assertRaisesRegex(ptec.UsageError, "calls is empty"):
            ptec.verify(DIGITS, program, [])

    def test_eager_takes_nested_and_constant_arguments(self):
        pair = {"a": torch.randn(3), "b": torch.randn(3).bfloat16()}
        model = exported(Nested(), pair, "sum", kwargs={"scale": 2, "unused": None})
        torch.export.save(model, path := self.folder / "model.pt2")
        for given in (model, path, path.read_bytes()):
            report = ptec.verify(given, ptec.convert(model), eager=Nested())
            self.assertEqual([output["reference"] for output in report.outputs], ["expected"] * 2)

    def test_eager_finds_what_the_graph_cannot(self):
        model = exported(Counter(), torch.randn(3))
        program = ptec.convert(model)
        self.assertTrue(ptec.verify(model, program, eager=(module := Counter())).passed)
        self.assertEqual(module.total.tolist(), [0, 0, 0])
        with self.assertRaisesRegex(ptec.MismatchError, "2 of"):
            ptec.verify(model, program, eager=Counter(step=2))
