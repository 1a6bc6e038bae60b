"""Turns a photo into a vector with a pretrained image model."""

import io
from functools import lru_cache
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ontology.errors import InputError, MissingExtraError
from ontology.records import Photo

Vector = NDArray[np.float32]

POOLINGS = 12  # of three layers, the last one first: its own summary, and the mean, maximum and spread of its patches
_REMEMBERED = 1000


class Encoder:
    """A model of the Hugging Face hub, or of a folder. Only safetensors weights are loaded, and no code."""

    def __init__(self, name: str) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise MissingExtraError("Recognising photos", "neural")
        from transformers import AutoModel, ImageProcessingMixin, logging

        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            settings, _ = ImageProcessingMixin.get_image_processor_dict(name)
            self._mean, self._spread = (np.array(settings[key], np.float32) for key in ("image_mean", "image_std"))
            size = settings.get("crop_size") or settings["size"]
            self._model = AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False).eval()
        except (OSError, ValueError, KeyError) as error:
            cause = str(error).partition("\n")[0][:300]
            raise InputError(f"The image encoder {name!r} cannot be loaded: {cause}") from error
        self._side = size if isinstance(size, int) else min(size.values())
        self._vectors: dict[str, Vector] = {}  # each correction of a report derives it again

    def encode(self, photo: Photo) -> Vector:
        """Photos go through one by one, so that a vector never depends on its neighbours in a batch."""
        if (vector := self._vectors.get(photo.digest)) is None:
            if len(self._vectors) >= _REMEMBERED:
                self._vectors.clear()
            vector = self._vectors[photo.digest] = self._pooled(self._pixels(photo))
        return vector

    def _pixels(self, photo: Photo) -> Vector:
        with Image.open(io.BytesIO(photo.content or b"")) as image:
            image.draft("RGB", (2 * self._side, 2 * self._side))
            # Squeezed and not cropped, as the damage may be at an edge.
            square = image.convert("RGB").resize((self._side, self._side), Image.Resampling.BICUBIC)
        pixels = (np.asarray(square) / 255 - self._mean) / self._spread
        return np.asarray(pixels.transpose(2, 0, 1), np.float32)

    def _pooled(self, pixels: Vector) -> Vector:
        import torch

        is_faster = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=is_faster):
            output = self._model(pixel_values=torch.from_numpy(pixels[None]), output_hidden_states=True)
        last, pooled = output.last_hidden_state, []
        # The middle layers keep the fine texture that tells a scratch from a dent.
        for layer in (last, *(output.hidden_states[len(output.hidden_states) * n // 4] for n in (2, 3))):
            states = (layer if layer.shape == last.shape else last)[0].float()
            # A transformer gives its class token and then its patches; a convolutional network gives maps.
            patches = states[1:] if states.ndim == 2 else states.flatten(1).T
            summary = states[0] if states.ndim == 2 else patches.mean(0)
            pooled += [summary, patches.mean(0), patches.amax(0), patches.std(0)]
        return torch.cat(pooled).numpy()


@lru_cache(maxsize=1)
def load_encoder(name: str) -> Encoder:
    return Encoder(name)
