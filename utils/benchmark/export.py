"""Exports the benchmark's float32 models from PyTorch.

This file runs in the export environment, which `models.py` creates.
"""

import argparse
import shutil
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch
from torch import nn

OPSET = 17


@dataclass
class Export:
    module: nn.Module
    inputs: dict[str, torch.Tensor]
    symbolic: dict[str, dict[int, str]] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=lambda: ["output"])


def images(batch: int = 1) -> torch.Tensor:
    return torch.randn(batch, 3, 224, 224)


def trained_classifier(name: str, batch: int = 1, symbolic: bool = False) -> Export:
    import timm

    axes = {"input": {0: "batch", 2: "height", 3: "width"}} if symbolic else {}
    return Export(timm.create_model(name, pretrained=True), {"input": images(batch)}, axes)


def random_classifier(name: str) -> Export:
    """Gives a torchvision architecture weights that keep activations near unit size.

    The default ones let activations vanish, and the exporter merges their equal biases.
    """
    import torchvision

    model = torchvision.models.get_model(name)
    for key, parameter in model.named_parameters():
        if key.endswith("bias"):
            nn.init.normal_(parameter, std=0.1)
        elif key.endswith("layer_scale"):
            nn.init.uniform_(parameter, 0.1, 0.5)
        elif parameter.ndim == 1:
            nn.init.uniform_(parameter, 0.8, 1.2)
        else:
            nn.init.kaiming_normal_(parameter)
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    if norms:
        model.eval()
        for norm in norms:
            norm.momentum = 1.0
            norm.train()
        model(images(2))
    return Export(model, {"input": images()})


class FirstOutput(nn.Module):
    """Calls a transformers model with named inputs, and keeps its main output."""

    def __init__(self, model: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model = model
        self.names = names

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


def bert(tokens: int, symbolic: bool = False) -> Export:
    from transformers import BertModel

    model = BertModel.from_pretrained(
        "google-bert/bert-base-uncased", attn_implementation="eager", add_pooling_layer=False
    )
    inputs = {
        "input_ids": torch.randint(1000, 20000, (1, tokens)),
        "attention_mask": torch.ones(1, tokens, dtype=torch.int64),
    }
    # With no padding in the example, the trace would drop the mask.
    inputs["attention_mask"][:, -1] = 0
    axes = {name: {0: "batch", 1: "sequence"} for name in inputs} if symbolic else {}
    return Export(FirstOutput(model, list(inputs)), inputs, axes)


def vit() -> Export:
    from transformers import ViTForImageClassification

    model = ViTForImageClassification.from_pretrained(
        "google/vit-base-patch16-224", attn_implementation="eager"
    )
    return Export(FirstOutput(model, ["pixel_values"]), {"pixel_values": images()})


def whisper_encoder() -> Export:
    from transformers import WhisperModel

    model = WhisperModel.from_pretrained("openai/whisper-tiny", attn_implementation="eager")
    inputs = {"input_features": torch.randn(1, 80, 3000)}
    return Export(FirstOutput(model.encoder, list(inputs)), inputs)


class CachedDecoder(nn.Module):
    """Takes and returns each layer's keys and values as plain tensors."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        from transformers import DynamicCache

        tokens, mask, positions, *past = inputs
        cache = DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = self.model(
            tokens, attention_mask=mask, position_ids=positions, past_key_values=cache
        )
        return [result.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))]


def decoder(repository: str) -> Export:
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(
        repository, attn_implementation="eager", dtype=torch.float32
    )
    config = model.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    inputs = {
        "input_ids": torch.tensor([[500, 600]]),
        "attention_mask": torch.ones(1, 5, dtype=torch.int64),
        "position_ids": torch.tensor([[3, 4]]),
    }
    axes = {name: {1: "total" if "mask" in name else "sequence"} for name in inputs}
    parts = [f"{i}.{part}" for i in range(config.num_hidden_layers) for part in ("key", "value")]
    for part in parts:
        name = f"past_key_values.{part}"
        inputs[name] = torch.randn(1, heads, 3, config.hidden_size // config.num_attention_heads)
        axes[name] = {2: "past"}
    return Export(CachedDecoder(model), inputs, axes, ["logits", *(f"present.{p}" for p in parts)])


class SequenceClassifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(64, 128, num_layers=2, batch_first=True)
        self.head = nn.Linear(128, 10)

    def forward(self, steps: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(steps)[0][:, -1])


def lenet() -> Export:
    layers: list[nn.Module] = []
    for before, after in (1, 8), (8, 16):
        layers += [nn.Conv2d(before, after, 5), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16 * 4 * 4, 10))
    return Export(model, {"input": torch.randn(1, 1, 28, 28)})


def mlp() -> Export:
    hidden = [nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()]
    model = nn.Sequential(*hidden, nn.Linear(64, 10), nn.Softmax(-1))
    return Export(model, {"input": torch.randn(1, 64)})


RANDOM_CLASSIFIERS = (
    "vgg16",
    "densenet121",
    "mobilenet_v2",
    "efficientnet_b0",
    "shufflenet_v2_x1_0",
    "convnext_tiny",
)
EXPORTS: dict[str, Callable[[], Export]] = {
    "resnet18": partial(trained_classifier, "resnet18.a1_in1k"),
    "resnet50": partial(trained_classifier, "resnet50.a1_in1k"),
    "resnet50_batch8": partial(trained_classifier, "resnet50.a1_in1k", batch=8),
    "resnet50_symbolic": partial(trained_classifier, "resnet50.a1_in1k", symbolic=True),
    **{name: partial(random_classifier, name) for name in RANDOM_CLASSIFIERS},
    "bert_base": partial(bert, 128),
    "bert_base_512": partial(bert, 512),
    "bert_base_symbolic": partial(bert, 128, symbolic=True),
    "vit_b16": vit,
    "whisper_tiny_encoder": whisper_encoder,
    "lstm": lambda: Export(SequenceClassifier(), {"input": torch.randn(1, 50, 64)}),
    "distilgpt2": partial(decoder, "distilbert/distilgpt2"),
    "smollm": partial(decoder, "HuggingFaceTB/SmolLM2-135M-Instruct"),
    "lenet": lenet,
    "mlp": mlp,
}
PUBLISHED = {"minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")}


def write(name: str, path: Path) -> None:
    if name in PUBLISHED:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(*PUBLISHED[name]), path)
        return
    torch.manual_seed(0)
    export = EXPORTS[name]()
    torch.onnx.export(
        export.module.eval(),
        tuple(export.inputs.values()),
        path,
        input_names=list(export.inputs),
        output_names=export.outputs,
        dynamic_axes=export.symbolic,
        opset_version=OPSET,
        dynamo=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", choices=[*EXPORTS, *PUBLISHED])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    for name in arguments.names:
        partial_file = arguments.folder / f"{name}.partial"
        write(name, partial_file)
        partial_file.rename(arguments.folder / f"{name}.onnx")
        print(f"exported {name}", flush=True)


if __name__ == "__main__":
    main()
