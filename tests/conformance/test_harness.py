"""The conformance checks must fail when they should. Needs only NumPy, and no build of ptec.

python -m unittest discover -s tests/conformance
"""

import io
import json
import os
import shlex
import sys
import tempfile
import unittest
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import numpy as np

import check
import opinfo_check
from answers import Failure
from opinfo_rules import judge
from runner import require_equal, without_mutated_inputs

# A converter whose "models" are words that say how it should behave; its programs return their input.
STAND_IN = """
import os, shutil, sys, time
from pathlib import Path
salt, verb, source, *options = sys.argv[1:]
behaviour = Path(source).read_text().split()[0]
if verb == "convert":
    if behaviour == "crash": os._exit(139)
    if behaviour == "hang": time.sleep(60)
    if behaviour != "refuse": Path(options[1]).write_text(f"{behaviour} {salt}")
    if behaviour in ("refuse", "litter"): sys.exit("unsupported operator")
else:
    if behaviour == "late": sys.exit("unsupported operator")
    if "beyond" in options[1] and behaviour in ("guarded", "fragile"): os._exit(1 if behaviour == "guarded" else 139)
    Path(options[3], "call_0").mkdir(parents=True)
    shutil.copy(Path(options[1], "input_0.npy"), Path(options[3], "call_0/output_0.npy"))
"""
ONES = np.ones(2, np.float32)


def stand_in(salt="a"):
    return shlex.join([sys.executable, "-S", "-c", STAND_IN, salt])


class Verdicts(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, PTEC_UPDATE=""))

    def case(self, name, behaviour="work", expected=ONES):
        call = self.root / name / "call_0"
        call.mkdir(parents=True)
        (call.parent / "model.pt2").write_text(behaviour)
        np.save(call / "input_0.npy", ONES)
        np.save(call / "expected_0.npy", expected)
        return call

    def entry(self, name, *behaviours, expected=ONES, kind="values"):
        (self.root / name).mkdir()
        for i, behaviour in enumerate(behaviours):
            self.case(f"{name}/{i}", behaviour, expected)
        samples = {str(i): {"kind": kind} for i in range(len(behaviours))}
        (self.root / name / "entry.json").write_text(json.dumps({"samples": samples}))

    def outcome(self, script, *words):
        with redirect_stdout(io.StringIO()) as printed:
            status = script.main([str(self.root), "--cli", stand_in(), *words])
        return status, printed.getvalue().splitlines()[-1]

    def test_refusals_lower_the_share_and_are_not_wrong(self):
        self.entry("right", "work", "work")
        self.entry("partly", "work", "refuse")
        self.entry("unexportable")
        self.assertEqual(self.outcome(opinfo_check, "--min-pass", "0.5"), (0, "1 passed, 0 failed"))
        self.assertEqual(self.outcome(opinfo_check, "--min-pass", "0.6"), (1, "1 passed, 1 failed"))

    def test_refusals_must_be_the_listed_ones(self):
        self.entry("right", "work")
        self.entry("partly", "work", "refuse")
        listing = self.root / "list.txt"
        for text, status in [("partly  refused\n", 0), ("", 1), ("partly  refused\nright  refused\n", 1)]:
            listing.write_text(text)
            self.assertEqual(self.outcome(opinfo_check, "--expect", str(listing))[0], status)

    def test_a_call_beyond_the_export_may_only_fail_or_be_right(self):
        for behaviour, status in [("guarded", 0), ("work", 1), ("fragile", 1)]:
            beyond = self.case(behaviour, behaviour).with_name("beyond_0")
            beyond.mkdir()
            np.save(beyond / "input_0.npy", ONES)
            np.save(beyond / "expected_0.npy", -ONES)
            self.assertEqual(self.outcome(check, behaviour)[0], status)

    def test_the_weight_cache_may_change_nothing(self):
        require_equal([[ONES * np.nan]], [[ONES * np.nan]])
        with self.assertRaises(Failure):
            require_equal([[ONES], [ONES + 1e-6]], [[ONES], [ONES]])

    def test_every_other_fault_is_wrong(self):
        for behaviour in ("crash", "late", "litter"):
            self.entry(behaviour, "refuse", behaviour)
        self.entry("value", "work", expected=ONES + 1e-3)
        self.entry("nan", "work", expected=ONES * np.nan)
        self.entry("dtype", "work", expected=np.ones(2, np.float64), kind="types")
        self.entry("shape", "work", expected=ONES[None], kind="types")
        self.entry("sparse", "work", kind="refusal")
        (self.root / "unfinished").mkdir()
        self.assertEqual(self.outcome(opinfo_check), (1, "0 passed, 9 failed"))

    def test_a_hang_is_wrong(self):
        self.entry("slow", "hang")
        self.assertEqual(self.outcome(opinfo_check, "--timeout", "0.2"), (1, "0 passed, 1 failed"))

    def test_nothing_to_check_fails(self):
        self.assertEqual([self.outcome(script)[0] for script in (check, opinfo_check)], [1, 1])

    def test_same_bytes(self):
        self.case("model")
        self.assertEqual(self.outcome(check, "--same-bytes-as", stand_in("a"))[0], 0)
        self.assertEqual(self.outcome(check, "--same-bytes-as", stand_in("b"))[0], 1)

    def test_a_given_program_is_not_converted(self):
        (self.case("model", "refuse").parent / "given.pte").write_text("work")
        self.assertEqual(self.outcome(check)[0], 1)
        self.assertEqual(self.outcome(check, "--program", "given.pte")[0], 0)

    def test_only_an_input_may_lead_the_outputs(self):
        call, result = self.case("model"), np.zeros(3)
        for outputs, kept in [([ONES, result], 1), ([result, result], 2), ([ONES, ONES, result], 3)]:
            self.assertEqual(len(without_mutated_inputs(outputs, call)), kept)


class Rules(unittest.TestCase):
    def top_three(self, indices, ordered=True, values=None):
        source, rule = np.array([5.0, 9, 5, 1, 5]), {"kind": "ties", "dim": -1, "ordered": ordered}
        actual = [np.array(values or source[indices]), np.array(indices)]
        judge(rule, [source], actual, [np.array([9.0, 5, 5]), np.array([1, 0, 2])])

    def test_ties_may_break_either_way(self):
        self.top_three([1, 4, 0])
        self.top_three([4, 1, 0], ordered=False)

    def test_ties_excuse_nothing_else(self):
        for indices in ([1, 0, 0], [1, 0, 3], [1, 0, -1], [4, 1, 0]):
            with self.subTest(indices), self.assertRaises(Failure):
                self.top_three(indices)
        with self.assertRaises(Failure):
            self.top_three([4, 1, 0], ordered=False, values=[9.0, 5, 5])

    def judge_svd(self, left, values, right):
        expected = [np.eye(3), np.array([2.0, 1]), np.eye(2)]
        actual = [np.diag(np.array(left, float)), np.array(values, float), np.diag(np.array(right, float))]
        judge({"kind": "spectrum", "right_as_rows": True}, [], actual, expected)

    def test_a_pair_of_singular_vectors_may_change_sign(self):
        self.judge_svd([-1, 1, -1], [2, 1], [-1, 1])

    def test_free_signs_excuse_nothing_else(self):
        one_sign, negative_value = ([-1, 1, 1], [2, 1], [1, 1]), ([1, -1, 1], [2, -1], [1, 1])
        scaled, incomplete = ([2, 1, 1], [2, 1], [0.5, 1]), ([1, 1, 0], [2, 1], [1, 1])
        for outputs in (one_sign, negative_value, scaled, incomplete):
            with self.subTest(outputs), self.assertRaises(Failure):
                self.judge_svd(*outputs)

    def test_a_grown_tensor_keeps_its_elements(self):
        source, grown = [np.array([1, 2])], [np.array([1, 2, 7])]
        judge({"kind": "prefix"}, source, [np.array([1, 2, 0])], grown)
        with self.assertRaises(Failure):
            judge({"kind": "prefix"}, source, [np.array([1, 0, 7])], grown)
