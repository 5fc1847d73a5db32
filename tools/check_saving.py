#!/usr/bin/env python3
"""Checks that TensorFlow and TensorBoard open what Runnel saves, and find the same numbers there.

    pip install tensorflow tensorboard tf-keras
    cmake --build build-test --target runnel_program writes_saved_files
    tools/check_saving.py build-test/bin

It checks a network that was made in C++, the files of test/fixtures/saved, and models of TensorFlow 1 and 2 whose
trainable variables Runnel has halved, as TensorFlow then does too. Those are saved to a new folder, over themselves,
and with a new head.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorflow.python.saved_model.pywrap_saved_model import fingerprinting

FIXTURES = Path(__file__).resolve().parent.parent / "test/fixtures"
v1 = tf.compat.v1

Arrays = dict[str, Any]


def expect(got: Any, wanted: Any) -> None:
    """Floats may differ in their last bits, since sums are taken in another order."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    np.testing.assert_equal(got.shape, wanted.shape)
    if wanted.dtype.kind == "f":
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6)
    else:
        np.testing.assert_array_equal(got, wanted)


def call_eagerly(model: Any, key: str, feeds: Arrays) -> Arrays:
    results = model.signatures[key](**{name: tf.constant(value) for name, value in feeds.items()})
    return {name: value.numpy() for name, value in results.items()}


def call_in_session(session: Any, meta_graph: Any, key: str, feeds: Arrays) -> Arrays:
    signature = meta_graph.signature_def[key]
    fetches = {name: info.name for name, info in signature.outputs.items()}
    return dict(session.run(fetches, {signature.inputs[name].name: value for name, value in feeds.items()}))


def expect_from_both_loaders(folder: Path, key: str, feeds: Arrays, wanted: Arrays) -> None:
    results = [call_eagerly(tf.saved_model.load(str(folder)), key, feeds)]
    with tf.Graph().as_default(), v1.Session() as session:
        meta_graph = v1.saved_model.load(session, ["serve"], str(folder))
        results.append(call_in_session(session, meta_graph, key, feeds))
    for got in results:
        expect(sorted(got), sorted(wanted))
        for name, value in wanted.items():
            expect(got[name], value)


def check_checkpoints(folder: Path) -> None:
    run = str(folder / "run")
    weights = np.load(folder / "read_w.npy")
    expect(tf.train.get_checkpoint_state(run).all_model_checkpoint_paths, [f"{run}/step-2", f"{run}/step-3"])
    expect(tf.train.latest_checkpoint(run), f"{run}/step-3")
    reader = tf.train.load_checkpoint(run)
    np.testing.assert_array_equal(reader.get_tensor("dense/w"), weights)
    expect(reader.get_tensor("counts-keys"), [b"steps"])
    expect(tf.train.load_variable(f"{run}/step-2", "steps"), 2)
    with tf.Graph().as_default(), v1.Session() as session:
        variables = [v1.get_variable("dense/w", [2, 2]), v1.get_variable("steps", [], tf.int64)]
        table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1, name="counts")
        v1.train.Saver().restore(session, tf.train.latest_checkpoint(run))
        np.testing.assert_array_equal(session.run(variables[0]), weights)
        expect(session.run([variables[1], table.lookup(tf.constant("steps"))]), [3, 3])


def check_saved_model(folder: Path, scratch: Path) -> None:
    feeds = {"input": np.load(folder / "x.npy")}
    wanted = {"dense": np.load(folder / "y.npy"), "recurrent": np.load(folder / "looped.npy")}
    expect_from_both_loaders(folder / "model", "serving_default", feeds, wanted)
    expect_from_both_loaders(folder / "model", "lookup", {"text": "steps"}, {"number": 3})
    with tf.Graph().as_default(), v1.Session() as session:  # its saver saves too
        meta_graph = v1.saved_model.load(session, ["serve"], str(folder / "model"))
        prefix = v1.train.Saver(saver_def=meta_graph.saver_def).save(session, str(scratch / "again"))
        expect(tf.train.load_variable(prefix, "dense/w"), np.load(folder / "read_w.npy"))


def check_events(folder: Path) -> None:
    events = EventAccumulator(str(folder / "events")).Reload()
    expect([(point.step, point.value) for point in events.Scalars("loss")], [(1, 1), (2, 1 / 2), (3, 1 / 3)])
    expect([(point.step, point.value) for point in events.Scalars('größe/"odd" tag')], [(2**40, np.inf)])


def check_built(folder: Path) -> None:
    wanted = {name: np.load(folder / f"{name}.npy") for name in ("y", "slope")}
    expect_from_both_loaders(folder / "model", "serving_default", {"tokens": np.load(folder / "tokens.npy")}, wanted)
    expect(tf.train.load_variable(str(folder / "checkpoint"), "head/w"), np.load(folder / "w.npy"))
    expect(tf.train.load_variable(str(folder / "checkpoint"), "Adam/steps"), 3)


def export_keras(folder: Path) -> Arrays:
    """A batch norm's statistics and a frozen layer are not trainable, and the LSTM is a loop."""
    keras.utils.set_random_seed(1)
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((8, 8, 1), name="image"),
            layers.Conv2D(4, 3, activation="relu"),
            layers.BatchNormalization(moving_mean_initializer="ones"),
            layers.Reshape((6, 24)),
            layers.LSTM(5),
            layers.Dropout(0.5),
            layers.Dense(4, trainable=False),
            layers.Dense(3, activation="softmax"),
        ]
    )
    model.export(str(folder), verbose=False)
    return {"image": np.random.default_rng(1).normal(size=(2, 8, 8, 1)).astype(np.float32)}


def export_tf_keras(folder: Path) -> Arrays:
    """It has been trained, so its checkpoint has the optimiser's slots."""
    tf_keras.utils.set_random_seed(1)
    layers = tf_keras.layers
    model = tf_keras.Sequential(
        [tf_keras.Input((4,), name="x"), layers.Dense(3, "tanh"), layers.BatchNormalization(), layers.Dense(2)]
    )
    x = np.random.default_rng(1).normal(size=(8, 4)).astype(np.float32)
    model.compile("adam", "mse")
    model.fit(x, x[:, :2], epochs=2, verbose=0)
    model.save(str(folder))
    return {"x": x}


def export_module(folder: Path) -> Arrays:
    """Two variables of one name, of which one is trainable; a table from a file, and one that is mutable."""
    vocabulary = folder.with_name("vocabulary.txt")
    vocabulary.write_text("a\nb\nc\n")
    module = tf.Module()
    module.rows = tf.Variable([1.0, 2.0, 3.0], name="v")
    module.fixed = tf.Variable(10.0, name="v", trainable=False)
    lines = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1)
    module.words = tf.lookup.StaticHashTable(lines, 0)
    module.extra = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, 0.0)
    module.extra.insert("b", 100.0)

    def serve(text: tf.Tensor) -> Arrays:
        rows = tf.gather(module.rows, module.words.lookup(text))
        return {"y": rows + module.fixed + module.extra.lookup(text), "file": tf.io.read_file(module.note)}

    module.note = tf.saved_model.Asset(str(vocabulary))
    module.serve = tf.function(serve, input_signature=[tf.TensorSpec([None], tf.string)])
    module.rows_of = tf.function(
        lambda ids: tf.gather(module.rows, ids), input_signature=[tf.RaggedTensorSpec([None, None], tf.int32)]
    )
    tf.saved_model.save(module, str(folder), module.serve)
    vocabulary.unlink()
    return {"text": ["c", "b", "a"]}


def export_tf1(folder: Path) -> Arrays:
    """Reference variables, of which one is partitioned; a table from a file; a loop of frames; and an optimiser."""
    vocabulary = folder.with_name("vocabulary.txt")
    vocabulary.write_text("a\nb\nc\n")
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        text = v1.placeholder(tf.string, [None])
        words = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1), 0
        )
        rows = v1.get_variable("rows", [3, 2], partitioner=v1.fixed_size_partitioner(2), use_resource=False)
        scale = v1.get_variable("scale", initializer=3.0, use_resource=True)
        shift = v1.get_variable("shift", initializer=1.0, trainable=False, use_resource=False)
        start = tf.gather(tf.convert_to_tensor(rows), words.lookup(text))
        _, y = tf.while_loop(lambda i, _: i < 2, lambda i, x: (i + 1, x * scale + shift), (0, start))
        v1.train.AdamOptimizer().minimize(tf.reduce_sum(start) * scale)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder), {"text": text}, {"y": y}, v1.tables_initializer())
    v1.enable_control_flow_v2()
    vocabulary.unlink()
    return {"text": ["c", "b", "a"]}


def halved_by_tensorflow(folder: Path, feeds: Arrays) -> Arrays:
    with tf.Graph().as_default(), v1.Session() as session:
        meta_graph = v1.saved_model.load(session, ["serve"], str(folder))
        if not meta_graph.HasField("object_graph_def"):
            session.run([variable.assign(variable * 0.5) for variable in v1.trainable_variables()])
            return call_in_session(session, meta_graph, "serving_default", feeds)
    model = tf.saved_model.load(str(folder))
    # A signature's list goes by each variable's flag, which Keras leaves set in a frozen layer.
    owner = model if hasattr(model, "trainable_variables") else model.signatures["serving_default"]
    for variable in owner.trainable_variables:
        variable.assign(variable * 0.5)
    return call_eagerly(model, "serving_default", feeds)


def run_in_runnel(programs: Path, flags: list[Any], feeds: Arrays, name: str, scratch: Path) -> Any:
    for key, value in feeds.items():
        np.save(scratch / f"{key}.npy", np.array(value, "S") if isinstance(value, list) else value)
        flags = [*flags, "--feed", f"{key}={scratch / key}.npy"]
    subprocess.run([programs / "runnel", "run", *flags, "--fetch", name, "--out", scratch], check=True)
    return np.load(scratch / "0.npy")


def unchanging_files(folder: Path) -> dict[Path, bytes]:
    paths = [path for path in folder.rglob("*") if path.is_file() and path.stem not in ("variables", "fingerprint")]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def saved_tensors(folder: Path) -> Arrays:
    reader = tf.train.load_checkpoint(str(folder / "variables/variables"))
    return {key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()}


def expect_all_of_source(source: Path, tuned: Path) -> None:
    """Each tensor is the same or halved, and TensorFlow computes the fingerprint that is there."""
    np.testing.assert_equal(unchanging_files(tuned), unchanging_files(source))
    before, after = saved_tensors(source), saved_tensors(tuned)
    expect(sorted(after), sorted(before))
    for key, value in before.items():
        if not np.array_equal(after[key], value):
            np.testing.assert_equal(("optimizer" in key, "Adam" in key), (False, False))
            expect(after[key], value * 0.5)
    if (source / "fingerprint.pb").exists():
        stored = tf.saved_model.experimental.read_fingerprint(str(tuned))
        expect(stored.singleprint(), fingerprinting.SingleprintFromSM(str(tuned)))


def expect_objects(export: Callable[[Path], Arrays], folder: Path, feeds: Arrays, wanted: Arrays) -> None:
    """What Python sees of a model beside its signatures has the new weights too."""
    (x,) = (tf.constant(value) for value in feeds.values())
    y = wanted[max(wanted)]
    model = tf.saved_model.load(str(folder))
    if export is export_keras:
        expect(model.serve(x), y)
    elif export is export_module:
        expect(model.serve(x)["y"], y)
        expect(model.rows_of(tf.ragged.constant([[2], [0, 1]])).flat_values, [1.5, 0.5, 1.0])
    elif export is export_tf_keras:
        expect(model(x), y)
        model = tf_keras.models.load_model(str(folder))
        expect(model(x), y)
        expect(len(model.weights), 8)
        model.fit(x, y, verbose=0)


def check_head(export: Callable[[Path], Arrays], programs: Path, scratch: Path) -> None:
    """It is added in place. The gain is halved with the other weights."""
    folder = scratch / "head/model"
    folder.parent.mkdir()
    feeds = export(folder)
    for gain, arguments in ((3, ["head"]), (1.5, [])):
        wanted = halved_by_tensorflow(folder, feeds)
        subprocess.run([programs / "writes_saved_files", folder, folder.parent, *arguments], check=True)
        expect_from_both_loaders(folder, "serving_default", feeds, wanted)
        scaled = {key: y * gain * 2 if np.asarray(y).dtype == np.float32 else y for key, y in wanted.items()}
        expect_from_both_loaders(folder, "head", {**feeds, "by/3": np.float32(2)}, scaled)
        if arguments:
            expect_objects(export, folder, feeds, wanted)
    (scratch / "again/variables").mkdir(parents=True)
    with tf.Graph().as_default(), v1.Session() as session:  # its saver saves the old variables and the new
        meta_graph = v1.saved_model.load(session, ["serve"], str(folder))
        saver = meta_graph.saver_def
        session.run(saver.save_tensor_name, {saver.filename_tensor_name: str(scratch / "again/variables/variables")})
    expect(sorted(saved_tensors(scratch / "again")), sorted(saved_tensors(folder)))
    if export is not export_tf1:
        model = tf.saved_model.load(str(folder))
        tf.saved_model.save(model, str(scratch / "again"), dict(model.signatures))
        got = call_eagerly(tf.saved_model.load(str(scratch / "again")), "head", {**feeds, "by/3": np.float32(2)})
        expect(got[max(got)], scaled[max(got)])


def check_tuned(export: Callable[[Path], Arrays], programs: Path, scratch: Path) -> None:
    original, once = scratch / "original", scratch / "once"
    feeds = export(original)
    for name in ("assets/labels.txt", "assets.extra/warm_up", "README.md"):
        (original / name).parent.mkdir(exist_ok=True)
        (original / name).write_text(name)
    wanted = halved_by_tensorflow(original, feeds)
    name = max(wanted)
    subprocess.run([programs / "writes_saved_files", original, once], check=True)
    expect_all_of_source(original, once / "model")
    expect(run_in_runnel(programs, [original, "--checkpoint", once / "tuned"], feeds, name, scratch), wanted[name])
    if export is export_tf1:
        with tf.Graph().as_default(), v1.Session() as session:
            meta_graph = v1.saved_model.load(session, ["serve"], str(original))
            v1.train.Saver(saver_def=meta_graph.saver_def).restore(session, str(once / "tuned"))
            expect(call_in_session(session, meta_graph, "serving_default", feeds)[name], wanted[name])

    shutil.rmtree(original)
    expect_from_both_loaders(once / "model", "serving_default", feeds, wanted)
    expect(run_in_runnel(programs, [once / "model"], feeds, name, scratch), wanted[name])
    expect_objects(export, once / "model", feeds, wanted)
    again = halved_by_tensorflow(once / "model", feeds)
    if np.allclose(again[name], wanted[name]):
        raise AssertionError("the saved model has lost its trainable variables")
    shutil.copytree(once / "model", original)
    subprocess.run([programs / "writes_saved_files", once / "model", once], check=True)
    expect_all_of_source(original, once / "model")
    expect_from_both_loaders(once / "model", "serving_default", feeds, again)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=Path, help="the folder with runnel and writes_saved_files")
    programs = parser.parse_args().programs.resolve()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        subprocess.run([programs / "writes_saved_files", scratch / "today"], check=True)
        for folder in (scratch / "today", *sorted((FIXTURES / "saved").glob("*/"))):
            check_checkpoints(folder)
            check_saved_model(folder, scratch)
            check_events(folder)
            print(f"ok: the checkpoints, the SavedModel and the events of {folder.name}")
        check_built(scratch / "today/built")
        print("ok: a model that the builder has added to and trained")
        for export in (export_keras, export_tf_keras, export_module, export_tf1):
            (scratch / export.__name__).mkdir()
            check_tuned(export, programs, scratch / export.__name__)
            check_head(export, programs, scratch / export.__name__)
            print(f"ok: {export.__name__.removeprefix('export_')}, tuned and saved twice, and with a new head")
    print(f"TensorFlow {tf.__version__} agrees")


if __name__ == "__main__":
    main()
