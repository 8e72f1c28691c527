"""The labelled frames of a training run: rendered on demand, the user's own, or both."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO
from zlib import crc32

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from ..core.errors import InputError
from ..core.interrupts import raise_if_interrupted
from ..synthesis.assets import SynthesisAssets
from ..synthesis.scene import LabelledFrame
from ..synthesis.scene_sampler import NO_CONSTRAINTS, SceneConstraints, render_random_frame

#: Extracts examples from one frame. Each is a tuple of arrays or numbers, of the same shapes in all.
ExampleExtractor = Callable[[LabelledFrame, np.random.Generator], Sequence[tuple]]
#: Examples in columns: one array for each member of their tuples.
Chunk = list[np.ndarray]

_CHUNK_FRAME_COUNT = 500
_USER_FRACTION = 0.3  # of the frames, when there are synthetic ones too
_MAX_REPEAT_COUNT = 40  # of one of the user's frames, each time with other proposals


@dataclass(frozen=True)
class TrainingDataset:
    studio: Path | None  #: the directory that `synthesize` wrote
    user_frames: Sequence[LabelledFrame] = ()
    effort: float = 1.0  #: scales the number of frames
    seed: int = 0
    jobs: int = -1
    scratch_directory: Path | None = None  #: its disk holds the examples; None for the temporary directory
    held_out_user_frames: Sequence[LabelledFrame] = ()

    def create_rng(self, stream_id: str, index: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, crc32(stream_id.encode()), index])

    def collect_examples(
        self,
        stream_id: str,
        extract: ExampleExtractor,
        frame_count: int,
        constraints: SceneConstraints = NO_CONSTRAINTS,
        testing: bool = False,
        *,
        label: str = "examples",
    ) -> Chunk:
        """Return the examples of ``frame_count`` frames, which ``testing`` takes from the held-out set.

        The frames depend on ``stream_id`` and the seed, but not on the number of jobs or the progress bar's ``label``.
        """
        tasks = self._create_tasks(stream_id, extract, frame_count, constraints, testing)
        chunks = Parallel(self.jobs if len(tasks) > 1 else 1, return_as="generator")(tasks)
        examples = _concatenate_on_disk(tqdm(chunks, label, len(tasks), disable=None), self.scratch_directory)
        if not examples:
            raise InputError(f"no frame gave any {label}: check that people are labelled in 3D, in metres")
        return examples

    def _create_tasks(
        self, stream_id: str, extract: ExampleExtractor, frame_count: int, constraints: SceneConstraints, testing: bool
    ) -> list[tuple]:
        frame_count = max(round(frame_count * self.effort), 20)
        user_frames = self.held_out_user_frames if testing else self.user_frames
        user_count = round(frame_count * _USER_FRACTION) if self.studio else frame_count
        user_count = min(user_count, _MAX_REPEAT_COUNT * len(user_frames))
        rng = self.create_rng(stream_id)
        frames: list[LabelledFrame | None] = [
            user_frames[index] for index in np.resize(rng.permutation(len(user_frames)), user_count).tolist()
        ]
        if self.studio:
            frames += [None] * (frame_count - user_count)
        frames = [frames[index] for index in rng.permutation(len(frames)).tolist()]
        return [
            delayed(_extract_chunk)(
                extract,
                frames[start : start + _CHUNK_FRAME_COUNT],
                self.studio,
                testing,
                constraints,
                self.create_rng(stream_id, start + 1),
            )
            for start in range(0, len(frames), _CHUNK_FRAME_COUNT)
        ]


def _extract_chunk(
    extract: ExampleExtractor,
    frames: list[LabelledFrame | None],
    studio: Path | None,
    testing: bool,
    constraints: SceneConstraints,
    rng: np.random.Generator,
) -> Chunk:
    """Each None among the ``frames`` stands for a rendered one."""
    examples: list[tuple] = []
    for frame in frames:
        examples += extract(frame or render_random_frame(_load_assets(studio, testing), rng, constraints), rng)
    return [np.array(column) for column in zip(*examples)]


@lru_cache(maxsize=2)
def _load_assets(directory: Path, testing: bool) -> SynthesisAssets:
    return SynthesisAssets.load(directory, testing)


def _concatenate_on_disk(chunks: Iterable[Chunk], directory: Path | None) -> Chunk:
    """The examples outgrow a laptop's memory, so each column is mapped from an anonymous file."""
    with ExitStack() as stack:
        files: list[IO[bytes]] = []
        chunk: Chunk = []
        for chunk in filter(None, chunks):
            raise_if_interrupted()
            files = files or [stack.enter_context(tempfile.TemporaryFile(dir=directory)) for _ in chunk]
            for file, column in zip(files, chunk):
                file.write(column.data)
        columns = (np.memmap(file, column.dtype).reshape(-1, *column.shape[1:]) for file, column in zip(files, chunk))
        return [np.asarray(column) for column in columns]
