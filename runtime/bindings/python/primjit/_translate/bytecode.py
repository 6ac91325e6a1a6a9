"""Runs a function's bytecode on stand-ins, and so writes its C++.

Bytecode is there even where source is not, as in a REPL. The instructions run in their order. A
jump that depends on the data is followed both ways, and the paths join again in fresh variables.
Calls are inlined. A loop over a few known items is unrolled, and any other loop is translated again
until its variables' types have settled.
"""

from __future__ import annotations

import dis
import inspect
import linecache
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType, MethodType
from typing import Any

from . import library
from .arithmetic import OPERATORS, negation, operate, truth
from .body import Body
from .values import Group, Host, Number, Range, TranslationError, Value, constant, describe

# The interpreter's placeholder on its stack, such as for the `self` of a call that has none.
_NULL = Host(object())
_RETURN = math.inf
_WITHOUT_EFFECT = {
    *("RESUME", "NOP", "NOT_TAKEN", "PRECALL", "EXTENDED_ARG", "COPY_FREE_VARS", "MAKE_CELL"),
    "TO_BOOL",
}
_UNARY = {"UNARY_NEGATIVE": "negative", "UNARY_POSITIVE": "positive", "UNARY_INVERT": "invert"}
# By a part of the instruction's name.
_REFUSED = {
    ("STORE_", "DELETE_"): "it can assign only to its own variables",
    ("RAISE", "ASSERTION", "COMMON_CONSTANT"): "a kernel cannot raise an exception",
    ("FUNCTION_EX",): "arguments cannot be unpacked with *",
    ("FUNCTION", "CLOSURE"): "it cannot define a function or generator; define that outside",
    ("MAP", "SET", "DICT"): "it cannot make a dict or set; use a tuple",
    ("SLICE",): "it cannot take a slice",
    ("FORMAT", "STRING"): "it cannot work with strings",
    ("IMPORT",): "it cannot import; import outside the function",
}


@dataclass
class State:
    stack: list[Value]
    variables: dict[str, Value]

    def copy(self) -> State:
        return State([*self.stack], {**self.variables})

    def pop(self, count: int) -> tuple[Value, ...]:
        return tuple(reversed([self.stack.pop() for _ in range(count)]))


@dataclass
class Jump:
    """A path that has reached `target`. Its C++ is written once all paths to there are known."""

    target: float
    state: State
    condition: str | None
    statements: list[str] = field(default_factory=list)


@dataclass
class Callee:
    """A callable, without the methods and partials around it."""

    function: Host
    values: tuple[Value, ...] = ()
    named: dict[str, Value] = field(default_factory=dict)

    def unwrapped(self, body: Body) -> Callee:
        host, follow = self.function, body.captures.follow
        values: tuple[Value, ...] = ()
        named = {}
        if isinstance(host.value, MethodType):
            inner = body.captures.attribute(host, "__func__")
            values = (body.captures.attribute(host, "__self__"),)
        elif isinstance(host.value, partial):
            inner = body.captures.attribute(host, "func")
            values = library.require_items(body.captures.attribute(host, "args"))
            # This step notices when the keywords have other names.
            follow(host, "the keywords", lambda p: " ".join(p.keywords))
            for name in host.value.keywords:
                named[name] = follow(host, name, partial(lambda key, p: p.keywords[key], name))
        elif isinstance(inspect.getattr_static(type(host.value), "__call__", None), FunctionType):
            inner, values = body.captures.attribute(host, "__call__"), ()
        else:
            return self
        return Callee(as_callable(inner), values + self.values, named | self.named).unwrapped(body)


def as_callable(value: Value) -> Host:
    if not isinstance(value, Host) or not callable(value.value):
        raise TranslationError(f"{describe(value)} cannot be called")
    return value


def invoke(body: Body, callee: Callee, callers: tuple[Any, ...] = ()) -> Value:
    """The result of a call. `callers` are the functions that it is made in."""
    callee = callee.unwrapped(body)
    function = callee.function.value
    if library.is_known(function):
        return library.call(body, function, callee.values, callee.named)
    if not isinstance(function, FunctionType):
        name = getattr(function, "__name__", type(function).__name__)
        raise TranslationError(f"{name} is not written in Python, and is not one that is known")
    if function in callers:
        raise TranslationError(f"{function.__name__} calls itself; write a loop")
    return Frame(body, callee.function, (*callers, function)).run(_bind(body, callee))


def _bind(body: Body, callee: Callee) -> dict[str, Value]:
    """The value of each parameter."""
    function = callee.function.value
    signature = inspect.signature(function, follow_wrapped=False)
    try:
        given = signature.bind(*callee.values, **callee.named).arguments
    except TypeError as error:
        raise TranslationError(f"{function.__name__}{signature}: {error}") from None
    variables: dict[str, Value] = {}
    for k, (name, parameter) in enumerate(signature.parameters.items()):
        if parameter.kind == parameter.VAR_POSITIONAL:
            variables[name] = Group(given.get(name, ()))
        elif name in given and parameter.kind != parameter.VAR_KEYWORD:
            variables[name] = given[name]
        elif parameter.kind != parameter.VAR_KEYWORD:
            variables[name] = body.captures.follow(
                callee.function, name, partial(_default, name, k)
            )
    return variables


def _default(name: str, position: int, function: Any) -> Any:
    from_end = position - function.__code__.co_argcount
    return function.__defaults__[from_end] if from_end < 0 else function.__kwdefaults__[name]


def _global(name: str, function: Any) -> Any:
    known = function.__globals__
    return known[name] if name in known else function.__builtins__[name]


def _cell(position: int, function: FunctionType) -> Any:
    return (function.__closure__ or ())[position].cell_contents


class Frame:
    """One call of a function that is written in Python."""

    def __init__(self, body: Body, function: Host, callers: tuple[Any, ...]) -> None:
        self.body, self.function, self.callers = body, function, callers
        self.code = function.value.__code__
        self.line = self.code.co_firstlineno
        self.keywords: tuple[str, ...] = ()
        self.instructions = list(dis.get_instructions(self.code))
        self.positions = {each.offset: k for k, each in enumerate(self.instructions)}
        # From the position of each loop's first instruction to that of its last.
        self.loops = {
            self.positions[each.argval]: k
            for k, each in enumerate(self.instructions)
            if "BACKWARD" in each.opname
        }
        for first in sorted(self.loops, reverse=True):
            for inner, last in sorted(self.loops.items()):
                if first < inner <= self.loops[first] < last:
                    self.loops[first] = last

    def run(self, variables: dict[str, Value]) -> Value:
        try:
            if self.code.co_exceptiontable or self.code.co_flags & inspect.CO_GENERATOR:
                raise TranslationError("it has a try, a with, a yield or a comprehension")
            returns = self.run_region(0, len(self.instructions), State([], variables))
            if not returns:
                raise TranslationError("it never returns")
            return self.join(returns).stack[0]
        except TranslationError as error:
            file = self.code.co_filename
            text = linecache.getline(file, self.line, self.function.value.__globals__).strip()
            place = f'File "{file}", line {self.line}, in {self.code.co_name}'
            error.places.append(f"  {place}\n    {text}" if text else f"  {place}")
            raise

    def run_region(self, first: int, last: int, state: State) -> list[Jump]:
        """Runs the function or one turn of a loop, and returns the jumps that leave that."""
        inside: list[Jump] = []
        leaving: list[Jump] = []
        jumps = self.run_block(first, state)
        while True:
            for jump in jumps:
                (inside if first < jump.target <= last else leaving).append(jump)
            if not inside:
                return leaving
            position = int(min(jump.target for jump in inside))
            state = self.join([jump for jump in inside if jump.target == position])
            inside = [jump for jump in inside if jump.target != position]
            jumps = (self.run_loop if position in self.loops else self.run_block)(position, state)

    def run_loop(self, first: int, state: State) -> list[Jump]:
        def turn(start: State) -> tuple[list[Jump], list[Jump]]:
            jumps = self.run_region(first, self.loops[first], start.copy())
            return [j for j in jumps if j.target == first], [j for j in jumps if j.target != first]

        head = next(each for each in self.instructions[first:] if each.opname != "EXTENDED_ARG")
        if head.opname == "FOR_ITER" and not isinstance(state.stack[-1], Range):
            leaving = []
            while True:
                again, left = turn(state)
                leaving += left
                if not again:
                    return leaving
                state = self.join(again)

        entry = self.jump(first, state)
        start, carried = len(self.body.statements), set[Number]()
        while True:
            label = self.body.label()
            self.body.add(f"{label}:;")
            again, leaving = turn(state)
            wider = self.joined([state, *(jump.state for jump in again)], carried)
            if wider == state:
                for jump in (entry, *again):
                    self.write(jump, state, label if jump is not entry else None)
                return leaving
            state = wider
            del self.body.statements[start:]

    def jump(self, target: float, state: State, condition: str | None = None) -> Jump:
        made = Jump(target, state, condition)
        self.body.add(made.statements)
        return made

    def joined(self, states: Sequence[State], carried: set[Number] | None = None) -> State:
        """A variable is left out if the states have nothing in common for it."""
        stacks = zip(*(state.stack for state in states), strict=True)
        result = State([self.body.join(values, carried) for values in stacks], {})
        for name in states[0].variables:
            try:
                values = [state.variables[name] for state in states]
                result.variables[name] = self.body.join(values, carried)
            except (KeyError, TranslationError):
                continue
        return result

    def join(self, jumps: Sequence[Jump]) -> State:
        """Makes the jumps arrive here."""
        state = self.joined([jump.state for jump in jumps])
        label = self.body.label()
        last = self.body.statements[-1]
        far = [jump.statements is not last or jump.condition is not None for jump in jumps]
        for jump, is_far in zip(jumps, far, strict=True):
            self.write(jump, state, label if is_far else None)
        if any(far):
            self.body.add(f"{label}:;")
        elif not last:
            self.body.statements.pop()
        return state

    def write(self, jump: Jump, state: State, label: str | None) -> None:
        """Writes the C++ that assigns the variables of `state` and goes to the label."""
        sources = [*jump.state.stack, *(jump.state.variables[name] for name in state.variables)]
        targets = Group((*state.stack, *state.variables.values()))
        moves = list(self.body.moves(targets, Group(tuple(sources))))
        # At the end of a loop, one variable's old value may be another's new one.
        if len(moves) > 1 and jump.target in self.loops:
            copies = [self.body.variable(variable.type) for variable, _ in moves]
            moves = [(copy, code) for copy, (_, code) in zip(copies, moves, strict=True)] + [
                (variable, copy.code) for copy, (variable, _) in zip(copies, moves, strict=True)
            ]
        steps = [f"{variable.code} = {code};" for variable, code in moves]
        steps += [f"goto {label};"] if label else []
        jump.statements += (
            [f"if ({jump.condition}) {{ {' '.join(steps)} }}"] if jump.condition else steps
        )

    def run_block(self, position: int, state: State) -> list[Jump]:
        """Runs up to the next jump, or the next instruction that is jumped to."""
        while True:
            instruction = self.instructions[position]
            self.line = getattr(instruction.positions, "lineno", None) or self.line
            position += 1
            if instruction.opname in ("RETURN_VALUE", "RETURN_CONST"):
                has_operand = instruction.opname == "RETURN_CONST"
                result = constant(instruction.argval) if has_operand else state.stack.pop()
                return [self.jump(_RETURN, State([result], {}))]
            if instruction.opcode in dis.hasjrel:
                return self.branch(instruction, state, position)
            self.step(instruction, state)
            if self.instructions[position].is_jump_target:
                return [self.jump(position, state)]

    def branch(self, instruction: dis.Instruction, state: State, following: int) -> list[Jump]:
        name, target = instruction.opname, self.positions[instruction.argval]
        taken = state.copy()
        if name == "FOR_ITER":
            is_taken = self.advance(state)
            effect = dis.stack_effect(instruction.opcode, instruction.arg, jump=True)
            taken.stack = taken.stack[:-1] if effect < 0 else taken.stack + [_NULL] * effect
        elif "_IF_" in name:
            tested = state.stack.pop()
            if name.startswith("POP_"):
                taken.stack.pop()
            if name.endswith("NONE"):
                tested = constant(isinstance(tested, Host) and tested.value is None)
            is_negated = "FALSE" in name or "NOT_NONE" in name
            is_taken = truth(self.body, negation(self.body, tested) if is_negated else tested)
        else:
            return [self.jump(target, state)]
        if is_taken.constant is None:
            return [self.jump(target, taken, is_taken.code), self.jump(following, state)]
        return [self.jump(target, taken) if is_taken.constant else self.jump(following, state)]

    def advance(self, state: State) -> Number:
        """Pushes the iterator's next item, and returns whether there was none."""
        iterator = state.stack.pop()
        assert isinstance(iterator, Group)
        if not isinstance(iterator, Range):
            state.stack += [Group(iterator.items[1:]), *iterator.items[:1]]
            return truth(self.body, constant(not iterator.items))
        index, stop, step = iterator.items
        is_over = "{2} > 0 ? {0} >= {1} : {2} == 0 || {0} <= {1}"
        codes = [self.body.convert(x, "i64") for x in iterator.items if isinstance(x, Number)]
        state.stack += [Range((operate(self.body, "+", index, step), stop, step)), index]
        return self.body.compute("bool", is_over.format(*codes))

    def step(self, instruction: dis.Instruction, state: State) -> None:
        """Runs an instruction that does not jump."""
        name, operand, body = instruction.opname, instruction.argval, self.body
        push, pop = state.stack.append, state.stack.pop
        height = len(state.stack) + dis.stack_effect(instruction.opcode, instruction.arg)
        if name in _WITHOUT_EFFECT or "LIST_TO_TUPLE" in name + instruction.argrepr:
            return
        if "_FAST" in name and "DELETE" not in name:
            # Newer versions join two of these in one instruction.
            verbs = [word for word in name.split("_") if word in ("LOAD", "STORE")]
            for verb, variable in zip(verbs, operand if verbs[1:] else [operand], strict=True):
                if verb == "STORE":
                    state.variables[variable] = pop()
                else:
                    push(self.load(state, variable))
        elif name in ("LOAD_CONST", "LOAD_SMALL_INT"):
            push(constant(operand))
        elif name in ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD"):
            if name == "LOAD_GLOBAL":
                value = body.captures.follow(self.function, operand, partial(_global, operand))
            else:
                value = library.attribute(body, pop(), operand)
            state.stack += [_NULL] * (height - len(state.stack) - 1) + [value]
        elif name == "PUSH_NULL":
            push(_NULL)
        elif name in ("LIST_APPEND", "LIST_EXTEND"):
            added = (pop(),) if name == "LIST_APPEND" else library.require_items(pop())
            state.stack[-operand] = Group(library.require_items(state.stack[-operand]) + added)
        elif name == "LOAD_DEREF" and operand in self.code.co_freevars:
            take = partial(_cell, self.code.co_freevars.index(operand))
            push(body.captures.follow(self.function, operand, take))
        elif name in ("POP_TOP", "END_FOR", "POP_ITER"):
            del state.stack[height:]
        elif name == "COPY":
            push(state.stack[-operand])
        elif name == "SWAP":
            state.stack[-1], state.stack[-operand] = state.stack[-operand], state.stack[-1]
        elif name == "KW_NAMES":
            self.keywords = self.code.co_consts[instruction.arg]
        elif name in ("CALL", "CALL_KW"):
            push(self.call(state, operand, has_names=name == "CALL_KW"))
        elif name == "UNPACK_SEQUENCE":
            if len(items := library.require_items(pop())) != operand:
                raise TranslationError(f"{len(items)} values cannot be unpacked into {operand}")
            state.stack += reversed(items)
        else:
            push(self.compute(instruction, state))

    def compute(self, instruction: dis.Instruction, state: State) -> Value:
        """For an instruction that replaces its operands with one result."""
        name, body = instruction.opname, self.body
        symbol = instruction.argval if name == "COMPARE_OP" else instruction.argrepr.rstrip("=")
        if name == "BINARY_SUBSCR" or (name == "BINARY_OP" and symbol == "[]"):
            return library.subscript(body, *state.pop(2))
        if name in ("BINARY_OP", "COMPARE_OP") and symbol in OPERATORS:
            return operate(body, symbol, *state.pop(2))
        if name in _UNARY or symbol == "INTRINSIC_UNARY_POSITIVE":
            return operate(body, _UNARY.get(name, "positive"), *state.pop(1))
        if name == "UNARY_NOT":
            return negation(body, *state.pop(1))
        if name in ("CONTAINS_OP", "IS_OP"):
            left, right = state.pop(2)
            if name == "CONTAINS_OP":
                result = library.contains(body, right, left)
            elif nones := [isinstance(x, Host) and x.value is None for x in (left, right)].count(
                True
            ):
                result = constant(nones == 2)
            else:
                raise TranslationError("'is' can only test for None; use ==")
            return negation(body, result) if instruction.arg else result
        if name in ("BUILD_TUPLE", "BUILD_LIST"):
            return Group(state.pop(instruction.argval))
        if name == "GET_ITER":
            iterated = state.stack.pop()
            is_long = isinstance(iterated, Range) and library.items_of(iterated) is None
            return iterated if is_long else Group(library.require_items(iterated))
        reasons = (why for parts, why in _REFUSED.items() if any(part in name for part in parts))
        raise TranslationError(next(reasons, f"this has no translation ({name} {symbol})"))

    def load(self, state: State, name: str) -> Value:
        if name in self.code.co_cellvars:
            raise TranslationError(_REFUSED["FUNCTION", "CLOSURE"])
        if name not in state.variables:
            raise TranslationError(
                f"depending on the data, '{name}' has no value here, or values of different kinds"
            )
        return state.variables[name]

    def call(self, state: State, count: int, has_names: bool) -> Value:
        names, self.keywords = self.keywords, ()
        if has_names:
            listed = library.require_items(state.stack.pop())
            names = tuple(name.value for name in listed if isinstance(name, Host))
        values = state.pop(count)
        function = next(value for value in state.pop(2) if value != _NULL)
        first_named = count - len(names)
        named = dict(zip(names, values[first_named:], strict=True))
        callee = Callee(as_callable(function), values[:first_named], named)
        return invoke(self.body, callee, self.callers)
