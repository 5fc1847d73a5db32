"""Some networks of networks.py in PyTorch, with Keras's weights. Each takes and gives what the graph does."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Network = Callable[[Tensor], Tensor]
Weights = dict[str, Tensor]  # by Keras's names, in its order


def in_turn(*layers: Network) -> Network:
    def run(x: Tensor) -> Tensor:
        for layer in layers:
            x = layer(x)
        return x

    return run


def residual(branch: Network, shortcut: Network = lambda x: x) -> Network:
    return lambda x: branch(x) + shortcut(x)


def dense(kernel: Tensor, bias: Tensor) -> Network:
    weight = kernel.T.contiguous()
    return lambda x: functional.linear(x, weight, bias)


def mlp(weights: Weights) -> Network:
    values = list(weights.values())
    *hidden, last = map(dense, values[::2], values[1::2])
    return in_turn(*(in_turn(layer, torch.relu_) for layer in hidden), last, lambda x: x.softmax(-1))


def chain(_: Weights) -> Network:
    def run(x: Tensor) -> Tensor:
        y = x
        for _ in range(1000 // 4):
            y = -((y + x).abs() - x)
        return y

    return run


class Convolutions:
    def __init__(self, weights: Weights, layout: torch.memory_format, epsilon: float) -> None:
        self.weights, self.layout, self.epsilon = weights, layout, epsilon

    def layer(self, name: str, norm: str, stride: int = 1, padding: int = 0) -> Network:
        """With its batch normalisation folded in, as Runnel has it."""
        gamma, beta, mean, variance = (
            self.weights[f"{norm}/{part}:0"] for part in ("gamma", "beta", "moving_mean", "moving_variance")
        )
        if (kernel := self.weights.get(f"{name}/depthwise_kernel:0")) is not None:
            kernel, groups = kernel.permute(2, 3, 0, 1), len(gamma)
        else:
            kernel, groups = self.weights[f"{name}/kernel:0"].permute(3, 2, 0, 1), 1
        scale = gamma / (variance + self.epsilon).sqrt()
        weight = (kernel * scale[:, None, None, None]).clone(memory_format=self.layout)
        bias = (self.weights.get(f"{name}/bias:0", 0) - mean) * scale + beta
        return lambda x: functional.conv2d(x, weight, bias, stride, padding, groups=groups)

    def classifier(self, *layers: Network) -> Network:
        return in_turn(
            lambda x: x.permute(0, 3, 1, 2).contiguous(memory_format=self.layout),
            *layers,
            lambda x: x.mean((2, 3)),
            dense(self.weights["predictions/kernel:0"], self.weights["predictions/bias:0"]),
        )


def resnet50(weights: Weights, layout: torch.memory_format) -> Network:
    parts = Convolutions(weights, layout, epsilon=1.001e-5)

    def layer(name: str, stride: int = 1, padding: int = 0) -> Network:
        return parts.layer(f"{name}_conv", f"{name}_bn", stride, padding)

    layers = [layer("conv1", 2, 3), torch.relu_, lambda x: functional.max_pool2d(x, 3, 2, 1)]
    for stage, blocks in enumerate((3, 4, 6, 3), 2):
        for block in range(1, blocks + 1):
            name, stride = f"conv{stage}_block{block}", 2 if block == 1 and stage > 2 else 1
            branch = in_turn(
                layer(f"{name}_1", stride), torch.relu_, layer(f"{name}_2", 1, 1), torch.relu_, layer(f"{name}_3")
            )
            layers += [residual(branch, layer(f"{name}_0", stride)) if block == 1 else residual(branch), torch.relu_]
    return parts.classifier(*layers)


def mobilenet_v2(weights: Weights, layout: torch.memory_format) -> Network:
    parts = Convolutions(weights, layout, epsilon=1e-3)

    def relu6(x: Tensor) -> Tensor:
        return functional.relu6(x, inplace=True)

    def halving(name: str, norm: str) -> Network:  # TensorFlow pads only the far sides
        return in_turn(lambda x: functional.pad(x, (0, 1, 0, 1)), parts.layer(name, norm, stride=2))

    layers = [halving("Conv1", "bn_Conv1"), relu6]
    for block in range(17):
        name = f"block_{block}" if block else "expanded_conv"
        expand = [parts.layer(f"{name}_expand", f"{name}_expand_BN"), relu6] if block else []
        names = f"{name}_depthwise", f"{name}_depthwise_BN"
        depthwise = halving(*names) if block in (1, 3, 6, 13) else parts.layer(*names, padding=1)
        branch = in_turn(*expand, depthwise, relu6, parts.layer(f"{name}_project", f"{name}_project_BN"))
        layers.append(branch if block in (0, 1, 3, 6, 10, 13, 16) else residual(branch))
    return parts.classifier(*layers, parts.layer("Conv_1", "Conv_1_bn"), relu6)


def encoder(weights: Weights) -> Network:
    values = list(weights.values())
    pairs = list(zip(values[::2], values[1::2], strict=True))

    def attention(inputs: list[tuple[Tensor, Tensor]], output: tuple[Tensor, Tensor]) -> Network:
        heads = inputs[0][0].shape[1]
        kernels, biases = zip(*inputs, strict=True)
        project = dense(torch.stack(kernels, 1).flatten(1), torch.stack(biases).flatten())
        merge = dense(output[0].flatten(0, 1), output[1])

        def run(x: Tensor) -> Tensor:
            query, key, value = project(x).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
            return merge(functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))

        return run

    def norm(gamma: Tensor, beta: Tensor) -> Network:
        return lambda x: functional.layer_norm(x, gamma.shape, gamma, beta, 1e-3)

    layers = []
    for first in range(0, len(pairs), 8):
        *inputs, output, first_norm, widen, narrow, second_norm = pairs[first : first + 8]
        layers += [residual(attention(inputs, output)), norm(*first_norm)]
        layers += [residual(in_turn(dense(*widen), functional.gelu, dense(*narrow))), norm(*second_norm)]
    return in_turn(*layers)


def lstm(weights: Weights) -> Network:
    *cells, kernel, bias = weights.values()
    stack = torch.nn.LSTM(len(cells[0]), len(cells[1]), len(cells) // 3, batch_first=True)
    state: Weights = {}
    for layer in range(stack.num_layers):
        inner, recurrent, offset = cells[3 * layer : 3 * layer + 3]
        parts = {"weight_ih": inner.T, "weight_hh": recurrent.T, "bias_ih": offset, "bias_hh": 0 * offset}
        state |= {f"{name}_l{layer}": value for name, value in parts.items()}
    stack.load_state_dict(state)
    stack.to(kernel).eval()
    return in_turn(lambda x: stack(x)[0][:, -1], dense(kernel, bias))


PLAIN = {"mlp_tiny": mlp, "chain_1000": chain, "mlp_batch": mlp, "encoder": encoder, "lstm": lstm}
CONVOLUTIONAL = {"mobilenet_v2": mobilenet_v2, "resnet50": resnet50}


def forms_of(name: str, weights: Weights) -> list[Network]:
    """Which layout of pictures is faster depends on the GPU, so there are both."""
    if name in CONVOLUTIONAL:
        return [CONVOLUTIONAL[name](weights, layout) for layout in (torch.contiguous_format, torch.channels_last)]
    return [PLAIN[name](weights)]
