"""Runs cases in TensorFlow, and writes them with its answers.

A recording is a GraphDef with one unconnected node for each case. The node has the op's attributes, less those at
their defaults, and these of its own:

    _in0, _in1, ...    the inputs
    _out0, _out1, ...  the outputs, of one run after another; or
    _error             the status code with which TensorFlow refused, and
    _reason            what it said, for whoever reads a failure
    _runs              the number of recorded runs, if it is not 1
    _variables         how many of the first inputs are the values of variables; the outputs are what those become
    _rounds            true if the outputs may differ by rounding
"""

import multiprocessing
import os
import re
import resource
import signal
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from .draw import Array
from .family import Arguments, Case, NoVerdictError, Reference, is_variable, raw
from .limits import KERNEL_LIMITS

MOST_OUTPUT_ELEMENTS = 100_000
MOST_SECONDS = 5
MOST_EXTRA_MEMORY = 1 << 30


class Recorder:
    """Keeps TensorFlow in a child process, since bad input can make it abort, hang or take all memory."""

    def __init__(self) -> None:
        self._child = _start_child()

    def close(self) -> None:
        self._child.shutdown()

    def write(self, cases: Sequence[Case], path: Path) -> str:
        """Returns a summary."""
        recording = tf.compat.v1.GraphDef()
        recording.versions.producer = tf.version.GRAPH_DEF_VERSION
        tally: Counter[str] = Counter()
        for case in cases:
            try:
                node = tf.compat.v1.NodeDef.FromString(self._child.submit(_record, case).result())
                recording.node.append(node)
                tally["errors" if "_error" in node.attr else "results"] += 1
            except NoVerdictError as why:
                tally["left out"] += 1
                print(f"  {case.name} is left out: {str(why).splitlines()[0]:.100}")
            except BrokenProcessPool:
                tally["left out"] += 1
                print(f"  {case.name} is left out: it crashed TensorFlow")
                self.close()
                self._child = _start_child()
        path.write_bytes(recording.SerializeToString(deterministic=True))
        return ", ".join(f"{count} {outcome}" for outcome, count in tally.most_common())


def _start_child() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("fork"), _limit_child)


def _limit_child() -> None:
    data_pages = int(Path("/proc/self/statm").read_text().split()[5])
    most_data = data_pages * resource.getpagesize() + MOST_EXTRA_MEMORY
    resource.setrlimit(resource.RLIMIT_DATA, (most_data, most_data))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # stack traces would bury the summary


def _record(case: Case) -> bytes:
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    graph = CaseGraph.build(case, raw)
    node = _describe(case, graph)
    try:
        outputs = _run(graph if case.reference is raw or graph.refusal else CaseGraph.build(case, case.reference), case)
    except tf.errors.OpError as error:
        node.attr["_error"].i = _verdict(error)
        node.attr["_reason"].s = _reason(error).encode()
    else:
        _require_shape_rule_to_agree(case)
        for number, output in enumerate(outputs):
            node.attr[f"_out{number}"].tensor.CopyFrom(tf.make_tensor_proto(output))
    return bytes(node.SerializeToString())


class CaseGraph(tf.Graph):  # type: ignore[misc]
    """The graph of one case. It remembers the last node that was asked for, even if a shape rule refused it."""

    def __init__(self, case: Case, function: Reference, with_shapes: bool) -> None:
        super().__init__()
        self.feeds: dict[Any, Array] = {}
        self.initial_values: dict[Any, Any] = {}  # of each variable
        self.refusal = ""

        def feed(value: Array) -> Any:
            placeholder = tf.compat.v1.placeholder(tf.as_dtype(value.dtype), value.shape if with_shapes else None)
            self.feeds[placeholder] = value
            return placeholder

        self.last_op = ""
        with self.as_default():
            _set_producer(case)
            try:
                self.fetches = tf.nest.flatten(self.apply(case, function, _with_inputs(case.arguments, feed)))
            except ValueError as refusal:
                self.refusal = str(refusal)

    @classmethod
    def build(cls, case: Case, function: Reference) -> "CaseGraph":
        """Hides the shapes if the op lets it, so that it is the kernel that judges the case."""
        graph = cls(case, function, with_shapes=False)
        return cls(case, function, with_shapes=True) if graph.refusal else graph

    def apply(self, case: Case, function: Reference, arguments: Arguments) -> Any:
        if not case.updates:
            return function(case.op, **arguments)
        variables, assignments = {}, []
        for declared in filter(is_variable, op_def_registry.get(case.op).input_arg):
            value = arguments[declared.name]
            kind = {"shape": value.shape, "dtype": value.dtype, "shared_name": declared.name}
            if declared.is_ref:
                variable = raw("VariableV2", **kind)
                assignments.append(raw("Assign", ref=variable, value=value, validate_shape=False))
            else:
                variable = raw("VarHandleOp", **kind)
                assignments.append(raw("AssignVariableOp", resource=variable, value=value))
            variables[declared.name], self.initial_values[variable] = variable, value
        with self.control_dependencies(assignments):
            update = function(case.op, **arguments | variables)
        asked = self.last_op, self.last_inputs, self.last_attributes
        with self.control_dependencies([update]):
            results = [
                raw("ReadVariableOp", resource=variable, dtype=arguments[name].dtype)
                if variable.dtype == tf.resource
                else tf.identity(variable)
                for name, variable in variables.items()
            ]
        self.last_op, self.last_inputs, self.last_attributes = asked
        return results

    def _create_op_internal(self, op_type: str, inputs: Any, *others: Any, **options: Any) -> Any:
        self.last_op, self.last_inputs, self.last_attributes = op_type, inputs, options.get("attrs")
        return super()._create_op_internal(op_type, inputs, *others, **options)


def _set_producer(case: Case) -> None:
    """A graph takes the version of the oldest that was imported into it."""
    if case.producer is not None:
        tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": case.producer}))


def _with_inputs(arguments: Arguments, make_input: Callable[[Array], Any]) -> Arguments:
    def convert(value: Any) -> Any:
        if isinstance(value, list):
            return [convert(item) for item in value]
        return make_input(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value

    return {name: convert(value) for name, value in arguments.items()}


def _describe(case: Case, graph: CaseGraph) -> Any:
    if graph.last_op != case.op:
        raise NoVerdictError(graph.refusal)
    node = tf.compat.v1.NodeDef(name=case.name, op=case.op, attr=graph.last_attributes)
    for declared in op_def_registry.get(case.op).attr:
        if declared.HasField("default_value") and node.attr[declared.name] == declared.default_value:
            del node.attr[declared.name]
    for number, given in enumerate(graph.last_inputs):
        placeholder = graph.initial_values.get(given, given)
        node.attr[f"_in{number}"].tensor.CopyFrom(tf.make_tensor_proto(graph.feeds[placeholder]))
    if case.runs != 1:
        node.attr["_runs"].i = case.runs
    if case.updates:
        node.attr["_variables"].i = len(graph.initial_values)
    if case.rounds:
        node.attr["_rounds"].b = True
    return node


def _run(graph: CaseGraph, case: Case) -> list[Array]:
    if graph.refusal:
        raise tf.errors.InvalidArgumentError(None, None, graph.refusal)
    config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        try:
            values = [value for _ in range(case.runs) for value in session.run(graph.fetches, graph.feeds)]
        except (MemoryError, ValueError) as too_large:
            raise NoVerdictError(str(too_large)) from too_large
    fetched = zip(graph.fetches * case.runs, values, strict=True)
    outputs = [np.asarray(value, fetch.dtype.as_numpy_dtype) for fetch, value in fetched if tf.is_tensor(fetch)]
    if any(max((output.size, *output.shape)) > MOST_OUTPUT_ELEMENTS for output in outputs):
        raise NoVerdictError("the result is too large")
    return outputs


def _verdict(error: Any) -> int:
    about_the_kernel = tf.errors.UnimplementedError | tf.errors.ResourceExhaustedError | tf.errors.InternalError
    if isinstance(error, about_the_kernel) or any(
        re.search(limit, error.message, re.MULTILINE) for limit in KERNEL_LIMITS
    ):
        raise NoVerdictError(_reason(error)) from error
    return int(error.error_code)


def _reason(error: Any) -> str:
    """The start of the kernel's own words, which Python puts between two tracebacks."""
    return re.split(r"Node: '.*'\n|^Graph execution error:\s*", error.message)[-1].splitlines()[0][:80]


def _require_shape_rule_to_agree(case: Case) -> None:
    """Some kernels let through what TensorFlow refuses when it knows the shapes. Either answer is then right."""
    if case.updates:
        if reason := CaseGraph(case, raw, with_shapes=True).refusal:
            raise NoVerdictError(reason)
        return
    with tf.Graph().as_default():
        _set_producer(case)
        try:
            raw(case.op, **_with_inputs(case.arguments, tf.constant))
        except ValueError as refusal:
            raise NoVerdictError(str(refusal)) from refusal
