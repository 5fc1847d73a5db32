"""The benchmark models in Keras. Their weights are random, and scaled so that the output depends on the input."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import applications, layers


@dataclass(frozen=True)
class Network:
    model: Callable[..., tf.Tensor]
    shape: tuple[int, ...]  # of its input
    pixels: bool = False  # whether it takes values from 0 to 255, and scales them itself

    def sample(self, batch: int | None = None) -> tf.Tensor:
        shape = (batch, *(self.shape[1:] or self.shape)) if batch else self.shape  # a vector is one row
        return tf.random.uniform(shape, 0, 255) if self.pixels else tf.random.normal(shape)


def mlp(batch: int, widths: list[int]) -> Network:
    hidden = [layers.Dense(width, activation="relu") for width in widths[1:-1]]
    return Network(keras.Sequential([*hidden, layers.Dense(widths[-1], activation="softmax")]), (batch, widths[0]))


def chain(length: int) -> Network:
    def run(x: tf.Tensor) -> tf.Tensor:
        y = x
        for i in range(length):
            y = (tf.add(y, x), tf.abs(y), tf.subtract(y, x), tf.negative(y))[i % 4]
        return y

    return Network(run, (4,))


def calibrated(model: keras.Model, pixels: bool = False) -> Network:
    """Gives batch normalisation the statistics of its inputs, without which a deep network's activations vanish."""
    network = Network(model, (1, *model.input_shape[1:]), pixels)
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0  # so that one batch sets the statistics
    model(network.sample(4), training=True)
    return network


def with_scales(model: keras.Model) -> keras.Model:
    """Moves each scale and offset away from 1 and 0, as training does, so that nothing can leave them out."""
    for weight in model.weights:
        if "gamma" in weight.name:
            weight.assign(tf.random.uniform(weight.shape, 0.5, 1.0))
        elif "beta" in weight.name:
            weight.assign(tf.random.normal(weight.shape, stddev=0.1))
    return model


def application(build: Callable[..., keras.Model]) -> keras.Model:
    return build(weights=None, classifier_activation=None, input_shape=(224, 224, 3))


def gelu(x: tf.Tensor) -> tf.Tensor:
    return x * 0.5 * (1.0 + tf.math.erf(x / 2**0.5))  # tf.nn.gelu uses Erfc, which converters to ONNX lack


def encoder(depth: int, width: int, heads: int, tokens: int) -> Network:
    x = y = keras.Input((tokens, width))
    for _ in range(depth):
        y = layers.LayerNormalization()(y + layers.MultiHeadAttention(heads, width // heads)(y, y))
        y = layers.LayerNormalization()(y + layers.Dense(width)(layers.Dense(4 * width, activation=gelu)(y)))
    return Network(keras.Model(x, y), (1, tokens, width))


def vit(depth: int, width: int, heads: int, patch: int) -> Network:
    """A vision transformer: patches and a class token, through layers that normalise first."""
    tokens = (224 // patch) ** 2
    x = keras.Input((224, 224, 3))
    y = layers.Reshape((tokens, width))(layers.Conv2D(width, patch, strides=patch)(x))
    y = tf.concat([tf.tile(tf.random.normal((1, 1, width)), (tf.shape(y)[0], 1, 1)), y], 1)
    y += tf.random.normal((1, tokens + 1, width), stddev=0.1)
    for _ in range(depth):
        normal = layers.LayerNormalization(epsilon=1e-6)(y)
        y += layers.MultiHeadAttention(heads, width // heads)(normal, normal)
        normal = layers.LayerNormalization(epsilon=1e-6)(y)
        y += layers.Dense(width)(layers.Dense(4 * width, activation="gelu")(normal))
    y = layers.Dense(1000)(layers.LayerNormalization(epsilon=1e-6)(y)[:, 0])
    return Network(with_scales(keras.Model(x, y)), (1, 224, 224, 3))


def recurrent(cell: type[layers.Layer], width: int, steps: int) -> Network:
    stack = [cell(width, return_sequences=True), cell(width), layers.Dense(10)]
    return Network(keras.Sequential(stack), (1, steps, 40))


def wavenet(samples: int, width: int, depth: int) -> Network:
    x = keras.Input((samples, 1))
    y = layers.Conv1D(width, 1)(x)
    for level in range(depth):
        a, b = tf.split(layers.Conv1D(2 * width, 3, padding="causal", dilation_rate=2**level)(y), 2, -1)
        y = y + layers.Conv1D(width, 1)(tf.tanh(a) * tf.sigmoid(b))
    return Network(keras.Model(x, layers.Conv1D(1, 1)(y)), (1, samples, 1))


def volume(shape: tuple[int, ...], widths: tuple[int, ...]) -> Network:
    stack = []
    for width in widths:
        stack += [layers.Conv3D(width, 3, padding="same", activation="relu"), layers.MaxPool3D()]
    return Network(keras.Sequential([*stack, layers.GlobalAveragePooling3D(), layers.Dense(4)]), (1, *shape))


def particles(count: int, near: int, widths: tuple[int, ...]) -> Network:
    """Message passing over fixed neighbours, as in jet tagging."""
    neighbours = tf.constant(np.random.default_rng(0).integers(0, count, (count, near)), tf.int32)
    x = y = keras.Input((count, 16))
    for width in widths:
        own = tf.tile(y[:, :, None], (1, 1, near, 1))
        edges = tf.concat([own, tf.gather(y, neighbours, axis=1) - own], -1)
        y = tf.reduce_max(layers.Dense(width, activation="elu")(layers.Dense(width, activation="elu")(edges)), 2)
    return Network(keras.Model(x, layers.Dense(8)(tf.reduce_mean(y, 1))), (1, count, 16))


def convolved(x: tf.Tensor, width: int, size: int, activation: str, stride: int = 1) -> tf.Tensor:
    y = layers.Conv2D(width, size, stride, "same", use_bias=False)(x)
    return layers.Activation(activation)(layers.BatchNormalization()(y))


def unet(side: int, widths: tuple[int, ...]) -> keras.Model:
    def twice(x: tf.Tensor, width: int) -> tf.Tensor:
        return convolved(convolved(x, width, 3, "relu"), width, 3, "relu")

    x = y = keras.Input((side, side, 3))
    skips = []
    for width in widths[:-1]:
        skips.append(twice(y, width))
        y = layers.MaxPool2D()(skips[-1])
    y = twice(y, widths[-1])
    for skip in reversed(skips):
        width = skip.shape[-1]
        y = twice(layers.concatenate([layers.Conv2DTranspose(width, 2, 2)(y), skip]), width)
    return keras.Model(x, layers.Conv2D(2, 1)(y))


def detector(side: int, width: int, classes: int) -> keras.Model:
    """In the manner of YOLO: stages that split and join channels, a pyramid both ways, and a head at three scales."""

    def unit(x: tf.Tensor, width: int, size: int, stride: int = 1) -> tf.Tensor:
        return convolved(x, width, size, "swish", stride)

    def stage(inputs: list[tf.Tensor], width: int, depth: int = 1, residual: bool = False) -> tf.Tensor:
        parts = tf.split(unit(layers.concatenate(inputs) if len(inputs) > 1 else inputs[0], width, 1), 2, -1)
        for _ in range(depth):
            y = unit(unit(parts[-1], width // 2, 3), width // 2, 3)
            parts.append(parts[-1] + y if residual else y)
        return unit(layers.concatenate(parts), width, 1)

    def head(x: tf.Tensor) -> tf.Tensor:
        boxes = layers.Conv2D(4, 1)(unit(unit(x, 4 * width, 3), 4 * width, 3))
        scores = layers.Conv2D(classes, 1, activation="sigmoid")(unit(unit(x, classes, 3), classes, 3))
        return layers.Reshape((-1, 4 + classes))(layers.concatenate([boxes, scores]))

    x = keras.Input((side, side, 3))
    levels = [unit(x, width, 3, 2)]
    for depth in (1, 2, 2, 1):
        wider = 2 * levels[-1].shape[-1]
        levels.append(stage([unit(levels[-1], wider, 3, 2)], wider, depth, residual=True))
    pooled = [unit(levels[-1], 8 * width, 1)]
    for _ in range(3):
        pooled.append(layers.MaxPool2D(5, 1, "same")(pooled[-1]))
    coarse = unit(layers.concatenate(pooled), 16 * width, 1)
    middle = stage([layers.UpSampling2D()(coarse), levels[-2]], 8 * width)
    fine = stage([layers.UpSampling2D()(middle), levels[-3]], 4 * width)
    middle = stage([unit(fine, 4 * width, 3, 2), middle], 8 * width)
    coarse = stage([unit(middle, 8 * width, 3, 2), coarse], 16 * width)
    return keras.Model(x, layers.concatenate([head(fine), head(middle), head(coarse)], 1))


MODELS: dict[str, Callable[[], Network]] = {
    "mlp_tiny": lambda: mlp(1, [16, 64, 64, 8]),
    "chain_1000": lambda: chain(1000),
    "mlp_batch": lambda: mlp(256, [784, 512, 512, 10]),
    "mobilenet_v2": lambda: calibrated(application(applications.MobileNetV2)),
    "resnet50": lambda: calibrated(application(applications.ResNet50)),
    "encoder": lambda: encoder(6, 384, 12, 128),
    "lstm": lambda: recurrent(layers.LSTM, 128, 100),
    "wavenet": lambda: wavenet(2048, 16, 10),
    "volume": lambda: volume((32, 48, 48, 1), (16, 32, 64)),
    "particles": lambda: particles(128, 16, (64, 64, 128)),
    "efficientnet_b0": lambda: calibrated(with_scales(application(applications.EfficientNetB0)), pixels=True),
    "mobilenet_v3": lambda: calibrated(with_scales(application(applications.MobileNetV3Large)), pixels=True),
    "densenet121": lambda: calibrated(with_scales(application(applications.DenseNet121))),
    "convnext_tiny": lambda: Network(with_scales(application(applications.ConvNeXtTiny)), (1, 224, 224, 3), True),
    "unet": lambda: calibrated(with_scales(unet(192, (16, 32, 64, 128, 256)))),
    "detector": lambda: calibrated(with_scales(detector(320, 16, 80))),
    "gru": lambda: recurrent(layers.GRU, 256, 100),
    "vit": lambda: vit(12, 192, 3, 16),
    "encoder_1024": lambda: encoder(2, 256, 4, 1024),
}
