"""What an event's arguments tell: an operator's FLOPs or bytes, and a collective's ranks."""

import json
import re
from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

import numpy as np

from benchloom.model.causes import Cause, operator_cause

# An argument that lists inputs. It ends at the bracket before the next key, or before the end of
# the arguments. The group is atomic, as before Python 3.11.5 `(...)*+` goes wrong on a lookahead.
_INPUTS = re.compile(
    r'"(?:Input Dims|Input type|Concrete Inputs)":\s*+'
    r'\[(?>(?:[^\]:}]++|::|\](?!\s*+(?:,\s*+"|\})))*)\]'
)
_GROUP = re.compile(r'"Process Group (?:Name|Ranks)":\s*"([^"\n]{0,200})"')
_BYTES = {
    **{"float64": 8, "float32": 4, "float16": 2, "bfloat16": 2, "bool": 1},
    **{"int64": 8, "int32": 4, "int16": 2, "int8": 1, "uint8": 1},
}
_DTYPES = {
    **{"double": "float64", "float": "float32", "half": "float16", "long int": "int64"},
    **{"long": "int64", "int": "int32", "short int": "int16", "signed char": "int8"},
    "unsigned char": "uint8",
}
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_BINARY = (
    *(*_COMPARISONS, "add", "sub", "rsub", "mul", "div", "pow", "copy", "fill"),
    *("maximum", "minimum", "clamp_min", "clamp_max", "masked_scale"),
    *("bitwise_and", "bitwise_or", "logical_and", "logical_or"),
)
_TERNARY = ("addcdiv", "addcmul", "clamp", "lerp", "masked_fill", "where")
# Attention's backward pass has five matmuls, where its forward pass has two.
_ATTENTION_BACKWARD = 2.5


class OperatorInputs(NamedTuple):
    dims: list[Any]
    dtypes: list[str]
    # The values of what is not a tensor, as text.
    values: list[str]


class OperatorWork(NamedTuple):
    """One call's FLOPs, or for elementwise work the bytes that it reads and writes."""

    amount: float
    shapes: str
    dtype: str


def process_group(event: str) -> str:
    return " ".join(sorted(_GROUP.findall(event)))


def inputs_text(event: str) -> str:
    return ",".join(_INPUTS.findall(event)) if '"Input Dims"' in event else ""


def has_work_formula(operator: str) -> bool:
    return _formula(operator) is not None


def work_of(operator: str, text: str) -> OperatorWork | None:
    """One call's work, from its `inputs_text`. None if the trace lacks what the formula needs."""
    formula = _formula(operator)
    try:
        given = json.loads(f"{{{text}}}")
        names = (name.lower().removeprefix("c10::") for name in given["Input type"])
        dtypes = [_DTYPES.get(name, name) for name in names]
        inputs = OperatorInputs(given["Input Dims"], dtypes, given.get("Concrete Inputs", []))
        work = formula(operator.removeprefix("aten::"), inputs) if formula else None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return None
    return work if work and 0 < work.amount < 1e30 else None


def _by(*sizes: int) -> str:
    return " × ".join(f"{size:,}" for size in sizes)


def _listed(*tensors: list[int]) -> str:
    return ", ".join(f"[{_by(*dims)}]" for dims in tensors)


def _matmul(name: str, inputs: OperatorInputs) -> OperatorWork:
    first = 1 if "add" in name else 0
    (*batch, m, k), (*_, n) = inputs.dims[first : first + 2]
    return OperatorWork(2 * prod(batch) * m * n * k, _by(*batch, m, n, k), inputs.dtypes[first])


def _convolution(_: str, inputs: OperatorInputs) -> OperatorWork:
    image, weight = inputs.dims[:2]
    stride, padding, dilation = (json.loads(text) for text in inputs.values[3:6])
    sizes = image[2:]
    if inputs.values[6] != "True":
        reach = np.multiply(dilation, np.subtract(weight[2:], 1)) + 1
        sizes = ((np.add(sizes, np.multiply(padding, 2)) - reach) // stride + 1).tolist()
    shapes = f"{_listed(image, weight)}, stride {max(stride)}"
    return OperatorWork(2 * image[0] * prod(sizes) * prod(weight), shapes, inputs.dtypes[0])


def _convolution_backward(_: str, inputs: OperatorInputs) -> OperatorWork:
    output, image, weight = inputs.dims[:3]
    sizes = (image if inputs.values[7] == "True" else output)[2:]
    gradients = sum(json.loads(inputs.values[10].lower())[:2])
    shapes = f"{_listed(image, weight)}, stride {max(json.loads(inputs.values[4]))}"
    return OperatorWork(
        2 * gradients * image[0] * prod(sizes) * prod(weight), shapes, inputs.dtypes[0]
    )


def _input_gradient(_: str, inputs: OperatorInputs) -> OperatorWork:
    output, weight = inputs.dims[1:3]
    flops = 2 * output[0] * prod(output[2:]) * prod(weight)
    return OperatorWork(flops, _listed(output, weight), inputs.dtypes[1])


# The place of `is_causal` among the inputs of each fused attention.
_CAUSAL = {
    "_flash_attention_forward": 8,
    "_scaled_dot_product_flash_attention": 4,
    "_scaled_dot_product_flash_attention_backward": 11,
    "_scaled_dot_product_flash_attention_for_cpu": 4,
    "_scaled_dot_product_flash_attention_for_cpu_backward": 7,
    "_scaled_dot_product_efficient_attention": 6,
    "_scaled_dot_product_efficient_attention_backward": 11,
    "_scaled_dot_product_cudnn_attention": 6,
    "_scaled_dot_product_cudnn_attention_backward": 14,
}


def _attention(name: str, inputs: OperatorInputs) -> OperatorWork:
    backward = name.endswith("backward")
    query, key, value = inputs.dims[1:4] if backward else inputs.dims[:3]
    batch, heads, queries, size = query
    keys = key[2]
    if name == "_flash_attention_forward":
        heads, queries, keys = queries, heads, key[1]
    scores, shapes = queries * keys, _listed(query, key)
    if inputs.values[_CAUSAL[name]] == "True":
        # A causal mask leaves out a triangle of the scores.
        scores -= min(queries, keys) ** 2 / 2
        shapes += ", causal"
    flops = 2 * batch * heads * scores * (size + value[3])
    return OperatorWork(
        flops * _ATTENTION_BACKWARD if backward else flops, shapes, inputs.dtypes[0]
    )


def _input_places(name: str) -> int:
    """How many of an operator's first arguments can be inputs. A tensor after them is `out=`."""
    if name == "elu_backward":
        return 6
    forward = name.strip("_").removesuffix("_backward")
    places = 3 if forward in _TERNARY else 2 if forward in _BINARY else 1
    return places + 1 if name.endswith("_backward") else places


def _elementwise(name: str, inputs: OperatorInputs) -> OperatorWork:
    arguments = list(zip(inputs.dims, inputs.dtypes, strict=True))[: _input_places(name)]
    tensors = [
        (dims, dtype)
        for dims, dtype in arguments
        if dims and (dtype in _BYTES or dtype.startswith("float8"))
    ]
    sizes = [_BYTES.get(dtype, 1) for _, dtype in tensors]
    read = [prod(dims) * size for (dims, _), size in zip(tensors, sizes, strict=True)]
    widest = sizes.index(max(sizes))
    result = np.broadcast_shapes(*(tuple(dims) for dims, _ in tensors))
    written = prod(result) * (1 if name in _COMPARISONS else sizes[widest])
    if name in ("copy_", "fill_", "zero_"):
        written = 0  # their first input is written and not read
    elif name.endswith("_"):
        written = read[0]
    return OperatorWork(
        sum(read) + written, _listed(*(dims for dims, _ in tensors)), tensors[widest][1]
    )


_Formula = Callable[[str, OperatorInputs], OperatorWork]
_FORMULAS: dict[str, _Formula] = {
    **dict.fromkeys(("mm", "bmm", "addmm", "baddbmm", "_addmm_activation"), _matmul),
    **dict.fromkeys(("_scaled_mm", "_int_mm"), _matmul),
    "convolution": _convolution,
    "convolution_backward": _convolution_backward,
    "cudnn_convolution_backward_input": _input_gradient,
    **dict.fromkeys(_CAUSAL, _attention),
}


def _formula(operator: str) -> _Formula | None:
    namespace, _, name = operator.partition("::")
    if namespace != "aten":
        return None
    # These take lists of tensors, of which a trace gives too little.
    on_lists = name.startswith(("_foreach", "_fused", "cat"))
    # `dropout` only calls other operators, and none when it is turned off.
    is_wrapper = name in ("dropout", "dropout_")
    is_simple = operator_cause(operator) == Cause.ELEMENTWISE and not (on_lists or is_wrapper)
    return _elementwise if is_simple else _FORMULAS.get(name)
