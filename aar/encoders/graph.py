"""Write an encoder as an ONNX graph, from the building blocks that the kinds share.

Values are known by their names. They are (frames, width) float32 unless a comment says otherwise.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, BinaryIO, Literal

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scipy.linalg import hadamard

Precision = Literal["int8", "int7", "float16", "float32"]  # of the linear layers' weights
Operand = str | np.ndarray | float  # a value's name, or a constant

INPUT, OUTPUT = "input", "output"
_OPSET, _IR_VERSION = 20, 9
_EXTENSIONS = "com.microsoft"  # ONNX Runtime's own operators
_PAGE = 4096  # bytes; a smaller constant stays in the graph
_LARGEST_WEIGHT = {"int8": 127, "int7": 63}
_ROTATED = 32  # channels that are mixed before rounding; more cost time and gain little


def integers(*values: int) -> np.ndarray:
    """A shape or a list of axes."""
    return np.array(values, np.int64)


class Graph:
    """Large constants are written to `file` as they come, so that few are in memory at once.

    The graph finds them there by `file_name`.
    """

    def __init__(
        self,
        tensors: Mapping[str, np.ndarray],
        precision: Precision,
        file: BinaryIO,
        file_name: str,
    ):
        self.tensors, self._precision = tensors, precision
        self._file, self._file_name = file, file_name
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: Operand, **attributes: Any) -> str:
        """The output of a new node."""
        return self._node(operator, inputs, 1, attributes)[0]

    def split(self, value: str, parts: int) -> list[str]:
        """Equal groups of columns."""
        return self._node("Split", [value], parts, {"axis": 1, "num_outputs": parts})

    def constant(self, values: np.ndarray | float) -> str:
        array = values if isinstance(values, np.ndarray) else np.array(values, np.float32)
        name = f"constant{len(self._constants)}"
        if array.nbytes < _PAGE:
            tensor = numpy_helper.from_array(array, name)
        else:
            tensor = TensorProto(name=name, dims=array.shape, data_location=TensorProto.EXTERNAL)
            tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
            self._file.write(bytes(-self._file.tell() % _PAGE))
            tensor.external_data.add(key="location", value=self._file_name)
            tensor.external_data.add(key="offset", value=str(self._file.tell()))
            tensor.external_data.add(key="length", value=str(array.nbytes))
            self._file.write(array.tobytes())
        self._constants.append(tensor)
        return name

    def serialize(self, output: str) -> bytes:
        nodes = [*self._nodes, helper.make_node("Identity", [output], [OUTPUT])]
        source = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["frames", "features"])
        result = helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, None)
        graph = helper.make_graph(nodes, "encoder", [source], [result], self._constants)
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_EXTENSIONS, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return model.SerializeToString()

    def frame_numbers(self, value: str) -> str:
        """(frames,) int64, from 0."""
        frames = self.add("Squeeze", self.add("Shape", value, end=1), integers(0))
        return self.add("Range", np.array(0, np.int64), frames, np.array(1, np.int64))

    def normalise(self, value: str, name: str, epsilon: float = 1e-5) -> str:
        return self.add("LayerNormalization", value, *self._weight_and_bias(name), epsilon=epsilon)

    def linear(self, value: str, *names: str, gain: float = 1, exact: bool = False) -> str:
        """The outputs of these layers side by side, times `gain`. `exact` keeps float32."""
        weights, biases = zip(*map(self._weight_and_bias, names), strict=True)
        weight, bias = gain * np.concatenate(weights), gain * np.concatenate(biases)
        weight = weight.reshape(len(bias), -1)  # a pointwise convolution has one more axis
        if exact or self._precision == "float32":
            product = self.add("MatMul", value, weight.T)
        elif self._precision == "float16":
            halved = self.add("Cast", value, to=TensorProto.FLOAT16)
            product = self.add("MatMul", halved, weight.T.astype(np.float16))
            product = self.add("Cast", product, to=TensorProto.FLOAT)
        else:
            product = self._integer_product(*self._rotated(value, weight))
        return self.add("Add", product, bias)

    def convolve(
        self, value: str, name: str, padding: tuple[int, int], stride: int = 1, groups: int = 1
    ) -> str:
        """Over time, with `padding` frames of zeros before and after."""
        weight, bias = self._weight_and_bias(name)
        # The fast kernels are those for images, so the frames become a picture one pixel high.
        rows = self.add("Unsqueeze", value, integers(0, 1))
        picture = self.add("Transpose", rows, perm=[0, 3, 1, 2])
        layout = {"pads": [0, padding[0], 0, padding[1]], "strides": [1, stride], "group": groups}
        picture = self.add("Conv", picture, weight[:, :, None], bias, **layout)
        rows = self.add("Transpose", picture, perm=[0, 2, 3, 1])
        return self.add("Squeeze", rows, integers(0, 1))

    def attend(
        self,
        value: str,
        projections: Sequence[str],
        heads: int,
        position_scores: Callable[[str], str] | None = None,
    ) -> str:
        """Self-attention. `projections` names the layers for queries, keys, values and output.

        `position_scores` gives (frames, frames) to add to a head's scores, from its scaled queries.
        Heads run one by one, since all their scores together would take 100 MB for 25 s.
        """
        *inputs, output = projections
        parts = self.split(self.linear(value, *inputs), 3 * heads)
        scale = (len(self.tensors[f"{output}.bias"]) / heads) ** -0.5
        attended = []
        for head in range(heads):
            queries, keys, values = parts[head::heads]
            queries = self.add("Mul", queries, scale)
            added = [position_scores(queries)] if position_scores else []
            scores = self.add("Gemm", queries, keys, *added, transB=1)
            attended.append(self.add("MatMul", self.add("Softmax", scores), values))
        return self.linear(self.add("Concat", *attended, axis=1), output)

    def integer_matmul(self, value: str, weight: np.ndarray, steps: np.ndarray) -> str:
        """The value, rounded to 256 levels, times (inputs, outputs) int8 in (outputs,) steps."""
        return self.add("DynamicQuantizeMatMul", value, weight, steps, domain=_EXTENSIONS)

    def _rotated(self, value: str, weight: np.ndarray) -> tuple[str, np.ndarray]:
        """Both turned by one Hadamard matrix, which leaves their product as it is.

        That spreads out the few huge channels, which would otherwise set the rounding step.
        """
        inputs = weight.shape[1]
        size = math.gcd(inputs, _ROTATED)
        rotation = hadamard(size, np.float32) / math.sqrt(size)
        # Without these signs, an offset common to the channels would gather in one of them.
        rotation[np.random.RandomState(0).rand(size) < 0.5] *= -1
        blocks = self.add("MatMul", self.add("Reshape", value, integers(-1, size)), rotation)
        turned = (weight.reshape(-1, size) @ rotation).reshape(weight.shape)
        return self.add("Reshape", blocks, integers(-1, inputs)), turned

    def _integer_product(self, value: str, weight: np.ndarray) -> str:
        """Each frame and each output channel has a rounding step of its own."""
        least = 1e-12  # a row may be all zeros
        steps = np.abs(weight).max(axis=1).clip(least) / _LARGEST_WEIGHT[self._precision]
        rounded = np.rint(weight / steps[:, None]).astype(np.int8)
        highest, lowest = (self.add(end, value, integers(1)) for end in ("ReduceMax", "ReduceMin"))
        peaks = self.add("Max", highest, self.add("Neg", lowest), least)
        product = self.integer_matmul(self.add("Div", value, peaks), rounded.T, steps)
        return self.add("Mul", product, peaks)

    def _weight_and_bias(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        weight = self.tensors[f"{name}.weight"]
        return weight, self.tensors.get(f"{name}.bias", np.zeros(len(weight), np.float32))

    def _node(
        self, operator: str, inputs: Sequence[Operand], outputs: int, attributes: dict[str, Any]
    ) -> list[str]:
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        made = [f"{operator}{len(self._nodes)}.{number}" for number in range(outputs)]
        self._nodes.append(helper.make_node(operator, names, made, **attributes))
        return made
