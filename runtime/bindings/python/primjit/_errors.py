"""The exceptions."""

from typing import Any, Literal, NoReturn, get_args

# In the order of primjit::ErrorCode, which counts from 1.
Code = Literal[
    "invalid_request",
    "invalid_argument",
    "unknown_target",
    "unknown_device",
    "compile_failed",
    "compiler_missing",
    "compiler_crashed",
    "compiler_limit",
    "driver_missing",
    "device_failed",
    "out_of_memory",
    "io",
    "not_cached",
]


class Error(RuntimeError):
    """A failure. The message names its cause, and `code` its kind, as in C++."""

    __module__ = "primjit"

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code: Code = code

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self)), self.__dict__


class InvalidError(Error, ValueError):
    """An `Error` that lies in what was passed: a request, an argument, a target or a device."""

    __module__ = "primjit"


class NullsError(Exception):
    """An array has nulls. The message goes on from its name, which `refuse_array` knows."""


def error_of(code: Code, message: str) -> Error:
    kind = InvalidError if code.startswith(("invalid_", "unknown_")) else Error
    return kind(code, message)


def from_native(number: int, message: bytes) -> Error:
    return error_of(get_args(Code)[number - 1], message.decode(errors="replace"))


def bad_request(message: str) -> InvalidError:
    return InvalidError("invalid_request", message)


def bad_argument(message: str) -> InvalidError:
    return InvalidError("invalid_argument", message)


def refuse_array(name: str, cause: BaseException) -> NoReturn:
    """Says which argument its framework would not hand over."""
    if isinstance(cause, NullsError):
        raise bad_argument(f"'{name}' {cause}") from None
    if isinstance(cause, Error):
        raise bad_argument(str(cause)) from None
    if isinstance(cause, MemoryError) or not isinstance(cause, Exception):
        raise cause
    reason = str(cause).partition("\n")[0]
    raise bad_argument(f"cannot reach the memory of '{name}': {reason}") from cause
