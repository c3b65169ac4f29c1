"""Published experiments, each with its protocol, claims and figures.

For example::

    result = experiments.run("counting", experiments.Options(networks=3))
    result.save("results/counting")

An experiment is a module of this package, listed in `registry.EXPERIMENTS`. Its docstring is its
method, and is shown on the HTML page. It defines:

`measure(seed, options, **condition) -> Tables`
    The protocol for one network. The tables of all networks are stacked, with the seed and the
    condition as columns.
`claims(tables) -> list[Claim]` and `figures(tables) -> dict[str, Figure]`
    Both see only the tables, so that replotting never resimulates.

and, where it needs them:

`SETTINGS`, `SHORT`
    The protocol's numbers, read as `options["name"]`, and those that its short form changes. The
    setting "networks" is the number of seeds, 10 unless given.
`REVISION`
    Raised when the tables change their meaning, so that those saved earlier are refused. It begins
    at 1.
`READS_INPUT = True`
    It reads `options.inputs`.
`conditions(options) -> list[dict]`
    The keywords of `measure`. Each pair of a seed and a condition is one parallel task.
`WITHOUT_MODEL`
    The conditions that load no model, in an experiment whose other conditions do.
`summarize(tables) -> Tables`
    Further tables, computed from those of all networks.
`notes(tables) -> list[str]`
    Observations to print beside the claims.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
