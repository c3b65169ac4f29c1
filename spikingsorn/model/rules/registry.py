"""The list of built-in rules, which a model file names with `use`."""

import functools
from collections.abc import Callable

from spikingsorn.model.parts import Rule

BUILT_IN: dict[str, Callable[..., Rule]] = {}


def built_in[**Options](make: Callable[Options, Rule]) -> Callable[Options, Rule]:
    """List a function that makes a rule, and mark its name and defaults as the package's."""

    @functools.wraps(make)
    def marked(*arguments: Options.args, **options: Options.kwargs) -> Rule:
        rule = make(*arguments, **options)
        parameters = {name: p.replace(built_in=True) for name, p in rule.parameters.items()}
        return rule.replace(built_in=True, parameters=parameters)

    BUILT_IN[make.__name__] = marked
    return marked
