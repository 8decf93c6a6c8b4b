"""A real Whisper model, spoken clips, and a stand-in for the model hub."""

import asyncio
import hashlib
import io
import json
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy
import pysilk
from aiohttp import web
from filelock import FileLock

from dsh_switchboard.net.serve import serve

RATE = 16_000
SENTENCE = "Good morning. Please open the window and close the door."
KEY_WORDS = ("morning", "window", "door")


def tiny_model():
    """openai/whisper-tiny in faster-whisper's format, made once for an environment."""
    folder = Path(sys.prefix) / "whisper-tiny"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            from huggingface_hub import snapshot_download

            with TemporaryDirectory(dir=sys.prefix) as scratch:
                source, converted = Path(scratch, "source"), Path(scratch, "converted")
                wanted = ["model.safetensors", "config.json", "generation_config.json", "tokenizer.json"]
                snapshot_download("openai/whisper-tiny", allow_patterns=wanted, local_dir=source)
                _convert(source, converted)
                converted.rename(folder)
    return folder


def _convert(source, target):
    """CTranslate2's own converter needs torch, which takes gigabytes."""
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    config, generation = (
        json.loads((source / f"{name}.json").read_bytes()) for name in ("config", "generation_config")
    )
    spec = WhisperSpec(
        *(config[f"{side}_{n}"] for side in ("encoder", "decoder") for n in ("layers", "attention_heads"))
    )
    _fill_weights(spec, load_file(source / "model.safetensors"))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    spec.register_vocabulary([tokenizer.id_to_token(number) for number in range(config["vocab_size"])])
    spec.validate()
    spec.optimize("int8")
    target.mkdir()
    spec.save(str(target))
    shutil.copy(source / "tokenizer.json", target)


def _fill_weights(spec, tensors):
    def linear(part, *names):
        weights = [tensors[f"{name}.weight"] for name in names]
        no_bias = numpy.zeros(len(weights[0]), numpy.float32)
        part.weight = numpy.concatenate(weights)
        part.bias = numpy.concatenate([tensors.get(f"{name}.bias", no_bias) for name in names])

    def norm(part, name):
        part.gamma, part.beta = tensors[f"{name}.weight"], tensors[f"{name}.bias"]

    def attention(part, name, *groups):
        norm(part.layer_norm, f"{name}_layer_norm")
        for joined, group in zip(part.linear, [*groups, ["out"]], strict=True):
            linear(joined, *(f"{name}.{kind}_proj" for kind in group))

    for stack, side in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
        stack.position_encodings.encodings = tensors[f"{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{side}.layers.{number}"
            attention(layer.self_attention, f"{name}.self_attn", "qkv")
            if stack is spec.decoder:
                attention(layer.attention, f"{name}.encoder_attn", "q", "kv")
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{name}.fc1")
            linear(layer.ffn.linear_1, f"{name}.fc2")
    linear(spec.encoder.conv1, "model.encoder.conv1")
    linear(spec.encoder.conv2, "model.encoder.conv2")
    spec.decoder.embeddings.weight = tensors["model.decoder.embed_tokens.weight"]
    spec.decoder.projection.weight = spec.decoder.embeddings.weight


def spoken(text=SENTENCE):
    """Mono 16-bit samples at RATE."""
    command = ["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", text]
    wav = subprocess.run(command, capture_output=True, check=True).stdout
    resampler = av.AudioResampler("s16", "mono", RATE)
    with av.open(io.BytesIO(wav)) as media:
        frames = [part for frame in media.decode(audio=0) for part in resampler.resample(frame)]
    return b"".join(frame.to_ndarray().tobytes() for frame in frames)


def silence(seconds):
    return bytes(2 * RATE * seconds)


def encoded(samples, container, codec, rate=RATE):
    frame = av.AudioFrame.from_ndarray(numpy.frombuffer(samples, numpy.int16)[None], "s16", "mono")
    frame.sample_rate = RATE
    with av.open(clip := io.BytesIO(), "w", container) as media:
        stream = media.add_stream(codec, rate, layout="mono")
        media.mux([*stream.encode(frame), *stream.encode(None)])
    return clip.getvalue()


def opus(samples):
    return encoded(samples, "ogg", "libopus", 48_000)


def silk(samples, *, tencent=True):
    pysilk.encode(io.BytesIO(samples), clip := io.BytesIO(), RATE, 24_000, complexity=0, tencent=tencent)
    return clip.getvalue()


def amr_with_comfort_noise(samples):
    """PyAV has no AMR encoder."""
    command = f"sox -R -t s16 -r {RATE} -c 1 - -t amr-nb -r 8000 -C 7 -".split()
    return subprocess.run(
        command, input=silence(1) + samples + silence(1), capture_output=True, check=True
    ).stdout


class Hub:
    """Lists and serves one repository as Hugging Face does, with the large file behind a redirect."""

    def __init__(self, repository, folder):
        self.repository = repository
        self.files = {path.name: path.read_bytes() for path in folder.iterdir()} | {"README.md": b"unwanted"}
        self.weights = self.files["model.bin"]
        """What is sent for model.bin."""
        self.requests = []
        self.flowing = asyncio.Event()
        """While it is clear, the weights stop halfway."""
        self.flowing.set()
        self.breaks = 0
        """How many times the connection is to break halfway."""
        self.url = ""

    @asynccontextmanager
    async def running(self):
        @web.middleware
        async def record(request, handler):
            self.requests.append(request)
            return await handler(request)

        app = web.Application(middlewares=[record])
        app.router.add_get(f"/api/models/{self.repository}/tree/main", self._list)
        app.router.add_get(f"/{self.repository}/resolve/main/{{name}}", self._resolve)
        app.router.add_get("/weights", self._weights)
        async with serve(app) as self.url:
            yield self

    @property
    def weights_asked_from(self):
        return [request.http_range.start for request in self.requests if request.path == "/weights"]

    async def _list(self, _request):
        large = {"model.bin": {"lfs": {"oid": hashlib.sha256(self.files["model.bin"]).hexdigest()}}}
        return web.json_response(
            [
                {"type": "file", "path": name, "size": len(content), **large.get(name, {})}
                for name, content in self.files.items()
            ]
        )

    async def _resolve(self, request):
        if request.match_info["name"] == "model.bin":
            raise web.HTTPFound("/weights")
        return web.Response(body=self.files[request.match_info["name"]])

    async def _weights(self, request):
        rest = self.weights[request.http_range]
        response = web.StreamResponse(status=206, headers={"Content-Length": str(len(rest))})
        await response.prepare(request)
        await response.write(rest[: len(rest) // 2])
        if self.breaks:
            self.breaks -= 1
            request.transport.close()
        else:
            await self.flowing.wait()
            await response.write(rest[len(rest) // 2 :])
        return response
