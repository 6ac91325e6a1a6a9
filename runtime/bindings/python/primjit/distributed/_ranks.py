"""All that the ranks of a group exchange during one call, and how they fail together.

A collective hangs unless every rank enters it. So each exchange starts with a *frame*: an
all-gather of a fixed size, in which a rank says whether it has failed. Whatever a rank was doing
when it raised, the others' next collective is therefore a frame, and it joins them there with its
error. A short message travels in the frame itself. A long one follows it at once, between buffers
that were allocated before the frame.

Only `uint8` is gathered and sent, and only `int64` and `float64` are summed, which Gloo and NCCL
both support.
"""

from __future__ import annotations

import hashlib
import json
import math
import struct
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from .._errors import Error, bad_argument, bad_request, error_of

# Whether the rank has failed, and the length of its message.
_HEAD = struct.Struct("<qq")
_FRAME_BYTES = 1024
_ROOM = _FRAME_BYTES - _HEAD.size
_DIGEST_BYTES = 16
_LONGEST_SHOWN = 300

_Function = TypeVar("_Function", bound=Callable[..., Any])


def never_compiled(function: _Function) -> _Function:
    """`torch.compile` breaks its graph at this function, and compiles nothing that it calls.

    That is for code that reads on the host what other ranks have sent. Unlike
    `torch.compiler.disable`, it does not import Dynamo, which takes seconds.
    """
    function._torchdynamo_disable = True  # type: ignore[attr-defined]
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    return function


def digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=_DIGEST_BYTES).digest()


def as_bytes(array: Tensor) -> Tensor:
    """Flat, and a view unless the array is strided."""
    return array.contiguous().as_strided((array.numel(),), (1,)).view(torch.uint8)


def host_bytes(array: Tensor) -> bytes:
    return as_bytes(array.detach().resolve_conj().resolve_neg()).cpu().numpy().tobytes()


def exchange_device(backends: str, wanted: torch.device, bound: torch.device | None) -> Any:
    """Where a tensor on `wanted` must be for a group with `backends`, such as "cuda:nccl".

    Gloo is given only host memory, for which it has every collective. A rank has one GPU for NCCL:
    the one that the group is `bound` to, or else the current one.
    """
    by_type = dict(pair.split(":") for pair in backends.split(","))
    if "cpu" in by_type and (wanted.type == "cpu" or by_type.get(wanted.type, "gloo") == "gloo"):
        return torch.device("cpu")
    kind = wanted.type if wanted.type in by_type else next(iter(by_type))
    if bound is not None and bound.type == kind:
        return bound
    return torch.device(kind, torch.get_device_module(kind).current_device())


def _failure(error: Exception) -> bytes:
    if isinstance(error, Error):
        return json.dumps([error.code, str(error)]).encode()
    is_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
    code = "out_of_memory" if is_memory else "invalid_argument"
    return json.dumps([code, f"{type(error).__name__}: {error}"]).encode()


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _shown(value: Any) -> str:
    text = "none" if value is None else _text(value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


class Ranks:
    """A context for one call. An exception within it is raised on every rank of the group.

    `gpu` stands for the current one, which in autograd's threads is not the user's.
    """

    def __init__(self, group: Any, task: str, gpu: torch.device | None = None) -> None:
        if not (dist.is_available() and dist.is_initialized()):
            raise bad_argument(
                f"a distributed {task} needs a process group; "
                "call torch.distributed.init_process_group first"
            )
        if torch._C._are_functorch_transforms_active():
            raise bad_request(
                f"a distributed {task} cannot run under vmap or another transform of torch.func; "
                "for a gradient, use backward() or torch.autograd.grad"
            )
        if torch.compiler.is_exporting():
            raise bad_request(
                f"a distributed {task} cannot run under torch.export, "
                "since it reads on the host what the other ranks have sent"
            )
        if group is not None and not isinstance(group, dist.ProcessGroup):
            raise bad_argument(
                "this rank is not a member of 'group'"
                if group == dist.GroupMember.NON_GROUP_MEMBER
                else f"'group' is a ProcessGroup, and not a {type(group).__name__}"
            )
        self.group, self.task = dist.group.WORLD if group is None else group, task
        self.rank: int = dist.get_rank(group)
        self.size: int = dist.get_world_size(group)
        self._backends = dist.get_backend_config(group)
        self._gpu = self.group.bound_device_id or gpu
        self._frame_device = self.device_for(torch.device("cpu"))
        # From then on, the other ranks expect no further collective.
        self._is_over = False

    def __enter__(self) -> Ranks:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None:
            self.finish()
        elif isinstance(error, Exception) and not self._is_over:
            self.share(_failure(error), error)

    def finish(self) -> None:
        """Raises if another rank has failed since the last exchange."""
        if not self._is_over:
            self.share(b"")
        self._is_over = True

    def share(self, message: bytes, own_error: Exception | None = None) -> list[bytes]:
        """Every rank's message."""
        head = _HEAD.pack(own_error is not None, len(message))
        frames = self._all_gather_bytes(head + message[:_ROOM], _FRAME_BYTES)
        heads = [_HEAD.unpack_from(frame) for frame in frames]
        failed = [rank for rank, (has_failed, _) in enumerate(heads) if has_failed]
        messages = [frame[_HEAD.size :] for frame in frames]
        if (longest := max(length for _, length in heads)) > _ROOM:
            messages = self._all_gather_bytes(message, longest)
        messages = [each[:length] for each, (_, length) in zip(messages, heads, strict=True)]
        if not failed:
            return messages
        self._is_over = True
        code, text = json.loads(messages[failed[0]])
        alike = [rank for rank in failed if messages[rank] == messages[failed[0]]]
        where = f"rank{'s' * (len(alike) > 1)} {', '.join(map(str, alike))}"
        where = "all ranks" if len(alike) == self.size else where
        text = f"the distributed {self.task} failed on {where}: {text}"
        raise error_of(code, text) from own_error

    def agree(self, terms: dict[str, Any], numbers: Sequence[int] = ()) -> list[list[int]]:
        """Raises unless all ranks have the same `terms`. Returns each one's own `numbers`."""
        terms = {"the function": self.task} | {k: v for k, v in terms.items() if v is not None}
        own = digest(_text(terms).encode())
        messages = self.share(own + json.dumps(numbers).encode())
        if all(each.startswith(own) for each in messages):
            return [json.loads(each[_DIGEST_BYTES:]) for each in messages]
        every = [json.loads(each) for each in self.share(json.dumps(terms).encode())]
        self._is_over = True
        name, rank = next(
            (name, rank)
            for name in (name for each in every for name in each)
            for rank, other in enumerate(every)
            if _text(other.get(name)) != _text(every[0].get(name))
        )
        raise bad_request(
            f"the ranks disagree on {name}: rank 0 has {_shown(every[0].get(name))}, "
            f"and rank {rank} has {_shown(every[rank].get(name))}"
        )

    def gather(self, arrays: Sequence[Tensor], axis: int, counts: Sequence[int]) -> list[Tensor]:
        """Joins each array along `axis`, where that of rank `r` has the size `counts[r]`."""
        device = arrays[0].device
        outer = math.prod(arrays[0].shape[:axis])
        widths = [math.prod(x.shape[axis + 1 :]) * x.element_size() for x in arrays]
        longest = outer * max(counts) * sum(widths)
        message = torch.cat([as_bytes(x) for x in arrays])
        if longest <= _ROOM:
            shared = self.share(host_bytes(message).ljust(max(longest, 1), b"\0"))
            messages = torch.frombuffer(bytearray().join(shared), dtype=torch.uint8)
        else:
            own = torch.zeros(longest, dtype=torch.uint8, device=self.device_for(device))
            own[: len(message)] = message
            messages = own.new_empty(self.size * longest)
            self.share(b"")
            self._all_gather(messages, own)
        messages = messages.to(device).view(self.size, -1)

        joined, start = [], 0
        for array, width in zip(arrays, widths, strict=True):
            pieces = [
                row.narrow(0, outer * n * start, outer * n * width).view(outer, n * width)
                for row, n in zip(messages, counts, strict=True)
            ]
            shape = (*array.shape[:axis], sum(counts), *array.shape[axis + 1 :])
            joined.append(as_bytes(torch.cat(pieces, 1)).view(array.dtype).view(shape))
            start += width
        return joined

    def sum(self, array: Tensor) -> Tensor:
        """For 64-bit numbers, or pairs of them. It may write over the array."""
        is_real = array.is_floating_point() or array.is_complex()
        numbers = as_bytes(array).view(torch.float64 if is_real else torch.int64)
        numbers = numbers.to(self.device_for(array.device))
        self.share(b"")
        self._collective(dist.all_reduce, numbers)
        return numbers.to(array.device).view(array.dtype).view(array.shape)

    def all_to_all(self, arrays: Sequence[Tensor], counts: Sequence[int]) -> list[Tensor]:
        """Sends the next `counts[r]` rows of each array to rank `r`. Returns what it receives."""
        form = struct.Struct(f"<{self.size}q")
        arriving = [form.unpack(each)[self.rank] for each in self.share(form.pack(*counts))]
        device = self.device_for(arrays[0].device)
        sent = [as_bytes(x).to(device) for x in arrays]
        received = [x.new_empty((sum(arriving), *x.shape[1:]), device=device) for x in arrays]
        self.share(b"")
        for source, target in zip(sent, received, strict=True):
            width = math.prod(target.shape[1:]) * target.element_size()
            splits = [n * width for n in arriving], [n * width for n in counts]
            self._collective(dist.all_to_all_single, as_bytes(target), source, *splits)
        return [x.to(arrays[0].device) for x in received]

    def device_for(self, wanted: torch.device) -> Any:
        """Where a tensor on `wanted` is exchanged."""
        return exchange_device(self._backends, wanted, self._gpu)

    def _all_gather_bytes(self, message: bytes, size: int) -> list[bytes]:
        own = torch.frombuffer(bytearray(message.ljust(size, b"\0")), dtype=torch.uint8)
        every = torch.empty(self.size * size, dtype=torch.uint8, device=self._frame_device)
        self._all_gather(every, own.to(self._frame_device))
        joined = every.cpu().numpy().tobytes()
        return [joined[start : start + size] for start in range(0, len(joined), size)]

    def _all_gather(self, every: Tensor, own: Tensor) -> None:
        # Earlier versions of PyTorch have only the second name.
        function = getattr(dist, "all_gather_single", None) or dist.all_gather_into_tensor
        self._collective(function, every, own)

    def _collective(self, function: Callable[..., object], *arguments: Any) -> None:
        """If the back end itself fails, as it does when a peer has died, no frame can follow."""
        self._is_over = True
        function(*arguments, group=self.group)
        self._is_over = False
