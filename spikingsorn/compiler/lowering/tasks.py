"""What the lowering takes and makes: the parsed parts of rules, and the tasks of a step."""

from dataclasses import dataclass, field
from typing import Literal

from spikingsorn.compiler.lowering.equations import Equation, blamed, parse
from spikingsorn.compiler.lowering.syntax import (
    Assignment,
    Code,
    Tree,
    expression,
    renamed,
    statements,
)
from spikingsorn.model import Part

Kind = Literal[
    "integrate", "statements", "total", "detect", "remember", "on_event", "on_pre", "on_post"
]

BLOCKS: dict[str, Kind] = {
    "each_step": "statements",
    "on_spike": "on_event",
    "on_pre": "on_pre",
    "on_post": "on_post",
}
EXPRESSIONS = ("condition", "current", "silenced", "efficacy", "prune", "eligible", "reach")


@dataclass(frozen=True)
class Task:
    """One loop over the units or synapses of `owner`.

    "detect" finds the units for which the value of its one statement holds, as `event`; the three
    "on_" kinds answer that event; "remember" keeps a population's spikes for delays and for
    recording. "total" is the one statement `a_pre += b_post` for all pairs, which our backends need
    not visit.

    Attributes:
        delayed: It answers a spike when that arrives, after the projection's delay.
        only_vacant: It visits `all_pairs`, but does nothing for the living synapses.
        initial: It gives variables their first values.
        shown: What `describe` prints for it, if it is the user's and not the compiler's.
    """

    owner: str
    kind: Kind
    code: Code = field(default_factory=list)
    event: str = "spike"
    delayed: bool = False
    every: int = 1
    all_pairs: bool = False
    only_vacant: bool = False
    rule: str = ""
    initial: bool = False
    shown: str | None = None

    @property
    def author(self) -> str:
        """Who wrote this code, for messages."""
        return f"rule {self.rule!r}" if self.rule else repr(self.owner)


def detection(
    owner: str, condition: Tree, event: str = "spike", rule: str = "", shown: str | None = None
) -> Task:
    """Return the task that defines an event."""
    code = [Assignment("_cond", "=", condition)]
    return Task(owner, "detect", code, event, rule=rule, shown=shown)


@dataclass(frozen=True, eq=False)
class ParsedPart:
    """A rule's part, on the population or projection `on`, with its strings parsed.

    Attributes:
        home: The rule's own `on`.
        blocks: The statements that it has, by the kind of their task.
        expressions: The conditions and terms that it has, by their key.
    """

    rule: str
    home: str
    on: str
    declared: Part
    equations: list[Equation]
    initial: Code
    blocks: dict[Kind, Code]
    expressions: dict[str, Tree]

    @classmethod
    def of(
        cls, part: Part, rule: str, home: str, on: str, aliases: dict[str, Tree | str]
    ) -> ParsedPart:
        """Parse a part, and put `aliases` in the place of their names."""
        author = f"rule {rule!r}"
        with blamed(author):
            blocks = {
                kind: renamed(statements(getattr(part, key)), aliases)
                for key, kind in BLOCKS.items()
            }
            texts = {key: text for key in EXPRESSIONS if (text := getattr(part, key))}
            return cls(
                rule,
                home,
                on,
                part,
                parse(part.equations, author, aliases),
                initial_values(part.initial, aliases),
                {kind: code for kind, code in blocks.items() if code},
                {key: expression(text, **aliases) for key, text in texts.items()},
            )

    @property
    def author(self) -> str:
        """Who wrote this part, for messages."""
        return f"rule {self.rule!r}"

    @property
    def every(self) -> int:
        """The steps between two runs of `each_step`, which `structure_of` has counted."""
        return int(self.declared.every)

    @property
    def code(self) -> Code:
        """All its statements."""
        return [statement for block in self.blocks.values() for statement in block]


def expressions_of(parts: list[ParsedPart], key: str) -> list[tuple[ParsedPart, Tree]]:
    """Return the parts that have an expression for a key, each with that expression."""
    return [(part, part.expressions[key]) for part in parts if key in part.expressions]


def initial_values(values: dict[str, str], aliases: dict[str, Tree | str]) -> Code:
    """Return the statements that give variables their first values."""
    return [Assignment(name, "=", expression(value, **aliases)) for name, value in values.items()]
