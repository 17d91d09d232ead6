"""Writing a network down as equations, which become a table of operations for the engine to run.

The engine keeps one *frame* of memory per time step. A frame has a *slot* per quantity: first the constant 1,
then the inputs, then each operation's results. A negative slot lies in the step before.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from clearwell.arrays import Floats32, Ints
from clearwell.kernels.simd import WIDTH, vectors_for, zeros

_CACHE_BYTES = 2**18  # the frames that are alive at once should fit a core's own cache


class Op(IntEnum):
    """What an operation does. Up to RELU it is a layer: an activation of weighted sums."""

    SIGMOID = 0
    TANH = 1
    MORLET = 2
    IDENTITY = 3  # in the read-out only
    RELU = 4  # likewise
    SUM = 5
    PRODUCT = 6
    BLEND = 7
    SQUASH = 8


class Network(NamedTuple):
    """A graph as the engine takes it, with working memory. One thread may use it at a time.

    A row of `ops` is (op, first slot of the result, units, a, b, c, first weight, first delta slot).
    Elementwise, a, b and c are the operands' first slots. A layer reads the b slots listed from `sources[a]`,
    of which the first c have a gradient. The last row is the read-out.
    """

    ops: Ints
    sources: Ints
    carried: Ints  # the slots that become the next step's state
    steps: int
    features: int
    frequency: float  # of the Morlet wavelet
    frames: Ints  # the first slot in `memory` of each tile's each step
    memory: Floats32
    slopes: Floats32  # the loss's derivative by each slot of the step in hand
    read_out: Floats32  # the gradient of the read-out's weights, lane by lane


def copy_network(network: Network) -> Network:
    """With working memory of its own, for another thread."""
    memory = zeros(len(network.memory))
    memory[:] = network.memory
    return network._replace(
        memory=memory, slopes=zeros(len(network.slopes)), read_out=zeros(len(network.read_out))
    )


@dataclass(frozen=True, eq=False)
class Value:
    """Some units' values at one step. `+` and `*` act on each unit."""

    graph: "Graph"
    slot: int
    units: int

    def __add__(self, other: "Value") -> "Value":
        return self.graph.elementwise(Op.SUM, self, other)

    def __mul__(self, other: "Value") -> "Value":
        return self.graph.elementwise(Op.PRODUCT, self, other)


class Layer(NamedTuple):
    """Its weights, from `start` on, have a column per unit, a row per operand's unit, then the bias."""

    op: Op
    result: Value
    operands: tuple[Value, ...]
    start: int
    rows: int

    def matrix(self, weights: np.ndarray) -> np.ndarray:
        """This layer's part of all the weights, as a view."""
        return weights[self.start : self.start + self.rows * self.result.units].reshape(self.rows, -1)


class Graph:
    """The equations of one step. The last layer added is the read-out, of one unit, after the last step."""

    def __init__(self, features: int, *, biases: bool = True) -> None:
        self.biases = biases
        self.inputs = Value(self, 1, features)
        self.layers: list[Layer] = []
        self.weight_count = 0
        self._slots = 1 + features
        self._ops: list[Layer | tuple[Op, Value, tuple[Value, ...]]] = []
        self._carried: dict[Value, Value] = {}

    def layer(self, op: Op, units: int, *operands: Value) -> Value:
        """`op` of weighted sums of the operands. If the inputs are among them, they come last."""
        assert self.inputs not in operands[:-1]
        rows = sum(operand.units for operand in operands) + self.biases
        self.layers.append(Layer(op, self._allot(units), operands, self.weight_count, rows))
        self._ops.append(self.layers[-1])
        self.weight_count += rows * units
        return self.layers[-1].result

    def elementwise(self, op: Op, *operands: Value) -> Value:
        result = self._allot(operands[0].units)
        self._ops.append((op, result, operands))
        return result

    def state(self, units: int) -> Value:
        """What the step before left behind; 0 at the first step. Say what that is with `carry`."""
        return Value(self, -1, units)

    def carry(self, state: Value, new: Value) -> None:
        """Make `new` the next step's `state`. No operation after the one that gives `new` may use `state`."""
        assert all(op[1].slot <= new.slot for op in self._ops if state in op[2])
        self._carried[state] = new

    def network(self, rows: int, steps: int = 1, frequency: float = 0.0) -> Network:
        """Lay the graph out, with memory to work on up to `rows` rows at a time."""
        deltas, size = self._place_deltas()
        ops, sources = [], list[int]()
        for op in self._ops:
            kind, result, operands = op[:3]
            slots = [self._carried[v].slot - size if v in self._carried else v.slot for v in operands]
            if isinstance(op, Layer):
                live = sum(value.units for value in operands if value is not self.inputs)
                details = [len(sources), op.rows, live, op.start, deltas.get(result, result.slot)]
                for slot, value in zip(slots, operands, strict=True):
                    sources += range(slot, slot + value.units)
                sources += [0] * self.biases
            else:
                details = slots + [0] * (5 - len(slots))
            ops.append([kind, result.slot, result.units, *details])

        tiles = max(1, min(vectors_for(rows), _CACHE_BYTES // (steps * size * WIDTH * 4)))
        memory = zeros(tiles, 1 + steps, size)  # each tile's first frame stays 0: the state at the start
        memory[:, 1:, 0] = 1
        frames = size * np.arange(tiles * (1 + steps)).reshape(tiles, -1)[:, 1:].flatten()
        return Network(
            np.array(ops, np.int64),
            np.array(sources, np.int64),
            np.array(
                [new.slot + unit for new in self._carried.values() for unit in range(new.units)], np.int64
            ),
            int(steps),
            self.inputs.units,
            float(frequency),
            frames,
            memory.reshape(-1, WIDTH),
            zeros(size),
            zeros(self.layers[-1].rows),
        )

    def _allot(self, units: int) -> Value:
        self._slots += units
        return Value(self, self._slots - units, units)

    def _place_deltas(self) -> tuple[dict[Value, int], int]:
        """Slots for the layers whose deltas may not overwrite their results, and a frame's size."""
        weighted = {self._carried.get(value, value) for layer in self.layers for value in layer.operands}
        deltas, size = {}, self._slots
        for layer in self.layers:
            if layer.result in weighted or layer.op == Op.MORLET:
                deltas[layer.result] = size
                size += layer.result.units
        return deltas, size
