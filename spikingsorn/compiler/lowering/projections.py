"""A projection with the parts of rules that act on it: its storage, weights and wiring."""

import ast
import itertools
from collections.abc import Collection, Mapping
from typing import Any

from brian2.core.namespace import DEFAULT_UNITS

from spikingsorn.compiler.layout import Connection, switch
from spikingsorn.compiler.lowering import syntax
from spikingsorn.compiler.lowering.equations import Equations, blamed, dimensions_of, unit_of
from spikingsorn.compiler.lowering.growth import pairs_have_state
from spikingsorn.compiler.lowering.populations import Units
from spikingsorn.compiler.lowering.syntax import Assignment, Code, Tree, expression, statements
from spikingsorn.compiler.lowering.tasks import ParsedPart, expressions_of
from spikingsorn.compiler.structure import Link
from spikingsorn.errors import InputError

_COUNTS = {"N", "N_incoming", "N_outgoing"}
_RESERVED = {"delay", "alive", "raw", "vacant", "w_total"}
_IN_ANY_UNIT = ("0", "0.0", "inf", "-inf")


class Links:
    """A projection on its way to a `brian2.Synapses`.

    Attributes:
        shared: The network-wide variables that it may need, with their units.
    """

    def __init__(
        self,
        link: Link,
        parts: list[ParsedPart],
        source: Units,
        target: Units,
        shared: Mapping[str, Any],
    ) -> None:
        self.declared, self.parts, self.source, self.target = link.declared, parts, source, target
        self.name, self.author = link.declared.name, repr(link.declared.name)
        self._shared_dimensions = shared
        self.equations = Equations()
        for part in parts:
            self.equations.add(part.equations)

        with blamed(self.author):
            declared = link.declared
            texts = {"weight": declared.weight, "w_min": declared.w_min, "w_max": declared.w_max}
            texts["delay"] = str(declared.delay) if link.delays == "each" else ""
            aliases = declared.aliases
            self.given = {key: expression(text, **aliases) for key, text in texts.items() if text}
        self.has_total = bool(link.unit)
        self.unit = link.unit or self.unit_of(self.given["weight"], self.author)
        self.shared = dict.fromkeys((f"{self.name}_w_total", f"{self.name}_w_max"), self.unit)
        self.zero = expression(f"0 * {self.unit}")
        self.low = self._bound("w_min", self.zero)
        self.high = self._bound("w_max", ast.Name(f"{self.name}_w_max"))
        total = "TOTAL * border_post" if declared.border else "TOTAL"
        self.total = expression(total, TOTAL=f"{self.name}_w_total")

        self.growers = {part.rule for part in parts if "born" in syntax.assigned(part.code)}
        self.changers = [part.rule for part in parts if {"dw", "w"} & syntax.assigned(part.code)]
        self.storage = self._storage(link)
        self.scale, self.running_total = f"{self.name}_scale", f"{self.name}_total"
        self.stored = "raw" if self.storage.scaled else "w"
        self._declare(link)

    def unit_of(self, tree: Tree, author: str) -> str:
        """Return the SI unit of an expression in a synapse's statements."""
        numbers = ("i", "j", "N_pre", "N_post", "i_pre", "i_post", *_COUNTS)
        dimensions = dict.fromkeys(numbers, dimensions_of("1"))
        dimensions |= self._shared_dimensions
        return unit_of(tree, dimensions | self.variables(), author)

    def variables(self) -> dict[str, Any]:
        """Return the dimensions of the variables that a synapse sees: its own and its units'."""
        source, target = self.source.equations, self.target.equations
        of_units = source.dimensions("_pre") | target.dimensions("_post") | target.dimensions()
        return of_units | self.equations.dimensions()

    def new_variable(self, end: Units, kind: str, unit: str, author: str) -> str:
        """Give the units at one end a hidden variable, and return its name."""
        numbered = (f"{self.name}_{kind}{k}" for k in itertools.count())
        in_use = {*self.source.equations, *self.target.equations}
        name = next(name for name in numbered if name not in in_use)
        end.equations.declare(f"{name} : {unit}", author, hidden=True)
        return name

    def normalises(self, part: ParsedPart) -> Tree | None:
        """Return the total if a part only does `w *= total / sum_incoming(w)`, at every step."""
        if part.every != 1 or list(part.blocks) != ["statements"] or len(part.code) != 1:
            return None
        match part.code[0]:
            case Assignment("w", "*=", ast.BinOp(op=ast.Div(), left=total, right=divisor)):
                return total if ast.unparse(divisor) == "sum_incoming(w)" else None
        return None

    def delivery(self, into: str, sign: int) -> tuple[Code, str]:
        """Return the statement by which a spike reaches the variable `into`, and its text."""
        factors = [factor for _, factor in expressions_of(self.parts, "efficacy")]

        def adding(weight: str) -> Assignment:
            amount = syntax.joined(ast.Mult(), [ast.Name(weight), *factors])
            assert amount
            return Assignment(f"{into}_post", "+=" if sign > 0 else "-=", amount)

        code = [adding(self.stored)]
        # The weight of a vacant pair is zero, but a factor may be undefined there.
        return self.only_living(code) if factors else code, str(adding("w"))

    def applied(self, code: Code, all_pairs: bool, prunes: bool = True) -> Code:
        """Return a rule's statements, with those that carry out `dw`, `born` and a new `w`."""
        written = syntax.assigned(code)
        if "born" in written and "dw" not in written:
            raise InputError("state the weight of a new synapse as `dw = ...`")
        if next((operator for name, operator, _ in code if name == "dw"), "=") != "=":
            remedy = "state the change of a weight as `dw = ...`"
            raise InputError(f"{remedy}, not with an operator like +=")
        if reserved := written & (_RESERVED - self._declared_by_rules):
            raise InputError(f"{min(reserved)!r} cannot be assigned by a rule")

        result: Code = []
        changes: list[Tree] = []
        for place, statement in enumerate(code):
            if statement.name == "w":
                weight_code = self._assignment(statement, f"w_step{place}")
                result += self.only_living(weight_code) if all_pairs else weight_code
                changes.append(ast.Name(f"w_step{place}"))
            else:
                result.append(statement)
        if "born" in written:
            return [*result, *self._birth()]
        if "dw" in written:
            result += self.only_living(self._change("dw")) if all_pairs else self._change("dw")
            changes.append(ast.Name("dw"))
        result = result if all_pairs else self.only_living(result)
        return [*result, *self._pruning(changes)] if prunes else result

    def first_weights(self, weight: Tree) -> Code:
        """Return the statements that set the weights. One out of bounds is refused, not clipped."""
        if not self.storage.scaled:
            return self.only_living([Assignment("w", "=", weight)])
        change = "w_change = WEIGHT * SCALE - raw\nraw += w_change"
        code = statements(change, WEIGHT=weight, SCALE=self._scale_post)
        return self.only_living([*code, *self._tally("w_change")])

    def removal(self, condition: Tree) -> Code:
        """Return the statements that remove the synapses for which `condition` holds."""
        code = statements(
            """
            w_dies = int(alive > 0 and CONDITION)
            w_lost = w_dies * W
            W -= w_lost
            alive -= w_dies
            """,
            CONDITION=condition,
            W=self.stored,
        )
        return [*code, *self._tally("-w_lost")]

    def only_living(self, code: Code) -> Code:
        """Keep statements from acting at vacant pairs, which a table includes."""
        return self.only_if(ast.Name("alive"), code) if self.storage.mortal else code

    def only_if(self, condition: Tree, code: Code) -> Code:
        """Return statements that change no stored variable where `condition` is zero."""
        return [syntax.guarded(s, condition) if self._is_stored(s.name) else s for s in code]

    def only_gives_birth(self, code: Code) -> bool:
        """Whether a rule's statements change nothing but by the birth of synapses."""
        assigned = syntax.assigned(code)
        return "born" in assigned and not any(map(self._is_stored, assigned))

    def reach(self, part: ParsedPart) -> Tree | None:
        """Return the distance beyond which a part sees no vacant pairs, if it names one."""
        if not (reach := part.expressions.get("reach")):
            return None
        if syntax.names(reach) - {*self._shared_dimensions, *DEFAULT_UNITS, "inf"}:
            raise InputError("`reach` must be the same for all pairs, such as '6 * spread'")
        if self.unit_of(reach, part.author) != "metre":
            raise InputError("`reach` must be a length, such as '1 mm'")
        if not (self.source.declared.sheet and self.target.declared.sheet):
            remedy = f"both populations of {self.name!r} need a `sheet`"
            raise InputError(f"`reach` is a distance, so {remedy}")
        return reach

    @property
    def eligible(self) -> Tree | None:
        """The factor on whether a pair may get a synapse."""
        factors = [factor for _, factor in expressions_of(self.parts, "eligible")]
        return syntax.joined(ast.Mult(), factors)

    @property
    def _scale_post(self) -> str:
        return f"{self.scale}_post"

    @property
    def _declared_by_rules(self) -> set[str]:
        return {equation.name for part in self.parts for equation in part.equations}

    def _is_stored(self, name: str) -> bool:
        equation = self.equations.get(name) or self.target.equations.get(name)
        declared = equation is not None and "shared" not in equation.flags
        return declared or name.endswith(("_pre", "_post"))

    def _bound(self, key: str, default: Tree) -> Tree:
        if key not in self.given:
            return default
        bound = self.given[key]
        unit = self.unit_of(bound, self.author)
        if unit == "1" and ast.unparse(bound) in _IN_ANY_UNIT:
            return expression(f"BOUND * ({self.unit})", BOUND=bound)
        if unit != self.unit:
            raise InputError(
                f"{self.author}: `{key}` is in {unit}, but the weights are in {self.unit}"
            )
        return bound

    def _storage(self, link: Link) -> Connection:
        parts = self.parts
        mortal = bool(self.growers or self.eligible or expressions_of(parts, "prune"))
        used = self.equations.read() | syntax.names(*self.given.values())
        used |= {name for part in parts for name in syntax.read([*part.code, *part.initial])}
        used |= {name for part in parts for name in syntax.names(*part.expressions.values())}
        if mortal and used & _COUNTS:
            remedy = "write sum_incoming(1) or sum_outgoing(1) for the living ones"
            raise InputError(
                f"{min(used & _COUNTS)} would count synapses that {self.name!r} has lost; {remedy}"
            )

        # Timing rules between the units of one population pick out their few pairs anyway.
        between = self.source is not self.target
        plain = not (mortal or used & _COUNTS) and link.delays != "each"
        dense = bool(self.changers) and link.crowded and between and plain

        totals = [total for part in parts if (total := self.normalises(part))]
        network_wide = {*self._shared_dimensions, "w_total"}
        same_for_all = not self.declared.border and syntax.names(*totals) <= network_wide
        one_total = bool(totals) and same_for_all
        # A running total cannot clip, and only a binary unit can divide its whole input at once.
        unbounded = not {"w_min", "w_max"} & self.given.keys()
        scaled = one_total and unbounded and self.target.declared.binary and self.unit == "1"

        of_pairs = link.delays == "each" or pairs_have_state(parts, self.equations, self.growers)
        table = bool(self.growers) and of_pairs

        return Connection(
            self.source.name,
            self.target.name,
            self.unit,
            link.delays,
            fixed=not (self.changers or mortal),
            mortal=mortal or dense,
            table=table or dense,
            grows=bool(self.growers) and not table,
            dense=dense,
            scaled=scaled,
        )

    def _declare(self, link: Link) -> None:
        declare, storage = self.equations.declare, self.storage
        if storage.scaled:
            declare("raw : 1", self.author, hidden=True)
            declare("w = raw / SCALE : 1", self.author, SCALE=self._scale_post)
            for name in (self.running_total, self.scale):
                self.target.equations.declare(f"{name} : 1", self.author, hidden=True)
        else:
            declare(f"w : {self.unit} {'(constant)' if storage.fixed else ''}", self.author)
        declare(f"w_total = TOTAL : {self.unit}", self.author, hidden=True, TOTAL=self.total)
        if link.delays != "none":
            declare(f"delay : second {'(shared)' if link.delays == 'uniform' else ''}", self.author)

        factors = [expression("1 - alive" if storage.mortal else "0")]
        factors += [expression("int(i != j)")] if self.source is self.target else []
        factors += [self.eligible] if self.eligible else []
        free = syntax.joined(ast.Mult(), factors) or self.zero
        declare("vacant = FREE : 1", self.author, hidden=True, FREE=free)
        if storage.mortal:
            declare("alive : integer", self.author, hidden=storage.dense)
            for name, equation in list(self.equations.items()):
                if "summed" in equation.flags and equation.value:
                    term = expression("choose(alive, TERM, 0)", TERM=equation.value)
                    self.equations.set_value(name, term)

    def _assignment(self, statement: Assignment, temporary: str) -> Code:
        """Return the statements that assign to `w`. `temporary` is zero if they change nothing."""
        _, operator, value = statement
        if operator in ("+=", "-="):
            change = value if operator == "+=" else ast.UnaryOp(ast.USub(), value)
            return [Assignment(temporary, "=", change), *self._change(temporary)]

        new = statement.result
        if operator in ("*=", "/="):  # a weight of zero stays zero, even in a row whose sum is
            new = expression("choose(w, NEW, 0)", NEW=new)
        names: dict[str, Tree | str] = {"NEXT": f"{temporary}_next", "STEP": temporary}
        code = statements("NEXT = NEW\nSTEP = NEXT - w", NEW=new, **names)
        if self.storage.scaled:
            return [*code, *self._change(temporary)]
        clipped = statements("w = clip(NEXT, LOW, HIGH)", LOW=self.low, HIGH=self.high, **names)
        return [*code, *clipped]

    def _change(self, change: str) -> Code:
        """Add a change to the weight, keeping that between its bounds."""
        trees: dict[str, Tree | str] = {"DW": change, "LOW": self.low, "HIGH": self.high}
        if not self.storage.scaled:
            return statements("w = choose(DW, clip(w + DW, LOW, HIGH), w)", **trees)
        added = """
            w_change = choose(DW, clip(DW * SCALE, -raw, HIGH * SCALE - raw), 0)
            raw += w_change
        """
        return [*statements(added, SCALE=self._scale_post, **trees), *self._tally("w_change")]

    def _pruning(self, changes: list[Tree]) -> Code:
        conditions = [
            expression("ON > 0 and CONDITION", ON=switch(part.rule), CONDITION=condition)
            for part, condition in expressions_of(self.parts, "prune")
            if part.every == 1
        ]
        if not (conditions and changes):
            return []
        changed = [expression("CHANGE != ZERO", CHANGE=each, ZERO=self.zero) for each in changes]
        return self.removal(ast.BoolOp(ast.And(), [_any(changed), _any(conditions)]))

    def _birth(self) -> Code:
        # A new synapse starts as the first ones did, but for its weight and for what the growth
        # rule keeps per pair.
        fresh: dict[str, Tree] = {}
        for part in self.parts:
            for equation in part.equations:
                if self.renewed_at_birth(part, equation.flags) and equation.stored:
                    fresh[equation.name] = expression("0 * OLD", OLD=equation.name)
                if "event-driven" in equation.flags:
                    fresh["lastupdate"] = ast.Name("t")
        for part in self.parts:
            fresh |= {name: value for name, _, value in part.initial if name in fresh}

        scale: Tree | str = self._scale_post if self.storage.scaled else ast.Constant(1)
        code = statements(
            """
            w_born = int(born and vacant > 0)
            w_change = choose(w_born, clip(dw * SCALE, LOW * SCALE, HIGH * SCALE), 0)
            W += w_change
            alive += w_born
            """,
            W=self.stored,
            SCALE=scale,
            LOW=self.low,
            HIGH=self.high,
        )
        renewals = [
            syntax.guarded(Assignment(name, "=", value), ast.Name("w_born"))
            for name, value in fresh.items()
        ]
        return [*code, *self._tally("w_change"), *renewals]

    def renewed_at_birth(self, part: ParsedPart, flags: Collection[str]) -> bool:
        """Whether a variable belongs to a synapse and starts anew with it, and not to the pair."""
        return part.rule not in self.growers and "shared" not in flags and "constant" not in flags

    def _tally(self, change: str) -> Code:
        return statements(f"{self.running_total}_post += {change}") if self.storage.scaled else []


def _any(conditions: list[Tree]) -> Tree:
    return ast.BoolOp(ast.Or(), conditions) if len(conditions) > 1 else conditions[0]
