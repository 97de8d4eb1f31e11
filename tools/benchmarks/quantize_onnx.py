"""quantize_onnx.py MODEL.onnx CALL MODE OUT.onnx: ONNX Runtime's own conversion to one of ptec's integer modes."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.quantization.onnx_model import ONNXModel

from answers import load_arrays

INT8_ACTIVATIONS = 4  # As MatMulNBits numbers its levels of accuracy. It is the fastest, and what ptec does.


class OneCall(quantization.CalibrationDataReader):
    def __init__(self, model: Path, call: Path) -> None:
        names = [port.name for port in onnx.load(model).graph.input]
        self.feeds = iter([dict(zip(names, load_arrays(call, "input"), strict=True))])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def quantize(model: Path, call: Path, mode: str, out: Path) -> None:
    if mode == "int8":
        # The layers that ptec quantizes, and what lies between them in a convolutional network. In a transformer, a
        # sum with a mask would not survive int8.
        has_convolutions = any(node.op_type == "Conv" for node in onnx.load(model).graph.node)
        kinds = None if has_convolutions else ["MatMul", "Gemm"]
        options = {"MatMulConstBOnly": True}
        quantization.quantize_static(
            model, out, OneCall(model, call), per_channel=True, op_types_to_quantize=kinds, extra_options=options
        )
    elif mode == "int8-dynamic":
        quantization.quantize_dynamic(model, out, per_channel=True)
    else:
        graph = ONNXModel(onnx.load(model))
        graph.replace_gemm_with_matmul()  # It takes no Gemm.
        quantizer = MatMulNBitsQuantizer(graph.model, block_size=32, is_symmetric=True, accuracy_level=INT8_ACTIVATIONS)
        quantizer.process()
        quantizer.model.save_model_to_file(str(out))


if __name__ == "__main__":
    original, call, mode, out = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        prepared = Path(scratch, "prepared.onnx")
        quantization.quant_pre_process(original, prepared, skip_symbolic_shape=True)
        quantize(prepared, Path(call), mode, Path(out))
