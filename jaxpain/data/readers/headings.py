"""What one heading of a manifest means: a column that jaxpain knows, a scale, or neither."""

import re
import unicodedata

from jaxpain import scales
from jaxpain.data.readers.cells import visible
from jaxpain.scales import Scale

LONGEST = 100  # characters; more is a sentence
PERSON = "(subject|subj|participant|patient|person|volunteer)"
# For each column, its usual names without spaces, from the surest to the least sure.
NAMES = {
    "video": (
        "video",
        "(video|clip|recording|movie|image|photo)?(file|filename|path|filepath)|videoname|videos",
        "(clip|recording|movie|image|photo)(name)?|videoid",
    ),
    "subject": (
        "subject",
        f"{PERSON}(s|id|no|nr|num|number|code)?",
        f"{PERSON}name|sub|pid|sid",
        "id",
    ),
    "reference": (
        "reference",
        "(reference|ref|rest|resting|neutral|baseline)(video|clip|recording|file|filename|path)",
    ),
    "frame_labels": ("framelabels", "framelabels?(file|path)?"),
    "landmarks": ("landmarks", "landmarks?(file|path)?"),
    "fps": ("fps", "framerate(fps|hz)?|framespersecond"),
    "face": ("face", "face(no|nr|number)"),
}
EDGES = {
    "start": {"start", "starts", "started", "begin", "beginning", "onset"},
    "end": {"end", "ends", "ended", "stop", "stopped", "finish", "offset"},
}
TIMES = {
    "start": EDGES["start"] | {"from"},
    "end": EDGES["end"] | {"to", "until"},
    "duration": {"duration", "length"},
}
SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
}
CLOCK = re.compile(r"(h+:)?(m+|min):(s+|sec)([.,][sf0]+)?", re.IGNORECASE)
TIME_FILLERS = {"time", "timestamp", "t", "at", "in", "of", "segment", "clip", "video", "trial"}
CALENDAR = {"date", "day", "days", "week", "weeks", "month", "months", "year", "years", "age"}

KNOWN_SCALES = {**scales.VIDEO_SCALES, "OPR": scales.OPI, "NRS": scales.NRS, "NPRS": scales.NRS}
LEADING = list(dict.fromkeys(scale.name for scale in KNOWN_SCALES.values()))
SCORE_WORDS = {"pain", "score", "scores", "rating", "ratings", "scale", "intensity", "level"}
PAIN_WORDS = {"pain", "pspi", "flacc", "painad", "cpot", "vrs", *map(str.lower, KNOWN_SCALES)}
NOT_SCORES = CALENDAR | {
    *("duration", "site", "location", "side", "type", "group", "condition", "id"),
    *("dose", "medication", "threshold", "tolerance"),
}
BODY = {"age", "height", "weight", "bmi"}
TOPS = {"cm": 10, "mm": 100, "%": 100}
# NRS 0-10, VAS (0-100 mm), Comfort [1 to 5], Valence (-4 to +4)
RANGE = re.compile(
    r"(?:^|[\s_(\[:,]+)(?P<low>-?\d+(?:\.\d+)?)\s*(?:[-\u2010-\u2015\u2212]|to|\.\.)\s*"
    r"(?P<high>\+?\d+(?:\.\d+)?)\s*(?:cm|mm|%|points)?[)\]]?",
    re.IGNORECASE,
)


def words(heading: str) -> list[str]:
    """StartTime_ms and "Start time (ms)" have the same. A leading # sets a column aside."""
    text = unicodedata.normalize("NFKC", visible(heading))
    if len(text) > LONGEST or text.startswith("#"):
        return []
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower()
    text = re.sub(r"(start|stop|end|onset|offset|pain|vas|nrs)(time|score)", r"\1 \2", text)
    return re.findall(r"[^\W\d_]+|\d+|%", text)


def named(heading: str) -> tuple[str, int] | None:
    """The column of `NAMES` that a heading stands for, and how unsure that is."""
    joined = "".join(words(heading))
    for column, patterns in NAMES.items():
        for doubt, pattern in enumerate(patterns):
            if re.fullmatch(pattern, joined):
                return column, doubt
    return None


def timing(heading: str) -> tuple[str, float] | None:
    """Which of `TIMES` a heading stands for, and the seconds in its unit."""
    found = set(words(CLOCK.sub("", heading))) - TIME_FILLERS
    units, rest = {SECONDS[word] for word in found & SECONDS.keys()}, found - SECONDS.keys()
    for column, names in TIMES.items():
        if len(rest) == 1 and rest <= names and len(units) < 2:
            return column, max(units, default=1.0)
    return None


def scale(heading: str) -> Scale | None:
    found = set(words(heading))
    if not found or _is_about_the_body(found):
        return None
    if (span := RANGE.search(heading)) and float(span["low"]) < float(span["high"]):
        before, after = heading[: span.start()], heading[span.end() :]
        name = (before + after).strip().upper()
        # A range within a heading, as in "Days 1-3 dose", is a scale's only if it is about pain.
        if re.match(r"[^\W\d]", name) and (not after or found & PAIN_WORDS):
            name = KNOWN_SCALES[name].name if name in KNOWN_SCALES else name
            low, high = (float(n) if "." in n else int(n) for n in span.group("low", "high"))
            return Scale(name, low, high)
    rest = found - SCORE_WORDS - TOPS.keys() - {"in"} - ({"11"} if "nrs" in found else set())
    known = KNOWN_SCALES.get(rest.pop().upper()) if len(rest) == 1 else None
    tops = [top for unit, top in TOPS.items() if unit in found]
    return Scale(known.name, 0, tops[0]) if known and tops else known


def rank(one: Scale) -> int:
    """The known scales lead, then those about pain."""
    if one.name in LEADING:
        return LEADING.index(one.name)
    return len(LEADING) + (not set(words(one.name)) & PAIN_WORDS)


def suggests_edge(heading: str) -> str | None:
    """Whether a heading that `timing` does not read speaks of a start or an end."""
    found = set(words(heading))
    edges = (edge for edge, names in EDGES.items() if found & names and not found & CALENDAR)
    return next(edges, None)


def suggests_score(heading: str) -> bool:
    """Whether a heading that `scale` does not read speaks of a score."""
    found = set(words(heading))
    if not found or found & NOT_SCORES or _is_about_the_body(found):
        return False
    lost_its_dash = re.search(r"\D [01] ([3-9]|[1-9]\d+)$", " ".join(words(heading)))  # calm_1_5
    return bool(found & PAIN_WORDS or found <= {"score", "rating"} or lost_its_dash)


def _is_about_the_body(found: set[str]) -> bool:
    """Pain on bearing weight is not."""
    return "age" in found or bool(found & BODY and not found & PAIN_WORDS)
