"""Tries TensorFlow's client on `runnel serve`, and Runnel's client on TensorFlow's server.

pip install -r .ci/tensorflow-requirements.txt
python3 test/remote/with_tensorflow.py build-test/bin [UNITTEST_ARGUMENT...]
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from tensorflow.core.protobuf import config_pb2
from tensorflow.python.client import timeline

v1 = tf.compat.v1
errors = tf.errors
PROGRAMS = Path(sys.argv.pop(1)).resolve()


@contextlib.contextmanager
def runnel_server(*flags):
    command = [PROGRAMS / "runnel", "serve", "--listen", "127.0.0.1:0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], process
        finally:
            process.kill()


def close_if_there(session):
    """Some tests reset the server, or end it."""
    with contextlib.suppress(errors.AbortedError, errors.DeadlineExceededError):
        session.close()


def count_to(limit):
    return tf.while_loop(lambda i: i < limit, lambda i: i + 1, [tf.constant(0, tf.int64)])[0]


def train(target):
    """The losses and the last weights of a small network."""
    random = np.random.default_rng(0)
    inputs, labels = random.normal(size=(32, 4)), random.integers(0, 3, 32)
    with tf.Graph().as_default(), v1.Session(target) as session:
        x = v1.placeholder(tf.float32, [None, 4])
        first = v1.Variable(random.normal(size=(4, 8)), dtype=tf.float32, use_resource=False)
        second = v1.Variable(random.normal(size=(8, 3)), dtype=tf.float32, use_resource=True)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, tf.tanh(x @ first) @ second))
        step = v1.train.AdamOptimizer(0.05).minimize(loss)
        session.run(v1.global_variables_initializer())
        losses = []
        for _ in range(30):
            losses.append(session.run(loss, {x: inputs}))
            session.run(step, {x: inputs})
        return losses, *session.run([first, second])


class TensorFlowsClient(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.target, self.process = self.enterContext(runnel_server("--allow-write", self.folder))
        self.enterContext(tf.Graph().as_default())
        self.x = v1.placeholder(tf.float32, name="x")

    def session(self, **config):
        session = v1.Session(self.target, config=v1.ConfigProto(**config))
        self.addCleanup(close_if_there, session)
        return session

    def test_builds_and_extends(self):
        session = self.session()
        self.assertEqual([device.device_type for device in session.list_devices()], ["CPU"])
        cube = tf.function(lambda value: value**3)
        self.assertEqual(session.run(cube(self.x), {self.x: 2}), 8)
        # This sends the function again.
        self.assertEqual(session.run([cube(self.x) + 1, count_to(5)], {self.x: 3}), [28, 5])

    def test_tensors(self):
        session = self.session()
        kinds = [np.float16, np.float64, np.int8, np.uint16, np.uint64, np.bool_, np.complex64]
        values = [np.arange(6).reshape(2, 3).astype(kind) for kind in [*kinds, tf.bfloat16.as_numpy_dtype]]
        values += [np.array([b"", b"\xff\0", b"a" * 300], object), np.zeros((0, 2)), np.arange(5_000_000)]
        for value in values:
            fed = v1.placeholder(tf.string if value.dtype == object else value.dtype)
            assert_array_equal(session.run(tf.identity(fed), {fed: value}), value, strict=True)

    def test_trains_as_tensorflow_does(self):
        remote, local = train(self.target), train("")
        self.assertLess(remote[0][-1], remote[0][0] / 2)
        for got, expected in zip(remote, local, strict=True):
            assert_allclose(got, expected, rtol=1e-4, atol=1e-4)

    def test_partial_run(self):
        more = v1.placeholder(tf.float32)
        first = self.x + 1
        second = first * more
        session = self.session()
        handle = session.partial_run_setup([first, second], [self.x, more])
        self.assertEqual(session.partial_run(handle, first, {self.x: 2}), 3)
        self.assertRaises(errors.InvalidArgumentError, session.partial_run, handle, second)
        self.assertEqual(session.partial_run(handle, second, {more: 5}), 15)
        self.assertRaises(errors.InvalidArgumentError, session.partial_run, handle, second)

    def test_callable(self):
        y = self.x * 2
        call = self.session()._make_callable_from_options(config_pb2.CallableOptions(feed=["x:0"], fetch=[y.name]))
        self.assertEqual(call(np.float32(4)), [8])
        self.assertRaises(errors.InvalidArgumentError, call)

    def test_trace(self):
        y = tf.raw_ops.MatMul(a=self.x, b=self.x, name="product")
        metadata = v1.RunMetadata()
        options = v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE, output_partition_graphs=True)
        before = time.time()
        self.session().run(y, {self.x: np.ones((200, 200))}, options, metadata)
        events = json.loads(timeline.Timeline(metadata.step_stats).generate_chrome_trace_format())["traceEvents"]
        (product,) = (event for event in events if event["name"] == "MatMul")
        self.assertEqual(product["args"]["name"], "product")
        self.assertTrue(before < product["ts"] / 1e6 < (product["ts"] + product["dur"]) / 1e6 < time.time())
        self.assertIn("product", [node.name for node in metadata.partition_graphs[0].node])

    def test_exceptions(self):
        session = self.session()
        item = v1.data.make_one_shot_iterator(tf.data.Dataset.range(1)).get_next()
        session.run(item)
        with tf.device("/gpu:0"):
            misplaced = tf.constant(1.0) + self.x
        for error, fetch, feeds in [
            (errors.InvalidArgumentError, self.x + 1, {}),
            (errors.InvalidArgumentError, tf.reshape(self.x, [3]), {self.x: 1}),
            (errors.InvalidArgumentError, tf.debugging.Assert(self.x > 1, [b"\xff"]), {self.x: 1}),
            (errors.InvalidArgumentError, misplaced, {self.x: 1}),
            (errors.FailedPreconditionError, v1.Variable(1.0), {}),
            (errors.OutOfRangeError, item, {}),
            (errors.NotFoundError, tf.io.read_file(str(self.folder / "absent")), {}),
            (errors.PermissionDeniedError, tf.io.read_file(__file__), {}),
            (errors.NotFoundError, v1.py_func(abs, [self.x], tf.float32), {self.x: 1}),
            (errors.ResourceExhaustedError, tf.fill([1 << 37], self.x), {self.x: 1}),
        ]:
            with self.subTest(fetch.name):
                self.assertRaises(error, session.run, fetch, feeds)
        self.assertEqual(self.session(allow_soft_placement=True).run(misplaced, {self.x: 1}), 2)
        self.assertRaises(errors.InvalidArgumentError, self.session(use_per_session_threads=True).run, item)

    def test_deadlines(self):
        endless = count_to(1 << 62)
        options = v1.RunOptions(timeout_in_ms=100)
        self.assertRaises(errors.DeadlineExceededError, self.session().run, endless, options=options)
        self.assertRaises(errors.DeadlineExceededError, self.session(operation_timeout_in_ms=500).run, endless)

    def test_variables_are_each_sessions_own(self):
        for use_resource in (True, False):
            variable = v1.Variable(tf.reshape(self.x, []), use_resource=use_resource)
            first, second = self.session(), self.session()
            first.run(variable.initializer, {self.x: 1})
            with self.assertRaisesRegex(errors.FailedPreconditionError, "--share-variables"):
                second.run(variable)
            second.run(variable.initializer, {self.x: 7})
            self.assertEqual([first.run(variable), second.run(variable)], [1, 7])

    def test_a_closed_sessions_variables_are_freed(self):
        self.target, _ = self.enterContext(runnel_server("--max-memory", "600MB", "--calls", "1"))
        for i in range(20):  # 1 GB in all
            with tf.Graph().as_default(), v1.Session(self.target) as session:
                variable = v1.Variable(tf.fill([12_500_000], float(i)), name=f"v{i}")
                session.run(variable.initializer)
                self.assertEqual(session.run(variable.sparse_read(0)), i)

    def test_shared_variables_and_iterators_that_are_not(self):
        self.target, _ = self.enterContext(runnel_server("--share-variables"))
        variable = v1.Variable(7.0, name="v")
        item = v1.data.make_one_shot_iterator(tf.data.Dataset.range(9)).get_next()
        first = self.session()
        first.run([variable.initializer, item])
        self.assertEqual(self.session().run([variable, item]), [7, 0])
        self.assertRaises(errors.FailedPreconditionError, self.session(isolate_session_state=True).run, variable)
        with tf.Graph().as_default():
            namesake = v1.Variable([1, 2], name="v")
            self.session().run(namesake.initializer)
        self.assertEqual(first.run(variable), 7)
        v1.Session.reset(self.target)
        self.assertRaises(errors.AbortedError, first.run, variable)
        self.assertRaises(errors.FailedPreconditionError, self.session().run, variable)

    def test_saver(self):
        variable = v1.Variable([1.0, 2.0], name="v")
        session, saver = self.session(), v1.train.Saver()
        session.run(variable.initializer)
        prefix = saver.save(session, str(self.folder / "model"))
        assert_array_equal(tf.train.load_variable(prefix, "v"), [1, 2])
        session.run(variable.assign([0, 0]))
        saver.restore(session, prefix)
        assert_array_equal(session.run(variable), [1, 2])

    def test_monitored_training_with_summaries(self):
        weights = v1.Variable([1.0, 2.0])
        loss = tf.reduce_sum(weights**2)
        v1.summary.scalar("loss", loss)
        v1.summary.histogram("weights", weights)
        step = v1.train.GradientDescentOptimizer(0.25).minimize(loss, v1.train.get_or_create_global_step())
        for _ in range(2):  # the second resumes
            with v1.train.MonitoredTrainingSession(self.target, checkpoint_dir=str(self.folder)) as session:
                session.run(step)
            v1.Session.reset(self.target)
        assert_array_equal(tf.train.load_variable(str(self.folder), "Variable"), [0.25, 0.5])
        v1.summary.FileWriterCache.clear()
        events = [event for file in self.folder.glob("events.*") for event in v1.train.summary_iterator(str(file))]
        self.assertLessEqual({"loss", "weights"}, {value.tag for event in events for value in event.summary.value})

    def test_many_threads_on_one_connection(self):
        session, y = self.session(), -self.x
        with ThreadPoolExecutor(16) as pool:
            results = list(pool.map(lambda i: session.run(y, {self.x: np.full(i * 300, i)}), range(400)))
        for i, result in enumerate(results):
            assert_array_equal(result, np.full(i * 300, -i))

    def test_limits(self):
        self.target, _ = self.enterContext(runnel_server("--max-message", "1MB", "--max-memory", "500MB"))
        session, y = self.session(), -self.x
        with self.assertRaisesRegex(errors.ResourceExhaustedError, "limit of 1048576"):
            session.run(y, {self.x: np.zeros(10_000_000)})
        with self.assertRaisesRegex(errors.ResourceExhaustedError, "cannot allocate"):
            session.run(tf.sort(tf.fill([200_000_000], self.x))[0], {self.x: 1})
        self.assertEqual(session.run(y, {self.x: 1}), -1)

    def test_sigterm_finishes_a_step(self):
        flag = self.folder / "running"
        with tf.control_dependencies([tf.io.write_file(str(flag), "")]):
            count = count_to(20_000_000)
        # It has a timeout, since it would wait for the server to come back in order to close.
        session = self.session(operation_timeout_in_ms=1000)
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(session.run, count, options=v1.RunOptions(timeout_in_ms=100_000))
            while not flag.exists() and not result.done():
                time.sleep(0.001)
            self.process.send_signal(signal.SIGTERM)
            self.assertEqual(result.result(), 20_000_000)
        self.assertEqual(self.process.wait(30), 0)


class TensorFlowsServer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.server = tf.distribute.Server({"localhost": ["127.0.0.1:0"]})

    def test_remote_session(self):
        environment = os.environ | {"RUNNEL_SERVER": self.server.target}
        subprocess.run([PROGRAMS / "runnel_remote_tests", "[any-server]"], env=environment, check=True)

    def test_timeout(self):
        with tf.Graph().as_default() as graph, tempfile.NamedTemporaryFile() as file:
            tf.identity(count_to(1 << 62), name="endless")
            Path(file.name).write_bytes(graph.as_graph_def().SerializeToString())
            command = [PROGRAMS / "runnel", "run", file.name, "--remote", self.server.target, "--timeout", "1"]
            done = subprocess.run([*command, "--fetch", "endless"], capture_output=True, text=True, check=False)
        self.assertRegex(done.stderr, "^error: DeadlineExceeded")


if __name__ == "__main__":
    unittest.main()
