"""Writes random kernels whose threads share memory, for races and initialisation.

Most indices are ones that give each thread a place of its own, so that a launch's verdict hangs
on one barrier, one guard or one argument.
"""

from generate import PARAMETERS, Kernel

THREADS = "(blockDim.x * blockDim.y * blockDim.z)"
BLOCKS = "(gridDim.x * gridDim.y)"


class PhasedKernel(Kernel):
    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.steps: list[str] = []  # The variables of loops that all threads share.
        self.arrays = self.random.sample(["tile", "tile", "dynamic", "a", "b"], 2)
        self.barriers = self.random.choice([0.5, 0.8, 1])
        self.hands_over = self.chance(0.3)
        if self.hands_over:
            self.arrays[0] = "a"

    def amount(self) -> str:
        if self.steps and self.chance(0.7):
            return self.steps[-1]
        return self.pick(1, 1, 2, 3, 16, 32, "(n & 63)", "(m & 7)", THREADS)

    def index(self, array: str, writing: bool) -> str:
        own = self.pick("g", "g", "g", "g", "t") if array in "ab" else "t"
        if self.chance(0.55 if writing else 0.3):
            return own
        by = self.amount()
        forms = [
            (4, f"{own} + {by}"),
            (3, f"({own} ^ {by})"),
            (2, f"{own} * 2 + {self.pick(0, 1, 2)}"),
            (1, f"REM({own} + {by}, {THREADS})"),
            (1, f"{own} - t + {THREADS} - 1 - t"),
            (1, f"2 * {own} - ({own} & ({by} - 1))"),
            (1, f"({own} * {by} & 1023)"),
            (1, f"DIV({own}, 32) * {self.pick(31, 32, 33)} + REM({own}, 32)"),
            (1, f"y * {self.pick('(n & 255)', 'gridDim.x * blockDim.x')} + x"),
            (0.5, f"{own} + (loaded & {self.pick(1, 32)})"),
            (0.5, by),
            (8 * self.hands_over * (own == "g"), f"(g < {THREADS} ? g : g - {THREADS})"),
            (4 * self.hands_over * (own == "g"), f"g + {THREADS}"),
            (0.5, f"({self.expression(2)} & 1023)"),
        ]
        weights, texts = zip(*forms, strict=True)
        return str(self.random.choices(texts, weights)[0])

    def guard(self) -> str:
        by = self.amount()
        return self.pick(
            f"(t < {by})",
            f"(t >= {by})",
            f"((t ^ {by}) > t)",
            f"((t & (2 * {by} - 1)) == 0)",
            "(t == 0)",
            "(g < n)",
            "(x < (n & 255))",
            "(loaded > 5)",
            self.shared_condition(),
            self.condition(),
        )

    def shared_condition(self) -> str:
        """One that holds for a whole block or not at all."""
        return self.pick("(n > 7)", "(blockIdx.x < m)", "(blockIdx.x & 1)", "(perBlock > 12)")

    def access(self) -> None:
        array = self.pick(*self.arrays)
        read, written = self.index(array, False), self.index(array, True)
        self.one_of(
            (5, lambda: self.emit(f"AT {array}[{written}] = acc++;")),
            (4, lambda: self.emit(f"AT acc += {array}[{read}] & 1;")),
            (2, lambda: self.emit(f"AT {array}[{written}] = acc + ({array}[{read}] & 1);")),
            (1, lambda: self.emit(f"AT atomicAdd({array} + ({read}), 1);")),
            (0.4, lambda: self.emit(f"AT cast<long long>({array})[{written}] = acc;")),
            (1, lambda: self.sweep(array)),
        )

    def sweep(self, array: str) -> None:
        """The threads of a block, or of the grid, share out a range."""
        i = self.name("i")
        start, step = ("g", f"{THREADS} * {BLOCKS}") if array in "ab" else ("t", THREADS)
        step = step if self.chance(0.85) else self.pick("blockDim.x", 32)
        end = self.pick("(n & 255)", 64, 1100)
        with self.block(f"for (int {i} = {start}; {i} < {end}; {i} += {step})"):
            self.emit(f"STEP AT {array}[{i}] = acc;")

    def shared_loop(self, budget: int) -> None:
        i = self.name("s")
        start, test, step = self.random.choice(
            [
                (f"{THREADS} / 2", f"{i} > 0", f"{i} >>= 1"),
                ("1", f"{i} < {THREADS}", f"{i} *= 2"),
                ("1", f"{i} <= (m & 3)", f"++{i}"),
                ("1 + blockIdx.x", f"{i} < (n & 7)", f"++{i}"),
                ("1", f"{i} < (perBlock & 3)", f"++{i}"),
            ]
        )
        at_bottom = self.chance(0.2)
        if at_bottom:
            self.emit(f"int {i} = {start};")
        head = f"for (int {i} = {start}; {test}; {step})"
        with self.block(*(("do", f" while ({step}, {test});") if at_bottom else (head,))):
            self.emit("STEP")
            # Accesses that ignore the variable let the proofs ignore it too.
            self.steps += [i] * self.chance(0.7)
            self.statements(budget)
            self.steps = [step for step in self.steps if step != i]

    def guarded(self) -> None:
        with self.block(f"if {self.guard()}"):
            self.access()

    def shared_branch(self, budget: int) -> None:
        with self.block(f"if {self.shared_condition()}"):
            self.statements(budget)
        if self.chance(0.5):
            with self.block("else"):
                self.statements(0)

    def barrier(self) -> None:
        if self.chance(self.barriers):
            in_warp = not self.hands_over and self.chance(1 / 6)
            self.emit("__syncwarp();" if in_warp else "__syncthreads();")

    def statements(self, budget: int) -> None:
        if self.chance(0.25):
            self.barrier()
        may_return = self.depth == 1 and not self.hands_over
        for _ in range(self.random.choice([1, 1, 2, 2, 3])):
            self.one_of(
                (4, self.access),
                (3, self.guarded),
                (2 * (budget > 0), lambda: self.shared_loop(budget - 1)),
                (1 * (budget > 0), lambda: self.shared_branch(budget - 1)),
                (0.3 * may_return, lambda: self.emit(f"if {self.guard()} RETURN")),
            )
            if self.chance(0.9):
                self.barrier()

    def hand_over(self) -> None:
        """The first thread of each block waits for the block before, and then tells the next."""
        self.one_of((2, lambda: self.emit("AT a[g] = acc++;")), (1, lambda: self.statements(0)))
        self.barrier()
        self.emit(f"HAND_OVER(t == 0, {int(self.chance(0.8))})")
        self.barrier()
        earlier = f"if (g >= {THREADS}) {{ AT acc += a[g - {THREADS}] & 1; }}"
        self.one_of((1, lambda: self.emit(earlier)), (1, lambda: self.statements(0)))

    def write(self, name: str) -> str:
        self.variables = ["t", "g", "x"]
        for array in self.arrays:
            if self.chance(0.6):
                self.sweep(array)
                self.emit("__syncthreads();")
        if self.hands_over:
            self.hand_over()
        else:
            self.statements(2)
        head = [
            f"KERNEL {name}({PARAMETERS}) {{",
            "  SHARED(tile, 2400);",
            "  int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;",
            f"  int g = (blockIdx.y * gridDim.x + blockIdx.x) * {THREADS} + t;",
            "  int x = blockIdx.x * blockDim.x + threadIdx.x;",
            "  int y = blockIdx.y * blockDim.y + threadIdx.y;",
            "  AT int loaded = idx[t & 7], perBlock = idx[blockIdx.x];",
            "  unsigned acc = g * 64;",
        ]
        return "\n".join([*head, *self.lines, "  RETURN", "}", ""])
