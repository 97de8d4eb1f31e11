import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from support import DIGITS, DIGITS_EXPECTED, DIGITS_INPUT, Case, Counter, Difference, Function, loaded

import ptec

ENDLESS = b"""graph(%x: f32[1]) {
  %y = ptec::while_loop([%x], []) {
    graph(%a: f32[1]) {
      %more = aten::gt.Scalar(%a, 0)
      return %more
    }
    graph(%b: f32[1]) {
      %next = aten::abs(%b)
      return %next
    }
  }
  return %y as "y"
}"""


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class Running(Case):
    def test_inputs_by_position_and_by_name(self):
        a, b = np.float32([5, 7]), np.float32([1, 2])
        program = loaded(Difference(), torch.ones(2), torch.ones(2))
        for inputs in ([a, b], (a, b), {"b": b, "a": a}):
            self.assert_same(program.run(inputs)[0], a - b)
        for cause, inputs in [
            (r"2 tensors are needed \(a, b\), not 1", a),
            ('no input "c"', {"a": a, "c": b}),
            ("b is missing", {"a": a}),
            (r"\[3\]", [a, np.ones(3)]),
            ("int64", [a, np.int64([1, 2])]),
            ("b has a dtype that ptec lacks", [a, np.uint32([1, 2])]),
            ("b is no array", [a, "text"]),
            ("b is no array", [a, None]),
            ("no array", [a, [1, [2]]]),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(ptec.InputError, cause):
                program.run(inputs)

    def test_every_layout_gives_the_same_answer(self):
        x = np.arange(6, dtype=np.float32).reshape(2, 3)
        program = loaded(Function(lambda x: x * 2), torch.ones(2, 3))
        read_only = x.copy()
        read_only.flags.writeable = False
        layouts = {
            "Fortran": np.asfortranarray(x),
            "reversed": OnlyDlpack(x[::-1, ::-1].copy()[::-1, ::-1]),
            "big-endian": x.astype(">f4"),
            "unaligned": np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(2, 3),
            "read-only": read_only,
            "float64": x.astype(np.float64),
            "lists": x.tolist(),
            "transposed": torch.from_numpy(x.T.copy()).T,
            "sliced": torch.from_numpy(np.pad(x, 1))[1:-1, 1:-1],
            "with a gradient": torch.from_numpy(x).requires_grad_(),
            "lazily negated": torch.complex(torch.zeros(2, 3), -torch.from_numpy(x)).conj().imag,
        }
        for name, given in layouts.items():
            with self.subTest(name):
                self.assert_same(program.run([given])[0], x * 2)
        self.assert_same(program.run([torch.ones(1).expand(2, 3)])[0], np.full((2, 3), 2, np.float32))

    def test_every_dtype(self):
        for name in [
            "bool",
            "uint8",
            "int8",
            "int16",
            "int32",
            "int64",
            "float16",
            "bfloat16",
            "float32",
            "float64",
            "complex64",
            "complex128",
        ]:
            with self.subTest(name):
                x = torch.tensor([0, 1, 100]).to(getattr(torch, name))
                in_numpy = (x.float() if name == "bfloat16" else x).numpy()
                program = loaded(Function(lambda x: x.flip(0)), x)
                for given in (x, in_numpy):
                    np.testing.assert_array_equal(program.run(given)[0], in_numpy[::-1], strict=True)

    def test_empty_and_rank_0(self):
        for x in (torch.ones(0, 3), torch.tensor(3.0)):
            self.assert_same(loaded(Function(torch.neg), x).run([x.numpy()])[0], -np.array(x.numpy()))

    def test_outputs_are_the_callers_and_state_lasts_until_a_reset(self):
        program, x = loaded(Counter(), torch.ones(3)), np.zeros(3)
        first, second = program.run(x)[0], program.run(x)[0]
        program.reset()
        third = program.run(x)[0]
        del program
        third += 10
        self.assertEqual([first[0], second[0], third[0]], [0, 1, 10])

    def test_a_mutated_input(self):
        program, x = loaded(Function(lambda x: x.add_(1) * 2), torch.ones(2)), np.float32([1, 2])
        self.assert_same(program.run(x)[0], np.float32([4, 6]))
        self.assertEqual((x.tolist(), program.mutated_input("x").tolist()), ([1, 2], [2, 3]))

    def test_threads_take_turns(self):
        program = loaded(Counter(), torch.ones(3))
        with ThreadPoolExecutor(4) as pool:
            totals = pool.map(lambda _: program.run(np.zeros(3))[0][0], range(400))
        self.assertEqual(sorted(totals), list(range(400)))

    def test_ctrl_c_stops_an_endless_call_while_other_threads_run(self):
        program = ptec.load(ptec.convert(ENDLESS))
        with self.pressing_ctrl_c():
            program.run(np.ones(1))
        self.assertEqual(program.run(np.float32([-2]))[0].tolist(), [-2])

    def test_a_forked_process_runs_only_a_program_without_threads(self):
        data = ptec.convert(DIGITS)
        alone, shared = ptec.load(data, threads=1), ptec.load(data, threads=2)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if child == 0:
            status = 1
            try:
                self.assert_same(alone.run(DIGITS_INPUT)[0], DIGITS_EXPECTED)
                self.assertRaisesRegex(ptec.UsageError, "forked", shared.run, DIGITS_INPUT)
                status = 0
            finally:
                os._exit(status)
        self.assertEqual(os.waitpid(child, 0)[1], 0)
