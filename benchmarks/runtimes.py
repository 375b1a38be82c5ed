"""An exported network in ONNX Runtime or OpenVINO, as a function that any thread may call.

MediaPipe's Python runs this too, so it keeps to Python 3.12 and does not import jaxpain.
"""

import os
import threading


def onnx_runtime(path, precision, threads, batch):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda images: session.run(None, {"images": images})[0]


def openvino(path, precision, threads, batch):
    """Each call has `batch` images, since a fixed shape is faster."""
    from openvino import Core, Tensor, Type

    # Threads can deadlock if they are the first to read a tensor, so this one is.
    _ = Tensor(Type.u8, [1]).data
    core, local = Core(), threading.local()
    model = core.read_model(path)
    model.reshape([batch, *list(model.input().partial_shape)[1:]])
    settings = {
        "INFERENCE_PRECISION_HINT": {"float32": "f32", "bfloat16": "bf16"}[precision],
        "NUM_STREAMS": cores() // threads,
        "INFERENCE_NUM_THREADS": cores(),
    }
    compiled = core.compile_model(model, "CPU", settings)

    def run(images):
        if not hasattr(local, "request"):
            local.request = compiled.create_infer_request()
        return local.request.infer([images])[0]

    return run


RUNTIMES = {"ONNX Runtime": onnx_runtime, "OpenVINO": openvino}


def for_precision(precision):
    """ONNX Runtime has no bfloat16 convolutions for x86."""
    return RUNTIMES if precision == "float32" else {"OpenVINO": openvino}


def cores():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
