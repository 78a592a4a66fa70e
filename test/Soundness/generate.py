"""Writes random kernels, in words that both Inputs/Device.cu and Inputs/Oracle.cpp define.

A kernel is small, with a few accesses that mostly go to different buffers. Then each access
decides how large its buffer must be, and one wrong proof is enough to run the original.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

PARAMETERS = (
    "P<int> a, P<int> b, P<int> idx, P<P<int>> table, View v, "
    "int n, int m, unsigned u, long long w, short s, unsigned char c"
)
TYPES = ["int"] * 7 + ["unsigned"] * 3 + ["long long", "size_t", "short", "unsigned char"]
NARROW = ["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned"]
SCALARS = ["n"] * 4 + ["m"] * 3 + ["u", "u", "w", "s", "c", "v.rows", "v.tag"]
SIZES = ["blockDim.x", "blockDim.x", "blockDim.y", "gridDim.x", "gridDim.x * blockDim.x"]
IDS = ["threadIdx.x"] * 5 + ["blockIdx.x", "threadIdx.y", "blockIdx.y", "threadIdx.z", "LANE"]
CONSTANTS = [0, 1, 1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 31, 32, 33]
LARGE = ["255", "256", "65535", "0x7fffffff", "0x40000000", "0xffffffffu", "0x80000000u", "-1"]
MASKS = ["1", "3", "7", "15", "31", "63", "6", "10", "0xf0", "~1", "~3", "~31", "~5", "0xff"]
ORDERS = ["<"] * 5 + ["<=", "<=", ">", ">=", ">=", "==", "!="]


class Kernel:
    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self.lines: list[str] = []
        self.declarations: list[str] = []
        self.variables: list[str] = []  # In scope, the latest last.
        self.pointers: list[str] = []
        self.buffers = self.random.sample(["a", "b", "v.data", "dynamic"], 4)
        self.depth = 1
        self.loops = 0
        self.names = 0
        # Most kernels leave loaded values alone, or few launches could be proved.
        self.loads = self.chance(0.25)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *options: str | int) -> str:
        return str(self.random.choice(options))

    def one_of(self, *weighted: tuple[float, Callable[[], None]]) -> None:
        weights, actions = zip(*weighted, strict=True)
        self.random.choices(actions, weights)[0]()

    def emit(self, text: str) -> None:
        self.lines.append("  " * self.depth + text)

    def name(self, letter: str) -> str:
        self.names += 1
        return f"{letter}{self.names}"

    @contextmanager
    def block(self, head: str, tail: str = "") -> Iterator[None]:
        variables, pointers = len(self.variables), len(self.pointers)
        self.emit(head + " {")
        self.depth += 1
        yield
        self.depth -= 1
        self.emit("}" + tail)
        del self.variables[variables:], self.pointers[pointers:]

    # Expressions

    def uniform(self) -> str:
        """A value that all threads share."""
        kind = self.random.random()
        if kind < 0.5:
            return self.pick(*SCALARS)
        if kind < 0.62:
            return f"({self.pick(*SIZES)})"
        if kind < 0.72:
            return f"({self.pick(*SCALARS)} {self.pick('+', '-')} {self.pick(1, 2, *SCALARS)})"
        return self.pick(*(CONSTANTS if kind < 0.98 else LARGE))

    def varying(self) -> str:
        if self.chance(0.15):
            return self.pick(*IDS)
        back = min(int(self.random.expovariate(0.9)), len(self.variables) - 1)
        return self.variables[-1 - back]

    def expression(self, depth: int = 2) -> str:
        if depth <= 0 or self.chance(0.25):
            return self.varying()
        x = self.expression(depth - 1)
        y = self.expression(depth - 2) if self.chance(0.3) else self.uniform()
        small, kind = self.pick(1, 2, 3, 4, 5, 8, 16, 32), self.pick(*TYPES)
        by = self.pick(small, small, small, y, -3)
        amount = self.pick(1, 1, 2, 3, 5, 31, f"({y} & 3)", y)
        forms = [
            (8, f"({x} + {y})"),
            (4, f"({x} - {y})"),
            (2, f"({y} - {x})"),
            (3, f"({x} * {small})"),
            (3, f"({x} * {self.uniform()} + {self.varying()})"),
            (1, f"({x} * {y})"),
            (3, f"DIV({x}, {by})"),
            (3, f"REM({x}, {by})"),
            (1, f"(DIV({x}, {by}) * {y} + REM({x}, {by}))"),
            (2, f"SHL({x}, {amount})"),
            (2, f"SHR({x}, {amount})"),
            (3, f"({x} & {self.pick(*MASKS, f'({y} - 1)', y)})"),
            (2, f"({x} ^ {self.pick(small, y, -1)})"),
            (1, f"({x} | {self.pick(small, y, *MASKS)})"),
            (2, f"least<{kind}>({x}, {y})"),
            (2, f"most<{kind}>({x}, {y})"),
            (2, f"(({self.pick(*NARROW, 'long long', 'size_t')}){x})"),
            (2, f"({self.comparison(0)} ? {x} : {y})"),
            (0.5, f"({x} < 0 ? -{x} : {x})"),
            (0.5, f"({x} + {self.comparison(0)})"),
            (0.5, f"wrapAround({x}, {y})"),
            (0.4, f"{self.pick('__builtin_popcount', '__builtin_clz', '__builtin_ctz')}({x} | 64)"),
            (0.2, f"(int)(({x} & 255) * 1.5f)"),
            (0.3, f"oneOf({x}, {y}, {self.varying()})"),
        ]
        weights, texts = zip(*forms, strict=True)
        return str(self.random.choices(texts, weights)[0])

    def comparison(self, depth: int) -> str:
        x = self.expression(depth)
        y = self.varying() if self.chance(0.15) else self.uniform()
        if self.chance(0.1):
            return f"((unsigned){x} < (unsigned){y})"
        return f"({x} {self.pick(*ORDERS)} {y})"

    def condition(self) -> str:
        first = self.comparison(1)
        if self.chance(0.7):
            return first
        joined = f"({first} {self.pick('&&', '&&', '||', '&', '|', '!=')} {self.condition()})"
        return f"(!{joined})" if self.chance(0.2) else joined

    # Accesses

    def pointer(self) -> str:
        if self.pointers and self.chance(0.7):
            return self.pointers[-1]
        self.buffers.append(self.buffers.pop(0))
        return self.buffers[-1]

    def touch(self, cell: str) -> None:
        self.emit("AT " + self.pick(f"acc += {cell};", f"{cell} = acc;", f"{cell} += 1;"))

    def access(self) -> None:
        p, i = self.pointer(), self.expression(self.random.choice([0, 1, 1, 2, 2, 3]))

        def neighbours() -> None:
            for offset in self.random.sample(range(-2, 4), 2):
                self.touch(f"{p}[{i} + {offset}]")

        def reference() -> None:
            self.emit(f"acc += readIf({p}[{i}], {self.condition()});")

        wide = self.pick("char", "short", "long long")
        self.one_of(
            (12, lambda: self.touch(f"{p}[{i}]")),
            (2, neighbours),
            (1, reference),
            (3, lambda: self.access_array(i)),
            (1, lambda: self.emit(f"AT atomicAdd({p} + {i}, 1);")),
            (1, lambda: self.emit(f"acc += readAt({p}, {i});")),
            (0.5, lambda: self.emit(f"writeAt({p}, {i});")),
            (0.7, lambda: self.emit(f"acc += walk({p} + {i}, {self.uniform()}, threadIdx.x & 3);")),
            (0.4, lambda: self.touch(f"*VIA_INTEGER({p}, {i})")),
            (0.5, lambda: self.emit(f"AT acc += __ldg(b + {i});")),
            (0.5, lambda: self.touch(f"cast<{wide}>({p})[{i}]")),
            (0.4, lambda: self.touch(f"*cast<int>(cast<char>({p}) + {i})")),
            (0.4, lambda: self.emit(f"AT acc += sum(*cast<Quad>(a + {i}));")),
            (0.4, lambda: self.emit(f"AT FILL({p} + {i}, 4 * ({self.expression(1)} & 7));")),
            (0.5, lambda: self.touch(f"FIELD({p}, {i}, {self.bounded(self.varying(), 3)})")),
        )

    def bounded(self, index: str, size: int) -> str:
        """An index that is nearly, and often exactly, kept within `size`."""
        size += self.chance(0.15)
        return self.pick(
            index,
            f"REM({index}, {size})",
            f"REM((unsigned){index}, {size})",
            f"({index} & {size - 1})",
            f"least<int>({index}, {size - 1})",
            f"least<unsigned>({index}, {size - 1})",
            f"most<int>(least<int>({index}, {size - 1}), 0)",
        )

    def access_array(self, index: str) -> None:
        name, size = self.name("t"), int(self.pick(4, 8, 17, 32, 64))
        kind = self.pick("SHARED", "SHARED", "LOCAL", "2D", "constants", "variable", "v.small")
        if kind == "2D":
            self.declarations.append(f"SHARED_2D({name}, 8, {size});")
            row = self.bounded(self.varying(), 8)
            self.touch(f"CELL({name}, {size}, {row}, {self.bounded(index, size)})")
        elif kind.isupper():
            self.declarations.append(f"{kind}({name}, {size});")
            self.touch(f"{name}[{self.bounded(index, size)}]")
            self.emit(f"AT acc += {name}[threadIdx.x & 3];")
        else:
            size = {"constants": 24, "variable": 40, "v.small": 4}[kind]
            self.emit(f"AT acc += {kind}[{self.bounded(index, size)}];")

    # Statements

    def define(self, value: str | None = None, prefix: str = "") -> str:
        name = self.name("x")
        self.emit(f"{prefix}{self.pick(*TYPES)} {name} = {value or self.expression()};")
        self.variables.append(name)
        return name

    def define_pointer(self) -> None:
        name, first = self.name("p"), self.pointer()
        forms = [
            f"{first} + {self.expression(1)}",
            f"{first} - {self.uniform()}",
            f"{self.condition()} ? {first} + {self.expression(1)} : {self.pointer()} + 1",
        ]
        forms += [f"table[{self.varying()} & 1]"] * (2 * self.loads)
        self.emit(f"P<int> {name} = {self.pick(*forms)};")
        self.pointers.append(name)

    def assign(self) -> None:
        """Makes a phi: a variable that a branch or a loop changes."""
        target = self.varying()
        if target in self.variables:
            self.emit(f"if {self.condition()} {target} = {self.expression(1)};")

    def branch(self, budget: int) -> None:
        with self.block(f"if {self.condition()}"):
            self.statements(budget)
        if self.chance(0.2):
            with self.block("else"):
                self.statements(0)

    def switch(self) -> None:
        target = self.define()
        with self.block(f"switch ({self.expression(1)})"):
            for label in ["case 0", "case 1", "case 3", "default"]:
                self.emit(f"{label}: {target} = {self.expression(1)}; {self.pick('break;', '')}")

    def leave(self) -> None:
        ways = ["break;", "break;", "continue;"] if self.loops else []
        self.emit(f"if {self.condition()} {self.pick('{ KEEP(acc); return; }', *ways)}")

    def loop_header(self, i: str) -> tuple[str, str, str]:
        """The start, test and step of a loop over `i`."""
        start = self.pick(0, 0, 1, self.varying(), self.varying(), self.expression(1))
        end = self.uniform() if self.chance(0.7) else self.expression(1)
        step = self.pick(1, 1, 2, 3, 32, "blockDim.x", "gridDim.x * blockDim.x", self.uniform())
        below, above = self.pick("<", "<", "<="), self.pick("> 0", ">= 0", "> 1", "!= 0")
        forms = [
            (8, (start, f"{i} {below} {end}", f"{i} += {step}")),
            (1, (start, f"{i} + {self.uniform()} {below} {end}", f"{i} += {step}")),
            (1, (start, f"{i} * {self.pick(2, 4, i)} {below} {end}", f"++{i}")),
            (1, (start, f"{i} < {end} && {self.comparison(1)}", f"++{i}")),
            (2, (start, f"{i} != {end}", f"{i} += {self.pick(1, 1, 2)}")),
            (2, (end, f"{i} {above}", f"{i} -= {step}")),
            (1, (end, f"{i}-- > {start}", "(void)0")),
            (3, (end, f"{i} {above}", self.pick(f"{i} /= 2", f"{i} >>= 1"))),
            (
                3,
                (self.pick(1, 2, start), f"{i} {below} {end}", f"{i} {self.pick('*= 2', '<<= 1')}"),
            ),
            (1, (start, f"{i} < {end}", f"{i} += ({i} & 3) + 1")),
            (0.5, (end, f"{i} > 1", f"{i} = ({i} + 1) / 2")),
            (0.5, (end, f"{i} != 0", f"{i} &= {i} - 1")),
        ]
        weights, headers = zip(*forms, strict=True)
        header: tuple[str, str, str] = self.random.choices(headers, weights)[0]
        return header

    def loop(self, budget: int) -> None:
        carried = self.define(self.expression(1)) if self.chance(0.35) else None
        if self.chance(0.15):
            self.define_pointer()
        walked = self.pointers[-1] if self.pointers and self.chance(0.5) else None
        i, kind = self.name("i"), self.pick(*TYPES)
        start, test, step = self.loop_header(i)
        outlives, bottom_tested = self.chance(0.3), self.chance(0.12)
        if outlives or bottom_tested:
            self.emit(f"{kind} {i} = {start};")
        head = f"for ({'' if outlives else f'{kind} {i} = {start}'}; {test}; {step})"
        self.loops += 1
        with self.block(*(("do", f" while ({step}, {test});") if bottom_tested else (head,))):
            self.emit("STEP")
            self.variables.append(i)
            self.statements(budget)
            if carried:
                change = self.pick("+= 1", "^= 1", "*= 2", "/= 2", f"+= {self.uniform()}", f"= {i}")
                self.emit(f"{self.pick('', '', f'if {self.condition()} ')}{carried} {change};")
            if walked:
                self.emit(f"{walked} += {self.pick(1, 2, -1, self.uniform())};")
        self.loops -= 1
        if outlives:
            self.variables.append(i)
        if outlives or ((carried or walked) and self.chance(0.6)):
            self.access()

    def pointer_loop(self) -> None:
        p, end = self.name("p"), self.name("p")
        self.emit(f"P<int> {p} = {self.pointer()} + {self.expression(1)};")
        self.emit(f"P<int> {end} = {p} + {self.uniform()};")
        with self.block(f"for (; {p} {self.pick('!=', '<')} {end}; {p} += {self.pick(1, 1, 2)})"):
            self.emit("STEP")
            self.touch(f"*{p}")

    def change_view(self) -> None:
        """Changes the thread's copy of a parameter."""
        field = self.pick("v.rows", "v.data", "n")
        self.emit(f"if {self.condition()} {field} += {self.pick(1, -1, self.expression(1))};")

    def jump(self) -> None:
        """Leaves two loops at once, or enters one in the middle."""
        label, i, j = self.name("label"), self.define("0"), self.define("0")
        if self.chance(0.3):
            self.emit(f"if {self.condition()} goto {label};")
            with self.block(f"for (; {i} < {self.uniform()}; ++{i})"):
                self.emit(f"STEP ++{j}; {label}:;")
                self.access()
            return
        with self.block(f"for (; {i} < {self.uniform()}; ++{i})"):
            self.emit("STEP")
            with self.block(f"for ({j} = {self.pick(0, i, j)};; ++{j})"):
                self.emit(f"STEP if ({j} >= {self.uniform()}) break;")
                self.emit(f"if {self.condition()} goto {label};")
                if self.chance(0.5):
                    self.access()
        self.emit(f"{label}:;")
        self.access()

    def rotation(self) -> None:
        """Variables that take each other's values from one iteration to the next."""
        x, y, i = self.define(), self.define(), self.name("i")
        with self.block(f"for (int {i} = 0; {i} < {self.uniform()}; ++{i})"):
            self.emit("STEP")
            self.access()
            new = self.pick(x, f"{x} + {y}", f"{x} + 1", f"{x} + {i}", f"{y} - {x}")
            self.emit(f"auto next = {new}; {x} = {y}; {y} = next;")

    def statements(self, budget: int) -> None:
        """Some preparations, then an access or at most `budget` levels around one."""
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            self.one_of(
                (5, lambda: void(self.define())),
                (4 * self.loads, lambda: void(self.define(f"idx[{self.expression(1)}]", "AT "))),
                (3, self.leave),
                (1.5, self.assign),
                (1, self.define_pointer),
                (0.3, self.switch),
                (0.3, self.change_view),
                (0.2, lambda: self.emit(f"ASSUME({self.comparison(0)});")),
                (self.depth == 1, lambda: self.emit("__syncthreads();")),
            )
        nested = budget > 0
        self.one_of(
            (3, self.access),
            (4 * nested, lambda: self.branch(budget - 1)),
            (4 * nested, lambda: self.loop(budget - 1)),
            (0.3 * nested, self.pointer_loop),
            (0.5 * nested, self.jump),
            (0.4 * nested, self.rotation),
        )

    def write(self, name: str) -> str:
        self.define(self.pick("threadIdx.x", *["blockIdx.x * blockDim.x + threadIdx.x"] * 2))
        for _ in range(self.random.choice([1, 1, 2])):
            self.statements(self.random.choice([1, 2, 2, 3]))
        head = [f"KERNEL {name}({PARAMETERS}) {{", "  unsigned acc = 0;"]
        declarations = ["  " + text for text in self.declarations]
        return "\n".join([*head, *declarations, *self.lines, "  KEEP(acc);", "}", ""])


def void(_: object) -> None:
    """Drops a result."""


def generate(seed: int, count: int, kind: type[Kernel]) -> str:
    """The text of kernels k0, k1, ..., and of the table `Kernels` that lists them."""
    names = [f"k{number}" for number in range(count)]
    return "\n".join(
        [
            (Path(__file__).parent / "Inputs/Helpers.inc").read_text(),
            *(kind(f"{seed} {name}").write(name) for name in names),
            f"static decltype(&k0) const Kernels[] = {{{', '.join(names)}}};\n",
        ]
    )
