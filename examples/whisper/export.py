"""Export pretrained Whisper, from a waveform to the bytes of its transcript: export.py FOLDER SPEECH.wav

The recording is English, in one channel of 16 bits at 16 kHz. It is saved as a call, with Hugging Face's transcript.
"""

from __future__ import annotations

import sys
import wave
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import WhisperForConditionalGeneration, WhisperProcessor
from transformers.convert_slow_tokenizer import bytes_to_unicode

MODEL = "openai/whisper-tiny"
RATE = 16_000
MAX_SAMPLES = 30 * RATE
MAX_TOKENS = 224
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]


def attend(attention: Any, x: Tensor, memory: list[Tensor], visible: Tensor | None = None) -> Tensor:
    keys, values = memory
    attended = F.scaled_dot_product_attention(by_head(attention, attention.q_proj(x)), keys, values, visible)
    return attention.out_proj(attended.transpose(1, 2).flatten(2))


def by_head(attention: Any, x: Tensor) -> Tensor:
    return x.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2)


def keys_and_values(attention: Any, x: Tensor) -> list[Tensor]:
    return [by_head(attention, attention.k_proj(x)), by_head(attention, attention.v_proj(x))]


def spellings(tokenizer: Any) -> Tensor:
    """The bytes of each token, padded with zeros. The end of text, and the special tokens after it, have none."""
    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    words = tokenizer.convert_ids_to_tokens(list(range(tokenizer.eos_token_id)))
    words += [""] * (len(tokenizer) - len(words))
    width = max(map(len, words))
    rows = b"".join(bytes(byte_of[letter] for letter in word).ljust(width, b"\0") for word in words)
    return torch.frombuffer(bytearray(rows), dtype=torch.uint8).view(-1, width)


class Transcriber(nn.Module):
    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__()
        self.encoder, self.decoder, self.head = model.model.encoder, model.model.decoder, model.proj_out
        self.end = processor.tokenizer.eos_token_id
        # Row 0 is for the first token after the prompt, and row 1 for the others.
        penalties = torch.zeros(2, model.config.vocab_size)
        penalties[:, model.generation_config.suppress_tokens] = -torch.inf
        penalties[0, model.generation_config.begin_suppress_tokens] = -torch.inf
        self.penalties = nn.Buffer(penalties)
        self.prompt = nn.Buffer(torch.tensor(processor.tokenizer.convert_tokens_to_ids(PROMPT)))
        self.spellings = nn.Buffer(spellings(processor.tokenizer))
        self.mel_filters = nn.Buffer(torch.tensor(processor.feature_extractor.mel_filters.T, dtype=torch.float32))
        self.window = nn.Buffer(torch.hann_window(400))

    def log_mel(self, waveform: Tensor) -> Tensor:
        padded = torch.zeros(MAX_SAMPLES).index_copy(0, torch.arange(waveform.shape[0]), waveform)
        power = torch.stft(padded, 400, 160, window=self.window, return_complex=True).abs()[:, :-1] ** 2
        levels = (self.mel_filters @ power).clamp(min=1e-10).log10()
        return (levels.maximum(levels.max() - 8) + 4) / 4

    def scores(self, token: Tensor, position: Tensor, caches: Any, heard: Any) -> tuple[Tensor, list[list[Tensor]]]:
        """Score the token after this one, and give the caches with this one's keys and values."""
        x = (self.decoder.embed_tokens(token) + self.decoder.embed_positions.weight[position])[None]
        visible = torch.arange(MAX_TOKENS) <= position[:, None]
        updated = []
        for layer, cache, audio in zip(self.decoder.layers, caches, heard, strict=True):
            normed = layer.self_attn_layer_norm(x)
            rows = keys_and_values(layer.self_attn, normed)
            updated.append([old.index_copy(2, position, row) for old, row in zip(cache, rows, strict=True)])
            x = x + attend(layer.self_attn, normed, updated[-1], visible)
            x = x + attend(layer.encoder_attn, layer.encoder_attn_layer_norm(x), audio)
            x = x + layer.fc2(F.gelu(layer.fc1(layer.final_layer_norm(x))))
        return self.head(self.decoder.layer_norm(x))[0], updated

    def forward(self, waveform: Tensor) -> dict[str, Tensor]:
        encoded = self.encoder(self.log_mel(waveform)[None]).last_hidden_state
        heard = [keys_and_values(layer.encoder_attn, encoded) for layer in self.decoder.layers]

        def is_unfinished(position: Tensor, tokens: Tensor, caches: Any) -> Tensor:
            return ((position < MAX_TOKENS - 1) & (tokens[position] != self.end)).all()

        def extend(position: Tensor, tokens: Tensor, caches: Any) -> Any:
            scores, caches = self.scores(tokens[position], position, caches, heard)
            following = position + 1
            best = (scores + self.penalties[(following > len(PROMPT)).long()]).argmax(-1)
            token = torch.where(following < len(PROMPT), tokens[following], best)
            return following, tokens.index_copy(0, following, token), caches

        tokens = F.pad(self.prompt, (0, MAX_TOKENS - len(PROMPT)), value=self.end)
        caches = [[torch.zeros(x[:, :, :MAX_TOKENS].shape) for x in pair] for pair in heard]
        _, tokens, _ = torch.while_loop(is_unfinished, extend, (torch.zeros(1, dtype=torch.int64), tokens, caches))
        text = self.spellings[tokens]
        return {"utf8": text[text != 0]}


def read_wave(path: str) -> np.ndarray:
    with wave.open(path) as file:
        if (file.getnchannels(), file.getsampwidth(), file.getframerate()) != (1, 2, RATE):
            sys.exit(f"{path} must have one channel of 16 bits at {RATE} Hz")
        return np.frombuffer(file.readframes(MAX_SAMPLES), "<i2").astype(np.float32) / 32768


def main(folder: Path, recording: str) -> None:
    processor = WhisperProcessor.from_pretrained(MODEL)
    model = WhisperForConditionalGeneration.from_pretrained(MODEL).eval().requires_grad_(False)
    waveform = read_wave(recording)
    features = processor(waveform, sampling_rate=RATE, return_tensors="pt").input_features
    tokens = model.generate(features, language="en", task="transcribe", max_new_tokens=MAX_TOKENS - len(PROMPT))
    transcript = processor.decode(tokens[0], skip_special_tokens=True, clean_up_tokenization_spaces=False)

    (folder / "call_0").mkdir(parents=True, exist_ok=True)
    np.save(folder / "call_0/input_0.npy", waveform)
    np.save(folder / "call_0/expected_0.npy", np.frombuffer(transcript.encode(), np.uint8))
    (folder / "expected.txt").write_text(transcript.strip() + "\n", encoding="utf-8")

    samples = torch.export.Dim("samples", max=MAX_SAMPLES)
    program = torch.export.export(
        Transcriber(model, processor), (torch.tensor(waveform),), dynamic_shapes=({0: samples},)
    )
    torch.export.save(program, folder / "model.pt2")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
