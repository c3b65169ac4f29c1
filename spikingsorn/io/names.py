"""What the name of a column says about it."""

import re
import unicodedata

_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "min": 60.0, "us": 1e-6, "μs": 1e-6}
_SECONDS |= dict.fromkeys(["ms", "msec", "milliseconds"], 1e-3)
_UNIT_SUFFIX = re.compile(rf"(?:_unit|_in)?_({'|'.join(_SECONDS)})$")
_NUMBER = r"s?(_?(ids?|idx|index|indices|number|num|no|nr|name))?"

# Each role's names in order of preference: "channel" names the unit only where no column is called
# "cluster".
ROLES = {
    "time": [r"(spike_?)?(times?|time_?stamps?)", r"t|st|ts|ms|seconds"],
    "unit": [
        rf"(spike_?)?(unit|neuron|cell|cluster|clu|node|sender|gid){_NUMBER}|uid",
        rf"channel{_NUMBER}|ids?|i",
    ],
    "group": [rf"(population|tetrode|shank|probe){_NUMBER}"],
    "start": [
        r"((trial|stim|stimulus|epoch)_?)?(start|onset|begin|from|on)s?(_?times?)?|t_?start|t0"
    ],
    "stop": [
        r"((trial|stim|stimulus|epoch)_?)?(stop|offset|end|to|off)s?(_?times?)?|t_?(stop|end)|t1"
    ],
    "duration": [r"durations?"],
    "label": [r"labels?", r"(stimulus|stimuli|stim|condition)(_?(name|id|type))?|trial_?type"],
    "clock": [
        r"times?|time_?stamps?|date(_?time)?|year|month|week|day|hour"
        r"|(time_?)?step|frame|seconds|ms"
    ],
    "row": [rf"unnamed_\d+|index|row|id|(trial|presentation){_NUMBER}"],
}


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def seconds_in(name: str) -> float | None:
    """Return the seconds in the unit that a name such as "time_ms" or "start (s)" ends with."""
    suffix = _UNIT_SUFFIX.search("_" + _words(name))
    return _SECONDS[suffix[1]] if suffix else None


def with_role(role: str, names: list[str]) -> list[int]:
    """Return the places of the names that best fit a role."""
    stems = [_UNIT_SUFFIX.sub("", _words(name)) for name in names]
    for pattern in ROLES[role]:
        if places := [place for place, stem in enumerate(stems) if re.fullmatch(pattern, stem)]:
            return places
    return []


def count_known(names: list[str]) -> int:
    """Count the names that say where a column of times or of units is."""
    roles = ("time", "unit", "start", "stop", "duration", "clock")
    return len({place for role in roles for place in with_role(role, names)})
