"""Gives OpenVINO the `run` and `bench` commands of ptec, for an .onnx."""

from pathlib import Path

import numpy as np
import openvino

from native_peer import Inference, main


def load_openvino(program: Path, inputs: list[np.ndarray], threads: int) -> Inference:
    # Without the precision hint it computes in bfloat16 where the processor has that.
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = openvino.Core().compile_model(program, "CPU", settings).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()


if __name__ == "__main__":
    main(load_openvino)
