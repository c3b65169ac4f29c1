"""Models as format version 1 stored them, brought up to date.

`runtime/loading.py` does the same for their state.
"""

from typing import Any

from spikingsorn.model import rules

_WIRINGS = ("fraction", "probability", "in_degree")  # of several, the first counted
_OVERRIDDEN = {"ee_probability": "in_degree", "ei_in_degree": "ie_probability"}


def model_from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a model that runs as the stored one did."""
    values = fields.setdefault("values", {})
    for overriding, overridden in _OVERRIDDEN.items():
        if fields.get("family") == "binary" and values.get(overriding) is not None:
            values.pop(overridden, None)
    fields["presets"] = dict(values)

    binary = {"E", "I"} if fields.get("family") == "binary" else set()
    for population in fields.get("populations", []):
        _name_white_noise(population, "xi_population")
        if population.get("update"):
            binary.add(population["name"])
            population.pop("reset", None)
            population.pop("refractory", None)
    for projection in fields.get("projections", []):
        _drop_ignored_keys(projection, binary)
    fields["rules"] = [_rule(rule) for rule in fields.get("rules", [])]
    return fields


def _rule(rule: dict[str, Any]) -> dict[str, Any]:
    parts = [rule, *rule.get("parts", [])]
    if rule.get("running_total"):  # the compiler now keeps that
        scaling = rules.scaling(rule["on"], early=any(part.get("early") for part in parts))
        return scaling.replace(name=rule["name"]).model_dump(exclude_defaults=True)
    for part in parts:
        part.pop("running_total", None)
        if part.pop("all_pairs", False):  # statements now say so by reading `vacant`
            for key in part.keys() & {"each_step", "on_pre", "on_post"}:
                part[key] += "\nvisited = vacant"
    own_noise = any("xi" in part.get("equations", "") for part in parts)
    _name_white_noise(rule, f"xi_{rule['name']}" if own_noise else "xi_population")
    return rule


def _name_white_noise(declaration: dict[str, Any], name: str) -> None:
    """Version 1 let several equations use a plain `xi`, which Brian2 does not."""
    if "xi" in str(declaration):
        declaration["aliases"] = {"xi": name}


def _drop_ignored_keys(projection: dict[str, Any], binary: set[str]) -> None:
    ignored = [key for key in _WIRINGS if key in projection][1:]
    if "fraction" not in projection:
        ignored += ["spread", "sampling"]
    if projection["target"] in binary or projection.get("sign") == 0:
        ignored.append("into")
    for key in ignored:
        projection.pop(key, None)
