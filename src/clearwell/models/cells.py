"""The recurrent cells, each as its equations for one step. The engine derives their gradients.

A cell takes the graph, the number of units, the inputs x and the last hidden state h, and returns the new
hidden state. A line in `CELLS` gives it an ordinary and a quantum-weighted form.
"""

from collections.abc import Callable

from clearwell.kernels.networks.graph import Graph, Op, Value


def mgu(graph: Graph, units: int, x: Value, h: Value) -> Value:
    """The minimal gated unit (Zhou et al., 2016)."""
    forget = graph.layer(Op.SIGMOID, units, h, x)
    candidate = graph.layer(Op.TANH, units, forget * h, x)
    return graph.elementwise(Op.BLEND, forget, h, candidate)


def gru(graph: Graph, units: int, x: Value, h: Value) -> Value:
    """The gated recurrent unit (Cho et al., 2014)."""
    update = graph.layer(Op.SIGMOID, units, h, x)
    reset = graph.layer(Op.SIGMOID, units, h, x)
    candidate = graph.layer(Op.TANH, units, reset * h, x)
    return graph.elementwise(Op.BLEND, update, h, candidate)


def lstm(graph: Graph, units: int, x: Value, h: Value) -> Value:
    """Long short-term memory, with a forget gate and no peepholes."""
    admit, forget, emit = (graph.layer(Op.SIGMOID, units, h, x) for _ in range(3))
    candidate = graph.layer(Op.TANH, units, h, x)
    memory = graph.state(units)
    new_memory = forget * memory + admit * candidate
    graph.carry(memory, new_memory)
    return emit * graph.elementwise(Op.SQUASH, new_memory)


CELLS: dict[str, Callable[[Graph, int, Value, Value], Value]] = {"mgu": mgu, "gru": gru, "lstm": lstm}
