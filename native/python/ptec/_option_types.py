"""The types of the options. tools/write-options writes this file."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ._files import FilePath


class ConvertOptions(TypedDict, total=False):
    quantize: str | None
    quantize_exclude: str | Sequence[str] | None
    backend: str | None
    require_stock: bool | None
    max_context: int | None
    max_dim: int | Mapping[str, int] | None
    min_dim: int | Mapping[str, int] | None
    nnapi_feature_level: int | None
    nnapi_preference: str | None
    nnapi_relax_fp16: bool | None
    nnapi_layouts: str | Mapping[str, str] | None
    nnapi_output_shapes: Sequence[int] | Mapping[str, Sequence[int]] | None
    cuda_arch: str | Sequence[str] | None
    cuda_precision: str | None


class InspectOptions(TypedDict, total=False):
    backend: str | None
    require_stock: bool | None
    max_context: int | None
    max_dim: int | Mapping[str, int] | None
    min_dim: int | Mapping[str, int] | None
    nnapi_feature_level: int | None
    nnapi_preference: str | None
    nnapi_relax_fp16: bool | None
    nnapi_layouts: str | Mapping[str, str] | None
    nnapi_output_shapes: Sequence[int] | Mapping[str, Sequence[int]] | None
    cuda_arch: str | Sequence[str] | None
    cuda_precision: str | None


class VerifyOptions(TypedDict, total=False):
    method: str | None
    tolerance: float | None
    min_snr: float | None
    min_agreement: float | None
    max_dim: int | Mapping[str, int] | None
    min_dim: int | Mapping[str, int] | None
    threads: int | None
    data: FilePath | Sequence[FilePath] | None
    max_memory: int | None


class LoadOptions(TypedDict, total=False):
    threads: int | None
    data: FilePath | Sequence[FilePath] | None
    max_memory: int | None


class GenerateOptions(TypedDict, total=False):
    max_tokens: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    seed: int | None
    stop_ids: int | Sequence[int] | None
    ignore_stop: bool | None
