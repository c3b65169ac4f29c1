"""What a program's arrays are called in C++."""

from spikingsorn.compiler.program import Program

C_TYPES = {"bool": "bool", "float32": "float", "float64": "double"}
C_TYPES |= {
    f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


class Pointers:
    """The C++ for the arrays of one program.

    Attributes:
        slots: The place of each array of the state in the list that the library receives.
    """

    def __init__(self, program: Program) -> None:
        self.slots = {name: slot for slot, name in enumerate(program.state)}
        self._numbers = {name: number for number, name in enumerate(program.arrays)}
        self._arrays = program.arrays

    def __call__(self, array: str) -> str:
        """Return an array's name. The number keeps "a.b_c" apart from "a_b.c"."""
        return f"{array.replace('.', '_').lstrip('_')}_{self._numbers[array]}"

    def length(self, array: str) -> str:
        """Return the expression for an array's length."""
        return f"lengths[{self.slots[array]}]"

    def item_type(self, array: str) -> str:
        """Return the type of an array's entries."""
        return C_TYPES[self._arrays[array].dtype]
