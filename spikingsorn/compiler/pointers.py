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
        interleaved: The arrays that lie side by side, by the key of their synapses.
    """

    def __init__(self, program: Program, interleaved: dict[str, list[str]]) -> None:
        self.interleaved = interleaved
        self._strides = {name: len(arrays) for arrays in interleaved.values() for name in arrays}
        self.slots = {name: slot for slot, name in enumerate(program.state)}
        self._numbers = {name: number for number, name in enumerate(program.arrays)}
        self._arrays = program.arrays

    def __call__(self, array: str) -> str:
        """Return an array's name. The number keeps "a.b_c" apart from "a_b.c"."""
        return f"{array.replace('.', '_').lstrip('_')}_{self._numbers[array]}"

    def entry(self, array: str, index: str) -> str:
        """Return the expression for one entry of an array."""
        stride = self._strides.get(array)
        return f"{self(array)}[{index} * {stride}L]" if stride else f"{self(array)}[{index}]"

    def first(self, array: str) -> str:
        """Return the expression that gives the model its pointer to an array of the state."""
        for owner, arrays in self.interleaved.items():
            if array in arrays:
                return f"{owner}_entries.column({arrays.index(array)})"
        return f"static_cast<{self.item_type(array)}*>(arrays[{self.slots[array]}])"

    def length(self, array: str) -> str:
        """Return the expression for an array's length."""
        return f"lengths[{self.slots[array]}]"

    def item_type(self, array: str) -> str:
        """Return the type of an array's entries."""
        return C_TYPES[self._arrays[array].dtype]
